"""Enumeration from start to end, on the interpreter or the machine."""

from __future__ import annotations

from math import inf

from ppl.distributions.marginal import Marginal
from ppl.inference.exact.distinct_states import merged
from ppl.inference.exact.frontiers import STRATEGIES
from ppl.inference.exact.search import Budget, Search
from ppl.inference.options import Options
from ppl.maths.functions import sigmoid
from ppl.runtime.engine import ON_MACHINE, Report
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

# A search this small is not worth looking for equal states in.
BRIEF = 500
GENEROUS = Budget(executions=1e10, check_after=200_000, deepenings=1_500, depth=300_000)
# What `Infer(model)` spends before it turns to sampling.
FEASIBLE = Budget(executions=600_000, check_after=3_000, deepenings=150, depth=30_000)
# The share of the weight that maxExecutions may leave unexplored without a warning.
NEGLIGIBLE = 0.05


class PastSearches:
    def __init__(self) -> None:
        # By the model's name, whether merging equal states worked.
        self.merged: dict[str, bool] = {}
        # The names of the models in which a search on the interpreter has met an inference.
        self.nested: set[str] = set()


def enumerate_all(
    run: Run, at: Address, model: Function, budget: Budget, report: Report | None = None
) -> Marginal:
    """Search depth first. If that is taking long, try merging equal states."""
    search, effects = Search(run, at, model, budget), run.dependencies.effects
    try:
        return _finish(search, effects, report)
    finally:
        if not ON_MACHINE and search.has_nested:
            run.part(PastSearches).nested.add(model.__name__)


def _finish(search: Search, effects: int, report: Report | None) -> Marginal:
    run, model = search.run, search.model
    # Paths have nothing to merge unless a choice follows a choice.
    if search.advance(BRIEF) or search.advance(inf, report, most_depth=1):
        return search.marginal()
    merges: dict[str, bool] = run.part(PastSearches).merged
    # A model that prints is not merged, since it must print once in each execution.
    if run.dependencies.effects == effects and merges.get(model.__name__, True):
        totals = merged(search)
        merges[model.__name__] = totals is not None
        if totals is not None:
            return search.marginal(totals)
    search.advance(inf, report)
    return search.marginal()


def is_in_order(options: Options) -> bool:
    """Whether the options ask for a search whose order shows."""
    return "strategy" in options or options.get("maxExecutions") not in (None, inf)


def enumerate_in_order(
    run: Run, at: Address, model: Function, options: Options, report: Report | None = None
) -> Marginal:
    bounded = options.get("maxExecutions") not in (None, inf)
    limit = options.count("maxExecutions", 1, 1, inf) if bounded else inf
    strategy = options.choice("strategy", "likelyFirst", STRATEGIES)
    search = Search(run, at, model, GENEROUS, strategy, bounded)
    finished = search.advance(limit, report)
    marginal = search.marginal()
    if not finished and not run.symbolic and sigmoid(search.unexplored()) > NEGLIGIBLE:
        advice = "raise it, or sample"
        run.warn(f"maxExecutions left much unexplored, so the answer may be wrong; {advice}", at)
    return marginal
