"""The symbolic values that a traced model computes with."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product
from math import inf, prod
from typing import TYPE_CHECKING, Any

from ppl.maths.functions import equal, negation, where
from ppl.maths.symbolic import SELECT, Op, Opaque, Real, Symbolic, Truth
from ppl.maths.tables import LOOKUP, lookup
from ppl.native.graph.rewrites import REWRITES, Operation, is_truth
from ppl.runtime.calls import apply
from ppl.runtime.handlers import GiveUp
from ppl.runtime.keys import key_of
from ppl.runtime.run import current
from ppl.runtime.values import Value
from ppl.source import Address

if TYPE_CHECKING:
    import numpy as np

# The documented limit on the values that a symbolic one is split into. Each is traced by itself.
MAX_CASES = 1_024
# Listing a number's possible values traces nothing, so it may go this much further.
MOST_LISTED = 8 * MAX_CASES
Cases = list[tuple[Truth, Value]]


class Unbounded(GiveUp):
    """The model may yet be traced, if its recursion and counts are cut off."""


def _marker(name: str) -> Op:
    return Op(name, lambda x: x, lambda _, x: (1.0,), compound=True)


# A choice holds its value until it is drawn again, and an input is set from outside.
CHOICE = _marker("choice")
INPUT = Op("input", float)
# Its argument, as a statement of its own. Many that are alike can then share a loop.
STORED = _marker("stored")
# For a scale that cancels in the end, so no gradient passes through it.
LARGER = Op("larger", lambda x, y: where(x > y, x, y), lambda *_: (None, None), compound=True)
# Terms are added up: the log density of a choice, a factor, and a check, which is 0 or NaN.
PRIOR, FACTOR, CHECK = TERMS = _marker("prior"), _marker("factor"), _marker("check")

# One entry of a wide node, and a wide node made of the entries of others. See `wide`.
ITEM = Op("item", lambda x, place: x, lambda *_: (1.0, None), compound=True)
GATHER = Op("gather", NotImplemented)

NOISE = {
    name: Op(name, float, random=True)
    for name in ("uniform", "normal", "exponential", "gamma", "poisson", "binomial")
}


class SymbolicRng:
    """The random primitives, as operations that `make` records."""

    def __init__(self, make: Callable[[Op, tuple[Real, ...]], Real]) -> None:
        self.make = make

    def uniform(self) -> Real:
        return self.make(NOISE["uniform"], ())

    def normal(self) -> Real:
        return self.make(NOISE["normal"], ())

    def exponential(self) -> Real:
        return self.make(NOISE["exponential"], ())

    def gamma(self, shape: Real) -> Real:
        return self.make(NOISE["gamma"], (shape,))

    def poisson(self, mean: Real) -> Real:
        return self.make(NOISE["poisson"], (mean,))

    def binomial(self, trials: Real, p: Real) -> Real:
        return self.make(NOISE["binomial"], (trials, p))


class _Cased(Symbolic):
    __slots__ = ()

    def cases(self) -> Cases:
        """Each value that this could be, with the test of whether it is."""
        raise NotImplementedError

    def split(self, then: Callable[[Value], Value]) -> Value:
        tracer: Any = current().tracer
        return tracer.split(self.cases(), then)

    def project(self, part: Callable[[Value], Value]) -> Value:
        tracer: Any = current().tracer
        return tracer.project(self, part)

    def weighted_cases(self) -> list[tuple[Value, Real]]:
        return [(value, where(test, 0.0, -inf)) for test, value in self.cases()]


class Node(Operation, _Cased):
    """A number or boolean, or `width` of them. Equal nodes are merged later, as statements."""

    __slots__ = ("possible", "width")
    # Unset until asked for: the values that it can take, or None if they are many.
    possible: tuple[float, ...] | None
    width: int

    def __init__(self, op: Op, args: tuple[Real, ...]) -> None:
        self.op, self.args, self.width = op, args, 0
        self.boolean = op.boolean or (op is SELECT and is_truth(args[1]) and is_truth(args[2]))
        for arg in args:
            if type(arg) is not float and (width := getattr(arg, "width", 0)):
                self.width = 0 if op is ITEM else width
                break

    def apply(self, op: Op, args: tuple[Real, ...]) -> Real:
        if op in REWRITES and (simpler := REWRITES[op](*args)) is not None:
            return simpler
        return Node(op, args)

    def pack(self, numbers: Sequence[Real] | np.ndarray) -> Real | None:
        from ppl.native.graph.wide import is_packable, packed

        return packed(numbers) if is_packable(numbers) else None

    def unpack(self) -> list[Real]:
        from ppl.native.graph.wide import unpacked

        return unpacked(self)

    def take(self, positions: np.ndarray) -> Real:
        from ppl.native.graph.wide import taken

        return taken(self, positions)

    def cases(self) -> Cases:
        if self.boolean:
            return [(self, True), (negation(self), False)]
        values = possible_values(self)
        if values is None:
            raise Unbounded("it needs the exact value of a random number that has too many")
        return [(equal(self, value), value) for value in values]

    def is_countless(self) -> bool:
        return possible_values(self) is None

    def pick(self, items: list[Value]) -> Value:
        values = None if self.boolean else possible_values(self)
        fits = values and all(0 <= x < len(items) and x.is_integer() for x in values)
        if fits and all(isinstance(x, float | Node) and not is_truth(x) for x in items):
            return lookup(items, self)
        return NotImplemented


def possible_values(value: Real) -> tuple[Any, ...] | None:
    if not isinstance(value, Node):
        return None if isinstance(value, Symbolic) else (value,)
    if value.boolean:
        return True, False
    if not hasattr(value, "possible"):
        value.possible = _find_possible(value)
    return value.possible


def _find_possible(node: Node) -> tuple[float, ...] | None:
    if node.op is LOOKUP:
        found = set(node.args[0].entries)
    elif node.op.random or node.op is INPUT or node.op is CHOICE or node.width:
        return None
    else:
        parts = []
        for arg in node.args[node.op is SELECT :]:
            if (values := possible_values(arg)) is None:
                return None
            parts.append(values)
        if node.op is SELECT:
            found = {float(x) for part in parts for x in part}
        elif prod(map(len, parts)) <= MOST_LISTED:
            found = {float(node.op.evaluate(*args)) for args in product(*parts)}
        else:
            return None
    return if_few(found)


def if_few(found: set[float]) -> tuple[float, ...] | None:
    return tuple(sorted(found)) if len(found) <= MAX_CASES and all(x == x for x in found) else None


class Union(_Cased, Opaque):
    """One of several values that select cannot merge, such as strings, records or functions."""

    __slots__ = ("_cases",)

    def __init__(self, cases: Cases) -> None:
        self._cases = cases

    def cases(self) -> Cases:
        return self._cases

    def weighted_cases(self) -> list[tuple[Value, Real]]:
        """Nested inference makes one outcome of equal values, whichever of them this is."""
        tracer: Any = current().tracer
        tracer.blurs_identities |= len({key_of(x) for _, x in self._cases}) < len(self._cases)
        return super().weighted_cases()

    def __call__(self, at: Address, *args: Value) -> Value:
        return self.split(lambda function: apply(at, function, args))
