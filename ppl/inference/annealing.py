"""Annealed importance sampling: estimates the log evidence as the likelihood's power rises to 1."""

from __future__ import annotations

from math import inf

from ppl.distributions.base import Distribution
from ppl.distributions.marginal import Marginal
from ppl.errors import Error
from ppl.inference.evidence import evidence
from ppl.inference.metropolis import Metropolis
from ppl.inference.options import Options
from ppl.inference.trace import Traces
from ppl.maths.symbolic import Real
from ppl.runtime.run import Run
from ppl.runtime.values import Function, Value
from ppl.source import Address

OPTIONS = ("steps", "samples")
# Weighing each step at its start gives a low estimate of the log evidence, and at its end a high
# one. If they are further apart than this, the steps are too few.
COARSE = 2.0


class _Soft(Traces):
    def factor(self, at: Address, score: Real) -> None:
        if score == -inf:
            raise Error("AIS cannot handle a hard condition", hint="use method: 'SMC'", at=at)
        super().factor(at, score)

    def observe(self, at: Address, dist: Distribution, value: Value) -> None:
        self.factor(at, dist.log_likelihood(value))


def infer(run: Run, at: Address, model: Function, options: Options) -> Marginal:
    """The estimate is the marginal's evidence: the mean log weight, on average a lower bound."""
    if not options.given:
        return Marginal([(True, evidence(run, at, model, options).log_evidence)])
    steps, samples, total = options.count("steps", 20), options.count("samples", 1), 0.0
    traces, rise = _Soft(run, at, model), 0.0
    with run.inference(traces), run.console.progress("AIS", samples) as report:
        kernel = Metropolis(traces)
        for done in range(samples):
            trace = traces.extend(traces.empty)
            rise -= trace.likelihood
            for step in range(1, steps + 1):
                total += trace.likelihood
                kernel.power = step / steps
                trace = kernel.step(trace)
            rise += trace.likelihood
            report(done + 1)
    if rise / (steps * samples) > COARSE:
        problem = "AIS has too few steps for this model, so its estimate may be far too low"
        run.warn(f"{problem}; leave out the options, or use evidence(model)", at)
    return Marginal([(True, total / (steps * samples))])
