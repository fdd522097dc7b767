"""Hold both likelihoods, and the presence drawn afterwards, to a sum over every possible past."""

import itertools

import numpy as np
import pandas as pd
import pytest
from densities import assert_same_posterior
from scipy import stats
from scipy.special import expit

import ecobayes
from ecobayes.models.detection import presence

pytestmark = pytest.mark.xdist_group("occupancy")


def enumerated(seen, entry, stay, detection):
    """For one unit: each sequence of presences, and its joint probability with the visits."""
    pasts = np.array(list(itertools.product([0, 1], repeat=len(entry))))
    before = np.column_stack([np.zeros(len(pasts)), pasts[:, :-1]])
    steps = stats.bernoulli.pmf(pasts, np.where(before, stay, entry)).prod(axis=1)
    return pasts, steps * stats.bernoulli.pmf(seen, pasts[..., None] * detection).prod(axis=(1, 2))


def test_presence_given_a_history_is_that_of_enumeration():
    rng = np.random.default_rng(0)
    entry, stay, detection = rng.random(4), rng.random(4), rng.random((4, 2)) / 2
    seen = np.array([[0, 0], [0, 1], [0, 0], [0, 0]], bool)
    pasts, joint = enumerated(seen, entry, stay, detection)
    many = [np.broadcast_to(x, (20_000, *x.shape)) for x in (entry, stay, detection)]
    chance, drawn = presence.given_history(seen, *many, rng)
    assert chance[0] == pytest.approx(joint @ pasts / joint.sum())
    shares = np.bincount(drawn @ [8, 4, 2, 1], minlength=16) / len(drawn)
    assert shares == pytest.approx(joint / joint.sum(), abs=0.012)
    assert (presence.draw(*many, rng) == seen).all(axis=(1, 2)).mean() == pytest.approx(
        joint.sum(), abs=0.006
    )
    pasts, prior = enumerated(0 * seen, entry, stay, 0 * detection)
    assert presence.expected(entry, stay) == pytest.approx(prior @ pasts)


def log_priors(model, named):
    return sum(model.priors[name].scipy.logpdf(value) for name, value in named.items())


@pytest.mark.density
def test_several_seasons_with_gaps():
    table = ecobayes.simulate.occupancy(12, 2, seasons=3, detection=0.7, seed=1)
    table["forest"] = (table["forest"] > 0) + 3.0  # so that some sites are alike, and are pooled
    table["rain"] = table["site"] % 2 * table["season"]
    table.loc[[2, 3, 7, 16, 17], "seen"] = np.nan
    model = ecobayes.occupancy(
        table, "seen ~ forest", season="season", extinction="0 + rain", detection="0 + visit"
    )
    names, grid = list(model.priors), table.to_numpy().reshape(12, 3, 2, -1)
    column = dict(zip(table, np.moveaxis(grid, -1, 0), strict=True))

    def textbook(level, slope, gain, loss, found):
        total = 0
        for seen, forest, rain in zip(
            column["seen"], column["forest"], column["rain"], strict=True
        ):
            entry = expit([level + slope * forest[0, 0], gain, gain])
            stay = np.r_[0, 1 - expit(loss * rain[:2, 0])]
            detection = expit(found * np.array([1, 2])) * ~np.isnan(seen)
            total += np.log(enumerated(np.nan_to_num(seen), entry, stay, detection)[1].sum())
        at_means = level + slope * table["forest"].mean()
        return total + log_priors(
            model, dict(zip(names, [at_means, slope, gain, loss, found], strict=True))
        )

    assert_same_posterior(model, textbook, names)


@pytest.mark.density
def test_a_community():
    table = ecobayes.simulate.occupancy(8, 2, species=3, detection=0.7, seed=2)
    table["forest"] += 5
    model = ecobayes.occupancy(table, "seen ~ forest", species="species")
    scalars = list(model.priors)
    effects = [name.replace("_sd", "_effect") for name in scalars if "_sd" in name]
    seen, forest = table["seen"].to_numpy().reshape(8, 3, 2), table["forest"].to_numpy()[::6, None]

    def textbook(level, slope, level_sd, slope_sd, found, found_sd, levels, slopes, founds):
        level = level + slope * forest.mean()
        psi = expit(level + levels + (slope + slopes) * (forest - forest.mean()))
        visits = stats.bernoulli.pmf(seen, expit(found + founds)[:, None]).prod(axis=2)
        total = np.log(psi * visits + (1 - psi) * ~seen.any(axis=2)).sum()
        total += stats.norm.logpdf(
            [levels, slopes, founds], 0, [[level_sd], [slope_sd], [found_sd]]
        ).sum()
        values = [level, slope, level_sd, slope_sd, found, found_sd]
        return total + log_priors(model, dict(zip(scalars, values, strict=True)))

    assert_same_posterior(model, textbook, scalars + effects)


@pytest.mark.density
def test_survival_with_uneven_intervals_losses_and_age():
    rows = [
        ("1011", 3),
        ("1100", -2),
        ("1100", 4),
        ("10.1", 1),
        ("0101", 2),
        ("1000", 6),
        ("0010", 2),
    ]
    steps = np.array([0.5, 2.0, 1.5])
    model = ecobayes.survival(
        pd.DataFrame(rows, columns=["ch", "freq"]),
        "ch ~ age",
        intervals=steps,
        priors={"survival:Intercept": "normal(0, 2)"},
    )
    names = list(model.priors)

    def textbook(level, slope, found):
        """A sum over the last occasion at which the animal was alive."""
        total = 0
        for history, number in rows:
            first, last = history.index("1"), history.rindex("1")
            end = 3 if number > 0 else last
            phi = [expit(level + slope * steps[first:t].sum()) ** steps[t] for t in range(3)]
            visit = [{"1": expit(found), "0": expit(-found), ".": 1}[c] for c in history]
            chance = sum(
                np.prod(phi[first:t])
                * np.prod(visit[first + 1 : t + 1])
                * (1 - phi[t] if t < end else 1)
                for t in range(last, end + 1)
            )
            total += abs(number) * np.log(chance)
        return total + log_priors(model, dict(zip(names, [level, slope, found], strict=True)))

    assert_same_posterior(model, textbook, names)


@pytest.mark.density
def test_thousands_of_visits_do_not_underflow():
    seen = np.random.default_rng(0).random((3, 3000)) < [[0.5], [0.5], [0]]
    table = pd.DataFrame({"site": np.repeat([1, 2, 3], 3000), "seen": seen.ravel()})
    model = ecobayes.occupancy(table, "seen ~ 1")
    fit = model.fit(seed=1, draws=500)
    assert fit.summary("detection")["mean"][0] == pytest.approx(seen[:2].mean(), abs=0.002)
    assert fit.summary("sites")["mean"].tolist() == [1, 1, 0]
