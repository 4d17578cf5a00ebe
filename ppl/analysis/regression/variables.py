"""A formula's variables, such as `x` or `log(x + 1)`: their names, their code and their values."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ppl.errors import Error
from ppl.runtime.members import member
from ppl.runtime.values import NULL, Row, Value, describe, format_number

# For each operation: how it is written in a formula, how in the language, and what it does.
OPERATIONS: dict[str, tuple[str, str, Callable[..., np.ndarray]]] = {
    "add": ("{}+{}", "{} + {}", np.add),
    "subtract": ("{}-{}", "{} - {}", np.subtract),
    "multiply": ("{}*{}", "{} * {}", np.multiply),
    "divide": ("{}/{}", "{} / {}", np.divide),
    "power": ("{}^{}", "Math.pow({}, {})", np.power),
    "negate": ("-{}", "(-{})", np.negative),
    "parens": ("({})", "({})", np.positive),
    "I": ("I({})", "({})", np.positive),
}
FUNCTIONS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos")
OPERATIONS |= {name: (name + "({})", f"Math.{name}({{}})", getattr(np, name)) for name in FUNCTIONS}
# These make a variable's values into levels, even if they are numbers.
FACTORS = ("factor", "as.factor")

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def literal(value: Value) -> str:
    """A number, boolean or string as source. Users' text reaches a model only through here."""
    if type(value) is float:
        return format_number(value)
    text = json.dumps(value, ensure_ascii=type(value) is str and not value.isprintable())
    return text if "'" in text or "\\" in text else text.replace('"', "'")


class Variable(NamedTuple):
    """A column and its name, a number, or an operation and its operands."""

    kind: str
    parts: tuple[Value, ...]

    def __str__(self) -> str:
        if self.kind in OPERATIONS:
            return OPERATIONS[self.kind][0].format(*self.parts)
        if self.kind in FACTORS:
            return f"{self.kind}({self.parts[0]})"
        return self.parts[0] if self.kind == "column" else format_number(self.parts[0])

    @property
    def code(self) -> str:
        """An expression in the language, of a record named `row`."""
        first = self.parts[0]
        if self.kind == "column":
            return f"row.{first}" if IDENTIFIER.fullmatch(first) else f"row[{literal(first)}]"
        if self.kind == "number":
            return literal(first)
        if self.kind in FACTORS:
            return first.code
        return OPERATIONS[self.kind][1].format(*[part.code for part in self.parts])

    def values(self, rows: list[Value], *, mixed: bool = False) -> list[Value]:
        """One for each row: all numbers, all booleans or all strings, unless they may be mixed."""
        if self.kind == "column":
            return _column(self.parts[0], rows, mixed)
        if self.kind == "number":
            return [self.parts[0]] * len(rows)
        if self.kind in FACTORS:
            return self.parts[0].values(rows, mixed=mixed)
        with np.errstate(all="ignore"):
            result = OPERATIONS[self.kind][2](*[part.numbers(rows) for part in self.parts])
        self.require(result, np.isfinite(result), "finite")
        return result.tolist()

    def numbers(self, rows: list[Value]) -> np.ndarray:
        values = self.values(rows)
        if type(values[0]) is str:
            raise Error(f"{self} must hold numbers, but rows[0] has {describe(values[0])}")
        return np.array(values, dtype=float)

    def require(self, values: np.ndarray, holds: np.ndarray, wanted: str) -> None:
        if not holds.all():
            place = int(holds.argmin())
            shown = format_number(float(values[place]))
            raise Error(f"{self} must be {wanted}, but in rows[{place}] it is {shown}")


def _column(name: str, rows: list[Value], mixed: bool) -> list[Value]:
    member(Row(rows[0]), name)  # A Row explains a misspelt column.
    values = [row.get(name) for row in rows]
    for place, value in enumerate(values):
        kind = type(value if mixed else values[0])
        if value is None or value is NULL:
            code = Variable("column", (name,)).code
            hint = f"fill it in, or leave such rows out: rows.filter(row => {code} != null)"
            raise Error(f"{name} is missing in rows[{place}]", hint=hint)
        if type(value) is not kind or kind not in (float, bool, str):
            raise Error(
                f"{name} must hold only numbers, only booleans or only strings, but rows[{place}] "
                f"has {describe(value)}"
            )
        if kind is float and not np.isfinite(value):
            raise Error(f"{name} must be finite, but in rows[{place}] it is {format_number(value)}")
    return values
