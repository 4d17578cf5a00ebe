"""What `filter` gives for random tests. Its length and items need no list of its forms."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

from ppl.maths.functions import equal, negation, where
from ppl.maths.symbolic import Real, Truth
from ppl.native.graph.nodes import MAX_CASES, Cases, Union
from ppl.runtime.handlers import GiveUp
from ppl.runtime.run import current
from ppl.runtime.values import Host, Value, array_index


class FilteredArray(Union):
    def __init__(self, items: Sequence[Value], tests: Sequence[Truth]) -> None:
        self.items, self.tests = list(items), tests

    def project(self, part: Callable[[Value], Value]) -> Value:
        try:
            return part(_Parts(self))
        except _ItemsNeeded:
            return super().project(part)

    @cached_property
    def counts(self) -> list[Real]:
        """How many items are kept before each, and then in all."""
        return list(accumulate([where(test, 1.0, 0.0) for test in self.tests], initial=0.0))

    def item(self, place: float) -> Value:
        is_sure = place < sum(test is True for test in self.tests)
        cases: Cases = [] if is_sure else [(self.counts[-1] <= place, None)]
        for item, test, before in zip(self.items, self.tests, self.counts, strict=False):
            cases.append((test & equal(before, place), item))
        tracer: Any = current().tracer
        return tracer.merger.merge([case for case in cases if case[0] is not False])

    @cached_property
    def _cases(self) -> Cases:  # type: ignore[override]
        cases: Cases = [(True, [])]
        for item, test in zip(self.items, self.tests, strict=False):
            longer = [(earlier & test, [*kept, item]) for earlier, kept in cases]
            cases = longer + [(earlier & negation(test), kept) for earlier, kept in cases]
            cases = [case for case in cases if case[0] is not False]
            if len(cases) > MAX_CASES:
                raise GiveUp("a filtered array can take too many forms")
        return cases


class _ItemsNeeded(Exception):
    pass


class _Parts(Host):
    kind = "Array"

    def __init__(self, whole: FilteredArray) -> None:
        self.whole = whole

    def field(self, name: str) -> Value:
        if name == "length":
            return self.whole.counts[-1]
        if (place := array_index(name)) is None:
            raise _ItemsNeeded
        return self.whole.item(float(place))

    def __str__(self) -> str:
        raise _ItemsNeeded
