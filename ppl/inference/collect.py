"""Gathers draws off the graph, and makes any engine's draws into a marginal."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf
from typing import final

from ppl.distributions.base import Distribution
from ppl.distributions.draws import Draws, Observations, evenly, replica_table, require_equal_counts
from ppl.distributions.marginal import SampledMarginal
from ppl.errors import Error
from ppl.inference.options import Options
from ppl.inference.trace import Trace
from ppl.maths.symbolic import Real
from ppl.runtime.execution import State
from ppl.runtime.handlers import GiveUp, Handler
from ppl.runtime.run import Run
from ppl.runtime.values import Function, Value
from ppl.source import Address

# How many executions, and choices in all, are kept for replaying.
MOST_KEPT, MOST_CHOICES_KEPT = 8_000, 4_000_000


def sampled(run: Run, method: str, sampler: Callable[[], Value]) -> Value:
    """Run a sampler inside another inference. Its result can be neither traced nor reused."""
    if run.tracer is not None:
        raise GiveUp(f"it runs {method} inside the model")
    run.dependencies.effects += 1
    return sampler()


def marginal_of(draws: Draws, options: Options, evidence: float | None = None) -> SampledMarginal:
    return SampledMarginal(draws.most_probable() if options.flag("onlyMAP") else draws, evidence)


@final
class Collector:
    """One chain's draws, with the choices behind an even spread of them."""

    _stride: int

    def __init__(self) -> None:
        self.values: list[Value] = []
        self.scores: list[float] = []
        self.kept: list[list[Value]] = []
        self._stride = 1

    def add(self, value: Value, score: float) -> bool:
        """Returns whether this draw's choices are wanted, through `keep`."""
        self.values.append(value)
        self.scores.append(score)
        return (len(self.values) - 1) % self._stride == 0

    def keep(self, chosen: list[Value]) -> None:
        self.kept.append(chosen)
        if len(self.kept) > min(MOST_KEPT, 1 + MOST_CHOICES_KEPT // (1 + len(chosen))):
            self.kept, self._stride = self.kept[::2], 2 * self._stride

    def add_trace(self, trace: Trace) -> None:
        if self.add(trace.value, trace.prior_score() + trace.likelihood):
            self.keep([choice.value for choice in trace.choices()])

    def first_choices(self) -> list[Value]:
        return [chosen[0] for chosen in self.kept]


def gather(
    run: Run, at: Address, model: Function, chains: Sequence[Collector], start: State | None = None
) -> Draws:
    """`start` is the state that the executions began in, if that is not the present one."""
    state = run.execution.start() if start is None else start
    values, scores = list[Value](), list[float]()
    for chain in chains:
        values += chain.values
        scores += chain.scores
    draws = Draws(values, scores, len(chains))
    draws.observations = lambda limit: _replay(run, at, model, state, chains, limit)
    return draws


class _Replay(Handler):
    # Whether some data enter by `factor`, where checks cannot see them.
    has_factors = False

    def begin(self, script: list[Value]) -> None:
        self.script = iter(script)
        self.seen: list[tuple[Value, Address, Real, Value]] = []

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        value = next(self.script, self)
        if value is self:
            raise Error("the model has changed since it was fitted", hint="run Infer again")
        return value

    def factor(self, at: Address, score: Real) -> None:
        self.has_factors |= -inf < score != 0

    def observe(self, at: Address, dist: Distribution, value: Value) -> None:
        self.seen.append((value, at, dist.log_likelihood(value), dist.sample(self.run.rng)))


def _replay(
    run: Run, at: Address, model: Function, start: State, chains: Sequence[Collector], limit: int
) -> Observations:
    import numpy as np

    handler, rows, kept = _Replay(run), [], [chain.kept for chain in chains]
    each = min(max(1, limit // len(kept)), *map(len, kept))
    with run.inference(handler):
        for chain in kept:
            for place in evenly(len(chain), each):
                run.execution.enter(start)
                handler.begin(chain[place])
                model(at)
                rows.append(handler.seen)
    require_equal_counts(map(len, rows))
    replicas = replica_table([[seen[3] for seen in row] for row in rows])
    log_likelihood = np.array([[seen[2] for seen in row] for row in rows])
    values, places = [seen[0] for seen in rows[0]], [seen[1] for seen in rows[0]]
    return Observations(values, places, log_likelihood, replicas, len(kept), handler.has_factors)
