"""Formulas give R's columns, and can run nothing else."""

import json

import numpy as np
import pandas as pd
import pytest

import ecobayes
from ecobayes.formula import design, reading


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    columns = {name: rng.uniform(1, 5, 72) for name in ("y", "x", "z", "body mass", "wing.length")}
    labels = {"f": np.tile(list("abc"), 24), "h": np.repeat(list("pq"), 36)}
    groups = {"site": np.arange(72) // 12, "plot": np.arange(72) // 6 % 2}
    return pd.DataFrame(columns | labels | groups)


def columns(table, formula):
    predictor = ecobayes.regression(table, formula).predictor
    return pd.DataFrame(predictor.design, columns=predictor.names)


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        ("1", "Intercept"),
        ("x * z", "Intercept x z x:z"),
        ("x * z - z:x", "Intercept x z"),
        ("x:z + z:x + x", "Intercept x x:z"),
        ("(x + z + h)^2 - 1", "x z h[p] h[q] x:z x:h[q] z:h[q]"),
        ("(x + z) * (x + z)", "Intercept x z x:z"),
        ("f * h", "Intercept f[b] f[c] h[q] f[b]:h[q] f[c]:h[q]"),
        ("0 + f + h", "f[a] f[b] f[c] h[q]"),
        ("-1 + f:h", "f[a]:h[p] f[b]:h[p] f[c]:h[p] f[a]:h[q] f[b]:h[q] f[c]:h[q]"),
        ("h / x", "Intercept h[q] h[p]:x h[q]:x"),
        ("h / f", "Intercept h[q] h[p]:f[b] h[q]:f[b] h[p]:f[c] h[q]:f[c]"),
        ("factor(plot) + poly(x,2)", "Intercept factor(plot)[1] poly(x,2)[1] poly(x,2)[2]"),
        ("relevel(f,ref='b')", "Intercept relevel(f,ref='b')[a] relevel(f,ref='b')[c]"),
        ("I((x+z)/2) + I(x+z/2)", "Intercept I((x+z)/2) I(x+z/2)"),
        ("I(x^2) + I(x ^ 2) + offset(log(z))", "Intercept I(x^2)"),
    ],
)
def test_terms_expand_as_in_r(table, terms, names):
    assert list(columns(table, f"y ~ {terms}")) == names.split()


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(-x^2)", lambda t: -(t.x**2)),
        ("I(-x**2)", lambda t: -(t.x**2)),
        ("I(2^-x)", lambda t: 2**-t.x),
        ("I(x / 1e3 + .5)", lambda t: t.x / 1000 + 0.5),
        ("scale(x)", lambda t: (t.x - t.x.mean()) / t.x.std(ddof=1)),
        ("scale(x, scale = FALSE)", lambda t: t.x - t.x.mean()),
        ("I(x - mean(x, na.rm = TRUE))", lambda t: t.x - t.x.mean()),
        ("log(x, base = 2)", lambda t: np.log2(t.x)),
        ("np.log(x + 1)", lambda t: np.log1p(t.x)),
        ("sin(2 * pi * x / 12)", lambda t: np.sin(np.pi * t.x / 6)),
        ("I(x > 2 & z < 4)", lambda t: (t.x > 2) & (t.z < 4)),
        ("I(f == 'b')", lambda t: t.f == "b"),
        ("I(!(f %in% c('a', 'b')))", lambda t: t.f == "c"),
        ("I(site %in% c(1, 2))", lambda t: t.site.isin([1, 2])),
        ("ifelse(x > 3, z, 0)", lambda t: t.z * (t.x > 3)),
        ("ifelse(x > 3, 'wet', 'dry')", lambda t: t.x > 3),
        ("pmax(x - 3, 0)", lambda t: (t.x - 3).clip(0)),
        ("`body mass`", lambda t: t["body mass"]),
        ("log(body mass)", lambda t: np.log(t["body mass"])),
        ("wing.length", lambda t: t["wing.length"]),
        ("Body.Mass", lambda t: t["body mass"]),
    ],
)
def test_transforms_have_their_values(table, term, expected):
    assert np.allclose(columns(table, f"y ~ {term}").iloc[:, 1], expected(table))


