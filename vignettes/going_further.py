# %% [markdown]
# # Going further with PyMC
#
# Every ecobayes model is a PyMC model. Here we change the likelihoods of two, and add terms.
# Then we see why group effects are non-centred, and run other samplers. The data are simulated.

# %%
import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
from matplotlib import pyplot as plt

import ecobayes

# YOUR TABLE GOES HERE, with a response y, a predictor x and a group site.
table = ecobayes.simulate.regression(48, 8, site_sd=0.2, seed=1)

model = ecobayes.regression(table, "y ~ x + (1 | site)")
fit = model.fit(seed=1)
print(fit)

# %% [markdown]
# ## Change a regression
#
# Variables have the names that `summary()` shows. `pm.do` turns the observed variable into plain
# data, which leaves the priors and the effects. On those we write a Laplace likelihood, which fits
# the median, and add a threshold in x. An earlier study that put the slope at 0.4, with a standard
# error of 0.1, goes in as one more observation.

# %%
x, y = table["x"].to_numpy(), table["y"].to_numpy()
codes, sites = pd.factorize(table["site"], sort=True)
with pm.do(model.to_pymc(), {"y": y}) as changed:
    mean = changed["Intercept"] + changed["x"] * x + changed["site_effect"][codes]
    mean += pm.Normal("above_zero", 0, 1) * (x > 0)
    pm.Laplace("median_y", mean, changed["sigma"] / np.sqrt(2), observed=y, dims="row")
    pm.Normal("earlier_study", changed["x"], 0.1, observed=0.4)
    trace = pm.sample(target_accept=0.95, random_seed=1, progressbar=False)
print(az.summary(trace, var_names=["x", "above_zero", "site_sd"], kind="stats", round_to=2))

# %% [markdown]
# ## Change a change point
#
# The same for one series: skewed noise, because a flower is more often found late than early, and a
# jump of unknown size when a new observer took over in 2005. We simulate a jump of 8 days.

# %%
flowering = ecobayes.datasets.flowering()
series = flowering[flowering["site"] == "S01"].sort_values("year")
year = series["year"].to_numpy()
doy = series["bloom"].to_numpy() + 8.0 * (year >= 2005)
hockey_stick = ecobayes.changepoint({"year": year, "doy": doy}, priors={"autocorrelation": 0})
with pm.do(hockey_stick.to_pymc(), {"doy": doy}) as changed:
    since = pm.math.maximum(year - changed["changepoint"], 0)
    mean = changed["baseline"] + changed["slope"] * since
    mean += pm.Normal("new_observer", 0, 10) * (year >= 2005)
    pm.Gumbel("skewed_doy", mean, changed["sigma"], observed=doy, dims="row")
    trace = pm.sample(target_accept=0.95, random_seed=1, progressbar=False)
print(
    az.summary(trace, var_names=["slope", "changepoint", "new_observer"], kind="stats", round_to=2)
)

# %% [markdown]
# ## A centred version, and its funnel
#
# Written the obvious way, each site's effect is drawn from Normal(0, site_sd). When the sites
# hardly differ, a small `site_sd` squeezes the effects into a neck that NUTS cannot enter.

# %%
priors = {name: prior.arguments for name, prior in model.priors.items()}
with pm.Model():
    site_sd = pm.HalfStudentT("site_sd", nu=priors["site_sd"][0], sigma=priors["site_sd"][-1])
    effects = pm.Normal("effects", 0, site_sd, shape=len(sites))
    slope = pm.Normal("x", *priors["x"]) * (x - x.mean())
    mean = pm.Normal("Intercept", *priors["Intercept"]) + slope + effects[codes]
    pm.Normal("y", mean, pm.HalfNormal("sigma", *priors["sigma"]), observed=y)
    centred = pm.sample(chains=4, random_seed=1, progressbar=False)

ours = fit.group_effects["site_effect"]
versions = {
    "Centred": (centred.posterior["effects"], centred.posterior["site_sd"], centred),
    "Non-centred (ecobayes)": (ours, fit.posterior["site_sd"], fit),
}
figure, axes = plt.subplots(1, 2, figsize=(8, 3.5), sharex=True, sharey=True, layout="constrained")
for ax, (name, (effect, sd, trace)) in zip(axes, versions.items(), strict=True):
    diverged = trace.sample_stats["diverging"].values
    ax.scatter(effect.values[..., 0], sd.values, s=3, c=np.where(diverged, "C3", "C0").ravel())
    ax.set(title=name, xlabel="First site's effect", ylabel="SD among sites", yscale="log")
    print(f"{name}: {diverged.sum()} divergences, and the SD gets as low as {sd.min():.4f}.")
figure.savefig("funnel.png")

# %% [markdown]
# ## Metropolis and ADVI beside NUTS
#
# Metropolis is exact but needs many more draws for the same effective sample size. ADVI fits
# independent normals: its draws look fine, but nothing shows whether they match the posterior.

# %%
with model.to_pymc():
    metropolis = pm.sample(
        step=pm.Metropolis(), chains=4, cores=1, random_seed=1, progressbar=False
    )
    advi = pm.fit(20_000, random_seed=1, progressbar=False).sample(4000, random_seed=1)

for name, trace in {"NUTS": fit, "Metropolis": metropolis, "ADVI": advi}.items():
    sd = trace.posterior["site_sd"]
    size = "" if name == "ADVI" else f", effective sample size {az.ess(sd):.0f}"
    print(f"{name}: the SD among sites is {sd.mean():.2f} ± {sd.std():.2f}{size}.")
