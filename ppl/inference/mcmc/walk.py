"""The kernels that start a native chain, run it, and record its draws."""

from __future__ import annotations

from ppl.inference.mcmc.sweep import (
    PRIOR_ODDS,
    TUNING,
    Sweep,
    from_prior,
    iterate,
    rerun,
    total_of_terms,
    undo,
)
from ppl.native.code.kernel import Floats, Ints, Struct, kernel
from ppl.native.code.tape import INFINITY, gather


@kernel
def keep_if_no_worse(sweep: Sweep) -> None:
    spoilt = 0
    for i in range(sweep.logged):
        slot = sweep.old_slots[i]
        if sweep.is_term[slot]:
            spoilt += abs(sweep.old_values[i]) < INFINITY
            spoilt -= abs(sweep.tape.values[slot]) < INFINITY
    if spoilt > 0:
        undo(sweep)
    sweep.logged = 0


class Start(Struct):
    sweep: Sweep
    tries: int
    found: int


@kernel
def find_start(start: Start) -> None:
    """Draw from the prior, and then redraw whatever makes fewer terms impossible."""
    sweep = start.sweep
    for attempt in range(start.tries):
        if attempt == 0:
            rerun(sweep, sweep.beginning)
            sweep.logged = 0
        else:
            for i in range(sweep.site_count):
                if sweep.tuning[i * TUNING + PRIOR_ODDS] > 0.0:
                    from_prior(sweep, i)
                    keep_if_no_worse(sweep)
            rerun(sweep, sweep.everything)
            keep_if_no_worse(sweep)
        if abs(total_of_terms(sweep)) < INFINITY:
            start.found = 1
            return


class Recorder(Struct):
    """Keeps some slots from every draw, and others from every `stride`th."""

    slots: Ints
    width: int
    rows: Floats
    state_slots: Ints
    state_width: int
    states: Floats
    stride: int
    done: int


@kernel
def record(recorder: Recorder, values: Floats) -> None:
    done, width = recorder.done, recorder.state_width
    gather(values, recorder.slots, recorder.width, recorder.rows[done * recorder.width :])
    if done % recorder.stride == 0:
        gather(
            values, recorder.state_slots, width, recorder.states[done // recorder.stride * width :]
        )
    recorder.done += 1


class Walk(Struct):
    sweep: Sweep
    recorder: Recorder
    iterations: int
    # A draw is kept every `period` iterations, or never if that is 0.
    period: int
    phase: int


@kernel
def walk(job: Walk) -> None:
    for _ in range(job.iterations):
        iterate(job.sweep)
        job.phase += 1
        if job.phase == job.period:
            job.phase = 0
            record(job.recorder, job.sweep.tape.values)


ENTRIES = [find_start, walk]
