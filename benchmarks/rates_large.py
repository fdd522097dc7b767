"""Time each step for 100,000 simulated units, and show the peak memory so far.

python benchmarks/rates_large.py [covariate]
"""

import resource
import sys
import tempfile
import time

import ecobayes


def step(name, action):
    started = time.perf_counter()
    result = action()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{name:<14} {time.perf_counter() - started:6.1f} s {peak:6.0f} MB", flush=True)
    return result


def main(covariate):
    table = ecobayes.simulate.rates(100_000, trials=(1, 5000), slope=0.3 * covariate, seed=1)
    model = step("build", lambda: ecobayes.rates(table, covariates=["x"] * covariate))
    fit = step("fit", lambda: model.fit(seed=1))
    print(step("print", lambda: str(fit)))
    units = step("units", lambda: fit.summary("units", above=0.3))
    step("predict", fit.predict)
    with tempfile.TemporaryDirectory() as folder:
        for name in model.plots():
            step(name, lambda name=name: fit.plot(name).savefig(f"{folder}/{name}.png"))
        step("save", lambda: fit.save(f"{folder}/fit.nc"))
    truth = list(table.attrs["truth"]["rate"])
    print(f"95% intervals hold {((units.lower < truth) & (units.upper > truth)).mean():.1%}")


if __name__ == "__main__":
    main("covariate" in sys.argv)
