"""Particle Gibbs: SMC repeated, with one particle of each sweep kept alive through the next."""

from __future__ import annotations

import numpy as np

from ppl.distributions.marginal import SampledMarginal
from ppl.inference.collect import Collector, gather, marginal_of
from ppl.inference.options import Options
from ppl.inference.smc import first_path
from ppl.inference.smc.particles import Particle, Stepper
from ppl.inference.smc.weights import Weights
from ppl.runtime.calls import starting
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

OPTIONS = ("particles", "sweeps", "onlyMAP")


def infer(run: Run, at: Address, model: Function, options: Options) -> SampledMarginal:
    count, sweeps = options.count("particles", 100, least=2), options.count("sweeps", 10)
    stepper, collector = Stepper(run), Collector()
    with run.inference(stepper) as start, run.console.progress("PMCMC", sweeps) as report:
        root = Particle(None, 0, starting(model, at), start)
        kept = first_path(stepper, root)
        for sweep in range(sweeps):
            particles = _sweep(stepper, root, count, kept)
            kept = particles[0].history()[1:]
            for particle in particles:
                particle.collect(collector)
            report(sweep)
    return marginal_of(gather(run, at, model, start, [collector]), options)


def _sweep(stepper: Stepper, root: Particle, count: int, kept: list[Particle]) -> list[Particle]:
    generator = stepper.run.rng.generator
    particles, stage = [root] * (count - 1), 0
    while stage < len(kept) or any(particle.stack for particle in particles):
        advanced = [stepper.advance(particle) for particle in particles]
        advanced.append((kept[stage], kept[stage].score) if stage < len(kept) else (kept[-1], 0.0))
        weights = Weights(count, generator)
        weights.multiply(np.array([log_weight for _, log_weight in advanced]))
        parents = weights.pick(generator.random(count - 1)).tolist()
        particles, stage = [advanced[parent][0] for parent in parents], stage + 1
    return particles
