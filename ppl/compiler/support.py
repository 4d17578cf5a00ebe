"""Every name that emitted code can use."""

from __future__ import annotations

from copy import copy
from types import FunctionType
from typing import Any

from ppl.compiler.core import Var
from ppl.compiler.emit import rest_of_block
from ppl.compiler.heat import begin_call, finish, heat, ticker
from ppl.errors import Error
from ppl.maths.symbolic import Formula, Symbolic
from ppl.runtime import members, operators
from ppl.runtime.calls import Capture, Resumable
from ppl.runtime.handlers import GiveUp
from ppl.runtime.late import UNSET, Late, used_too_early
from ppl.runtime.run import current
from ppl.runtime.values import PRIMITIVES, Value, describe, to_number, to_string, truth
from ppl.source import Address


def branch(test: Formula, at: Address, yes: Resumable, no: Resumable, *saved: Value) -> Value:
    """Take both ways of a symbolic test."""
    tracer = current().tracer
    assert tracer is not None
    return tracer.branch(test, lambda: yes.run(at, None, *saved), lambda: no.run(at, None, *saved))


def read_store(name: Value) -> Value:
    if isinstance(name, Symbolic):
        return name.split(read_store)
    return current().execution.read_store(_field(name))


def write_store(name: Value, value: Value) -> Value:
    if isinstance(name, Symbolic):
        return name.split(lambda case: write_store(case, value))
    return current().execution.write_store(_field(name), value)


def _field(name: Value) -> str:
    """The library keeps its own entries in the store, under names that start with a surrogate."""
    text = name if type(name) is str else to_string(name)
    if not text.isascii() and text[0] == "\ud800":
        raise Error("a field of globalStore cannot start with half of a character")
    return text


def known_key(key: Value) -> str:
    if isinstance(key, Symbolic):
        raise GiveUp("an object's key is random")
    return key


def copy_table(table: list[Any]) -> list[Value]:
    """Each evaluation of a literal makes new arrays."""
    return [copy_table(row) if type(row[0]) is list else [*row] for row in table]


def tested(value: Value) -> Value:
    """Refuses a test that could only ever be true."""
    _refuse_slip(value, "is used as a test, so it always counts as true")
    return value


def compared(value: Value, other: Value) -> None:
    if isinstance(other, float | bool | str | Formula):
        _refuse_slip(value, "is compared with a plain value, which it never equals")


def _refuse_slip(value: Value, problem: str) -> None:
    if (kind := members.kind_of(value)) in _SLIPS:
        raise Error(f"{describe(value)} {problem}", hint=_SLIPS[kind])


_SLIPS = {
    "Function": "to use a function's result, call it: f()",
    "Distribution": "sample(d) draws a value from a distribution",
}


def unknown(namespace: dict[str, Value], identifier: str, error: Error) -> Value:
    if identifier in namespace:
        return namespace[identifier]
    raise copy(error)


def read_global(namespace: dict[str, Value], var: Var) -> Value:
    if var.identifier not in namespace:
        raise used_too_early(var.name)
    return namespace[var.identifier]


def support() -> dict[str, Any]:
    """A new namespace for emitted code, with none of Python's own built-ins but these."""
    functions = [branch, read_store, write_store, known_key, unknown, truth, to_number]
    functions += [tested, compared, heat, begin_call, finish, copy_table, rest_of_block, locals]
    namespace: dict[str, Any] = {function.__name__: function for function in functions}
    for module in (operators, members):
        namespace |= {k: v for k, v in vars(module).items() if isinstance(v, FunctionType)}
    namespace |= {kind.__name__: kind for kind in (type, float, str, dict, list, len)}
    namespace |= {"Capture": Capture, "Late": Late, "UNSET": UNSET, "__builtins__": {}}
    namespace |= {"namespace": namespace, "METHODS": members.METHODS, "tick": ticker()}
    namespace |= {"PRIMITIVES": PRIMITIVES, "KNOWN": PRIMITIVES | {list, dict, FunctionType}}
    return namespace
