"""What `mem` and `cache` do while a model is traced."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import Any

from ppl.native.graph.branching import Branching, Guard
from ppl.native.graph.nodes import Unbounded, Union
from ppl.runtime.calls import Capture
from ppl.runtime.handlers import GiveUp
from ppl.runtime.run import Run
from ppl.runtime.values import Host, Value, is_function


class Remembering(Branching):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._conditional: dict[Hashable, tuple[Guard, Value]] = {}
        self._cached: dict[tuple[object, Hashable], Value] = {}
        self._changes_at_first_call: dict[object, int] = {}

    def memoized(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """An entry of `mem` that only some executions have, or NotImplemented for any other."""
        run, outer = self.run, self.guard
        if key in self._conditional:
            if run.handler is not self:
                raise GiveUp("nested inference reads a mem entry that only some executions have")
            guard, value = self._conditional[key]
            guard.callers.append(outer)
            return value
        if outer is None or run.handler is not self:
            return NotImplemented
        store, reads = run.execution.store, run.dependencies.reads
        self.guard = guard = Guard(outer)
        run.dependencies.reads = touched = set[Hashable]()
        try:
            value = compute()
        finally:
            self.guard, run.dependencies.reads = outer, reads
        if run.execution.store is not store or any(type(name) is str for name in touched):
            raise GiveUp("a mem function that uses globalStore is called in a random branch")
        self._conditional[key] = guard, value
        return value

    def deterministic(self, key: tuple[object, Hashable], compute: Callable[[], Value]) -> Value:
        """An entry of `mem` whose arguments may equal another's, provided that cannot matter."""
        run, changes = self.run, self._changes_at_first_call.setdefault(key[0], self.changes)
        store, reads = run.execution.store, run.dependencies.reads
        run.dependencies.reads = touched = set[Hashable]()
        try:
            value = self.cached(self.guard, key, compute, True)
        finally:
            run.dependencies.reads = reads
        changeable = any(isinstance(part, list | dict) for part in _within(value))
        if changeable or touched or run.execution.store is not store or self.changes != changes:
            raise Unbounded("a mem function needs the exact value of a random number")
        return value

    def cached(
        self, table: Any, key: Hashable, compute: Callable[[], Value], random: bool
    ) -> Value:
        """Results stay out of the real table, which must never hold a symbolic value.

        If the arguments are `random`, they may equal those of another entry.
        """
        if (table, key) not in self._cached:
            events, handler = self.events, self.run.handler
            score, handler.score = handler.score, 0.0
            try:
                value = compute()
            except Capture:
                raise Unbounded("a remembered function makes random choices") from None
            weighs, handler.score = handler.score != 0.0, score
            if self.events != events or weighs:
                raise Unbounded("a remembered function makes random choices")
            for part in _within(value) if random else ():
                if is_function(part):
                    raise Unbounded("a remembered function of a random value gives a function")
                self.blurs_identities |= isinstance(part, list | dict | Host)
            self._cached[table, key] = value
        return self._cached[table, key]


def _within(value: Value) -> Iterator[Value]:
    """A value, and whatever it could be or hold."""
    waiting, seen = [value], set[int]()
    while waiting:
        if id(value := waiting.pop()) not in seen:
            seen.add(id(value))
            yield value
            if isinstance(value, Union):
                waiting += [case for _, case in value.cases()]
            elif isinstance(value, list | dict):
                waiting += value.values() if isinstance(value, dict) else value
