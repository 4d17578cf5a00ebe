"""Picks the sampler that fits a model, from a pilot run and from the model's graph."""

from __future__ import annotations

from collections import Counter
from math import inf
from typing import TYPE_CHECKING

from ppl.distributions.draws import Draws, evenly
from ppl.inference.bounds import may_score_above_zero
from ppl.inference.collect import gather
from ppl.inference.mcmc import markov_draws
from ppl.inference.mcmc.chain import Settings
from ppl.inference.obstacles import obstacle_of
from ppl.inference.planner.default import NESTED_DRAWS, wanted_draws
from ppl.inference.planner.engines import Engine, Experience, announce, run_job, try_graph
from ppl.inference.rejection import Pilot
from ppl.runtime.engine import native_obstacle
from ppl.runtime.run import GiveUp, Run
from ppl.runtime.values import Function
from ppl.source import Address

if TYPE_CHECKING:
    from ppl.native.graph.tracer import Graph

FEW_DRAWS = 400
# Rejection is not tried if the pilot's executions were to be accepted less often than this, in all.
HOPELESS = 1e-9
CHAINS = {"NUTS": 4, "MH": 2}
# What they may cost: choices and factors on the interpreter, and statements on the graph.
PILOT_STEPS, GENERAL_STEPS, NATIVE_STATEMENTS = 2_000, 200_000, 200_000_000
# The machine takes this many times as many steps in that time.
MACHINE_GAIN = 15


def fitting_draws(run: Run, at: Address, model: Function, count: int | None) -> Draws:
    """Independent draws by rejection are best. Failing that, NUTS for a smooth model, or MH."""
    pilot = Pilot(run, at, model)
    if draws := _by_rejection(pilot, count):
        return draws
    graph, kernel = None, "MH"
    try:
        if not native_obstacle(run):
            graph, kernel = _chain_graph(run, at, model, pilot.discrete)
    except GiveUp as reason:
        announce(run, f"Infer cannot use the graph, because {obstacle_of(reason)}")
    announce(run, f"Infer turns to {kernel}")
    # Nested chains may run a million times, so once they pass the checks they are trusted.
    trusted, place = run.part(Experience).trusted, at and at[1]
    if run.depth and place in trusted:
        settings = Settings(kernel, 1, wanted_draws(run, count), lag=4 * (kernel == "MH"))
        return markov_draws(run, at, model, settings)
    from ppl.inference.planner.escalation import checked_draws

    wanted = wanted_draws(run, count) if run.depth else count
    draws = checked_draws(run, at, model, graph, Settings(kernel, CHAINS[kernel], wanted=wanted))
    if run.depth and "roundTrips" not in draws.statistics:
        trusted.add(place)
    return draws


def _by_rejection(pilot: Pilot, count: int | None) -> Draws | None:
    run, at, model, wanted = pilot.run, pilot.at, pilot.model, wanted_draws(pilot.run, count)
    pilot.advance(wanted, PILOT_STEPS)
    if not pilot.bounded or (pilot.soft and pilot.expected < HOPELESS):
        return None
    if not run.depth and may_score_above_zero(run, at, model):
        return None

    def native() -> Draws:
        from ppl.inference.independent import draw_from
        from ppl.native.tracing import trace

        graph = trace(run, at, model, "draws")
        if graph.is_smooth() and not pilot.affordable(1, pilot.steps):
            raise GiveUp("NUTS suits it better")
        return draw_from(graph, wanted, 0.0, NATIVE_STATEMENTS)

    small = run.depth > 0 and pilot.affordable(wanted, GENERAL_STEPS / 20)
    if not small and (draws := try_graph(run, "rejection", native, trial=True)):
        return draws
    if pilot.expected < 3:
        pilot.advance(wanted, 10 * PILOT_STEPS)
    # Where every factor is a hard condition, a chain mixes badly, so fewer draws are still better.
    least, steps = (NESTED_DRAWS, GENERAL_STEPS) if pilot.soft else (FEW_DRAWS, 5 * GENERAL_STEPS)
    gain = 1 if native_obstacle(run) or run.depth else MACHINE_GAIN
    if not pilot.affordable(min(wanted, least), steps * gain):
        return None

    def finish(sampler: Pilot, gain: int) -> Draws | None:
        sampler.advance(wanted, GENERAL_STEPS * gain)
        sampler.advance(count or least, inf)
        return gather(run, at, model, run.start(), [sampler.collector]) if sampler.bounded else None

    def afresh(engine: Engine) -> Draws | None:
        return finish(engine.call(Pilot, run, at, model), min(gain, engine.speed))

    if gain > 1 and not pilot.affordable(wanted, GENERAL_STEPS / 5):
        return run_job(run, "rejection", model, afresh, trial=False)
    announce(run, "rejection ran on the interpreter")
    return finish(pilot, 1)


def _chain_graph(run: Run, at: Address, model: Function, discrete: bool) -> tuple[Graph, str]:
    """NUTS sums finite choices out. That would hide from scouts any that picks a branch for all."""
    from ppl.inference.tempering.scouts import MOST_CONTINUOUS
    from ppl.native.tracing import trace

    plain = trace(run, at, model, "tempering") if discrete else None
    if plain:
        size = sum(choice.dist.continuous for choice in plain.weighed_choices())
        if plain.tracer.cutoffs and size > MOST_CONTINUOUS:
            raise GiveUp("few of the choices that it could make are made in any one execution")
        if plain.tracer.cutoffs or plain.tracer.has_walls or not size:
            return plain, "MH"
    graph = trace(run, at, model, "NUTS")
    if graph.is_smooth() and _summed_choices_are_local(graph):
        return graph, "NUTS"
    return plain or trace(run, at, model, "tempering"), "MH"


def _summed_choices_are_local(graph: Graph) -> bool:
    """Whether each bears on only a few of an even spread of the factors."""
    from ppl.inference.mcmc.moves import sources
    from ppl.native.graph.nodes import FACTOR
    from ppl.native.graph.tracer import guarded

    weights, summed = graph.tracer.weights, {choice.held[0] for choice in graph.summed}
    if not summed:
        return True
    spread = guarded(FACTOR, [weights[i] for i in evenly(len(weights), 20)])
    reach = Counter(node for factor in spread for node in sources([factor]) if node in summed)
    return max(reach.values(), default=0) * 8 <= len(spread)
