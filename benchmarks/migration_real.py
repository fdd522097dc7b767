"""Fitted dates of real elk and vultures against a bracket that uses no model.

python benchmarks/migration_real.py FOLDER [seeds]. FOLDER holds elk_gps.rda and vultures.csv.gz
(Bildstein, Barber & Bechard, doi:10.5441/001/1.46ft1k05).
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyproj

import ecobayes

ANIMAL = "individual.local.identifier"
# Model-labelled, from the birds' ranges.
POPULATIONS = {
    "South America": ["Argentina", "Domingo", "La Pampa", "Whitey", "Young Luro"],
    "interior": ["Steamhouse 1", "Steamhouse 2"],
    "west coast": ["Morongo", "Prado", "Rosalie"],
    "east coast": ["Disney", "Irma", "Mark", "Mary"],
}
VULTURE_HERDS = {bird: herd for herd, birds in POPULATIONS.items() for bird in birds}
# The days of the year, and the least shift in km, that make a clear migrant.
CLEAR = {"elk": ((91, 230), 20), "vultures": ((30, 180), 200)}
LATER_IN_THE_YEAR = {"elk": (227, 349), "vultures": (220, 365)}
ALLOWANCE = 5
ROE_DEPLOYMENTS = pd.DataFrame({
    "animal": ["GSM01438", "GSM01508", "GSM01511", "GSM01512", "GSM02927"],
    "start": ["2005-03-20", "2005-10-23", "2005-10-21", "2005-10-16", "2006-11-12"],
    "end": ["2006-05-27", "2006-10-28", "2007-02-09", "2006-10-29", "2008-03-15"],
})  # fmt: skip


def km(points, point):
    return (
        pyproj.Geod(ellps="WGS84").inv(*points.T, *np.broadcast_to(point, points.shape).T)[2] / 1000
    )


def bracket(day, points, least):
    """The earliest and latest departure and arrival, if the track shifts far enough."""
    start, end = np.median(points[:15], axis=0), np.median(points[-15:], axis=0)
    (shift,) = km(start[None], end)
    if shift < least:
        return None
    from_start, from_end = km(points, start) / shift, km(points, end) / shift
    home = np.flatnonzero(from_start < 0.1)[-1]
    middle = home + np.argmax(from_end[home:] < 0.5)

    def last_within(share):
        return np.flatnonzero(from_start[: middle + 1] < share).max(initial=0)

    def first_within(share):
        return middle + np.argmax(np.r_[from_end[middle:-1] < share, True])

    return day[[last_within(0.05), last_within(0.2) + 1, first_within(0.2) - 1, first_within(0.05)]]


def against_brackets(fixes, animals, window, least):
    """The clear migrants, with their fitted dates and whether both are inside the bracket."""
    when = pd.to_datetime(fixes["timestamp"]).dt
    keys = [fixes[ANIMAL], when.year.rename("year"), when.day_of_year.rename("day")]
    daily = fixes.groupby(keys)[["location.long", "location.lat"]].mean().reset_index("day")
    rows = []
    for (animal, year), track in daily[daily["day"].between(*window)].groupby(level=[0, 1]):
        day = track.pop("day").to_numpy()
        if len(day) >= 12 and np.ptp(day) >= 0.6 * np.ptp(window):
            limits = bracket(day, track.to_numpy(), least)
            rows += [] if limits is None else [(animal, year, *limits)]
    names = ["animal", "year", "left_from", "left_to", "came_from", "came_to"]
    table = pd.DataFrame(rows, columns=names)
    table = table.merge(animals[["animal", "year", "status", "departure", "arrival"]], how="left")
    table["inside"] = (
        (table["status"] == "migrant")
        & table["departure"].between(table["left_from"] - ALLOWANCE, table["left_to"] + ALLOWANCE)
        & table["arrival"].between(table["came_from"] - ALLOWANCE, table["came_to"] + ALLOWANCE)
    )
    return table


def main(folder, seeds):
    os.environ["ECOBAYES_DATA"] = folder
    elk, vultures = ecobayes.datasets.elk(), pd.read_csv(Path(folder) / "vultures.csv.gz")
    for name, fixes, herd in (("elk", elk, None), ("vultures", vultures, VULTURE_HERDS)):
        (early, least), late = CLEAR[name], LATER_IN_THE_YEAR[name]
        for options in ({}, {"window": early}, {"window": late}, {"seasons": "both"}):
            for seed in range(1, seeds + 1):
                start = time.perf_counter()
                fit = ecobayes.migration(fixes, herd=herd, **options).fit(seed=seed)
                converged = all(note.ok for note in fit.convergence)
                print(
                    f"{name} {options} {seed=}: {time.perf_counter() - start:.0f} s, {converged=}"
                )
                for season, animals in fit.summary("animals").groupby(
                    "season" if "seasons" in options else lambda _: ""
                ):
                    window = late if season == "return" else options.get("window", early)
                    table = against_brackets(fixes, animals, window, least)
                    print(f"  {season} {table['inside'].sum()} of {len(table)} inside", flush=True)
                    if seed == 1 and not table["inside"].all():
                        print(table[~table["inside"]].round(1).to_string(index=False))
    labelled = elk.groupby(ANIMAL)["migration.stage"].first().map({0: "resident", 1: "migrant"})
    animals = ecobayes.migration(elk).fit(seed=1).summary("animals").query("status != 'incomplete'")
    animals = animals.join(labelled.rename("label"), on="animal").dropna(subset="label")
    differing = animals.query("status != label")[["animal", "year", "label", "status", "reason"]]
    print(f"Of {len(animals)} labelled elk, these differ:\n{differing.to_string(index=False)}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 5)
