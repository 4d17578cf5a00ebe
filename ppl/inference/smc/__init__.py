"""Sequential Monte Carlo: many executions advance together, and are resampled at their factors."""

from __future__ import annotations

from math import inf

import numpy as np

from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.inference.collect import Collector, gather, marginal_of
from ppl.inference.options import Options
from ppl.inference.rejection import Forward
from ppl.inference.smc.particles import MovingStepper, Particle, Stepper
from ppl.inference.smc.weights import Weights
from ppl.inference.tiers import natively
from ppl.inference.variational.parameters import parameters_of
from ppl.runtime.calls import starting
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

OPTIONS = ("particles", "rejuvSteps", "rejuvKernel", "importance", "onlyMAP", "bufferSize")
# Rejuvenation usually moves only the choices of this many recent stages, which keeps the cost
# linear. It moves them all just often enough to double that cost.
WINDOW = 8
MANY_STAGES = 2_000
FEW_PARTICLES = 300
# Fewer distinct histories than this cannot be trusted to show a posterior.
FEW_SURVIVORS = 5


def infer(run: Run, at: Address, model: Function, options: Options) -> SampledMarginal:
    count, steps = options.count("particles", 100), options.count("rejuvSteps", 0, least=0)
    importance = options.choice("importance", "default", ("default", "ignoreGuide", "autoGuide"))
    options.variant("rejuvKernel", "MH", ("MH", "HMC", "NUTS"))
    guided = importance != "ignoreGuide"

    def native() -> tuple[Draws, float, float]:
        if steps:
            from ppl.inference.smc.moving import filter_and_move

            return filter_and_move(run, at, model, count, steps, guided)
        from ppl.inference.smc.native import filter_natively

        return filter_natively(run, at, model, count, guided)

    is_small = count == 1 or count * (1 + 2 * steps) < FEW_PARTICLES
    obstacle = "the job is small" if is_small else None
    stepper = MovingStepper(run, guided) if steps else Stepper(run, guided)
    if importance == "autoGuide":
        stepper.auto_guided, obstacle = True, "it draws from default guides"
    with parameters_of(run).scope(at):
        found = natively(run, "SMC", native, obstacle)
        draws, log_evidence, fewest = found or _filter(at, model, stepper, count, steps)
    if fewest < min(FEW_SURVIVORS, count / 20) and (found or not steps) and not run.depth:
        advice = "use more particles, or more rejuvSteps, or method: 'MCMC'"
        run.warn(
            f"the particles collapsed to about {fewest:.0f}, so the answer may be wrong; {advice}",
            at,
        )
    return marginal_of(draws, options, log_evidence)


def _filter(
    at: Address, model: Function, stepper: Stepper, count: int, steps: int
) -> tuple[Draws, float, float]:
    """The draws, the log evidence, and the fewest effective particles at any stage."""
    run, collector = stepper.run, Collector()
    weights, fewest = Weights(count, run.rng.generator), float(count)
    with run.inference(stepper) as start:
        particles = [Particle(None, 0, starting(model, at), start)] * count
        stage = latest_choice = 0
        if count == 1 and steps:
            # A lone particle is a Markov chain, and needs only some possible execution to start.
            particles = first_path(stepper, particles[0])[-1:]
        while stage == 0 or any(particle.stack for particle in particles):
            particles, stage = advance_all(stepper, particles, weights), stage + 1
            fewest = min(fewest, weights.effective)
            if stage == MANY_STAGES:
                # One whole execution shows at once if the model recurses without end.
                Forward(run, at, model).advance(1, inf)
            ended = not any(particle.stack for particle in particles)
            latest_choice = stage if steps and any(p.sites for p in particles) else latest_choice
            if not (ended or (weights.wants_moving if steps else weights.uneven)):
                continue
            particles = [particles[parent] for parent in weights.resample().tolist()]
            if isinstance(stepper, MovingStepper):
                whole = ended or run.rng.uniform() * latest_choice < WINDOW
                since = 0 if whole else latest_choice - WINDOW
                # At the end, every step gives a draw.
                for _ in range(steps - 1 if ended else 0):
                    particles = [stepper.rejuvenate(p, 0, 1 << 62, 1) for p in particles]
                    for particle in particles:
                        particle.collect(collector)
                until, remaining = (1 << 62, 1) if ended else (stage, steps)
                particles = [stepper.rejuvenate(p, since, until, remaining) for p in particles]
    for particle in particles:
        particle.collect(collector)
    return gather(run, at, model, start, [collector]), weights.log_evidence, fewest


def first_path(stepper: Stepper, root: Particle) -> list[Particle]:
    """The stages of one possible execution, from plain SMC with enough particles to find it."""
    particles = [root] * FEW_PARTICLES
    while any(particle.stack for particle in particles):
        weights = Weights(len(particles), stepper.run.rng.generator)
        advanced = advance_all(stepper, particles, weights)
        particles = [advanced[parent] for parent in weights.resample().tolist()]
    return particles[0].history()[1:]


def advance_all(stepper: Stepper, particles: list[Particle], weights: Weights) -> list[Particle]:
    advanced = []
    with stepper.run.console.progress("SMC stage", len(particles)) as report:
        for start in range(0, len(particles), 1_000):
            advanced += [stepper.advance(particle) for particle in particles[start : start + 1_000]]
            report(len(advanced))
    if not weights.multiply(np.array([log_weight for _, log_weight in advanced])):
        hint = "if it is only very unlikely, use more particles, or method: 'MCMC'"
        raise stepper.failures.error("every particle has probability zero", hint)
    return [particle for particle, _ in advanced]
