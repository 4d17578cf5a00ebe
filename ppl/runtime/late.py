"""Variables that a function mentions before they are defined."""

from __future__ import annotations

from ppl.errors import Error
from ppl.runtime.run import GiveUp, current
from ppl.runtime.values import Value

UNSET = object()


class Late:
    """If executions fork before the definition, each keeps its own value in its memory."""

    __slots__ = ("born", "meanwhile", "name", "value")

    def __init__(self, name: str, meanwhile: Value = UNSET) -> None:
        self.name = name
        self.meanwhile = meanwhile
        self.born = current().forks
        self.value: Value = UNSET

    def define(self, value: Value) -> None:
        run = current()
        if run.forks == self.born and self.value is UNSET:
            self.value = value
        elif run.handler is run.tracer:
            raise GiveUp(f"{self.name} is defined differently in different branches")
        else:
            run.remember(self, value)
            # A function that outlives its execution has no memory to look in.
            if self.meanwhile is UNSET or type(self.meanwhile) is _Latest:
                self.meanwhile = _Latest(value)

    def read(self) -> Value:
        """The value, for when `value` is still unset."""
        run = current()
        if run.reads is not None:
            run.reads.add(self)
        value = run.memory.get(self, self.meanwhile)
        if value is UNSET:
            raise used_too_early(self.name)
        return value.value if type(value) is _Latest else value


class _Latest:
    def __init__(self, value: Value) -> None:
        self.value = value


def used_too_early(name: str) -> Error:
    return Error(f"{name} is used before it is defined", hint="move its definition further up")
