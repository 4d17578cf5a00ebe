"""JavaScript's operators. Compiled code handles two floats inline, and comes here for the rest."""

from __future__ import annotations

import operator
from collections.abc import Callable
from math import isfinite
from types import FunctionType

from ppl.maths import functions as maths
from ppl.maths.symbolic import Formula, Opaque, Real, Symbolic, Truth, Undecided
from ppl.runtime.run import current
from ppl.runtime.values import (
    NULL,
    Host,
    Value,
    array_index,
    check_length,
    format_number,
    mismatch,
    to_number,
    to_string,
    truth,
)

Binary = Callable[[Value, Value], Value]


def _by_cases(known: Binary) -> Binary:
    """Extend an operator to symbolic operands that it needs to know, by trying each case."""

    def operate(a: Value, b: Value) -> Value:
        try:
            return known(a, b)
        except Undecided as undecided:
            if undecided.value is a:
                return a.split(lambda case: operate(case, case if b is a else b))
            if undecided.value is b:
                return b.split(lambda case: operate(a, case))
            raise

    return operate


def _primitive(value: Value) -> Value:
    if isinstance(value, list | dict):
        return to_string(value)
    if isinstance(value, Opaque):
        raise Undecided(value)
    return value


@_by_cases
def _add_any(a: Value, b: Value) -> Value:
    a, b = _primitive(a), _primitive(b)
    if type(a) is str or type(b) is str:
        a, b = to_string(a), to_string(b)
        check_length(len(a) + len(b))
        return a + b
    return to_number(a) + to_number(b)


_NUMERIC = (float, bool, Formula)


def add(a: Value, b: Value) -> Value:
    if type(a) is str:
        if type(b) is str and len(a) + len(b) < 1000:
            return a + b
        if type(b) is float:
            return a + format_number(b)
    elif isinstance(a, _NUMERIC) and isinstance(b, _NUMERIC):
        return a + b if type(b) is not bool else a + float(b)
    return _add_any(a, b)


def _arithmetic(operate: Callable[[Real, Real], Real]) -> Binary:
    return lambda a, b: operate(
        a if type(a) is float else to_number(a), b if type(b) is float else to_number(b)
    )


subtract = _arithmetic(operator.sub)
multiply = _arithmetic(operator.mul)
divide = _arithmetic(maths.divide)
remainder = _arithmetic(maths.remainder)
power = _arithmetic(maths.power)


def _ordering(compare: Callable[[Value, Value], Truth]) -> Binary:
    @_by_cases
    def ordered(a: Value, b: Value) -> Truth:
        a, b = _primitive(a), _primitive(b)
        if type(a) is str and type(b) is str:
            return compare(a, b)
        return compare(to_number(a), to_number(b))

    return ordered


less = _ordering(operator.lt)
at_most = _ordering(operator.le)
greater = _ordering(operator.gt)
at_least = _ordering(operator.ge)


def strict_equal(a: Value, b: Value) -> Truth:
    kind = type(a)
    if kind is type(b) and (kind is str or kind is float or kind is bool):
        return a == b
    if isinstance(a, Symbolic) or isinstance(b, Symbolic):
        return _symbolic_equal(a, b)
    if kind is type(b) and a is not None and a is not NULL:
        current().dependencies.compares_identity = True
    return a is b


@_by_cases
def _symbolic_equal(a: Value, b: Value) -> Truth:
    for side in (a, b):
        if isinstance(side, Opaque):
            raise Undecided(side)
    if not isinstance(a, Symbolic) and not isinstance(b, Symbolic):
        return strict_equal(a, b)
    return type_of(a) == type_of(b) and maths.equal(a, b)


@_by_cases
def _converting_equal(a: Value, b: Value) -> Truth:
    if isinstance(a, _OBJECTS) and isinstance(b, _OBJECTS):
        return strict_equal(a, b)
    if isinstance(a, Host | FunctionType) or isinstance(b, Host | FunctionType):
        _primitive(a if isinstance(a, Symbolic) else b if isinstance(b, Symbolic) else None)
        return False
    a, b = _primitive(a), _primitive(b)
    if a is None or a is NULL or b is None or b is NULL:
        return (a is None or a is NULL) and (b is None or b is NULL)
    if type(a) is str and type(b) is str:
        return a == b
    return maths.equal(to_number(a), to_number(b))


_OBJECTS = (list, dict, Host, FunctionType)


def loose_equal(a: Value, b: Value) -> Truth:
    kind = type(a)
    if kind is type(b) and (kind is str or kind is bool or kind is float):
        return a == b
    if b is None and not isinstance(a, Symbolic):
        return a is None or a is NULL
    return _converting_equal(a, b)


def negative(value: Value) -> Real:
    return -to_number(value)


def negation(value: Value) -> Truth:
    test = truth(value)
    return not test if type(test) is bool else maths.negation(test)


def is_missing(value: Value) -> Truth:
    """Whether a value is undefined or null."""
    if isinstance(value, Opaque):
        return value.split(is_missing)
    return value is None or value is NULL


def to_int32(value: Value) -> int:
    number = maths.remainder(float(to_number(value)), 2.0**32)
    return (int(number) + 2**31) % 2**32 - 2**31 if isfinite(number) else 0


def _bitwise(operate: Callable[[int, int], int], on_truths: Binary | None = None) -> Binary:
    @_by_cases
    def bitwise(a: Value, b: Value) -> Real:
        # Programs write & and | between tests, and between the 0 or 1 that those give.
        if on_truths and isinstance(a, _NUMERIC) and type_of(a) == "boolean" == _known_type(b):
            return to_number(on_truths(a, b))
        for side in (a, b):
            if isinstance(side, Symbolic):
                raise Undecided(side)
        return float(operate(to_int32(a), to_int32(b)))

    return bitwise


def _known_type(value: Value) -> str | None:
    return type_of(value) if isinstance(value, _NUMERIC) else None


bit_and = _bitwise(operator.and_, operator.and_)
bit_or = _bitwise(operator.or_, operator.or_)
bit_xor = _bitwise(operator.xor)
shift_left = _bitwise(lambda a, b: ((a << (b & 31)) + 2**31) % 2**32 - 2**31)
shift_right = _bitwise(lambda a, b: a >> (b & 31))
shift_unsigned = _bitwise(lambda a, b: (a % 2**32) >> (b & 31))


def has_position(items: Value, name: str) -> bool:
    position = array_index(name)
    return name == "length" or (position is not None and position < len(items))


@_by_cases
def contains(key: Value, container: Value) -> bool:
    name = to_string(key)
    if isinstance(container, dict):
        return name in container
    if isinstance(container, list):
        return has_position(container, name)
    raise mismatch("in", "an object or array on its right", container)


_TYPE_NAMES = {float: "number", bool: "boolean", str: "string", FunctionType: "function"}


def type_of(value: Value) -> Value:
    if isinstance(value, Formula):
        return "boolean" if value.boolean else "number"
    if isinstance(value, Symbolic):
        return value.split(type_of)
    return "undefined" if value is None else _TYPE_NAMES.get(type(value), "object")
