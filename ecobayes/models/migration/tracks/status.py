"""Tell migrants from residents, and find what an incomplete track still knows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ecobayes.maths import Array
from ecobayes.messages import count
from ecobayes.models.migration.tracks import evidence, ramp, space, stays
from ecobayes.models.migration.tracks.evidence import Evidence
from ecobayes.models.migration.tracks.ramp import PLAIN, Sketch
from ecobayes.tables.dates import calendar_day
from ecobayes.tables.values import Label

STATUSES = MIGRANT, RESIDENT, INCOMPLETE = ("migrant", "resident", "incomplete")
LEAST_POSITIONS = 4
# Days at rest that show a range: a few if the animal has come as far as most, or else more.
BRIEF, SETTLED, AS_FAR_AS_MOST = 3, 14, 0.8
SLIGHT = 0.1  # of the herd's longer migrations: a shorter shift is a resident's
UNDER_WAY = 0.25  # of the herd's usual distance: an unfinished shift must be longer
HALF = 0.5  # ranges may be half as separate, if the shift is at least half the usual distance
SLACK = 7  # days that a track may fall short of the window
ROAMING = 60  # days away from its range, after which no animal is a resident
FAR = 8  # times the distance from a range's centre that holds a fifth of the animal's days
OPPOSED = "It went against the other migrants"
UNSETTLED = "A long stay may be a range or a stopover; its dates allow for both."
SHARED = 0.25  # of the distance: the most that the centres in one range differ
COVERAGE = 0.6  # of the window, to be called resident in a herd with no migrants


@dataclass
class Track:
    """One animal-year. `judge` fills in all that follows `given`."""

    herd: Label
    animal: Label
    year: int
    window: tuple[int, int]
    day: Array  # within the window; but one that moved may have others, in its own season
    degrees: Array
    record: tuple[Array, Array]  # all the animal's days and positions
    given: str | None = None
    status: str = INCOMPLETE
    reason: str = ""
    centre: Array = field(default_factory=lambda: np.zeros(2))  # of the sketch's map
    sketch: Sketch | None = None
    evidence: Evidence | None = None  # kept only if it moved
    separation: float = 0.0  # of its two ranges, in the first sketch
    restless: bool = False  # whether a short move at an end of the track might be part of more
    left_before: float | None = None  # if its departure was not seen
    arrived_after: float | None = None  # if its arrival was not seen
    # If it never moved: were it a migrant, it arrived before the first or left after the second.
    still: tuple[float, float] | None = None

    @property
    def departure_seen(self) -> bool:
        return self.evidence is not None and self.left_before is None

    @property
    def arrival_seen(self) -> bool:
        return self.evidence is not None and self.arrived_after is None

    def date(self, day: float) -> str:
        return calendar_day(day, self.year)


def judge(tracks: Sequence[Track]) -> None:
    """Give each track of one herd its status, reason and evidence."""
    sketched = [(track, sketch) for track in tracks if (sketch := _sketch(track))]
    if sketched:
        # A short stay can look tight by chance, so ranges count as no smaller than the herd's.
        widths = ramp.RADIUS_95 * np.median([sketch.scatters.sum() for _, sketch in sketched])
        separations = np.array([min(s.separation, s.distance / widths) for _, s in sketched])
        # Among many residents, one or two ranges only just apart are chance.
        chance = separations.max() < PLAIN and (separations > 1).mean() < 1 / 3
        for (track, sketch), separation in zip(sketched, separations * (not chance), strict=True):
            _weigh(track, sketch, separation)
    clear = [t.evidence for t in tracks if t.evidence and t.separation > 1]
    gradual = evidence.gradual_share(clear)
    for track in tracks:
        if track.sketch and track.evidence:
            _settle(track, track.sketch, track.evidence.given(gradual))
    apart = [t.sketch for t in tracks if t.sketch and t.evidence and t.separation > 1]
    shifts = [sketch for sketch in apart if min(_rests(sketch)) >= SETTLED]
    slight = SLIGHT * float(np.quantile([s.distance for s in shifts], 0.9)) if shifts else 0.0
    distances = [s.distance for s in shifts if s.distance >= slight]
    usual = float(np.median(distances)) if distances else None
    for track in tracks:
        if track.sketch and track.evidence:
            _judge_shift(track, track.sketch, slight, usual)
    _set_aside_opposites([t for t in tracks if t.evidence and t.given != MIGRANT])
    for track in tracks:
        if not track.evidence:
            _keep_to_window(track)
    by_year: dict[int, list[Sketch]] = {}
    for track in tracks:
        if track.sketch and track.status == MIGRANT and track.given in (None, MIGRANT):
            by_year.setdefault(track.year, []).append(track.sketch)
    in_herd = [sketch for sketches in by_year.values() for sketch in sketches]
    for track in tracks:
        if track.sketch and not track.evidence:
            in_year = by_year.get(track.year, [])
            _judge_stay(track, track.sketch, in_year if len(in_year) >= 3 else in_herd, slight)
        if track.given:
            _override(track, track.given)


def _sketch(track: Track) -> Sketch | None:
    if len(track.day) < LEAST_POSITIONS:
        track.reason = f"It has positions on {count(len(track.day), 'day')} of the season."
        return None
    track.centre = space.middle(track.degrees)
    place = space.to_plane(track.degrees, track.centre)
    furthest = space.length(place - np.median(place, axis=0)).max()
    track.reason = f"It kept to one range, going at most {_km(furthest)} from its middle"
    return ramp.sketch(track.day, place)


def _keep_to_window(track: Track) -> None:
    """What is said of an animal that made no move is said of the herd's season."""
    inside = (track.window[0] <= track.day) & (track.day <= track.window[1])
    if not inside.all():
        track.day, track.degrees = track.day[inside], track.degrees[inside]
        if (track.sketch and not track.restless) or len(track.day) < LEAST_POSITIONS:
            track.sketch = _sketch(track)


