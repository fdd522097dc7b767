"""`ecobayes.changepoint`."""

from collections.abc import Mapping, Sequence
from typing import Any

from ecobayes.messages import choose
from ecobayes.models.changepoint import inputs
from ecobayes.models.changepoint.mean import BREAKLESS, NOISES, SHAPES, SITE_TRENDS
from ecobayes.models.changepoint.model import RESERVED, ChangePoint
from ecobayes.models.changepoint.priors import for_records
from ecobayes.models.changepoint.records import Records
from ecobayes.tables import columns
from ecobayes.tables.covariates import refuse_reserved


def changepoint(
    data: Any,
    *,
    response: str | None = None,
    time: str | None = None,
    site: str | bool | None = None,
    shape: str = "hockey_stick",
    covariates: str | Sequence[str] | None = None,
    slope_covariates: str | Sequence[str] | None = None,
    year_effect: bool | None = None,
    site_trends: str = "straight",
    site_changepoints: bool = False,
    family: str = "gaussian",
    priors: Mapping[str, str | float] | None = None,
) -> ChangePoint:
    """A trend with a break, in one series or a network of sites.

    response: a day of the year, a date or any measurement.
    time: years or dates.
    site: the column of sites; `False` means one series. Columns left out are recognised by name.
    shape: "hockey_stick" (flat, then a slope), "two_slopes", "step", "linear" or "constant".
    covariates, slope_covariates: numeric or categorical columns that shift baseline and slope.
    year_effect: whether all records of a year share an effect; by default, whenever they can.
    site_trends: each site's own trend is "straight" over the record, or starts "after_break".
    site_changepoints: whether the break varies by site.
    family: "gaussian", "student_t", "poisson" or "negative_binomial".
    priors: replacements such as {"slope": "normal(0, 1)"}. A number holds a parameter there.

    >>> fit = ecobayes.changepoint(ecobayes.datasets.flowering()).fit()
    >>> print(fit)
    """
    options = {
        "shape": choose("shape", shape, SHAPES),
        "family": choose("family", family, NOISES),
        "site_trends": choose("site_trends", site_trends, SITE_TRENDS),
        "year_effect": choose("year_effect", year_effect, (None, True, False)),
        "site_changepoints": bool(choose("site_changepoints", site_changepoints, (True, False))),
        "site": site,
    }
    if site_changepoints and shape in BREAKLESS:
        raise ValueError(f"shape={shape!r} has no break for site_changepoints=True to vary.")
    if site_trends == "after_break" and shape == "constant":
        raise ValueError("shape='constant' has no trend for site_trends='after_break' to follow.")
    table = columns.as_table(data)
    given = {"response": response, "time": time, "site": site}
    found = inputs.find_columns(
        table, given | {"covariates": covariates, "slope_covariates": slope_covariates}
    )
    if found["slope_covariates"] and "slope" not in SHAPES[shape]:
        raise ValueError(f"shape={shape!r} has no slope for slope_covariates to shift.")
    dataset, spec, notes = inputs.read(table, found, options)
    records = Records(dataset, spec)
    refuse_reserved(records.fixed_names[1:], RESERVED)
    return ChangePoint(dataset, spec, for_records(records, priors), tuple(notes))
