"""The language's values, and JavaScript's conversions between them.

A number is always a `float`, undefined is None, an array is a list and an object is a dict. A
function is a plain Python function `f(at, *args)` that ignores extra arguments.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from math import inf, isfinite, nan
from types import FunctionType
from typing import Any, ClassVar

from ppl.errors import Error
from ppl.maths.functions import absolute
from ppl.maths.symbolic import Formula, Real, Symbolic, Truth, Undecided
from ppl.runtime.engine import asked_once

# Any value of a program: a float, bool, str, list, dict, function, Host, NULL, None for undefined,
# or on the graph a symbolic one.
Value = Any
Function = Callable[..., Value]

# How the file name of compiled code starts. The namespace has its lines' spans under that name.
COMPILED_FILE = "<ppl "

# The types whose values have no identity and no parts.
PRIMITIVES = frozenset([float, str, bool])

MAX_LENGTH = 20_000_000
MAX_DATA_DEPTH = 5_000

WHITE_SPACE = (
    " \t\n\r\v\f\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff"
    "\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
)
DECIMAL = re.compile(r"[+-]?(?:Infinity|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)")
_PREFIXED = re.compile(r"0[xX][0-9a-fA-F]{1,250}|0[oO][0-7]{1,250}|0[bB][01]{1,1000}")


class Null:
    def __repr__(self) -> str:
        return "null"

    def __reduce__(self) -> str:
        return "NULL"


NULL = Null()


class Row(dict[str, Value]):
    """A record from a table. Reading a column that it lacks is an error, not undefined."""

    __slots__ = ("factors",)
    # Set for a data frame's categorical columns: each one's levels, and whether they are ordered.
    factors: dict[str, tuple[list[Value], bool]]


class Tabular(dict[str, Value]):
    """An object that prints as a table of its own design, such as the result of `summary`."""

    __slots__ = ()


class Host:
    """A value of a built-in type. Its methods are the library's entries named `kind#method`."""

    __slots__ = ()
    kind: ClassVar[str]

    def field(self, name: str) -> Value:
        return None

    def lacks(self, method: str) -> bool:
        """Whether a method of its kind reads as undefined, for programs that test for it."""
        return False

    def key(self) -> Hashable:
        """Equal for two values exactly when they count as one outcome."""
        return self

    def contents(self) -> list[Value]:
        """The values inside, wherever one could be symbolic."""
        return []

    def as_number(self) -> Real | None:
        """What it stands for in arithmetic, if anything."""
        return None

    def to_json(self) -> Value:
        return {}

    def describe(self) -> str:
        return f"a {self.kind}"


def is_function(value: Value) -> bool:
    return type(value) is FunctionType


def truth(value: Value) -> Truth:
    """Whether a value counts as true, which is symbolic if the value is."""
    kind = type(value)
    if kind is bool:
        return value
    if kind is float:
        return value != 0 and value == value
    if kind is str:
        return value != ""
    if isinstance(value, Formula):
        return value if value.boolean else absolute(value) > 0.0
    if isinstance(value, Symbolic):
        return value.split(truth)
    return value is not None and value is not NULL


def to_number(value: Value) -> Real:
    """JavaScript's Number(value), except that a function or distribution is an error."""
    kind = type(value)
    if kind is float:
        return value
    if kind is bool:
        return 1.0 if value else 0.0
    if isinstance(value, Formula):
        return value * 1.0 if value.boolean else value
    if isinstance(value, Symbolic):
        return value.split(to_number)
    if kind is str or kind is list:
        return _number_in(to_string(value))
    if isinstance(value, Host) and (number := value.as_number()) is not None:
        return number
    if kind is FunctionType or isinstance(value, Host):
        hint = _NOT_A_NUMBER.get(getattr(value, "kind", "Function"))
        raise Error(f"expected a number, but got {describe(value)}", hint=hint)
    return 0.0 if value is NULL else nan


@asked_once
def _number_in(text: str) -> float:
    text = text.strip(WHITE_SPACE)
    if DECIMAL.fullmatch(text):
        return float(text)
    return float(int(text, 0)) if _PREFIXED.fullmatch(text) else nan if text else 0.0


_NOT_A_NUMBER = {
    "Function": "to use a function's result, call it: f()",
    "Distribution": "sample(d) draws a number from a distribution, and so does gaussian(0, 1)",
    "Tensor": "T.add, T.mul and their kin work on tensors, and T.get(t, i) reads an entry",
}


