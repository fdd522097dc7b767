"""`ecobayes.occupancy`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.formula import reading
from ecobayes.formula.leading import formula_may_lead
from ecobayes.formula.syntax import Formula, parse, parse_one_sided
from ecobayes.messages import DataError, Note
from ecobayes.models.detection import calendar, numbered, parts
from ecobayes.models.occupancy import checks, community, inputs, locations, visits, wide
from ecobayes.models.occupancy.model import Occupancy
from ecobayes.tables.columns import as_table
from ecobayes.tables.missing import Missing, missing_codes
from ecobayes.tables.totals import without_totals


@formula_may_lead
def occupancy(
    data: Any,
    formula: str,
    *,
    detection: str = "1",
    site: str | bool | None = None,
    season: str | int | Sequence[Any] | bool | None = None,
    colonisation: str | None = None,
    extinction: str | None = None,
    species: str | Sequence[str] | bool | None = None,
    missing: Missing = None,
    priors: Mapping[str, str | float] | None = None,
) -> Occupancy:
    """The share of sites that a species occupies, allowing for the visits that missed it.

    data: a row for each visit; or a row for each site, with columns such as det1, det2 and date1,
        date2, which the formulas call det and date. A count above 0 means seen, and an empty cell
        a visit not made.
    formula: the detections, and what occupancy depends on: "seen ~ forest + (1 | region)".
    detection: what the chance of detecting it at a visit depends on: "date + observer".
    site: the column of sites. False means that every row is a different site.
    season: the column of seasons; or, for numbered columns, how many seasons there are or a list
        of their names. Names such as det_2019_1 are recognised. False means one season.
    colonisation, extinction: what these depend on, between one season and the next.
    species: the column of species, or a list with a column for each. Every coefficient then
        varies by species.
    missing: codes that mean missing, such as [-99]. [] says that there are none.
    priors: by the names that `summary()` shows, such as {"detection:Intercept": "normal(0, 1)"}.

    >>> frogs = ecobayes.datasets.frogs()
    >>> fit = ecobayes.occupancy(frogs, "heard ~ forest", detection="temperature").fit()
    >>> print(fit)
    """
    first = parse(formula, needs_response=False)
    written = {"colonisation": colonisation, "extinction": extinction, "detection": detection}
    texts = {name: "1" if text is None else text for name, text in written.items()}
    formulas = {"occupancy": first} | {k: parse_one_sided(v, k) for k, v in texts.items()}
    table, notes = without_totals(as_table(data, missing=missing))
    names, response = parts.names(formulas.values()), parts.response(first)
    table, said = wide.from_strings(table, response)
    read = visits.read(table, response, names, site, season, species)
    notes += said
    if read.season is None:
        if colonisation is not None or extinction is not None:
            raise ValueError("colonisation= and extinction= need several seasons: give season=.")
        del formulas["colonisation"], formulas["extinction"]
    raw, field_years, dated = calendar.with_days(read.covariates, formulas.values())
    cleaned, reader = reading.clean(numbered.together(raw, read.seen.index), [*formulas.values()])
    unit_formulas = [each for name, each in formulas.items() if name != "detection"]
    of_sites = [name for name in parts.names(unit_formulas) if name in cleaned]
    kept, left_out = inputs.usable(read, cleaned, of_sites)
    laid, said = inputs.grid(read, kept)
    notes += read.notes + dated + left_out + said
    cleaned, spec = cleaned[kept], dict[str, Any](parts={})
    if read.species is not None:
        spec["species_column"] = column = read.columns.get("species", community.SPECIES)
        cleaned = cleaned.assign(**{column: read.species.array[kept]})
        reader["sources"][column] = column
    arrays = [xr.Dataset({"seen": (("unit", "time", "visit"), laid.seen)})]
    for name, each in formulas.items():
        text = (texts | {"occupancy": formula})[name]
        part = _part(name, each, text, laid, cleaned, reader, of_sites, spec.get("species_column"))
        spec["parts"][name] = part.spec
        arrays.append(part.data)
        notes += part.notes
    where, axes = locations.read(table, read.source[kept], laid.codes["site"], read.seen.name)
    spec |= {"labels": laid.labels, "columns": read.columns, "axes": axes}
    spec |= {"field_years": field_years, "missing": missing_codes(missing)}
    model = Occupancy(xr.merge([*arrays, where]), spec, {}, ())
    notes += checks.before_fitting(model)
    resolved = parts.priors(model, priors)
    return replace(model, priors=resolved, notes=tuple(dict.fromkeys(notes)))


def _part(
    name: str,
    formula: Formula,
    written: str,
    laid: inputs.Grid,
    cleaned: pd.DataFrame,
    reader: Mapping[str, Any],
    of_sites: Sequence[str],
    species: str | None,
) -> parts.Part:
    also = [] if species is None else [species]
    columns = [c for c in dict.fromkeys([*parts.names([formula]), *also]) if c in cleaned]
    notes: list[Note]
    if name == "detection":
        rows, places, notes = inputs.by_visit(laid, cleaned, columns, of_sites)
    else:
        units, seasons, _ = laid.seen.shape
        used = 1 if name == "occupancy" else seasons - 1
        rows, notes = inputs.by_unit(laid, cleaned, columns, used)
        places = np.arange(units * seasons).reshape(units, seasons)[:, :used].ravel()
    part = parts.learn(name, formula, written, rows, reader, places, also)
    if species is not None:
        traits = [c for c in columns if (rows[c].groupby(rows[species].array).nunique() <= 1).all()]
        for grouping in part.predictor.groupings:
            if grouping.name.casefold() in (species.casefold(), community.SPECIES):
                raise DataError(
                    f"With species=, every coefficient of {name} already varies by species. Leave "
                    f"out the term with | {grouping.name}."
                )
        part.spec["community"] = community.learn(rows, part.spec["coding"], traits)
    return replace(part, notes=notes + part.notes)
