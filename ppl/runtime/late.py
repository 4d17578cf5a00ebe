"""Variables that a function mentions before they are defined."""

from __future__ import annotations

from types import CellType, FunctionType
from typing import final

from ppl.errors import Error
from ppl.runtime.engine import stays_in_python
from ppl.runtime.handlers import GiveUp
from ppl.runtime.run import current
from ppl.runtime.values import Value, check_depth

UNSET = object()


@final
class Late:
    """The box of one such variable.

    If executions fork before it is defined, each keeps its own value in `Execution.memory`.
    """

    __slots__ = ("born", "meanwhile", "name", "value")

    def __init__(self, name: str, meanwhile: Value = UNSET) -> None:
        self.name = name
        self.meanwhile = meanwhile
        self.born = current().execution.forks
        self.value: Value = UNSET

    def define(self, value: Value) -> None:
        run = current()
        if run.execution.forks == self.born and self.value is UNSET:
            run.dependencies.tell_watchers(self)
            self.value = value
        elif run.handler is run.tracer:
            raise GiveUp(f"{self.name} is defined differently in different branches")
        else:
            run.execution.remember(self, value)
            run.execution.detach = detached
            # A function that outlives its execution has no memory to look in.
            if self.meanwhile is UNSET or type(self.meanwhile) is _Latest:
                run.dependencies.tell_watchers(self)
                self.meanwhile = _Latest(value)

    def read(self) -> Value:
        """The value, for when `value` is still unset."""
        run = current()
        run.dependencies.note_read(self)
        value = run.execution.memory.get(self, self.meanwhile)
        if value is UNSET:
            raise used_too_early(self.name)
        return value.value if type(value) is _Latest else value

    def so_far(self) -> Value:
        """The value in this execution, or the variable itself if it has none yet."""
        if self.value is not UNSET:
            return self.value
        run = current()
        run.dependencies.note_read(self)
        return run.execution.memory.get(self, self)


def detached(value: Value, copies: dict[int, Value] | None = None, depth: int = 0) -> Value:
    """A value whose functions hold their late variables themselves, so that it can leave."""
    if not isinstance(value, _HOLDERS) or not _reads_memory(value):
        return value
    return _copied(value, copies, depth)


@stays_in_python
def _copied(value: Value, copies: dict[int, Value] | None, depth: int) -> Value:
    check_depth(depth := depth + 1)
    copies = {} if copies is None else copies
    if id(value) in copies:
        return copies[id(value)]
    if type(value) is list:
        return [detached(item, copies, depth) for item in value]
    if isinstance(value, dict):
        return type(value)({key: detached(item, copies, depth) for key, item in value.items()})
    if isinstance(value, Late):
        copies[id(value)] = late = Late(value.name)
        late.value = detached(value.so_far(), copies, depth)
        return late
    assert isinstance(value, FunctionType)
    cells = tuple([CellType() for _ in _parts(value)])
    copies[id(value)] = FunctionType(
        value.__code__, value.__globals__, value.__name__, value.__defaults__, cells
    )
    for cell, part in zip(cells, _parts(value), strict=True):
        cell.cell_contents = detached(part, copies, depth)
    return copies[id(value)]


_HOLDERS = list, dict, FunctionType, Late


def free_variables(function: FunctionType) -> list[Value]:
    return [cell.cell_contents for cell in function.__closure__ or ()]


def _parts(value: Value) -> list[Value]:
    if type(value) is FunctionType:
        return free_variables(value)
    if type(value) is Late:
        return [value.value]
    return list(value.values()) if isinstance(value, dict) else value


def _reads_memory(value: Value) -> bool:
    memory, waiting, seen = current().execution.memory, [value], set[int]()
    while waiting:
        value = waiting.pop()
        if type(value) is Late and value in memory:
            return True
        if id(value) not in seen:
            seen.add(id(value))
            waiting += [part for part in _parts(value) if isinstance(part, _HOLDERS)]
    return False


class _Latest:
    def __init__(self, value: Value) -> None:
        self.value = value


def used_too_early(name: str) -> Error:
    return Error(f"{name} is used before it is defined", hint="move its definition further up")
