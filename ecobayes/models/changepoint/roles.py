"""Which column is which, and which others tell the rows apart."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ecobayes.messages import DataError, Note, listing
from ecobayes.tables import columns, dates, values

EVENT = "(first|peak|full)?(bloom|flower(ing)?|leaf(out)?|budburst|arrival|onset|emergence{})"
RESPONSE = (
    "firstyesdoy|meanfirstyesdoy",
    ".*(doy|dayofyear)|yday|julianday|jday|ordinalday",
    EVENT.format("") + "(day)?|ice(on|off|in|out)",
    EVENT.format("|lay(ing)?") + "date",
    "response|value|measurement|counts?|abundance",
)
TIME = (
    "firstyesyear|meanfirstyesyear",
    "years?|yr|jahr|ann[eé]e|año|ano",
    "season|winter",
    "time|date|datetime|timestamp",
)
SITE = (
    "(site|station)(id|name|code|number|no)?",
    "(location|locality|plot|lake|transect|colony|population)(id|name|code)?",
)
KINDS = {
    "species": (
        "(species|spp?|taxon|taxa)(name)?|(common|scientific|latin)name",
        "(species|spp?|taxon)(id|code)",
    ),
    "phenophases": (
        "(pheno|phen|phenological|growth|life)?(phase|stage)(description|name)?|event(type|name)?",
        "(pheno|phen)?(phase|stage)(id|code)|bbch(code|stage)?",
    ),
}
IN_YEARS = "year|yr|jahr|ann[eé]e|año|^ano$|season|winter|time|date"
IN_STEPS = (
    r"t|x|(day|doy|week|month|hour|visit|occasion|step|census|survey|period|generation|age).*"
)
PLACES = (*columns.LATITUDE, *columns.LONGITUDE, "elev.*|alt(itude)?")
EFFORT = (
    r".*effort.*|.*trap(nights?|days?|s)|.*(net|person|survey|observer|camera)(hours|days|nights)|n(traps|visits|nights|surveys|samples)|exposure|area(surveyed|sampled|searched)",
)
VISIT_BEFORE = (
    r"(prior|prev(ious)?|preceding|last)(visit|survey|census|check|no|absent|negative)(day|date|doy)?",
    "(num)?dayssincepriorno",
)
MOST_KINDS, CHANCE = 12, 1e-3


def find(table: pd.DataFrame, given: Mapping[str, Any], *lists: Any) -> dict[str, Any]:
    """Each argument's column, and the two lists of covariates."""
    names = zip(("covariates", "slope_covariates"), lists, strict=True)
    found: dict[str, Any] = {n: columns.named_columns(table, wanted, n) for n, wanted in names}
    wanted = dict(given) | {"after": None}
    if pd.api.types.is_list_like(given["response"]):
        if len(ends := list(given["response"])) != 2:
            raise ValueError("response= takes one column, or the two that the event lay between.")
        wanted["after"], wanted["response"] = ends
    for role, name in wanted.items():
        found[role] = None if name in (None, False) else columns.named_column(table, name, role)
    covariates = [*found["covariates"], *found["slope_covariates"]]
    taken = [*covariates, *(found[role] for role in wanted)]
    site = columns.optional_column(table, "site", given["site"], SITE, taken=taken, grouping=True)
    time = found["gradient"] or columns.optional_column(
        table, "time", given["time"], TIME, taken=taken
    )
    response = found["response"] or _response(table, [*taken, site, time])
    if time is None and not dates.is_dates(table[response]):
        columns.required_column(table, "time", None, ())
    if response in (site, found["by"], found["after"], found["exposure"], *covariates) or (
        time == response and not dates.is_dates(table[response])
    ):
        raise DataError(f"Column {response!r} is the response, so it cannot be used for more.")
    if found["by"] and found["by"] in (site, time, *covariates):
        raise DataError(
            f"by={found['by']!r} gives each group its own level and trend, so that column cannot "
            "also be the site, the time or a covariate."
        )
    return found | {"response": response, "time": time or response, "site": site}


def _response(table: pd.DataFrame, taken: Sequence[Any]) -> str:
    if response := columns.optional_column(table, "response", None, RESPONSE, taken=taken):
        return response
    others = (*PLACES, r"unnamed:\d+|id", *KINDS["species"], *KINDS["phenophases"])
    unused = [
        c for c in table.columns if c not in taken and not columns.matching(table[[c]], others)
    ]
    usable = [c for c in unused if values.is_numeric(table[c]) or dates.is_dates(table[c])]
    return columns.required_column(table, "response", usable[0] if len(usable) == 1 else None, ())


