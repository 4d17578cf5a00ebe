"""Chains for `Infer(model)`. Scouts look for modes that they missed, which tempering weighs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ppl.distributions.draws import Draws
from ppl.inference.mcmc import native_sampler, settle
from ppl.inference.mcmc.chain import Settings
from ppl.inference.mcmc.health import Finding, complaints, least_ess, mixed_slowly
from ppl.inference.mcmc.thinning import thinned
from ppl.inference.tempering import Tempering, temper, tempering_settings
from ppl.inference.tempering.modes import Mode
from ppl.inference.tempering.scouts import MOST_CONTINUOUS, MOST_WITH_BRANCHES, Scouts, Terrain
from ppl.inference.tiers import Engine, announce, natively, run_job
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

if TYPE_CHECKING:
    from ppl.native.graph.tracer import Graph

# Scouts may run this many statements, or this share of what the chains ran.
SCOUTING, SCOUTING_SHARE = 8_000_000, 0.2
# The statements in a sweep, up to which a whole ladder is cheap, a whole ladder is bearable, and
# scouts and jumps alone are bearable.
CHEAP_HEAT, BEARABLE_HEAT, BEARABLE_SWEEP = 3_000, 100_000, 250_000
# Draws, and the warnings that they call for.
Outcome = tuple[Draws, list[str]]


def checked_draws(
    run: Run, at: Address, model: Function, graph: Graph | None, settings: Settings
) -> Draws:
    off_graph = partial(_off_graph, run, at, model, settings._replace(kernel="MH"))
    found = graph and natively(run, settings.kernel, partial(_on_graph, run, graph, settings))
    draws, warnings = found or run_job(run, "MH", model, off_graph)
    for warning in warnings:
        run.warn(warning, at)
    return thinned(draws, settings.wanted)


def _on_graph(run: Run, graph: Graph, settings: Settings) -> Outcome:
    from ppl.inference.tempering.native import GraphTempering, terrain_of

    sampler = native_sampler(graph, settings)
    size = sum(choice.dist.continuous for choice in sampler.kept)
    most = MOST_CONTINUOUS if settings.kernel == "NUTS" else MOST_WITH_BRANCHES
    can_scout = bool(sampler.kept) and size <= most
    draws, findings = settle(run, sampler, settings, hasty=can_scout)
    if not can_scout:
        return draws, complaints(findings, draws, settings)
    terrain = terrain_of(graph, sampler.moves)
    visited = terrain.sketch([np.vstack(chain.states) for chain in sampler.chains])
    work = sum(c.cost() * (c.warm_up_length + draws.count / draws.chains) for c in sampler.chains)
    proper = all(choice.redrawable for choice in sampler.kept)
    tempering = partial(GraphTempering, graph, terrain)
    return _checked(run, settings, draws, findings, terrain, visited, work, proper, tempering)


def _off_graph(
    run: Run, at: Address, model: Function, settings: Settings, engine: Engine
) -> Outcome:
    from ppl.inference.tempering.general import STATEMENTS_PER_STEP, TraceTempering, TraceTerrain

    # Few scouts can be afforded here, so there are more chains. An iteration moves one choice.
    settings = settings._replace(chains=4, lag=4 * bool(settings.wanted))
    terrain = TraceTerrain(engine, run, at, model)
    sampler = terrain.sampler(settings)
    draws, findings = settle(run, sampler, settings, hasty=True)
    visited = terrain.visited()
    work = draws.statistics["proposals"] * sampler.chains[0].cost() * STATEMENTS_PER_STEP
    proper, tempering = terrain.flat_prior() is None, partial(TraceTempering, terrain)
    return _checked(run, settings, draws, findings, terrain, visited, work, proper, tempering)


def _checked(
    run: Run,
    settings: Settings,
    draws: Draws,
    findings: list[Finding],
    terrain: Terrain,
    visited: Mode,
    work: float,
    proper: bool,
    tempering: Callable[[Sequence[Mode], Settings, bool], Tempering],
) -> Outcome:
    """The chains' draws, unless they missed a mode, or mixed slowly and tempering does better."""
    scouts, warnings = Scouts(terrain), complaints(findings, draws, settings)
    missed = scouts.find_rival(visited, max(SCOUTING, SCOUTING_SHARE * work))
    if not (missed or (mixed_slowly(findings, settings) and terrain.sweep_cost < BEARABLE_SWEEP)):
        return draws, warnings
    why = "scouts found a mode that the chains missed" if missed else "the chains mixed slowly"
    announce(run, f"Infer turns to tempering, because {why}")
    modes = scouts.explore()
    jumps_suffice = scouts.differ_by_branch(modes)
    heats = proper and terrain.sweep_cost < (CHEAP_HEAT if jumps_suffice else BEARABLE_HEAT)
    tempered, its_findings, its_warnings = temper(
        run, tempering(modes, tempering_settings(settings.wanted), heats)
    )
    if len(modes) > 1 and not (heats or jumps_suffice or its_warnings):
        its_warnings = ["the posterior has several modes, and more may have been missed"]
    # A result that never changed has no effective sample size.
    slower = 0 < least_ess(its_findings) < least_ess(findings)
    if missed or not (slower or (its_warnings and not warnings)):
        return tempered, its_warnings
    return draws, warnings
