from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import ecobayes
from ecobayes.models.model import Model

pytestmark = pytest.mark.xdist_group("changepoint")


@pytest.fixture
def tables():
    names = ["oak", "../é/$x", "OAK"]
    return {name: ecobayes.simulate.changepoint(sites=1, seed=i) for i, name in enumerate(names)}


def run(tables, **options):
    return ecobayes.fit_many(tables, builder=ecobayes.changepoint, **({"seed": 1} | options))


def test_one_failure_does_not_stop_the_rest(tables):
    tables["OAK"] = tables["OAK"].head(3)
    whole = pd.concat(tables, names=["species"]).reset_index("species")
    with pytest.warns(ecobayes.FitWarning, match="1 of 3 fits"):
        stacked = run(whole.groupby("species", sort=False), table="shapes")
    assert stacked["name"].tolist() == 7 * ["oak"] + 7 * ["../é/$x"] + ["OAK"]
    assert stacked["converged"].tolist() == 14 * [True] + [False]
    assert "Too few rows" in stacked["error"].iloc[-1]


def test_a_folder_resumes_and_never_reuses_what_changed(tables, tmp_path, monkeypatch):
    sampled, sample, stop_after = [], Model.sample, [2]

    def counting(model, **options):
        if len(sampled) in stop_after:
            raise KeyboardInterrupt
        sampled.append(model)
        return sample(model, **options)

    def fitted(**options):
        sampled.clear()
        run(tables, folder=tmp_path, **options)
        return len(sampled)

    monkeypatch.setattr(Model, "sample", counting)
    with pytest.raises(KeyboardInterrupt):
        fitted()
    stop_after.clear()
    assert [fitted(), fitted()] == [1, 0]
    files = sorted(tmp_path.iterdir())
    assert len(files) == 3
    files[0].write_bytes(b"damaged")
    assert fitted() == 1
    pd.testing.assert_frame_equal(run(tables, folder=tmp_path).drop(columns="file"), run(tables))
    tables["oak"].loc[0, "bloom"] += 0.001
    assert [fitted(), fitted(draws=900)] == [1, 3]


def test_threads_and_a_dask_cluster_give_the_same_table(tables):
    from distributed import Client

    models = {name: ecobayes.changepoint(table) for name, table in tables.items()}
    usual = ecobayes.fit_many(models, seed=1)
    with ThreadPoolExecutor(2) as threads:
        pd.testing.assert_frame_equal(ecobayes.fit_many(models, seed=1, executor=threads), usual)
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as dask:
        stacked = ecobayes.fit_many(models, seed=1, executor=dask.get_executor())
    pd.testing.assert_frame_equal(stacked, usual)


@pytest.mark.parametrize("column", ["name", "error", "converged", "file"])
def test_a_users_column_with_one_of_our_names_is_kept(column):
    nests = ecobayes.simulate.rates(group_sd=0.6, slope=0.4, seed=1).rename(columns={"x": column})
    model = ecobayes.rates(nests, groups="group", covariates=column)
    stacked = ecobayes.fit_many({"one": model}, table="units", seed=1)
    assert stacked[f"{column}_"].tolist() == nests[column].tolist()
    ours = stacked[["name", "converged", "error"]].drop_duplicates()
    assert ours.values.tolist() == [["one", True, ""]]
