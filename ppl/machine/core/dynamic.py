"""Python's operators, for operands whose types are known only when the code runs.

Each does its commonest case inline. What none of this covers is left to Python.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from ppl.machine.core import sequences, strings, tables
from ppl.machine.core.intrinsics import apart, bits, float_in, in_python, inline, load
from ppl.machine.core.sequences import is_sequence, item_at, put_at
from ppl.machine.core.words import (
    as_float,
    as_int,
    cell_of,
    is_bool,
    size_of,
    small_int_in,
    tag_of,
)
from ppl.machine.layout import DICT, FALSE, FOREIGN, INT, NONE, OBJECT, SPECIAL, STRING, TRUE

Operator = Callable[[Any, Any], Any]
ORDERINGS = (operator.lt, operator.le, operator.gt, operator.ge)


def is_foreign(value: object) -> bool:
    return tag_of(value) == OBJECT and load(cell_of(value), 0) & FOREIGN != 0


def is_table(value: object) -> bool:
    return tag_of(value) == DICT or type(value) is set or type(value) is frozenset


def _is_whole(value: object) -> bool:
    return tag_of(value) == INT or is_bool(value) or (type(value) is int and not is_foreign(value))


@inline
def binary(operate: Operator, a: object, b: object) -> Any:
    if tag_of(a) < SPECIAL and tag_of(b) < SPECIAL:
        return operate(float_in(a), float_in(b))
    if tag_of(a) == INT and tag_of(b) == INT:
        return operate(small_int_in(a), small_int_in(b))
    if tag_of(a) < SPECIAL and tag_of(b) == INT:
        return operate(float_in(a), small_int_in(b))
    if tag_of(a) == INT and tag_of(b) < SPECIAL:
        return operate(small_int_in(a), float_in(b))
    return _binary_slowly(operate, a, b)


@apart
def _binary_slowly(operate: Operator, a: Any, b: Any) -> Any:
    if is_bool(a) and is_bool(b):
        return operate(a is True, b is True)
    if _is_whole(a) and _is_whole(b):
        return operate(as_int(a), as_int(b))
    if (type(a) is float or _is_whole(a)) and (type(b) is float or _is_whole(b)):
        return operate(as_float(a), as_float(b))
    if operate is operator.add and type(a) is type(b):
        if type(a) is str:
            return strings.concatenated(a, b)
        if is_sequence(a):
            return sequences.joined(a, b)
    if operate is operator.mul and tag_of(b) == INT:
        if is_sequence(a):
            return sequences.repeated(a, as_int(b))
        if type(a) is str:
            return "".join([a] * b)
    if operate is operator.or_ and isinstance(a, dict) and isinstance(b, dict):
        return in_place(operate, a.copy(), b)
    if operate in ORDERINGS and type(a) is type(b):
        if type(a) is str:
            return operate(strings.compared(a, b), 0)
        if is_sequence(a):
            return _by_first_difference(operate, a, b)
    if operate is operator.le and is_table(a) and is_table(b):
        return all(member in b for member in a)
    return in_python(operate, a, b)


@apart
def _by_first_difference(operate: Operator, a: Any, b: Any) -> Any:
    for x, y in zip(a, b, strict=False):
        if x is not y and x != y:
            return operate(x, y)
    return operate(size_of(a), size_of(b))


@inline
def in_place(operate: Operator, a: Any, b: Any) -> Any:
    """a += b, and its kin."""
    if operate is operator.add and type(a) is list:
        a.extend(b)
        return a
    if operate is operator.or_ and isinstance(a, dict):
        a.update(b)
        return a
    return operate(a, b)


@inline
def equal(a: object, b: object) -> bool:
    if tag_of(a) < SPECIAL and tag_of(b) < SPECIAL:
        return float_in(a) == float_in(b)
    return bits(a) == bits(b) or _equal_slowly(a, b)


@apart
def _equal_slowly(a: Any, b: Any) -> bool:
    if type(a) is str:
        return type(b) is str and strings.same_text(a, b)
    if is_sequence(a):
        alike = type(a) is type(b) and size_of(a) == size_of(b)
        return alike and all(x is y or x == y for x, y in zip(a, b, strict=True))
    if type(a) is float or _is_whole(a):
        return (type(b) is float or _is_whole(b)) and as_float(a) == as_float(b)
    if is_table(a) and is_table(b):
        return _equal_tables(a, b)
    return is_foreign(a) and is_foreign(b) and in_python(operator.eq, a, b)


@apart
def _equal_tables(a: Any, b: Any) -> bool:
    if size_of(a) != size_of(b) or tag_of(a) != tag_of(b):
        return False
    return all(key in b and (tag_of(a) != DICT or a[key] == b[key]) for key in a)


@inline
def truth(value: object) -> bool:
    if bits(value) == TRUE:
        return True
    if STRING <= tag_of(value) <= DICT:
        return size_of(value) > 0
    return bits(value) != FALSE and bits(value) != NONE and _truth_slowly(value)


@apart
def _truth_slowly(value: Any) -> bool:
    if tag_of(value) < SPECIAL or tag_of(value) == INT:
        return as_float(value) != 0.0
    if _is_sized(value):
        return size_of(value) > 0
    return not is_foreign(value) or in_python(bool, value)


@inline
def _is_sized(value: object) -> bool:
    return STRING <= tag_of(value) <= DICT or type(value) is tuple or is_table(value)


def length(value: Any) -> int:
    if STRING <= tag_of(value) <= DICT or type(value) is tuple:
        return size_of(value)
    return _length_slowly(value)


@apart
def _length_slowly(value: Any) -> int:
    return size_of(value) if is_table(value) else in_python(len, value)


@inline
def get_item(container: object, key: object) -> Any:
    if is_sequence(container) and tag_of(key) == INT:
        position, size = small_int_in(key), size_of(container)
        if position < 0:
            position += size
        if 0 <= position < size:
            return item_at(container, position)
    return _get_item_slowly(container, key)


@apart
def _get_item_slowly(container: Any, key: Any) -> Any:
    if tag_of(container) == DICT:
        return tables.look_up(container, key)
    if type(container) is str and tag_of(key) == INT and -len(container) <= key < len(container):
        position = as_int(key) % size_of(container)
        return strings.part_of(container, position, position + 1)
    return in_python(operator.getitem, container, key)


@inline
def set_item(container: object, key: object, value: object) -> None:
    if type(container) is list and tag_of(key) == INT and 0 <= as_int(key) < size_of(container):
        put_at(container, small_int_in(key), value)
    else:
        _set_item_slowly(container, key, value)


@apart
def _set_item_slowly(container: Any, key: Any, value: object) -> None:
    if tag_of(container) == DICT:
        tables.put(container, key, value)
    elif type(container) is list and type(key) is int and -size_of(container) <= key < 0:
        put_at(container, as_int(key) + size_of(container), value)
    else:
        container.__setitem__(key, value)


@apart
def get_slice(container: Any, start: object, stop: object, step: int) -> Any:
    if is_sequence(container):
        return sequences.sliced(container, start, stop, step)
    if type(container) is not str or step != 1:
        return in_python(operator.getitem, container, in_python(slice, start, stop, step))
    size = size_of(container)
    low, high = sequences.bound(start, 0, size, 0), sequences.bound(stop, size, size, 0)
    return strings.part_of(container, low, high)


def set_slice(container: Any, start: object, stop: object, items: object) -> None:
    if type(container) is list:
        sequences.splice(container, start, stop, items)
    else:
        container.__setitem__(in_python(slice, start, stop), items)


def contains(container: object, item: object) -> bool:
    if tag_of(container) == DICT:
        return tables.find(container, item) >= 0
    return _contains_slowly(container, item)


@apart
def _contains_slowly(container: Any, item: Any) -> bool:
    if is_table(container):
        return size_of(container) > 0 and tables.find(container, item) >= 0
    if is_sequence(container):
        return any(each is item or each == item for each in container)
    if type(container) is str:
        return container.find(item) >= 0
    return container.__contains__(item)
