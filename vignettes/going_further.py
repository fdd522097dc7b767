# %% [markdown]
# # Going further with PyMC
#
# Every ecobayes model is a PyMC model. Here we take one out, extend it, see why its group effects
# are non-centred, and run other samplers beside NUTS. The data are simulated.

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
# ## Extend the model
#
# Say that an earlier study put the slope at 0.4, with a standard error of 0.1. It goes in as one
# more observation.

# %%
with model.to_pymc() as extended:
    pm.Normal("earlier_study", extended["x"], 0.1, observed=0.4)
    combined = pm.sample(random_seed=1, progressbar=False)

print(
    f"The slope's SD goes from {fit.posterior['x'].std():.3f} "
    f"to {combined.posterior['x'].std():.3f}."
)

# %% [markdown]
# ## A centred version, and its funnel
#
# Written the obvious way, each site's effect is drawn from Normal(0, site_sd). When the sites
# hardly differ, a small `site_sd` squeezes the effects into a neck that NUTS cannot enter.

# %%
codes, sites = pd.factorize(table["site"], sort=True)
sd_name = next(name for name in model.priors if "site" in name)
priors = {name: prior.arguments for name, prior in model.priors.items()}
with pm.Model():
    site_sd = pm.HalfStudentT("site_sd", nu=priors[sd_name][0], sigma=priors[sd_name][-1])
    effects = pm.Normal("effects", 0, site_sd, shape=len(sites))
    slope = pm.Normal("x", *priors["x"]) * (table["x"] - table["x"].mean()).to_numpy()
    mean = pm.Normal("Intercept", *priors["Intercept"]) + slope + effects[codes]
    pm.Normal("y", mean, pm.HalfNormal("sigma", *priors["sigma"]), observed=table["y"])
    centred = pm.sample(chains=4, random_seed=1, progressbar=False)

ours = next(iter(fit.group_effects.data_vars.values()))
versions = {
    "Centred": (centred.posterior["effects"], centred.posterior["site_sd"], centred),
    "Non-centred (ecobayes)": (ours, fit.posterior[sd_name], fit),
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
    sd = trace.posterior[sd_name]
    size = "" if name == "ADVI" else f", effective sample size {az.ess(sd):.0f}"
    print(f"{name}: the SD among sites is {sd.mean():.2f} ± {sd.std():.2f}{size}.")
