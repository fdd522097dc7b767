"""Names that mean the same in a PyMC model, a fit and its file."""

SAMPLE = ("chain", "draw")
INTERCEPT = "Intercept"
DIVISION_SLASH = "\u2215"


def stored(name: str) -> str:
    """A parameter's name in a model or a posterior, where '/' would mean a group."""
    return name.replace("/", DIVISION_SLASH)


def shown(name: object) -> str:
    return str(name).replace(DIVISION_SLASH, "/")
