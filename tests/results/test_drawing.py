import pytest
from matplotlib import pyplot as plt

from ecobayes.results import drawing


def test_one_panel_can_be_the_users_own():
    figure = plt.figure()
    ax = figure.subfigures(1, 2)[1].subplots()
    assert drawing.panels(ax=ax) == (figure, [ax])
    assert plt.get_fignums() == [figure.number]
    with pytest.raises(ValueError, match="this figure has 3"):
        drawing.panels(3, ax=ax)
    with pytest.raises(TypeError, match="one matplotlib Axes"):
        drawing.panels(ax=figure.subplots(2))
