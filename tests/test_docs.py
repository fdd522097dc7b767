"""The vignettes, the manual's examples and the docstrings, with the real sampler."""

import inspect
import re
import runpy
from pathlib import Path

import pytest

import ecobayes

ROOT = Path(__file__).parents[1]
SHARED = re.compile(r"ecobayes\.(files|tables)")
# Each vignette runs beside the tests of its model, which have compiled most of what it needs.
GROUPS = {"first_fit": "changepoint", "lilac": "changepoint", "going_further": "regression"}
VIGNETTES = [
    pytest.param(
        path, id=path.stem, marks=pytest.mark.xdist_group(GROUPS.get(path.stem, path.stem))
    )
    for path in sorted(ROOT.glob("vignettes/*.py"))
]


@pytest.mark.filterwarnings("ignore:.*that the fit has not seen")
@pytest.mark.parametrize("path", VIGNETTES)
def test_a_vignette_runs_and_saves_a_figure(path, request, tmp_path, monkeypatch):
    source = path.read_text(encoding="utf-8")
    assert source.startswith("# %%")
    assert re.search("your (own )?(table|tracks|data|fixes)", source, re.IGNORECASE)
    if re.search(r"^[^#]*datasets\.(lilac|elk)\(", source, re.MULTILINE):
        request.getfixturevalue("real_data")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(path), run_name="__main__")
    assert list(tmp_path.glob("*.png"))


@pytest.mark.xdist_group("last")
@pytest.mark.filterwarnings("ignore:The estimate for 'line' is unreliable")
@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/priors.md",
        "docs/comparing.md",
        "docs/rates.md",
        "docs/regression.md",
        "docs/after_the_fit.md",
    ],
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL
    )
    assert blocks
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks), {})


def test_every_public_name_has_an_example():
    public = {name: getattr(ecobayes, name) for name in ecobayes.__all__}
    for module in (public.pop("datasets"), public.pop("simulate")):
        functions = inspect.getmembers(module, inspect.isfunction)
        ours = [f for name, f in functions if name[0] != "_" and not SHARED.search(f.__module__)]
        public |= {f"{module.__name__}.{function.__name__}": function for function in ours}
    methods = "summary plot predict residuals check draws report with_predictive save model recipe"
    methods += " convergence"
    public |= {name: getattr(ecobayes.Fit, name) for name in methods.split()}
    public |= {name: getattr(ecobayes.Model, name) for name in ("fit", "to_pymc")}
    assert [name for name, thing in public.items() if ">>>" not in (thing.__doc__ or "")] == []


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_index_lists_every_public_name():
    index = (ROOT / "docs" / "index.md").read_text(encoding="utf-8")
    tables = inspect.getmembers(ecobayes.datasets, inspect.isfunction)
    names = [f"ecobayes.{name}" for name in ecobayes.__all__]
    names += [f"simulate.{name}" for name in ecobayes.simulate.__all__]
    names += [f"datasets.{n}" for n, f in tables if n[0] != "_" and "datasets" in f.__module__]
    methods = {name: it for name, it in vars(ecobayes.Fit).items() if name[0] != "_"}
    names += [f"Fit.{name}" for name, it in methods.items() if ">>>" in str(it.__doc__)]
    assert [name for name in names if f"`{name}`" not in index] == []
