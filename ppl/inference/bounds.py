"""Looks for signs that an execution can score above 0, which rules out rejection sampling."""

from __future__ import annotations

from contextlib import suppress
from math import inf

from ppl.distributions.base import Distribution, Scalar
from ppl.errors import Error
from ppl.inference.weighing import Weighing
from ppl.runtime.handlers import Impossible
from ppl.runtime.run import Run
from ppl.runtime.values import Function, Value
from ppl.source import Address

# The search ends after this many executions, or steps, so that it costs no more than a pilot.
MOST_EXECUTIONS, MOST_STEPS = 100, 3_000
# An execution makes at most this many of its choices evenly, so that a recursion still ends.
EVEN_CHOICES = 6
# A choice with more outcomes than this is drawn from its prior, since listing them takes time.
MOST_OUTCOMES = 50
# The chance that a choice is made evenly. Some are passed over, so that later ones get a turn.
EVEN_ODDS = 0.7


class _Probe(Weighing):
    """Gives rare branches the same chance as common ones."""

    steps = even = 0
    # How far into its tails a continuous choice is pushed.
    stretch = 0.0
    exceeds = False

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        rng, self.steps = self.run.rng, self.steps + 1
        if not (self.even and isinstance(dist, Scalar) and rng.uniform() < EVEN_ODDS):
            return dist.sample(rng)
        self.even -= 1
        if dist.continuous and dist.proper:
            near, other = dist.draw_coordinate(rng), dist.draw_coordinate(rng)
            return dist.value_at(near + self.stretch * (near - other))
        if not dist.continuous and dist.support.high < MOST_OUTCOMES:
            values = [value for value, score in dist.outcomes() or () if score > -inf]
            return values[int(rng.uniform() * len(values))]
        return dist.sample(rng)

    def observe(self, at: Address, dist: Distribution, value: Value) -> None:
        # A density that is above 1 anywhere could be so at the datum, under other choices.
        if dist.continuous and dist.proper:
            self.exceeds |= dist.score(dist.sample(self.run.rng)) > 0
        super().observe(at, dist, value)


def may_score_above_zero(run: Run, at: Address, model: Function) -> bool:
    """It probes on purpose, since draws from the prior can miss a rare branch or a narrow peak."""
    with run.inference(probe := _Probe(run)) as start:
        for number in range(MOST_EXECUTIONS):
            run.execution.enter(start)
            probe.score, probe.factors, probe.even = 0.0, 0, EVEN_CHOICES
            # Every other execution looks far into the tails.
            probe.stretch = 10.0 * (number % 2)
            # An error in a branch is for the sampler to meet, if the branch is ever taken.
            with suppress(Impossible, Error):
                model(at)
                probe.exceeds |= probe.score > 0
            probe.steps += probe.factors
            if probe.exceeds or probe.steps > MOST_STEPS:
                break
    return probe.exceeds
