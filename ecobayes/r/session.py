"""The R session that Python runs inside, if there is one."""

import ctypes
import sys


def in_r() -> bool:
    return "rpycall" in sys.modules


def run(code: str) -> None:
    """Run R code, out of reach of the user's own definitions."""
    code = f"try(local({{{code}\nNULL}}, new.env(parent = baseenv())))"
    door = getattr(sys.modules["__main__"], "r", None)
    if (type(door).__module__, type(door).__name__) == ("__main__", "R"):
        door[code]  # type: ignore[index]
        return
    # reticulate's only door is a variable named `r`, which the user has taken. R has its own.
    library = ctypes.PyDLL("R.dll" if sys.platform == "win32" else None)
    library.R_ParseEvalString(code.encode(), ctypes.c_void_p.in_dll(library, "R_BaseEnv"))
