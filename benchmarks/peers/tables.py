"""Each job's table, and the numbers that hand-written programs get ready-made."""

import io
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pyproj

import ecobayes
from peers.jobs import JOBS

REAL_DATA = Path(__file__).parents[3] / "shared" / "data"
STATIONS = """
41018 55020 107673 240807 243110 243939 244084 244978 245285 245608 246562 248211 262631 294346
351149 351552 356546 356820 416747 421588 422798 423046 426357 453515 456624 457015 481730 483865
485055 487473"""
ELK = "individual.local.identifier"


def table(job):
    os.environ["ECOBAYES_DATA"] = str(REAL_DATA)
    if job == "line":
        x, noise = np.random.default_rng(0).normal(size=(2, 100))
        return pd.DataFrame({"x": x, "y": 1 + 0.5 * x + noise})
    if "station" in job:
        lilac = ecobayes.datasets.lilac().sort_values(["station", "year"])
        some = {"station": [456624], "30_stations": list(map(int, STATIONS.split()))}
        return lilac[lilac["station"].isin(some.get(job, lilac["station"]))]
    if job == "elk":
        elk = ecobayes.datasets.elk()
        time = elk["timestamp"].dt
        elk = elk[(time.year == 2004) & time.day_of_year.between(91, 230)]
        elk = elk[elk["timestamp"].dt.date.groupby(elk[ELK]).transform("nunique") >= 100]
        names = {ELK: "ID", "timestamp": "Time", "location.long": "X", "location.lat": "Y"}
        return elk[list(names)].rename(columns=names)
    if JOBS[job].model == "crossed":
        export = ["Rscript", "-e", f"write.csv(lme4::{job}, row.names = FALSE)"]
        return pd.read_csv(io.BytesIO(subprocess.check_output(export)))
    if job == "caribou":
        return pd.read_csv(REAL_DATA / "caribou_simulated.csv")
    rows = pd.read_csv(REAL_DATA / f"{job}.csv")
    return rows.assign(YEAR="y" + rows["YEAR"].astype(str)) if job == "grouseticks" else rows


def codes(column):
    return np.unique(column, return_inverse=True)[1] + 1


def lilac(rows, options):
    """With the scales of the default priors."""
    y, site = rows["bloom"].astype(float), codes(rows["station"])
    within = np.sqrt(((y - y.groupby(site).transform("mean")) ** 2).sum() / (len(y) - site.max()))
    return {
        "y": y,
        "site": site,
        "year": codes(rows["year"]),
        "years": np.unique(rows["year"]),
        "centre": y.mean(),
        "spread": y.std(),
        "within": within,
        "per_year": within / rows["year"].std(),
        "classroom": int(bool(options)),
    }


def migration(rows):
    """The migrants' projected daily means, and guesses at each one's centres and dates."""
    animals = ecobayes.migration(rows).fit(seed=1).summary("animals")
    rows = rows[rows["ID"].isin(animals.query("status == 'migrant'")["animal"])]
    to_km = pyproj.Proj(proj="aeqd", lon_0=rows["X"].mean(), lat_0=rows["Y"].mean(), units="km")
    day = pd.to_datetime(rows["Time"], format="ISO8601").dt.day_of_year.to_numpy()
    plane = pd.DataFrame(np.column_stack(to_km(rows["X"], rows["Y"])))
    daily = plane.groupby([codes(rows["ID"]), day]).mean()
    guesses = []
    for _, track in daily.groupby(level=0):
        days, place = track.index.get_level_values(1), track.to_numpy()
        start, end = np.median(place[:15], axis=0), np.median(place[-15:], axis=0)
        along = (place - start) @ (end - start) / ((end - start) ** 2).sum()
        arrives = days[np.argmax(along > 0.9)]
        leaves = days[(along < 0.1) & (days < arrives)].max()
        guesses.append({"start": start, "end": end, "leaves": leaves, "takes": arrives - leaves})
    numbers = {f"{name}_guess": [guess[name] for guess in guesses] for name in guesses[0]}
    animal, day = (daily.index.get_level_values(level) for level in (0, 1))
    later = np.flatnonzero(np.diff(animal) == 0) + 2
    return numbers | {"animal": animal, "day": day, "place": daily, "later": later}


def numbers(job, rows):
    match job.model:
        case "line":
            return {"predictor": rows[["x"]], "y": rows["y"]}
        case "series" | "network":
            return lilac(rows, job.options)
        case "crossed":
            return {}
        case "batting":
            return {"hits": rows["H"], "tries": rows["AB"]}
        case "grouseticks":
            x = pd.get_dummies(rows[["YEAR", "cHEIGHT"]], drop_first=True, dtype=float)
            groups = {name: codes(rows[name]) for name in ("BROOD", "LOCATION")}
            return {"y": rows["TICKS"], "x": (x - x.mean()) / x.std(), **groups}
    return migration(rows)


def write(job, folder):
    """Indices count from one, and each array's length is given as n_<name>."""
    rows = table(job)
    rows.to_csv(folder / "table.csv", index=False)
    arrays = {name: np.asarray(value) for name, value in numbers(JOBS[job], rows).items()}
    lengths = {f"n_{name}": len(array) for name, array in arrays.items() if array.ndim}
    content = lengths | {name: array.tolist() for name, array in arrays.items()}
    (folder / "numbers.json").write_text(json.dumps(content))
