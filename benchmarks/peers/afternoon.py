"""Eight ordinary models of one table, in turn, with each tool's default call."""

import json
import os
import sys

import pandas as pd

table, models, tool = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[2]), sys.argv[3]
table["seen"] = (table["count"] > 0).astype(int)


def ours(formula, family):
    import ecobayes

    fit = ecobayes.regression(table, formula, family=family).fit(seed=1)
    fit.summary()
    return all(note.ok for note in fit.convergence)


def bambi_nutpie(formula, family):
    import arviz as az
    import bambi

    options = {"chains": 4, "cores": os.cpu_count(), "random_seed": 1, "progressbar": False}
    model = bambi.Model(formula, table, family=family.replace("_", ""))
    fit = model.fit(inference_method="nutpie", **options)
    r_hat = az.summary(fit, round_to="none")["r_hat"].max()
    return bool(r_hat <= 1.01 and not fit["sample_stats"]["diverging"].any())


print(json.dumps(list(map(globals()[tool], models["formula"], models["family"], strict=True))))
