"""Stand-ins for Python's built-in functions. Where Python gives an iterator, these give a list."""

from __future__ import annotations

import bisect
import functools
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

from ppl.machine.core import dynamic, sequences, strings, tables
from ppl.machine.core.intrinsics import bits, in_python, inline, llvm, store_half
from ppl.machine.core.objects import constant, slot_of
from ppl.machine.core.sequences import as_sequence, item_at
from ppl.machine.core.words import as_float, as_int, cell_of, class_number, size_of, tag_of
from ppl.machine.layout import FUNCTION, STRING

# What the machine runs in place of a function that it cannot, or need not, compile.
STAND_INS: dict[Any, Callable[..., Any]] = {
    len: dynamic.length,
    list: sequences.to_list,
    tuple: sequences.to_tuple,
    dict: tables.to_dict,
    dict.fromkeys: tables.from_keys,
    set: tables.to_set,
    frozenset: tables.to_frozenset,
    hash: tables.hash_of,
    operator.getitem: dynamic.get_item,
}


def stands_in_for(*originals: Any) -> Callable[[Any], Any]:
    def register(function: Any) -> Any:
        STAND_INS.update(dict.fromkeys(originals, function))
        return function

    return register


@llvm("%result = call i64 @llvm.fptosi.sat.i64.f64(double %x)")
def truncated(x: float) -> int: ...


@llvm("%result = call double @llvm.floor.f64(double %x)")
def rounded_down(x: float) -> float: ...


@llvm("%result = call double @llvm.fabs.f64(double %x)")
def magnitude(x: float) -> float: ...


@stands_in_for(math.copysign)
@llvm("%result = call double @llvm.copysign.f64(double %x, double %y)")
def with_sign(x: float, y: float) -> float: ...


@llvm("%result = call i64 @llvm.smul.fix.sat.i64(i64 %a, i64 %b, i32 0)")
def capped_product(a: int, b: int) -> int:
    """A size that overflows stays huge, and so is still refused."""


@llvm("%result = sdiv i64 %a, %b")
def _quotient(a: int, b: int) -> int: ...


@inline
def floor_divide(a: int, b: int) -> int:
    if b == 0:
        return in_python(operator.floordiv, a, b)
    quotient = _quotient(a, b)
    return quotient - (quotient * b != a and (a < 0) != (b < 0))


@llvm("%result = frem double %a, %b")
def _fmod(a: float, b: float) -> float: ...


def remainder(a: float, b: float) -> float:
    """C's is slow, and most uses are of whole numbers."""
    x, y = truncated(a), truncated(b)
    is_whole = 0.0 < a < 1e15 and 0.0 < b < 1e15 and x == a and y == b
    return float(x - y * _quotient(x, y)) if is_whole else _fmod(a, b)


def modulo(a: int, b: int) -> int:
    return a - b * floor_divide(a, b)


@stands_in_for(int)
@inline
def to_int(value: Any) -> int:
    """A huge number is cut down to one that leaves room for arithmetic, but is still too large."""
    if type(value) is float and is_finite(value):
        return max(-(2**62), min(truncated(value), 2**62))
    if type(value) is float:
        return in_python(int, value)
    return strings.whole_number(value) if type(value) is str else as_int(value)


@stands_in_for(float)
def to_float(value: Any) -> float:
    is_plain = type(value) is not str and not dynamic.is_foreign(value)
    return as_float(value) if is_plain else in_python(float, value)


@stands_in_for(str)
def to_text(value: Any) -> str:
    if type(value) is int:
        return strings.decimal(value)
    return value if type(value) is str else in_python(str, value)


@stands_in_for(repr)
def exact_text(value: Any) -> str:
    is_fraction = type(value) is float and 1e-300 < abs(value) < 1e14 and not value.is_integer()
    return strings.shortest(value) if is_fraction else in_python(repr, value)


@stands_in_for(bool)
def to_bool(value: Any) -> bool:
    return dynamic.truth(value)


@stands_in_for(abs)
def absolute(number: Any) -> Any:
    if type(number) is float:
        return magnitude(number)
    return max(as_int(number), -as_int(number))


@stands_in_for(math.isfinite)
def is_finite(number: Any) -> bool:
    return magnitude(number) < math.inf


@stands_in_for(id)
def identity(value: object) -> int:
    return cell_of(value) if tag_of(value) >= STRING else tables.mixed(0, bits(value))


@stands_in_for(callable)
def is_callable(value: object) -> bool:
    return tag_of(value) == FUNCTION


@stands_in_for(ord)
def code_point(character: Any) -> int:
    return strings.code_at(strings.require_string(character[0]), 0)


@stands_in_for(chr)
def character(code: Any) -> str:
    text = strings.new_string(1)
    store_half(strings.characters(text), 0, as_int(code))
    return text


def is_instance_of(value: object, cls: Any, slot: int) -> bool:
    """The slot has the number of the constant that lists the ancestors of the value's class."""
    if type(cls) is not type:
        return in_python(isinstance, value, cls)
    return type(value) is cls or cls in constant(slot_of(class_number(value), slot) >> 2)


