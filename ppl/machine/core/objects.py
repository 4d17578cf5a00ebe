"""Calls, instances and their classes' slots. Python fills a slot in when it is first needed."""

from __future__ import annotations

from typing import Any

from ppl.machine.core.heap import allocate
from ppl.machine.core.intrinsics import (
    apart,
    ask_python,
    bits,
    checked,
    class_tables,
    copy_few,
    enter_code,
    inline,
    load,
    stack_pointer,
    state,
    store,
    unlikely,
    value_of,
)
from ppl.machine.core.sequences import as_sequence, initialise_item, item_at, items_of, new_tuple
from ppl.machine.core.words import (
    cell_of,
    class_number,
    fail,
    initialise,
    read,
    size_of,
    tag_of,
    tagged,
    write,
)
from ppl.machine.layout import (
    CALL,
    CAPTURED,
    CLASS_MASK,
    CLASSES,
    CODE,
    CONSTANTS,
    DESCRIPTOR,
    EVALUATE,
    FIELD_SLOT,
    FILL_SLOT,
    FUNCTION,
    FUNCTION_CLASS,
    LENGTH_SHIFT,
    LINK,
    LOAD_CONSTANT,
    MISSING,
    NONE,
    OBJECT,
    SLOTS,
    SPECIAL_SLOT,
    STACK_LIMIT,
    TOO_DEEP,
    TRUE,
    WRONG_TYPE,
)

# Slot 0 of a class's table holds its constructor.
CONSTRUCTOR = 0
FEW_ARGUMENTS = 8


def check_stack() -> None:
    if unlikely(stack_pointer() < state(STACK_LIMIT)):
        fail(TOO_DEEP, None)


def linked(cell: int) -> int:
    """The code whose address belongs in a cell. Python compiles or loads it on first use."""
    code = load(cell, 0)
    return checked(ask_python(LINK, cell, 0, 0)) if unlikely(code == 0) else code


@inline
def constant(number: int) -> Any:
    """A Python object, which each machine converts once. An entry of 0 is one still to come."""
    entry = load(state(CONSTANTS), number)
    if unlikely(entry == 0):
        return value_of(checked(ask_python(LOAD_CONSTANT, number, 0, 0)))
    return value_of(entry ^ MISSING)


def evaluate(expression: int, count: int, args: int) -> Any:
    """Has Python evaluate an expression that cannot be compiled."""
    return value_of(checked(ask_python(EVALUATE, expression, count, args)))


def new_function(descriptor: int, count: int) -> Any:
    cell = allocate(CAPTURED + count)
    store(cell, 0, count << LENGTH_SHIFT | FUNCTION_CLASS)
    store(cell, DESCRIPTOR, descriptor)
    return tagged(FUNCTION, cell)


def new_instance(number: int, count: int) -> Any:
    cell = allocate(1 + count)
    store(cell, 0, number)
    return tagged(OBJECT, cell)


@inline
def call(function: object, count: int, args: int) -> Any:
    if unlikely(tag_of(function) != FUNCTION):
        return call_other(function, count, args)
    code = load(load(cell_of(function), DESCRIPTOR), CODE)
    return value_of(checked(enter_code(code, function, count, args)))


@inline
def call_spread(function: object, count: int, args: int, iterable: object) -> Any:
    """function(a, b, *iterable), where `args` has room for a few more."""
    rest = as_sequence(iterable)
    if unlikely(size_of(rest) > FEW_ARGUMENTS):
        return call_with(function, _followed_by(count, args, rest))
    copy_few(args + 8 * count, items_of(rest), size_of(rest))
    return call(function, count + size_of(rest), args)


@apart
def _followed_by(count: int, args: int, rest: object) -> Any:
    result = new_tuple(count + size_of(rest))
    for i in range(count):
        initialise_item(result, i, read(args, i))
    for i in range(size_of(rest)):
        initialise_item(result, count + i, item_at(rest, i))
    return result


