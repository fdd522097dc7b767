"""Memory over 500 fits in one process, of four models, each on a new simulated table.

python benchmarks/memory.py
"""

import gc

import psutil

import ecobayes
from ecobayes import simulate

MODELS = [
    lambda seed: ecobayes.changepoint(simulate.changepoint(sites=1, seed=seed)),
    lambda seed: ecobayes.regression(simulate.regression(seed=seed), "y ~ x + (1 | site)"),
    lambda seed: ecobayes.rates(simulate.rates(seed=seed)),
    lambda seed: ecobayes.changepoint(simulate.changepoint(sites=5, years=15, seed=seed)),
    lambda seed: ecobayes.migration(simulate.migration(animals=8, days=(90, 175), seed=seed)),
]

if __name__ == "__main__":
    process = psutil.Process()
    for done in range(1, 501):
        str(MODELS[done % len(MODELS)](done).fit(seed=done))
        if done % 50 == 0:
            gc.collect()
            megabytes = process.memory_info().rss / 2**20
            print(
                f"{done} fits: {megabytes:.0f} MB, {len(gc.get_objects()):,} objects, "
                f"{process.num_threads()} threads, {process.num_fds()} open files",
                flush=True,
            )
