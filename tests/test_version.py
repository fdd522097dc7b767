import importlib.metadata

import ecobayes


def test_the_version_is_the_installed_one():
    assert ecobayes.__version__ == importlib.metadata.version("ecobayes")
