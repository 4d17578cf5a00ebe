"""Which kernel `Infer(model)` uses for its chains, from the model's graph."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from ppl.distributions.draws import Draws, evenly
from ppl.inference.mcmc.chain import ChainSettings
from ppl.inference.planner.engines import announce, obstacle_of
from ppl.runtime.engine import native_obstacle
from ppl.runtime.handlers import GiveUp
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

if TYPE_CHECKING:
    from ppl.native.graph.tracer import Graph

# The documented numbers of chains on the graph.
CHAINS = {"NUTS": 4, "MH": 2}
# Looking at this many factors is enough to tell a choice that bears on them all.
FACTORS_SAMPLED = 20
# A choice is local if it bears on at most this share of them, as a mixture's label does.
LOCAL_SHARE = 1 / 8
# More choices than this that are not local can be summed out only if they are steps of a sequence.
MOST_SWITCHES = 8


def by_chains(
    run: Run, at: Address, model: Function, wanted: int | None, has_discrete: bool
) -> Draws:
    """The draws of checked chains: `wanted` of them, or all."""
    from ppl.inference.planner.escalation import checked_draws

    graph, kernel = None, "MH"
    try:
        if not native_obstacle(run):
            graph, kernel = _graph_and_kernel(run, at, model, has_discrete)
    except GiveUp as reason:
        announce(run, f"Infer cannot use the graph, because {obstacle_of(reason)}")
    announce(run, f"Infer turns to {kernel}")
    return checked_draws(
        run, at, model, graph, ChainSettings(kernel, CHAINS[kernel], wanted=wanted)
    )


def _graph_and_kernel(
    run: Run, at: Address, model: Function, has_discrete: bool
) -> tuple[Graph, str]:
    """NUTS needs a smooth density, with any finite choices summed out of it."""
    from ppl.inference.tempering.modes import MOST_CONTINUOUS
    from ppl.native.tracing import trace

    unsummed = trace(run, at, model, "tempering") if has_discrete else None
    if unsummed:
        size = sum(choice.dist.continuous for choice in unsummed.weighed_choices())
        if unsummed.tracer.cutoffs and size > MOST_CONTINUOUS:
            raise GiveUp("few of the choices that it could make are made in any one execution")
        if unsummed.tracer.cutoffs or unsummed.tracer.has_walls or not size:
            return unsummed, "MH"
    graph = trace(run, at, model, "NUTS")
    if graph.is_smooth() and _hides_no_switch(graph):
        return graph, "NUTS"
    return unsummed or trace(run, at, model, "tempering"), "MH"


def _hides_no_switch(graph: Graph) -> bool:
    """A choice that bears on many factors selects a mode. Summed out, scouts could not try it."""
    from ppl.inference.mcmc.moves import sources
    from ppl.native.graph.nodes import FACTOR
    from ppl.native.graph.tracer import guarded

    weights, summed = graph.tracer.weights, {choice.held[0] for choice in graph.summed}
    if not summed:
        return True
    factors = guarded(FACTOR, [weights[i] for i in evenly(len(weights), FACTORS_SAMPLED)])
    reach = Counter(node for factor in factors for node in sources([factor]) if node in summed)
    switches = sum(count > LOCAL_SHARE * len(factors) for count in reach.values())
    return not 0 < switches <= MOST_SWITCHES
