"""One small model of each kind, on simulated data, for the tests that every model must pass."""

import functools

import ecobayes

# Each gives a table, and a function that builds the model from such a table.
EXAMPLES = {
    "migration": (
        lambda: ecobayes.simulate.migration(
            years=3, animals=6, days=(85, 175), residents=0.1, stopped=0.15, seed=1
        ),
        lambda table, **options: ecobayes.migration(table, **options),
    ),
    "changepoint": (
        lambda: ecobayes.simulate.changepoint(sites=6, years=24, seed=1),
        lambda table, **options: ecobayes.changepoint(table, **options),
    ),
    "regression": (
        lambda: ecobayes.simulate.regression(80, 8, seed=1),
        lambda table, **options: ecobayes.regression(table, "y ~ x + (1 | site)", **options),
    ),
    "occupancy": (
        lambda: ecobayes.simulate.occupancy(40, 3, detection=0.6, seed=1).eval("wood = site % 8"),
        lambda table, **options: ecobayes.occupancy(table, "seen ~ forest + (1 | wood)", **options),
    ),
    "survival": (
        lambda: ecobayes.simulate.survival(80, 3, seed=1).eval("colony = animal % 8"),
        lambda table, **options: ecobayes.survival(table, "ch ~ sex + (1 | colony)", **options),
    ),
    "rates": (
        lambda: ecobayes.simulate.rates(group_sd=0.6, slope=0.4, seed=1),
        lambda table, **options: ecobayes.rates(table, groups="group", covariates="x", **options),
    ),
}


def model(kind, **options):
    table, build = EXAMPLES[kind]
    return build(table(), **options)


@functools.cache
def fit(kind):
    return model(kind).fit(seed=1)
