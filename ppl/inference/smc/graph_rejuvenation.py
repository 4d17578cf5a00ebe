"""A particle filter on the graph that rejuvenates. Each particle is a whole tape, as a chain is."""

from __future__ import annotations

import numpy as np

from ppl.distributions.draws import evenly
from ppl.inference.mcmc.moves import Moves
from ppl.inference.mcmc.sweep import TUNED, TUNING, Sweep, iterate, rerun
from ppl.inference.planner.costs import SPARE_STATEMENTS
from ppl.inference.smc import FilterResult
from ppl.inference.smc.graph_filter import weigh
from ppl.inference.smc.weights import Weights
from ppl.native.code.kernel import Floats, Struct, kernel
from ppl.native.code.launch import call
from ppl.native.code.program import STATEMENTS_PER_CALL
from ppl.native.readout import Readout
from ppl.native.tracing import trace
from ppl.runtime.handlers import GiveUp
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

# The tapes are copied as they are resampled, so fewer numbers fit than without rejuvenation.
MOST_NUMBERS = 25_000_000
# A step of rejuvenation may run this many statements, or more if the job fits in SPARE_STATEMENTS.
PER_STEP = 100
# Moves are tuned on copies of this many particles, so that the real ones see a fixed kernel.
TUNING_PARTICLES = 100
# The work that is spent on checking that the particles had reached the posterior.
STRAYING_STATEMENTS = 2_000_000
# The posterior changes at each stage, so earlier tuning counts for at most this many moves.
TUNING_KEPT = 30.0


class ParticleTapes(Struct):
    sweep: Sweep
    tapes: Floats
    width: int
    count: int
    # The list of statements that `advance` runs, and how many steps `rejuvenate` takes.
    stage: int
    steps: int
    scores: Floats


@kernel
def advance(job: ParticleTapes) -> None:
    for row in range(job.count):
        job.sweep.tape.values = job.tapes[row * job.width :]
        job.scores[row] = rerun(job.sweep, job.stage)
        job.sweep.logged = 0


@kernel
def rejuvenate(job: ParticleTapes) -> None:
    for row in range(job.count):
        job.sweep.tape.values = job.tapes[row * job.width :]
        for _ in range(job.steps):
            iterate(job.sweep)


ENTRIES = [advance, rejuvenate]


def filter_and_move(
    run: Run, at: Address, model: Function, count: int, steps: int, guided: bool
) -> FilterResult:
    """Each step of the last rejuvenation gives a draw from each particle."""
    graph = trace(run, at, model, "MH", refuse_guides=guided)
    if any(not choice.redrawable or choice.init for choice in graph.choices):
        raise GiveUp("a choice has a drift kernel, an init or a flat prior")
    stages = graph.choices_by_factor()
    kept = [choice for choices in stages for choice in choices]
    moves = Moves(graph, kept, kept, stages=stages)
    if count * moves.program.size > MOST_NUMBERS:
        raise GiveUp("its particles would not fit in memory")
    generator = np.random.default_rng(run.rng.spawn())
    sweep, weights = moves.sweep(generator), Weights(count, generator)
    tapes = np.tile(sweep.tape.values, (count, 1))
    allowance = max(PER_STEP, SPARE_STATEMENTS // (count * steps * (1 + len(stages) // 2)))
    sweep.site_count = 0
    readout, pieces = Readout(graph, kept), []
    slots = moves.program.slots(readout.state)
    # For each choice in the result, the variance that resampling has left in its mean.
    watched, noise = slots[readout.used], np.zeros(len(readout.used))
    with run.console.progress("SMC", len(stages)) as report:
        for stage, choices in enumerate(stages):
            sweep.end = moves.stages[stage][-1].slot + 1
            sweep.site_count += len(choices)
            scores = np.empty(count)
            job = ParticleTapes(sweep=sweep, tapes=tapes, width=tapes.shape[1], count=count)
            job.stage, job.scores = sweep.beginning + 1 + stage, scores
            call(advance, job)
            weigh(weights, scores)
            ended = stage == len(stages) - 1
            if ended or weights.wants_moving:
                noise += (watched < sweep.end) * (1 / weights.effective - 1 / count)
                tapes[:, : sweep.end] = tapes[weights.resample(), : sweep.end]
                before = tapes[:, watched]
                _tune(moves, sweep, tapes, allowance)
                if not ended:
                    _move(moves, sweep, tapes, steps, allowance)
                    noise *= _correlation_left(before, tapes[:, watched])
            report(stage)
    before = tapes[:, watched]
    for _ in range(steps):
        _move(moves, sweep, tapes, 1, allowance)
        pieces.append(tapes[:, slots])
    states = np.vstack(pieces)
    noise *= _correlation_left(before, tapes[:, watched])
    draws = readout.draws(states[:, readout.used], [states], lambda: [states])
    if _strays(moves, sweep, tapes, watched, allowance):
        return FilterResult(draws, weights.log_evidence, 1.0)
    return FilterResult(draws, weights.log_evidence, max(1.0, 1 / noise.max(initial=1 / count)))


def _strays(
    moves: Moves, sweep: Sweep, tapes: np.ndarray, slots: np.ndarray, allowance: int
) -> bool:
    """Whether the median of a few particles, moved for longer, ends 4 sd away from the rest.

    If so, the particles had not reached the posterior.
    """
    few = tapes[evenly(len(tapes), 9)]
    cost = min(allowance, moves.cost) * len(few)
    _move(moves, sweep, few, min(1 + STRAYING_STATEMENTS // cost, 5_000), allowance)
    distances = np.sort(abs(few[:, slots] - tapes[:, slots].mean(axis=0)), axis=0)[len(few) // 2]
    return bool((distances > 4 * tapes[:, slots].std(axis=0) + 1e-9 * abs(few[0, slots])).any())


def _correlation_left(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """For each column, the squared correlation across some moves, or 1 if it had one value."""
    varies = (np.ptp(before, axis=0) > 0) & (np.ptp(after, axis=0) > 0)
    before, after = before - before.mean(axis=0), after - after.mean(axis=0)
    with np.errstate(all="ignore"):
        squares = (before * after).mean(axis=0) ** 2 / before.var(axis=0) / after.var(axis=0)
    return np.where(varies, squares, 1.0)


def _tune(moves: Moves, sweep: Sweep, tapes: np.ndarray, allowance: int) -> None:
    sweep.moves_per_iteration = moves.affordable(sweep, allowance)
    counts = sweep.tuning.reshape(-1, TUNING)[:, TUNED]
    counts.clip(max=TUNING_KEPT, out=counts)
    sweep.tunes = 1
    _move(moves, sweep, tapes[:: 1 + len(tapes) // TUNING_PARTICLES].copy(), 1, allowance)
    sweep.tunes = 0


def _move(moves: Moves, sweep: Sweep, tapes: np.ndarray, steps: int, allowance: int) -> None:
    job = ParticleTapes(sweep=sweep, width=tapes.shape[1], steps=steps, scores=np.empty(0))
    stride = 1 + STATEMENTS_PER_CALL // (steps * allowance)
    for start in range(0, len(tapes), stride):
        job.tapes = tapes[start : start + stride]
        job.count = len(job.tapes)
        call(rejuvenate, job)
        moves.check(sweep)
