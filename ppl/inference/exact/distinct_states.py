"""Enumeration that explores each distinct state once, which makes a Markov chain linear.

Paths that reach the same continuation with the same values and store have the same future. The
search builds the graph of such states, and weight then flows through it from the start.
"""

from __future__ import annotations

from collections.abc import Hashable
from math import inf
from typing import final

from ppl.distributions.base import Outcomes
from ppl.inference.exact.search import Search, Totals, endless, record
from ppl.inference.fingerprint import Fingerprints
from ppl.maths.functions import log_add_exp
from ppl.maths.symbolic import Real
from ppl.runtime.calls import Capture, Stack, resume
from ppl.runtime.execution import State
from ppl.runtime.handlers import Impossible
from ppl.runtime.values import Value

# The documented limit. Every state is kept until the end, so this bounds memory.
MAX_STATES = 1_000_000
# Merging is given up if it saves too little: after the first number of states it must have saved
# a quarter of the steps taken, and after the second as many as were taken.
FIRST_REVIEW, STRICT_REVIEW = 1_000, 10_000
# What it costs to recognise a state, in function calls.
CALLS_PER_STATE = 40


@final
class _Node:
    """A state in which the model is about to choose, or with no outcomes, a result."""

    steps: float
    width: float

    def __init__(self, stack: Stack, state: State, outcomes: Outcomes, factors: int) -> None:
        self.stack, self.state, self.factors = stack, state, factors
        self.waiting = [outcome for outcome in outcomes if outcome[1] != -inf]
        self.edges: list[tuple[Real, _Node]] = []
        self.open = True
        # Its own outcomes, and all the steps that a search without merging would take from here.
        self.width = self.steps = float(len(self.waiting))
        self.weight: Real = None
        self.value: Value = None


def merged(search: Search) -> Totals | None:
    """The weight of each result, or None if states do not repeat enough or cannot be compared."""
    with search.run.inference(search):
        return _explore(search)


def _explore(search: Search) -> Totals | None:
    run, prints, budget = search.run, Fingerprints(search.run), search.budget
    effects, compared = run.dependencies.effects, run.dependencies.compares_identity
    path = [_Node(search.root.stack, search.root.state, [(None, 0.0)], 0)]
    finished: list[_Node] = []
    results: list[_Node] = []
    known: dict[Hashable, _Node] = {}
    deepest = deepenings = 0
    taken = saved = 0.0
    while path:
        here = path[-1]
        if not here.waiting:
            here.open = False
            finished.append(path.pop())
            taken += here.width
            if path:
                path[-1].steps += here.steps
            continue
        value, search.score = here.waiting.pop()
        search.factors = here.factors
        run.execution.enter(here.state)
        try:
            result = resume(here.stack, value)
        except Impossible as failure:
            search.failures.add(failure, search.factors)
            continue
        if (
            run.execution.edited
            or run.dependencies.effects != effects
            or run.dependencies.compares_identity != compared
        ):
            return None
        if type(result) is not Capture:
            end = _Node(None, here.state, [], 0)
            end.value = run.execution.outliving(result)
            results.append(end)
            here.edges.append((search.score, end))
            if len(path) > deepest:
                deepest, deepenings = len(path), deepenings + 1
            continue
        state = run.execution.fork()
        run.work.spend(CALLS_PER_STATE)
        key = prints.of_stack(result.stack), prints.of(result.request), prints.of_state(state)
        if (there := known.get(key)) is None:
            there = known[key] = _Node(result.stack, state, result.request, search.factors)
            path.append(there)
        elif there.open:
            raise endless(result.stack)
        else:
            here.steps, saved = here.steps + there.steps, saved + there.steps
        here.edges.append((search.score, there))
        if deepenings > budget.deepenings or search.is_too_deep(len(path)):
            raise endless(None)
        explored = len(finished)
        wanted = taken * (0.25 if explored < STRICT_REVIEW else 1.0)
        seldom = explored > FIRST_REVIEW and saved < wanted
        if seldom or len(known) + len(results) > min(MAX_STATES, budget.executions):
            return None
    return _flow(finished, results)


def _flow(finished: list[_Node], results: list[_Node]) -> Totals:
    finished[-1].weight = 0.0
    for node in reversed(finished):
        for score, target in node.edges:
            weight = node.weight + score
            target.weight = weight if target.weight is None else log_add_exp(target.weight, weight)
    totals: Totals = {}
    for result in results:
        record(totals, result.value, result.weight)
    return totals
