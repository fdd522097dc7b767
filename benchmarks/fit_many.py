"""120 single lilac stations with `fit_many`, beside a loop of `pm.sample`.

Run `python benchmarks/fit_many.py`. Both sides have warm caches and include their imports.
"""

import sys

from timing import run


def stations(count):
    import ecobayes

    lilac = ecobayes.datasets.lilac()
    longest = lilac["station"].value_counts().index[:count]
    return lilac[lilac["station"].isin(longest)].groupby("station")


def ours(count):
    import ecobayes

    table = ecobayes.fit_many(stations(count), builder=ecobayes.changepoint, seed=1)
    print(f"{table.groupby('name')['converged'].all().sum()} converged")


def peer(count):
    """The plain hockey stick, with no autocorrelation, shape probabilities or second attempts."""
    import pymc as pm

    for _, station in stations(count):
        y, t = station["bloom"].to_numpy(float), station["year"].to_numpy(float)
        with pm.Model():
            since = pm.math.maximum(t - pm.Uniform("changepoint", t.min(), t.max()), 0)
            slope = pm.Normal("slope", 0, 2.5 * y.std() / t.std())
            mean = pm.Normal("baseline", y.mean(), 2.5 * y.std()) + slope * since
            pm.Normal("y", mean, pm.HalfNormal("sigma", 2.5 * y.std()), observed=y)
            pm.sample(chains=4, random_seed=1, progressbar=False, quiet=True)


if __name__ == "__main__":
    if sys.argv[1:2] in (["ours"], ["peer"]):
        {"ours": ours, "peer": peer}[sys.argv[1]](int(sys.argv[2]))
    else:
        for side in ("ours", "peer"):
            run([sys.executable, __file__, side, "2"])
        mine, theirs = (run([sys.executable, __file__, side, "120"]) for side in ("ours", "peer"))
        print(f"fit_many {mine.seconds:.1f} s ({mine.output})")
        print(f"pm.sample {theirs.seconds:.0f} s ({theirs.seconds / mine.seconds:.1f}x)")
