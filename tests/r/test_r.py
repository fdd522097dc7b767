"""Real R, through reticulate."""

import ast
import os
import re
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
@pytest.mark.parametrize("script", ["models.R", "habits.R"])
def test_a_script(rscript, script):
    rscript(ROOT / "tests" / "r" / script)


@pytest.mark.xdist_group("last")
def test_the_examples_of_the_readme_and_the_manual(rscript, tmp_path):
    def blocks(page, language):
        text = (ROOT / page).read_text(encoding="utf-8")
        return "\n".join(re.findall(f"```{language}\n(.*?)```", text, re.DOTALL))

    lines = [in_r(statement) for statement in ast.parse(blocks("README.md", "python")).body]
    lines += [line for line in blocks("docs/r.md", "r").splitlines() if "virtualenv" not in line]
    (tmp_path / "examples.R").write_text("\n".join(lines), encoding="utf-8")
    rscript("examples.R")
    assert (tmp_path / "flowering.html").exists()


def in_r(node):
    """Python's calls, as an R user would type them."""
    match node:
        case ast.Import(names=[module]):
            return f"{module.asname or module.name} <- reticulate::import('{module.name}')"
        case ast.Assign(targets=[ast.Tuple(elts=names)], value=ast.Tuple(elts=values)):
            return "; ".join(f"{n.id} <- {in_r(v)}" for n, v in zip(names, values, strict=True))
        case ast.Assign(targets=[name]):
            return f"{name.id} <- {in_r(node.value)}"
        case ast.Expr():
            return in_r(node.value)
        case ast.Attribute():
            return f"{in_r(node.value)}${node.attr}"
        case ast.Call():
            return f"{in_r(node.func)}({', '.join(map(in_r, [*node.args, *node.keywords]))})"
        case ast.keyword():
            return f"{node.arg} = {in_r(node.value)}"
        case ast.List() | ast.Tuple():
            return f"c({', '.join(map(in_r, node.elts))})"
        case ast.Constant(value=bool()):
            return str(node.value).upper()
    return ast.unparse(node)


@pytest.mark.xdist_group("last")
def test_the_vignette_knits_with_its_figures(rscript, tmp_path):
    shutil.copy(ROOT / "vignettes" / "from_r.Rmd", tmp_path)
    rscript("-e", "knitr::opts_chunk$set(error = FALSE); knitr::knit('from_r.Rmd')")
    figures = list((tmp_path / "figure").glob("*.png"))
    assert len(figures) == 2
    assert all(figure.name in (tmp_path / "from_r.md").read_text() for figure in figures)


@pytest.mark.xdist_group("last")
def test_the_regression_vignette_ends_in_a_table_and_a_figure(rscript, tmp_path):
    shutil.copy(ROOT / "vignettes" / "regression.Rmd", tmp_path)
    rscript("-e", "knitr::opts_chunk$set(error = FALSE); knitr::knit('regression.Rmd')")
    ending = (tmp_path / "regression.md").read_text().rpartition("\n## The table")[2]
    assert re.search(r"\|Gentoo +\|male +\|female +\|difference +\| +8\d\d\|", ending)
    assert "figure/effects" in ending
