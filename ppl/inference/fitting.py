"""Picks the sampler that fits a model, from a pilot run and from the model's graph."""

from __future__ import annotations

from math import exp, inf

from ppl.distributions.base import Distribution
from ppl.distributions.draws import Draws
from ppl.inference.bounds import may_score_above_zero
from ppl.inference.default import NESTED_DRAWS, wanted_draws
from ppl.inference.mcmc import markov_draws
from ppl.inference.mcmc.chain import Settings
from ppl.inference.rejection import Rejection
from ppl.inference.tiers import announce, natively
from ppl.runtime.run import GiveUp, Impossible, Run
from ppl.runtime.values import Function, Value
from ppl.source import Address

FEW_DRAWS = 400
CHAINS = {"NUTS": 4, "MH": 2}
# What they may cost: choices and factors on the general tier, and statements natively.
PILOT_STEPS, GENERAL_STEPS, NATIVE_STATEMENTS = 2_000, 200_000, 200_000_000


class _Pilot(Rejection):
    """Rejection that finds out whether it can work at all, in place of failing."""

    bounded, soft = True, False
    # The expected number of draws accepted so far, which is steadier than the actual one.
    expected = 0.0

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        if not dist.proper:
            self.bounded = False
            raise Impossible(at)
        return super().sample(at, dist, options)

    def wants_more(self, wanted: int) -> bool:
        return self.bounded and super().wants_more(wanted)

    def _accepts(self) -> bool:
        self.bounded &= self.score <= 0
        self.soft |= self.score != 0
        self.expected += exp(min(self.score, 0.0))
        return self.bounded and super()._accepts()

    def affordable(self, count: int, steps: float) -> bool:
        return self.bounded and self.steps * count <= steps * self.expected


def fitting_draws(run: Run, at: Address, model: Function, count: int | None) -> Draws:
    """Independent draws by rejection are best. Failing that, NUTS for a smooth model, or MH."""
    pilot, wanted = _Pilot(run, at, model), wanted_draws(run, count)
    pilot.advance(wanted, PILOT_STEPS)
    pilot.bounded = pilot.bounded and (run.depth > 0 or not may_score_above_zero(run, at, model))
    kernel = "MH"

    def native() -> Draws:
        nonlocal kernel
        from ppl.inference.independent import draw_from
        from ppl.native.tracing import trace

        graph = trace(run, at, model, "draws" if pilot.bounded else "MH")
        if graph.is_smooth():
            kernel = "NUTS"
        if not pilot.bounded or (kernel == "NUTS" and not pilot.affordable(1, pilot.steps)):
            raise GiveUp("its scores have no useful bound")
        return draw_from(graph, wanted, 0.0, NATIVE_STATEMENTS)

    small = run.depth > 0 and pilot.affordable(wanted, GENERAL_STEPS / 20)
    if not small and (draws := natively(run, "rejection", native, trial=True)):
        return draws
    if pilot.bounded and pilot.expected < 3:
        pilot.advance(wanted, 10 * PILOT_STEPS)
    # Where every factor is a hard condition, a chain mixes badly, so fewer draws are still better.
    least, steps = (NESTED_DRAWS, GENERAL_STEPS) if pilot.soft else (FEW_DRAWS, 5 * GENERAL_STEPS)
    if pilot.affordable(min(wanted, least), steps):
        pilot.advance(wanted, GENERAL_STEPS)
        pilot.advance(count or least, inf)
        if pilot.bounded:
            announce(run, "rejection ran on the general tier")
            return pilot.gathered()
    announce(run, f"Infer turns to {kernel}")
    if run.depth:
        return markov_draws(run, at, model, Settings(kernel, 1, wanted, lag=4 * (kernel == "MH")))
    from ppl.inference.escalation import checked_draws

    return checked_draws(run, at, model, Settings(kernel, CHAINS[kernel], wanted=count))
