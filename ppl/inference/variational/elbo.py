"""One sample of the evidence lower bound, as terms whose gradient estimates the bound's own.

Gradients pass through reparameterised draws. Any other choice adds the score function's
(cost - baseline) * grad log q, where the cost is the total of the terms that it can affect.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from itertools import pairwise
from math import isfinite
from typing import Any, NamedTuple

from ppl.distributions.base import Distribution
from ppl.errors import Error
from ppl.inference.gradients.autodiff import Tracked
from ppl.inference.variational.guides import Guiding
from ppl.inference.variational.optimisers import Optimiser
from ppl.inference.variational.parameters import parameters_of
from ppl.maths.functions import divide, where
from ppl.maths.linear import total
from ppl.maths.symbolic import Real, Truth
from ppl.runtime.handlers import GiveUp
from ppl.runtime.run import Run
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Function, Value, format_number
from ppl.source import Address

# Each arithmetic operation on a parameter is recorded by itself, which bounds a model's size.
MOST_OPERATIONS = 2_000_000


class NeedsAllData(GiveUp):
    """A mini-batch cannot say what share of a choice belongs to it, if other items use it too."""


class Unknowns:
    """Gives each parameter and baseline its places in the optimiser's arrays."""

    def __init__(self, optimiser: Optimiser, baselines: bool) -> None:
        self.optimiser: Any = optimiser
        self.baselines = baselines
        self.places: dict[Hashable, range] = {}

    def of(self, key: Hashable, initial: list[float]) -> range:
        """A parameter's key is its name. A baseline's is anything else."""
        if key not in self.places:
            state, size = self.optimiser, len(initial)
            self.places[key] = range(len(state.values), len(state.values) + size)
            state.values += initial
            for totals in (state.means, state.squares, state.recent_sums, state.recent_squares):
                totals += [0.0] * size
            # A first step that is too long could overflow, and one that is too short soon grows.
            state.paces += [min(1.0, 1e-7 + abs(x) / 10) if state.adapts else 1.0 for x in initial]
            state.tracks += [float(type(key) is not str)] * size
        return self.places[key]


class Term(NamedTuple):
    at: Address
    guard: Any
    value: Real
    log_chance: Real | None


class Plate:
    """A call of mapData. Its items cannot affect each other, unless they share some state."""

    def __init__(self, at: Address, outer: Plate | None, sampled: bool) -> None:
        self.at, self.outer, self.sampled = at, outer, sampled
        self.steps: list[Term | Plate] = []
        # Where in `steps` each item starts, and the last one ends.
        self.edges = [0]
        self.independent = True


