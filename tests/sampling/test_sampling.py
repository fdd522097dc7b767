import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import examples
import numpy as np
import pytest
import threadpoolctl
import xarray as xr

import ecobayes
from ecobayes.results import summaries
from ecobayes.sampling import cache, diagnostics
from ecobayes.sampling.effort import Effort
from ecobayes.sampling.native import nuts

pytestmark = pytest.mark.xdist_group("regression")

# No __main__ guard, and nothing on the PATH, so no C compiler.
ENVIRONMENT = os.environ | {"PATH": "", "PYTHONPATH": str(Path(ecobayes.__file__).parents[1])}
SCRIPT = """
import sys
import ecobayes
model = ecobayes.regression(ecobayes.simulate.regression(seed=1), "y ~ x")
"""


def run(folder, code, **environment):
    (folder / "script.py").write_text(SCRIPT + code)
    return subprocess.Popen(
        [sys.executable, folder / "script.py"],
        env=ENVIRONMENT | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def failed(draws, effects=None):
    statistics = xr.Dataset({"diverging": (summaries.SAMPLE, np.zeros(draws.shape, bool))})
    groups = xr.Dataset(
        {} if effects is None else {"site": ((*summaries.SAMPLE, "site_id"), effects)}
    )
    notes = diagnostics.convergence(summaries.scalars({"slope": draws}), groups, statistics)
    return {note.check for note in notes if not note.ok}


def test_made_up_draws_are_judged_rightly():
    rng = np.random.default_rng(0)
    draws, effects = rng.normal(size=(4, 1000)), rng.normal(size=(4, 1000, 3000))
    assert failed(draws, effects) == set()
    assert "r_hat" in failed(draws + np.array([[0], [0], [0], [0.5]]))
    assert {"ess_bulk", "ess_tail"} <= failed(draws[:, :50].repeat(20, axis=1))
    assert "r_hat" in failed(np.full((4, 1000), np.nan))
    effects[0, :, 7] += 1.5
    assert failed(draws, effects) == {"group effects"}


def test_a_poor_fit_warns_and_says_so_in_every_print(tmp_path):
    with pytest.warns(ecobayes.FitWarning, match="did not converge"):
        fit = examples.model("regression").fit(draws=20.0, seed=1.0)
    assert fit.posterior.sizes["draw"] == 20
    fit.save(tmp_path / "poor.nc")
    for printed in (str(fit), fit._repr_html_(), str(ecobayes.load(tmp_path / "poor.nc"))):
        assert "NOT CONVERGED" in printed
        assert "fit(draws=" in printed


@pytest.mark.parametrize("bad_attempts", [1, 99])
def test_the_sampler_tries_harder_within_a_bound(monkeypatch, recwarn, bad_attempts):
    efforts, sample = [], nuts.sample

    def diverging(compiled, effort, **options):
        efforts.append(effort)
        draws, statistics = sample(compiled, effort, **options)
        statistics["diverging"].values[0, 0] |= len(efforts) <= bad_attempts
        return draws, statistics

    monkeypatch.setattr(nuts, "sample", diverging)
    ecobayes.regression(ecobayes.simulate.regression(seed=1), "y ~ x").fit(seed=1)
    assert len(efforts) == min(bad_attempts + 1, 3)
    assert efforts[1].target_accept > efforts[0].target_accept
    assert any(w.category is ecobayes.FitWarning for w in recwarn) == (bad_attempts > 2)


def test_a_script_fits_quietly_with_no_compiler_and_repeats_from_the_cache(tmp_path):
    code = "print(model.fit(seed=1).posterior['x'].values.sum(), 'pytensor' in sys.modules)"
    outputs = [run(tmp_path, code, ECOBAYES_CACHE=str(tmp_path)).communicate() for _ in range(2)]
    (cold, cold_log), (warm, warm_log) = outputs
    assert (cold_log, warm_log) == ("", "")
    assert cold.split() == [warm.split()[0], "True"]
    assert warm.split()[1] == "False"


def test_ctrl_c_stops_sampling_and_returns_no_fit(tmp_path):
    code = "model.fit()\nprint('ready', flush=True)\nmodel.fit(draws=1_000_000)\nprint('returned')"
    # A test run started in the background would pass on its deafness to Ctrl-C.
    listen = "import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"
    process = run(tmp_path, listen + code)
    assert process.stdout.readline() == "ready\n"
    time.sleep(1)
    process.send_signal(signal.SIGINT)
    output, log = process.communicate(timeout=60)
    assert "KeyboardInterrupt" in log
    assert output == ""


def test_a_model_with_no_possible_start_is_refused():
    code = examples.model("regression").target()
    code.start[:] = np.nan
    with pytest.raises(ValueError, match="no values at which the data are possible"):
        nuts.sample(code, Effort(), chains=4, cores=1, rng=np.random.default_rng(1), progress=False)


def test_a_damaged_or_unwritable_cache_only_costs_time(tmp_path):
    entry = tmp_path / "compiled" / "entry"
    cache.write(entry, b"first")
    assert cache.read(entry) == b"first"
    assert entry.stat().st_mode & 0o077 == 0
    entry.write_bytes(entry.read_bytes().replace(b"first", b"worst"))
    assert cache.read(entry) is None
    cache.write(entry / "below a file", b"not kept")
    assert cache.read(entry / "below a file") is None


def test_code_with_a_wrong_gradient_is_not_kept_and_the_fit_falls_back(tmp_path, monkeypatch):
    from ecobayes.sampling.native import graphs

    def halved(inputs, free, outputs, compile=graphs.logp):
        return compile(inputs, free, [*outputs[:-1], outputs[-1] / 2])

    model = ecobayes.regression(ecobayes.simulate.regression(seed=1), "y ~ x")
    usual = model.fit(seed=1).summary()
    monkeypatch.setenv("ECOBAYES_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "_loaded", {})
    monkeypatch.setattr(graphs, "logp", halved)
    with pytest.warns(ecobayes.FitWarning, match="gradient disagrees.*backend='pymc'"):
        fit = model.fit(seed=1)
    assert not list(tmp_path.rglob("*"))
    assert fit.recipe["sampling"]["backend"] == "pymc"
    assert (abs(fit.summary()["mean"] - usual["mean"]) < 0.2 * usual["sd"]).all()


def test_fits_in_threads_give_the_process_back_its_blas_threads():
    examples.fit("regression")
    with threadpoolctl.threadpool_limits(2), ThreadPoolExecutor(3) as pool:
        before = threadpoolctl.threadpool_info()
        list(pool.map(lambda n: examples.model("regression").fit(draws=n), [1500, 3000, 1000] * 2))
        assert threadpoolctl.threadpool_info() == before
