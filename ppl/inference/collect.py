"""Gathers the general tier's draws, and makes any tier's draws into a marginal."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from ppl.distributions.base import Distribution
from ppl.distributions.draws import Draws, Observations, evenly, replica_table, require_equal_counts
from ppl.distributions.marginal import SampledMarginal
from ppl.errors import Error
from ppl.inference.options import Options
from ppl.maths.symbolic import Real
from ppl.runtime.run import GiveUp, Handler, Run, State
from ppl.runtime.values import Function, Value
from ppl.source import Address

# An execution's choices, in order. Each starts with its distribution and its value.
Chosen = list[tuple[Value, ...]]
# How many executions, and choices in all, are kept for replaying.
MOST_KEPT, MOST_CHOICES_KEPT = 8_000, 4_000_000


def sampled(run: Run, method: str, sampler: Callable[[], Value]) -> Value:
    """Run a sampler inside another inference. Its result can be neither traced nor reused."""
    if run.tracer is not None:
        raise GiveUp(f"it runs {method} inside the model")
    run.effects += 1
    return run.handler.nested(sampler)


def marginal_of(draws: Draws, options: Options, evidence: float | None = None) -> SampledMarginal:
    return SampledMarginal(draws.most_probable() if options.flag("onlyMAP") else draws, evidence)


class Collector:
    """One chain's draws, with the choices behind an even spread of them."""

    def __init__(self) -> None:
        self.values: list[Value] = []
        self.scores: list[float] = []
        self.kept: list[list[Value]] = []
        self._stride = 1
        # The scores of the latest execution's choices, which are held so that their ids stay valid.
        self._latest: Chosen = []
        self._scored: dict[int, float] = {}

    def prior_of(self, chosen: Chosen) -> float:
        """The total score of some choices, many of which a chain's last execution also had."""
        known = self._scored.get
        scores = [known(id(choice)) or choice[0].score(choice[1]) for choice in chosen]
        self._latest, self._scored = chosen, dict(zip(map(id, chosen), scores, strict=True))
        return sum(scores, 0.0)

    def add(self, value: Value, chosen: Chosen, score: float) -> None:
        if len(self.values) % self._stride == 0:
            self.kept.append([choice[1] for choice in chosen])
            if len(self.kept) > min(MOST_KEPT, 1 + MOST_CHOICES_KEPT // (1 + len(chosen))):
                self.kept, self._stride = self.kept[::2], 2 * self._stride
        self.values.append(value)
        self.scores.append(score)


def gather(
    run: Run, at: Address, model: Function, start: State, chains: Sequence[Collector]
) -> Draws:
    values = [value for chain in chains for value in chain.values]
    draws = Draws(values, [score for chain in chains for score in chain.scores], len(chains))
    draws.observations = partial(_replay, run, at, model, start, [c.kept for c in chains])
    return draws


class _Replay(Handler):
    def begin(self, script: list[Value]) -> None:
        self.script = iter(script)
        self.seen: list[tuple[Value, Address, Real, Value]] = []

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        value = next(self.script, self)
        if value is self:
            raise Error("the model has changed since it was fitted", hint="run Infer again")
        return value

    def factor(self, at: Address, score: Real) -> None:
        pass

    def observe(self, at: Address, dist: Distribution, value: Value) -> None:
        self.seen.append((value, at, dist.log_likelihood(value), dist.sample(self.run.rng)))


def _replay(
    run: Run, at: Address, model: Function, start: State, kept: list[list[list[Value]]], limit: int
) -> Observations:
    import numpy as np

    handler, rows = _Replay(run), []
    each = min(max(1, limit // len(kept)), *map(len, kept))
    with run.inference(handler):
        for chain in kept:
            for place in evenly(len(chain), each):
                run.enter(start)
                handler.begin(chain[place])
                model(at)
                rows.append(handler.seen)
    require_equal_counts(map(len, rows))
    replicas = replica_table([[seen[3] for seen in row] for row in rows])
    log_likelihood = np.array([[seen[2] for seen in row] for row in rows])
    values, places = [seen[0] for seen in rows[0]], [seen[1] for seen in rows[0]]
    return Observations(values, places, log_likelihood, replicas, len(kept))
