"""Forward and rejection sampling on the graph."""

from __future__ import annotations

import numpy as np

from ppl.distributions.draws import Draws
from ppl.inference.planner.costs import AFFORDABLE_STATEMENTS
from ppl.native.code.program import STATEMENTS_PER_CALL, Program, evaluate_rows
from ppl.native.graph.choices import Choice
from ppl.native.graph.tracer import Graph
from ppl.native.readout import Readout, fault
from ppl.native.tracing import trace
from ppl.runtime.handlers import GiveUp
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address


def simulate(run: Run, at: Address, model: Function, count: int, bound: float | None) -> Draws:
    """With no `bound` on the score, factors are ignored."""
    return draw_from(graph_for_draws(run, at, model), count, bound)


def graph_for_draws(run: Run, at: Address, model: Function) -> Graph:
    """An unbounded model is not cut off, since the machine draws from it as fast."""
    return trace(run, at, model, "draws", may_cut=False)


def draw_from(graph: Graph, count: int, bound: float | None, patience: float = np.inf) -> Draws:
    """Gives up once the rate of acceptance shows that it needs over `patience` statements."""
    kept = [] if bound is None else graph.weighed_choices()
    readout = Readout(graph, kept, weighs=bound is not None)
    states = (
        np.empty((count, 0)) if bound is None else _accepted(graph, kept, count, bound, patience)
    )
    return readout.draws(states[:, readout.used], [states], lambda: [states])


def _accepted(
    graph: Graph, kept: list[Choice], count: int, bound: float, patience: float
) -> np.ndarray:
    run = graph.tracer.run
    nodes = [node for choice in kept for node in choice.coordinates]
    program = Program([[*graph.factors, *nodes]])
    generator = np.random.default_rng(run.rng.spawn())
    tape, strips, slots = (
        program.tape(generator),
        program.strips(program.section(0)),
        program.slots(nodes),
    )
    cost = program.size + 1
    pieces, found, tried = [], 0, 0
    with run.console.progress("rejection", count) as report:
        while found < count:
            # A little more than should be needed, so that one batch is usually enough.
            likely = int(1.1 * (count - found) * (tried + 1) / (found + 1)) + 16
            rows = max(1, min(likely, STATEMENTS_PER_CALL // 4 // cost))
            states, scores = evaluate_rows(tape, strips, slots[:0], np.empty((rows, 0)), slots)
            if not (scores <= bound).all():
                raise fault()
            pieces.append(states[-generator.standard_exponential(rows) < scores - bound])
            found, tried = found + len(pieces[-1]), tried + rows
            futile = not found and tried * cost > AFFORDABLE_STATEMENTS
            # Three more acceptances give the benefit of the doubt while there have been few.
            if futile or tried * cost * count > patience * (found + 3):
                raise GiveUp("it accepts almost nothing")
            report(min(found, count))
    return np.vstack(pieces)[:count]