def to_integer(value: Value, default: int = 0) -> int:
    """A value as a position or count: truncated, with `default` for undefined."""
    if value is None:
        return default
    if type(value) is float and -1e15 < value < 1e15:
        return int(value)
    number = float(to_number(value))
    return int(max(-(2.0**53), min(number, 2.0**53))) if number == number else 0


def to_string(value: Value, depth: int = 0) -> str:
    kind = type(value)
    if kind is str:
        return value
    if kind is float:
        return format_number(value)
    if kind is bool:
        return "true" if value else "false"
    if kind is list:
        check_depth(depth)
        parts = ["" if x is None or x is NULL else to_string(x, depth + 1) for x in value]
        check_length(sum(map(len, parts)) + len(parts))
        return ",".join(parts)
    if isinstance(value, dict):
        return "[object Object]"
    if isinstance(value, Symbolic):
        raise Undecided(value)
    if kind is FunctionType:
        return "function"
    return "undefined" if value is None else str(value)


def format_number(x: float) -> str:
    """The shortest text that reads back as x, laid out as JavaScript does."""
    if x.is_integer() and -1e15 < x < 1e15:
        return str(int(x))
    if not isfinite(x):
        return "Infinity" if x == inf else "-Infinity" if x == -inf else "NaN"
    if "e" not in (text := repr(x)):
        return text[:-2] if x.is_integer() else text
    mantissa, power = text.split("e")
    is_tiny, places = power[0] == "-", int(power[1:])
    if places > (6 if is_tiny else 20):
        return mantissa + "e" + power[0] + str(places)
    sign, digits = "-" if x < 0 else "", "".join(mantissa.lstrip("-").split("."))
    if is_tiny:
        return sign + "0." + "0" * (places - 1) + digits
    return sign + digits.ljust(places + 1, "0")


def array_index(key: str) -> int | None:
    """The position that a key such as '2' names."""
    if key.isdigit() and key.isascii() and len(key) < 11 and (key[0] != "0" or key == "0"):
        return int(key) if int(key) < 2**32 - 1 else None
    return None


def keys_of(record: dict[str, Value]) -> list[str]:
    """An object's keys in JavaScript's order: integers ascending, then the rest as written."""
    integers = [key for key in record if key.isdigit() and array_index(key) is not None]
    if not integers:
        return list(record)
    first = set(integers)
    return sorted(integers, key=int) + [key for key in record if key not in first]


def describe(value: Value) -> str:
    """A value, briefly, for an error message."""
    if isinstance(value, Symbolic):
        return "a random value"
    if isinstance(value, Host):
        return value.describe()
    if isinstance(value, str):
        return f"the string {value[:40]!r}"
    if isinstance(value, list):
        return f"an array of length {len(value)}"
    if isinstance(value, dict):
        return f"an object with keys {', '.join(list(value)[:8])}" if value else "an empty object"
    if is_function(value):
        return "a function"
    return f"the number {format_number(value)}" if type(value) is float else to_string(value)


def mismatch(who: str, wanted: str, value: Value, hint: str | None = None) -> Exception:
    """What to raise for an argument of the wrong type. A symbolic one may yet be right."""
    if isinstance(value, Symbolic):
        return Undecided(value)
    return Error(f"{who} expects {wanted}, but got {describe(value)}", hint=hint)


def require_array(value: Value, who: str) -> list[Value]:
    """An array, or a string as the array of its characters."""
    if type(value) is list:
        return value
    if type(value) is str:
        return list(value)
    raise mismatch(who, "an array", value)


def require_object(value: Value, who: str) -> dict[str, Value]:
    if isinstance(value, dict):
        return value
    raise mismatch(who, "an object", value)


def require_function(value: Value, who: str) -> Function:
    if callable(value):
        return value
    hint = "pass the function itself, without calling it, or wrap the code: function() { ... }"
    raise mismatch(who, "a function", value, None if value is None else hint)


def require_count(value: Value, who: str) -> int:
    if type(value) is float and value >= 0 and value.is_integer():
        return check_length(int(value))
    raise mismatch(who, "a whole number that is not negative", value)


def check_length(length: int) -> int:
    """Call this before making an array, string or tensor whose size the program chose."""
    if length > MAX_LENGTH:
        raise Error(f"a size of {length:,} is too large: the limit is {MAX_LENGTH:,} elements")
    return length


def check_depth(depth: int) -> None:
    """Call this while walking into a value, which may be very deep or contain itself."""
    if depth > MAX_DATA_DEPTH:
        raise Error(f"this value nests too deep: the limit is {MAX_DATA_DEPTH:,} levels")
