"""Hold BLAS to one thread: chains use the cores, and sums must not depend on their number."""

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import threadpoolctl

_limits: list[Any] = []
_lock = threading.Lock()


@functools.cache
def _libraries() -> threadpoolctl.ThreadpoolController:
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own)

    # OpenMP's limit belongs to a thread, so another thread could not give it back.
    return threadpoolctl.ThreadpoolController().select(user_api="blas")


@contextmanager
def single_threaded() -> Iterator[None]:
    # Fits in several threads overlap, so the last to finish restores the first one's finding.
    with _lock:
        _limits.append(_libraries().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            _limits.pop().restore_original_limits()
