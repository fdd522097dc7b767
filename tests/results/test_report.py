import re
from pathlib import Path

import pytest

import ecobayes
from ecobayes.results.fit import KINDS

SAVED = Path(__file__).parents[1] / "saved"


def page(fit, folder, **options):
    fit.report(folder / "report.html", **options)
    return (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", KINDS)
def test_the_page_is_whole_and_self_contained(kind, tmp_path):
    fit = ecobayes.load(SAVED / f"{kind}_format_1.nc")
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
