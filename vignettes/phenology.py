# %% [markdown]
# # Do the species change alike, when visits are days apart?
#
# Simulated flowering of three species in twelve plots. Each onset is known only to lie between two
# visits, and the visits grow more frequent over the years, which by itself makes the day of first
# sighting earlier. We ask for each species' trend, and for how much of it came with the warming.

# %%
import numpy as np
import pandas as pd

import ecobayes

# YOUR TABLE GOES HERE: a row for each plot, species and year, with the visit before the sighting.
rng = np.random.default_rng(1)
names = ["avens", "poppy", "willow"]
plot, species, year = np.indices((12, 3, 25)).reshape(3, -1)
spring = (0.04 * np.arange(25) + rng.normal(0, 0.8, 25))[year]
onset = 180 + np.array([0, 8, -10])[species] + np.array([0, -0.5, 0.1])[species] * year - 3 * spring
onset += rng.normal(0, 3, 12)[plot] + rng.normal(0, 1.5, (3, 25))[species, year]
onset += rng.normal(0, 3, len(onset))
gap = np.round(14 - 0.5 * year)
seen = np.ceil(onset) + np.floor(gap * rng.random(len(onset)))
table = pd.DataFrame({
    "plot": plot + 1,
    "species": np.take(names, species),
    "year": 2000 + year,
    "spring_temp": spring.round(1),
    "prior_visit": seen - gap,
    "doy": seen,
})  # fmt: skip

# %% [markdown]
# ## A trend for each species
#
# Two columns as the response say that flowering came after the first and by the second.

# %%
fit = ecobayes.changepoint(table, response=("prior_visit", "doy"), by="species").fit(seed=1)
print(fit)
print(fit.summary("contrasts"))
fit.plot().savefig("species.png")

# %% [markdown]
# ## What the day of first sighting would have said
#
# The gaps shrank by 5 days a decade, so every trend is about 2.5 days a decade too early.

# %%
sighted = ecobayes.changepoint(table, response="doy", by="species").fit(seed=1)
both = {"between visits": fit.summary("trends"), "first seen": sighted.summary("trends")}
print(pd.DataFrame({name: trends.set_index("group")["mean"] for name, trends in both.items()}))

# %% [markdown]
# ## How much came with the warming?
#
# The print gives the whole trend, the part that is left at a constant temperature, and how much the
# plots differ in their response.

# %%
warmed = ecobayes.changepoint(
    table, response=("prior_visit", "doy"), by="species", covariates="spring_temp", shape="linear"
)
print(warmed.fit(seed=1))
