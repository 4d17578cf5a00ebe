"""Executions that advance from one factor to the next, by captured continuations."""

from __future__ import annotations

from math import inf
from typing import Any, NamedTuple

from ppl.distributions.base import Distribution, Scalar
from ppl.inference.collect import Chosen, Collector
from ppl.inference.metropolis import Metropolis
from ppl.inference.trace import PLACE, Site, Trace, Tracing
from ppl.inference.weighing import Failures, Weighing
from ppl.maths.symbolic import Real
from ppl.runtime.calls import Capture, Stack, resume
from ppl.runtime.run import Impossible, Run, State
from ppl.runtime.values import Value, mismatch
from ppl.source import Address


class Particle(NamedTuple):
    """An execution just after a factor, or at its end. It never changes, so copies can share it."""

    earlier: Particle | None
    stage: int
    # None once the execution has ended, with `value`.
    stack: Stack
    state: State
    value: Value = None
    # What happened since `earlier`.
    score: Real = 0.0
    chosen: Chosen = []  # noqa: RUF012
    sites: list[Site] = []  # noqa: RUF012
    terms: list[Real] = []  # noqa: RUF012

    def history(self, since: int = 0) -> list[Particle]:
        """Its earlier selves from stage `since` on, ending with itself."""
        selves = [self]
        while selves[-1].stage > since and (earlier := selves[-1].earlier):
            selves.append(earlier)
        return selves[::-1]

    def collect(self, collector: Collector) -> None:
        selves = self.history()
        chosen = [choice for past in selves for choice in past.chosen]
        score = sum([past.score for past in selves], collector.prior_of(chosen))
        collector.add(self.value, chosen, score)


class Stepper(Weighing):
    """Advances particles, drawing from the prior or from a choice's guide."""

    auto_guided = False

    def __init__(self, run: Run, guided: bool = False) -> None:
        super().__init__(run)
        self.guided = guided
        self.failures = Failures()
        self.chosen: Chosen = []
        self.correction: Real = 0.0

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        guide = self.guide_for(at, dist, options)
        value = (guide or dist).sample(self.run.rng)
        if guide:
            self.correct(at, dist, guide, value)
        self.chosen.append((dist, value))
        return value

    def guide_for(self, at: Address, dist: Distribution, options: Value) -> Distribution | None:
        options = options or {}
        if self.auto_guided and not (options.get("guide") or options.get("noAutoGuide")):
            from ppl.inference.variational.guides import default_proposal

            return default_proposal(self.run, at, dist)
        if not (self.guided and options.get("guide")):
            return None
        guide = self.run.outside_inference(options["guide"], at)
        if not isinstance(guide, Distribution):
            raise mismatch("guide", "its function to return a distribution", guide)
        return guide

    def correct(self, at: Address, dist: Distribution, guide: Distribution, value: Value) -> None:
        self.correction += dist.score(value) - guide.score(value)
        if not self.correction > -inf:
            raise Impossible(at, (dist, value))

    def factor(self, at: Address, score: Real) -> None:
        super().factor(at, score)
        raise Capture(None)

    def advance(self, particle: Particle) -> tuple[Particle, float]:
        """The particle after its next factor, and the log of its new weight."""
        if particle.stack is None:
            return particle, 0.0
        self.correction = 0.0
        try:
            after = self._resume(particle)
        except Impossible as failure:
            self.failures.add(failure, particle.stage)
            return particle._replace(stack=None), -inf
        return after, after.score + self.correction

    def _resume(self, particle: Particle) -> Particle:
        self.score, self.chosen = 0.0, []
        result = self._run_on(particle)
        return Particle(particle, particle.stage + 1, *result, self.score, self.chosen)

    def _run_on(self, particle: Particle) -> tuple[Stack, State, Value]:
        run = self.run
        run.enter(particle.state)
        result = resume(particle.stack, None)
        if type(result) is Capture:
            return result.stack or _ENDING, run.fork(), None
        return None, particle.state, run.outliving(result)


class _Nothing:
    """All that is left of a model whose last act is a factor."""

    @staticmethod
    def run(at: Address, value: Value) -> None:
        return None


_ENDING: Stack = _Nothing(), None, (), None


class MovingStepper(Tracing, Stepper):
    """Also records addresses, so that Metropolis-Hastings can rejuvenate a particle."""

    def __init__(self, run: Run, guided: bool) -> None:
        Tracing.__init__(self, run)
        self.guided = guided
        self._may_guide = False
        self._stage = self._until = self._first_site = 0
        self.kernel = Metropolis(self, self._rerun)

    def sample(self, at: Any, dist: Any, options: Value, is_part: bool = False) -> Value:
        guide = (
            self.guide_for(at, dist, options)
            if self._may_guide and isinstance(dist, Scalar)
            else None
        )
        value = None
        if guide is not None:
            value = guide.sample(self.run.rng)
            self.correct(at, dist, guide, value)
        if options or guide is not None:
            # A guide's draw goes in as `init`. The program's own would make all particles alike.
            options = {**(options or {}), "init": value}
        return Tracing.sample(self, at, dist, options)

    def factor(self, at: Address, score: Real) -> None:
        """A stage with no choices in it needs no particle of its own, and joins the next."""
        Tracing.factor(self, at, score)
        self._stage += 1
        if self._stage >= self._until or len(self.new.sites) > self._first_site:
            raise Capture(None)

    def _resume(self, particle: Particle) -> Particle:
        self.begin_afresh()
        self._may_guide, self._until = True, particle.stage + 1
        return self._segment(particle)

    def _segment(self, particle: Particle) -> Particle:
        new, before = self.new, self.score
        first_choice, first_term = len(new.chosen), len(new.terms)
        self._first_site, self._stage = len(new.sites), particle.stage
        result = self._run_on(particle)
        stage, score = self._stage + (result[0] is None), self.score - before
        made = new.chosen[first_choice:], new.sites[self._first_site :], new.terms[first_term:]
        return Particle(particle, stage, *result, score, *made)

    def rejuvenate(self, particle: Particle, since: int, until: int, steps: int) -> Particle:
        """Move the choices made after stage `since`, keeping the posterior at stage `until`."""
        self._base, *later = particle.history(since)
        self._until, self._may_guide = until, False
        trace = Trace()
        for past in later:
            trace.sites += past.sites
            trace.terms += past.terms
            trace.score += past.score
        trace.by_place, trace.value = {site[PLACE]: site for site in trace.sites}, particle
        for _ in range(steps if trace.sites else 0):
            trace = self.kernel.step(trace)
        return trace.value

    def _rerun(self) -> Particle:
        particle = self._base
        while particle.stack is not None and particle.stage < self._until:
            particle = self._segment(particle)
        return particle
