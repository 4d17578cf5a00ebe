"""The kernels that join NUTS to a compiled model."""

from __future__ import annotations

from ppl.inference.gradients.nuts import NOTES, Nuts, note, transition
from ppl.inference.mcmc.sweep import Sweep, iterate
from ppl.inference.mcmc.walk import Recorder, record
from ppl.native.code.kernel import Floats, Ints, Struct, kernel
from ppl.native.code.tape import Tape, gather, run_all, scatter


class Target(Struct):
    tape: Tape
    slots: Ints
    size: int
    forward: Ints
    forward_count: int
    backward: Ints
    backward_count: int


@kernel
def log_density(target: Target, position: Floats, gradient: Floats) -> float:
    tape, slots = target.tape, target.slots
    scatter(tape.values, slots, target.size, position)
    run_all(tape, target.forward, target.forward_count)
    total = run_all(tape, target.backward, target.backward_count)
    for i in range(target.size):
        gradient[i], tape.adjoints[slots[i]] = tape.adjoints[slots[i]], 0.0
    return total


class Survey(Struct):
    target: Target
    count: int
    positions: Floats
    gradients: Floats
    densities: Floats


@kernel
def survey(job: Survey) -> None:
    for row in range(job.count):
        start = row * job.target.size
        job.densities[row] = log_density(job.target, job.positions[start:], job.gradients[start:])


class Trajectories(Struct):
    """A batch of NUTS iterations for one chain."""

    nuts: Nuts
    target: Target
    # Moves the discrete choices between trajectories.
    sweep: Sweep
    # The strips that bring the tape up to date with a new position.
    update: Ints
    update_count: int
    recorder: Recorder
    notes: Floats
    period: int
    phase: int
    # It returns when the iterations are done, or once the count of gradients has passed this.
    iterations: int
    until: int


@kernel
def run_trajectories(job: Trajectories) -> None:
    nuts, target, tape = job.nuts, job.target, job.target.tape
    while job.iterations > 0 and nuts.gradients < job.until:
        transition(nuts)
        scatter(tape.values, target.slots, target.size, nuts.point)
        run_all(tape, job.update, job.update_count)
        if job.sweep.moves_per_iteration:
            iterate(job.sweep)
            gather(tape.values, target.slots, target.size, nuts.point)
            nuts.stale = 1
        note(nuts, job.notes[job.recorder.done * NOTES :])
        job.iterations -= 1
        job.phase += 1
        if job.phase == job.period:
            job.phase = 0
            record(job.recorder, tape.values)


ENTRIES = [log_density, survey, run_trajectories]
