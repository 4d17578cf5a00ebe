"""Traces a model whose choices are all finite. It needs their densities, but never draws them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf, log, prod
from typing import Any, NamedTuple

import numpy as np

from ppl.distributions.base import Distribution, Scalar
from ppl.distributions.listed import Listed
from ppl.errors import Error
from ppl.maths.functions import all_of, negation, where
from ppl.maths.symbolic import Formula, Real, Truth
from ppl.native.elimination.filtered import FilteredArray
from ppl.native.elimination.indexed import TextMerger, item_at, numbered, valid_rows
from ppl.native.graph.branching import Guard, holds
from ppl.native.graph.nodes import CHOICE, MOST_LISTED, Node, possible_values
from ppl.native.graph.sharing import are_exclusive, ways_to
from ppl.native.graph.tracer import Graph, Tracer, is_wall
from ppl.native.graph.walking import in_order
from ppl.runtime.calls import positions
from ppl.runtime.handlers import GiveUp
from ppl.runtime.run import Run
from ppl.runtime.values import Function, Value
from ppl.source import Address

# A choice with more outcomes than this would make every table that has it too large.
MOST_OUTCOMES = 1_000_000
# A choice among more numbers than this can be computed with, but not taken case by case.
LONG_AXIS = MOST_LISTED
# The cases that it may take to build the key of a table, for each of its rows.
CASES_PER_ROW = 4
# What nested inference may cost while it is traced, in calls: at first, and for each event.
NESTED_WORK, NESTED_WORK_PER_EVENT = 50_000, 5_000


class FiniteChoice:
    """The ways of a branch may share one, as the rows of a table of probabilities do."""

    # Its log probabilities, once they have been tabulated.
    prior: np.ndarray | None = None

    def __init__(
        self, dist: Scalar, size: int, density: Callable[[Node], Real], guard: Guard | None
    ) -> None:
        self.dist, self.size = dist, size
        self.node = Node(CHOICE, ())
        # A list of values has been written out already, however long it is.
        is_few = size <= LONG_AXIS or isinstance(dist, Listed)
        self.node.possible = tuple(positions(size)) if is_few else None
        # It sums to one even where the choice is not made, so then it changes nothing.
        self.density = density(self.node)
        self.value = dist.value_at(self.node)
        # Where it is first made, and the latest way to share it.
        self.guard = self._latest = guard

    def can_serve(self, dist: Scalar, size: int, guard: Guard | None) -> bool:
        """Whether a draw in another way of a branch can be this same choice.

        The ways must exclude each other. They are traced depth first, so only the latest is tested.
        """
        # Most often the one is just inside the other, as in a recursion, and that is quick to see.
        if guard is None or self._latest in (guard, guard.callers[0]) or size != self.size:
            return False
        return _alike(self.dist, dist) and are_exclusive(ways_to(guard), ways_to(self._latest))

    def share(self, density: Callable[[Node], Real], guard: Guard | None) -> None:
        """Tests that all its ways have in common would only widen its table."""
        first = ways_to(self.guard)
        tests = [way.test for split, way in ways_to(guard).items() if first.get(split) is not way]
        self.density, self._latest = where(all_of(tests), density(self.node), self.density), guard


class Event(NamedTuple):
    """Something that can end an execution: with an error if it is NaN, or as impossible."""

    guard: Guard | None
    term: Real
    at: Address = None


class FiniteTracer(Tracer):
    max_guard_depth = 2_000

    def __init__(self, run: Run) -> None:
        super().__init__(run, "enumerate")
        self.merger = TextMerger(fuses=False)
        self.finite: list[FiniteChoice] = []
        # The choices, factors and checks, in the order that they happen.
        self.history: list[Event] = []

    def trace_once(self, at: Address, model: Function) -> Graph:
        self._allowed, self._started = self.run.work.allowed, self.run.work.done
        try:
            return super().trace_once(at, model)
        finally:
            self.run.work.allowed = self._allowed

    def least_executions(self) -> int:
        """The combinations of the choices that are always made, and that nothing rules out."""
        walls = [where(holds(guard), term, 0.0) for guard, term in self.weights if is_wall(term)]
        read = set(in_order(walls))
        free = [c for c in self.finite if c.guard is None and c.node not in read]
        return prod([c.size for c in free if c.prior is not None and c.prior.min() > -inf])

    def note_inference(self) -> None:
        """If nested inference is most of the work, eliminating the outer choices saves little."""
        limit = self._started + NESTED_WORK + NESTED_WORK_PER_EVENT * self.events
        self.run.work.allowed = min(self._allowed, limit)

    def project(self, unknown: Any, part: Callable[[Value], Value]) -> Value:
        axes, items = numbered(unknown)
        # Along a longer axis, a case for each row would cost the square of its length.
        if self.guard is None and all(length <= LONG_AXIS for _, length in axes):
            self.free_cases += CASES_PER_ROW * len(items)
        try:
            value = item_at(axes, [part(item) for item in items])
        except Error:
            value = NotImplemented
        return super().project(unknown, part) if value is NotImplemented else value

    def filtered(self, items: Sequence[Value], tests: Sequence[Truth]) -> Value:
        return FilteredArray(items, tests) if Node in map(type, tests) else None

    def fail_if(self, test: Truth) -> None:
        super().fail_if(test)
        if test is not False:
            self.history.append(Event(*self.checks[-1]))

    def factor(self, at: Address, score: Real) -> None:
        super().factor(at, score)
        self.history.append(Event(self.guard, score, at))

    def _require_valid(self, dist: Distribution, always: bool = False) -> None:
        if valid_rows(getattr(dist, "ps", None)) is None:
            super()._require_valid(dist, always)

    def _scalar(self, at: Address, dist: Scalar, init: Value) -> Value:
        size, rows = _size(dist), valid_rows(getattr(dist, "ps", None))
        valid = dist.valid() if rows is None else True
        self.fail_if(negation(valid))
        # A nested inference may have no possible execution, and then has a check of its own.
        evidence = getattr(dist, "log_evidence", None)
        usable = valid & (evidence > -inf) if isinstance(evidence, Formula) else valid

        def density(u: Node) -> Real:
            own = _density(dist, u) if rows is None else rows.log_chance(u)
            self.history.append(Event(self.guard, own))
            return where(usable, own, -log(size))

        last = self.finite[-1] if self.finite else None
        if last and last.can_serve(dist, size, self.guard):
            last.share(density, self.guard)
        else:
            self.note_choice()
            self.finite.append(FiniteChoice(dist, size, density, self.guard))
        return self.finite[-1].value


def _size(dist: Scalar) -> int:
    highs = None if dist.continuous else possible_values(dist.support.high)
    if not highs or not 0 <= max(highs) < MOST_OUTCOMES:
        raise GiveUp(f"it draws from a {dist.name}, which has too many outcomes")
    return int(max(highs)) + 1


def _density(dist: Scalar, u: Node) -> Real:
    return dist.fused("coordinate_density", u) if dist.numeric else dist.coordinate_density(u)


def _alike(a: Scalar, b: Scalar) -> bool:
    """Whether each coordinate means the same value under both."""
    if isinstance(a, Listed) and isinstance(b, Listed):
        pairs = zip(a.values(), b.values(), strict=True)
        return all(x is y or (type(x) is type(y) in (str, float) and x == y) for x, y in pairs)
    return type(a) is type(b)
