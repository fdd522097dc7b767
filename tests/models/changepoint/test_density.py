"""The fast way against the PyMC graph, and both against SciPy."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from densities import assert_right_gradient
from scipy import special, stats

import ecobayes
from ecobayes.models.changepoint import held_out, shapes
from ecobayes.models.changepoint.collapsed.importance import integrate
from ecobayes.models.changepoint.draws import Draws
from ecobayes.models.changepoint.noise import FAMILIES
from ecobayes.simulate import changepoint as simulate

pytestmark = [pytest.mark.density, pytest.mark.xdist_group("changepoint")]

PYTHON = {"mode": "FAST_COMPILE"}
NO_JITTER = SimpleNamespace(random=lambda shape: np.full(shape, 0.5))
RICH = {"by": "kind", "covariates": ["warmth", "side"], "slope_covariates": ["height", "side"]}
CENSORED = {"response": ("before", "bloom")}
AFTER, SITE_BREAKS = {"site_trends": "after_break"}, {"site_changepoints": True}
HELD = {"priors": {"changepoint": 1984.5, "slope": "normal(-1, 2)", "baseline": 120, "slope_sd": 0}}
CASES = [(sites, {"shape": shape}) for shape in shapes.PRIOR for sites in (1, 3)]
CASES += [(3, {"shape": shape, "family": "poisson"}) for shape in shapes.PRIOR]
CASES += [(sites, {"family": family}) for family in FAMILIES[1:] for sites in (1, 3)]
CASES += [(3, SITE_BREAKS | {"family": family}) for family in FAMILIES]
CASES += [(3, SITE_BREAKS | AFTER | {"shape": shape}) for shape in ("step", "two_breaks")]
CASES += [(3, AFTER | {"shape": shape}) for shape in ("hockey_stick", "plateau", "linear")]
CASES += [(1, CENSORED), (3, CENSORED | {"shape": "step"}), (4, CENSORED | RICH), (4, RICH)]
CASES += [(4, RICH | {"shape": "linear"}), (3, HELD), (3, {"gradient": "warmth"})]
CASES += [(3, {"family": "poisson", "exposure": "height"}), (3, {"by": "site", "site": False})]


def table(sites, family="gaussian"):
    data = simulate(sites=sites, years=9, family=family, slope=-0.1, seed=3).query("year != 1982")
    rng, number = np.random.default_rng(0), data["site"].str[1:].astype(int)
    data = data.assign(warmth=rng.normal(size=len(data)), height=number**2, side=number > 2)
    data = data.assign(kind=np.where(number % 2, "a", "b"))
    if "bloom" in data:
        data["before"] = (data["bloom"] - rng.uniform(1, 9, len(data))).mask(data.index == 1)
        data["bloom"] = data["bloom"].mask(data.index == 4)
    return data


class Graph:
    """The PyMC model's density, in terms of its effects and not their standard normals."""

    def __init__(self, model, summed):
        from pymc.model.transform.conditioning import remove_value_transforms

        graph = remove_value_transforms(model.to_pymc())
        self.free = [variable.name for variable in graph.free_RVs]
        self.effects = [name.removesuffix("_z") for name in self.free if name.endswith("_z")]
        self.breaks = [name for name in self.free if name.startswith(("changepoint", "step_"))]
        self.breaks = [name for name in self.breaks if not name.endswith("_sd")]
        kept = [v for v in graph.basic_RVs if not (summed and v.name in self.breaks)]
        options = {"inputs": graph.value_vars, "on_unused_input": "ignore", **PYTHON}
        self._logp = graph.compile_fn(graph.logp(kept), **options)
        effects = graph.replace_rvs_by_values([graph[name] for name in self.effects])
        self._effects = graph.compile_fn(effects, **options) if effects else None
        self.times = model.records.times

    def values(self, named):
        if "step_time" in named:
            named["step_gap"] = np.searchsorted(self.times, named["step_time"]) - 1
        return {n: named[n.removesuffix("_z").removesuffix("_unordered")] for n in self.free}

    def logp(self, values):
        values, log_jacobian = dict(values), 0.0
        for j, name in enumerate(f"{name}_z" for name in self.effects):
            unit = np.eye(len(values[name]))
            scale = np.transpose([self._effects(values | {name: z})[j] for z in unit])
            if not scale.any():  # its SD is held at zero, and the fast way's next to it
                scale = 1e-30 * unit
            values[name] = np.linalg.solve(scale, values[name])
            log_jacobian -= np.linalg.slogdet(scale)[1]
        return self._logp(values) + log_jacobian


