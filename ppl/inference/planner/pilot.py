"""Whether `Infer(model)` uses rejection, and on which engine, from a short pilot of it."""

from __future__ import annotations

from math import inf

from ppl.distributions.draws import Draws
from ppl.inference.bounds import may_score_above_zero
from ppl.inference.collect import gather
from ppl.inference.planner.costs import AFFORDABLE_STEPS, COMPILING, STATEMENTS_PER_STEP, TRACING
from ppl.inference.planner.engines import (
    INTERPRETER,
    SMALL_JOB,
    Engine,
    Job,
    announce,
    must_interpret,
    try_graph,
)
from ppl.inference.rejection import Pilot
from ppl.runtime.engine import native_obstacle
from ppl.runtime.handlers import GiveUp
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

# A pilot's steps, which are too few to notice.
PILOT = 2_000
# It goes on to this many before a rare condition is left to a chain, which is slower and worse.
LONG_PILOT = 20_000
# A rate of acceptance that rests on fewer draws than this is too rough to plan by.
TELLING_DRAWS = 3
# If the pilot's chances of acceptance add up to less than this, tracing would be wasted.
HOPELESS = 1e-9
# The steps that rejection may take where a chain would do as well: under a second.
BUDGET = 200_000
# The documented least numbers of draws: of a slow model, and of one with only hard conditions.
FEWER_DRAWS, FEWEST_DRAWS = 1_000, 400
# How many times as many steps a budget allows on the machine. It is less than `Engine.speed`.
MACHINE_GAIN = 15


def new_pilot(run: Run, at: Address, model: Function) -> Pilot:
    """Nested pilots come in great numbers, so they use the machine once it has been paid for."""
    is_hot = run.depth > 0 and run.work.has_compiled and not must_interpret(run)
    engine: Engine = (run.machine() if is_hot else None) or INTERPRETER
    return engine.call(Pilot, run, at, model)


def by_rejection(pilot: Pilot, wanted: int, *, may_draw_fewer: bool) -> Draws | None:
    """Independent draws, or None if rejection would be invalid or too slow."""
    pilot.advance(wanted, PILOT)
    if not pilot.bounded or (pilot.soft and pilot.expected < HOPELESS):
        return None
    if not pilot.run.depth and may_score_above_zero(pilot.run, pilot.at, pilot.model):
        return None
    return _on_graph(pilot, wanted) or _off_graph(pilot, wanted, may_draw_fewer)


def _on_graph(pilot: Pilot, wanted: int) -> Draws | None:
    def draws() -> Draws:
        from ppl.inference.graph_rejection import draw_from, graph_for_draws

        graph = graph_for_draws(pilot.run, pilot.at, pilot.model)
        if graph.is_smooth() and pilot.expected < 1:
            raise GiveUp("NUTS suits it better")
        return draw_from(graph, wanted, 0.0, AFFORDABLE_STEPS * STATEMENTS_PER_STEP)

    is_small = pilot.run.depth > 0 and pilot.affordable(wanted, TRACING)
    return try_graph(pilot.run, "rejection", draws, SMALL_JOB if is_small else None, quietly=True)


def _off_graph(pilot: Pilot, wanted: int, may_draw_fewer: bool) -> Draws | None:
    run, at, model = pilot.run, pilot.at, pilot.model
    if pilot.expected < TELLING_DRAWS:
        pilot.advance(wanted, LONG_PILOT)
    # Where every factor is a hard condition, a chain mixes badly, so fewer draws are still better.
    least, budget = (FEWER_DRAWS, BUDGET) if pilot.soft else (FEWEST_DRAWS, AFFORDABLE_STEPS)
    gain = 1 if native_obstacle(run) or run.depth else MACHINE_GAIN
    if not pilot.affordable(min(wanted, least), budget * gain):
        return None

    def finish(sampler: Pilot, gain: int) -> Draws | None:
        """None if an execution turns out to score above 0 after all."""
        sampler.advance(wanted, BUDGET * gain)
        sampler.advance(least if may_draw_fewer else wanted, inf)
        return gather(run, at, model, [sampler.collector]) if sampler.bounded else None

    def afresh(engine: Engine) -> Draws | None:
        return finish(engine.call(Pilot, run, at, model), min(gain, engine.speed))

    if gain > 1 and not pilot.affordable(wanted, COMPILING):
        return Job(run, "rejection", model, afresh).on_machine()
    announce(run, "rejection ran on the interpreter")
    return finish(pilot, 1)
