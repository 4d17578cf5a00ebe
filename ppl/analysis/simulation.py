"""Runs a model as a story of how its data arose: each `observe` draws a value of its own."""

from __future__ import annotations

from math import inf
from typing import NamedTuple

from ppl.distributions.base import Distribution
from ppl.errors import Error
from ppl.maths.symbolic import Real
from ppl.runtime.handlers import Handler, Impossible
from ppl.runtime.run import Run
from ppl.runtime.values import Function, Value, check_length
from ppl.source import Address

# Conditions may reject this many executions for each one that they keep.
PATIENCE = 2_000


class Simulation(NamedTuple):
    """What the model returned, the data that it names, and the data drawn in their place."""

    result: Value
    observed: list[Value]
    replicas: list[Value]


class _Simulator(Handler):
    def begin(self) -> None:
        self.score = 0.0
        self.observed: list[Value] = []
        self.replicas: list[Value] = []

    def factor(self, at: Address, score: Real) -> None:
        if score == -inf:
            raise Impossible(at)
        self.score += score

    def observe(self, at: Address, dist: Distribution, value: Value) -> Value:
        replica = dist.sample(self.run.rng)
        if type(value) is float and type(replica) is bool:
            replica = float(replica)
        self.observed.append(value)
        self.replicas.append(replica)
        return replica


def simulate(run: Run, at: Address, model: Function, count: int, who: str) -> list[Simulation]:
    """Independent draws of a model's result and data.

    `condition` and `factor` count as part of the prior. They are met by rejection: an execution
    is kept if score - log U reaches the highest score of any.
    """
    run.effect("simulates data")
    handler, highest, attempts = _Simulator(run), -inf, 0
    kept: list[tuple[float, Simulation]] = []
    with run.inference(handler) as start, run.console.progress(who, count) as report:
        while len(kept) < count:
            if (attempts := attempts + 1) > PATIENCE * (len(kept) + 5):
                raise Error(
                    f"{who} kept only {len(kept)} of {attempts - 1:,} executions, because the "
                    "model's conditions and factors rejected the rest",
                    hint="state the data with observe(dist, value), so that they can be simulated",
                )
            run.execution.enter(start)
            handler.begin()
            try:
                result = run.execution.outliving(model(at))
            except Impossible:
                continue
            require_observations(len(handler.observed), who)
            check_length(count * len(handler.observed))
            if handler.score > highest:
                highest = handler.score
                kept = [entry for entry in kept if entry[0] >= highest]
            if (reach := handler.score + run.rng.exponential()) >= highest:
                kept.append((reach, Simulation(result, handler.observed, handler.replicas)))
                report(len(kept))
    if len(sizes := {len(simulation.observed) for _, simulation in kept}) > 1:
        raise Error(
            f"{who} needs the same number of observations in every execution, but this model "
            f"makes from {min(sizes)} to {max(sizes)}"
        )
    return [simulation for _, simulation in kept]


def require_observations(count: int, who: str) -> None:
    if count == 0:
        raise Error(
            f"{who} needs a model that calls observe, but this one ran without doing so",
            hint="in place of factor(dist.score(y)) or a condition on y, write observe(dist, y)",
        )
