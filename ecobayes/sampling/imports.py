"""Keep slow imports out of a fit's way."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any


@contextmanager
def postponed(name: str) -> Iterator[None]:
    """An `import name` within the block takes effect only when the module is first used."""

    def withdraw() -> None:
        if sys.modules.get(name) is placeholder:
            del sys.modules[name]

    class Placeholder(ModuleType):
        def __getattr__(self, attribute: str) -> Any:
            withdraw()
            return getattr(importlib.import_module(name), attribute)

    placeholder = Placeholder(name)
    sys.modules.setdefault(name, placeholder)
    try:
        yield
    finally:
        withdraw()
