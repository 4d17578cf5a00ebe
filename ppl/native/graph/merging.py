"""Merges the values from the ways of a random branch into one symbolic value."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable

from ppl.maths.functions import any_of, where
from ppl.maths.symbolic import Formula
from ppl.native.graph.nodes import MAX_CASES, Cases, Union
from ppl.native.graph.rewrites import is_truth
from ppl.runtime.handlers import GiveUp
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value

# With more alternatives of one shape than this, the trace starts again and fuses them.
MOST_APART = 12
# Containers are fused this many levels down, which bounds the work on a deeply nested one.
DEEPEST = 8


class MustFuse(GiveUp):
    """Alternative arrays or objects of one shape are multiplying, and had better be fused."""


class Merger:
    """Fusing joins containers of one shape part by part. It loses their identity.

    With `fuses` None they stay apart, until there are so many that it raises `MustFuse`.
    """

    def __init__(self, fuses: bool | None) -> None:
        self.fuses = fuses
        self.parts_fused = 0

    def merge(self, cases: Cases, depth: int = 0) -> Value:
        """The value that is whichever case holds, given that exactly one does."""
        if all(value is cases[0][1] for _, value in cases):
            return cases[0][1]
        groups: dict[Hashable, Cases] = {}
        for outer, whole in cases:
            for test, value in whole.cases() if isinstance(whole, Union) else [(True, whole)]:
                if isinstance(value, float | bool | Formula):
                    kind: Hashable = bool if is_truth(value) else float
                elif type(value) is str:
                    kind = value
                else:
                    kind = (self.fuses and depth < DEEPEST and _shape(value)) or id(value)
                groups.setdefault(kind, []).append((outer if test is True else outer & test, value))
        if len(groups) == 1:
            return self._join(next(iter(groups.values())), depth)
        grows = len(groups) > MOST_APART and any(isinstance(whole, Union) for _, whole in cases)
        if grows and self.fuses is None:
            shapes = Counter(filter(None, [_shape(group[0][1]) for group in groups.values()]))
            if max(shapes.values(), default=0) > MOST_APART:
                raise MustFuse
        if len(groups) > MAX_CASES:
            raise GiveUp("a value can take too many forms")
        return Union([(any_of([t for t, _ in g]), self._join(g, depth)) for g in groups.values()])

    def _join(self, group: Cases, depth: int) -> Value:
        first = group[0][1]
        if isinstance(first, float | bool | Formula):
            for test, value in group[1:]:
                first = where(test, value, first)
            return first
        if type(first) is str or all(value is first for _, value in group):
            return first
        tests = [test for test, _ in group]
        columns = zip(*[_parts(value) for _, value in group], strict=True)
        parts = [self.merge(list(zip(tests, xs, strict=True)), depth + 1) for xs in columns]
        self.parts_fused += 1 + len(parts)
        if type(first) is Tensor:
            return Tensor(parts, first.shape)
        return parts if type(first) is list else dict(zip(first, parts, strict=True))


def _shape(value: Value) -> Hashable:
    if type(value) is Tensor:
        return Tensor, value.shape
    if type(value) is list:
        return list, len(value)
    return (dict, *value) if type(value) is dict else None


def _parts(value: Value) -> list[Value]:
    if type(value) is Tensor:
        return value.entries
    return value if type(value) is list else list(value.values())
