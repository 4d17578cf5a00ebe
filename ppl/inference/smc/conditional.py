"""Particle Gibbs: SMC repeated, with one particle of each sweep kept alive through the next."""

from __future__ import annotations

from math import inf
from typing import NamedTuple

from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.inference.collect import Collector, gather, marginal_of
from ppl.inference.options import USUAL_COUNT, USUAL_SWEEPS, Options
from ppl.inference.planner import which_engine
from ppl.inference.planner.engines import Engine, Job
from ppl.inference.smc.collapse import behind_result, warn_of_collapse
from ppl.inference.smc.particles import Stages
from ppl.inference.smc.population import Population
from ppl.inference.smc.variety import Variety
from ppl.inference.trace import Trace
from ppl.runtime.engine import Report
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

OPTIONS = ("particles", "sweeps", "onlyMAP")
# The first sweep has nothing to keep alive, so it needs enough particles to find any execution.
FIRST_PARTICLES = 300


class Lineage(NamedTuple):
    """A particle, with what it gained in weight at this stage, and its earlier self."""

    trace: Trace
    log_factor: float
    earlier: Lineage | None


def infer(run: Run, at: Address, model: Function, options: Options) -> SampledMarginal:
    count = options.count("particles", USUAL_COUNT, 2)
    sweeps = options.count("sweeps", USUAL_SWEEPS)

    def off_graph(engine: Engine) -> tuple[Draws, float]:
        with run.console.progress("PMCMC", sweeps) as report:
            collector, variety = engine.call(particle_gibbs, run, at, model, count, sweeps, report)
        draws = gather(run, at, model, [collector])
        return draws, min(variety.survivors(), behind_result(variety, draws))

    draws, survivors = which_engine.by_trial(Job(run, "PMCMC", model, off_graph))
    warn_of_collapse(run, at, survivors, count * sweeps, "sweeps")
    return marginal_of(draws, options)


def particle_gibbs(
    run: Run, at: Address, model: Function, count: int, sweeps: int, report: Report | None = None
) -> tuple[Collector, Variety]:
    stages = Stages(run, at, model, "ignoreGuide", False)
    collector, variety = Collector(), Variety()
    with run.inference(stages):
        particles = _sweep(stages, FIRST_PARTICLES, [])
        for done in range(sweeps):
            kept = particles[int(run.rng.uniform() * len(particles))]
            particles = _sweep(stages, count, _stage_by_stage(kept))
            for particle in particles:
                collector.add_trace(particle.trace)
                variety.add(particle.trace)
            # On the machine each report is a call to Python, so there are only a few hundred.
            if report is not None and done % (1 + sweeps // 200) == 0:
                report(done + 1)
    return collector, variety


def _stage_by_stage(particle: Lineage) -> list[Lineage]:
    selves = []
    while particle.earlier is not None:
        selves.append(particle)
        particle = particle.earlier
    return selves[::-1]


def _sweep(stages: Stages, count: int, kept: list[Lineage]) -> list[Lineage]:
    """The particles that were drawn at the last stage. `kept` takes one of the `count` places."""
    rng, fresh = stages.run.rng, count - 1 if kept else count
    particles, stage = [Lineage(stages.empty, 0.0, None)] * fresh, 0
    while stage < len(kept) or not all(particle.trace.ended for particle in particles):
        stage += 1
        advanced = [_advanced(stages, particle, stage) for particle in particles]
        if kept:
            advanced.append(
                kept[stage - 1] if stage <= len(kept) else _advanced(stages, kept[-1], 0)
            )
        population = Population(advanced)
        for i, particle in enumerate(advanced):
            population.update(i, particle, particle.log_factor)
        population.normalise()
        stages.require_possible(population)
        # The parents must be independent draws, given the one that is kept.
        particles = population.at_shares(sorted([rng.uniform() for _ in range(fresh)]))
    return particles


def _advanced(stages: Stages, particle: Lineage, stage: int) -> Lineage:
    if particle.trace.ended:
        return Lineage(particle.trace, 0.0, particle)
    after, log_factor = stages.advance(particle.trace, stage)
    return (
        Lineage(particle.trace, -inf, particle)
        if after is None
        else Lineage(after, log_factor, particle)
    )
