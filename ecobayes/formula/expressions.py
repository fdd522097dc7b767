"""Work out a formula's atoms, such as `log(mass / 1000)`, over a table.

Python's parser reads the text, and only the nodes and functions listed here are followed. Nothing
is ever passed to `eval`, so neither a formula nor a saved fit can run other code.
"""

import ast
import inspect
import operator
from collections.abc import Callable, Collection, Iterator
from functools import reduce
from typing import Any, Literal

import numpy as np
import pandas as pd

from ecobayes.formula.tokens import TOKEN
from ecobayes.messages import DataError, listing, whole_number
from ecobayes.tables import dates, missing, values

SPELLINGS = {"^": "**", "%%": "%", "%in%": "in", "!": "not", "TRUE": "True", "FALSE": "False"}
SPELLINGS |= {"&": "and", "&&": "and", "|": "or", "||": "or", "True": "True", "False": "False"}
CONSTANTS = {"pi": np.pi, "np.pi": np.pi, "T": True, "F": False}  # a column of that name wins
ARITHMETIC = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide}
ARITHMETIC |= {ast.Pow: np.power, ast.Mod: np.mod}
ORDER = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
ORDER |= {ast.Eq: operator.eq, ast.NotEq: operator.ne}
ELEMENTWISE: dict[str, Callable[..., Any]] = {
    name: getattr(np, name)
    for name in "log2 log10 log1p exp sqrt abs sin cos tan asin acos atan floor".split()  # noqa: SIM905
}
ELEMENTWISE |= {"ceiling": np.ceil, "offset": np.positive, "as.numeric": np.positive}
ELEMENTWISE |= {"as.integer": np.trunc, "qlogis": lambda p: np.log(p / (1 - p))}
ALIASES = {"as.factor": "factor", "C": "factor", "as.character": "factor", "logit": "qlogis"}
METHODS = ("I", "c", "cbind", "center", "factor", "ifelse", "log", "max", "mean", "median", "min")
METHODS += ("pmax", "pmin", "poly", "relevel", "round", "scale", "sd")  # type: ignore[assignment]
MOST_DEGREE = 10

# What is wanted of a column: its values; only its labels; its labels, asked for as a factor's; or
# numbers, even if it holds dates.
type Use = Literal["value", "label", "factor", "number"]
USES: dict[str, Use] = {"factor": "factor", "relevel": "factor"}
USES |= {"as.numeric": "number", "as.integer": "number"}


def _tree(atom: str) -> tuple[ast.expr, list[str]]:
    """The atom's syntax tree, in which the name `n3` stands for the fourth name in the list."""
    parts: list[str] = []
    names: list[str] = []
    for token in TOKEN.finditer(atom):
        if token.lastgroup == "name" and token[0] not in SPELLINGS:
            parts.append(f"n{len(names)}")
            names.append(token[0].strip("`"))
        elif token.lastgroup == "text":
            parts.append(repr(token[0][1:-1]))
        else:
            parts.append(SPELLINGS.get(token[0], "?" if token[0] == "#" else token[0]))
    try:
        return ast.parse(" ".join(parts), mode="eval").body, names
    except SyntaxError, RecursionError, MemoryError:
        raise ValueError(f"Cannot read {atom!r} in the formula.") from None


def _function(node: ast.Call, names: list[str], atom: str) -> str:
    written = names[int(node.func.id[1:])] if isinstance(node.func, ast.Name) else atom
    name = ALIASES.get(written, written.removeprefix("np."))
    if name not in ELEMENTWISE and name not in METHODS:
        known = sorted([*ELEMENTWISE, *METHODS, *ALIASES], key=str.lower)
        raise ValueError(
            f"A formula cannot call {written!r}. Make that column first, or use one of "
            f"{', '.join(known)}. A column name with brackets in it goes between backticks."
        )
    return name