def _weigh(track: Track, sketch: Sketch, separation: float) -> None:
    track.sketch, track.separation = sketch, separation
    if separation > HALF:
        track.evidence = evidence.weigh(sketch)


def _settle(track: Track, sketch: Sketch, found: Evidence) -> None:
    """Redraw the sketch to agree with the evidence, unless the shift was only a foray."""
    sketch = Sketch.given(sketch.day, sketch.place, *found.medians())
    if _is_foray(track, sketch):
        track.evidence, track.reason = (
            None,
            f"It made a foray of {_km(sketch.distance)} and came back",
        )
    else:
        track.sketch, track.evidence = sketch, found


def _is_foray(track: Track, sketch: Sketch) -> bool:
    """Whether a shift near an end of the track was, seen from beyond the window, a brief trip."""
    day, degrees = track.record
    reach = ramp.STAY + SLACK
    # Looking back in time, the same test finds a trip that was ending as the window opened.
    for way, left, came in (
        (1, sketch.departure, sketch.arrival),
        (-1, -sketch.arrival, -sketch.departure),
    ):
        time, home = way * day, sketch.centres[::way][0]
        since = (time > came) & (time < left + reach)
        if since.any() and (way * sketch.day).max() < left + reach:
            latest = since & (time > time[since].max() - SLACK)
            away = space.length(space.to_plane(degrees[latest], track.centre) - home)
            if np.median(away) < sketch.distance / 3:
                return True
    return False


def _rests(sketch: Sketch) -> tuple[float, float]:
    """Days seen in the start and the end range. One position shows no rest."""
    day = sketch.day
    return (
        (sketch.departure - day[0]) * (day[1] < sketch.departure),
        (day[-1] - sketch.arrival) * (day[-2] > sketch.arrival),
    )


