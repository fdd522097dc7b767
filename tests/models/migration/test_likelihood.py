"""The pieces of the likelihood, against slow and independent versions."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from ecobayes.models.migration import cells, evidence, ramp, second_stage, timing


def herd(departure=120.0, departure_sd=5.0, duration=20.0, duration_cv=0.3):
    return {name: np.array([value]) for name, value in locals().items()}


@pytest.fixture
def track():
    rng = np.random.default_rng(0)
    day = np.sort(rng.choice(60, 25, replace=False)).astype(float)
    share = np.interp(day, [20, 38], [0, 1])
    return day, share[:, None] * [100, 40] + rng.normal(0, 4, (len(day), 2))


def test_the_sketch_is_the_least_squares_ramp(track):
    day, place = track

    def squares(pair):
        design = np.column_stack([np.ones(len(day)), np.interp(day, pair, [0, 1])])
        return np.linalg.lstsq(design, place)[1].sum()

    assert ramp._least_squares(day, place) == min(
        ((a, b) for a in day for b in day if a < b), key=squares
    )


def test_evidence_is_the_stated_model(track):
    day, place = track
    sketch = ramp.Sketch(
        day, place, 20, 38, np.array([[0, 0], [100.0, 40]]), np.array([4, 5.0]), 0.6
    )
    found = evidence.table(sketch, np.arange(12, 26) + 0.5, np.arange(33, 46) + 0.5)
    scatters = np.hypot(sketch.scatters, evidence.LEAST_SCATTER * sketch.distance)

    def ranging(times, offsets, scatter):
        total = 0
        for i in range(len(times)):
            r = 0.6 ** abs(times[i] - times[i - 1]) if i else 0
            total += stats.multivariate_t(r * offsets[i - 1], scatter**2 * (1 - r**2), df=4).logpdf(
                offsets[i]
            )
        return total

    def log_likelihood(leaves, arrives):
        i, j = np.flatnonzero(day < leaves)[-1], np.flatnonzero(day > arrives)[0]
        t, span = day[i + 1 : j] - day[i], day[j] - day[i]
        share = np.interp(day[i + 1 : j], [leaves, arrives], [0, 1])[:, None]
        astray = place[i + 1 : j] - (place[i] + share * (place[j] - place[i]))
        bridge = np.minimum.outer(t, t) - np.outer(t, t) / span
        guess = np.mean(sketch.scatters**2) * (1 - 0.36) + (0.1 * sketch.distance) ** 2 / (
            arrives - leaves
        )
        # An inverse-gamma(1, guess) variance makes a multivariate t with 2 degrees of freedom.
        transit = stats.multivariate_t(shape=guess * np.kron(np.eye(2), bridge), df=2).logpdf(
            astray.T.ravel()
        )
        before = ranging(day[: i + 1], place[: i + 1], scatters[0])
        return before + transit + ranging(day[j:][::-1], (place[j:] - [100, 40])[::-1], scatters[1])

    expected = list(map(log_likelihood, found.departure, found.arrival))
    assert len(expected) > 20
    assert np.allclose(found.weight, special.softmax(expected), rtol=1e-6)


@pytest.mark.parametrize(
    ("mean", "cv", "within"), [(22, 0.25, 1e-3), (10, 0.7, 0.01), (6, 1.0, 0.02)]
)
def test_cell_probabilities_are_normal_times_gamma(mean, cv, within):
    ends = np.r_[np.arange(60) + 0.5, np.inf]
    rows = np.array([[118, 119, -0.5, end, 2.0] for end in ends])
    found = cells.likelihoods(
        herd(duration=mean, duration_cv=cv), cells.index(rows, np.zeros(len(rows))), special.erfc
    )
    departure = np.diff(stats.norm(120, 5).cdf([118, 119]))
    assert np.allclose(
        found / 2 / departure, stats.gamma(cv**-2, scale=mean * cv**2).cdf(ends), atol=within
    )


def test_far_and_open_bins_keep_their_probability():
    rows = np.array([[190, 191, 0, np.inf, 1], [130, np.inf, 0, np.inf, 1], [40, 41, 0, np.inf, 1]])
    found = cells.likelihoods(herd(), cells.index(rows, np.zeros(3)), special.erfc)
    expected = [integrate.quad(stats.norm(120, 5).pdf, *row[:2], epsabs=0)[0] for row in rows]
    assert np.allclose(found, expected, rtol=1e-6, atol=0)


@pytest.mark.parametrize(("departure_sd", "mean", "cv"), [(5, 22, 0.25), (3, 15, 0.9), (15, 3, 1)])
def test_dates_by_which_a_share_has_arrived(departure_sd, mean, cv):
    rng = np.random.default_rng(0)
    left = rng.normal(120, departure_sd, 400_000)
    arrived = left + rng.gamma(cv**-2, mean * cv**2, len(left))
    for share in (0.1, 0.5, 0.9):
        found = timing.reached(herd(120, departure_sd, mean, cv), share)
        assert np.allclose(np.ravel(found), np.quantile([left, arrived], share, axis=1), atol=0.5)


def test_range_draws_are_normal_inverse_wishart():
    rng = np.random.default_rng(0)
    centres, prior = rng.normal(size=(9, 2)) @ [[3, 1], [0, 2]], np.array([[2, 0.5], [0.5, 1]])
    mean, covariance = second_stage._bivariate_normal(np.tile(centres, (40_000, 1, 1)), prior, rng)
    expected = stats.invwishart(3 + 8, prior + 8 * np.cov(centres.T)).mean()
    assert np.allclose(covariance.mean(axis=0), expected, rtol=0.03, atol=0.03)
    assert np.allclose(np.cov(mean.T), expected / 9, rtol=0.05, atol=0.02)