def call_with(function: object, args: object) -> Any:
    return call(function, size_of(args), items_of(args))


@apart
def call_other(function: object, count: int, args: int) -> Any:
    if type(function) is type:
        code = slot_of(bits(function) - CLASSES, CONSTRUCTOR)
        return value_of(checked(enter_code(code, function, count, args)))
    return call_python(function, count, args)


@apart
def call_python(function: object, count: int, args: int) -> Any:
    """The code of every function, constructor and method that stays in Python."""
    return value_of(checked(ask_python(CALL, bits(function), count, args)))


@apart
def call_unlinked(function: object, count: int, args: int) -> Any:
    """The code of every function until its first call."""
    code = checked(ask_python(LINK, load(cell_of(function), DESCRIPTOR), 0, 0))
    return value_of(checked(enter_code(code, function, count, args)))


@inline
def slot_of(number: int, slot: int) -> int:
    entry = load(class_tables(), number * SLOTS + slot)
    return checked(ask_python(FILL_SLOT, number, slot, 0)) if unlikely(entry == 0) else entry


@inline
def _run_slot(code: int, slot: int, count: int, args: int) -> Any:
    """A method is no closure, so it is told its slot, in case Python has to run it."""
    return value_of(checked(enter_code(code, slot, count, args)))


def call_method(slot: int, count: int, args: int) -> Any:
    """The owner is the first of the arguments."""
    return _run_slot(slot_of(class_number(read(args, 0)), slot), slot, count, args)


def bound_method(owner: object, slot: int) -> Any:
    return lambda *args: call_method(slot, 1 + len(args), items_of((owner, *args)))


@inline
def _quick_slot(owner: object, slot: int) -> int:
    if tag_of(owner) != OBJECT:
        return 0
    return load(class_tables(), (load(cell_of(owner), 0) & CLASS_MASK) * SLOTS + slot)


@inline
def get_attribute(owner: object, slot: int) -> Any:
    entry = _quick_slot(owner, slot)
    if entry & 3 == FIELD_SLOT and load(cell_of(owner), entry >> 2) != MISSING:
        return read(cell_of(owner), entry >> 2)
    if entry & 3 == SPECIAL_SLOT:
        return value_of(NONE + (entry >> 2))
    return _get_slowly(owner, slot)


@apart
def _get_slowly(owner: object, slot: int) -> Any:
    entry = slot_of(class_number(owner), slot)
    if entry & 3 == FIELD_SLOT:
        return field_at(owner, entry >> 2)
    if entry & 3 == SPECIAL_SLOT:
        return value_of(NONE + (entry >> 2))
    return _run_slot(entry, slot, 1, items_of((owner,)))


def field_word(owner: object, index: int) -> Any:
    return read(cell_of(owner), index)


def field_at(owner: object, index: int) -> Any:
    word = load(cell_of(owner), index)
    return fail(WRONG_TYPE, None) if unlikely(word == MISSING) else value_of(word)


def set_field(owner: object, index: int, value: object) -> None:
    write(cell_of(owner), index, value)


def initialise_field(owner: object, index: int, value: object) -> None:
    initialise(cell_of(owner), index, value)


def is_unset(owner: object, index: int) -> bool:
    return load(cell_of(owner), index) == MISSING


def set_attribute(owner: object, slot: int, value: object) -> None:
    entry = _quick_slot(owner, slot)
    if entry & 3 == FIELD_SLOT:
        set_field(owner, entry >> 2, value)
    else:
        _set_slowly(owner, slot, value)


@apart
def _set_slowly(owner: object, slot: int, value: object) -> None:
    entry = slot_of(class_number(owner), slot)
    if entry & 3 == FIELD_SLOT:
        set_field(owner, entry >> 2, value)
    else:
        _run_slot(entry, slot, 2, items_of((owner, value)))


def is_instance(value: object, slot: int) -> bool:
    return NONE + (slot_of(class_number(value), slot) >> 2) == TRUE
