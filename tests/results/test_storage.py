import json
import os
import subprocess
import sys
from pathlib import Path

import arviz as az
import pytest
import xarray as xr

import ecobayes

SAVED = Path(__file__).parents[1] / "saved" / "changepoint_format_1.nc"


@pytest.fixture
def fit():
    return ecobayes.load(SAVED)


def test_a_new_process_gives_the_same_tables_and_predictions(fit):
    show = "f.summary('sites').to_csv() + f.predict(noise=True).to_csv()"
    code = f"import ecobayes; f = ecobayes.load({str(SAVED)!r}); print({show}, end='')"
    output = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert output.stdout == fit.summary("sites").to_csv() + fit.predict(noise=True).to_csv()


def test_an_interrupted_save_leaves_the_old_file_whole(fit, tmp_path, monkeypatch):
    path = tmp_path / "fit.nc"
    fit.save(path)
    before = path.read_bytes()

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit.with_predictive().save(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_a_loaded_fit_saves_over_its_own_file(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    ecobayes.load(tmp_path / "fit.nc").save(tmp_path / "fit.nc")
    xr.testing.assert_identical(ecobayes.load(tmp_path / "fit.nc"), fit)


def test_a_damaged_file_is_refused(fit, tmp_path):
    whole = SAVED.read_bytes()
    value = fit.posterior["slope"].values[0, 0].tobytes()
    for content in (b"", b"site,year", whole[: len(whole) // 2], whole.replace(value, bytes(8))):
        (tmp_path / "bad.nc").write_bytes(content)
        with pytest.raises(ecobayes.DataError, match="damaged"):
            ecobayes.load(tmp_path / "bad.nc")


def test_a_newer_file_is_refused(fit, tmp_path):
    fit.attrs["ecobayes"] = json.dumps(fit.recipe | {"format": 99})
    fit.save(tmp_path / "new.nc")
    with pytest.raises(ecobayes.DataError, match="newer ecobayes"):
        ecobayes.load(tmp_path / "new.nc")


def test_a_missing_file_is_not_called_damaged(tmp_path):
    with pytest.raises(FileNotFoundError):
        ecobayes.load(tmp_path / "absent.nc")


def test_a_plain_or_sliced_tree_is_a_fit_again(fit):
    assert len(ecobayes.load(az.from_netcdf(SAVED, engine="h5netcdf")).summary("sites")) == 3
    assert "Mean trend" in str(fit.sel(draw=slice(0, 50)))
