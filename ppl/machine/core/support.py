"""What a compiled program calls."""

from __future__ import annotations

from typing import Any

from ppl.machine.core import objects, tables
from ppl.machine.core.intrinsics import (
    apart,
    ask_python,
    checked,
    load,
    state,
    store,
)
from ppl.machine.core.sequences import initialise_item, new_list, tuple_from
from ppl.machine.core.strings import same_text
from ppl.machine.core.words import (
    cell_of,
    class_number,
    fail,
    read,
    read_state,
    size_of,
    tag_of,
    write,
    write_state,
)
from ppl.machine.layout import (
    DICT,
    EXCEPTION,
    OPTIMISE,
    RAISED_AT,
    SPECIAL_SLOT,
    TOO_DEEP,
    VALUES,
)
from ppl.runtime import members, operators, values
from ppl.runtime.calls import Capture
from ppl.runtime.handlers import Impossible
from ppl.runtime.late import UNSET, Late, used_too_early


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


def optimise(descriptor: int) -> None:
    checked(ask_python(OPTIMISE, descriptor, 0, 0))


def refuse_depth() -> None:
    fail(TOO_DEEP, None)


def find_method(name: Any, slot: int, args: int) -> Any:
    """The owner is the second of the arguments. The first is set to 1 if it is not to be passed."""
    owner = read(args, 1)
    position = tables.find(owner, name) if tag_of(owner) == DICT else -1
    is_field = position >= 0 and callable(tables.value_at(owner, position))
    store(args, 0, is_field)
    if is_field:
        return tables.value_at(owner, position)
    if position >= 0 or (entry := objects.slot_of(class_number(owner), slot)) & 3 == SPECIAL_SLOT:
        return members.method(owner, name)
    # The slot has the number of the constant that is the built-in method.
    return objects.constant(entry >> 2)


def suspend(fragment: Any, count: int, variables: int, at: Any) -> None:
    """If the execution is being suspended, add what this function had left to do."""
    exception = read_state(EXCEPTION)
    if type(exception) is Capture:
        exception.frames.append((fragment, at, tuple_from(variables, count)))


def field(owner: object, name: Any, hint: int) -> Any:
    """owner.name, which leaves at `hint` where it was found."""
    if tag_of(owner) == DICT and (position := tables.find(owner, name)) >= 0:
        store(hint, 0, position)
        return tables.value_at(owner, position)
    return members.absent(owner, name) if type(owner) is dict else _index_otherwise(owner, name)


def index(owner: object, key: object) -> Any:
    """owner[key]"""
    if type(owner) is dict and type(key) is str:
        position = tables.find(owner, key)
        return tables.value_at(owner, position) if position >= 0 else members.absent(owner, key)
    return _index_otherwise(owner, key)


@apart
def _index_otherwise(owner: object, key: object) -> Any:
    return members.index(owner, key)


def truth(value: object) -> bool:
    return values.truth(value)


def strict_equal(a: object, b: object) -> Any:
    if type(a) is str:
        if type(b) is not str or (tables.is_interned(a) and tables.is_interned(b)):
            return a is b
        return same_text(a, b)
    return operators.strict_equal(a, b)


def make_array(count: int, items: int) -> Any:
    result = new_list(count)
    for i in range(count):
        initialise_item(result, i, read(items, i))
    return result


def define_captured(closure: object, index: int, value: object) -> None:
    write(cell_of(closure), index, value)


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


def constant(number: int) -> Any:
    return objects.constant(number)


def new_late(name: str, meanwhile: Any = UNSET) -> Late:
    return Late(name, meanwhile)


def read_late(late: Late) -> Any:
    return late.read() if late.value is UNSET else late.value


def define_late(late: Late, value: Any) -> None:
    late.define(value)


def refuse_early_use(name: str) -> None:
    raise used_too_early(name)
