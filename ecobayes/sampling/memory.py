"""Spare the garbage collector and the allocator work that frees nothing for long."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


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


def reuse_freed_memory() -> None:
    """glibc hands large freed blocks back to the system, so each gradient of a large model would
    fault its arrays in again. Freeing one block of up to 32 MB raises its limit (mallopt(3))."""
    np.empty(31 * 2**20, np.uint8)
