"""Runs the model over and over, and keeps each execution with probability exp(score - maxScore)."""

from __future__ import annotations

from math import inf

from ppl.distributions.base import Distribution
from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.errors import Error
from ppl.inference.collect import Chosen, Collector, gather, marginal_of
from ppl.inference.options import Options
from ppl.inference.tiers import announce, ledger_of, natively
from ppl.inference.weighing import MAX_FUTILE_STEPS, Failures, Weighing
from ppl.maths.symbolic import Real
from ppl.runtime.run import Impossible, Run
from ppl.runtime.values import Function, Value
from ppl.source import Address

OPTIONS = ("samples", "maxScore", "incremental", "onlyMAP")
# Rounding in a sum of scores must not count as passing the bound.
SLACK = 1e-9
# A nested inference costs at least as much as this many choices.
STEPS_PER_INFERENCE = 15


class Rejection(Weighing):
    name = "rejection"

    def __init__(self, run: Run, at: Address, model: Function, bound: float = 0.0) -> None:
        super().__init__(run)
        self.at, self.model, self.bound = at, model, bound
        self.collector = Collector()
        self.failures = Failures()
        self.chosen: Chosen = []
        self.steps = 0
        self._highest: tuple[Real, Address] = -inf, None

    def note_inference(self) -> None:
        self.steps += STEPS_PER_INFERENCE

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        value = dist.sample(self.run.rng)
        self.chosen.append((dist, value))
        return value

    def factor(self, at: Address, score: Real) -> None:
        if score > self._highest[0]:
            self._highest = score, at
        super().factor(at, score)

    def draws(self, wanted: int) -> Draws:
        """Start on the general tier, which is enough for a small job and sizes up a large one."""
        ledger = ledger_of(self.run)
        worthwhile = ledger.worthwhile(self.model)
        self.advance(wanted, worthwhile / 30)
        kept = len(self.collector.values)
        if kept < wanted and self.steps * wanted < worthwhile * (kept + 0.5):
            self.advance(wanted, 2 * worthwhile)
        ledger.steps += self.steps
        if len(self.collector.values) == wanted:
            announce(self.run, f"{self.name} ran on the general tier, because the job is small")
        elif draws := natively(self.run, self.name, lambda: self._native(wanted)):
            return draws
        else:
            ledger.untraceable.add(self.model.__name__)
        self.advance(wanted, inf)
        return self.gathered()

    def gathered(self) -> Draws:
        return gather(self.run, self.at, self.model, self._start, [self.collector])

    def _native(self, wanted: int) -> Draws:
        from ppl.inference.independent import simulate

        bound = self.bound + SLACK if self.name == "rejection" else None
        return simulate(self.run, self.at, self.model, wanted, bound)

    def advance(self, wanted: int, most_steps: float) -> None:
        run, kept = self.run, self.collector.values
        with run.inference(self) as self._start, run.console.progress(self.name, wanted) as report:
            while self.wants_more(wanted) and self.steps < most_steps:
                run.enter(self._start)
                self.score, self.factors, self.chosen, self._highest = 0.0, 0, [], (-inf, None)
                try:
                    value = self.model(self.at)
                except Impossible as failure:
                    self.failures.add(failure, self.factors)
                else:
                    if self._accepts():
                        score = sum([dist.score(x) for dist, x in self.chosen], self.score)
                        self.collector.add(run.outliving(value), self.chosen, score)
                        report(len(kept))
                self.steps += 3 + len(self.chosen) + self.factors
                if self.steps > MAX_FUTILE_STEPS and not kept:
                    raise self._never_accepts()

    def wants_more(self, wanted: int) -> bool:
        return len(self.collector.values) < wanted

    def _accepts(self) -> bool:
        if self.score > self.bound + SLACK:
            raise Error(
                f"the score of an execution, {self.score:.4g}, is above the bound that rejection "
                f"sampling was given (maxScore: {self.bound:g})",
                hint="raise maxScore to the highest total that is possible, or use method: 'MCMC'",
                at=self._highest[1],
            )
        if not self.collector.values:
            self.failures.add(Impossible(self._highest[1]), self.factors)
        return self.score == self.bound or -self.run.rng.exponential() < self.score - self.bound

    def _never_accepts(self) -> Error:
        hint = "if it is only very unlikely, use method: 'MCMC' or 'SMC'"
        return self.failures.error("rejection sampling accepted nothing", hint)


class Forward(Rejection):
    name = "forward"

    def factor(self, at: Address, score: Real) -> None:
        self.factors += 1

    def observe(self, at: Address, dist: Distribution, value: Value) -> None:
        self.factors += 1

    def _accepts(self) -> bool:
        return True


def infer(run: Run, at: Address, model: Function, options: Options) -> SampledMarginal:
    sampler = Rejection(run, at, model, options.number("maxScore", 0.0))
    return marginal_of(sampler.draws(options.count("samples", 100)), options)
