"""Compiled loops that start a chain on the graph, advance it, and record its draws."""

from __future__ import annotations

from math import exp, log

from ppl.inference.mcmc.sweep import (
    CONTINUOUS,
    HELD,
    KIND,
    ORDERED,
    PRIOR_ODDS,
    SITE,
    TUNING,
    WIDTH,
    Sweep,
    from_prior,
    iterate,
    rerun,
    set_to,
    total_of_terms,
    undo,
)
from ppl.native.code.kernel import Floats, Ints, Struct, kernel
from ppl.native.code.tape import INFINITY, gather

# The search for a start keeps to the prior for this many tries, which is usually enough.
PATIENCE = 20


@kernel
def keep_if_it_mends(sweep: Sweep, least: int) -> None:
    """Undo a move, unless it leaves at least this many fewer terms impossible."""
    spoilt = 0
    for i in range(sweep.logged):
        slot = sweep.old_slots[i]
        if sweep.is_term[slot]:
            spoilt += abs(sweep.old_values[i]) < INFINITY
            spoilt -= abs(sweep.tape.values[slot]) < INFINITY
    if -spoilt < least:
        undo(sweep)
    sweep.logged = 0


class Start(Struct):
    sweep: Sweep
    tries: int
    done: int
    found: int


@kernel
def walk_outwards(start: Start, i: int) -> None:
    """The data may lie beyond every draw from the prior, so jump further as the search goes on."""
    sweep = start.sweep
    site, rng = sweep.sites[i * SITE :], sweep.tape.rng
    if site[KIND] == CONTINUOUS or site[KIND] == ORDERED:
        reach = exp(2.0 * rng.random() * log(start.done))
        jump = reach * sweep.tuning[i * TUNING + WIDTH] * rng.standard_normal()
        if site[KIND] == ORDERED:
            jump = int(jump)
        set_to(sweep, i, sweep.tape.values[site[HELD]] + jump)
        keep_if_it_mends(sweep, 1)


@kernel
def find_start(start: Start) -> None:
    """Draw from the prior, and then redraw whatever makes fewer terms impossible."""
    sweep = start.sweep
    for attempt in range(start.tries):
        start.done += 1
        if attempt == 0:
            rerun(sweep, sweep.beginning)
            sweep.logged = 0
        else:
            for i in range(sweep.site_count):
                if sweep.tuning[i * TUNING + PRIOR_ODDS] > 0.0:
                    from_prior(sweep, i)
                    keep_if_it_mends(sweep, 0)
                if start.done > PATIENCE:
                    walk_outwards(start, i)
            rerun(sweep, sweep.everything)
            keep_if_it_mends(sweep, 0)
        if abs(total_of_terms(sweep)) < INFINITY:
            start.found = 1
            return


class Recorder(Struct):
    """Keeps `slots` from every draw, and `state_slots` from every `stride`th."""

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
