"""Tables as users bring them."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import ecobayes

FORMULA = "y ~ x + (1 | site)"


def simulated(family="gaussian"):
    return ecobayes.simulate.regression(60, 6, family=family, seed=1)


def changed(table, column, value, row=3):
    table = table.astype({column: object if isinstance(value, str) else float})
    table.loc[row, column] = value
    return table


@pytest.mark.parametrize(
    "mess",
    [
        lambda t: t.sample(frac=1, random_state=1),
        lambda t: t.reindex(range(-3, 70)),
        lambda t: t.assign(notes=None, x=t.x.map(" {!r} ".format), site=t.site.astype(float)),
        lambda t: t.rename(columns=str.upper).convert_dtypes(),
        lambda t: t.set_index("site"),
    ],
)
def test_a_messy_table_gives_the_sampler_the_same_numbers(mess):
    clean, messy = (
        ecobayes.regression(table, FORMULA, family="poisson").target()
        for table in (simulated("poisson"), mess(simulated("poisson")))
    )
    point = np.random.default_rng(0).normal(size=clean.start.size)
    assert np.allclose(clean.logp(point)[1], messy.logp(point)[1], rtol=1e-9)


def test_only_rows_that_miss_a_column_in_use_are_left_out():
    table = changed(changed(simulated(), "x", np.nan), "site", np.nan, row=7).assign(unused=np.nan)
    model = ecobayes.regression(table, FORMULA)
    assert "Left out 2 of 60 rows" in str(model)
    assert list(model.table.index) == [row for row in range(60) if row not in (3, 7)]


@pytest.mark.parametrize(
    ("family", "column", "value", "cause"),
    [
        ("gaussian", "x", -9999, "code means missing"),
        ("gaussian", "y", np.inf, "not finite"),
        ("gaussian", "x", "1,5", "decimal"),
        ("poisson", "y", -1, "negative"),
        ("poisson", "y", 1.5, "whole number"),
        ("bernoulli", "y", 2, "0 or 1"),
        ("binomial", "y", 21, "more than the trials"),
        ("gamma", "y", 0, "above zero"),
        ("lognormal", "y", -1, "above zero"),
        ("beta", "y", 1, "strictly between"),
    ],
)
def test_an_impossible_value_is_named_with_its_row(family, column, value, cause):
    table, trials = changed(simulated(family), column, value), {"binomial": "trials"}.get(family)
    with pytest.raises(ecobayes.DataError, match=f"'{column}'.*row 3.*{cause}"):
        ecobayes.regression(table, FORMULA, family=family, trials=trials)


@pytest.mark.parametrize(
    ("formula", "extra", "cause"),
    [
        ("y ~ x + z", lambda t: 1, "'z' is constant"),
        ("y ~ x + z", lambda t: "a", "'z' is constant"),
        ("y ~ x + z", lambda t: 2 * t.x + 1, "'z' is collinear with 'x'"),
        ("y ~ 0 + x + z", lambda t: 2 * t.x, "'z' is collinear with 'x'"),
        ("y ~ z", lambda t: 2 * t.y + 1, "exactly"),
        ("z ~ x", lambda t: 1, "one value"),
        ("y ~ offset(log(z))", lambda t: t.index, "row 0.*exposure"),
        ("y ~ x + (1 | z)", lambda t: 1, "one level"),
        ("y ~ x + (1 | z)", lambda t: t.index, "one row for each level"),
        ("y ~ x + (1 | z)", lambda t: ["North", "north"] * 30, "only by case"),
        ("y ~ factor(z)", lambda t: t.index, "Too few rows"),
        ("z ~ x + (1 | site)", lambda t: t.site**2, "does not vary within any level of 'site'"),
        ("z ~ x + (1 | site)", lambda t: t.x + t.site**2, "and 'site' give 'z' exactly"),
        ("y ~ z", lambda t: 20150420 + t.index % 9, "a date written as a number"),
        ("y ~ z", lambda t: pd.to_timedelta(t.index, "h"), "durations"),
        ("y ~ z", lambda t: pd.date_range("2020-01-01", periods=60), "holds dates"),
        ("y ~ z", lambda t: ["04/05/2015", "13/05/2015"] * 30, "holds dates"),
    ],
)
def test_a_model_that_the_rows_cannot_determine_is_refused(formula, extra, cause):
    with pytest.raises(ecobayes.DataError, match=cause):
        ecobayes.regression(simulated().assign(z=extra), formula)


def test_na_after_a_comma_and_a_space_is_not_a_level():
    table = simulated().assign(sex=[" f", " m", " NA"] * 20)
    assert ecobayes.regression(table, "y ~ sex").predictor.names == ["Intercept", "sex[m]"]


def test_every_way_to_give_trials_is_the_same():
    table = simulated("binomial").assign(failures=lambda t: t.trials - t.y)
    for formula, trials in [
        ("y ~ x", "trials"),
        ("y ~ x", 20.0),
        ("cbind(y, trials - y) ~ x", None),
        ("cbind(y, failures) ~ x", None),
    ]:
        response = ecobayes.regression(table, formula, family="binomial", trials=trials).response
        assert (response.y == table.y).all()
        assert (response.known["trials"] == 20).all()


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), ("FALSE", "TRUE"), ("0", "1")])
def test_a_binary_response_may_have_labels(labels):
    table = simulated("bernoulli")
    model = ecobayes.regression(
        table.assign(y=np.array(labels)[table.y]), "y ~ x", family="bernoulli"
    )
    assert (model.response.y == table.y).all()


def test_a_builder_keeps_no_link_to_the_table():
    table = simulated()
    model = ecobayes.regression(table, FORMULA)
    before = model.data.copy(deep=True)
    table.loc[:, "x"] = 0.0
    xr.testing.assert_equal(model.data, before)


def test_a_new_formula_or_prior_needs_no_compilation(compilations):
    birds = ecobayes.datasets.penguins()
    priors = {"sex[male]": "normal(0, 1)", "sigma": "gamma(2, 0.01)", "Intercept": "cauchy(0, 1e4)"}
    models = [
        ecobayes.regression(simulated(), "y ~ 1 + (1 | site)"),
        ecobayes.regression(simulated(), "y ~ poly(x, 3) + offset(x) + (x | site)"),
        ecobayes.regression(birds, "body_mass_g ~ species * sex + (1 | year)", priors=priors),
    ]
    assert compilations(models) == 0


@pytest.mark.parametrize(
    ("family", "response", "named"),
    [
        ("bernoulli", lambda t: t.x > 0.2, "'x' can predict the response without error in 60"),
        ("bernoulli", lambda t: t.y * (t.site != 4), r"'factor(site)[4]' can"),
        ("poisson", lambda t: (t.y + 1) * (t.site != 4), "error in 10 rows"),
        ("bernoulli", lambda t: t.index // 6 % 2, None),
    ],
)
def test_separation_is_pointed_out(family, response, named):
    table = simulated(family).assign(y=response)
    formula = "y ~ x" if "'x'" in (named or "") else "y ~ x + factor(site)"
    notes = ecobayes.regression(table, formula, family=family).notes
    assert [named in note.detail for note in notes] == ([True] if named else [])


def test_predictors_that_nearly_sum_to_a_constant_are_pointed_out():
    table = simulated().assign(sand=np.arange(60) % 7, year=np.arange(60) + 1960)
    table["mud"] = (100 - table.sand - table.x).round(1)
    assert "determine 'x', 'sand', 'mud'" in str(ecobayes.regression(table, "y ~ x + sand + mud"))
    assert not ecobayes.regression(table, "y ~ x * year + I(year^2)").notes
