"""Chains for `Infer(model)`. Scouts look for modes that they missed, which tempering weighs."""

from __future__ import annotations

from ppl.distributions.draws import Draws
from ppl.inference.mcmc import markov_draws, native_sampler, settle
from ppl.inference.mcmc.chain import Settings
from ppl.inference.mcmc.thinning import thinned
from ppl.inference.tempering import tempering_settings
from ppl.inference.tiers import announce, natively
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

# Scouts may run this many statements, or this share of what the chains ran.
SCOUTING, SCOUTING_SHARE = 8_000_000, 0.2
# With a sweep of more statements than this, a whole ladder would take minutes.
MOST_FOR_HEAT = 30_000


def checked_draws(run: Run, at: Address, model: Function, settings: Settings) -> Draws:
    found = natively(run, settings.kernel, lambda: _on_graph(run, at, model, settings))
    if found is None:
        return thinned(markov_draws(run, at, model, settings), settings.wanted)
    draws, complaints = found
    for complaint in complaints:
        run.warn(complaint, at)
    return thinned(draws, settings.wanted)


def _on_graph(
    run: Run, at: Address, model: Function, settings: Settings
) -> tuple[Draws, list[str]]:
    import numpy as np

    from ppl.inference.mcmc.health import complaints, least_ess, mixed_slowly
    from ppl.inference.tempering import temper
    from ppl.inference.tempering.native import GraphTempering, scouts_for
    from ppl.inference.tempering.scouts import MOST_CONTINUOUS
    from ppl.native.tracing import trace

    graph = trace(run, at, model, "NUTS" if settings.kernel == "NUTS" else "tempering")
    sampler = native_sampler(graph, settings)
    size = sum(choice.dist.continuous for choice in sampler.kept)
    can_scout = bool(sampler.kept) and size <= MOST_CONTINUOUS
    draws, findings = settle(run, sampler, settings, hasty=can_scout)
    plain = draws, complaints(findings, draws, settings)
    if not can_scout:
        return plain
    scouts = scouts_for(graph, sampler.moves)
    work = sum(c.cost() * (c.warm_up_length + draws.count / draws.chains) for c in sampler.chains)
    visited = [np.vstack(chain.states) for chain in sampler.chains]
    missed = scouts.find_rival(visited, max(SCOUTING, SCOUTING_SHARE * work))
    if not (missed or mixed_slowly(findings, settings)):
        return plain
    why = "scouts found a mode that the chains missed" if missed else "the chains mixed slowly"
    announce(run, f"Infer turns to tempering, because {why}")
    heats = all(choice.redrawable for choice in sampler.kept) and scouts.sweep_cost < MOST_FOR_HEAT
    ladders = GraphTempering(graph, scouts, tempering_settings(settings.wanted), heats)
    tempered, its_findings, its_complaints = temper(run, ladders)
    if missed or not (its_complaints or 0 < least_ess(its_findings) < least_ess(findings)):
        return tempered, its_complaints
    if plain[1] and least_ess(its_findings) > least_ess(findings):
        return tempered, its_complaints
    return plain