def test_poly_is_orthonormal_as_in_r():
    table = pd.DataFrame({"x": [1, 2, 3, 4, 5], "y": [2, 1, 4, 3, 7]})
    found = columns(table, "y ~ poly(x, 2)").to_numpy()[:, 1:].T
    assert np.allclose(found, [[-2, -1, 0, 1, 2] / np.sqrt(10), [2, -1, -2, -1, 2] / np.sqrt(14)])
    assert np.allclose(columns(table, "y ~ poly(x, 2, raw = TRUE)").iloc[:, 2], table.x**2)


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("(1 | site) + (1 | f)", {"site": (6, 1, 0), "f": (3, 1, 0)}),
        ("(1 | site/plot)", {"site": (6, 1, 0), "site:plot": (12, 1, 0)}),
        ("(x | site)", {"site": (6, 2, 1)}),
        ("(1 + x + z || site)", {"site": (6, 3, 0)}),
        ("(0 + x | site) + (1 | site)", {"site": (6, 2, 0)}),
        ("(x - 1 | site)", {"site": (6, 1, 0)}),
        ("(f | site)", {"site": (6, 3, 3)}),
    ],
)
def test_group_terms_have_their_levels_effects_and_correlations(table, terms, expected):
    groupings = ecobayes.regression(table, f"y ~ x + {terms}").predictor.groupings
    found = {g.name: (len(g.levels), len(g.terms), len(g.correlations)) for g in groupings}
    assert found == expected


def test_levels_and_transforms_are_frozen(table):
    model = ecobayes.regression(table, "y ~ scale(x) * f + poly(z, 3) + I(x^2 / max(x))")
    spec = json.loads(json.dumps(model.spec))
    rows = reading.read_new(table.iloc[[5]], spec, [])
    assert np.allclose(design.predictor(rows, spec["coding"]).design, model.predictor.design[5])


def test_the_baseline_is_named_and_follows_a_categorical(table):
    assert "Baseline: f = a" in str(ecobayes.regression(table, "y ~ f"))
    table["f"] = pd.Categorical(table["f"], ["c", "unused", "a", "b"])
    assert "Baseline: f = c" in str(ecobayes.regression(table, "y ~ f"))


@pytest.mark.parametrize(
    "term",
    [
        "open('{path}', 'w')",
        "I(open('{path}', 'w'))",
        "np.save('{path}', x)",
        "x.to_csv('{path}')",
        "I((x).to_csv('{path}'))",
        "I([x][0])",
        "{{x}}",
    ],
)
def test_a_formula_calls_only_the_listed_functions(table, term, tmp_path):
    with pytest.raises(ValueError, match=r"cannot call|Cannot read"):
        ecobayes.regression(table, "y ~ " + term.format(path=tmp_path / "made"))
    assert not list(tmp_path.iterdir())


def test_a_saved_recipe_calls_only_the_listed_functions(table, tmp_path):
    model = ecobayes.regression(table, "y ~ log(x)")
    edited = json.dumps(model.recipe()).replace("log(x)", f"open('{tmp_path / 'made'}', 'w')")
    with pytest.raises(ValueError, match="cannot call 'open'"):
        str(type(model).from_recipe(json.loads(edited), model.data))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y + x", "response ~ predictors"),
        ("y ~", "Cannot read"),
        ("y ~ x +", "Cannot read"),
        ("y ~ (x", "Cannot read"),
        ("y ~ x) + z", "Cannot read"),
        ("y ~ x + 2", "Cannot read"),
        ("y ~ x + 1 | site", "Cannot read"),
        ("y ~ x * (1 | site)", "Cannot read"),
        ("y ~ log(x", "never closed"),
        ("y ~ x^2", r"I\(x\^2\)"),
        ("y ~ .", "List the predictors"),
        ("y ~ 0", "no terms"),
        ("y ~ x + y", "on both sides"),
        ("y ~ table", "no column 'table'"),
        ("y ~ x:offset(z)", "on its own"),
        ("y ~ poly(x, 2, 3, 4)", "takes"),
        ("y ~ I(f == 'd')", "names 'd'"),
        ("y ~ (1 | site) + (x | site)", "twice"),
    ],
)
def test_a_wrong_formula_is_explained(table, formula, message):
    with pytest.raises(ValueError, match=message):
        ecobayes.regression(table, formula)
