"""Chains for `Infer(model)`. Scouts look for modes that they missed, which tempering weighs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ppl.distributions.draws import Draws
from ppl.inference.mcmc import graph_sampler
from ppl.inference.mcmc.chain import ChainSettings, Sampler
from ppl.inference.mcmc.health import complaints, least_ess, mixed_slowly
from ppl.inference.mcmc.running import sample_until_converged
from ppl.inference.mcmc.thinning import thinned
from ppl.inference.planner import which_engine
from ppl.inference.planner.costs import STATEMENTS_PER_STEP
from ppl.inference.planner.engines import Engine, Job, announce, try_graph
from ppl.inference.tempering import Tempering, temper, tempering_settings
from ppl.inference.tempering.modes import Mode
from ppl.inference.tempering.scouts import MOST_SCOUTED, Scouts, Terrain
from ppl.runtime.handlers import GiveUp
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

if TYPE_CHECKING:
    from ppl.native.graph.tracer import Graph

# Scouts may run this many statements, or this share of what the chains ran.
SCOUTING, SCOUTING_SHARE = 2_500_000, 0.12
# How far ppl will go depends on the statements in a sweep. Up to the first a whole ladder is cheap,
# up to the second it is bearable, and up to the third only scouts and jumps are.
CHEAP_HEAT, BEARABLE_HEAT, BEARABLE_SWEEP = 3_000, 100_000, 250_000
# Draws, and the warnings that they call for.
Outcome = tuple[Draws, list[str]]


def checked_draws(
    run: Run, at: Address, model: Function, graph: Graph | None, settings: ChainSettings
) -> Draws:
    off_graph = partial(_off_graph, run, at, model, settings._replace(kernel="MH"))
    found = graph and try_graph(run, settings.kernel, partial(_on_graph, run, graph, settings))
    draws, warnings = found or which_engine.by_trial(Job(run, "MH", model, off_graph))
    for warning in warnings:
        run.warn(warning, at)
    return thinned(draws, settings.wanted)


class _Chains:
    """The plain chains. They stop early if they have no hope, since tempering may take over."""

    def __init__(self, run: Run, sampler: Sampler, settings: ChainSettings) -> None:
        self.run, self.sampler, self.settings = run, sampler, settings
        self.draws, self.findings = sample_until_converged(run, sampler, settings, hasty=True)
        self.are_slow = mixed_slowly(self.findings, settings)

    def finish(self) -> Outcome:
        if self.are_slow:
            self.draws, self.findings = sample_until_converged(
                self.run, self.sampler, self.settings, earlier=self.draws
            )
        return self.draws, complaints(self.findings, self.draws, self.settings)


def _on_graph(run: Run, graph: Graph, settings: ChainSettings) -> Outcome:
    from ppl.inference.tempering.graph_ladder import GraphTempering, terrain_of

    sampler = graph_sampler(graph, settings)
    chains, size = _Chains(run, sampler, settings), sum(x.dist.continuous for x in sampler.kept)
    if not sampler.kept or size > MOST_SCOUTED:
        return chains.finish()
    try:
        terrain = terrain_of(graph, sampler.moves)
    except GiveUp:  # NUTS can move choices that are too entangled to move one at a time.
        return chains.finish()
    length = chains.draws.count / settings.chains
    visited = terrain.sketch([np.vstack(chain.states) for chain in sampler.chains])
    work = sum(chain.cost() * (chain.warm_up_length + length) for chain in sampler.chains)
    proper = all(choice.redrawable for choice in sampler.kept)
    return _checked(chains, terrain, visited, work, proper, partial(GraphTempering, graph, terrain))


def _off_graph(
    run: Run, at: Address, model: Function, settings: ChainSettings, engine: Engine
) -> Outcome:
    from ppl.inference.tempering.trace_ladder import TraceTempering, TraceTerrain

    # Few scouts can be afforded here, so there are more chains. An iteration moves one choice.
    settings = settings._replace(chains=4, lag=4 * bool(settings.wanted))
    terrain = TraceTerrain(engine, run, at, model)
    sampler = terrain.sampler(settings)
    chains = _Chains(run, sampler, settings)
    visited = terrain.visited()
    work = chains.draws.statistics["proposals"] * sampler.chains[0].cost() * STATEMENTS_PER_STEP
    proper = terrain.flat_prior() is None
    return _checked(chains, terrain, visited, work, proper, partial(TraceTempering, terrain))


def _checked(
    chains: _Chains,
    terrain: Terrain,
    visited: Mode,
    work: float,
    proper: bool,
    tempering: Callable[[Sequence[Mode], ChainSettings, bool], Tempering],
) -> Outcome:
    """The chains' draws, unless they missed a mode, or mixed slowly and tempering does better."""
    run, scouts = chains.run, Scouts(terrain)
    missed = scouts.find_rival(visited, max(SCOUTING, SCOUTING_SHARE * work))
    # Scouts move as Metropolis-Hastings does, so they may get lost where NUTS has no trouble.
    in_doubt = chains.are_slow or (scouts.are_lost and chains.settings.kernel == "MH")
    if not (missed or (in_doubt and terrain.sweep_cost < BEARABLE_SWEEP)):
        return chains.finish()
    why = "the chains mixed slowly" if chains.are_slow else "scouts got lost"
    why = "scouts found a mode that the chains missed" if missed else why
    announce(run, f"Infer turns to tempering, because {why}")
    if not missed:
        scouts.survey(visited)
    modes = scouts.explore()
    major = [mode for mode in modes if not mode.minor]
    jumps_suffice = scouts.differ_by_branch(major)
    heats = proper and terrain.sweep_cost < (CHEAP_HEAT if jumps_suffice else BEARABLE_HEAT)
    settings = tempering_settings(chains.settings.wanted)
    tempered, findings, warnings = temper(run, tempering(modes, settings, heats))
    if len(major) > max(1, scouts.sent / 10) and not (heats or jumps_suffice or warnings):
        warnings = ["the posterior has several modes, and more may have been missed"]
    if missed or not (warnings or mixed_slowly(findings, settings)):
        return tempered, warnings
    plain = chains.finish()
    return plain if least_ess(chains.findings) > least_ess(findings) > 0 else (tempered, warnings)
