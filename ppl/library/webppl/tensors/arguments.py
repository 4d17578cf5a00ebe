"""Checks the arguments of the functions on tensors."""

from __future__ import annotations

from math import prod

from ppl.errors import Error
from ppl.library.arguments import is_random
from ppl.maths import Real
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import (
    Value,
    check_length,
    describe,
    mismatch,
    require_count,
    to_number,
)

MAX_RANK = 32


def require_tensor(value: Value, who: str) -> Tensor:
    if isinstance(value, Tensor):
        return value
    hint = "Vector(xs) makes a tensor from an array" if isinstance(value, list) else None
    raise mismatch(who, "a tensor", value, hint)


def require_matrix(value: Value, who: str, *, square: bool = False) -> Tensor:
    shape = require_tensor(value, who).shape
    if len(shape) != 2 or (square and shape[0] != shape[1]):
        raise mismatch(who, "a square matrix" if square else "a matrix or vector", value)
    return value


def require_list(value: Value, who: str) -> list[Value]:
    if type(value) is list:
        return value
    raise mismatch(who, "an array", value)


def require_shape(dims: Value, who: str) -> tuple[int, ...]:
    if type(dims) is not list or not 0 < len(dims) <= MAX_RANK:
        raise mismatch(who, f"an array of 1 to {MAX_RANK} sizes, such as [3, 1]", dims)
    shape = tuple([require_count(size, who) for size in dims])
    check_length(prod(shape))
    return shape


def require_entries(items: Value, who: str) -> list[Real]:
    """A fresh list of numbers, from an array that may also hold booleans and numerals."""
    return [x if type(x) is float else _entry(x, who) for x in require_list(items, who)]


def _entry(value: Value, who: str) -> Real:
    if type(value) is bool or is_random(value):
        return to_number(value)
    if isinstance(value, str) and value.strip() and (number := to_number(value)) == number:
        return number
    raise Error(f"{who} expects numbers, but one entry is {describe(value)}")