def _judge_shift(track: Track, sketch: Sketch, slight: float, usual: float | None) -> None:
    day, moved = sketch.day, _km(sketch.distance)
    overlap = track.separation <= 1 and (usual is None or sketch.distance < HALF * usual)
    if overlap and track.given != MIGRANT:
        track.evidence = None
        return
    as_far = usual is not None and sketch.distance >= AS_FAR_AS_MOST * usual
    before, after = _rests(sketch)
    # Animals are mostly caught at rest, but a track may end at any stopover.
    left = before >= (BRIEF if as_far or usual is None else SETTLED)
    arrived = after >= (BRIEF if as_far else SETTLED)
    left = left or (before > 0 and _paused_in_known_range(track, sketch, 0))
    arrived = arrived or (after > 0 and _paused_in_known_range(track, sketch, 1))
    least = slight if left and arrived else max(slight, UNDER_WAY * (usual or 0))
    if sketch.distance < least and track.given != MIGRANT:
        track.evidence, track.restless = None, sketch.distance >= slight
        track.reason = f"It moved only {moved}, against the herd's {_km(usual or 0)}"
        return
    # The limits do not depend on a moving animal's dates, or censoring would bias them.
    if not left:
        track.left_before = max(day[0] + BRIEF, day[1], np.ceil(sketch.departure))
    if not arrived:
        track.arrived_after = min(day[-1] - BRIEF, day[-2], np.floor(sketch.arrival))
    record = track.record[0]
    starts = (
        "the season starts"
        if (day[0] - record[record < day[0]] <= SLACK).any()
        else "its track starts"
    )
    ends = (
        "the season ends"
        if (record[record > day[-1]] - day[-1] <= SLACK).any()
        else "its track ends"
    )
    start = f"not seen at rest after {starts} on {track.date(day[0])}"
    end = f"not seen to settle before {ends} on {track.date(day[-1])}"
    # With one end unseen, a slow part of the journey could pass for the range at the other.
    if left != arrived:
        stay = sketch.place[day <= sketch.departure if left else day >= sketch.arrival]
        if stays.drift(stay) > HALF * sketch.distance:
            left = arrived = False
    if left and arrived:
        track.status, track.reason = MIGRANT, f"It moved {moved} from one range to another."
        if track.evidence and track.evidence.unsettled:
            track.reason += f" {UNSETTLED}"
    elif left:
        track.reason = f"It left and went {moved}, but was {end}."
    elif arrived:
        track.reason = f"It came {moved} and arrived, but was {start}."
    else:
        track.evidence = None
        track.sketch = None
        track.reason = f"It moved {moved}, but was {start} and {end}."


def _paused_in_known_range(track: Track, sketch: Sketch, end: int) -> bool:
    """Any real pause will do in a place that the animal's other years show to be its range."""
    rows = np.flatnonzero(sketch.day >= sketch.arrival if end else sketch.day <= sketch.departure)
    pace = sketch.distance / max(sketch.arrival - sketch.departure, 1)
    allowed = ramp.RADIUS_95 * sketch.scatters[end] + stays.SLOW * pace * np.ptp(sketch.day[rows])
    if space.length(sketch.place[rows[-1]] - sketch.place[rows[0]]) > allowed:
        return False
    day, degrees = track.record
    first, last = min(track.window[0], track.day[0]), max(track.window[1], track.day[-1])
    other = (day < first - ramp.STAY) | (day > last + ramp.STAY)
    away = space.length(space.to_plane(degrees[other], track.centre) - sketch.centres[end])
    return bool((away < evidence.NEAR * sketch.distance).sum() >= 2 * ramp.STAY)


def _set_aside_opposites(moved: Sequence[Track]) -> None:
    """An animal that goes from the herd's end range to its start is on another season's move.

    Animals that fan out from one range, or have ranges of their own, are not opposed.
    """
    dated = [(t, t.sketch) for t in moved if t.sketch]
    if len(dated) < 2:
        return
    ends = np.array([space.to_space(space.from_plane(s.centres, t.centre)) for t, s in dated])
    leaves = np.array([sketch.departure for _, sketch in dated])
    way = ends[:, 1] - ends[:, 0]
    way /= space.length(way)[:, None] + 1e-12
    onward = way @ way.mean(axis=0) > 0.5  # one may winter where the others summer
    opposed = (_from_the_shared_range(ends) & ~onward) | _swapping_ranges(ends, way, leaves)
    for i in np.flatnonzero(opposed):
        track, sketch = dated[i]
        track.status, track.evidence, track.sketch = INCOMPLETE, None, None
        track.reason = f"{OPPOSED}, for {_km(sketch.distance)}."


