"""Runs the model over and over, and keeps each execution with probability exp(score - maxScore)."""

from __future__ import annotations

from math import exp, inf

from ppl.distributions.base import Distribution
from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.errors import Error
from ppl.inference.collect import Collector, gather, marginal_of
from ppl.inference.options import USUAL_COUNT, Options
from ppl.inference.planner import which_engine
from ppl.inference.planner.costs import CALLS_PER_STEP
from ppl.inference.planner.engines import Engine, Job
from ppl.inference.weighing import Failures, Weighing, has_overflowed
from ppl.maths.symbolic import Real
from ppl.runtime.engine import Report
from ppl.runtime.handlers import Impossible
from ppl.runtime.run import Run
from ppl.runtime.values import Function, Value
from ppl.source import Address

OPTIONS = ("samples", "maxScore", "incremental", "onlyMAP")
# Rounding in a sum of scores must not count as passing the bound.
SLACK = 1e-9
# A nested inference costs at least as much as this many choices.
STEPS_PER_INFERENCE = 15


class Rejection(Weighing):
    name = "rejection"
    steps: int
    bound: float

    def __init__(self, run: Run, at: Address, model: Function, bound: float = 0.0) -> None:
        super().__init__(run)
        self.at, self.model, self.bound = at, model, bound
        self.start = run.execution.start()
        self.collector = Collector()
        self.failures = Failures()
        # The present execution's choices: each distribution, followed by its value.
        self.chosen: list[Value] = []
        self.steps = 0
        self._highest: Real = -inf
        self._highest_at: Address = None

    def note_inference(self) -> None:
        self.steps += STEPS_PER_INFERENCE

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        value = dist.sample(self.run.rng)
        self.chosen.append(dist)
        self.chosen.append(value)
        return value

    def factor(self, at: Address, score: Real) -> None:
        if score > self._highest:
            self._highest, self._highest_at = score, at
        super().factor(at, score)

    def advance(self, wanted: int, most_steps: float, report: Report | None = None) -> None:
        """Go on until there are `wanted` draws, or `most_steps` choices and factors were tried."""
        kept, due = self.collector.values, 0
        with self.run.inference(self):
            while self.wants_more(wanted) and self.steps < most_steps:
                self._attempt()
                if not kept and self.failures.are_futile(self.steps):
                    raise self._never_accepts()
                if report is not None and self.steps >= due:
                    report(len(kept))
                    due = self.steps + min(self.steps // 4, 1_000_000)

    def wants_more(self, wanted: int) -> bool:
        return len(self.collector.values) < wanted

    def _attempt(self) -> None:
        run, chosen = self.run, self.chosen
        run.execution.enter(self.start)
        chosen.clear()
        self.score, self.factors, self._highest, self._highest_at = 0.0, 0, -inf, None
        try:
            value = self.model(self.at)
        except Impossible as failure:
            self.failures.add(failure, self.factors)
        else:
            if self._accepts():
                score = self.score
                for i in range(0, len(chosen), 2):
                    score += chosen[i].score(chosen[i + 1])
                if self.collector.add(run.execution.outliving(value), score):
                    self.collector.keep(chosen[1::2])
        steps = 3 + len(chosen) // 2 + self.factors
        self.steps += steps
        run.work.spend(CALLS_PER_STEP * steps)

    def _accepts(self) -> bool:
        if self.score > self.bound + SLACK:
            raise Error(
                f"the score of an execution, {self.score:.4g}, is above the bound that rejection "
                f"sampling was given (maxScore: {self.bound:g})",
                hint="raise maxScore to the highest total that is possible, or use method: 'MCMC'",
                at=self._highest_at,
            )
        if not self.collector.values:
            self.failures.add(Impossible(self._highest_at), self.factors)
        return self.score == self.bound or -self.run.rng.exponential() < self.score - self.bound

    def _never_accepts(self) -> Error:
        hint = "if it is only very unlikely, use method: 'MCMC' or 'SMC'"
        return self.failures.error("rejection sampling accepted nothing", hint)

    def gathered(self) -> Draws:
        return gather(self.run, self.at, self.model, [self.collector], self.start)

    @classmethod
    def on_graph(cls, run: Run, at: Address, model: Function, count: int, bound: float) -> Draws:
        from ppl.inference.graph_rejection import simulate

        return simulate(run, at, model, count, bound + SLACK if cls is Rejection else None)


class Forward(Rejection):
    name = "forward"

    def factor(self, at: Address, score: Real) -> None:
        self.factors += 1

    def observe(self, at: Address, dist: Distribution, value: Value) -> None:
        self.factors += 1

    def _accepts(self) -> bool:
        return True


class Pilot(Rejection):
    """Rejection that finds out whether it can work at all, in place of failing."""

    bounded, soft, discrete = True, False, False
    # The expected number of draws accepted so far, which is steadier than the actual one.
    expected = 0.0
    # The least work of an execution with nested inference. Others may only have filled caches.
    _least_work, _nests = inf, False

    def note_inference(self) -> None:
        super().note_inference()
        self._nests = True

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        self.discrete |= not dist.continuous
        if not dist.proper:
            self.bounded = False
            raise Impossible(at)
        return super().sample(at, dist, options)

    def _attempt(self) -> None:
        self.run.overflowed = self._nests = False
        steps, work = self.steps, self.run.work.done
        try:
            super()._attempt()
        except Error:
            chosen = self.chosen
            drawn = [chosen[i + 1] for i in range(0, len(chosen), 2) if chosen[i].continuous]
            if not has_overflowed(self.run, drawn):
                raise
            # A prior so vague that it overflows is left to MCMC, which rejects such executions.
            self.bounded = False
        if self._nests:
            earlier = self._least_work
            self._least_work = min(earlier, float(self.run.work.done - work))
            if earlier < inf:
                self.steps = max(self.steps, steps + int(self._least_work / CALLS_PER_STEP))

    def wants_more(self, wanted: int) -> bool:
        return self.bounded and super().wants_more(wanted)

    def _accepts(self) -> bool:
        self.bounded &= self.score <= 0
        self.soft |= self.score != 0
        self.expected += exp(min(self.score, 0.0))
        return self.bounded and super()._accepts()

    def affordable(self, count: int, steps: float) -> bool:
        return self.bounded and self.steps * count <= steps * self.expected


def independent_draws(
    kind: type[Rejection], run: Run, at: Address, model: Function, count: int, bound: float = 0.0
) -> Draws:
    def off_graph(engine: Engine) -> Draws:
        sampler = engine.call(kind, run, at, model, bound)
        with run.console.progress(kind.name, count) as report:
            sampler.advance(count, inf, report)
        return gather(run, at, model, [sampler.collector])

    def on_graph() -> Draws:
        return kind.on_graph(run, at, model, count, bound)

    return which_engine.by_trial(Job(run, kind.name, model, off_graph, on_graph))


def infer(run: Run, at: Address, model: Function, options: Options) -> SampledMarginal:
    count, bound = options.count("samples", USUAL_COUNT), options.number("maxScore", 0.0)
    return marginal_of(independent_draws(Rejection, run, at, model, count, bound), options)
