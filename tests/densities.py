"""Hold a model's PyMC graph and its fast way to a posterior that a test writes with SciPy."""

import numpy as np
import pytest


def fast_way(model, names):
    target = model.target()

    def at(point):
        results = target.results(point[None])
        return target.logp(point)[0], [results[name][0] for name in names]

    assert_right_gradient(target)
    return target.start, at


def pymc_graph(model, names):
    graph = model.to_pymc()
    outputs = graph.replace_rvs_by_values([graph[name] for name in names])
    logps = graph.logp(sum=False)  # NumPy cannot add more than 32 in one operation
    function = graph.compile_fn([*logps, *outputs], inputs=graph.value_vars, mode="FAST_COMPILE")
    start = graph.initial_point()
    ends = np.cumsum([value.size for value in start.values()])

    def at(point):
        parts = zip(start.items(), np.split(point, ends), strict=False)
        values = function({name: part.reshape(v.shape) for (name, v), part in parts})
        return sum(map(np.sum, values[: len(logps)])), values[len(logps) :]

    return np.concatenate(list(start.values()), axis=None), at


def assert_right_gradient(target):
    point = target.start + np.random.default_rng(0).normal(0, 0.3, target.start.size)
    steps = 1e-5 * np.eye(point.size)
    differences = [(target.logp(point + h)[0] - target.logp(point - h)[0]) / 2e-5 for h in steps]
    assert target.logp(point)[1] == pytest.approx(differences, rel=1e-4, abs=1e-4)


def assert_same_posterior(model, textbook, names):
    for way in (fast_way, pymc_graph):
        start, at = way(model, names)

        def flat(point, at=at):
            return np.concatenate(at(point)[1], axis=None)

        gaps = []
        for point in start + np.random.default_rng(0).normal(0, 0.4, (3, start.size)):
            logp, values = at(point)
            jacobian = [
                (flat(point + h) - flat(point - h)) / 2e-5 for h in 1e-5 * np.eye(start.size)
            ]
            gaps.append(logp - textbook(*values) - np.linalg.slogdet(jacobian)[1])
        assert np.ptp(gaps) < 1e-5, way.__name__
