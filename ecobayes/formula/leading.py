"""R users write the formula first."""

import functools
from collections.abc import Callable
from typing import Any


def formula_may_lead[**P, T](builder: Callable[P, T]) -> Callable[P, T]:
    """Let builder(data, formula) be called as (formula, data), or as (formula, data=data)."""

    @functools.wraps(builder)
    def call(*args: Any, **options: Any) -> T:
        if args and isinstance(args[0], str) and "~" in args[0] and "formula" not in options:
            formula, *rest = args
            if not rest or not isinstance(rest[0], str):
                args, options = tuple(rest), {**options, "formula": formula}
        return builder(*args, **options)

    return call
