"""Reverse-mode differentiation on the interpreter, by numbers that record how they were made."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

from ppl.maths.functions import chain_rule
from ppl.maths.symbolic import SELECT, Formula, Op, Real

_clock = count()


class Tracked(Formula):
    """Tests on it give plain booleans, so a program takes the branches that it would anyway."""

    __slots__ = ("args", "made", "op", "value")
    boolean = False

    def __init__(self, value: float, op: Op | None = None, args: tuple[Real, ...] = ()) -> None:
        self.value = value
        self.op = op
        self.args = args
        self.made = next(_clock)

    def apply(self, op: Op, args: tuple[Real, ...]) -> Real:
        if op is SELECT or (op.compound and op.partials is None):
            return op.evaluate(*args)
        result = op.evaluate(*[arg.value if type(arg) is Tracked else arg for arg in args])
        return result if op.partials is None else Tracked(result, op, args)

    def split(self, then: Callable[[Any], Any]) -> Any:
        return then(self.value)

    def weighted_cases(self) -> list[tuple[Any, Real]]:
        return [(self.value, 0.0)]

    def __float__(self) -> float:
        return self.value


def slopes(result: Real, inputs: Sequence[Tracked]) -> list[float]:
    """The derivative of a result by each input."""
    found = {result: 1.0} if type(result) is Tracked else {}
    waiting = list(found)
    while waiting:
        for arg in waiting.pop().args:
            if type(arg) is Tracked and arg not in found:
                found[arg] = 0.0
                waiting.append(arg)
    for number in sorted(found, key=lambda number: -number.made):
        if number.op and number.op.partials and (adjoint := found[number]):
            values = [arg.value if type(arg) is Tracked else arg for arg in number.args]
            for arg, partial in zip(
                number.args, number.op.partials(number.value, *values), strict=True
            ):
                if partial is not None and type(arg) is Tracked:
                    found[arg] += chain_rule(adjoint, partial)
    return [found.get(number, 0.0) for number in inputs]
