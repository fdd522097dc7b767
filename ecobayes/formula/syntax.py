"""Split an lme4-style formula into terms made of atoms: column names and function calls.

formulae parses what lies between the atoms. Its own resolver is not used, because it runs the
caller's functions, and takes `a:b` and `b:a` for different terms.
"""

import itertools
import re
from dataclasses import dataclass, field
from typing import Any

from ecobayes.formula import calls
from ecobayes.formula.calls import Call
from ecobayes.formula.tokens import TOKEN
from ecobayes.sampling.memory import uncollected

MOST_CHARACTERS = 5000
MOST_TERMS = 500

type Term = tuple[str, ...]  # atoms; the intercept has none


@dataclass
class Bar:
    """`(terms | by)`."""

    terms: list[Term]
    by: Term
    correlated: bool


@dataclass
class Formula:
    response: str  # empty if it is one-sided
    terms: list[Term] = field(default_factory=list)
    offsets: list[str] = field(default_factory=list)
    bars: list[Bar] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)


def parse(written: str, needs_response: bool = True) -> Formula:
    if not isinstance(written, str):
        raise ValueError("Give the formula as text, such as 'y ~ x + (1 | site)'.")
    sides = _sides(written)
    if len(sides) != 2 or (needs_response and not sides[0].strip()):
        raise ValueError(f"The formula {written!r} must read response ~ predictors.")
    return _parse(written, *sides)


def parse_one_sided(written: str, argument: str) -> Formula:
    """Read '~ x + (1 | site)', with or without its tilde."""
    *left, right = _sides(written) if isinstance(written, str) else [""]
    if len(left) > 1 or "".join(left).strip() or not right.strip():
        raise ValueError(
            f"{argument}={written!r} must be a formula with no response, such as '~ x' or '~ 1'."
        )
    return _parse(written, "", right)


def _sides(written: str) -> list[str]:
    if len(written) > MOST_CHARACTERS:
        raise ValueError(f"The formula has more than {MOST_CHARACTERS:,} characters.")
    written = written.replace("−", "-")
    tildes = [token.start() for token in TOKEN.finditer(written) if token[0] == "~"]
    return [written[i + 1 : j] for i, j in itertools.pairwise([-1, *tildes, len(written)])]


def _parse(written: str, left: str, right: str) -> Formula:
    with uncollected():
        from formulae.parser import ParseError, Parser
        from formulae.scanner import ScanError, Scanner

    reader = _Reader(Formula(left.strip()))
    try:
        parser = Parser(Scanner(reader.skeleton(right)).scan(False))
        tree = parser.parse()
        # A bar outside brackets would take the whole formula with it.
        if not parser.at_end() or tree.operator.kind not in ("PLUS", "MINUS"):
            raise ParseError
        terms = reader.with_intercept(tree)
    except ParseError, ScanError, RecursionError:
        raise ValueError(
            f"Cannot read the formula {written!r}. Check its brackets and signs. Arithmetic goes "
            "inside I(), and a column name with signs in it between backticks."
        ) from None
    formula = reader.formula
    offsets = [term for term in terms if any(map(_is_offset, term))]
    in_bars = [atom for bar in formula.bars for term in [*bar.terms, bar.by] for atom in term]
    if any(len(term) > 1 for term in offsets) or any(map(_is_offset, in_bars)):
        raise ValueError("An offset() is added on its own, not in an interaction or a group term.")
    formula.offsets = [term[0] for term in offsets]
    for atom in [*in_bars, *(atom for term in terms if len(term) > 1 for atom in term)]:
        if calls.read(atom):
            raise ValueError(
                f"{atom} is added on its own, not in an interaction or a group term. For a curve "
                "for each level of a factor, write s(x, by=f)."
            )
    called = {term: call for term in terms if term and (call := calls.read(term[0]))}
    formula.calls = list(called.values())
    formula.terms = [term for term in terms if term not in offsets and term not in called]
    axes = [atom for call in formula.calls for atom in call.numbers]
    if (formula.response,) in formula.terms or formula.response in axes:
        raise ValueError(f"{formula.response!r} is on both sides of the formula.")
    if not formula.terms or not all(bar.terms for bar in formula.bars):
        raise ValueError(f"Part of {written!r} has no terms. Keep the intercept, or add one.")
    return formula


def _is_offset(atom: str) -> bool:
    return bool(re.match(r"offset\s*\(", atom))