@pytest.mark.parametrize(("sites", "options"), CASES, ids=str)
def test_the_fast_way_is_the_pymc_model(sites, options):
    data = table(sites, options.get("family", "gaussian"))
    model = ecobayes.changepoint(data, **{"shape": "hockey_stick"} | options)
    target, records, rng = model.target(), model.records, np.random.default_rng(0)
    graph, size = Graph(model, records.summed), target.system.size
    sampled = target.start.size - size * target.exact
    drawn = size + len(target.system.trend_names) * records.summed
    held = [name for name in ("baseline",) if model.priors[name].fixed]
    moving = [n for n in graph.free if not (records.summed and n in graph.breaks)]

    def at(points, uniform):
        """The graph's values, from the sampler's variables and then standard normals."""
        random = target.random(rng, len(points), 1)
        random[:, 0, :drawn], random[..., -1] = points[:, sampled:], uniform
        named = target.draws(points[:, :sampled], random, NO_JITTER)[records.shape]
        return graph.values(named), target.evaluate(points[:1, :sampled], random[:1])

    gaps = []
    for point in rng.normal(0, 0.5, (3, sampled + drawn)):
        steps = 1e-5 * np.eye(len(point))
        values, (_, scalars, logs, draw) = at(
            np.vstack([point, point + steps, point - steps]), rng.random()
        )
        logp = target.logp(point[: target.start.size])[0]
        logp += stats.norm.logpdf(point[target.start.size :]).sum()
        if records.summed:
            which = int(draw[0, 0, -1])
            logp += special.log_softmax(logs[0])[which] - np.log(target.every[0].mass[which])
        elif records.shape == "two_breaks":  # either order counts, with weights that sum to one
            early, late = (scalars[0, target.free.index(name)] for name in records.breaks)
            logp -= special.log_expit((late - early) / target.fields["ordering"])
        flat = np.column_stack([values[name] for name in moving])
        jacobian = np.subtract(*np.split(flat[1:], 2)) / 2e-5
        if held:  # the fast way gives a held coefficient a variable that moves nothing
            jacobian = np.delete(jacobian, sampled + target.system.rank[0], axis=0)
            logp -= stats.norm.logpdf(point[sampled + target.system.rank[0]])
        first = {name: value[0] for name, value in values.items()}
        gaps.append(logp - graph.logp(first) - np.linalg.slogdet(jacobian)[1])
    assert np.ptp(gaps) < (1e-2 if held else 1e-4)
    assert_right_gradient(target)


def covariance(model, values, shape, breaks, priors):
    """Of a Gaussian response, written from the manual's equations."""
    records = model.records
    t, site = records.time, np.equal.outer(records.site, records.site)
    lag, elapsed = abs(t[:, None] - t), t - t.min()
    early, late = (breaks[0], breaks[-1]) if len(breaks) else (0, 0)
    columns = {
        "constant": {},
        "linear": {"slope": elapsed},
        "hockey_stick": {"slope": (t - early).clip(0)},
        "plateau": {"slope": (t - early).clip(max=0)},
        "two_slopes": {"slope_before": (t - early).clip(max=0), "slope": (t - early).clip(0)},
        "step": {"step": 1.0 * (t >= early)},
        "two_breaks": {
            "slope_before": (t - early).clip(max=0),
            "slope_between": t.clip(early, late) - early,
            "slope": (t - late).clip(0),
        },
    }[shape] | {"baseline": np.ones(len(t))}
    total = sum(np.outer(x, x) * priors[name].arguments[1] ** 2 for name, x in columns.items())
    v = dict.fromkeys(["baseline_sd", "slope_sd", "year_sd", "year_autocorrelation"], 0) | values
    total += site * (v["baseline_sd"] ** 2 + np.outer(elapsed, elapsed) * v["slope_sd"] ** 2)
    total += v["year_sd"] ** 2 * v["year_autocorrelation"] ** lag
    return total + site * v["sigma"] ** 2 * v.get("autocorrelation", 0.0) ** lag


@pytest.mark.parametrize(("sites", "year_effect"), [(1, False), (3, False), (3, True)])
def test_every_candidate_of_every_shape_has_scipys_evidence(sites, year_effect):
    model = ecobayes.changepoint(table(sites), year_effect=year_effect)
    pilot = model.weighing().pilot
    logs = pilot.density.evaluate(pilot.density.start[None])[2][0]
    y, gaps = model.records.response - model.priors["baseline"].arguments[0], []
    for each, own in zip(pilot.every, pilot.by_shape(logs), strict=True):
        for k in range(0, len(own), 7):
            matrix = covariance(model, pilot.values, each.shape, each.times[k], each.priors)
            prior = np.log(each.mass[k] / (3 if each.shape in ("constant", "linear") else 15))
            gaps.append(own[k] - prior - stats.multivariate_normal(cov=matrix).logpdf(y))
    assert np.ptp(gaps) < 2e-3


def quadrature(weighing, reach):
    """The shapes' probabilities, with autocorrelation normal(0, 0.25); and the log integral."""
    density, (axis, step) = weighing.pilot.density, np.linspace(-reach, reach, 41, retstep=True)
    logp, values, logs, _ = density.evaluate(np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2))
    rho = values[:, density.free.index("autocorrelation")]
    prior = stats.norm.logpdf(rho, 0, 0.25) - density.priors["autocorrelation"].scipy.logpdf(rho)
    shares = special.softmax(logp + prior) @ special.softmax(logs, axis=1)
    exact = [part.sum() for part in weighing.pilot.by_shape(shares)]
    return exact, special.logsumexp(logp) + 2 * np.log(step)


