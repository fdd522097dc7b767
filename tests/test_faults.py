"""Kills, full disks and rival processes, all real."""

import gc
import os
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import examples
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import ecobayes
from ecobayes.sampling import cache
from ecobayes.sampling.target import Callback

pytestmark = pytest.mark.xdist_group("faults")

SAVED = Path(__file__).parent / "saved" / "changepoint_format_1.nc"
# Writing past this size fails as on a full disk, or kills the process if it heeds the signal.
FULL_AT = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.{})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
"""
FAULTS = {"full disk": FULL_AT.format("SIG_IGN"), "kill": FULL_AT.format("SIG_DFL")}


def start(code, folder, **environment):
    return subprocess.Popen(
        [sys.executable, "-B", "-c", "import ecobayes\n" + code],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(Path(ecobayes.__file__).parents[1])} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


@pytest.mark.parametrize("fault", FAULTS)
def test_a_save_that_stops_half_way_leaves_the_old_file_whole(fault, tmp_path):
    (tmp_path / "fit.nc").write_bytes(SAVED.read_bytes())
    code = f"fit = ecobayes.load('fit.nc').with_predictive()\n{FAULTS[fault]}fit.save('fit.nc')"
    process = start(code, tmp_path)
    log = process.communicate()[1]
    assert (tmp_path / "fit.nc").read_bytes() == SAVED.read_bytes()
    if fault == "kill":
        assert process.returncode == -signal.SIGXFSZ
    else:
        assert "OSError" in log
        assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("fault", FAULTS)
def test_a_cache_write_that_stops_half_way_is_never_read(fault, tmp_path):
    code = f"import pathlib\nfrom ecobayes.sampling import cache\n{FAULTS[fault]}"
    process = start(
        code + "cache.write(pathlib.Path('entry'), bytes(50_000)); print('on')", tmp_path
    )
    assert process.communicate()[0] == ("" if fault == "kill" else "on\n")
    assert process.returncode == (-signal.SIGXFSZ if fault == "kill" else 0)
    assert cache.read(tmp_path / "entry") is None


def test_two_processes_compile_at_once_and_a_third_uses_their_code(tmp_path):
    code = """
import sys
fit = ecobayes.regression(ecobayes.simulate.regression(seed=1), 'y ~ x').fit(seed=1)
print(fit.posterior['x'].values.sum(), 'pytensor' in sys.modules)
"""
    rivals = [start(code, tmp_path, ECOBAYES_CACHE=str(tmp_path)) for _ in range(2)]
    outputs = [process.communicate()[0].split() for process in rivals]
    outputs.append(start(code, tmp_path, ECOBAYES_CACHE=str(tmp_path)).communicate()[0].split())
    assert outputs == [[outputs[0][0], compiled] for compiled in ("True", "True", "False")]
    assert len(list((tmp_path / "compiled").iterdir())) == 3  # kernel, likelihood, expansion


def test_many_fits_resume_after_a_kill(tmp_path):
    models = [
        ecobayes.changepoint(ecobayes.simulate.changepoint(sites=1, seed=i)) for i in range(20)
    ]
    (tmp_path / "models").write_bytes(pickle.dumps(models))
    code = "import pickle; ecobayes.fit_many(pickle.load(open('models', 'rb')), folder='.', seed=1)"
    process = start(code, tmp_path)
    while process.poll() is None and len(list(tmp_path.glob("*.nc"))) < 3:
        time.sleep(0.02)
    process.kill()
    process.communicate()
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*.nc")}
    assert 3 <= len(kept) < 20
    resumed = ecobayes.fit_many(models, folder=tmp_path, seed=1)
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    pd.testing.assert_frame_equal(resumed.drop(columns="file"), ecobayes.fit_many(models, seed=1))


def test_finished_fits_leave_nothing_behind():
    def alive():
        gc.collect()
        kinds = (ecobayes.Model, xr.DataTree, Callback)
        return sum(issubclass(type(thing), kinds) for thing in gc.get_objects())

    before = alive()
    for seed in range(3):
        str(ecobayes.changepoint(ecobayes.simulate.changepoint(sites=1, seed=seed)).fit(seed=seed))
    assert alive() <= before
    assert gc.isenabled()


@pytest.mark.parametrize("kind", examples.EXAMPLES)
@pytest.mark.parametrize("asked", [{"draws": 1e9}, {"tune": 1e9}, {"chains": 1e9}])
def test_draws_that_cannot_fit_in_memory_are_refused_before_any_work(kind, asked, monkeypatch):
    model = examples.model(kind)
    monkeypatch.setattr(type(model), "target", None)
    with pytest.raises(ValueError, match=r"would not fit in memory.*Reduce"):
        model.fit(**asked)


def test_exact_draws_have_a_limit_too():
    with pytest.raises(ValueError, match="would not fit in memory"):
        ecobayes.rates(ecobayes.datasets.nests(), pooling="none").fit(draws=1e9)


@pytest.mark.parametrize(
    "build",
    [
        lambda table: ecobayes.regression(table, "y ~ factor(id)"),
        lambda table: ecobayes.regression(table, "y ~ 1 + (1 | id)"),
        lambda table: ecobayes.rates(table, successes="y", unit="id"),
        lambda table: ecobayes.changepoint(table, response="y", time="y2", site="id"),
        lambda table: ecobayes.migration(table, animal="id"),
    ],
)
def test_a_million_levels_are_refused(build):
    rows = np.arange(1_000_000)
    with pytest.raises(ecobayes.DataError, match="1,000,000 labels in column 'id'; the limit"):
        build(pd.DataFrame({"id": rows, "y": rows % 2, "y2": rows % 30}))
