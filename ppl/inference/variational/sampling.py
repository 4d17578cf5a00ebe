"""Draws from the guide program, which ignores the model's factors."""

from __future__ import annotations

from ppl.distributions.base import Distribution
from ppl.distributions.draws import Draws
from ppl.inference.rejection import Forward
from ppl.inference.variational.guides import Guiding
from ppl.inference.variational.parameters import parameters_of
from ppl.runtime.run import Run
from ppl.runtime.values import Function, Value
from ppl.source import Address


class GuidedForward(Guiding, Forward):
    name = "sampling from the guide"

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        drawn: Value = self.from_guide(at, dist, options)
        self.chosen.append((drawn, drawn.value))
        # A guided choice costs several ordinary ones.
        self.steps += 4 * len(getattr(drawn.value, "entries", "1"))
        return drawn.value

    def _native(self, wanted: int) -> Draws:
        from ppl.inference.independent import draw_from
        from ppl.inference.variational.traced import TracedGuide

        return draw_from(TracedGuide(self.run).trace_once(self.at, self.model), wanted, None)


def guide_draws(run: Run, at: Address, model: Function, count: int) -> Draws:
    with parameters_of(run).scope(at):
        return GuidedForward(run, at, model).draws(count)