def uses(atom: str, use: Use = "value") -> Iterator[tuple[str, Use]]:
    """Each name that the atom reads, and what is wanted of it there."""
    tree, names = _tree(atom)

    def walk(node: ast.AST, use: Use) -> Iterator[tuple[str, Use]]:
        if isinstance(node, ast.Name):
            yield names[int(node.id[1:])], use
        elif isinstance(node, ast.Call):
            inner = USES.get(_function(node, names, atom), "value")
            for argument in [*node.args, *(keyword.value for keyword in node.keywords)]:
                yield from walk(argument, inner)
        else:
            with_text = isinstance(node, ast.Compare) and any(
                isinstance(part, ast.Constant) and isinstance(part.value, str)
                for part in ast.walk(node)
            )
            for child in ast.iter_child_nodes(node):
                yield from walk(child, "label" if with_text else "value")

    return walk(tree, use)


def is_logical(atom: str, logical_columns: Collection[str]) -> bool:
    """Whether R would give the atom as TRUE and FALSE."""
    node, names = _tree(atom)
    while isinstance(node, ast.Call) and node.args and _function(node, names, atom) == "I":
        node = node.args[0]
    if isinstance(node, ast.Name):
        return names[int(node.id[1:])] in logical_columns
    negated = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    return negated or isinstance(node, ast.Compare | ast.BoolOp)


def as_factor(column: pd.Series) -> pd.Series:
    """Values that have been read already, as labels."""
    if is_factor(column):
        return column
    return values.labels(missing.none_left(column.to_frame()).iloc[:, 0], by_case=True)


def is_factor(value: Any) -> bool:
    return isinstance(getattr(value, "dtype", None), pd.CategoricalDtype)


def evaluate(atom: str, table: pd.DataFrame, frozen: list[Any], learn: bool = False) -> Any:
    """The atom's value: a column of numbers or labels, or a table of numbers.

    `table` has a cleaned column for each name. Whatever a function takes from the data, such as a
    mean, is added to `frozen` if `learn` is set, and is otherwise read from it.
    """
    evaluator = _Evaluator(atom, table, frozen, learn)
    with np.errstate(all="ignore"):
        value = evaluator.visit(evaluator.tree)
    if isinstance(value, pd.DataFrame):
        return value
    return (value if is_factor(value) else evaluator.numbers(value)).rename(atom)


