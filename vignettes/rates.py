# %% [markdown]
# # Which colonies fledge too few nests to replace themselves?
#
# Raw success rates mislead when some colonies had only a few nests checked: the best and the worst
# are mostly the smallest. This template pools the colonies partially, then asks which are below a
# threshold. Run it as a script, or open it as a notebook. It saves its figures in the current
# folder.
#
# The data are simulated.

# %%
import ecobayes

# %% [markdown]
# ## Your table goes here
#
# Replace the table, for example with `pd.read_csv("my_data.csv")`, and name its columns. With one
# row for each trial, 0 or 1, set `trials=False`. `groups` and `covariates` may be `None`.

# %%
table = ecobayes.datasets.nests()
columns = {"successes": "fledged", "trials": "n", "unit": "colony"}
groups, covariates = ["region"], ["cover"]
threshold = 0.4  # the success that a colony needs

# %% [markdown]
# ## Read the model, and fit it

# %%
model = ecobayes.rates(table, **columns, groups=groups, covariates=covariates)
print(model)
fit = model.fit(seed=1)
print(fit)
print(fit.check().to_string(index=False))

# %% [markdown]
# ## See what pooling did
#
# A unit with few trials moves far towards what its group and covariates predict. One with many
# hardly moves.

# %%
for name in fit.model.plots():
    fit.plot(name).savefig(f"rates_{name}.png")

units = fit.summary("units", above=threshold)
moved = (units["mean"] - units["raw"]).abs()
small = units["trials"] < units["trials"].median()
print(
    f"Pooling moved the smaller half of the units by {moved[small].mean():.2f} on average, and the "
    f"larger half by {moved[~small].mean():.2f}."
)

# %% [markdown]
# ## Answer the question

# %%
failing = units[units["prob_above"] < 0.05].sort_values("mean")
print(
    f"{(units['raw'] < threshold).sum()} of {len(units)} units have a raw rate below {threshold}, "
    f"but only {len(failing)} are below it with a probability of 95% or more:"
)
print(failing[["unit", "successes", "trials", "raw", "mean", "lower", "upper"]].round(2))

# %% [markdown]
# ## Compare the groups, and follow the covariates
#
# Means are rates. Contrasts are odds ratios, and a number's slope is on the logit scale.

# %%
for name in groups or []:
    print(fit.summary("means", by=name).round(2).to_string(index=False))
for name in covariates or []:
    print(fit.summary("contrasts", of=name).round(3).to_string(index=False))

# %% [markdown]
# ## Do not trust a league table
#
# Ranks have intervals too, and neighbours can seldom be told apart.

# %%
keys = ["unit", *(groups or []), *(covariates or [])]
first, second = units.nsmallest(2, "rank")[keys].to_dict("records")
top = units.loc[units["rank"].idxmin()]
higher = fit.summary("difference", a=first, b=second)["prob_a_higher"].item()
print(
    f"{first['unit']} ranks first, but its true rank lies between {top['rank_lower']} and "
    f"{top['rank_upper']}. It is above {second['unit']} with probability {higher:.2f}."
)

# %% [markdown]
# ## Predict
#
# A row with no unit is a new unit. `noise=True` gives the successes in its future trials.

# %%
new = table.head(1).drop(columns=columns["unit"]).assign(**{columns["trials"] or "trials": 30})
rate, count = fit.predict(new).iloc[0], fit.predict(new, noise=True).iloc[0]
print(
    f"A new unit like the first would have a rate of {rate['lower']:.2f} to {rate['upper']:.2f}, "
    f"and {count['lower']:.0f} to {count['upper']:.0f} successes in 30 trials."
)

# %% [markdown]
# ## Keep it
#
# `ecobayes.load("rates.nc")` opens the fit again, with all its methods.

# %%
fit.save("rates.nc")
