# %% [markdown]
# # Do males survive better than females?
#
# A ringed bird that is not caught again may be dead, or only missed. Birds that turn up after a gap
# show how often that happens, and so how many survived. Run this as a script, or open it as a
# notebook. It saves its figures in the current folder.
#
# The data are simulated.

# %%
import ecobayes

# %% [markdown]
# ## Your table goes here
#
# Replace the table, for example with `pd.read_csv("my_data.csv")`. This one is a log, with a row
# for each capture. For histories such as 0101 in a column `ch`, write "ch ~ sex + (1 | time)" and
# set `columns = {}`. `(1 | time)` lets survival differ from year to year.

# %%
table = ecobayes.datasets.warblers()
formula, columns = "~ sex + (1 | time)", {"animal": "ring", "time": "date"}
print(table.head())

# %% [markdown]
# ## Read the model, and fit it
#
# See that the occasions are those that you meant. The checks include tests for transients and for
# a response to trapping.

# %%
model = ecobayes.survival(table, formula, **columns)
print(model)
fit = model.fit(seed=1)
print(fit)
print(fit.check().to_string(index=False))

# %% [markdown]
# ## Survival by year and by sex
#
# There was no fieldwork in 2020, so one yearly rate stands for both years from 2019 to 2021.

# %%
print(fit.summary("occasions").query("parameter == 'survival'"))
fit.plot().savefig("survival.png")
print(fit.summary("contrasts", scale="difference"))

# %% [markdown]
# ## Is the first year after ringing different?
#
# `age` is the time since marking. Young birds, and birds that are only passing through, both lower
# apparent survival at age 0.

# %%
aged = ecobayes.survival(table, formula + " + I(age == 0)", **columns).fit(seed=1)
print(aged.summary("ratios"))
print(ecobayes.compare({"as fitted": fit, "first year differs": aged}))
