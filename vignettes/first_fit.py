# %% [markdown]
# # A first fit
#
# Has flowering come earlier, and since when? This runs offline, on simulated records.

# %%
import ecobayes

# YOUR TABLE GOES HERE, for example: table = pandas.read_csv("my_records.csv")
table = ecobayes.datasets.flowering()

fit = ecobayes.changepoint(table).fit(seed=1)
print(fit)

# %%
fit.plot().savefig("flowering.png")
print("\nThe figure is in flowering.png.")
