"""lodash's tests and conversions, and its names for functions that exist elsewhere."""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn

from ppl.errors import Error
from ppl.library.arguments import is_nil, typed
from ppl.library.javascript import numerals
from ppl.library.javascript.lodash.collections import size
from ppl.library.javascript.lodash.iteratees import resembles
from ppl.library.registry import builtin
from ppl.maths import Truth
from ppl.runtime import operators
from ppl.runtime.keys import same_value
from ppl.runtime.values import NULL, Host, Value, to_integer, to_number, to_string


def _test(name: str, what: str, holds: Callable[[Value], Truth]) -> None:
    doc = f"Whether the value is {what}."
    builtin(f"_.is{name}", doc=doc)(lambda value: holds(typed(value)))


def _is_object(value: Value) -> bool:
    return value is not NULL and operators.type_of(value) in ("object", "function")


_test("Array", "an array", lambda value: type(value) is list)
_test("ArrayLike", "an array or a string", lambda value: isinstance(value, list | str))
_test("Boolean", "true or false", lambda value: operators.type_of(value) == "boolean")
_test(
    "Empty", "without items or fields", lambda value: not (isinstance(value, Host) or size(value))
)
_test("Finite", "a finite number", numerals.is_finite)
_test("Function", "a function", callable)
_test("Integer", "a whole number", numerals.is_integer)
_test("NaN", "NaN", numerals.is_nan)
_test("Nil", "undefined or null", is_nil)
_test("Null", "null", lambda value: value is NULL)
_test("Number", "a number", numerals.is_number)
_test("Object", "an object, array, function or distribution", _is_object)
_test("PlainObject", "an object, as `{...}` makes", lambda value: isinstance(value, dict))
_test("SafeInteger", "a whole number of size below 2 ** 53", numerals.is_safe_integer)
_test("String", "a string", lambda value: type(value) is str)
_test("Undefined", "undefined", lambda value: value is None)


@builtin("_.isEqual")
def is_equal(a: Value, b: Value) -> Truth:
    """Whether two values hold the same data."""
    return same_value(a, b)


@builtin("_.isMatch")
def is_match(value: Value, pattern: Value) -> Truth:
    """Whether the value has all the fields of `pattern`."""
    return resembles(value, pattern)


@builtin("_.eq")
def equal(a: Value, b: Value) -> Truth:
    """Like `===`, except that NaN is itself."""
    return operators.strict_equal(a, b) or (a != a and b != b)


@builtin("_.toNumber")
def number(value: Value) -> Value:
    """The value as a number."""
    return to_number(value)


@builtin("_.toInteger", "_.toSafeInteger")
def integer(value: Value) -> float:
    """The value as a number without its fraction. NaN becomes 0."""
    return float(to_integer(value))


@builtin("_.toString")
def string(value: Value) -> str:
    """The value as text. Undefined and null become an empty string."""
    return "" if is_nil(value) else to_string(value)


@builtin("_.parseInt")
def parse_int(text: Value, radix: Value) -> float:
    """The integer that `text` starts with, in base `radix` or 10."""
    return numerals.parse_int(text, radix)


@builtin("_.identity")
def identity(value: Value) -> Value:
    """Its argument."""
    return value


@builtin("_.noop")
def noop() -> None:
    """Does nothing."""


@builtin("_.defaultTo")
def default_to(value: Value, fallback: Value) -> Value:
    """The value, or `fallback` if it is undefined, null or NaN."""
    return fallback if is_nil(value) or value != value else value


def _removed(name: str, replacement: str) -> None:
    def refuse() -> NoReturn:
        raise Error(f"_.{name} was removed in lodash 4", hint=f"use {replacement}")

    builtin(f"_.{name}", doc=f"Removed in lodash 4: use `{replacement}`.")(refuse)


_removed("all", "_.every")
_removed("any", "_.some")
_removed("contains", "_.includes")
_removed("findWhere", "_.find")
_removed("indexBy", "_.keyBy")
_removed("mapObject", "_.mapValues")
_removed("object", "_.zipObject(keys, values) or _.fromPairs(pairs)")
_removed("pairs", "_.toPairs")
_removed("pluck", "_.map")
_removed("unique", "_.uniq")
_removed("where", "_.filter")
