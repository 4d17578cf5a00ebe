"""Particle filters on the interpreter or the machine. A particle is a trace, paused at a factor."""

from __future__ import annotations

from math import inf
from typing import Any, final

from ppl.distributions.base import Distribution
from ppl.errors import Error
from ppl.inference.collect import Collector
from ppl.inference.metropolis import Metropolis, first_possible, overflowed
from ppl.inference.rejection import Forward
from ppl.inference.smc.population import Population
from ppl.inference.smc.variety import Variety
from ppl.inference.trace import END, RECORDING, Choice, Trace, Traces
from ppl.inference.weighing import Failures
from ppl.maths.symbolic import Real
from ppl.runtime.engine import Report
from ppl.runtime.handlers import Impossible
from ppl.runtime.run import Run
from ppl.runtime.values import Function, Value, mismatch
from ppl.source import Address

# Rejuvenation usually moves only the choices of this many recent stages, which keeps the cost
# linear. It moves them all just often enough to double that cost.
WINDOW = 8
# A filter that reaches this stage checks that the model ends at all.
MANY_STAGES = 2_000


@final
class Stages(Traces):
    """Advances traces from one factor to the next, drawing from the prior or from guides."""

    def __init__(
        self, run: Run, at: Address, model: Function, importance: str, movable: bool
    ) -> None:
        super().__init__(run, at, model)
        self.guided, self._has_default_guides = (
            importance != "ignoreGuide",
            importance == "autoGuide",
        )
        # Only a trace that will be moved needs its sites, and a continuation for each choice.
        self.addressed = movable
        self.failures = Failures()
        self._advancing = False
        self._correction: Real = 0.0

    def advance(self, particle: Trace, stage: int) -> tuple[Trace | None, float]:
        """The particle after its next factor, and the log of what its weight is multiplied by."""
        if particle.ended:
            return particle, 0.0
        self.until, self._advancing, self._correction = stage, True, 0.0
        self.run.overflowed = False
        try:
            after = self.extend(particle)
        except Impossible as failure:
            self.failures.add(failure, stage)
            return None, -inf
        except Error:
            if not overflowed(self):
                raise
            return None, -inf
        finally:
            self._advancing = False
        return after, after.likelihood - particle.likelihood + self._correction

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        if self.addressed:
            return super().sample(at, dist, options)
        self.run.work.spend(RECORDING)
        choice = self.last = Choice(self.last, self.empty, at, dist, None)
        guide = self._guide_for(at, dist, options)
        choice.value = dist.sample(self.run.rng) if guide is None else self._draw(at, dist, guide)
        return choice.value

    def fresh_coordinate(self, choice: Choice, dist: Any, kernel: Value) -> Value:
        is_whole = self._advancing and dist is choice.dist
        guide = self._guide_for(choice.at, dist, choice.options) if is_whole else None
        if guide is None:
            return super().fresh_coordinate(choice, dist, kernel)
        value = self._draw(choice.at, dist, guide)
        return value if kernel else dist.coordinate_of(value)

    def _guide_for(self, at: Address, dist: Distribution, options: Value) -> Distribution | None:
        function = options.get("guide") if options else None
        if self._has_default_guides and not function and not (options or {}).get("noAutoGuide"):
            from ppl.inference.variational.guides import default_proposal

            return default_proposal(self.run, at, dist)
        if not (self.guided and function):
            return None
        guide = self.run.outside_inference(function, at)
        if not isinstance(guide, Distribution):
            raise mismatch("guide", "its function to return a distribution", guide)
        return guide

    def _draw(self, at: Address, dist: Distribution, guide: Distribution) -> Value:
        value = guide.sample(self.run.rng)
        self._correction += dist.score(value) - guide.score(value)
        if not self._correction > -inf:
            raise Impossible(at, (dist, value))
        return value

    def require_possible(self, population: Population) -> None:
        if not population.log_evidence > -inf:
            hint = "if it is only very unlikely, use more particles, or method: 'MCMC'"
            raise self.failures.error("every particle has probability zero", hint)


@final
class Filter:
    """Sequential Monte Carlo, with `steps` of Metropolis-Hastings after each resampling."""

    steps: int
    stage: int

    def __init__(
        self, run: Run, at: Address, model: Function, count: int, steps: int, importance: str
    ) -> None:
        self.run, self.at, self.model, self.steps = run, at, model, steps
        self.stages = Stages(run, at, model, importance, steps > 0)
        self.kernel = Metropolis(self.stages)
        self.population = Population([self.stages.empty] * count)
        self.collector, self.variety = Collector(), Variety()
        self.stage = 0
        self.log_evidence = 0.0
        # The fewest effective particles at any stage.
        self.fewest = float(count)
        self._report: Report | None = None
        self._moves = 0

    def complete(self, report: Report | None = None) -> None:
        """`report` hears how many particles of the present stage are done."""
        population, self._report = self.population, report
        with self.run.inference(self.stages):
            if len(population.members) == 1 and self.steps:
                # A lone particle is a Markov chain, and needs only some possible start.
                population.members[0] = first_possible(self.stages)
            while not self._advance():
                if population.wants_moving() if self.steps else population.is_uneven():
                    population.resample(self.run.rng)
                    self._rejuvenate()
            population.resample(self.run.rng)
            self._collect()
        self.log_evidence, self._report = population.log_evidence, None

    def survivors(self) -> float:
        """Rejuvenation may mend a stage at which few particles had any weight."""
        return min(self.variety.survivors(), inf if self.steps else self.fewest)

    def _advance(self) -> bool:
        """Returns whether every particle has ended."""
        population, ended = self.population, True
        self.stage += 1
        for i, particle in enumerate(population.members):
            if population.is_possible(i):
                after, log_factor = self.stages.advance(particle, self.stage)
                population.update(i, particle if after is None else after, log_factor)
                ended = ended and (after is None or after.ended)
                self._note_progress(i)
        population.normalise()
        self.stages.require_possible(population)
        self.fewest = min(self.fewest, population.effective)
        if self.stage == MANY_STAGES:
            # One whole execution shows at once if the model recurses without end.
            Forward(self.run, self.at, self.model).advance(1, inf)
        return ended

    def _rejuvenate(self) -> None:
        members = self.population.members
        if not self.steps:
            return
        latest = max([0 if p.last is None else p.last.before.factors for p in members])
        since = 0 if self.run.rng.uniform() * latest < WINDOW else latest - WINDOW
        self.stages.until = self.stage
        for i, particle in enumerate(members):
            self.kernel.frozen = _sites_before(particle, since)
            for _ in range(self.steps if particle.movable > self.kernel.frozen else 0):
                particle = self.kernel.step(particle)
                self._note_progress(i)
            members[i] = particle

    def _collect(self) -> None:
        """With rejuvenation, every step at the end gives a draw."""
        members = self.population.members
        self.stages.until, self.kernel.frozen = END, 0
        for _ in range(max(1, self.steps)):
            for i, particle in enumerate(members):
                if self.steps and particle.movable:
                    members[i] = self.kernel.step(particle)
                    self._note_progress(i)
                self.collector.add_trace(members[i])
        for particle in members:
            self.variety.add(particle)

    def _note_progress(self, particles_done: int) -> None:
        self._moves += 1
        if self._report is not None and self._moves % 20_011 == 0:
            self._report(particles_done)


def _sites_before(trace: Trace, stage: int) -> int:
    count, choice = trace.movable, trace.last
    while choice is not None and choice.before.factors >= stage:
        count, choice = choice.before.movable, choice.earlier
    return count
