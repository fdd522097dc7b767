"""CmdStan through CmdStanPy, with its optimiser on and its range checks off."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import cmdstanpy
import pandas as pd

from peers.jobs import asked, until_converged

job, folder, seed = asked()
program = folder / "stan" / f"{job.model}.stan"
if not program.exists():
    shutil.copy(Path(__file__).with_name(program.name), program)
model = cmdstanpy.CmdStanModel(
    stan_file=program, stanc_options={"O1": True}, cpp_options={"STAN_NO_RANGE_CHECKS": True}
)
data = json.loads((folder / "numbers.json").read_text())
start = {name.removesuffix("_guess"): data[name] for name in data if name.endswith("_guess")}
if "centre" in data:
    start = {"baseline": data["centre"], "sigma": data["within"]}


def sample(draws):
    fit = model.sample(
        str(folder / "numbers.json"),
        iter_sampling=draws,
        parallel_chains=os.cpu_count(),
        inits=start or None,
        seed=seed,
        show_progress=False,
    )
    # Its own summary would also go through every group effect.
    summary = folder / f"summary_{seed}_{draws}.csv"
    command = [Path(cmdstanpy.cmdstan_path(), "bin", "stansummary"), "-s", "5", "-c", summary]
    names = [name + "[1]" * name.startswith("year_") for name in job.parameters]
    wanted = [f"--include_param={name}" for name in names]
    subprocess.run([*command, *fit.csv_files, *wanted], check=True)
    table = pd.read_csv(summary, comment="#", index_col=0)
    return table.loc[names].rename(columns=str.lower)


until_converged(sample)
