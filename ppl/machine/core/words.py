"""Taking words apart, and putting them together."""

from __future__ import annotations

from typing import Any

from ppl.machine.core.intrinsics import (
    apart,
    ask_python,
    bits,
    checked,
    float_in,
    inline,
    load,
    load_byte,
    set_state,
    shift_right,
    state,
    store,
    store_byte,
    unlikely,
    value_of,
)
from ppl.machine.layout import (
    BOOL_CLASS,
    CLASS_MASK,
    CLASSES,
    DIRTY,
    DIRTY_COUNT,
    DIRTY_GRAINS,
    FAIL,
    FALSE,
    FLOAT_CLASS,
    FOREIGN,
    INT,
    INT_CLASS,
    LENGTH_SHIFT,
    MARKS,
    NONE,
    NONE_CLASS,
    OBJECT,
    OLD,
    PAYLOAD,
    SPECIAL,
    STRING,
    TAG_SHIFT,
    TRUE,
    TYPE_CLASS,
    WRONG_TYPE,
)


def tag_of(value: object) -> int:
    return shift_right(bits(value), TAG_SHIFT)


def cell_of(value: object) -> int:
    return bits(value) & PAYLOAD


def tagged(tag: int, payload: int) -> Any:
    return value_of(tag << TAG_SHIFT | payload)


def size_of(value: object) -> int:
    """The length in a cell's header."""
    return shift_right(load(cell_of(value), 0), LENGTH_SHIFT)


def resize(value: object, change: int) -> None:
    cell = cell_of(value)
    store(cell, 0, load(cell, 0) + (change << LENGTH_SHIFT))


def read(address: int, index: int) -> Any:
    return value_of(load(address, index))


def initialise(address: int, index: int, value: object) -> None:
    """Write to the stack, or to a cell that was allocated after the value."""
    store(address, index, bits(value))


def write(address: int, index: int, value: object) -> None:
    """Write to a cell, which may be old."""
    store(address, index, bits(value))
    note_write(address + 8 * index)


@inline
def note_write(address: int) -> None:
    """The collector's write barrier."""
    if unlikely(load_byte(state(MARKS), address >> 4) == OLD):
        store_byte(state(MARKS), address >> 4, DIRTY)
        store(state(DIRTY_GRAINS), state(DIRTY_COUNT), address >> 4)
        set_state(DIRTY_COUNT, state(DIRTY_COUNT) + 1)


@apart
def note_writes(address: int, count: int) -> None:
    for i in range(count):
        note_write(address + 8 * i)


def read_state(index: int) -> Any:
    return value_of(state(index))


def write_state(index: int, value: object) -> None:
    set_state(index, bits(value))


def fail(reason: int, about: object) -> Any:
    return value_of(checked(ask_python(FAIL, reason, bits(about), 0)))


@inline
def class_number(value: object) -> int:
    tag = tag_of(value)
    if tag >= STRING:
        return load(cell_of(value), 0) & CLASS_MASK
    if tag != SPECIAL:
        return INT_CLASS if tag == INT else FLOAT_CLASS
    if bits(value) >= CLASSES:
        return TYPE_CLASS
    return NONE_CLASS if bits(value) == NONE else BOOL_CLASS


def is_object_of(value: object, number: int) -> bool:
    return tag_of(value) == OBJECT and load(cell_of(value), 0) & CLASS_MASK == number


def has_class(value: object, number: int) -> bool:
    return tag_of(value) >= STRING and load(cell_of(value), 0) & CLASS_MASK == number


def is_bool(value: object) -> bool:
    return bits(value) | 1 == TRUE


def small_int_in(value: object) -> int:
    return bits(value) << 16 >> 16


def as_float(value: object) -> float:
    return float_in(value) if tag_of(value) < SPECIAL else float(_other_as_int(value))


def as_int(value: object) -> int:
    return small_int_in(value) if tag_of(value) == INT else _other_as_int(value)


@inline
def _other_as_int(value: object) -> int:
    if tag_of(value) == INT:
        return small_int_in(value)
    return load(cell_of(_in_a_cell(value)), 1)


@apart
def _in_a_cell(value: object) -> Any:
    """A whole number that may not fit in a word, in a cell that it does fit in."""
    if is_bool(value):
        return big_int(bits(value) - FALSE)
    fits = is_object_of(value, INT_CLASS) and not load(cell_of(value), 0) & FOREIGN
    return value if fits else fail(WRONG_TYPE, value)


def int_word(number: int) -> Any:
    if number << 16 >> 16 == number:
        return tagged(INT, number & PAYLOAD)
    return big_int(number)


@apart
def big_int(number: int) -> Any:
    from ppl.machine.core.heap import allocate

    cell = allocate(2)
    store(cell, 0, INT_CLASS)
    store(cell, 1, number)
    return tagged(OBJECT, cell)
