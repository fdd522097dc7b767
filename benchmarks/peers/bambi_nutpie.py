"""Bambi with nutpie, the faster of its samplers."""

import os

import arviz as az
import bambi
import pandas as pd

from peers.jobs import asked, until_converged

job, folder, seed = asked()
formula, family, answer = {
    "line": ("y ~ x", "gaussian", "x"),
    "grouseticks": (job.options.get("formula"), "negativebinomial", "alpha"),
    "batting": ("p(H, AB) ~ 1", "beta_binomial", "kappa"),
}[job.model]
priors = {"kappa": bambi.Prior("Pareto", alpha=0.5, m=1)} if job.model == "batting" else None
model = bambi.Model(formula, pd.read_csv(folder / "table.csv"), family=family, priors=priors)


def sample(draws):
    options = {"chains": 4, "cores": os.cpu_count(), "random_seed": seed, "progressbar": False}
    posterior = model.fit(draws=draws, inference_method="nutpie", **options)["posterior"].dataset
    names = [name for name in posterior if posterior[name][0, 0].size < 10 and name != answer]
    return az.summary(posterior[[answer, *names]], round_to="none")


until_converged(sample)
