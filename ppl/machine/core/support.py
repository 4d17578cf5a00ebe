"""What a compiled program calls. `at` and `span` say where it is, in case of an error."""

from __future__ import annotations

from typing import Any

from ppl.compiler.faults import MAX_RECURSION
from ppl.machine.core import objects, tables
from ppl.machine.core.intrinsics import (
    apart,
    bits,
    checked,
    enter_code,
    inline,
    load,
    set_state,
    state,
    store,
    unlikely,
    value_of,
)
from ppl.machine.core.sequences import initialise_item, item_at, items_of, new_list, tuple_from
from ppl.machine.core.strings import same_text
from ppl.machine.core.words import (
    cell_of,
    class_number,
    fail,
    initialise,
    read,
    read_state,
    size_of,
    tag_of,
    write,
    write_state,
)
from ppl.machine.layout import (
    CAPTURED,
    CODE,
    DEPTH,
    DESCRIPTOR,
    DICT,
    EXCEPTION,
    FUNCTION,
    RAISED,
    RAISED_AT,
    SPECIAL_SLOT,
    TOO_DEEP,
    VALUES,
)
from ppl.runtime import members, operators, values
from ppl.runtime.calls import Capture, Step
from ppl.runtime.late import UNSET, Late, used_too_early
from ppl.runtime.run import Impossible


@apart
def locate(at: object, span: object) -> None:
    """The innermost part of the program that an error passes through is where it is."""
    exception = read_state(EXCEPTION)
    if (
        type(exception) is not Capture
        and type(exception) is not Impossible
        and not state(RAISED_AT)
    ):
        write_state(RAISED_AT, at if span is None else (at, span))


@inline
def call(function: object, count: int, args: int, at: object, span: object) -> int:
    """The first of the arguments is left free for the address."""
    initialise(args, 0, (at, span))
    depth = state(DEPTH)
    if unlikely(depth >= MAX_RECURSION or tag_of(function) != FUNCTION):
        return bits(_call_awkwardly(function, count, args, at, span))
    set_state(DEPTH, depth + 1)
    result = enter_code(load(load(cell_of(function), DESCRIPTOR), CODE), function, count, args)
    set_state(DEPTH, depth)
    if unlikely(result == RAISED):
        locate(at, span)
    return result


@apart
def _call_awkwardly(function: object, count: int, args: int, at: object, span: object) -> Any:
    try:
        if state(DEPTH) >= MAX_RECURSION:
            fail(TOO_DEEP, None)
        return objects.call_other(function, count, args)
    except BaseException:
        locate(at, span)
        raise


def call_method(name: object, slot: int, count: int, args: int, at: object, span: object) -> int:
    """The arguments start with a free word and the owner."""
    owner = read(args, 1)
    if tag_of(owner) == DICT:
        position = tables.find(owner, name)
        if position >= 0 and callable(field := tables.value_at(owner, position)):
            return call(field, count - 1, args + 8, at, span)
        if position >= 0:
            return _call_other_method(name, count, args, at, span)
    entry = objects.slot_of(class_number(owner), slot)
    if entry & 3 == SPECIAL_SLOT:
        return _call_other_method(name, count, args, at, span)
    # The slot has the number of the constant that is the built-in method.
    return call(objects.constant(entry >> 2), count, args, at, span)


@apart
def _call_other_method(name: object, count: int, args: int, at: object, span: object) -> int:
    method = checked(apply(members.method, 2, items_of((read(args, 1), name)), at, span))
    return call(value_of(method), count, args, at, span)


@inline
def apply(function: object, count: int, args: int, at: object, span: object) -> int:
    """Call one of the runtime's functions, which take no address."""
    result = enter_code(load(load(cell_of(function), DESCRIPTOR), CODE), function, count, args)
    if unlikely(result == RAISED):
        locate(at, span)
    return result


def suspend(fragment: Any, count: int, variables: int, at: Any) -> None:
    """If the execution is being suspended, add what this function had left to do."""
    exception = read_state(EXCEPTION)
    if type(exception) is Capture:
        exception.frames.append((fragment, at, tuple_from(variables, count)))


def go_on(fragment: Step, count: int, args: int) -> Any:
    return objects.call(fragment.run, count, args)


def index(owner: object, key: object, at: object, span: object) -> Any:
    """owner[key] and owner.key"""
    if type(owner) is list and type(key) is float:
        position = int(key) if 0.0 <= key < size_of(owner) else -1
        if position >= 0 and position == key:
            return item_at(owner, position)
    elif tag_of(owner) == DICT and type(key) is str and (position := tables.find(owner, key)) >= 0:
        return tables.value_at(owner, position)
    return _index_otherwise(owner, key, at, span)


@apart
def _index_otherwise(owner: object, key: object, at: object, span: object) -> Any:
    try:
        return members.index(owner, key)
    except BaseException:
        locate(at, span)
        raise


def length(owner: object, at: object, span: object) -> Any:
    if type(owner) is list or type(owner) is str:
        return float(size_of(owner))
    return index(owner, "length", at, span)


def truth(value: object) -> bool:
    return values.truth(value)


def strict_equal(a: object, b: object) -> Any:
    if type(a) is str:
        return type(b) is str and (a is b or same_text(a, b))
    return operators.strict_equal(a, b)


def make_array(count: int, items: int) -> Any:
    result = new_list(count)
    for i in range(count):
        initialise_item(result, i, read(items, i))
    return result


def make_record(keys: object, count: int, items: int) -> Any:
    result = tables.new_record(keys, count)
    for i in range(count):
        store(load(cell_of(result), VALUES), i, load(items, i))
    return result


def make_closure(descriptor: int, count: int, variables: int) -> Any:
    result = objects.new_function(descriptor, count)
    for i in range(count):
        store(cell_of(result), CAPTURED + i, load(variables, i))
    return result


def make_object(*parts: Any) -> Any:
    """From keys and values by turns."""
    return {parts[i]: parts[i + 1] for i in range(0, len(parts), 2)}


@apart
def copy_of(literal: Any) -> Any:
    if type(literal) is list:
        return [copy_of(item) for item in literal]
    if type(literal) is not dict:
        return literal
    result = literal.copy()
    for i in range(size_of(literal)):
        write(load(cell_of(result), VALUES), i, copy_of(tables.value_at(literal, i)))
    return result


def constant(number: int, at: object, span: object) -> Any:
    try:
        return objects.constant(number)
    except BaseException:
        locate(at, span)
        raise


def new_late(name: str, meanwhile: Any = UNSET) -> Late:
    return Late(name, meanwhile)


def read_late(late: Late) -> Any:
    return late.read() if late.value is UNSET else late.value


def define_late(late: Late, value: Any) -> None:
    late.define(value)


def refuse_early_use(name: str) -> None:
    raise used_too_early(name)