def axis(column: pd.Series) -> str:
    """Whether a column given as the time holds 'years', other 'steps' of time, or a 'gradient'."""
    name = columns.spellings(column.name)[2]
    if re.search(IN_YEARS, name) or dates.is_seasons(column) or dates.is_dates(column):
        return "years"
    if columns.matching(column.to_frame(), (*PLACES, "depth.*|dist.*")):
        return "gradient"
    numbers = values.numbers(column).dropna()
    if numbers.max() > 1700 and numbers.between(500, 2200).all():
        return "years"
    return "steps" if re.fullmatch(IN_STEPS, name) else "gradient"


def telling_apart(
    table: pd.DataFrame,
    keys: pd.DataFrame,
    response: pd.Series,
    found: Mapping[str, Any],
    any_column: bool,
) -> tuple[list[str], list[Note]]:
    """Columns of species, phases or the like that the call left out, but that must not be averaged
    over. `keys` holds those that the model tells rows apart by, as read."""
    labels = [column for _, column in keys.items() if isinstance(column.dtype, pd.CategoricalDtype)]
    added, notes = [], []

    def add(name: str, check: str, what: str, needed: bool = True) -> None:
        kinds = values.labels(table[name], by_case=True)
        levels = values.encode(kinds)[1]
        detail = f"Column {name!r} holds {len(levels)} {what} ({listing(levels, 5)})"
        if needed:
            added.append(name)
            labels.append(kinds)
            keys[name] = kinds
            detail += ", so it was added as a covariate: each has its own level, and all one trend."
        else:
            detail += ", each at its own sites. They share one mean trend."
        notes.append(Note(check, False, f"{detail} For a trend each, pass by={name!r}."))

    for what, patterns in KINDS.items():
        for name in columns.matching(table, patterns)[:1]:
            kinds = values.text(table[name])
            known = [c for c in labels if kinds.groupby(c, observed=True).nunique().max() == 1]
            alike = any(c.nunique() == kinds.nunique() for c in known)
            if name not in keys and 1 < kinds.nunique() < len(table) / 2 and not alike:
                add(name, f"mixed {what}", what, needed=not known)
    for name in table.columns if any_column and keys.duplicated().any() else ():
        if name not in (
            *keys,
            *(found[role] for role in ("response", "after", "time", "exposure")),
        ) and _shifts(table[name], response, keys):
            add(name, "mixed rows", "kinds of row that differ")
    return added, notes


def overlooked(
    table: pd.DataFrame, found: Mapping[str, Any], counted: bool, is_day: bool
) -> list[Note]:
    """Columns of effort, or of the visit before, that would change the answer."""
    notes, response = [], found["response"]
    for name in columns.matching(table, EFFORT, [response])[: counted and not found["exposure"]]:
        if table[name].nunique() > 1:
            detail = (
                f"Column {name!r} looks like effort. If more of it means more is counted, a change "
                f"in it passes for a trend or a break: pass exposure={name!r}, with a count family."
            )
            notes.append(Note("effort", False, detail))
    for name in columns.matching(table, VISIT_BEFORE, [response])[: is_day and not found["after"]]:
        visit = "visit" if "since" in name.lower() else repr(name)
        detail = (
            f"Column {name!r} tells of the visit before the event. If visits grew more frequent, "
            f"the first sighting comes earlier with no change in the event. To allow for it, pass "
            f"the day of that visit too: response=({visit}, {response!r})."
        )
        notes.append(Note("visits", False, detail))
    return notes


def _shifts(column: pd.Series, response: pd.Series, keys: pd.DataFrame) -> bool:
    """Whether a column of a few labels shifts the response among rows that are otherwise alike."""
    if not isinstance(column, pd.Series) or not 1 < column.astype("str").nunique() <= MOST_KINDS:
        return False
    known = response.notna() & keys.notna().all(axis=1)
    if values.text(column)[known].isna().any() or dates.is_dates(column):
        return False
    both = pd.get_dummies(values.text(column)[known], drop_first=True, dtype=float)
    both = pd.DataFrame(np.column_stack([both, response[known]]))
    alike = keys[known].groupby(list(keys), observed=True).ngroup().to_numpy()
    left = (both - both.groupby(alike).transform("mean")).to_numpy()
    slopes, _, rank, _ = np.linalg.lstsq(left[:, :-1], left[:, -1])
    total, freedom = left[:, -1] @ left[:, -1], len(left) - alike.max() - 1 - rank
    if not rank or freedom < 1 or not total:
        return False
    unexplained = ((left[:, -1] - left[:, :-1] @ slopes) ** 2).sum() / total
    return bool(special.betainc(freedom / 2, rank / 2, min(unexplained, 1)) < CHANCE)
