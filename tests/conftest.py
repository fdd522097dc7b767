import os
from pathlib import Path

import matplotlib
import pytest

matplotlib.use("Agg")

REAL_DATA = Path(__file__).parents[2] / "shared" / "data"


def pytest_addoption(parser):
    parser.addoption("--seeds", type=int, default=1, help="seeds for each reference answer")


def pytest_generate_tests(metafunc):
    if "each_seed" in metafunc.fixturenames:
        metafunc.parametrize("each_seed", range(1, metafunc.config.getoption("seeds") + 1))


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which `ecobayes.datasets` then reads too."""
    if not REAL_DATA.is_dir():
        reason = "real data are not in ../shared/data"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ECOBAYES_DATA", str(REAL_DATA))
        yield REAL_DATA


@pytest.fixture(autouse=True)
def close_figures():
    yield
    from matplotlib import pyplot as plt

    plt.close("all")


@pytest.fixture
def compilations(monkeypatch):
    """How much code the models need beyond that of the first."""
    from ecobayes.sampling import cache

    def count(models):
        wanted, load = [], cache.load
        monkeypatch.setattr(cache, "load", lambda *call: (wanted.append(call[:2]), load(*call)))
        models[0].target()
        first = set(wanted)
        for model in models[1:]:
            model.target()
        return len(set(wanted) - first)

    return count
