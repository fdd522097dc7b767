"""The default change-point fit on the lilacs, beside hand-written PyMC with nutpie.

Run `python benchmarks/changepoint.py`. Each side is a whole process, to a converged answer.
"""

import sys
import time

from timing import side_by_side

STATIONS = """
41018 55020 107673 240807 243110 243939 244084 244978 245285 245608 246562 248211 262631 294346
351149 351552 356546 356820 416747 421588 422798 423046 426357 453515 456624 457015 481730 483865
485055 487473"""
POPULATION = ["baseline", "slope", "changepoint", "sigma", "baseline_sd", "slope_sd", "year_sd"]
MOST_DRAWS = 8000


def table(size):
    import ecobayes

    lilac = ecobayes.datasets.lilac()
    return lilac if size == "all" else lilac[lilac["station"].isin(map(int, STATIONS.split()))]


def ours(size, seed):
    import ecobayes

    fit = ecobayes.changepoint(table(size)).fit(seed=seed)
    str(fit)
    print("converged" if all(note.ok for note in fit.convergence) else "NOT converged")


def peer_model(lilac, collapsed):
    """The same model and priors, with year means centred. `collapsed` integrates sites out."""
    import numpy as np
    import pymc as pm
    import pytensor.tensor as pt

    site, year = (np.unique(lilac[c], return_inverse=True)[1] for c in ("station", "year"))
    years, y = np.unique(lilac["year"]).astype(float), lilac["bloom"].to_numpy(float)
    elapsed = years - years[0]
    deviations = y - lilac.groupby("station")["bloom"].transform("mean")
    within = np.sqrt((deviations**2).sum() / (len(y) - site.max() - 1))
    per_year = within / lilac["year"].std()
    with pm.Model() as model:
        baseline = pm.Normal("baseline", y.mean(), 2.5 * y.std())
        slope = pm.Normal("slope", 0, 2.5 * per_year)
        changepoint = pm.Uniform("changepoint", years[0], years[-1])
        sigma = pm.HalfNormal("sigma", 2.5 * within)
        baseline_sd = pm.HalfNormal("baseline_sd", 1.5 * y.std())
        slope_sd = pm.Exponential("slope_sd", 3 / per_year)
        year_sd = pm.HalfNormal("year_sd", within)
        rho = pm.TruncatedNormal("year_autocorrelation", 0, 0.25, lower=-1, upper=1)
        means = pm.Flat("means", shape=len(years), initval=np.full(len(years), y.mean()))
        effect = means - baseline - slope * pt.maximum(years - changepoint, 0)
        carried = pt.concatenate([pt.zeros(1), rho ** np.diff(years)])
        previous = pt.concatenate([pt.zeros(1), effect[:-1]])
        innovation = pm.Normal.dist(carried * previous, year_sd * pt.sqrt(1 - carried**2))
        pm.Potential("years", pm.logp(innovation, effect).sum())
        if not collapsed:
            level = pm.Normal("level", 0, baseline_sd, shape=len(set(site)))
            trend = slope_sd * pm.Normal("trend", shape=len(set(site)))
            pm.Normal(
                "y", means[year] + level[site] + trend[site] * elapsed[year], sigma, observed=y
            )
            return model
        counts = np.zeros((site.max() + 1, len(years)))
        np.add.at(counts, (site, year), 1)
        n0, n1, n2 = (counts @ elapsed**power for power in range(3))
        r0 = np.bincount(site, y) - counts @ means
        r1 = np.bincount(site, y * elapsed[year]) - counts @ (elapsed * means)
        squares = y @ y - 2 * means @ np.bincount(year, y) + counts.sum(axis=0) @ means**2
        p0, p2 = n0 + (sigma / baseline_sd) ** 2, n2 + (sigma / slope_sd) ** 2
        det = p0 * p2 - n1**2
        squares -= ((p2 * r0**2 - 2 * n1 * r0 * r1 + p0 * r1**2) / det).sum()
        log_det = pt.log(det).sum() + 2 * len(n0) * pt.log(baseline_sd * slope_sd / sigma**2)
        pm.Potential("sites", -0.5 * (squares / sigma**2 + log_det) - len(y) * pt.log(sigma))
    return model


def peer(size, collapsed, seed):
    """Draws double until the fit passes the checks that ecobayes applies to its own."""
    import arviz as az
    import nutpie

    compiled = nutpie.compile_pymc_model(peer_model(table(size), collapsed))
    draws = 1000
    while True:
        trace = nutpie.sample(
            compiled,
            draws=draws,
            tune=400,
            chains=4,
            seed=seed,
            adaptation="low_rank" if collapsed else "diag",
            progress_bar=False,
        )
        summary = az.summary(trace, var_names=POPULATION, kind="diagnostics", round_to="none")
        mixed = (
            summary["r_hat"].max() <= 1.01 and summary[["ess_bulk", "ess_tail"]].min().min() >= 400
        )
        if mixed or draws >= MOST_DRAWS:
            break
        draws *= 2
    # Divergences are reported and not held against the peer, which flatters its time.
    diverged = ", with divergences" if trace.sample_stats["diverging"].any() else ""
    print(f"{'mixed' if mixed else 'NOT mixed'} at {draws} draws{diverged}")


def second_fits():
    """One station after another in one process, after the first."""
    import ecobayes

    seconds = []
    for _, station in table("30").groupby("station"):
        started = time.perf_counter()
        ecobayes.changepoint(station).fit(seed=1)
        seconds.append(time.perf_counter() - started)
    later = sorted(seconds[1:])
    print(
        f"\nA further single station: median {later[len(later) // 2]:.2f} s, most {later[-1]:.2f} s"
    )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["ours", size, seed]:
            ours(size, int(seed))
        case [version, size, seed]:
            peer(size, version == "collapsed", int(seed))
        case _:
            for size in ("30", "all"):
                commands = {"ecobayes": [__file__, "ours", size]}
                commands["PyMC, sites integrated"] = [__file__, "collapsed", size]
                if size == "30":  # on all stations it takes minutes
                    commands["PyMC, sites sampled"] = [__file__, "plain", size]
                side_by_side(f"Lilac, {size} stations", commands, repeats=3)
            second_fits()
