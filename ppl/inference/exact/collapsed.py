"""A model with its finite choices summed out, for the methods that need continuous ones alone."""

from __future__ import annotations

from collections.abc import Mapping
from math import inf, isfinite

import numpy as np
from numpy.typing import ArrayLike

from ppl.distributions.base import Distribution
from ppl.distributions.continuous import Gaussian
from ppl.distributions.draws import Draws
from ppl.errors import Error
from ppl.inference.planner.engines import announce
from ppl.inference.variational.parameters import parameters_of
from ppl.maths.symbolic import Real
from ppl.native.graph.choices import Choice
from ppl.native.graph.nodes import CHOICE, FACTOR, Node
from ppl.native.graph.tracer import Graph, Tracer
from ppl.native.graph.walking import in_order
from ppl.runtime.calls import Capture, Step, each
from ppl.runtime.engine import native_obstacle
from ppl.runtime.handlers import GiveUp
from ppl.runtime.run import Run, current
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Function, Value
from ppl.source import Address

# What a call of `sample` drew from, what it gave, and the scalar choices that make that up.
_Made = tuple[Distribution, Value, list[Choice]]


def collapse(run: Run, at: Address, model: Function, *, of_values: bool) -> Collapsed | None:
    """None unless the data weigh both kinds of choice, and every finite one can be summed out.

    The density is that of the choices' values, or else that of their coordinates.
    """
    if native_obstacle(run):
        return None
    tracer = _Recording(run)
    try:
        with parameters_of(run).scope(at, _refuse_parameter):
            graph = tracer.trace_once(at, model)
        collapsed = Collapsed(graph, tracer.made, of_values)
    except GiveUp:
        return None
    announce(run, f"{len(graph.summed):,} finite choices were summed out")
    return collapsed


def _refuse_parameter(name: str, stored: Tensor) -> Tensor:
    raise GiveUp("it has parameters of its own")


class _Recording(Tracer):
    def __init__(self, run: Run) -> None:
        super().__init__(run, "summing", refuse_guides=True)
        self.made: list[_Made] = []

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        before = len(self.choices)
        value = super().sample(at, dist, options)
        if parts := self.choices[before:]:
            self.made.append((dist, value, parts))
        return value

    def map_data(self, at: Address, data: list[Value], batch: int | None, f: Function) -> Value:
        if batch is not None:
            raise GiveUp("it takes its data in batches")
        return NotImplemented


class Collapsed:
    """Its `model` runs like any other. The choices are the coordinates of the continuous ones."""

    def __init__(self, graph: Graph, made: list[_Made], of_values: bool) -> None:
        weighed = graph.weighed_choices()
        self.graph, self.kept = graph, [choice for choice in weighed if choice.dist.continuous]
        if len(self.kept) in (0, len(weighed)) or any(choice.guard for choice in self.kept):
            raise GiveUp("it has no finite choices beside a fixed set of continuous ones")
        from ppl.native.elimination.summing import summed_out

        priors = {choice: choice.density for choice in self.kept}
        with graph.tracer.active():
            for dist, value, parts in made if of_values else ():
                if all(part in priors for part in parts):
                    priors |= dict.fromkeys(parts, 0.0) | {parts[0]: dist.score(value)}
        # As factors, these priors may depend on the choices that are summed out.
        graph.factors += [Node(FACTOR, (prior,)) for prior in priors.values()]
        for choice in self.kept:
            choice.density, choice.held[0].args = 0.0, (0.0,)
        if len(summed_out(graph, most_growth=inf).summed) + len(self.kept) < len(weighed):
            raise GiveUp("some of its discrete choices cannot be summed out")
        self._terms = [factor.args[0] for factor in graph.factors]
        self._nodes = [node for node in in_order(self._terms) if node.op is not CHOICE]
        self._result = in_order(graph.result.nodes)
        if any(node.width for node in (*self._nodes, *self._result)):
            raise GiveUp("it has an operation that only native code can do")
        # The operations in one run of `model`, which may have few factors however long it is.
        self.size = len(self._nodes)
        self._starts = [_start(choice) for choice in self.kept]

    def coordinates(self, at: Address) -> list[Real]:
        """A model that makes the same choices, and gives them without weighing them."""
        return each(at, _choose, len(self.kept), (self.kept, self._starts))

    def model(self, at: Address) -> Value:
        """It gives the original's result if that follows from the coordinates, and else nothing."""
        try:
            coordinates = self.coordinates(at)
        except Capture as capture:
            capture.frames.append((Step(self._weigh), at, ()))
            raise
        return self._weigh(at, coordinates)

    def _weigh(self, at: Address, coordinates: list[Real]) -> Value:
        handler = current().handler
        known = {choice.held[0]: u for choice, u in zip(self.kept, coordinates, strict=True)}
        for start, u in zip(self._starts, coordinates, strict=True):
            handler.factor(at, -start.score(u))
        _evaluate(self._nodes, known)
        for term in self._terms:
            handler.factor(at, known.get(term, term))
        if any(node.op is CHOICE and node not in known for node in self._result):
            return None
        _evaluate(self._result, known)
        return _filled(self.graph.result.value, known)

    def draws(self, rows: ArrayLike) -> Draws:
        """The original's results, with the finite choices drawn exactly for each row."""
        from ppl.native.readout import Readout

        readout, coordinates = Readout(self.graph, self.kept), np.asarray(rows)
        try:
            return readout.draws(coordinates[:, readout.used], [coordinates], lambda: [coordinates])
        except GiveUp:
            message = "the approximation reaches values at which the model has an error"
            raise Error(message, hint="method: 'MCMC' needs no approximation") from None


def _choose(at: Address, choice: Choice, start: Gaussian) -> Real:
    return current().handler.sample(choice.at, start, None)


def _start(choice: Choice) -> Gaussian:
    """Where a search begins. It is no part of the density, since `model` cancels its score."""
    centre, scale = choice.dist.spread() or (0.0, 1.0)
    is_known = type(centre) is type(scale) is float and isfinite(centre) and 0 < scale < inf
    return Gaussian(centre, scale) if is_known else Gaussian(0.0, 1.0)


def _evaluate(nodes: list[Node], known: dict[Node, Real]) -> None:
    for node in nodes:
        if node not in known:
            known[node] = node.op(*[known[x] if type(x) is Node else x for x in node.args])


def _filled(value: Value, known: Mapping[Node, Real]) -> Value:
    """The value with each node replaced by its known number, and any other leaf by None."""
    if isinstance(value, Tensor):
        return Tensor(_filled(value.entries, known), value.shape)
    if isinstance(value, dict):
        return {key: _filled(part, known) for key, part in value.items()}
    if isinstance(value, list):
        return [_filled(part, known) for part in value]
    return known[value] if type(value) is Node else None
