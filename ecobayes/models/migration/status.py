"""Tell migrants from residents, and find what an incomplete track still knows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ecobayes.maths import Array
from ecobayes.messages import count
from ecobayes.models.migration import evidence, ramp, space
from ecobayes.models.migration.evidence import Evidence
from ecobayes.models.migration.ramp import PLAIN, Sketch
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
COVERAGE = 0.6  # of the window, to be called resident in a herd with no migrants


@dataclass
class Track:
    """One animal-year. `judge` fills in all that follows `given`."""

    animal: Label
    year: int
    window: tuple[int, int]
    day: Array  # within the window
    degrees: Array
    around: tuple[Array, Array]  # days and positions, to a month either side of the window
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
    clear = [t.sketch for t in tracks if t.sketch and t.evidence and t.separation > 1]
    shifts = [sketch for sketch in clear if min(_rests(sketch)) >= SETTLED]
    slight = SLIGHT * np.quantile([s.distance for s in shifts], 0.9) if shifts else 0.0
    distances = [s.distance for s in shifts if s.distance >= slight]
    usual = float(np.median(distances)) if distances else None
    for track in tracks:
        if track.sketch and track.evidence:
            _judge_shift(track, track.sketch, float(slight), usual)
    by_year: dict[int, list[Sketch]] = {}
    for track in tracks:
        if track.sketch and track.status == MIGRANT and track.given in (None, MIGRANT):
            by_year.setdefault(track.year, []).append(track.sketch)
    in_herd = [sketch for sketches in by_year.values() for sketch in sketches]
    for track in tracks:
        if track.sketch and not track.evidence:
            in_year = by_year.get(track.year, [])
            _judge_stay(track, track.sketch, in_year if len(in_year) >= 3 else in_herd)
        if track.given:
            _override(track, track.given)


def _sketch(track: Track) -> Sketch | None:
    if len(track.day) < LEAST_POSITIONS:
        track.reason = f"It has positions on {count(len(track.day), 'day')} of the season."
        return None
    track.centre = space.middle(track.degrees)
    return ramp.sketch(track.day, space.to_plane(track.degrees, track.centre))


def _weigh(track: Track, sketch: Sketch, separation: float) -> None:
    furthest = space.length(sketch.place - np.median(sketch.place, axis=0)).max()
    track.reason = f"It kept to one range, going at most {_km(furthest)} from its middle"
    track.sketch, track.separation = sketch, separation
    if separation > HALF:
        sketch, found = evidence.weigh(sketch)
        if _is_foray(track, sketch):
            track.reason = f"It made a foray of {_km(sketch.distance)} and came back"
        else:
            track.sketch, track.evidence = sketch, found


def _is_foray(track: Track, sketch: Sketch) -> bool:
    """Whether a shift near an end of the track was, seen from beyond the window, a brief trip."""
    day, degrees = track.around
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
    start = f"not seen at rest after its track starts on {track.date(day[0])}"
    end = f"not seen to settle before its track ends on {track.date(day[-1])}"
    if left and arrived:
        track.status, track.reason = MIGRANT, f"It moved {moved} from one range to another."
    elif left:
        track.reason = f"It left and went {moved}, but was {end}."
    elif arrived:
        track.reason = f"It came {moved} and arrived, but was {start}."
    else:
        track.evidence = None
        track.sketch = None
        track.reason = f"It moved {moved}, but was {start} and {end}."


def _judge_stay(track: Track, sketch: Sketch, migrants: Sequence[Sketch]) -> None:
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
    if watched and track.restless:
        track.reason += ", but was not seen at rest on both sides of that move."
    elif watched:
        track.status = RESIDENT
        track.reason += "."
    else:
        track.reason += f", but was tracked only from {track.date(first)} to {track.date(last)}."
        track.still = (first + lag, last - lag) if last - first > 2 * lag else None


def _override(track: Track, given: str) -> None:
    if given == MIGRANT and track.status == RESIDENT and track.sketch:
        track.sketch, track.evidence = evidence.weigh(track.sketch)
    if given != MIGRANT and given != track.status:
        track.evidence = track.still = None
    if given != track.status:
        track.reason = f"Set by status=. By its track it is {track.status}: {track.reason}"
        track.status = given


def _km(distance: float) -> str:
    return f"{distance:,.0f} km" if distance >= 10 else f"{distance:.2g} km"