def _from_the_shared_range(ends: Array) -> Array:
    """Who leaves the one range that the rest gather in, or comes to the one that they leave."""
    centres = np.median(ends, axis=0)
    off, other_end_off = space.length(ends - centres), space.length(ends[:, ::-1] - centres)
    shared = np.median(off, axis=0) < SHARED * np.median(space.length(ends[:, 1] - ends[:, 0]))
    return (shared & (other_end_off < SHARED * off)).any(axis=1)


def _swapping_ranges(ends: Array, way: Array, leaves: Array) -> Array:
    """Of two sets that pass each other, the smaller; or of equals, the later."""
    along = way @ np.linalg.svd(way, full_matrices=False)[2][0]
    sides = [along > 0.5, along < -0.5]
    if not all(side.any() for side in sides):
        return np.zeros(len(ends), bool)
    most, few = sorted(sides, key=lambda side: (-side.sum(), leaves[side].mean()))
    usual = np.median(ends[most], axis=0)
    return few & np.array([space.swapped(move, usual, 0.45) for move in ends])


def _days_away(track: Track, least: float) -> tuple[float, float]:
    """The longest spell far outside its tightest range that reaches into the season, and how far.

    An animal may wander for months without settling anywhere.
    """
    day, degrees = track.record
    near = (track.window[0] - ROAMING <= day) & (day <= track.window[1] + ROAMING)
    day, place = day[near], space.to_plane(degrees[near], track.centre)
    home = np.median(place, axis=0)
    for _ in range(3):
        away = space.length(place - home)
        home = np.median(place[away <= np.quantile(away, 0.4)], axis=0)
    far = away > max(least, FAR * np.quantile(away, 0.2))
    edges = np.flatnonzero(np.diff(np.r_[False, far, False])).reshape(-1, 2)
    spells = [
        (day[end - 1] - day[first], away[first:end].max())
        for first, end in edges
        if min(day[end - 1], track.day[-1]) - max(day[first], track.day[0]) >= SETTLED
    ]
    return max(spells, default=(0.0, 0.0))


def _judge_stay(track: Track, sketch: Sketch, migrants: Sequence[Sketch], slight: float) -> None:
    """An animal that did not move is a resident only if it was watched while others did."""
    first, last = track.day[[0, -1]]
    opens, closes = track.window
    if migrants:
        moves = [(other.departure, other.arrival, other.distance) for other in migrants]
        departure, arrival, distance = np.array(moves).T
        in_time = first <= max(np.quantile(arrival, 0.1), opens + SLACK)
        watched = in_time and last >= min(arrival.max(), closes - SLACK)
        # A migrant takes a while to get far enough to be noticed.
        unnoticed = max(UNDER_WAY, ramp.RADIUS_95 * sketch.scatters.sum() / np.median(distance))
        lag = np.ceil(min(unnoticed, 1) * np.median(arrival - departure))
    else:
        watched, lag = last - first >= COVERAGE * (closes - opens), 0
    days, furthest = _days_away(track, slight)
    if days >= ROAMING and track.day[-1] - track.day[0] > days / 2 and furthest > 2 * slight:
        track.reason = (
            f"It was away for {days:.0f} days, up to {_km(furthest)} from its range, but made no "
            "one move to a second range in this season."
        )
    elif watched and track.restless:
        track.reason += ", but was not seen at rest on both sides of that move."
    elif watched:
        track.status = RESIDENT
        track.reason += "."
    else:
        seen = f"from {track.date(first)} to {track.date(last)}"
        track.reason += f", but in this season was tracked only {seen}."
        track.still = (first + lag, last - lag) if last - first > 2 * lag else None


def _override(track: Track, given: str) -> None:
    if given == MIGRANT and track.sketch and not (track.evidence or track.still):
        day, place, track.evidence = (
            track.sketch.day,
            track.sketch.place,
            evidence.weigh(track.sketch),
        )
        track.sketch = Sketch.given(day, place, *track.evidence.medians())
    if given != MIGRANT and given != track.status:
        track.evidence = track.still = None
    if given != track.status:
        track.reason = f"Set by status=. By its track it is {track.status}: {track.reason}"
        track.status = given


def _km(distance: float) -> str:
    return f"{distance:,.0f} km" if distance >= 10 else f"{distance:.2g} km"
