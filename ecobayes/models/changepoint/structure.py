"""What the graph branches on. Each distinct value is compiled once."""

from dataclasses import dataclass

# The parameters of the Gaussian model in `linear`, in its order, each with its value when absent.
LINEAR = {
    "sigma": 1.0,
    "baseline_sd": 0.0,
    "site_trend_sd": 0.0,
    "year_sd": 1.0,
    "year_autocorrelation": 0.0,
    "autocorrelation": 0.0,
    "changepoint": 0.0,
}


@dataclass(frozen=True)
class Structure:
    parameters: tuple[str, ...]  # those that have a prior in the graph
    family: str
    # These two matter only `by_row`.
    shape: str = ""
    after_break: bool = False

    @property
    def conjugate(self) -> bool:
        return self.family == "gaussian"

    @property
    def by_row(self) -> bool:
        """Whether the graph needs each record, and not only their sums."""
        return not self.conjugate or "changepoint_sd" in self.parameters
