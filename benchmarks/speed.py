"""Whole-process time to a converged answer, beside Stan, rstanarm, Bambi and PyMC by hand.

    python benchmarks/speed.py [job ...] [tool ...]

A tool may be the full path of another checkout of ecobayes, to time a change.

It needs the `benchmarks` extra, the real data in ../shared/data, and an active conda-forge
environment with cmdstan and r-rstanarm. Each tool starts with empty caches; then they take turns.
"""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

from peers import tables
from peers.jobs import CAP, JOBS
from timing import run

HERE = Path(__file__).parent
REPEATS = 3
SLOW = 10  # seconds; a longer run is repeated only once


def caches_in(folder, checkout=HERE.parent):
    return {
        "PYTHONPATH": os.pathsep.join(map(str, (HERE, checkout))),
        "PYTHONSAFEPATH": "1",  # or the working folder's ecobayes would come first
        "ECOBAYES_CACHE": str(folder),
        "NUMBA_CACHE_DIR": str(folder),
        "PYTENSOR_FLAGS": f"base_compiledir={folder}",
    }


def once(tool, job, folder, seed):
    cache = folder / Path(tool).name
    cache.mkdir(exist_ok=True)
    arguments = [job, folder, seed]
    if tool == "rstanarm":
        return run(["Rscript", HERE / "peers" / "rstanarm.R", *arguments], alarm=CAP)
    if os.sep in tool:
        return run([sys.executable, "-m", "peers.ours", *arguments], caches_in(cache, tool))
    return run([sys.executable, "-m", f"peers.{tool}", *arguments], caches_in(cache))


def side_by_side(job, tools):
    runs = {tool: [] for tool in tools}
    with tempfile.TemporaryDirectory() as folder:
        tables.write(job, Path(folder))
        for seed in range(1, REPEATS + 2):
            for tool, done in runs.items():
                if not done or (done[-1].output and (len(done) < 2 or done[-1].seconds < SLOW)):
                    done.append(once(tool, job, Path(folder), seed))
    ours = None
    for tool, (first, *later) in runs.items():
        warm = sorted(later, key=lambda one: one.seconds)[len(later) // 2] if later else first
        ours = ours or warm.seconds
        if warm.output is None:
            cells = [f"stopped at {CAP} s", "", "", "", ""]
        else:
            found = json.loads(warm.output.rpartition("\n")[2])
            seconds = statistics.median(one.seconds for one in later)
            cells = [
                f"{seconds:.1f}" + ("" if found["converged"] else ", not converged"),
                f"{seconds / ours:.2g}",
                f"{found['ess'] / seconds:.0f}",
                f"{warm.megabytes:.0f}",
                f"{found['answer']:.3g}",
            ]
        cells.insert(0, f"{first.seconds:.0f}" if first.output else "")
        print("|", " | ".join([job, tool, *cells]), "|", flush=True)


if __name__ == "__main__":
    asked = set(sys.argv[1:])
    print("| Job | Tool | First, s | Warm, s | Ratio | ESS/s | MB | Answer |")
    for name, job in JOBS.items():
        if name in asked or not asked & set(JOBS):
            every = ["ours", *job.peers, *(tool for tool in asked if os.sep in tool)]
            side_by_side(name, [t for t in every if t in asked or not asked - set(JOBS)])
