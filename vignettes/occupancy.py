# %% [markdown]
# # How many ponds really hold frogs, and which?
#
# A pond where no frog was heard may still hold some. Repeat visits show how often a visit misses
# them, and so how many of the silent ponds are occupied. Run this as a script, or open it as a
# notebook. It saves its figures in the current folder.
#
# The data are simulated.

# %%
import pandas as pd

import ecobayes

# %% [markdown]
# ## Your table goes here
#
# Replace the table, for example with `pd.read_csv("my_data.csv")`. This one has a row for each
# pond, and the formulas call `heard1` to `heard4` just `heard`. A row for each visit works too.
# Write 0 for a visit that found nothing, and leave the cell empty if there was no visit.

# %%
table = ecobayes.datasets.frogs()
formula, detection = "heard ~ forest + fish", "temperature"
print(table.head())

# %% [markdown]
# ## Read the model, and fit it
#
# See that the columns were matched as you meant.

# %%
model = ecobayes.occupancy(table, formula, detection=detection)
print(model)
fit = model.fit(seed=1)
print(fit)
print(fit.check().to_string(index=False))

# %% [markdown]
# ## What do occupancy and detection depend on?

# %%
fit.plot("effects").savefig("occupancy_effects.png")
print(fit.summary("means"))
simpler = ecobayes.occupancy(table, formula).fit(seed=1)
print(ecobayes.compare({"as fitted": fit, "constant detection": simpler}))

# %% [markdown]
# ## Which sites deserve another visit?
#
# These are the likeliest to be occupied, of those where nothing was found. The second figure shows
# how many visits it takes to call a site empty.

# %%
print(fit.summary("sites").query("detections == 0").nlargest(5, "mean"))
fit.plot("map").savefig("occupancy_map.png")  # needs columns of coordinates
fit.plot("detection").savefig("occupancy_visits.png")

# %% [markdown]
# ## Several seasons
#
# With `season=`, empty sites are colonised and occupied ones are lost.

# %%
years = ecobayes.simulate.occupancy(80, 3, seasons=6, extinction=0.3, colonisation=0.1, seed=1)
trend = ecobayes.occupancy(years, "seen ~ forest", detection="wind", season="season").fit(seed=1)
print(trend)
trend.plot().savefig("occupancy_seasons.png")
print(trend.predict(pd.DataFrame({"forest": [-1, 1], "season": 6})))

# %% [markdown]
# ## A community
#
# With `species=`, every coefficient varies by species, and rare species borrow from common ones.

# %%
birds = ecobayes.simulate.occupancy(40, 3, species=10, seed=1)
community = ecobayes.occupancy(birds, "seen ~ forest", species="species").fit(seed=1)
print(community.summary("richness").head())
community.plot().savefig("occupancy_species.png")
