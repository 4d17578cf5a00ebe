"""A particle filter on the graph. Each factor ends a stage."""

from __future__ import annotations

import numpy as np

from ppl.inference.smc import FilterResult
from ppl.inference.smc.weights import Weights
from ppl.native.code.program import Program, evaluate_rows
from ppl.native.readout import Readout, fault, first_among
from ppl.native.tracing import trace
from ppl.runtime.handlers import GiveUp
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

# Every particle's choices are kept to the end, and this many take 800 MB.
MOST_NUMBERS_KEPT = 100_000_000


def weigh(weights: Weights, scores: np.ndarray) -> None:
    """A NaN marks an error in the model, unless its particle was already impossible."""
    scores[weights.logs == -np.inf] = -np.inf
    if not (scores < np.inf).all() or not weights.multiply(scores):
        raise fault()


def filter_on_graph(
    run: Run, at: Address, model: Function, count: int, guided: bool
) -> FilterResult:
    """A particle carries only what later stages read, so the cost is linear in their number.

    Its other choices are looked up afterwards, through its ancestors.
    """
    graph = trace(run, at, model, "draws", refuse_guides=guided)
    kept = graph.weighed_choices()
    if len(kept) * count > MOST_NUMBERS_KEPT:
        raise GiveUp("its particles would not fit in memory")
    program = Program([[factor] for factor in graph.factors])
    stages: list[list[int]] = [[] for _ in graph.factors]
    made: list[list[int]] = [[] for _ in graph.factors]
    last_use: dict[int, int] = {}
    for statement in program.statements:
        stages[statement.section].append(statement.slot)
        made[statement.section] += statement.results
        last_use |= {slot: statement.section for x in statement.operands for slot in x.results}
    column_of = {slot: i for i, slot in enumerate(program.slots(c.held[0] for c in kept).tolist())}
    strips, starts = program.tabulate(stages)

    generator = np.random.default_rng(run.rng.spawn())
    tape, weights, fewest = program.tape(generator), Weights(count, generator), float(count)
    live, carried = list[int](), np.empty((count, 0))
    history: list[tuple[list[int], np.ndarray, np.ndarray | None]] = []
    with run.console.progress("SMC", len(stages)) as report:
        for stage, slots in enumerate(stages):
            chosen = [slot for slot in slots if slot in column_of]
            later = [slot for slot in [*live, *made[stage]] if last_use.get(slot, 0) > stage]
            inputs, outputs = (
                np.array(live, dtype=np.int64),
                np.array(later + chosen, dtype=np.int64),
            )
            table, scores = evaluate_rows(
                tape, strips[starts[stage] : starts[stage + 1]], inputs, carried, outputs
            )
            weigh(weights, scores)
            fewest = min(fewest, weights.effective)
            parents = weights.resample() if weights.uneven or stage == len(stages) - 1 else None
            history.append(
                ([column_of[slot] for slot in chosen], table[:, len(later) :].copy(), parents)
            )
            live, carried = later, table[slice(None) if parents is None else parents, : len(later)]
            report(stage)

    states, line = np.empty((count, len(kept)), order="F"), np.arange(count)
    # An early choice that still matters has only one value for each ancestor that survives.
    lasting = [program.of[node] for node in first_among(program.of, graph.result.nodes)]
    lasting += [s for s in program.statements if last_use.get(s.slot) == len(stages) - 1]
    earliest = min([statement.section for statement in lasting], default=-1)
    while history:
        columns, values, parents = history.pop()
        line = line if parents is None else parents[line]
        if len(history) == earliest:
            fewest = min(fewest, count**2 / float(np.square(np.bincount(line)).sum()))
        states[:, columns] = values[line]
    readout = Readout(graph, kept)
    draws = readout.draws(states[:, readout.used], [states], lambda: [states])
    return FilterResult(draws, weights.log_evidence, fewest)
