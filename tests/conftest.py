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
