"""Keys for the state of a computation, equal only if it must go on in the same way.

They are stricter than the keys of values: the order of fields counts, and so does the identity of
arrays and objects once the program has compared any.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from math import copysign
from types import FunctionType
from typing import final

from ppl.distributions.base import Scalar
from ppl.runtime.calls import REST_OF_LOOP, Results, Stack
from ppl.runtime.execution import State
from ppl.runtime.keys import captured_by, is_compiled, key_of
from ppl.runtime.run import Run
from ppl.runtime.values import Value

# Larger or deeper values go by identity, which keeps a key cheap.
WIDEST, DEEPEST = 32, 6
# Up to this length an array goes by the identity of its items, which equal slices share.
LONGEST = 6_000


@final
class Fingerprints:
    def __init__(self, run: Run) -> None:
        self.run = run
        # Holding a value keeps its id from being reused.
        self._held: dict[int, tuple[object, Hashable]] = {}
        self._numbers: dict[Hashable, int] = {}
        self._long: dict[int, tuple[object, Hashable]] = {}
        self._items = 0

    def size(self) -> int:
        return len(self._held) + self._items

    def of(self, value: Value, depth: int = 0) -> Hashable:
        kind = type(value)
        if kind is str or kind is int or value is None:
            return value
        if kind is float:
            return value or ("zero", copysign(1.0, value))
        if kind is bool:
            return key_of(value)
        if depth < DEEPEST:
            by_contents = not self.run.dependencies.compares_identity
            if kind is tuple or (kind is list and by_contents and len(value) <= WIDEST):
                return self._of_all(kind, value, depth)
            if kind is list and by_contents and len(value) <= LONGEST:
                return self._of_long(value)
            if kind is dict and by_contents and len(value) <= WIDEST:
                return self._of_all(tuple(value), list(value.values()), depth)
            if kind is FunctionType and is_compiled(value):
                return self._of_all(value.__name__, captured_by(value), depth)
            if kind is Results:
                return self._of_results(value)
            if isinstance(value, Scalar) and value.parameters:
                return self._of_all(kind, value.contents(), depth)
        return self._held.setdefault(id(value), (value, ("id", id(value))))[1]

    def _of_all(self, tag: object, parts: Iterable[Value], depth: int) -> Hashable:
        return (tag, *[self.of(x, depth + 1) for x in parts])

    def _of_long(self, items: list[Value]) -> Hashable:
        if id(items) not in self._long:
            ids = tuple([id(item) for item in items])
            self._items += len(items) // WIDEST
            # Two hashes make it too unlikely that different arrays share a key.
            self._long[id(items)] = items, ("items", hash(ids), hash(ids[::-1]))
        return self._long[id(items)][1]

    def _number(self, link: object, key: Hashable) -> Hashable:
        """A short key for one link of a chain, found once."""
        number = "link", self._numbers.setdefault(key, len(self._numbers))
        self._held[id(link)] = link, number
        return number

    def _of_results(self, results: Results | None) -> Hashable:
        if results is None:
            return None
        if id(results) in self._held:
            return self._held[id(results)][1]
        earlier = self._of_results(results.earlier)
        return self._number(results, self._of_all(earlier, results.items, 0))

    def of_state(self, state: State) -> Hashable:
        store, memory, count, _ = state
        return self.of(store), self.of(memory), count

    def of_stack(self, stack: Stack) -> Hashable:
        if stack is None:
            return None
        if id(stack) in self._held:
            return self._held[id(stack)][1]
        step, _, saved, beneath = stack
        if step is REST_OF_LOOP and beneath and beneath[0].ignores_result:
            saved = saved[:-1]  # What the loop has collected will never be read.
        return self._number(stack, self._of_all((step, self.of_stack(beneath)), saved, 0))
