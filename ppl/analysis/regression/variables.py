"""A formula's variables, such as `x` or `log(x + 1)`, as they are written."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from ppl.errors import Error, suggestion
from ppl.runtime.values import Value, format_number


class Operation(NamedTuple):
    in_formula: str
    in_source: str
    apply: Callable[..., np.ndarray]


# The kinds of variable that are not calls. Each has a space, so no function has the same name.
COLUMN, CONSTANT, SETTING, NEGATE = "a column", "a constant", "a setting", "a minus sign"

Setting = TypeVar("Setting", bool, float, str)

FUNCTIONS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos")
ARITHMETIC = {
    "+": Operation("{}+{}", "{} + {}", np.add),
    "-": Operation("{}-{}", "{} - {}", np.subtract),
    "*": Operation("{}*{}", "{} * {}", np.multiply),
    "/": Operation("{}/{}", "{} / {}", np.divide),
    "^": Operation("{}^{}", "Math.pow({}, {})", np.power),
    NEGATE: Operation("-{}", "(-{})", np.negative),
    "!": Operation("!{}", "!({})", np.logical_not),
    "<": Operation("{}<{}", "{} < {}", np.less),
    "<=": Operation("{}<={}", "{} <= {}", np.less_equal),
    ">": Operation("{}>{}", "{} > {}", np.greater),
    ">=": Operation("{}>={}", "{} >= {}", np.greater_equal),
    **{f: Operation(f + "({})", f"Math.{f}({{}})", getattr(np, f)) for f in FUNCTIONS},
}
# These also take text and booleans.
OF_ANY_VALUES = {
    "()": Operation("({})", "({})", np.asarray),
    "I": Operation("I({})", "({})", np.asarray),
    "==": Operation("{}=={}", "{} == {}", np.equal),
    "!=": Operation("{}!={}", "{} != {}", np.not_equal),
}
OPERATIONS = ARITHMETIC | OF_ANY_VALUES

# These make a column's values into levels, even if they are numbers.
FACTORS = ("factor", "as.factor", "C", "relevel")
# What may follow the response's bar.
ADDITIONS = ("se", "trials", "weights", "cens", "trunc")
# Each function's arguments. Those after a * must be given by name.
SIGNATURES = {
    **dict.fromkeys((*FUNCTIONS, "I", "factor", "as.factor", "C", "mean", "sd", "offset"), "x"),
    "relevel": "x ref",
    "scale": "x center scale",
    "poly": "x degree * raw",
    "s": "x * k by bs",
    "se": "x sigma",
    "trials": "x",
    "weights": "x scale",
    "cens": "x y2",
    "trunc": "lb ub",
}

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_RENAMED = str.maketrans(
    dict.fromkeys(" ()[],\"'?", "") | {"+": "P", "-": "M", "*": "MU", "/": "D", "^": "E", "=": "EQ"}
)


def literal(value: float | bool | str) -> str:
    """A number, boolean or string as source. Users' text reaches a model only through here."""
    if type(value) is float:
        return format_number(value)
    text = json.dumps(value, ensure_ascii=type(value) is str and not value.isprintable())
    return text if "'" in text or "\\" in text else text.replace('"', "'")


def label(level: float | bool | str) -> str:
    """A level as R writes it."""
    if type(level) is bool:
        return str(level).upper()
    return format_number(level) if type(level) is float else str(level)


def renamed(text: str) -> str:
    """Without the signs that brms takes out of a parameter's name."""
    return text.translate(_RENAMED)


def field_code(column: str) -> str:
    return f"row.{column}" if IDENTIFIER.fullmatch(column) else f"row[{literal(column)}]"


class Variable(NamedTuple):
    """A column and its name, a constant and its value, an operator or function and its arguments,
    or a setting, which is an argument's name and the argument."""

    kind: str
    parts: tuple[Value, ...]

    def __str__(self) -> str:
        if self.kind == COLUMN:
            return self.parts[0]
        if self.kind == CONSTANT:
            return literal(value) if type(value := self.parts[0]) is str else label(value)
        if self.kind == SETTING:
            return "{} = {}".format(*self.parts)
        if self.kind in OPERATIONS:
            return OPERATIONS[self.kind].in_formula.format(*self.parts)
        return f"{self.kind}({', '.join(map(str, self.parts))})"

    def columns(self) -> list[str]:
        if self.kind == COLUMN:
            return [self.parts[0]]
        return [name for part in self.parts if type(part) is Variable for name in part.columns()]

    def arguments(self, signature: str | None = None) -> dict[str, Variable]:
        """A call's arguments by name, matched as R matches them."""
        signature = signature or SIGNATURES[self.kind]
        known = signature.replace("*", "").split()
        named = dict(part.parts for part in self.parts if part.kind == SETTING)
        for name in named.keys() - known:
            hint = suggestion(name, known) or f"its arguments are {', '.join(known)}"
            raise Error(f"here {self.kind} takes no argument named {name}", hint=hint)
        unnamed = [part for part in self.parts if part.kind != SETTING]
        places = [name for name in signature.partition("*")[0].split() if name not in named]
        if len(unnamed) > len(places) or len(named) + len(unnamed) < len(self.parts):
            raise Error(f"{self} has too many arguments: {self.kind} takes {', '.join(known)}")
        found = dict(zip(places, unnamed, strict=False)) | named
        if known[0] == "x" and "x" not in found:
            raise Error(f"{self} needs a variable as its first argument")
        return found

    @property
    def subject(self) -> Variable:
        """What a function is applied to."""
        return self.arguments()["x"]

    def setting(self, name: str, default: Setting) -> Setting:
        """An argument that must be written out, as a value of the same type as its default."""
        given = self.arguments().get(name)
        if given is None:
            return default
        if given.kind != CONSTANT or type(given.parts[0]) is not type(default):
            wanted = {bool: "TRUE or FALSE", float: "a number", str: "in quotes"}[type(default)]
            raise Error(f"in {self}, {name} must be {wanted}")
        return given.parts[0]
