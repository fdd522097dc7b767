# %% [markdown]
# # Migration timing from collar fixes
#
# From a raw export to a table of dates for each herd and year, with figures. Run it as a script,
# or open it as a notebook in Jupyter (with Jupytext), VS Code or Positron. Files go to the current
# folder.

# %%
import pandas as pd

import ecobayes

pd.set_option("display.width", 120, "display.max_columns", 20, "display.max_colwidth", 90)

# %% [markdown]
# ## Your table goes here
#
# One row for each fix, with an animal, a time and a position. A Movebank export needs no changes.
# The example is a simulated caribou herd, with some residents and deaths.

# %%
tracks = ecobayes.datasets.caribou()
# tracks = pd.read_csv("my_collars.csv")
# tracks = ecobayes.datasets.elk()  # real elk, downloaded once

options = {
    # "animal": "collar", "time": "when", "x": "E", "y": "N",  # if the names are not recognised
    # "crs": "EPSG:32611",  # if the coordinates are projected
    # "herd": "population",  # if there are several
    # "window": ("08-15", "12-15"),  # for another season than the year's first shift
    # "status": {"A07": "resident"},  # if you know better than the track
}
print(tracks.head())

# %% [markdown]
# ## Check what the model took
#
# Before any sampling it shows the columns it chose, the fixes it left out, the season it found
# and its priors.

# %%
model = ecobayes.migration(tracks, **options)
print(model)

# %% [markdown]
# ## Fit it
#
# The first fit on a computer also compiles the model. Read anything under "Take care".

# %%
fit = model.fit(seed=1)
print(fit)

# %% [markdown]
# ## Look at every animal
#
# Only migrants, and the parts of incomplete tracks that were seen, set the dates. If a status is
# wrong, set it with `status=` above. `page=2` shows the next 24 animals.

# %%
animals = fit.summary("animals")
print(animals.query("status != 'migrant'")[["animal", "year", "status", "reason"]])
fit.plot("animals").savefig("migration_animals.png")

# %% [markdown]
# ## The table of herd-years
#
# `_lower` and `_upper` say how well a mean is known. `departure_sd`, and the dates by which 10%
# and 90% of animals had left, say how much animals differ.

# %%
herd_years = fit.summary("herd_years")
herd_years.to_csv("migration_herd_years.csv", index=False)
shown = ["herd", "year", "migrants", "departure_date", "arrival_date", "duration", "distance"]
print(herd_years[shown].round({"duration": 1, "distance": 0}))

for row in herd_years.dropna(subset="departure").nlargest(1, "migrants").itertuples():
    print(
        f"In {row.year}, mean departure was {row.departure_date:%d %b} (95% interval "
        f"{row.departure_date_lower:%d %b} to {row.departure_date_upper:%d %b}). A tenth of the "
        f"migrants had left by {row.departure_10_date:%d %b}, and nine tenths by "
        f"{row.departure_90_date:%d %b}."
    )

# %% [markdown]
# ## Figures and ranges
#
# `fit.plot(herd=..., year=...)` picks a herd-year. The ellipses hold 50% and 95% of the animals'
# range centres, and the GeoPackage opens in QGIS.

# %%
fit.plot().savefig("migration_map.png")
fit.plot("timing").savefig("migration_timing.png")
fit.summary("ranges").to_file("migration_ranges.gpkg")
fit.save("migration.nc")

# %% [markdown]
# ## Does timing follow the climate?
#
# A covariate has one value for each herd-year; `"year"` gives a trend. It is fitted with the
# dates, so their uncertainty carries through. A few years seldom settle an effect.

# %%
if "climate" in tracks:
    with_climate = ecobayes.migration(tracks, covariates="climate", **options).fit(seed=1)
    effects = with_climate.summary().query("parameter.str.endswith(':climate')")
    print(effects[["parameter", "mean", "lower", "upper"]].round(2))

    next_year = pd.DataFrame({"climate": [-1.0, 1.0], "year": herd_years["year"].max() + 1})
    next_year["herd"] = herd_years["herd"].iloc[0]
    predicted = with_climate.predict(next_year).filter(like="departure")
    print(next_year.join(predicted.round(1)))
