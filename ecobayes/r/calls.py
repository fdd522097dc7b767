"""What R users need, so that `reticulate::import("ecobayes")` is all they type.

R chooses methods by an object's Python class. So under R our functions and modules get classes of
their own, and every conversion hangs on those, or on Fit and Model: no other package meets one.
"""

import functools
import inspect
import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from ecobayes.maths import Array
from ecobayes.messages import FitWarning
from ecobayes.r import session

USUAL_LINKS = {"gaussian": "identity", "t": "identity", "binomial": "logit"}


class Module(ModuleType):
    pass


class Function:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        functools.update_wrapper(self, function)

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self.function(*args, **options)


def set_up(package: ModuleType) -> None:
    """Under R, mark the package's public functions and teach R how to call them."""
    if not session.in_r():
        return
    _mark(package)
    files = [Path(__file__).with_name(name) for name in ("frames.R", "calls.R")]
    session.run("\n".join(file.read_text("utf-8") for file in files))
    # Every call from R has the same Python line, so the default would show each warning once.
    warnings.filterwarnings("always", category=FitWarning)


def _mark(module: ModuleType) -> None:
    module.__class__ = Module
    for name in getattr(module, "__all__", dir(module)):
        member = getattr(module, name)
        if inspect.isfunction(member) and not name.startswith("_"):
            setattr(module, name, Function(member))
        elif inspect.ismodule(member) and member.__name__ == f"{module.__name__}.{name}":
            _mark(member)


def call(
    function: Callable[..., Any], args: Sequence[Any], options: Mapping[str, Any], link: str | None
) -> dict[str, Any]:
    """The result, and the warnings, which wait: an R handler that jumped out of Python would crash.

    `link` is that of an R family object, such as binomial(link = "cloglog").
    """
    options, usual = dict(options), warnings.showwarning
    said: list[str] = []
    if link and "link" in inspect.signature(function).parameters:
        options.setdefault("link", link)
    elif link and link != USUAL_LINKS.get(options["family"], "log"):
        raise ValueError(f"This model has no {link} link for the family {options['family']!r}.")

    def show(message: Warning | str, category: type[Warning], *args: Any, **kwargs: Any) -> None:
        if issubclass(category, FitWarning):
            said.append(str(message))
        else:
            usual(message, category, *args, **kwargs)

    warnings.showwarning = show
    try:
        return {"value": function(*args, **options), "warnings": said}
    finally:
        warnings.showwarning = usual


def pixels(figure: Any) -> Array:
    """A figure as an image for R's graphics device. pyplot lets go of it."""
    from matplotlib import pyplot as plt

    png = io.BytesIO()
    figure.savefig(png, format="png")
    plt.close(figure)
    png.seek(0)
    return plt.imread(png).astype(float)
