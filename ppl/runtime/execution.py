"""What an execution of a model can change: `globalStore`, `mem` tables, and arrays and objects.

Inference goes back to a point in an execution many times. `fork` saves that point, and `enter`
returns to it, taking back whatever has changed since.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from itertools import islice
from typing import Any, final

from ppl.runtime.dependencies import Dependencies
from ppl.runtime.values import Value, check_depth

Container = list[Value] | dict[str, Value]
# Each container that an execution has changed, with a copy of its contents.
Edits = tuple[tuple[Container, Container], ...]
# An execution's globalStore; its memory, and how many of the entries are its own; and its edits.
State = tuple[dict[str, Value], dict[Hashable, Value], int, Edits]
# The containers that an execution has changed, by their ids, with what they held before.
Originals = dict[int, tuple[Container, Container]]
# What `Execution.nest` sets aside.
Outer = tuple[Originals | None, bool, bool, int]


@final
class Execution:
    forks: int
    _forks_made: int

    def __init__(self, dependencies: Dependencies) -> None:
        self.dependencies = dependencies
        # `globalStore`, which is copied on its first write after a fork.
        self.store: dict[str, Value] = {}
        self._owns_store = True
        # The entries of every `mem` function. It only grows, so executions share it until one goes
        # back to fewer entries.
        self.memory: dict[Hashable, Value] = {}
        self._originals: Originals | None = None
        # The edits as they were copied for the latest fork, or None if there have been more since.
        self._forked_edits: Edits | None = ()
        self._edited_outside = False
        # Names the stretch of the execution since its latest fork.
        self.forks = self._forks_made = 0
        # Set once `memory` holds the value of a `Late` variable. It copies such values into the
        # functions that outlive the execution.
        self.detach: Callable[[Value], Value] | None = None

    def start(self) -> State:
        """The state in which each execution of an inference would start, if it began now."""
        self._owns_store = False
        return self.store, self.memory, len(self.memory), ()

    def fork(self) -> State:
        """The present state, which `enter` can return to any number of times."""
        self._forks_made += 1
        self.forks, self._owns_store = self._forks_made, False
        if self._forked_edits is None:
            changed = self._originals.values() if self._originals else ()
            self._forked_edits = tuple([(each, each.copy()) for each, _ in changed])
        return self.store, self.memory, len(self.memory), self._forked_edits

    def enter(self, state: State) -> None:
        self.store, memory, count, edits = state
        self.memory = memory if len(memory) == count else first_entries(memory, count)
        self._owns_store = False
        if edits is not self._forked_edits:
            self._change_edits(edits)

    def nest(self) -> Outer:
        """Make way for the executions of an inference, until `unnest` is given the result."""
        outer = self._originals, self._owns_store, self._edited_outside, self.forks
        self._edited_outside, self._originals, self._forked_edits = self.edited, None, ()
        return outer

    def unnest(self, outer: Outer) -> None:
        self._originals, self._owns_store, self._edited_outside, self.forks = outer
        self._forked_edits = None

    # globalStore and mem

    def read_store(self, name: str) -> Value:
        self.dependencies.note_read(name)
        return self.store.get(name)

    def write_store(self, name: str, value: Value) -> Value:
        if not self._owns_store:
            self.store, self._owns_store = self.store.copy(), True
        self.store[name] = value
        return value

    def replace_store(self, store: dict[str, Value]) -> None:
        self.store, self._owns_store = store, False

    def remember(self, key: Hashable, value: Value) -> None:
        if key in self.memory:
            self.memory = self.memory.copy()
        self.memory[key] = value

    def has_remembered_since(self, state: State) -> bool:
        return self.memory is not state[1] or len(self.memory) != state[2]

    # Arrays and objects that are changed in place

    @property
    def edited(self) -> bool:
        """Whether this execution, or one that it is nested in, has changed a container."""
        return self._edited_outside or bool(self._originals)

    def keep_original(self, container: Container) -> None:
        self._forked_edits = None
        if self._originals is None:
            self._originals = {}
        if id(container) not in self._originals:
            self._originals[id(container)] = container, container.copy()

    def outliving(self, value: Value, depth: int = 0) -> Value:
        """A value that will stay as it is when the execution's changes are taken back."""
        if self.detach is not None and depth == 0:
            value = self.detach(value)
        if not self._originals or not isinstance(value, list | dict):
            return value
        check_depth(depth)
        if isinstance(value, list):
            return [self.outliving(item, depth + 1) for item in value]
        return type(value)({key: self.outliving(item, depth + 1) for key, item in value.items()})

    def _change_edits(self, edits: Edits) -> None:
        for container, before in self._originals.values() if self._originals else ():
            self._refill(container, before)
        self._originals = None
        for container, contents in edits:
            self.keep_original(container)
            self._refill(container, contents)
        self._forked_edits = edits

    def _refill(self, container: Any, contents: Container) -> None:
        self.dependencies.note_change(container)
        container.clear()
        if isinstance(container, list):
            container.extend(contents)
        else:
            container.update(contents)


def first_entries(table: dict[Hashable, Value], count: int) -> dict[Hashable, Value]:
    return dict(islice(table.items(), count))
