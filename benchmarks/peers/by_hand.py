"""PyMC and nutpie as a practised user writes them: standardised predictors, the form of group
effects that suits the data, starting values, and the batters' own rates integrated out."""

import json
from types import SimpleNamespace

import arviz as az
import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt

from peers.jobs import asked, until_converged


def line(d):
    mean = pm.Normal("Intercept", 0, 5) + pm.Normal("x", 0, 2.5) * d.predictor[:, 0]
    pm.Normal("y", mean, pm.HalfNormal("sigma", 2.5), observed=d.y)


def grouseticks(d):
    eta = pm.Normal("Intercept", 0, 5) + d.x @ pm.Normal("b", 0, 2.5, shape=3)
    for name, codes in (("BROOD", d.BROOD), ("LOCATION", d.LOCATION)):
        sd = pm.HalfStudentT(f"{name}_sd", nu=3, sigma=1.7)
        eta += (sd * pm.Normal(name, shape=int(codes.max())))[codes - 1]
    pm.NegativeBinomial("y", mu=pt.exp(eta), alpha=pm.LogNormal("dispersion", 1.5, 2), observed=d.y)


def batting(d):
    mean, size = pm.Uniform("mean_rate", 0, 1), pm.Pareto("concentration", 0.5, 1)
    pm.BetaBinomial("hits", mean * size, (1 - mean) * size, d.tries, observed=d.hits)


def hockey_stick(d):
    """The trend and the years since the break, by year; and the noise."""
    since = pt.maximum(d.years - pm.Uniform("changepoint", d.years[0], d.years[-1]), 0)
    trend = pm.Normal("baseline", d.centre, 2.5 * d.spread)
    trend += pm.Normal("slope", 0, 2.5 * d.per_year) * since
    return trend, since, pm.HalfNormal("sigma", 2.5 * d.within, initval=d.within)


def autoregressive(name, residuals, sd, years):
    rho = pm.TruncatedNormal(name, 0, 0.25, lower=-1, upper=1)
    carried = pt.concatenate([pt.zeros(1), rho ** np.diff(years)])
    previous = pt.concatenate([pt.zeros(1), residuals[:-1]])
    step = pm.Normal.dist(carried * previous, sd * pt.sqrt(1 - carried**2))
    pm.Potential(f"{name}_steps", pm.logp(step, residuals).sum())


def series(d):
    trend, _, sigma = hockey_stick(d)
    autoregressive("autocorrelation", d.y - trend, sigma, d.years)


def population(d):
    """By year: the mean, and what a site's trend multiplies. Then the three SDs."""
    trend, since, sigma = hockey_stick(d)
    baseline_sd = pm.HalfNormal("baseline_sd", 1.5 * d.spread)
    if d.classroom:
        return trend, since, sigma, baseline_sd, pm.HalfNormal("slope_sd", 2.5 * d.per_year)
    means = pm.Flat("means", shape=d.years.size, initval=np.full(d.years.size, d.centre))
    year_sd = pm.HalfNormal("year_sd", d.within)
    autoregressive("year_autocorrelation", means - trend, year_sd, d.years)
    slope_sd = pm.Exponential("slope_sd", 3 / d.per_year)
    return means, d.years - d.years[0], sigma, baseline_sd, slope_sd


def network(d):
    means, course, sigma, baseline_sd, slope_sd = population(d)
    baseline, site, year = pm.modelcontext(None)["baseline"], d.site - 1, d.year - 1
    level = pm.Normal("level", baseline, baseline_sd, shape=int(d.site.max())) - baseline
    trend = slope_sd * pm.Normal("trend", shape=int(d.site.max()))
    pm.Normal("y", means[year] + level[site] + trend[site] * course[year], sigma, observed=d.y)


def migration(d):
    departure = pm.Normal("departure", d.leaves_guess.mean(), 30)
    duration = pm.LogNormal("duration", np.log(d.takes_guess.mean()), 1)
    departure_sd, duration_sd = (
        pm.LogNormal(name, np.log(7), 0.9) for name in ("departure_sd", "duration_sd")
    )
    n, animal, later = len(d.leaves_guess), d.animal - 1, d.later - 1
    leaves = pm.Normal("leaves", departure, departure_sd, shape=n, initval=d.leaves_guess)[animal]
    takes = pm.Gamma("takes", mu=duration, sigma=duration_sd, shape=n, initval=d.takes_guess)[
        animal
    ]
    centres = []
    for end, guess in (("start", d.start_guess), ("end", d.end_guess)):
        mean = pm.Normal(f"{end}_mean", guess.mean(axis=0), 200)
        root = pm.LKJCholeskyCov(f"{end}_cov", n=2, eta=1, sd_dist=pm.HalfNormal.dist(100))[0]
        centres.append(pm.MvNormal(end, mean, chol=root, shape=(n, 2), initval=guess)[animal])
    share = pt.clip((d.day - leaves) / takes, 0, 1)[:, None]
    off = d.place - centres[0] - share * (centres[1] - centres[0])
    # Ranging blends into transit over a day or so, because NUTS cannot cross a jump.
    moving = (pt.sigmoid(2 * (d.day - leaves)) * pt.sigmoid(2 * (leaves + takes - d.day)))[later]
    gap = d.day[later] - d.day[later - 1]
    memory = pm.Uniform("autocorrelation", 0, 1) ** gap
    ranging, transit = (pm.HalfNormal(name, 30) for name in ("ranging", "transit"))
    variance = moving * transit**2 * gap + (1 - moving) * ranging**2 * (1 - memory**2)
    carried = (moving + (1 - moving) * memory)[:, None] * off[later - 1]
    step = pm.Normal.dist(carried, pt.sqrt(variance)[:, None])
    pm.Potential("tracks", pm.logp(step, off[later]).sum())


def main(build=None, **options):
    job, folder, seed = asked()
    numbers = json.loads((folder / "numbers.json").read_text())
    with pm.Model() as model:
        data = SimpleNamespace(**{name: np.array(value) for name, value in numbers.items()})
        (build or globals()[job.model])(data)
    compiled = nutpie.compile_pymc_model(model)

    def sample(draws):
        trace = nutpie.sample(
            compiled, draws=draws, chains=4, seed=seed, progress_bar=False, **options
        )
        return az.summary(trace["posterior"].dataset[list(job.parameters)], round_to="none")

    until_converged(sample)


if __name__ == "__main__":
    main()
