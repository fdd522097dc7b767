import os
from pathlib import Path

import matplotlib
import pytest

matplotlib.use("Agg")

REAL_DATA = Path(__file__).parents[2] / "shared" / "data"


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
