"""Spare Python's garbage collector work that frees nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """For imports and compiling, where searching the growing heap takes a sixth of the time."""
    if enabled := gc.isenabled():  # otherwise the user, or another thread, has paused it
        gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
