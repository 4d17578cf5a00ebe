"""The tables behind `mem` and `cache`."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import final

from ppl.runtime.engine import ON_MACHINE
from ppl.runtime.late import UNSET
from ppl.runtime.run import current
from ppl.runtime.values import Value

# What it costs to reach the machine from the interpreter, in function calls.
ROUND_TRIP = 300


@final
class Memo:
    """Marks one function's entries in an execution's memory."""


@final
class Cache:
    def __init__(self, limit: int | None) -> None:
        self.limit = limit
        # With a limit, they are in order of their latest use.
        self.entries: dict[Hashable, Value] = {}
        # Its copy on the machine, if it has one. Each holds whatever the other was given.
        self.twin: Cache | None = None

    def find(self, key: Hashable) -> Value:
        """UNSET if there is no entry."""
        value = self.entries.get(key, UNSET)
        if value is not UNSET:
            if self.limit:
                self.entries[key] = self.entries.pop(key)
        elif self.twin is not None and not current().symbolic:
            current().work.spend(ROUND_TRIP)
            if (value := self.twin.find(key)) is not UNSET:
                self.put(key, value)
        return value

    def store(self, key: Hashable, value: Value) -> Value:
        run = current()
        value = run.execution.outliving(value)
        self.put(key, value)
        if self.twin is not None and not run.symbolic:
            self.twin.put(key, value)
        if not ON_MACHINE and run.work.undo is not None:
            run.work.undo.append(partial(self.forget, key))
        return value

    def put(self, key: Hashable, value: Value) -> None:
        self.entries[key] = value
        if self.limit and len(self.entries) > self.limit:
            self.entries.pop(first_key(self.entries))

    def forget(self, key: Hashable) -> None:
        self.entries.pop(key, None)
        if self.twin is not None:
            self.twin.forget(key)

    def __getstate__(self) -> dict[str, Value]:
        return vars(self) | {"twin": None}


def first_key(table: dict[Hashable, Value]) -> Hashable:
    return next(iter(table))
