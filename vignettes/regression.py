# %% [markdown]
# # Are male penguins heavier than females by the same amount in every species?
#
# This template fits a regression with an interaction and a group effect, checks it, and answers
# the question with a contrast. Run it as a script, or open it as a notebook. It saves its figures
# in the current folder.
#
# The data are real: 344 penguins measured by K. Gorman and Palmer Station LTER (CC0).

# %%
import arviz as az
import numpy as np
import pandas as pd

import ecobayes

# %% [markdown]
# ## Your table goes here
#
# Replace the table, for example with `pd.read_csv("my_data.csv")`, and the three choices below it.
# For counts use `"negative_binomial"`, and for presence or absence `"bernoulli"`.

# %%
table = ecobayes.datasets.penguins()
formula = "body_mass_g ~ species * sex + (1 | year)"
family = "gaussian"
simpler = "body_mass_g ~ species + sex + (1 | year)"  # a rival, to compare with

# %% [markdown]
# ## Read the model before fitting it
#
# The print names the rows left out, the baseline levels and the priors, in your units.

# %%
model = ecobayes.regression(table, formula, family=family)
print(model)

# %% [markdown]
# ## Fit it
#
# The first fit of a kind of model compiles it. Later fits, of any table, start at once.

# %%
fit = model.fit(seed=1)
print(fit)
print(fit.summary().round(2).to_string(index=False))

# %% [markdown]
# ## Check it
#
# Read every row that is not ok before you report anything.

# %%
print(fit.check().to_string(index=False))
checked = fit.with_predictive()
az.plot_ppc_dist(checked, kind="ecdf").savefig("regression_check.png")

# %% [markdown]
# ## Draw it

# %%
for name in fit.model.plots():
    fit.plot(name).savefig(f"regression_{name}.png")

# %% [markdown]
# ## Compare it with the rival
#
# Cross-validation asks which model would better predict a row left out. A difference of less than
# about two standard errors settles nothing.

# %%
rival = ecobayes.regression(table, simpler, family=family).fit(seed=1).with_predictive()
comparison = az.compare({formula: checked, simpler: rival})
gap, error = abs(comparison["elpd_diff"].iloc[1]), comparison["dse"].iloc[1]
print(
    f"{comparison.index[0]} predicts better, by {gap:.1f} ± {error:.1f} in log density. "
    + ("That is clear." if gap > 2 * error else "That is within chance.")
)

# %% [markdown]
# ## Answer the question
#
# From here on the code is about penguins: change it to suit your own question.
#
# With no `year` column, a prediction is for a typical year. `noise=True` gives the range of single
# birds, and not of their mean.

# %%
birds = pd.DataFrame({"species": ["Gentoo", "Gentoo"], "sex": ["female", "male"]})
print(birds.join(fit.predict(birds).round()))
print(birds.join(fit.predict(birds, noise=True).round()))

# %% [markdown]
# Any contrast is a sum of coefficients, taken draw by draw.

# %%
draws = fit.posterior
for species in sorted(table["species"].unique()):
    extra = draws["sex[male]"] + draws.get(f"species[{species}]:sex[male]", 0)
    lower, median, upper = np.quantile(extra, [0.025, 0.5, 0.975])
    print(f"{species} males are {median:.0f} g heavier (95% interval {lower:.0f} to {upper:.0f}).")

# %% [markdown]
# ## Keep it
#
# `ecobayes.load("regression.nc")` opens the fit again, with all its methods.

# %%
fit.save("regression.nc")
