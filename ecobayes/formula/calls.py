"""The arguments of s(), ar1() and spatial(), the terms that are written as calls."""

import re
from dataclasses import dataclass, field
from typing import Any

from ecobayes.formula.tokens import TOKEN
from ecobayes.messages import choose, listing, whole_number

OPTIONS = {"s": ("by", "k", "bs", "period"), "ar1": ("shared",), "spatial": ("k", "crs")}
OPEN_BASES, CYCLIC_BASES = ("tp", "ts", "cr", "cs", "ps"), ("cc", "cp")
INSTEAD = {
    "te|ti|t2": "For a surface over a map, write spatial(longitude, latitude). For a curve that "
    "changes with another predictor, write s(x) + s(x, by=z).",
    "bs|ns|cr|lo|gp|hsgp": "For a curve, write s(x).",
    "ar|corAR1|ou": "For serial correlation, write ar1(time | series).",
}


@dataclass
class Call:
    function: str
    numbers: list[str]  # the atoms of its axes; for spatial(), one alone is a geometry
    labels: list[str] = field(default_factory=list)  # the atoms that name an ar1()'s series
    options: dict[str, Any] = field(default_factory=dict)


def read(atom: str) -> Call | None:
    """The call, if the atom is one."""
    if not (match := re.fullmatch(r"(\w+)\s*\((.*)\)", atom, re.DOTALL)):
        return None
    function, given, options = match[1], [], dict[str, Any]()
    for pattern, advice in INSTEAD.items():
        if re.fullmatch(pattern, function):
            raise ValueError(f"A formula cannot call {function}(). {advice}")
    if function not in OPTIONS:
        return None
    for argument in filter(None, _split(match[2], ",")):
        *name, value = _split(argument, "=")
        if not name:
            given.append(value)
        elif name[0] in OPTIONS[function] and len(name) == 1:
            options[name[0]] = value
        else:
            raise ValueError(
                f"In {atom!r}, {function}() has no option {name[0]!r}. It takes "
                f"{listing(OPTIONS[function])}."
            )
    if "k" in options:
        options["k"] = whole_number("k", _number(atom, "k", options["k"]), 3)
    return {"s": _smooth, "ar1": _serial, "spatial": _spatial}[function](atom, given, options)


def _split(text: str, sign: str) -> list[str]:
    """At each `sign` that is outside brackets and quotes."""
    parts, depth, start = [], 0, 0
    for token in TOKEN.finditer(text):
        depth += (token[0] == "(") - (token[0] == ")")
        if token[0] == sign and not depth:
            parts.append(text[start : token.start()].strip())
            start = token.end()
    return [*parts, text[start:].strip()]


def _number(atom: str, name: str, written: str) -> float:
    if not re.fullmatch(r"\d+\.?\d*", written) or not float(written):
        raise ValueError(f"In {atom!r}, {name}= must be a number above zero.")
    return float(written)


def _smooth(atom: str, given: list[str], options: dict[str, Any]) -> Call:
    if len(given) != 1:
        raise ValueError(f"{atom!r} must be a curve along one predictor. {INSTEAD['te|ti|t2']}")
    basis = options.pop("bs", "cc" if "period" in options else "tp").strip("'\"")
    if basis == "re":
        raise ValueError(f"Write {atom!r} as a group: (1 | {given[0]}).")
    options["cyclic"] = choose("bs", basis, OPEN_BASES + CYCLIC_BASES) in CYCLIC_BASES
    if "period" in options:
        options["period"] = _number(atom, "period", options["period"])
        if not options["cyclic"]:
            raise ValueError(f"In {atom!r}, period= needs bs='cc'.")
    return Call("s", given, [], options)


def _serial(atom: str, given: list[str], options: dict[str, Any]) -> Call:
    time, *series = _split("".join(given[:1]), "|")
    if len(given) != 1 or len(series) > 1 or not all([time, *series]):
        raise ValueError(f"Write {atom!r} as ar1(time), or as ar1(time | series).")
    # glmmTMB needs ar1(factor(year) + 0 | site).
    time = re.sub(r"^0\s*\+\s*|\s*(\+\s*0|-\s*1)$", "", time)
    time = re.sub(r"^(?:as\.factor|factor|numFactor)\((.*)\)$", r"\1", time)
    labels = [label for part in series for each in _split(part, "/") for label in _split(each, ":")]
    shared = choose("shared", options.get("shared", "FALSE").upper(), ["TRUE", "FALSE", "T", "F"])
    return Call("ar1", [time], labels, {"shared": shared.startswith("T")})


def _spatial(atom: str, given: list[str], options: dict[str, Any]) -> Call:
    if len(given) > 2:
        raise ValueError(f"Write {atom!r} as spatial(longitude, latitude), or spatial(geometry).")
    if "crs" in options:
        options["crs"] = re.sub(r"^met(re|er)s?$", "m", options["crs"].strip("'\""))
    return Call("spatial", given or ["geometry"], [], options)
