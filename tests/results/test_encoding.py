"""Printing to the streams that Windows gives a pipe or a text file."""

import contextlib
import io
import locale
from pathlib import Path

import pytest

import ecobayes
from ecobayes.results.encoding import printable

SAVED = sorted((Path(__file__).parents[1] / "saved").glob("*.nc"))


def piped(thing, encoding):
    stream = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    with contextlib.redirect_stdout(stream):
        print(thing)
    return stream.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_every_print_survives_a_code_page(path):
    fit = ecobayes.load(path)
    model = fit.model
    tables = [fit.summary(name) for name in model.tables() if name not in model.needs_options]
    for encoding in ("cp1252", "cp437"):
        for thing in (model, fit, *(table.to_csv() for table in (fit.check(), *tables))):
            assert "\\u" not in piped(thing, encoding)


def test_symbols_and_labels_are_spelt_as_nearly_as_the_stream_allows():
    nests = ecobayes.datasets.nests()
    model = ecobayes.rates(nests.assign(**{"Třeboň é 鳥": range(48)}), covariates=["Třeboň é 鳥"])
    assert "Trebon é \\u9ce5" in piped(model, "cp1252")
    assert "(1 - mean)" in piped(model, "cp437")
    assert "Třeboň é 鳥" in piped(model, "utf-8")


def test_our_symbols_suit_a_text_file_even_when_the_screen_takes_anything(monkeypatch):
    monkeypatch.setattr(locale, "getpreferredencoding", lambda do_setlocale: "cp1252")
    assert printable("1 − x² ≥ ř") == "1 - x² >= ř"
