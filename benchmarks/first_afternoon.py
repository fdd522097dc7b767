"""A new user's first eight models of the salamander counts: one process, from empty caches.

    python benchmarks/first_afternoon.py [ours] [bambi_nutpie] [rstanarm]

It needs what speed.py needs.
"""

import json
import sys
import tempfile
from pathlib import Path

import pandas as pd
from peers.tables import REAL_DATA
from speed import HERE, caches_in
from timing import run

CROSSED = "mined + cover + (1 | site) + (1 | spp)"
MODELS = [
    ("count ~ mined", "poisson"),
    ("count ~ mined + (1 | site)", "poisson"),
    ("count ~ mined + (1 | site)", "negative_binomial"),
    (f"count ~ {CROSSED}", "negative_binomial"),
    (f"count ~ {CROSSED} + DOY + (1 | sample)", "negative_binomial"),
    ("count ~ mined + cover + (1 | site) + (cover | spp)", "negative_binomial"),
    (f"seen ~ {CROSSED}", "bernoulli"),
    ("Wtemp ~ DOY + (DOY | site)", "gaussian"),
]


def afternoon(tool):
    with tempfile.TemporaryDirectory() as folder:
        files = [REAL_DATA / "salamanders.csv", Path(folder) / "models.csv"]
        pd.DataFrame(MODELS, columns=["formula", "family"]).to_csv(files[1], index=False)
        if tool == "rstanarm":
            return run(["Rscript", HERE / "peers" / "afternoon.R", *files])
        return run([sys.executable, "-m", "peers.afternoon", *files, tool], caches_in(folder))


if __name__ == "__main__":
    print("| Tool | Seconds | Ratio | Converged |")
    ours = None
    for tool in sys.argv[1:] or ("ours", "bambi_nutpie", "rstanarm"):
        done = afternoon(tool)
        ours, converged = ours or done.seconds, json.loads(done.output.rpartition("\n")[2])
        print(
            f"| {tool} | {done.seconds:.0f} | {done.seconds / ours:.1f} "
            f"| {sum(converged)} of {len(converged)} |",
            flush=True,
        )
