"""What `filter` gives for random tests. Its length is a sum, which needs no list of its forms."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

from ppl.maths.functions import negation, where
from ppl.maths.symbolic import Truth
from ppl.native.graph.nodes import MAX_CASES, Cases, Union
from ppl.runtime.run import GiveUp
from ppl.runtime.values import Host, Value


class Filtered(Union):
    def __init__(self, items: Sequence[Value], tests: Sequence[Truth]) -> None:
        self.items, self.tests = list(items), tests

    def project(self, part: Callable[[Value], Value]) -> Value:
        try:
            return part(_LengthOnly(self.tests))
        except _ItemsNeeded:
            return super().project(part)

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


class _LengthOnly(Host):
    kind = "Array"

    def __init__(self, tests: Sequence[Truth]) -> None:
        self.tests = tests

    def field(self, name: str) -> Value:
        if name != "length":
            raise _ItemsNeeded
        return sum([where(test, 1.0, 0.0) for test in self.tests], 0.0)

    def __str__(self) -> str:
        raise _ItemsNeeded
