"""Simulated tracks with known dates."""

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.messages import whole_number
from ecobayes.models.migration.tracks import ramp, seasons, space

ORIGIN = (-112.0, 63.0)
HEADING = np.radians(25)
WORKSHOP = (-300, -600)  # km east and north of the start range
GPS_ERROR = 0.01  # km
MOST_FIXES = 50_000_000


def migration(
    *,
    herds: int = 1,
    years: int = 1,
    animals: int = 18,
    first_year: int = 2015,
    days: tuple[float, float] = (60, 210),
    fix_hours: float = 24,
    departure: float = 120,
    departure_sd: float = 5,
    duration: float = 22,
    duration_sd: float = 5,
    compensation: float = 0,
    repeatability: float | None = None,
    sex_effect: float = 0,
    herd_sd: float = 6,
    year_sd: float = 4,
    herd_year_sd: float = 2,
    trend: float = 0,
    climate_effect: float = 0,
    distance: float = 400,
    origin: tuple[float, float] = ORIGIN,
    scatter: float = 0.015,
    autocorrelation: float = 0.8,
    residents: float = 0,
    stopovers: float = 0,
    staging: float = 0,
    shelf: float = 0,
    curve: float = 0,
    gradual: bool = False,
    deaths: float = 0,
    stopped: float = 0,
    late: float = 0,
    return_after: float | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """Simulated collar fixes: herd, animal, timestamp, longitude, latitude, maybe climate and sex.

    Each herd-year has its own `animals`, tracked over `days` of the year every `fix_hours`.

    departure, duration: the means, in days; their `_sd` is the spread among animals.
    compensation: days of duration made up for each day late. At 1, animals arrive together.
    repeatability: if given, the same animals are tracked in every year, and this share of the
        variance of departure stays with the animal.
    sex_effect: days by which males leave after females.
    herd_sd, year_sd, herd_year_sd: how mean departure varies, in days, where there are several.
        Each day of these also varies mean duration by 2%.
    trend, climate_effect: days of departure for each year, and for each unit of `climate`.
    distance: km between the ranges, from `origin` (longitude, latitude) for the first herd.
    scatter, curve: the SD of positions in a range, and the bow of the route, as shares of it.
    autocorrelation: of positions one day apart.
    residents, stopovers, deaths, stopped, late: the shares of animals that stay, that rest for
        a third of the way's time, and that die, lose their collar or get it around migration.
    staging: days that every animal rests a fifth of the way along, on top of `duration`.
    shelf: days at the start of each track that its collar lies in a distant workshop.
    gradual: speed up and slow down smoothly.
    return_after: days in the end range before going back. Use it with `days=(1, 365)`.

    `attrs["truth"]` holds `herd_years` and `animals`, each ready for `pandas.DataFrame`.

    >>> tracks = ecobayes.simulate.migration(herds=2, years=5, residents=0.2, seed=1)
    >>> pandas.DataFrame(tracks.attrs["truth"]["herd_years"])
    """
    herds, years, animals, first_year = (
        whole_number(name, value, 1)
        for name, value in zip(
            ("herds", "years", "animals", "first_year"),
            (herds, years, animals, first_year),
            strict=True,
        )
    )
    if not 0 < 24 * (days[1] - days[0]) * herds * years * animals <= MOST_FIXES * fix_hours:
        raise ValueError(f"days= and fix_hours= must give between 1 and {MOST_FIXES:,} fixes.")
    if not 0 <= (repeatability or 0) <= 1:
        raise ValueError(f"repeatability={repeatability!r} must be between 0 and 1.")
    rng = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
    # For departure and for duration.
    effects = (
        herd_sd * (herds > 1) * rng.standard_normal((2, herds, 1))
        + year_sd * (years > 1) * rng.standard_normal((2, 1, years))
        + herd_year_sd * (herds > 1 and years > 1) * rng.standard_normal((2, herds, years))
    )
    climate = rng.standard_normal(years).round(2)
    drift = trend * (np.arange(years) - (years - 1) / 2) + climate_effect * climate
    mean_departure, stretch = (
        (departure + effects[0] + drift).ravel(),
        np.exp(0.02 * effects[1]).ravel(),
    )
    group = np.repeat(np.arange(herds * years), animals)
    herd, year, n = group // years, group % years, len(group)

    individual = np.arange(n) if repeatability is None else herd * animals + np.arange(n) % animals
    habit, kept = rng.spawn(1)[0].standard_normal(n)[individual], repeatability or 0
    days_late = departure_sd * (kept**0.5 * habit + (1 - kept) ** 0.5 * rng.standard_normal(n))
    male = individual % 2
    leaves = mean_departure[group] + days_late + sex_effect * (male - 0.5)
    expected = np.maximum(duration * stretch[group] - compensation * days_late, duration / 20)
    shape = (expected / max(duration_sd, 1e-6) / stretch[group]) ** 2
    takes = rng.gamma(shape, expected / shape)
    stays, rests, dies, stops, starts_late = (
        rng.random(n) < share for share in (residents, stopovers, deaths, stopped, late)
    )
    # Day d is centred on its noon.
    step = fix_hours / 24
    time = np.arange(days[0] - 0.5, days[1] + 0.5 - step / 2, step)
    time = time + np.round(rng.uniform(0, step, (n, 1)) * 1440) / 1440
    travelling = time - np.clip(time - (leaves + takes / 5)[:, None], 0, staging)
    share = ramp.progress(travelling, leaves[:, None], (leaves + takes)[:, None])
    halt = rng.uniform(0.25, 0.75, (n, 1))
    paused = np.minimum(1.5 * share, halt) + np.maximum(1.5 * share - 0.5 - halt, 0)
    share = np.where(rests[:, None], paused, share)
    if gradual:
        share = ramp.gradual(share)
    if return_after is not None:
        turns = (leaves + takes + staging + return_after)[:, None]
        share -= ramp.progress(time, turns, turns + takes[:, None])
    share[stays] = 0

    forward = np.array([np.sin(HEADING), np.cos(HEADING)])
    start = 0.08 * rng.standard_normal((n, 1, 2))[individual]
    end = forward + 0.04 * rng.standard_normal((n, 1, 2))[individual]
    place = ramp.position(share, start, end)
    place += (4 * curve * share * (1 - share))[..., None] * [forward[1], -forward[0]]
    place += scatter * _wandering(time.shape, autocorrelation**step, rng)
    place *= distance

    span = duration + 4 * departure_sd
    event = mean_departure[group] - 2 * departure_sd + span * rng.random(n)
    after = time > event[:, None]
    lying = place[np.arange(n), after.argmax(axis=1)][:, None]
    place = np.where((after & dies[:, None])[..., None], lying, place)
    place[time < days[0] - 0.5 + shelf] = WORKSHOP
    place += GPS_ERROR * rng.standard_normal(place.shape)
    starts_late &= ~stops & ~dies
    animal, fix = np.nonzero(~(after & stops[:, None]) & ~(~after & starts_late[:, None]))

    homes = space.from_plane(3 * distance * np.arange(herds)[:, None] * [1, 0], np.array(origin))
    degrees = space.from_plane(place[animal, fix], homes[herd[animal]]).round(5)
    herd_names = np.array([f"Herd {h + 1}" for h in range(herds)])
    names = np.array([f"A{i + 1:0{len(str(n))}}" for i in individual])
    new_year = seasons.new_year(first_year + year)
    elapsed = np.round((time[animal, fix] - 0.5) * 86400).astype("timedelta64[s]")
    table = pd.DataFrame({
        "herd": herd_names[herd[animal]],
        "animal": names[animal],
        "timestamp": new_year[animal] + elapsed,
        "longitude": degrees[:, 0],
        "latitude": degrees[:, 1],
    })  # fmt: skip
    if climate_effect:
        table["climate"] = climate[year[animal]]
    if sex_effect:
        table["sex"] = np.array(["female", "male"])[male[animal]]
    labels = {"herd": herd_names[herd], "year": first_year + year}
    truth = {
        "herd_years": {name: column[::animals] for name, column in labels.items()}
        | {"departure": mean_departure, "duration": duration * stretch + staging}
        | {"arrival": mean_departure + duration * stretch + staging},
        "animals": labels
        | {"animal": names, "resident": stays, "cut_short": dies | stops | starts_late}
        | {"departure": leaves, "arrival": leaves + takes + staging},
    }
    table.attrs["truth"] = {
        part: {name: column.tolist() for name, column in columns.items()}
        for part, columns in truth.items()
    }
    return table


def _wandering(shape: tuple[int, ...], memory: float, rng: np.random.Generator) -> Array:
    """(animal, fix, axis) AR(1) noise of variance one."""
    noise = rng.standard_normal((*shape, 2))
    for i in range(1, shape[1]):
        noise[:, i] = memory * noise[:, i - 1] + np.sqrt(1 - memory**2) * noise[:, i]
    return noise
