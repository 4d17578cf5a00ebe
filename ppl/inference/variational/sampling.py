"""Draws from the guide program, which ignores the model's factors."""

from __future__ import annotations

from ppl.distributions.base import Distribution
from ppl.distributions.draws import Draws
from ppl.inference.rejection import Forward, independent_draws
from ppl.inference.variational.guides import Guiding
from ppl.inference.variational.parameters import parameters_of
from ppl.runtime.run import Run
from ppl.runtime.values import Function, Value
from ppl.source import Address


class GuidedForward(Guiding, Forward):
    name = "sampling from the guide"

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        drawn: Value = self.from_guide(at, dist, options)
        self.chosen += drawn, drawn.value
        # A guided choice costs several ordinary ones.
        self.run.work.spend(25 * len(getattr(drawn.value, "entries", "1")))
        return drawn.value

    @classmethod
    def on_graph(cls, run: Run, at: Address, model: Function, count: int, bound: float) -> Draws:
        from ppl.inference.graph_rejection import draw_from
        from ppl.inference.variational.traced import TracedGuide

        return draw_from(TracedGuide(run).trace_once(at, model), count, None)


def guide_draws(run: Run, at: Address, model: Function, count: int) -> Draws:
    with parameters_of(run).scope(at):
        return independent_draws(GuidedForward, run, at, model, count)