def test_the_shapes_probabilities_match_quadrature():
    weighing = ecobayes.changepoint(simulate(sites=1, years=16, slope=-2, seed=2)).weighing()
    exact, log_integral = quadrature(weighing, 7)
    assert list(weighing.probabilities.values()) == pytest.approx(exact, abs=0.01)
    log_weights = integrate(weighing.pilot.density)[1]
    assert special.logsumexp(log_weights) - np.log(128) == pytest.approx(log_integral, abs=0.05)


@pytest.mark.parametrize("seed", range(6))
def test_a_run_of_high_years_is_weighed_against_a_rise_and_fall(seed):
    """The two have separate peaks, of low and of high autocorrelation."""
    year = np.arange(1990, 2022)
    mass = np.random.default_rng(seed).normal(np.interp(year, [2000, 2010, 2021], [50, 56, 50]))
    weighing = ecobayes.changepoint({"year": year, "mass": mass}).weighing()
    exact, _ = quadrature(weighing, 14)
    assert list(weighing.probabilities.values()) == pytest.approx(exact, abs=0.03)


def test_an_interval_has_its_normal_probability():
    data = table(1)
    model = ecobayes.changepoint(data, shape="constant", **CENSORED)
    graph = model.to_pymc()
    logp = graph.compile_logp(graph.observed_RVs, **PYTHON)({"baseline": 121.0, "sigma_log__": 2.0})
    normal = stats.norm(121, np.exp(2))
    mass = normal.cdf(data["bloom"].fillna(np.inf)) - normal.cdf(data["before"].fillna(-np.inf))
    assert logp == pytest.approx(np.log(mass).sum())


def test_a_held_out_year_has_its_exact_conditional_density():
    held = {
        "sigma": 5,
        "baseline_sd": 8,
        "slope_sd": 0.2,
        "year_sd": 3,
        "year_autocorrelation": 0.4,
    }
    data = simulate(sites=4, years=12, missing=0.2, seed=1)
    model = ecobayes.changepoint(data, shape="linear", priors=held)
    matrix, year = covariance(model, held, "linear", [], model.priors), model.records.year
    y = model.records.response - model.priors["baseline"].arguments[0]

    def logp(rows):
        return stats.multivariate_normal(cov=matrix[rows][:, rows]).logpdf(y[rows])

    far = abs(year - 5) > 1
    expected = logp(far | (year == 5)) - logp(far)
    assert held_out.refitted(model.records, model.priors)[5] == pytest.approx(expected)


def test_a_long_series_holds_out_years_as_scipy_does():
    fit = ecobayes.changepoint(simulate(sites=1, years=100, missing=0.1, seed=1), shape="linear")
    fit = fit.fit(seed=1, chains=1, draws=2000)
    records, draws = fit.model.records, Draws.of(fit, fit.model.records).thinned(1)
    scored, removed = held_out.by_year(draws, fit.model.priors, fit.rng())
    left, t = records.response - draws.at(records.rows)[0], records.time
    matrix = draws["sigma"] ** 2 * draws["autocorrelation"] ** abs(t[:, None] - t)

    def logp(rows):
        return stats.multivariate_normal(cov=matrix[rows][:, rows]).logpdf(left[rows])

    for i in (0, 40, len(t) - 1):
        far = abs(t - t[i]) > 2
        assert scored[0, i] == pytest.approx(logp(far | (t == t[i])) - logp(far))
        assert removed[0, i] == pytest.approx(logp(t > 0) - logp(far))


def test_a_years_effects_are_integrated_out_with_its_groups():
    model = ecobayes.changepoint(table(4), shape="linear", by="kind")
    target, records, rng = model.target(), model.records, np.random.default_rng(0)
    draws = Draws(records, target.results(target.start[None]))
    eta, rows, rho = draws.at(records.rows), records.time == 1986, draws["year_autocorrelation"][0]
    by_group = pd.DataFrame(draws["group_year_effect"].reshape(2, -1), columns=records.years)
    shared = pd.Series(draws["year_effect"][0], records.years)

    def surprise(effects):
        return effects[1986] - rho * (effects[1985] + effects[1987]) / (1 + rho**2)

    group = records.group[rows]
    mean = eta[0, rows] - surprise(shared) - surprise(by_group).to_numpy()[group]
    matrix = draws["year_sd"] ** 2 + draws["group_year_sd"] ** 2 * np.equal.outer(group, group)
    matrix = matrix * (1 - rho**2) / (1 + rho**2) + draws["sigma"] ** 2 * np.eye(len(group))
    expected = stats.multivariate_normal(mean, matrix).logpdf(records.response[rows])
    assert held_out.year_integrated(draws, eta, 1986, 0, rng)[0] == pytest.approx(expected)
