# %% [markdown]
# # When did the lilacs start to bloom earlier?
#
# Volunteers across western North America noted the day their common lilac first bloomed (Schwartz &
# Caprio 2003, NOAA/NGDC Data Contribution Series 2003-078; tidied by E. Gurarie). We go from one
# station to the whole network, and see why the answer gets less certain as the model gets better.
#
# The records are downloaded once. Most coordinates look like degrees.minutes and are kept as they
# were recorded, so a latitude may be off by up to 0.4 degrees.

# %%
import ecobayes

# YOUR TABLE GOES HERE: a row for each site and year, such as pandas.read_csv("my_records.csv").
table = ecobayes.datasets.lilac()
site, one_site = "station", 456624
covariates = ["latitude", "elevation"]

# %% [markdown]
# ## One station
#
# Print the model before you fit it: it shows the columns it took, its equations and its priors.

# %%
model = ecobayes.changepoint(table[table[site] == one_site])
print(model)

# %%
station = model.fit(seed=1)
print(station)
station.plot().savefig("lilac_station.png")
station.plot("changepoint").savefig("lilac_station_break.png")

# %% [markdown]
# ## The network, as it is often taught
#
# The classroom model gives each station its own baseline and its own slope after a shared break,
# and treats every record as independent.

# %%
classroom = ecobayes.changepoint(table, year_effect=False, site_trends="after_break").fit(seed=1)
print(classroom)

# %% [markdown]
# ## The network, by default
#
# Two things are wrong with the classroom model.
#
# 1. Stations share their springs. A warm year is one piece of evidence, however many stations
#    record it. The default gives each year an effect.
# 2. If a station can only depart from the others after the break, ordinary drift among stations
#    decides where the break goes. The default gives each station a straight trend of its own.

# %%
network = ecobayes.changepoint(table).fit(seed=1)
print(network)
network.plot().savefig("lilac_network.png")

# %%
for name, fit in {"classroom": classroom, "default": network}.items():
    when = fit.summary().set_index("parameter").loc["changepoint"]
    shapes = fit.summary("shapes").set_index("shape")["probability"]
    chance = shapes.drop(["constant", "linear"]).sum()
    print(
        f"The {name} model gives a break a probability of {chance:.2f}. As a hockey stick, it "
        f"lies between {when['lower']:.1f} and {when['upper']:.1f}."
    )

# %% [markdown]
# ## Latitude and elevation
#
# Covariates explain why stations differ in baseline. With no break established, a straight line is
# the plainer summary.

# %%
explained = ecobayes.changepoint(table, shape="linear", covariates=covariates).fit(seed=1)
print(explained)

# %% [markdown]
# ## Each station
#
# A station with a short record says little about its own trend. `borrowed` is the share that comes
# from the other stations.

# %%
sites = explained.summary("sites").sort_values("borrowed")
print(sites[["site", "records", "trend", "trend_lower", "trend_upper", "borrowed"]].head())
explained.plot("sites").savefig("lilac_sites.png")
explained.plot("map").savefig("lilac_map.png")
explained.save("lilac.nc")
