# %% [markdown]
# # From collar fixes to an annual report on migration
#
# From a raw export to the year's dates, tables and figures. Run it as a script,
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
# The example is a simulated herd, tracked for four years, with residents and stopovers.

# %%
tracks = ecobayes.simulate.migration(
    years=4,
    animals=14,
    days=(1, 365),
    return_after=130,
    residents=0.15,
    stopovers=0.3,
    repeatability=0.5,
    sex_effect=6,
    seed=1,
)
# tracks = pd.read_csv("my_collars.csv")
# tracks = ecobayes.datasets.elk()  # real elk, downloaded once

options = {
    "seasons": "both",  # or {"spring": ("02-01", "07-15"), "autumn": ("08-15", "12-15")}
    # "animal": "collar", "time": "when", "x": "E", "y": "N",  # if the names are not recognised
    # "crs": "EPSG:32611",  # if the coordinates are projected
    # "herd": "population",  # if there are several
    # "deployments": pd.read_csv("deployments.csv"),  # animal, start, end
    # "status": {"A07": "resident"},  # if you know better than the track
}
print(tracks.head())

# %% [markdown]
# ## Check what the model took
#
# Before any sampling it shows the columns it chose, the fixes it left out, the seasons it found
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
# Check each record against its fitted dates. If a status is wrong, set it with `status=` above; if
# days were wrongly kept or left out, give `deployments=`. `page=2` shows the next 24 animals.

# %%
fit.plot("displacement").savefig("migration_displacement.png")
animals = fit.summary("animals")
print(animals.query("status != 'migrant'")[["animal", "year", "season", "status", "reason"]])
print(fit.summary("fixes")["reason"].value_counts())

# %% [markdown]
# ## Do the sexes differ, and is timing changing?
#
# A covariate is a column of the animal or of the herd-year, such as snow depth; `"year"` gives a
# trend. A few years seldom settle a trend.

# %%
if "sex" in tracks:
    explained = ecobayes.migration(tracks, covariates=["sex", "year"], **options).fit(seed=1)
    effects = explained.summary().query("parameter.str.contains(':sex|:year$')")
    print(effects[["parameter", "mean", "lower", "upper"]].round(2))
    print(explained.summary("repeatability").round(2))

# %% [markdown]
# ## The annual report
#
# The first columns of `herd_years` are the table. `_lower` and `_upper` say how well a mean is
# known. The dates by which 10% and 90% had left say how much animals differ.

# %%
herd_years = fit.summary("herd_years")
table = herd_years.loc[:, :"distance"].round({"duration": 1, "distance": 0})
print(table)

latest = herd_years.dropna(subset=["departure", "arrival"]).query("year == year.max()")
for row in latest.itertuples():
    print(
        f"{row.herd}, {row.season} move of {row.year}: of {row.animals} animals, {row.migrants} "
        f"were seen to migrate. They left on average on {row.departure_date:%d %b} (95% interval "
        f"{row.departure_date_lower:%d %b} to {row.departure_date_upper:%d %b}) and arrived on "
        f"{row.arrival_date:%d %b}. The middle 80% arrived from {row.arrival_10_date:%d %b} to "
        f"{row.arrival_90_date:%d %b}."
    )
journeys = ["path_length", "speed", "stopover_days", "days_on_far_range"]
print(animals.groupby(["year", "season"])[journeys].mean().round(1))

# %% [markdown]
# These files go with it. The page is self-contained, and shows no locations unless it is given
# `locations=True`. The GeoPackages, which do, open in QGIS.

# %%
table.to_csv("migration_table.csv", index=False)
animals.to_csv("migration_animals.csv", index=False)
fit.plot("timing").savefig("migration_timing.png")
fit.plot(year=latest["year"].max()).savefig("migration_map.png")
fit.summary("ranges").to_file("migration_ranges.gpkg")
fit.summary("stopovers").to_file("migration_stopovers.gpkg")
fit.save("migration.nc")
fit.report("migration_report.html")
