"""Real R, through reticulate."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def rscript(tmp_path):
    if not (program := shutil.which("Rscript")):
        pytest.fail("R is missing") if os.environ.get("CI") else pytest.skip("R is not installed")

    def run(*arguments):
        environment = os.environ | {"RETICULATE_PYTHON": sys.executable, "MPLBACKEND": "Agg"}
        done = subprocess.run(
            [program, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    return run


@pytest.mark.xdist_group("last")
def test_all_four_models(rscript):
    rscript(ROOT / "tests" / "r" / "models.R")


@pytest.mark.xdist_group("last")
def test_the_vignette_knits_with_its_figures(rscript, tmp_path):
    shutil.copy(ROOT / "vignettes" / "from_r.Rmd", tmp_path)
    rscript("-e", "knitr::opts_chunk$set(error = FALSE); knitr::knit('from_r.Rmd')")
    figures = list((tmp_path / "figure").glob("*.png"))
    assert figures
    assert all(figure.name in (tmp_path / "from_r.md").read_text() for figure in figures)
