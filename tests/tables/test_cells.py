import datetime

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ecobayes import DataError, priors
from ecobayes.results import summaries
from ecobayes.tables import dates, values


@pytest.mark.parametrize(
    "written",
    [
        ["2015-04-25", "2015-05-04 00:00:00"],
        ["25/04/2015", "04/05/2015"],
        ["4/25/2015 12:00 AM", "5/4/2015 12:00 AM"],
        ["25.04.2015", "4.5.2015"],
        ["2015/4/25", "2015/5/4"],
        ["25 April 2015", "May 4, 2015"],
        ["2015-04-25T00:00:00+09:00", "2015-05-04T00:00:00-08:00"],
        [datetime.date(2015, 4, 25), datetime.datetime(2015, 5, 4)],
        pd.to_datetime(["2015-04-25", "2015-05-04"]).tz_localize("Pacific/Auckland"),
    ],
)
def test_dates_keep_their_day(written):
    column = pd.Series(written, name="date")
    assert dates.is_dates(column)
    assert dates.dates(column).tolist() == [pd.Timestamp("2015-04-25"), pd.Timestamp("2015-05-04")]


def test_zoned_times_can_be_put_on_one_clock():
    column = pd.Series(["2015-04-25T09:00:00+09:00", "2015-04-25"], name="time")
    assert dates.dates(column, utc=True).nunique() == 1


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (["04/05/2015", "06/05/2015"], "day or the month"),
        (["25/04/2015", "04/25/2015"], "one way"),
        (["25/04/15"], "four-digit year"),
        (["May 2015"], "a day"),
        (["2015-02-30"], "not a date"),
        (["2015-25-04"], "not a date"),
    ],
)
def test_dates_are_never_guessed(written, message):
    with pytest.raises(DataError, match=message):
        dates.dates(pd.Series(written, name="date"))


def test_a_code_is_refused_only_when_it_stands_apart():
    assert values.numbers(pd.Series([800, 999, 1200], name="flow")).tolist() == [800, 999, 1200]
    with pytest.raises(DataError, match="999"):
        values.numbers(pd.Series([8, 999, 12], name="flow"))


def test_numbers_and_text_give_the_same_labels():
    codes, levels = values.encode(
        values.labels(pd.Series([10.0, "9", " 10", "007", "é", "e\u0301"]))
    )
    assert (codes.tolist(), levels) == ([1, 2, 1, 0, 3, 3], ["007", 10, 9, "e\u0301"])


@pytest.mark.parametrize(
    "written",
    [
        "normal(0)",
        "normal(0, -1)",
        "bell(1)",
        "__import__('os')",
        "uniform(-2, -1)",
        "normal(0, inf)",
        0,
        None,
    ],
)
def test_a_prior_that_cannot_be_right_is_refused(written):
    with pytest.raises(ValueError, match="'sigma'"):
        priors.resolve(
            {"sigma": priors.Prior("half_normal", (1,), priors.POSITIVE)}, {"sigma": written}
        )


@pytest.mark.parametrize("name", priors.DISTRIBUTIONS)
def test_pymc_and_scipy_read_a_prior_alike(name):
    import pymc as pm

    distribution = priors.DISTRIBUTIONS[name]
    arguments = (0.3, 1.7, 2.5)[: len(distribution.arguments)]
    twin = getattr(pm, distribution.pymc).dist(
        **dict(zip(distribution.arguments, arguments, strict=True))
    )
    logp = pm.logp(twin, np.float64(0.6)).eval(mode="FAST_COMPILE")
    assert logp == pytest.approx(priors.Prior(name, arguments).scipy.logpdf(0.6), rel=1e-5)


def test_a_prior_is_cut_to_its_domain():
    prior = priors.Prior("normal", (0, 2), priors.POSITIVE)
    assert prior.quantile(0.3) == pytest.approx(stats.halfnorm(0, 2).ppf(0.3))


def test_intervals_are_equal_tailed():
    draws = np.random.default_rng(0).gamma(2, size=(101, 3))
    table = summaries.intervals(draws, 0.87)
    assert np.allclose(
        table[["lower", "median", "upper"]].T, np.quantile(draws, [0.065, 0.5, 0.935], axis=0)
    )