def smaller(a: Any, b: Any) -> Any:
    return b if b < a else a


def larger(a: Any, b: Any) -> Any:
    return b if b > a else a


def _best(beats: Any, iterable: Any, key: Any, default: Any) -> Any:
    items = as_sequence(iterable)
    if not items:
        return default
    keys, best = items if key is None else [key(item) for item in items], 0
    for i in range(1, size_of(items)):
        if beats(keys[i], keys[best]):
            best = i
    return items[best]


@stands_in_for(min)
def least(iterable: Any, *, key: Any = None, default: Any = None) -> Any:
    return _best(operator.lt, iterable, key, default)


@stands_in_for(max)
def greatest(iterable: Any, *, key: Any = None, default: Any = None) -> Any:
    return _best(operator.gt, iterable, key, default)


@stands_in_for(sum, math.fsum)
def total(iterable: Any, start: Any = 0) -> Any:
    for item in iterable:
        start = start + item
    return start


@stands_in_for(math.prod)
def product(iterable: Any, *, start: Any = 1) -> Any:
    for item in iterable:
        start = start * item
    return start


@stands_in_for(any)
def some(iterable: Any) -> bool:
    return any(item for item in iterable)


@stands_in_for(all)
def every(iterable: Any) -> bool:
    return all(item for item in iterable)


@stands_in_for(range)
def counted(first: Any, stop: Any = None, step: Any = 1) -> list[int]:
    start, end = 0 if stop is None else as_int(first), as_int(first if stop is None else stop)
    numbers = sequences.new_list(max(0, -((start - end) // as_int(step))))
    for i in range(size_of(numbers)):
        sequences.initialise_item(numbers, i, start + i * as_int(step))
    return numbers


@stands_in_for(enumerate)
def numbered(iterable: Any, start: Any = 0) -> list[Any]:
    return [(start + i, item) for i, item in enumerate(iterable)]


@stands_in_for(zip)
def zipped(*iterables: Any, strict: bool = False) -> list[Any]:
    if len(iterables) == 2:
        return [(a, b) for a, b in zip(iterables[0], iterables[1], strict=False)]
    columns = [as_sequence(iterable) for iterable in iterables]
    count = min([size_of(column) for column in columns], default=0)
    return [tuple([item_at(column, i) for column in columns]) for i in range(count)]


@stands_in_for(map)
def mapped(function: Any, iterable: Any, *others: Any) -> list[Any]:
    if len(others) == 1:
        return [function(a, b) for a, b in zip(iterable, others[0], strict=False)]
    if others:
        return [function(*row) for row in zipped(iterable, *others)]
    return [function(item) for item in iterable]


@stands_in_for(filter)
def filtered(test: Any, iterable: Any) -> list[Any]:
    return [item for item in iterable if (item if test is None else test(item))]


@stands_in_for(reversed)
def backwards(iterable: Any) -> Any:
    return as_sequence(iterable)[::-1]


@stands_in_for(sorted)
def ascending(iterable: Any, *, key: Any = None, reverse: Any = False) -> list[Any]:
    # Turning the items round twice keeps equal ones in their order.
    items = list(backwards(iterable) if reverse else iterable)
    result = sequences.in_order(items, items if key is None else [key(item) for item in items])
    return result[::-1] if reverse else result


@stands_in_for(functools.reduce)
def folded(function: Any, iterable: Any, *initial: Any) -> Any:
    items = as_sequence(iterable)
    result = initial[0] if initial else items[0]
    for i in range(0 if initial else 1, size_of(items)):
        result = function(result, items[i])
    return result


@stands_in_for(itertools.accumulate)
def running_totals(iterable: Any, *, initial: Any = None) -> list[Any]:
    totals = [] if initial is None else [initial]
    for item in iterable:
        totals.append(totals[-1] + item if totals else item)
    return totals


@stands_in_for(itertools.compress)
def selected(iterable: Any, tests: Any) -> list[Any]:
    return [item for item, test in zip(iterable, tests, strict=False) if test]


@stands_in_for(itertools.pairwise)
def neighbours(iterable: Any) -> list[Any]:
    items = as_sequence(iterable)
    return [(items[i - 1], items[i]) for i in range(1, size_of(items))]


@stands_in_for(itertools.repeat)
def copies(item: Any, count: Any) -> list[Any]:
    return [item] * count


@stands_in_for(bisect.bisect_right)
def first_above(ascending: Any, item: Any, start: Any, stop: Any) -> int:
    low, high = as_int(start), as_int(stop)
    while low < high:
        middle = low + high >> 1
        if item < ascending[middle]:
            high = middle
        else:
            low = middle + 1
    return low


class Float:
    """The methods of floats."""

    def is_integer(self: Any) -> bool:
        return rounded_down(self) == self and is_finite(self)


class Int:
    """The methods of ints."""

    def bit_length(self: Any) -> int:
        count = 0
        while abs(as_int(self)) >> count:
            count += 1
        return count


METHODS: dict[type, type] = {
    list: sequences.List,
    dict: tables.Dict,
    set: tables.Set,
    frozenset: tables.Set,
    str: strings.String,
    float: Float,
    int: Int,
}
