"""The guide program and the bound, traced once into a graph."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from ppl.distributions.base import Distribution, Scalar
from ppl.distributions.counts import RandomInteger
from ppl.inference.variational.elbo import Elbo, Term
from ppl.inference.variational.guides import Guiding
from ppl.inference.variational.parameters import ANY_ITEM
from ppl.maths.symbolic import Op, Opaque, Real, Truth
from ppl.maths.tables import LOOKUP, Table
from ppl.native.graph.branching import holds
from ppl.native.graph.choices import Choice, scalar_choice
from ppl.native.graph.nodes import CHOICE, INPUT, Node, SymbolicRng
from ppl.native.graph.tracer import Tracer
from ppl.runtime.calls import positions
from ppl.runtime.handlers import GiveUp
from ppl.runtime.rng import Primitives
from ppl.runtime.run import Run
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value, check_depth
from ppl.source import Address


class TracedGuide(Guiding, Tracer):
    def __init__(self, run: Run) -> None:
        super().__init__(run, "draws")

    @property
    def noise(self) -> Primitives:
        return SymbolicRng(self._held)

    def _held(self, op: Op, args: tuple[Real, ...]) -> Real:
        self._add(choice := Choice(None, None, self.guard, [Node(op, args)]))
        return choice.held[0]

    def fixed(self, x: Real) -> Real:
        return Node(CHOICE, (x,)) if isinstance(x, Node) else x

    def pick(self, at: Address, dist: Scalar) -> Real:
        self._add(choice := scalar_choice(at, dist, self.guard, "MH", None)[0])
        return choice.held[0]

    def require_valid(self, at: Address, dist: Distribution) -> None:
        self._require_valid(dist, always=True)

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        drawn: Value = self.from_guide(at, dist, options)
        self.sampled.append((self.guard, drawn, drawn.value))
        return drawn.value


class TracedElbo(Elbo, TracedGuide):
    # The most mini-batches that any data would fill.
    batches = 0.0

    def unknown(self, place: int) -> Real:
        return Node(INPUT, ())

    def happens(self, term: Term) -> Truth:
        return holds(term.guard)

    def baseline_key(self, term: Term) -> Hashable:
        return len(self.unknowns.places)

    def admit(self, at: Address, value: Real) -> None:
        self.note_event()

    def batch(self, at: Address, data: list[Value], size: int) -> list[tuple[Address, Value, Real]]:
        self.batches = max(self.batches, len(data) / size)
        reader, possible = _reader(data, 0), tuple(positions(len(data)))
        picks = [self.pick(at, RandomInteger(float(len(data)))) for _ in range(size)]
        for pick in picks:
            pick.possible = possible
        return [((at, ANY_ITEM), reader(pick), pick) for pick in picks]


class _Unreadable(Opaque):
    """A part of an item that no table can hold. It does no harm if the model never uses it."""

    def split(self, then: Callable[[Value], Value]) -> Value:
        raise GiveUp("the items of a mini-batch are not plain numbers")


def _reader(items: list[Value], depth: int) -> Callable[[Real], Value]:
    """A function that gives the item at a symbolic position."""
    check_depth(depth)
    first, kinds = items[0], set(map(type, items))
    if kinds in ({float}, {bool}):
        table, last = Table(list(map(float, items))), len(items) - 1.0
        if kinds == {bool}:
            return lambda i: LOOKUP(table, last, i) > 0.5
        return lambda i: LOOKUP(table, last, i)
    if kinds == {Tensor} and all(x.shape == first.shape for x in items):
        entries = _reader([x.entries for x in items], depth)
        return lambda i: Tensor(entries(i), first.shape)
    if kinds == {list} and all(len(x) == len(first) for x in items):
        parts = [_reader(list(column), depth + 1) for column in zip(*items, strict=True)]
        return lambda i: [part(i) for part in parts]
    if all(isinstance(x, dict) and list(x) == list(first) for x in items):
        fields = _reader([list(x.values()) for x in items], depth)
        return lambda i: type(first)(zip(first, fields(i), strict=True))
    return lambda i: _Unreadable()
