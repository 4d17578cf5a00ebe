"""Many steps of optimisation in one call to machine code."""

from __future__ import annotations

from math import inf

import numpy as np

from ppl.inference.gradients.compiled import targets
from ppl.inference.gradients.trajectory import Target, log_density
from ppl.inference.variational.elbo import Unknowns
from ppl.inference.variational.optimisers import ARRAYS, Optimiser, ascend
from ppl.inference.variational.parameters import parameters_of
from ppl.inference.variational.traced import TracedElbo
from ppl.native.code.kernel import Floats, Ints, Struct, kernel
from ppl.native.code.launch import call
from ppl.native.code.program import STATEMENTS_PER_CALL, Program
from ppl.native.graph.nodes import CHECK, FACTOR, Node
from ppl.native.graph.tracer import guarded
from ppl.runtime.run import GiveUp, Run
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
    # It stops short of `steps` if a score or gradient is not finite.
    steps: int
    done: int
    bounds: Floats


@kernel
def climb(job: Ascent) -> None:
    size, share = job.target.size, 1.0 / job.samples
    while job.done < job.steps:
        bound, steepness = 0.0, 0.0
        for i in range(size):
            job.position[i], job.gradient[i] = job.optimiser.values[job.places[i]], 0.0
        for _ in range(job.samples):
            bound += share * log_density(job.target, job.position, job.slope)
            for i in range(size):
                job.gradient[i] += share * job.slope[i]
                steepness += abs(job.slope[i])
        if not steepness + abs(bound) < inf:
            break
        ascend(job.optimiser, job.places, size, job.gradient)
        job.bounds[job.done] = bound
        job.done += 1


ENTRIES = [climb]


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
        tape = program.tape(np.random.default_rng(run.rng.spawn()))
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
