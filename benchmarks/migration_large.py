"""Time and memory for seven simulated herds over 23 years, by the number of animals.

python benchmarks/migration_large.py [spring | both] [animals in each herd-year ...]. A million
fixes are 16 animals in spring, or 6 tracked all year, with both seasons and the animals' effects.
"""

import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from timing import run

import ecobayes

SEASONS = {
    "spring": {"days": (60, 200)},
    "both": {"days": (1, 365), "return_after": 130, "repeatability": 0.4},
}


def simulate(path, seasons, animals):
    tracks = ecobayes.simulate.migration(
        herds=7,
        years=23,
        first_year=2001,
        animals=int(animals),
        fix_hours=8,
        residents=0.1,
        stopovers=0.2,
        stopped=0.05,
        late=0.05,
        deaths=0.05,
        seed=1,
        **SEASONS[seasons],
    )
    tracks.attrs = {}
    tracks.to_parquet(path)
    print(f"{7 * 23 * int(animals):,} animal-years, {len(tracks):,} fixes")


def analyse(path, seasons):
    laps, last = [], time.perf_counter()

    def lap(name, result):
        nonlocal last
        laps.append(f"{name} {time.perf_counter() - last:.1f}")
        last = time.perf_counter()
        return result

    tracks = lap("read", pd.read_parquet(path))
    model = lap("build", ecobayes.migration(tracks, seasons="both" if seasons == "both" else None))
    fit = lap("fit", model.fit(seed=1))
    lap("print", str(fit))
    lap("tables", [fit.summary(name) for name in model.tables() if name != "repeatability"])
    lap("predict", fit.predict())
    lap("plots", [fit.plot(name).canvas.draw() for name in fit.model.plots()])
    lap("save", fit.save(Path(path).with_suffix(".nc")))
    print(f"converged: {all(note.ok for note in fit.convergence)}; {', '.join(laps)}")


def main(seasons, sizes):
    # Compiles the structure, so that the timed runs find it in the cache.
    ecobayes.migration(ecobayes.simulate.migration(herds=2, years=2, seed=1)).fit(seed=1)
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/tracks.parquet"
        for animals in sizes:
            size = run([sys.executable, __file__, "simulate", path, seasons, animals]).output
            whole = run([sys.executable, __file__, "analyse", path, seasons], {"MPLBACKEND": "Agg"})
            print(f"{size}: {whole.seconds:.0f} s, {whole.megabytes:.0f} MB; {whole.output}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["simulate", *arguments]:
            simulate(*arguments)
        case ["analyse", *arguments]:
            analyse(*arguments)
        case ["both", *sizes]:
            main("both", sizes or ["6"])
        case ["spring", *sizes] | [*sizes]:
            main("spring", sizes or ["8", "16"])
