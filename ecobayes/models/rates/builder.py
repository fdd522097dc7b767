"""`ecobayes.rates`."""

from collections.abc import Iterable, Mapping
from typing import Any

from ecobayes.messages import DataError, choose, within_limit
from ecobayes.models.rates import inputs, unpooled
from ecobayes.models.rates.model import Rates
from ecobayes.priors import POSITIVE, Prior, resolve
from ecobayes.tables import covariates as coded
from ecobayes.tables.columns import as_table, with_trials
from ecobayes.tables.missing import Missing, missing_codes
from ecobayes.tables.totals import without_totals
from ecobayes.terms import identifiability

SHARE = (0.0, 1.0)
MOST_UNITS = 2_000_000


def rates(
    data: Any,
    *,
    successes: str | None = None,
    trials: str | float | None = None,
    unit: str | bool | None = None,
    groups: Iterable[str] | None = None,
    covariates: Iterable[str] | None = None,
    pooling: str = "partial",
    missing: Missing = None,
    priors: Mapping[str, str | float] | None = None,
) -> Rates:
    """A rate for each unit, such as nest success by site, from successes out of trials.

    successes, trials: columns of counts. With no trials, each row is one trial, 0 or 1.
        With trials, which may be one number, the successes may be proportions.
    unit: the column that names the units. Rows are summed when unit, groups and covariates all
        match. With no unit, each row is one.
    groups, covariates: columns that shift the mean rate, as group effects or as coefficients.
    pooling: "partial" shrinks each unit towards the mean, "none" leaves each to its own data, and
        "complete" gives all the mean.
    missing: codes that mean missing, such as [-99]. [] says that there are none.

    >>> fit = ecobayes.rates(ecobayes.datasets.nests(), groups="region").fit()
    >>> fit.summary("units", above=0.5)
    """
    choose("pooling", pooling, ("partial", "none", "complete"))
    table, totals = without_totals(as_table(data, missing=missing))
    table, counted = with_trials(table, trials)
    columns = inputs.find_columns(table, successes, counted, unit, groups, covariates)
    units, notes = inputs.read(table, columns)
    within_limit(len(units), MOST_UNITS, "units", "If rows share a unit, name it with unit=.")
    arrays, levels = inputs.pack(units, columns)
    spec: dict[str, Any] = {"pooling": pooling, "columns": columns, "levels": levels}
    spec |= {"covariates": [], "missing": missing_codes(missing)}
    notes = totals + notes
    if pooling == "none":  # groups and covariates only tell the units apart
        resolved = resolve({"rate": Prior("beta", (1.0, 1.0), SHARE)}, priors)
        unpooled.shapes(resolved["rate"])
        return Rates(arrays, spec, resolved, tuple(notes))

    spec["covariates"] = coded.learn(units, columns["covariates"])
    model = Rates(arrays, spec, {}, ())
    predictor = model.predictor
    coded.refuse_collinear(predictor.design[units[1] > 0, 1:], predictor.names[1:])
    for grouping in predictor.groupings:
        if len(grouping.levels) < 2:
            raise DataError(f"Group {grouping.name!r} has one level. Leave it out of groups=.")
    sds = [grouping.named("sd")[0] for grouping in predictor.groupings]
    coded.refuse_reserved(predictor.names[1:], ["mean_rate", "concentration", *sds])
    defaults = predictor.default_priors(0.0, 1.0) | {"mean_rate": Prior("uniform", SHARE, SHARE)}
    if pooling == "partial":
        defaults["concentration"] = Prior("pareto", (1.0, 0.5), POSITIVE)
    resolved = resolve(defaults, priors, may_vanish=sds)
    notes += identifiability.few_groups(predictor.groupings)
    if spec["covariates"]:
        notes += identifiability.separation(predictor, model.response)
        numeric = [c["column"] for c in spec["covariates"] if "levels" not in c]
        notes += identifiability.near_collinearity({name: units[name] for name in numeric})
    return Rates(arrays, spec, resolved, tuple(notes))
