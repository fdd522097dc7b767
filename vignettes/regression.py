# %% [markdown]
# # Are male penguins heavier than females by the same amount in every species?
#
# This template fits a regression with an interaction and a group effect, checks it, and ends in
# the table and the figure for a paper. Run it as a script, or open it as a notebook. It saves its
# files in the current folder. `regression.Rmd` is the same in R.
#
# The data are real: 344 penguins measured by K. Gorman and Palmer Station LTER (CC0).

# %%
import ecobayes

# %% [markdown]
# ## Your table goes here
#
# Replace the table, for example with `pd.read_csv("my_data.csv")`, and the choices below it.
# For counts use `"negative_binomial"`, and for presence or absence `"bernoulli"`.

# %%
table = ecobayes.datasets.penguins()
formula = "body_mass_g ~ species * sex + (1 | year)"
family = "gaussian"
simpler = "body_mass_g ~ species + sex + (1 | year)"  # a rival, to compare with
of, by = "sex", "species"  # the effect of what, within what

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
# The first fit of a family compiles it. Later fits, of any table, start at once.

# %%
fit = model.fit(seed=1)
print(fit)
fit.save("regression.nc")  # ecobayes.load("regression.nc") opens it again

# %% [markdown]
# ## Check it
#
# Read every row that is not ok before you report anything. If the model suits the data, the
# residuals follow the diagonal in the first panel, and fill the others evenly.

# %%
print(fit.check().to_string(index=False))
fit.plot("residuals").savefig("regression_residuals.png")

# %% [markdown]
# ## Compare it with the rival
#
# Cross-validation asks which model would better predict a row left out. A difference of less than
# about two standard errors settles nothing.

# %%
rival = ecobayes.regression(table, simpler, family=family).fit(seed=1)
print(ecobayes.compare({"interaction": fit, "additive": rival}))

# %% [markdown]
# ## Answer the question
#
# Means are averaged over the groups. Naming two columns in `of` asks how far the effect of the
# first differs between the levels of the second, which is the interaction.

# %%
print(fit.summary("means", by=[by, of]).round(2).to_string(index=False))
print(fit.summary("contrasts", of=[of, by]).round(2).to_string(index=False))
print(fit.summary("variance").round(2).to_string(index=False))

# %% [markdown]
# ## The table and the figure for the paper

# %%
results = fit.summary("contrasts", of=of, by=by)
results.to_csv("regression_results.csv", index=False)
print(results.round(2).to_string(index=False))

# %%
figure = fit.plot("effects", predictors=by, by=of)
figure.savefig("regression_effects.png", dpi=300)
