"""Many steps of optimisation in one call to machine code."""

from __future__ import annotations

from copy import copy
from math import inf

import numpy as np

from ppl.inference.gradients.compiled import targets
from ppl.inference.gradients.trajectory import Target, log_density
from ppl.inference.laplace.modes import Surface
from ppl.inference.variational.elbo import Unknowns
from ppl.inference.variational.optimisers import ARRAYS, Optimiser, ascend
from ppl.inference.variational.parameters import parameters_of
from ppl.inference.variational.traced import TracedElbo
from ppl.native.code.kernel import Floats, Ints, Struct, kernel
from ppl.native.code.launch import call
from ppl.native.code.program import STATEMENTS_PER_CALL, Program
from ppl.native.graph.nodes import CHECK, FACTOR, Node
from ppl.native.graph.tracer import guarded
from ppl.runtime.handlers import GiveUp
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

# The graph does all the data sooner than the interpreter does a batch this many times smaller.
MOST_BATCHES = 100


class Ascent(Struct):
    optimiser: Optimiser
    target: Target
    samples: int
    # For each of the target's inputs: its place in the optimiser, and room for working.
    places: Ints
    position: Floats
    slope: Floats
    gradient: Floats
    bound: float
    # It stops short of `steps` if a score or gradient is not finite.
    steps: int
    done: int
    bounds: Floats


@kernel
def estimate(job: Ascent) -> None:
    """The bound and its gradient at `position`. The bound is NaN if either is not finite."""
    size, share = job.target.size, 1.0 / job.samples
    bound, steepness = 0.0, 0.0
    for i in range(size):
        job.gradient[i] = 0.0
    for _ in range(job.samples):
        bound += share * log_density(job.target, job.position, job.slope)
        for i in range(size):
            job.gradient[i] += share * job.slope[i]
            steepness += abs(job.slope[i])
    job.bound = bound + 0.0 * (steepness + bound)


@kernel
def climb(job: Ascent) -> None:
    while job.done < job.steps:
        for i in range(job.target.size):
            job.position[i] = job.optimiser.values[job.places[i]]
        estimate(job)
        if not job.bound < inf:
            break
        ascend(job.optimiser, job.places, job.target.size, job.gradient)
        job.bounds[job.done] = job.bound
        job.done += 1


ENTRIES = [climb, estimate]


class CompiledSteps:
    faulty = False

    def __init__(
        self, run: Run, at: Address, model: Function, unknowns: Unknowns, samples: int, whole: bool
    ) -> None:
        tracer, terms = _trace(run, at, model, unknowns, whole)
        inputs = list(tracer.inputs.values())
        program = Program([terms], inputs, inputs)
        # Unlike a chain's density, every evaluation draws the choices again.
        statements = [s for s in program.statements if not s.is_given]
        self._generator = np.random.default_rng(run.rng.spawn())
        # Whether, for fixed noise, the gradient is that of the bound on all the data.
        self.is_smooth = not tracer.batches and all(x.log_chance is None for x in tracer.terms)
        tape = program.tape(self._generator)
        target = targets(program, statements, program.slots(inputs))(tape)
        self.stride = 1 + STATEMENTS_PER_CALL // (len(statements) + len(inputs) + 1) // samples
        self.job = Ascent(
            optimiser=unknowns.optimiser,
            target=target,
            samples=samples,
            places=np.array(list(tracer.inputs), dtype=np.int64),
            **{name: np.zeros(len(inputs)) for name in ("position", "slope", "gradient")},
        )

    def advance(self, most: int) -> list[float]:
        """The bound at each step taken. After a fault, only the interpreter can explain it."""
        job, state = self.job, vars(self.job.optimiser)
        job.steps, job.done = min(most, self.stride), 0
        job.bounds = np.empty(job.steps)
        state.update({name: np.array(state[name], dtype=float) for name in ARRAYS})
        try:
            call(climb, job)
        finally:
            state.update({name: state[name].tolist() for name in ARRAYS})
        self.faulty = job.done < job.steps
        return job.bounds[: job.done].tolist()

    def surface(self, samples: int) -> Surface:
        """The bound as a function of the inputs, averaged over the same noise every time."""
        job, bits = copy(self.job), self._generator.bit_generator
        job.samples, noise = samples, bits.state
        job.optimiser = Optimiser(**{name: np.empty(0) for name in ARRAYS})

        def at(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            heights, gradients = np.empty(len(positions)), np.empty_like(positions)
            for row, position in enumerate(positions):
                bits.state, job.position[:] = noise, position
                call(estimate, job)
                heights[row], gradients[row] = job.bound, job.gradient
            return heights, gradients

        return at


def _trace(
    run: Run, at: Address, model: Function, unknowns: Unknowns, whole: bool
) -> tuple[TracedElbo, list[Node]]:
    tracer = TracedElbo(run)
    tracer.begin(unknowns)
    tracer.whole = whole
    try:
        with parameters_of(run).scope(at, tracer.live), tracer.active():
            model(at)
            terms = [Node(FACTOR, (term,)) for term in tracer.objective()]
    except GiveUp:
        if not 0 < tracer.batches <= MOST_BATCHES:
            raise
        return _trace(run, at, model, unknowns, whole=True)
    return tracer, [*terms, *guarded(CHECK, tracer.checks)]
