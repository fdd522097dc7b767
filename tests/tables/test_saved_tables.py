"""Each example file, saved as people save it and read with plain `pandas.read_csv`."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ecobayes
from ecobayes import datasets

# A table; its builder; a column of labels; and a measurement, which each table can carry.
JOBS = {
    "changepoint": (
        lambda: datasets.flowering().assign(size=lambda t: t["elevation"] + 0.5),
        lambda t: ecobayes.changepoint(t, covariates="size"),
        "site",
    ),
    "migration": (
        lambda: datasets.caribou().assign(size=lambda t: t["climate"]),
        lambda t: ecobayes.migration(t, covariates="size"),
        "animal",
    ),
    "regression": (
        lambda: datasets.penguins().assign(size=lambda t: t["bill_length_mm"]),
        lambda t: ecobayes.regression(t, "body_mass_g ~ size + (1 | island)"),
        "island",
    ),
    "occupancy": (
        lambda: datasets.frogs().assign(size=lambda t: t["forest"] + 0.5),
        lambda t: ecobayes.occupancy(t, "heard ~ size + fish", detection="temperature"),
        "pond",
    ),
    "survival": (
        lambda: datasets.warblers().assign(size=lambda t: t["wing"] + 0.25),
        lambda t: ecobayes.survival(t, "~ size + sex"),
        "ring",
    ),
    "rates": (
        lambda: datasets.nests().assign(size=lambda t: t["cover"] + 0.5),
        lambda t: ecobayes.rates(t, groups="region", covariates="size"),
        "region",
    ),
}
pytestmark = pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=pytest.mark.xdist_group(kind)) for kind in JOBS]
)


def csv(table, **options):
    return table.to_csv(index=False, **options)


def with_dates(table, spelling):
    if "timestamp" not in table:
        return csv(table)
    return csv(table.assign(timestamp=pd.to_datetime(table["timestamp"]).dt.strftime(spelling)))


SAME = [
    lambda t: "\ufeff" + csv(t, lineterminator="\r\n"),
    lambda t: csv(t).replace("\n", "\n\n" + "," * (t.shape[1] - 1) + "\n", 3),
    lambda t: csv(t.rename(columns=str.upper)),
    lambda t: csv(t).replace(",", ", "),
    lambda t: csv(t, quoting=1, na_rep="NA"),
    lambda t: t.to_csv(),
    lambda t: csv(t).replace("\n", ",,\n"),
    lambda t: with_dates(t, "%d/%m/%Y %H:%M"),
    lambda t: with_dates(t, "%m/%d/%Y %I:%M %p"),
    lambda t: with_dates(t, "%Y-%m-%dT%H:%M:%SZ"),
]
REFUSED = [
    (lambda t: csv(t, sep=";"), "sep=';'"),
    (lambda t: csv(t, sep=";", decimal=","), "sep=';'"),
    (lambda t: csv(t, sep="\t"), "tabs"),
    (lambda t: csv(t, decimal=","), "decimal=','"),
    (lambda t: "Field season\n" + csv(t), "skiprows"),
    (lambda t: "Field season" + "," * (t.shape[1] - 1) + "\n" + csv(t), "skiprows"),
]


def assert_same_answer(fit, usual, scale=1.0):
    """Within Monte Carlo error, with effects of the measurement scaled."""
    ours, theirs = fit.summary(), usual.summary()
    factor = np.where(ours["parameter"].str.lower().str.contains("size"), scale, 1.0)
    assert (abs(ours["median"] * factor - theirs["median"]) <= 0.2 * theirs["sd"]).all()


def test_a_resaved_file_gives_the_same_data_and_fit(kind):
    read, build, _ = JOBS[kind]
    table = read()
    usual = build(table)
    for save in SAME:
        model = build(pd.read_csv(io.StringIO(save(table))))
        for name in set(usual.data.variables) - {"row_label", "fix_label", "fix_day", "fix_reason"}:
            np.testing.assert_allclose(model.data[name], usual.data[name], atol=1e-9, err_msg=name)
    assert_same_answer(model.fit(seed=1), usual.fit(seed=1))


def test_a_misread_file_is_refused_with_its_cause(kind):
    read, build, _ = JOBS[kind]
    for save, cause in REFUSED:
        with pytest.raises(ecobayes.DataError, match=cause):
            build(pd.read_csv(io.StringIO(save(read()))))


@settings(max_examples=3, deadline=None, derandomize=True, database=None)
@given(
    st.integers(0, 99),
    st.text("é森 $/<'", min_size=1, max_size=4),
    st.sampled_from([1e-3, 25.4, 1e4]),
)
def test_row_order_labels_and_units_do_not_matter(kind, order, prefix, unit):
    read, build, labels = JOBS[kind]
    table = read()
    changed = table.assign(**{labels: "x" + prefix + table[labels], "size": unit * table["size"]})
    fit = build(changed.sample(frac=1, random_state=order)).fit(seed=1)
    assert_same_answer(fit, build(table).fit(seed=1), unit)
