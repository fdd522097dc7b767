"""Progress is for a person who is watching, and not for logs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ecobayes.sampling.memory import uncollected

_shown = ContextVar("shown", default=False)


@contextmanager
def showing(asked: bool | None) -> Iterator[bool]:
    """Whether to show progress in this block: by default, in terminals and notebooks."""
    with uncollected():
        from nutpie.sample import in_notebook

    watched = in_notebook() or (sys.stderr and sys.stderr.isatty())
    token = _shown.set(bool(watched if asked is None else asked))
    try:
        yield _shown.get()
    finally:
        _shown.reset(token)


def say(message: str) -> None:
    if _shown.get():
        print(message, file=sys.stderr)
