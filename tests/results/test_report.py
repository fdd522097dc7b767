import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import examples
import pytest

import ecobayes
from ecobayes.results.fit import KINDS

SAVED = Path(__file__).parents[1] / "saved"


def page(fit, folder, **options):
    fit.report(folder / "report.html", **options)
    return (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", KINDS)
def test_the_page_is_whole_and_self_contained(kind, tmp_path):
    saved = SAVED / f"{kind}_format_1.nc"
    fit = ecobayes.load(saved) if saved.exists() else examples.model(kind).fit(seed=1)
    html = page(fit, tmp_path)
    for heading in ("Findings", "Tables", "rows left out", "priors", "Diagnostics", "Methods"):
        assert f"{heading}</h2>" in html
    assert set(re.findall(r'(?:src|href)="([^:"]*)', html)) == {"data"}
    assert ("NOT CONVERGED" in html) == ("NOT CONVERGED" in str(fit))


@pytest.mark.xdist_group("changepoint")
def test_labels_stay_text(tmp_path):
    hostile = "<script>$\\x{{7*7}}$"
    table = ecobayes.simulate.changepoint(sites=6, years=24, seed=1).replace("S1", hostile)
    fit = ecobayes.changepoint(table.rename(columns={"bloom": hostile}), response=hostile).fit(
        seed=1
    )
    html = page(fit, tmp_path)
    assert "<script" not in html
    assert "&lt;script&gt;$\\x{{7*7}}$" in html


def test_animals_locations_are_left_out_unless_asked_for(tmp_path):
    fit = ecobayes.load(SAVED / "migration_format_1.nc")
    private, full = page(fit, tmp_path), page(fit, tmp_path, locations=True)
    for sign in ('alt="herd_year"', 'alt="animals"', "<h3>Ranges", "<h3>Locations"):
        assert sign in full
        assert sign not in private


def test_the_methods_say_what_was_checked_and_no_more(tmp_path):
    fit = ecobayes.load(SAVED / "regression_format_1.nc")
    methods = page(fit, tmp_path).partition("Methods</h2>")[2]
    for cited in ("Martin et al. 2026", "10.21105/joss.09889", "Seyboldt et al. 2026"):
        assert cited in methods
    assert "only split R-hat" in methods
    assert "Every R-hat" not in methods
    assert all(note.detail in methods for note in fit.convergence)
    thinned = page(fit.isel(draw=slice(20)), tmp_path)
    assert f"we kept {20 * fit['posterior'].sizes['chain']} draws" in thinned
    assert "did not pass" in thinned


UNDER_TK = """
import gc, sys
import ecobayes
from matplotlib import pyplot as plt

gc.set_threshold(50, 2, 2)
for path in sys.argv[1:]:
    fit = ecobayes.load(path)
    figure = fit.plot()
    window = figure.canvas.manager.window
    plt.show(block=False)
    window.update()
    assert window.winfo_viewable()
    plt.close(figure)
    del figure, window
    opened, plt.figure = plt.figure, None  # a report opens no window
    fit.report("report.html")
    plt.figure = opened
    assert not plt.get_fignums()
"""


def test_plots_show_and_reports_are_written_under_tk(tmp_path):
    if not shutil.which("xvfb-run"):
        pytest.fail("Xvfb is missing") if os.environ.get("CI") else pytest.skip("needs Xvfb")
    paths = [SAVED / f"{kind}_format_1.nc" for kind in ("changepoint", "rates")]
    done = subprocess.run(
        ["xvfb-run", "-a", sys.executable, "-c", UNDER_TK, *paths],
        cwd=tmp_path,
        env=os.environ | {"MPLBACKEND": "TkAgg"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "main loop" not in done.stderr
