"""The pieces of the likelihood, against slow and independent versions."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from ecobayes.models.migration import bins, second_stage, timing
from ecobayes.models.migration.timing import Timing
from ecobayes.models.migration.tracks import evidence, ramp


def herd(departure=120.0, duration=20.0, departure_sd=5.0, residual_sd=6.0, compensation=0.0):
    values = departure, duration, departure_sd, residual_sd / duration, compensation, duration
    return Timing(*np.array(values, float)[:, None])


def exactly(rows, timing):
    """The weighted probability of bins, from SciPy's normal and gamma."""
    mean, duration, sd, cv, *_ = np.ravel(timing)
    residual = cv * duration
    total = 0
    for first, last, shortest, longest, weight in rows:
        left = np.linspace(first, min(last, first + 100), 5 if last < np.inf else 401)
        days = timing.duration_given(left)[0]
        below = stats.gamma.cdf(
            [[shortest], [longest]], (days / residual) ** 2, 0, residual**2 / days
        )
        density = stats.norm.pdf(left, mean, sd) * (below[1] - below[0])
        total += weight * integrate.simpson(density, x=left)
    return total


def as_fitted(rows, timing):
    return bins.likelihoods(bins.merged(rows, np.zeros(len(rows), int)), timing).sum()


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

    def log_likelihood(leaves, arrives, shape):
        i, j = np.flatnonzero(day < leaves)[-1], np.flatnonzero(day > arrives)[0]
        t, span = day[i + 1 : j] - day[i], day[j] - day[i]
        share = np.interp(day[i + 1 : j], [leaves, arrives], [0, 1])[:, None]
        share = shape(share) if arrives - leaves >= 10 else share
        astray = place[i + 1 : j] - (place[i] + share * (place[j] - place[i]))
        bridge = np.minimum.outer(t, t) - np.outer(t, t) / span
        guess = np.mean(sketch.scatters**2) * (1 - 0.36) + (0.1 * sketch.distance) ** 2 / (
            arrives - leaves
        )
        # An inverse-gamma(1, guess) variance makes a multivariate t with 2 degrees of freedom.
        transit = stats.multivariate_t(shape=guess * np.kron(np.eye(2), bridge), df=2).logpdf(
            astray.T.ravel()
        )
        # Its variance is in effect no less than that of steps in a range.
        squares = (astray * np.linalg.solve(bridge, astray)).sum()
        below = min((guess + squares / 2) / (1 + len(t)) / np.mean(scatters**2 * (1 - 0.36)), 1)
        transit += len(t) * (np.log(below) + 1 - below)
        before = ranging(day[: i + 1], place[: i + 1], scatters[0])
        return before + transit + ranging(day[j:][::-1], (place[j:] - [100, 40])[::-1], scatters[1])

    pairs = list(zip(found.departure, found.arrival, strict=True))
    shapes = (lambda share: share, stats.beta(2, 2).cdf)
    expected = [[log_likelihood(*pair, shape) for pair in pairs] for shape in shapes]
    by_shape = found.likelihood / found.likelihood.sum(axis=1, keepdims=True)
    assert len(pairs) > 20
    assert np.allclose(by_shape, special.softmax(expected, axis=1), rtol=1e-6)


HERDS = [herd(), herd(125, 24, 4, 12, -0.3), herd(112, 32, 10, 3, 1), herd(118, 26, 3, 4, 0.5)]


@pytest.mark.parametrize("timing", HERDS)
@pytest.mark.parametrize("error", [0.3, 1.5, 3, 10])
def test_merged_bins_keep_a_tracks_likelihood(timing, error):
    left, came = (grid.ravel() + 0.5 for grid in np.mgrid[106:137, 130:161])
    weight = special.softmax(-((left - 121.3) ** 2 + (came - 145) ** 2) / (2 * error**2))
    rows = np.column_stack([left - 0.5, left + 0.5, came - left - 0.5, came - left + 0.5, weight])
    rows = rows[(came >= left) & (weight > 1e-4 * weight.max())]
    assert as_fitted(rows, timing) == pytest.approx(exactly(rows, timing), rel=0.03)


@pytest.mark.parametrize("timing", HERDS)
def test_open_bins_keep_their_probability(timing):
    day = np.arange(90, 140.0)
    for rows in (
        [[121, 122, 19, np.inf, 0.6], [122, 123, 18, np.inf, 0.4]],
        [[123, np.inf, 0, np.inf, 1]],
        [[first, first + 1, 0, 146 - first, 1] for first in day],
        [[first, first + 1, 143 - first, 144 - first, 1] for first in day[day < 126]],
    ):
        assert as_fitted(np.array(rows), timing) == pytest.approx(exactly(rows, timing), rel=0.03)


@pytest.mark.parametrize("herd", [herd(), herd(120, 15, 3, 13), herd(120, 60, 20, 3, 1)])
def test_dates_by_which_a_share_has_arrived(herd):
    rng = np.random.default_rng(0)
    left = rng.normal(herd.departure, herd.departure_sd, 400_000)
    days = np.maximum(herd.duration - herd.compensation * (left - herd.departure), 1)
    sd = herd.duration_cv * herd.duration
    arrived = left + rng.gamma((days / sd) ** 2, sd**2 / days)
    summary = herd._asdict() | {"arrival": herd.departure + herd.duration}
    summary["arrival_sd"] = timing.variances(herd)["arrival"] ** 0.5
    drawn = herd.take(np.zeros(len(left), int)).draw(rng)
    for share in (0.1, 0.5, 0.9):
        expected = np.quantile([left, arrived], share, axis=1)
        assert np.allclose(np.ravel(timing.reached(summary, share)), expected, atol=0.5)
        assert np.quantile(drawn["arrival"], share) == pytest.approx(expected[1], abs=0.5)


def test_range_draws_are_normal_inverse_wishart():
    rng = np.random.default_rng(0)
    centres, prior = rng.normal(size=(9, 2)) @ [[3, 1], [0, 2]], np.array([[2, 0.5], [0.5, 1]])
    mean, covariance = second_stage._bivariate_normal(np.tile(centres, (40_000, 1, 1)), prior, rng)
    expected = stats.invwishart(3 + 8, prior + 8 * np.cov(centres.T)).mean()
    assert np.allclose(covariance.mean(axis=0), expected, rtol=0.03, atol=0.03)
    assert np.allclose(np.cov(mean.T), expected / 9, rtol=0.05, atol=0.02)
