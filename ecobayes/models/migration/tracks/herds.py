"""Notice animals that plainly are not one herd."""

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.messages import DataError, Note, listing
from ecobayes.models.migration.tracks import space
from ecobayes.models.migration.tracks.cleaning import AXES, by_collar

# Animals are linked if they come this near in the same week of any year.
NEAR = 0.15  # of the distance that the longer tracks span
# Short migrants and residents may be spread wider than that: by half the span, or by several
# times the spacing between animals, up to a limit.
SPREAD, SPACINGS, WIDEST_KM = 0.5, 8, 150
# Groups tracked together for fewer weeks than this must be several times further apart.
SHARED_WEEKS, FURTHER = 4, 3
MOST_LISTED = 30


def check(days: pd.DataFrame, *, named: bool) -> list[Note]:
    """Refuse separate groups, or remark on them if the user said that they are one herd."""
    notes = []
    labelled = days.drop_duplicates("collar")["animal"]
    if shared := labelled[labelled.duplicated()].unique().tolist():
        detail = (
            f"These animals are in more than one herd, and count as a different animal in each: "
            f"{listing(shared)}. If a herd's name is misspelt, correct it."
        )
        notes.append(Note("herd names", False, detail))
    for herd, members in days.groupby("herd", observed=True):
        groups = _groups(members)
        if groups.max() == 0:
            continue
        # A note goes into reports, which must not say where the animals were.
        lines = [_describe(group, place=not named) for _, group in members.groupby(groups)]
        apart = f"{len(lines)} groups that keep far apart"
        if not named:
            listed = "".join(f"\n  {i}. {line}" for i, line in enumerate(lines[:MOST_LISTED], 1))
            raise DataError(
                f"These animals form {apart}, so they are not one herd:{listed}\nName a column of "
                "herds with herd=, or give herd={animal: herd, ...}. herd=False pools them anyway."
            )
        detail = f"Herd {herd!r} pools {apart}: {'; '.join(lines[:8])}."
        notes.append(Note("one herd", False, detail))
    return notes


def _describe(group: pd.DataFrame, place: bool) -> str:
    longitude, latitude = space.to_degrees(group[AXES].mean().to_numpy())
    animals = listing(group["animal"].unique().tolist(), 20)
    return animals + f" (about latitude {latitude:.1f}, longitude {longitude:.1f})" * place


def _groups(days: pd.DataFrame) -> Array:
    """The group of each row, from zero."""
    from scipy.spatial import KDTree

    points, tracks = days[AXES].to_numpy(), by_collar(days)
    animal = np.unique(days["collar"], return_inverse=True)[1]
    if len(tracks) == 1:
        return animal
    lower, upper = np.stack([np.quantile(points[t], [0.02, 0.98], axis=0) for t in tracks], axis=1)
    middles = (lower + upper) / 2
    spacing = np.median(KDTree(middles).query(middles, 2)[0][:, 1])
    span = np.quantile(space.length(upper - lower), 0.75)
    reach = max(NEAR * span, min(max(SPREAD * span, SPACINGS * spacing), WIDEST_KM), 1e-3)
    week = days["date"].dt.day_of_year.to_numpy() // 7
    group = _linked(animal, np.column_stack([points / reach, 2 * week]))
    if group.max() < MOST_LISTED:
        _join_fragments(group, points / reach, week)
    return np.unique(group, return_inverse=True)[1]


def _join_fragments(group: Array, points: Array, week: Array) -> None:
    """Compare by place alone a group that lies along another, or was seldom tracked beside one."""
    from scipy.spatial import KDTree

    for label in np.unique(group):
        inside = group == label
        if inside.all() or not inside.any():
            continue
        gaps, nearest = KDTree(points[~inside]).query(points[inside], distance_upper_bound=FURTHER)
        seldom = len(np.intersect1d(week[inside], week[~inside])) < SHARED_WEEKS
        if np.median(gaps) < 1 or (seldom and gaps.min() < FURTHER):
            group[inside] = group[~inside][nearest[gaps.argmin()]]


def _linked(animal: Array, points: Array) -> Array:
    """Groups of rows that share an animal or lie within about one unit of each other."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    # Animals are joined to the boxes of a grid that they touch, and boxes to their neighbours.
    grid = pd.DataFrame(np.round(4 * points).astype(int))
    box = grid.groupby(list(grid), sort=False).ngroup().to_numpy()
    neighbours = KDTree(grid.drop_duplicates()).query_pairs(4, output_type="ndarray")
    first, second = np.vstack([neighbours, np.column_stack([box, box.max() + 1 + animal])]).T
    nodes = second.max() + 1
    graph = coo_array((np.ones(len(first)), (first, second)), shape=(nodes, nodes))
    return connected_components(graph, directed=False)[1][box]
