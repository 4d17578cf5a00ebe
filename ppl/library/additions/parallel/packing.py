"""Copies values, functions among them, from one process to another.

A function travels as its bytecode. The variables that it reads follow in later parcels of the same
pickle stream, so cycles close, recursion stays shallow, and unused data stays behind.
"""

from __future__ import annotations

import io
import marshal
import pickle
from collections.abc import Iterable, Iterator
from importlib import import_module
from operator import setitem
from types import CellType, CodeType, FunctionType, NotImplementedType
from typing import Any

from ppl.compiler.core import Block, Var
from ppl.compiler.emit import LAMBDA, Fragment
from ppl.compiler.support import support
from ppl.distributions.draws import Draws
from ppl.distributions.marginal import Marginal
from ppl.library import LIBRARY
from ppl.runtime.keys import is_compiled
from ppl.runtime.late import UNSET
from ppl.runtime.values import Value, check_depth

Namespace = dict[str, Any]


def pack(value: Value) -> bytes:
    stream = io.BytesIO()
    packer = _Packer(stream)
    packer.send(value)
    while assignments := packer.outstanding():
        packer.send(assignments)
    return stream.getvalue()


def unpack(content: bytes) -> Value:
    stream = io.BytesIO(content)
    unpacker = pickle.Unpickler(stream)
    value = unpacker.load()
    while stream.tell() < len(content):
        for assign, target, name, item in unpacker.load():
            assign(target, name, item)
    return value


class _Twin:
    """Pickled in place of a program's globals. It unpickles as a fresh namespace."""

    def __init__(self, namespace: Namespace) -> None:
        self.namespace = namespace
        self.sent: set[str] = set(support())

    def __reduce__(self) -> tuple[object, ...]:
        return support, ()


class _Packer(pickle.Pickler):
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream, pickle.HIGHEST_PROTOCOL)
        self._builtins = LIBRARY.names_by_identity()
        self._twins: dict[int, _Twin] = {}
        self._wanted = {"__names__"}
        self._cells: list[tuple[object, ...]] = []
        self._checked: set[int] = set()

    def send(self, value: Value) -> None:
        # Pickle recurses on the C stack, so refuse data that is nested too deeply first.
        level, depth = [value], 0
        while level:
            check_depth(depth := depth + 1)
            fresh = {id(x): x for x in level if isinstance(x, list | dict | tuple)}
            unseen = [fresh[key] for key in fresh.keys() - self._checked]
            level = [item for x in unseen for item in (x.values() if isinstance(x, dict) else x)]
            self._checked.update(fresh)
        self.dump(value)

    def outstanding(self) -> list[tuple[object, ...]]:
        """Assignments for the variables, not yet sent, that the functions sent so far can read."""
        assignments, self._cells = self._cells, []
        for twin in self._twins.values():
            for name in sorted((self._wanted - twin.sent) & twin.namespace.keys()):
                twin.sent.add(name)
                assignments.append((setitem, twin, name, twin.namespace[name]))
        return assignments

    def reducer_override(self, thing: Any) -> Any:
        kind = type(thing)
        if kind is FunctionType:
            return self._reduce_function(thing)
        if kind is CellType:
            self._cells += [(setattr, thing, "cell_contents", x) for x in _contents(thing)]
            return _cell, ()
        if kind is Fragment:
            twin = self._twin(thing.namespace)
            return Fragment, (twin, thing.block, thing.saved, thing.start, thing.awaited)
        if thing is UNSET:
            return _unset, ()
        # A posterior may refer to its model's machine code, which cannot go to another process.
        if isinstance(thing, Draws):
            kept = ["statistics", "divergent", *["columns"] * (kind is not Draws)]
            kept += ["sample_stats"] * hasattr(thing, "sample_stats")
            return Draws, (thing.values, None, thing.chains), {k: getattr(thing, k) for k in kept}
        if isinstance(thing, Marginal):
            return object.__new__, (kind,), vars(thing) | {"observations": None, "origin": None}
        if kind is Block:
            self._wanted.update(thing.fragments.values())
        elif kind is Var and thing.is_global:
            self._wanted.add(thing.identifier)
        return NotImplemented

    def _reduce_function(self, function: FunctionType) -> tuple[object, ...] | NotImplementedType:
        if id(function) in self._builtins:
            return _builtin, (self._builtins[id(function)],)
        code = function.__code__
        if is_compiled(function):
            self._wanted.update([code.co_filename, *_names_in(code)])
            home: _Twin | str = self._twin(function.__globals__)
        elif "<" in function.__qualname__:
            home = function.__module__
        else:
            return NotImplemented
        return _function, (marshal.dumps(code), home, function.__defaults__, function.__closure__)

    def _twin(self, namespace: Namespace) -> _Twin:
        if id(namespace) not in self._twins:
            self._twins[id(namespace)] = _Twin(namespace)
        return self._twins[id(namespace)]


def _names_in(code: CodeType) -> Iterator[str]:
    """The globals that code may read, by name or through a string."""
    yield from (*code.co_names, LAMBDA + code.co_name)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
        elif isinstance(constant, str):
            yield constant


def _contents(cell: CellType) -> Iterable[Value]:
    return [] if cell == CellType() else [cell.cell_contents]


def _function(
    code: bytes,
    home: Namespace | str,
    defaults: tuple[Value, ...] | None,
    cells: tuple[CellType, ...] | None,
) -> FunctionType:
    namespace = vars(import_module(home)) if isinstance(home, str) else home
    return FunctionType(marshal.loads(code), namespace, None, defaults, cells)


def _cell() -> CellType:
    return CellType()


def _builtin(name: str) -> Value:
    return LIBRARY.value(name)


def _unset() -> object:
    return UNSET
