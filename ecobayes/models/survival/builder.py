"""`ecobayes.survival`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import xarray as xr

from ecobayes.formula import reading
from ecobayes.formula.leading import formula_may_lead
from ecobayes.formula.syntax import parse, parse_one_sided
from ecobayes.messages import DataError, listing
from ecobayes.models.detection import calendar, numbered, parts
from ecobayes.models.survival import captures, checks, inputs, log
from ecobayes.models.survival.model import Survival
from ecobayes.tables import values
from ecobayes.tables.columns import as_table, matching, named_column
from ecobayes.tables.missing import Missing, missing_codes
from ecobayes.tables.totals import without_totals


@formula_may_lead
def survival(
    data: Any,
    formula: str = "~ 1",
    *,
    detection: str = "1",
    animal: str | None = None,
    time: str | None = None,
    occasion: str | None = None,
    intervals: Sequence[float] | None = None,
    occasions: Any = None,
    count: str | bool | None = None,
    released: str | bool | None = None,
    missing: Missing = None,
    priors: Mapping[str, str | float] | None = None,
) -> Survival:
    """Apparent survival and recapture of marked animals: the Cormack-Jolly-Seber model.

    data: a row for each animal, with a history such as "0101" or a column for each occasion (y1,
        y2, or 2019, 2020); or a log with a row for each capture.
    formula: the histories, and what survival depends on: "ch ~ sex + (1 | time)". A log has no
        left side. `time` is the occasion as a factor, `Time` as a number, and `age` the time since
        marking.
    detection: what the chance of recapture depends on.
    animal, time: a log's columns. Times are dates, years or the numbers of the occasions.
    occasion: pools a log's dates by "year", "month", "week" or "day". By default they are pooled
        by field season, or else by trapping session.
    intervals: the times between the occasions, in the unit that survival is for.
    occasions: a table of covariates, with a row for each occasion or for each interval.
    count: the column that counts the animals with each history; negative if not released.
    released: a column that is false if the animal was not released after its last capture.
    missing: codes that mean missing, such as [-99]. [] says that there are none.
    priors: by the names that `summary()` shows, such as {"survival:Intercept": "normal(1, 1)"}.

    >>> fit = ecobayes.survival(ecobayes.datasets.warblers(), "~ sex + (1 | time)").fit()
    >>> print(fit)
    """
    written = {"survival": formula, "detection": detection}
    formulas = {"survival": parse(formula, needs_response=False)}
    formulas["detection"] = parse_one_sided(detection, "detection")
    table, notes = without_totals(as_table(data, missing=missing))
    response, names = parts.response(formulas["survival"]), parts.names(formulas.values())
    if time is None and (response or _has_histories(table)):
        if occasion is not None:
            raise ValueError("occasion= pools the dates of a log. Name their column with time=.")
        found = captures.read(table, response, names, count, released)
        _refuse_repeats(found, animal)
    elif count:
        raise ValueError("count= is for histories. A log has a row for each capture.")
    else:
        found = log.read(table, response, names, animal, time, occasion, released)
    if intervals is not None:
        found = captures.with_intervals(found, intervals)
    laid, said = inputs.grid(found)
    notes += found.notes + said
    by_occasion = None if occasions is None else as_table(occasions, keep_rows=True)
    cleaned, readers, of_animals, field_years = {}, {}, list[str](), dict[str, int]()
    for part, each in formulas.items():
        raw, constant, said = inputs.covariates(laid, part, parts.names([each]), by_occasion)
        columns, starts, dated = calendar.with_days(raw, [each])
        index = found.animals.index[laid.animals[laid.rows(part)[0]]]
        cleaned[part], readers[part] = reading.clean(numbered.together(columns, index), [each])
        of_animals, field_years, notes = (
            of_animals + constant,
            field_years | starts,
            notes + said + dated,
        )
    kept, said = inputs.complete(laid, cleaned, of_animals)
    notes += said
    arrays = [xr.Dataset({"seen": (("unit", "time", "visit"), laid.caught[kept, :, None])})]
    arrays[0]["row_label"] = "unit", values.row_labels(found.animals.index[laid.animals[kept]])
    spec: dict[str, Any] = {"parts": {}, "columns": found.columns, "unit": found.unit}
    for part, each in formulas.items():
        who, when = laid.rows(part)
        places = ((kept.cumsum() - 1)[who] * len(laid.times) + when)[kept[who]]
        rows = cleaned[part][kept[who]]
        learnt = parts.learn(part, each, written[part], rows, readers[part], places)
        spec["parts"][part] = learnt.spec
        arrays.append(learnt.data)
        notes += learnt.notes
    spec |= {"times": laid.times.tolist(), "labels": laid.labels, "field_years": field_years}
    spec |= {"animals": int((found.caught == 1).any(axis=1).sum() - (~kept).sum())}
    spec |= {"of_animals": list(dict.fromkeys(of_animals)), "missing": missing_codes(missing)}
    model = Survival(xr.merge(arrays), spec, {}, ())
    spec["last_is_product"] = checks.last_is_product(model)
    notes += checks.before_fitting(model)
    resolved = parts.priors(model, priors)
    return replace(model, priors=resolved, notes=tuple(dict.fromkeys(notes)))


def _has_histories(table: pd.DataFrame) -> bool:
    return bool(captures.occasion_columns(table, "") or matching(table, captures.HISTORY))


def _refuse_repeats(found: captures.Captures, animal: str | None) -> None:
    if animal is not None:
        rings = found.animals[named_column(found.animals, animal, "animal")]
        if "count" not in found.columns and (again := rings.dropna().duplicated()).any():
            raise DataError(
                f"Column {rings.name!r} repeats {listing(set(rings.dropna()[again].tolist()))}, "
                "but a history is one animal's. If each row is a capture, name its time=."
            )
