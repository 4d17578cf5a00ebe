"""Splits a term into as many as it can, since each then depends on fewer choices."""

from __future__ import annotations

from collections.abc import Container, Iterator
from math import inf, isfinite

from ppl.maths.functions import negation, where
from ppl.maths.symbolic import (
    ADD,
    AND,
    DIVIDE,
    MULTIPLY,
    NEGATE,
    NOT,
    OR,
    SELECT,
    SUBTRACT,
    Real,
    Truth,
)
from ppl.native.graph.nodes import Node


class Splitter:
    """Each node is split once at most, so that running totals do not multiply the terms."""

    def __init__(self, within: Container[Node] | None = None) -> None:
        self._within = within
        self._split: set[Node] = set()

    def summands(self, term: Real) -> Iterator[Real]:
        """Terms that add up to this one."""
        # Each stands for `scale * part` where `test` holds, and for 0 elsewhere.
        waiting: list[tuple[Truth, float, Real]] = [(True, 1.0, term)]
        while waiting:
            test, scale, part = waiting.pop()
            pieces = self._pieces(part) if self._may_split(part) else []
            waiting += [(test & t, scale * s, x) for t, s, x in reversed(pieces)]
            if not pieces and part != 0.0:
                yield where(test, part if scale == 1.0 else scale * part, 0.0)

    def _may_split(self, part: Real) -> bool:
        if type(part) is not Node or part in self._split:
            return False
        self._split.add(part)
        return self._within is None or part in self._within

    def _pieces(self, node: Node) -> list[tuple[Truth, float, Real]]:
        op, args = node.op, node.args
        if op is ADD or op is SUBTRACT:
            return [(True, 1.0, args[0]), (True, 1.0 if op is ADD else -1.0, args[1])]
        if op is NEGATE:
            return [(True, -1.0, args[0])]
        if op is MULTIPLY and any(map(_is_scale, args)):
            scale, part = args if _is_scale(args[0]) else args[::-1]
            return [(True, scale, part)]
        if op is DIVIDE and _is_scale(args[1]):
            return [(True, 1.0 / args[1], args[0])]
        if op is SELECT and args[1:] in ((0.0, -inf), (-inf, 0.0)):
            required = args[0] if args[1] == 0.0 else negation(args[0])
            parts = _conjuncts(required) if self._may_split(required) else []
            return [(True, 1.0, where(part, 0.0, -inf)) for part in parts]
        if op is SELECT and args[2] == 0.0:
            return [(args[0], 1.0, args[1])]
        if op is SELECT and args[1] == 0.0:
            return [(negation(args[0]), 1.0, args[2])]
        return []


def _is_scale(x: Real) -> bool:
    return type(x) is float and x != 0.0 and isfinite(x)


def _conjuncts(test: Node) -> list[Truth]:
    """Two tests that both hold just when this one does, if there are such."""
    if test.op is AND:
        return list(test.args)
    if test.op is NOT and _is(test.args[0], OR):
        return [negation(x) for x in test.args[0].args]
    if test.op is SELECT:
        # The program's `a && b` is b where a holds, and elsewhere a itself.
        first, yes, no = test.args
        if no is False or no is first:
            return [first, yes]
        if yes is False or (_is(first, NOT) and first.args[0] is yes):
            return [negation(first), no]
    return []


def _is(value: Real, op: object) -> bool:
    return type(value) is Node and value.op is op
