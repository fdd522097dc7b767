"""The default call, from the raw table."""

import pandas as pd

import ecobayes
from peers.jobs import asked, report

BUILDERS = {
    "line": ecobayes.regression,
    "grouseticks": ecobayes.regression,
    "crossed": ecobayes.regression,
    "series": ecobayes.changepoint,
    "network": ecobayes.changepoint,
    "batting": ecobayes.rates,
    "migration": ecobayes.migration,
}

job, folder, seed = asked()
fit = BUILDERS[job.model](pd.read_csv(folder / "table.csv"), **job.options).fit(seed=seed)
table = fit.summary().set_index("parameter")
converged = all(note.ok for note in fit.convergence)
report(converged, table["ess"].min(), table.at[job.parameters[0], "mean"])
