"""The words and signs that a formula is made of."""

import re

NAME = r"`[^`]+`|(?![\d.]+(?![\w.]))[\w.]+(?:[ ]+[\w.]+)*"
NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\w.])"
TOKEN = re.compile(
    rf"""(?P<text>"[^"]*"|'[^']*')|(?P<number>{NUMBER})|(?P<name>{NAME})"""
    r"|(?P<sign>%in%|%%|\|\||&&|\*\*|[<>=!]=|\S)"
)


def title(atom: str) -> str:
    """As a print or a parameter's name spells it."""
    return " ".join(atom.replace("`", "").split())