class Elbo(Guiding):
    """The interpreter's form. The tracer's replaces the methods from `unknown` to `batch`."""

    weighs = True
    guard: Any = None
    # Whether all the data stand in for each mini-batch, which has the same expectation.
    whole = False

    def begin(self, unknowns: Unknowns) -> None:
        self.unknowns = unknowns
        self.inputs: dict[int, Real] = {}
        self.terms: list[Term] = []
        self._tensors: dict[str, Tensor] = {}
        self._plate = Plate(None, None, False)
        self._scale = 1.0
        self._started = Tracked(0.0).made

    def unknown(self, place: int) -> Real:
        return Tracked(self.unknowns.optimiser.values[place])

    def happens(self, term: Term) -> Truth:
        return True

    def baseline_key(self, term: Term) -> Hashable:
        return (parameters_of(self.run).name_at(term.at),)

    def admit(self, at: Address, value: Real) -> None:
        if not isfinite(value):
            raise Error(
                f"optimisation needs finite scores, but this is {format_number(float(value))}",
                hint="a guide must stay within what the model allows, so a condition that can "
                "fail needs another method; otherwise try a smaller stepSize",
                at=at,
            )
        if self.operations > MOST_OPERATIONS:
            raise Error(
                f"the model is too large to optimise: a step can take {MOST_OPERATIONS:,} "
                "arithmetic operations",
                hint="use smaller tensors, or give mapData a batchSize",
                at=at,
            )

    def batch(self, at: Address, data: list[Value], size: int) -> list[tuple[Address, Value, Real]]:
        """The address, item and position of each of a mini-batch."""
        picks = [int(self.run.rng.uniform() * len(data)) for _ in range(size)]
        return [((at, i), data[i], float(i)) for i in picks]

    @property
    def operations(self) -> int:
        return Tracked(0.0).made - self._started

    def live(self, name: str, stored: Tensor) -> Tensor:
        if name not in self._tensors:
            self._tensors[name] = Tensor(self._numbers(name, stored.entries), stored.shape)
        return self._tensors[name]

    def _numbers(self, key: Hashable, initial: list[float]) -> list[Real]:
        places = self.unknowns.of(key, initial)
        if places and places[0] not in self.inputs:
            self.inputs.update({place: self.unknown(place) for place in places})
        return [self.inputs[place] for place in places]

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        value, log_p, log_q, log_chance = self.from_guide(at, dist, options)
        if log_chance is None:
            self._weigh(at, log_p - log_q, None)
        else:
            # The gradient of log_chance is zero on average, so it would only add noise here.
            self._weigh(at, log_p - log_q + self._gradient_of(log_chance), log_chance)
        return value

    def factor(self, at: Address, score: Real) -> None:
        self.require_model("factor")
        self._weigh(at, score, None)

    def _weigh(self, at: Address, value: Real, log_chance: Real | None) -> None:
        self.admit(at, value)
        term = Term(at, self.guard, value if self._scale == 1 else value * self._scale, log_chance)
        self.terms.append(term)
        self._plate.steps.append(term)
        self._note_sharing(at)

    def _note_sharing(self, at: Address) -> None:
        """What happens in a `mem` function has an address outside the items that share it."""
        plate = self._plate
        while plate.outer and not _is_within(at, plate.at):
            if plate.sampled:
                raise NeedsAllData("the items of a mini-batch share a choice")
            plate.independent, plate = False, plate.outer

    def map_data(self, at: Address, data: list[Value], batch: int | None, f: Function) -> Value:
        if batch is not None and not min(1, len(data)) <= batch <= len(data):
            raise Error(f"batchSize must be from 1 to {len(data)}, the data's size, but is {batch}")
        batched = batch is not None and batch < len(data)
        if sampled := batched and not self.whole:
            items = self.batch(at, data, batch or 1)
        else:
            items = [((at, i), item, float(i)) for i, item in enumerate(data)]
        outer, scale, store, results = self._plate, self._scale, dict(self.run.execution.store), []
        self._plate = plate = Plate(at, outer, sampled)
        self._scale *= len(data) / len(items) if sampled else 1.0
        outer.steps.append(plate)
        try:
            for address, item, position in items:
                results.append(f(address, item, position))
                plate.edges.append(len(plate.steps))
        finally:
            self._plate, self._scale = outer, scale
        plate.independent &= not (self.run.execution.edited or store_differs(self.run, store))
        return None if batched else results

    def objective(self) -> list[Real]:
        """Terms that add up to this sample of the bound."""
        found = [where(self.happens(term), term.value, 0.0) for term in self.terms]
        if any(term.log_chance is not None for term in self.terms):
            shared = [
                x for x, term in zip(found, self.terms, strict=True) if _is_shared(term.guard)
            ]
            self._charge(self._plate.steps, self.fixed(total(shared)), found)
        return found

    def _charge(self, steps: list[Term | Plate], later: Real, found: list[Real]) -> Real:
        """Add each choice's score-function terms to `found`. Gives the total of the steps."""
        own: Real = 0.0
        for step in reversed(steps):
            if isinstance(step, Term):
                if not _is_shared(step.guard):
                    own = own + self.fixed(where(self.happens(step), step.value, 0.0))
                if step.log_chance is not None:
                    found += self._score_function(step, own + later)
                continue
            after = 0.0 if step.sampled else own + later
            for start, end in pairwise(step.edges if step.independent else (0, None)):
                own = own + self._charge(step.steps[start:end], after, found)
        return own

    def _score_function(self, term: Term, cost: Real) -> Iterable[Real]:
        happens = self.happens(term)

        def push(x: Real, force: Real) -> Real:
            return self._gradient_of(x) * self.fixed(where(happens, force, 0.0))

        if self.unknowns.baselines:
            # Running averages of the cost and of 1, whose ratio is right from the first step.
            average, weight = self._numbers(self.baseline_key(term), [0.0, 0.0])
            yield push(average, cost - average) + push(weight, 1.0 - weight)
            cost = cost - where(weight > 0.0, divide(average, weight), 0.99 * cost)
        yield push(where(happens, term.log_chance, 0.0), cost)

    def _gradient_of(self, x: Real) -> Real:
        """Zero, with the gradient of x."""
        return x - self.fixed(x)


def store_differs(run: Run, before: dict[str, Value]) -> bool:
    return any(before.get(name) is not value for name, value in run.execution.store.items())


def _is_shared(guard: Any) -> bool:
    """Whether it is within a traced `mem` entry that a later caller may be the one to make."""
    while guard is not None and len(guard.callers) == 1:
        guard = guard.callers[0]
    return guard is not None


def _is_within(at: Address, outer: Address) -> bool:
    while at is not None and at is not outer:
        at = at[0]
    return at is outer