class _Evaluator:
    def __init__(self, atom: str, table: pd.DataFrame, frozen: list[Any], learn: bool) -> None:
        self.atom, self.table, self.frozen, self.learn = atom, table, frozen, learn
        self.tree, self.names = _tree(atom)
        self.remembered = iter(frozen)

    def visit(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=str() | bool() | int() | float() as value):
                return value
            case ast.Name(id=number):
                name = self.names[int(number[1:])]
                return self.table[name] if name in self.table else CONSTANTS[name]
            case ast.List(elts=items):
                return list(map(self.visit, items))
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() | ast.Not() as sign, operand=operand):
                x = self.numbers(self.visit(operand))
                if isinstance(sign, ast.Not):
                    return _truth(x == 0, x)
                return -x if isinstance(sign, ast.USub) else x
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in ARITHMETIC:
                sides = (self.numbers(self.visit(side)) for side in (left, right))
                return ARITHMETIC[type(sign)](*sides)
            case ast.BoolOp(op=sign, values=operands):
                parts = [self.numbers(self.visit(operand)) for operand in operands]
                join = operator.and_ if isinstance(sign, ast.And) else operator.or_
                return _truth(reduce(join, (part != 0 for part in parts)), *parts)
            case ast.Compare(left=left, ops=[sign], comparators=[right]):
                return self.compare(self.visit(left), sign, self.visit(right))
            case ast.Call() if all(keyword.arg for keyword in node.keywords):
                return self.call(node)
        raise ValueError(f"Cannot read {self.atom!r} in the formula.")

    def numbers(self, value: Any) -> pd.Series:
        if isinstance(value, str | list | pd.DataFrame):
            raise ValueError(f"In {self.atom!r}, one number or one column is needed.")
        if is_factor(value):
            return values.numbers(value, codes=())
        return pd.Series(value, index=self.table.index, dtype=float)

    def compare(self, left: Any, sign: ast.cmpop, right: Any) -> pd.Series:
        left, right = (right, left) if isinstance(left, str) else (left, right)
        if isinstance(sign, ast.In | ast.Eq | ast.NotEq) and isinstance(right, str | list):
            column = self.factor(left)
            found = column.isin(self.levels(column, right))
            return _truth(~found if isinstance(sign, ast.NotEq) else found, column)
        if type(sign) not in ORDER:
            raise ValueError(f"Cannot read {self.atom!r} in the formula.")
        left, right = self.numbers(left), self.numbers(right)
        return _truth(ORDER[type(sign)](left, right), left, right)

    def levels(self, column: pd.Series, written: Any) -> list[Any]:
        """Labels that the formula names. A misspelt one is an error."""
        listed = written if isinstance(written, list) else [written]
        known = column.cat.categories.tolist()
        spelt = {values.label(level): level for level in known}
        wanted = [spelt.get(key, key) for key in (values.label(_single(x)) for x in listed)]
        if self.learn and (unknown := [level for level in wanted if level not in known]):
            raise DataError(
                f"{self.atom!r} names {listing(unknown)}, but the column has {listing(known)}."
            )
        return list(dict.fromkeys(wanted))

    def call(self, node: ast.Call) -> Any:
        name = _function(node, self.names, self.atom)
        arguments = list(map(self.visit, node.args))
        options = {self.names[int(str(k.arg)[1:])]: self.visit(k.value) for k in node.keywords}
        if name in ("mean", "sd", "median", "min", "max"):
            options.pop("na.rm", None)  # rows with missing values have gone already
        function = getattr(self, name) if name in METHODS else lambda x: self.apply(name, x)
        try:
            inspect.signature(function).bind(*arguments, **options)
        except TypeError:
            takes = ", ".join(inspect.signature(function).parameters)
            raise ValueError(f"In {self.atom!r}, {name}() takes ({takes}).") from None
        return function(*arguments, **options)

    def apply(self, name: str, x: Any) -> pd.Series:
        if USES.get(name) == "number" and is_factor(x):
            levels = pd.Series(x.cat.categories.astype("str"), name=x.name)
            if dates.is_dates(levels) and not values.is_numeric(levels):
                x = dates.days_since_1970(levels).reindex(x.cat.codes).set_axis(x.index)
        return ELEMENTWISE[name](self.numbers(x))

    def freeze(self, x: Any, statistic: Callable[[np.ndarray], Any]) -> Any:
        if not self.learn:
            return next(self.remembered)
        # Sorted, so that the order of the rows cannot change the last digit.
        column = np.sort(self.numbers(x))
        self.frozen.append(np.asarray(statistic(column[np.isfinite(column)])).tolist())
        return self.frozen[-1]

    # The functions that a formula can call, with R's arguments.

    def I(self, x: Any) -> Any:  # noqa: E743
        return x

    def c(self, *items: Any) -> list[Any]:
        return list(items)

    def cbind(self, successes: Any, failures: Any) -> pd.DataFrame:
        return pd.DataFrame({1: self.numbers(successes), 2: self.numbers(failures)})

    def log(self, x: Any, base: Any = np.e) -> pd.Series:
        return np.log(self.numbers(x)) / np.log(self.numbers(base))

    def round(self, x: Any, digits: Any = 0) -> pd.Series:
        return self.numbers(x).round(int(_single(digits)))

    def pmin(self, x: Any, y: Any) -> pd.Series:
        return np.minimum(self.numbers(x), self.numbers(y))

    def pmax(self, x: Any, y: Any) -> pd.Series:
        return np.maximum(self.numbers(x), self.numbers(y))

    def ifelse(self, test: Any, yes: Any, no: Any) -> pd.Series:
        test = self.numbers(test)
        if any(isinstance(side, str) or is_factor(side) for side in (yes, no)):
            yes, no = (pd.Series(side, index=test.index, dtype=object) for side in (yes, no))
            return as_factor(yes.where(test != 0, no).mask(test.isna()))
        return self.numbers(yes).where(test != 0, self.numbers(no)).mask(test.isna())

    def mean(self, x: Any) -> float:
        return self.freeze(x, np.mean)

    def median(self, x: Any) -> float:
        return self.freeze(x, np.median)

    def min(self, x: Any) -> float:
        return self.freeze(x, np.min)

    def max(self, x: Any) -> float:
        return self.freeze(x, np.max)

    def sd(self, x: Any) -> float:
        return self.freeze(x, lambda column: column.std(ddof=1))

    def center(self, x: Any) -> Any:
        if isinstance(x, pd.DataFrame):
            return pd.DataFrame({key: self.center(column) for key, column in x.items()})
        return self.numbers(x) - self.mean(x)

    def scale(self, x: Any, center: Any = True, scale: Any = True) -> Any:
        if isinstance(x, pd.DataFrame):
            return pd.DataFrame({key: self.scale(part, center, scale) for key, part in x.items()})
        x = self.center(x) if center is True else self.numbers(x) - self.numbers(center)
        if scale is True:
            scale = self.freeze(x, lambda column: np.sqrt(column @ column / (len(column) - 1)))
            scale = scale or 1.0  # a constant column is refused later, by name
        return x if scale is False else x / self.numbers(scale)

    def poly(self, x: Any, degree: Any = 1, raw: Any = False) -> pd.DataFrame:
        x, degree = self.numbers(x), whole_number("degree", _single(degree), 1)
        if degree > MOST_DEGREE or (self.learn and degree >= x.nunique()):
            raise DataError(
                f"The degree in {self.atom!r} must be at most {MOST_DEGREE}, and below the number "
                f"of distinct values ({x.nunique():,})."
            )
        if _single(raw):
            return pd.DataFrame({power: x**power for power in range(1, degree + 1)})
        powers = np.vander(self.scale(x), degree + 1, increasing=True)

        def orthonormal(column: np.ndarray) -> np.ndarray:
            scaled = (column - column.mean()) / column.std(ddof=1)
            triangle = np.linalg.qr(np.vander(scaled, degree + 1, increasing=True), mode="r")
            return np.linalg.inv(triangle * np.sign(np.diag(triangle))[:, None])

        return pd.DataFrame(powers @ self.freeze(x, orthonormal), index=x.index).drop(columns=0)

    def factor(self, x: Any, levels: Any = None) -> pd.Series:
        column = x if is_factor(x) else as_factor(self.numbers(x).rename(self.atom))
        if levels is None:
            return column
        wanted = self.levels(column, levels)
        left_out = column.notna() & ~column.isin(wanted)
        values.refuse(column, left_out, f"which is not among the levels in {self.atom!r}.")
        return column.cat.set_categories(pd.Index(wanted, dtype=object))

    def relevel(self, x: Any, ref: Any) -> pd.Series:
        column = self.factor(x)
        order = dict.fromkeys([*self.levels(column, ref), *column.cat.categories])
        return column.cat.set_categories(pd.Index(list(order), dtype=object))


def _single(value: Any) -> Any:
    """A constant, which arithmetic such as a minus sign has spread over the rows."""
    return value.iloc[0] if isinstance(value, pd.Series) else value


def _truth(holds: pd.Series, *inputs: pd.Series) -> pd.Series:
    """1 or 0, and missing where any input is."""
    return holds.astype(float).mask(reduce(operator.or_, (x.isna() for x in inputs)))
