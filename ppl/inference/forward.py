"""Runs the model as it stands, ignoring its factors."""

from __future__ import annotations

from ppl.distributions.base import Distribution
from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.inference.options import Options
from ppl.maths.symbolic import Real
from ppl.runtime.run import Handler, Run
from ppl.runtime.values import Function, Value
from ppl.source import Address

OPTIONS = ("samples", "guide", "onlyMAP", "callbacks", "verbose")


class Forward(Handler):
    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        value = dist.sample(self.run.rng)
        self.score += dist.score(value)
        return value

    def factor(self, at: Address, score: Real) -> None:
        pass


def infer(run: Run, at: Address, model: Function, options: Options) -> SampledMarginal:
    handler, values, scores = Forward(run), [], []
    with run.inference(handler) as start:
        for _ in range(options.count("samples", 100)):
            run.enter(start)
            handler.score = 0.0
            values.append(run.outliving(model(at)))
            scores.append(handler.score)
    return SampledMarginal(Draws(values, scores))