def _distinct(terms: list[Term]) -> list[Term]:
    found: dict[frozenset[str], Term] = {}
    for term in terms:
        found.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
    if len(found) > MOST_TERMS:
        raise ValueError(f"The formula has more than {MOST_TERMS} terms.")
    return list(found.values())


def _products(left: list[Term], right: list[Term]) -> list[Term]:
    return _distinct([a + b for a, b in itertools.product(left, right)])


class _Reader:
    def __init__(self, formula: Formula) -> None:
        self.formula = formula
        self.atoms: dict[str, str] = {}  # by their text without spaces

    def skeleton(self, text: str) -> str:
        """The text with each atom as a numbered name."""
        tokens, parts, i = list(TOKEN.finditer(text)), [], 0
        while i < len(tokens):
            first = i
            if tokens[i].lastgroup == "name":
                if i + 1 < len(tokens) and tokens[i + 1][0] == "(":
                    steps = ((t[0] == "(") - (t[0] == ")") for t in tokens[i + 1 :])
                    depths = list(itertools.accumulate(steps))
                    if 0 not in depths:
                        raise ValueError(f"A bracket after {tokens[i][0]!r} is never closed.")
                    i += 1 + depths.index(0)
                key = "".join(token[0].strip("`") for token in tokens[first : i + 1])
                self.atoms.setdefault(key, text[tokens[first].start() : tokens[i].end()])
                parts.append(f"v{list(self.atoms).index(key)}")
            elif tokens[i][0] == ".":
                raise ValueError("A formula cannot use '.' for all columns. List the predictors.")
            else:
                # formulae has no ||, but a comparison binds in the same way.
                spelling = {"^": "**", "||": "==", "==": "?", "[": "?", "{": "?"}
                parts.append(spelling.get(tokens[i][0], tokens[i][0]))
            i += 1
        return " ".join(["1 +", *parts])

    def with_intercept(self, node: Any) -> list[Term]:
        """The terms in R's order: the intercept unless removed, main effects, interactions."""
        return sorted(self.add([()], node), key=len)

    def add(self, terms: list[Term], node: Any, removing: bool = False) -> list[Term]:
        from formulae import expr

        sign = node.operator.kind if isinstance(node, expr.Binary | expr.Unary) else None
        if sign in ("PLUS", "MINUS"):
            if isinstance(node, expr.Binary):
                terms = self.add(terms, node.left, removing)
            return self.add(terms, node.right, removing != (sign == "MINUS"))
        if isinstance(node, expr.Grouping):
            return self.add(terms, node.expression, removing)
        if sign in ("PIPE", "EQUAL_EQUAL") and not removing:
            effects, groupings = self.with_intercept(node.left), self.alone(node.right)
            self.formula.bars += [Bar(effects, by, sign == "PIPE") for by in groupings]
            return terms
        if isinstance(node, expr.Literal) and node.value in (0, 1):
            changed: list[Term] = [()]
            removing = removing != (node.value == 0)
        else:
            changed = self.product(node)
        if removing:
            return [term for term in terms if set(term) not in map(set, changed)]
        return _distinct(terms + changed)

    def alone(self, node: Any) -> list[Term]:
        """The terms of one side of a product, where neither a number nor a bar may stand."""
        from formulae.parser import ParseError

        bars = len(self.formula.bars)
        terms = [term for term in self.add([], node) if term]
        if not terms or len(self.formula.bars) > bars:
            raise ParseError
        return terms

    def product(self, node: Any) -> list[Term]:
        from formulae import expr
        from formulae.parser import ParseError

        if isinstance(node, expr.Variable):
            return [(list(self.atoms.values())[int(node.name.lexeme[1:])],)]
        sign = node.operator.kind if isinstance(node, expr.Binary) else None
        if sign == "STAR_STAR" and isinstance(getattr(node.right, "value", None), int):
            terms = left = self.alone(node.left)
            if len(left) == 1:  # R would drop the power without a word
                raise ValueError(f"Write a power as I({left[0][0]}^{node.right.value}).")
            for _ in range(min(node.right.value, len(left)) - 1):
                terms = _distinct(terms + _products(terms, left))
            return terms
        if sign not in ("COLON", "STAR", "SLASH"):
            raise ParseError
        left, right = self.alone(node.left), self.alone(node.right)
        if sign == "SLASH":
            return _distinct(left + _products([tuple(itertools.chain(*left))], right))
        return _distinct((left + right if sign == "STAR" else []) + _products(left, right))
