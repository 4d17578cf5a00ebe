"""Enumeration on the native tier: every combination of the choices' values is one row.

A choice in a branch not taken is summed over too, which changes nothing as it has a proper density.
"""

from __future__ import annotations

from math import prod

import numpy as np

from ppl.inference.exact.search import Search, Totals
from ppl.native.code.program import Program, evaluate_rows
from ppl.native.graph.nodes import CHECK, PRIOR, Node, possible_values
from ppl.native.graph.tracer import Tracer, guarded
from ppl.native.readout import distinct_columns, fault
from ppl.runtime.run import GiveUp, Run
from ppl.runtime.values import Function
from ppl.source import Address

ROWS_AT_ONCE = 1 << 15


def tabulate(run: Run, at: Address, model: Function, most_statements: float) -> Totals:
    tracer = Tracer(run, "enumerate")
    graph = tracer.trace_once(at, model)
    held = [choice.held[0] for choice in graph.choices]
    sizes = [len(possible_values(node) or ()) for node in held]
    count = prod(sizes)
    if not count or count * len(held) > most_statements:
        raise GiveUp("its choices have too many combinations")
    checks = [(choice.guard, choice.check) for choice in graph.choices if choice.check is not None]
    terms = [Node(PRIOR, (choice.density,)) for choice in graph.choices] + graph.factors
    program = Program(
        [[*terms, *guarded(CHECK, tracer.checks + checks), *graph.result.nodes]], held
    )
    if count * program.size > most_statements:
        raise GiveUp("its choices have too many combinations")
    tape, runs = program.tape(np.random.default_rng(0)), program.runs(program.section(0))
    inputs, outputs = program.slots(held), program.slots(graph.result.nodes)
    # In the order of a depth-first search, which takes a choice's last outcome first.
    descending = np.array([choice.dist.name != "Bernoulli" for choice in graph.choices])
    totals: Totals = {}
    with run.console.progress("enumerate", count) as report:
        for start in range(0, count, ROWS_AT_ONCE):
            numbers = np.arange(start, min(count, start + ROWS_AT_ONCE))
            rows = np.array(np.unravel_index(numbers, sizes)).T
            rows = np.where(descending, np.array(sizes) - 1 - rows, rows)
            table, scores = evaluate_rows(tape, runs, inputs, rows, outputs)
            if not (scores < np.inf).all():
                raise fault()
            table, scores = table[scores > -np.inf].T, scores[scores > -np.inf]
            if len(scores):
                firsts, codes = distinct_columns(table)
                tops = np.full(codes.max() + 1, -np.inf)
                np.maximum.at(tops, codes, scores)
                sums = np.bincount(codes, np.exp(scores - tops[codes]))
                weights = tops[codes[firsts]] + np.log(sums[codes[firsts]])
                for value, weight in zip(
                    graph.result.build(table[:, firsts]), weights.tolist(), strict=True
                ):
                    Search.record(totals, value, weight)
            report(start)
    if not totals:
        raise fault()
    return totals
