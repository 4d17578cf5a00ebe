"""Enumeration that explores each distinct state once, which makes a Markov chain linear.

Paths that reach the same continuation with the same values and store have the same future. The
search builds the graph of such states, and weight then flows through it from the start.
"""

from __future__ import annotations

from collections.abc import Hashable
from math import inf

from ppl.distributions.base import Outcomes
from ppl.inference.exact.search import Budget, Search, Totals, endless
from ppl.inference.fingerprint import Fingerprints
from ppl.maths.functions import log_add_exp
from ppl.maths.symbolic import Real
from ppl.runtime.calls import Capture, Stack, resume
from ppl.runtime.run import Impossible, State
from ppl.runtime.values import Value

MAX_STATES = 1_000_000
# Merging is judged once this many states are explored, and more strictly once this many are.
TRIAL, LONG_TRIAL = 1_000, 10_000


class _Choice:
    """A state in which the model is about to choose."""

    __slots__ = (
        "edges",
        "factors",
        "open",
        "stack",
        "state",
        "steps",
        "waiting",
        "weight",
        "width",
    )

    def __init__(self, stack: Stack, state: State, outcomes: Outcomes, factors: int) -> None:
        self.stack = stack
        self.state = state
        self.waiting = [outcome for outcome in outcomes if outcome[1] != -inf]
        self.factors = factors
        self.edges: list[tuple[Real, _Choice | _Result]] = []
        self.open = True
        # Its own outcomes, and all the steps that a search without merging would take from here.
        self.width = self.steps = float(len(self.waiting))
        self.weight: Real = None


class _Result:
    __slots__ = ("value", "weight")

    def __init__(self, value: Value) -> None:
        self.value = value
        self.weight: Real = None


def merged(search: Search, budget: Budget) -> Totals | None:
    """The weight of each result, or None if states do not repeat enough or cannot be compared."""
    run, prints = search.run, Fingerprints(search.run)
    unchanged = run.effects, run.compares_identity
    root = _Choice(search.start, search.state, [(None, 0.0)], 0)
    path, finished, results = [root], list[_Choice](), list[_Result]()
    known: dict[Hashable, _Choice] = {}
    deepest = deepenings = 0
    taken, saved, looped = 0.0, 0.0, run.looped
    while path:
        here = path[-1]
        if not here.waiting:
            here.open = False
            finished.append(path.pop())
            taken += here.width
            if path:
                path[-1].steps += here.steps
            continue
        (value, search.score), search.factors = here.waiting.pop(), here.factors
        run.enter(here.state)
        try:
            result = resume(here.stack, value)
        except Impossible as failure:
            search.failures.add(failure, search.factors)
            continue
        if run.edited or (run.effects, run.compares_identity) != unchanged:
            return None
        if type(result) is not Capture:
            results.append(_Result(run.outliving(result)))
            here.edges.append((search.score, results[-1]))
            if len(path) > deepest:
                deepest, deepenings = len(path), deepenings + 1
            continue
        state = run.fork()
        key = prints.of_stack(result.stack), prints.of((*result.request, *state[:2]))
        if (there := known.get(key)) is None:
            there = known[key] = _Choice(result.stack, state, result.request, search.factors)
            path.append(there)
        elif there.open:
            raise endless(result.stack[1] if result.stack else None)
        else:
            here.steps, saved = here.steps + there.steps, saved + there.steps
        here.edges.append((search.score, there))
        if deepenings > budget.deepenings or search.is_too_deep(len(path)):
            raise endless(None)
        # Long loops inside the steps take as much time as more states would.
        explored = len(finished) + min((run.looped - looped) / 16, 50 * len(finished))
        seldom = explored > TRIAL and saved < taken * (0.25 if explored < LONG_TRIAL else 1.0)
        if seldom or len(known) + len(results) > min(MAX_STATES, budget.executions):
            return None
    return _flow(finished, results)


def _flow(finished: list[_Choice], results: list[_Result]) -> Totals:
    finished[-1].weight = 0.0
    for choice in reversed(finished):
        for score, target in choice.edges:
            weight = choice.weight + score
            target.weight = weight if target.weight is None else log_add_exp(target.weight, weight)
    totals: Totals = {}
    for result in results:
        Search.record(totals, result.value, result.weight)
    return totals
