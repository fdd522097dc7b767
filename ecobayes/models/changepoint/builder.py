"""`ecobayes.changepoint`."""

from collections.abc import Mapping, Sequence
from typing import Any

from ecobayes.messages import choose, within_limit
from ecobayes.models.changepoint import inputs, noise, roles, shapes
from ecobayes.models.changepoint.model import RESERVED, ChangePoint
from ecobayes.models.changepoint.priors import for_records
from ecobayes.models.changepoint.records import Records
from ecobayes.tables import columns
from ecobayes.tables.covariates import refuse_reserved
from ecobayes.tables.missing import Missing, missing_codes
from ecobayes.tables.totals import without_totals

MOST_ROWS = 2_000_000


def changepoint(
    data: Any,
    *,
    response: str | Sequence[str] | None = None,
    time: str | None = None,
    gradient: str | None = None,
    site: str | bool | None = None,
    by: str | None = None,
    shape: str | None = None,
    covariates: str | Sequence[str] | None = None,
    slope_covariates: str | Sequence[str] | None = None,
    year_effect: bool | None = None,
    site_trends: str = "straight",
    site_changepoints: bool = False,
    family: str = "gaussian",
    exposure: str | None = None,
    units: str | None = None,
    missing: Missing = None,
    priors: Mapping[str, str | float] | None = None,
) -> ChangePoint:
    """A trend with a break, in one series or a network of sites.

    response: a day of the year, a date, a count or any measurement. Two columns, such as
        ("prior_visit", "doy"), say that the event came after the first and by the second.
    time: years or dates.
    gradient: in place of `time`, any numeric axis, such as elevation.
    site: the column of sites; `False` means one series. Columns left out are recognised by name.
    by: a column of species, regions or other groups, which each get a trend.
    shape: "hockey_stick" (flat, then a slope), "plateau" (a slope, then flat), "two_slopes",
        "step", "two_breaks", "linear" or "constant". By default a hockey stick, unless another
        shape with a break is ten times as probable.
    covariates, slope_covariates: numeric or categorical columns that shift baseline and slope.
    year_effect: whether all records of a year share an effect; by default, whenever they can.
    site_trends: each site's own trend is "straight" over the record, or starts "after_break".
    site_changepoints: whether the break varies by site.
    family: "gaussian", "student_t", "poisson" or "negative_binomial".
    exposure: for counts, a column of effort, such as trap-nights. Trends are then of the rate.
    units: "doy" says that the response is a day of the year, whatever its name.
    missing: codes that mean missing, such as [-99]. [] says that there are none.
    priors: replacements such as {"slope": "normal(0, 1)"}. A number holds a parameter there.

    >>> fit = ecobayes.changepoint(ecobayes.datasets.flowering()).fit()
    >>> print(fit)
    """
    choice, shape = ("open", "hockey_stick") if shape is None else ("given", shape)
    options = {
        "shape": choose("shape", shape, shapes.COEFFICIENTS),
        "shape_choice": choice,
        "family": choose("family", family, noise.FAMILIES),
        "site_trends": choose("site_trends", site_trends, shapes.SITE_TRENDS),
        "year_effect": choose("year_effect", year_effect, (None, True, False)),
        "site_changepoints": bool(choose("site_changepoints", site_changepoints, (True, False))),
        "units": choose("units", units, (None, "doy")),
        "missing": missing_codes(missing),
        "one_series": site is False,
    }
    if site_changepoints and not shapes.BREAKS[shape]:
        raise ValueError(f"shape={shape!r} has no break for site_changepoints=True to vary.")
    if site_trends == "after_break" and shape == "constant":
        raise ValueError("shape='constant' has no trend for site_trends='after_break' to follow.")
    if gradient is not None and (time is not None or year_effect):
        raise ValueError("gradient= takes the place of time=, and has no year effects.")
    counted = family in ("poisson", "negative_binomial")
    if exposure is not None and not counted:
        raise ValueError("exposure= needs family='poisson' or 'negative_binomial'.")
    if units and counted:
        raise ValueError(f"units='doy' is for days of the year, and family={family!r} for counts.")
    table = columns.as_table(data, missing=missing)
    within_limit(len(table), MOST_ROWS, "rows", "Average them by site and year first.")
    table, totals = without_totals(table)
    given = {"response": response, "time": time, "gradient": gradient, "site": site, "by": by}
    found = roles.find(table, given | {"exposure": exposure}, covariates, slope_covariates)
    if found["slope_covariates"] and "slope" not in shapes.COEFFICIENTS[shape]:
        raise ValueError(f"shape={shape!r} has no slope for slope_covariates to shift.")
    if found["after"] and family != "gaussian":
        raise ValueError("A response that lies between two columns needs family='gaussian'.")
    dataset, spec, notes = inputs.read(table, found, options)
    records = Records(dataset, spec)
    refuse_reserved(records.fixed_names[1:], RESERVED)
    return ChangePoint(dataset, spec, for_records(records, priors), (*totals, *notes))
