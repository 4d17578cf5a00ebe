"""Exact inference: follow every way that each choice could go."""

from __future__ import annotations

from math import inf

from ppl.distributions.marginal import Marginal
from ppl.inference.exact.frontiers import FRONTIERS
from ppl.inference.exact.search import Budget, Search, Totals
from ppl.inference.options import Options
from ppl.inference.tiers import WORTHWHILE, ledger_of, natively
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

OPTIONS = ("maxExecutions", "strategy")

# A search this small is not worth looking for equal states in.
BRIEF = 500
ITEMS_PER_EXECUTION = 10
# Native code runs about this many statements while the general tier finishes one execution.
STATEMENTS_PER_EXECUTION = 1_500
QUICK_ANYWAY = 50_000_000
GENEROUS = Budget(executions=1e10, check_after=200_000, deepenings=1_500, depth=300_000)


def infer(run: Run, at: Address, model: Function, options: Options) -> Marginal:
    unlimited = options.get("maxExecutions") in (None, inf)
    if unlimited and "strategy" not in options:
        return exactly(run, at, model, GENEROUS)
    limit = inf if unlimited else options.count("maxExecutions", 1, most=inf)
    strategy = options.choice("strategy", "likelyFirst", FRONTIERS)
    with Search(run, at, model, FRONTIERS[strategy](), GENEROUS, bounded=not unlimited) as search:
        search.advance(limit)
        return search.marginal()


def exactly(run: Run, at: Address, model: Function, budget: Budget) -> Marginal:
    """Search depth first. If that is taking long, try merging equal states, then native code."""
    search, effects = Search(run, at, model, FRONTIERS["depthFirst"](), budget), run.effects
    merges: dict[str, bool] = run.extras.setdefault("merges", {})
    with search:
        looped = run.looped
        if search.advance(BRIEF // 10):
            return search.marginal()
        # How many plain executions one of this model's is worth.
        items = (run.looped - looped) / search.executions + 2 * search.factors
        weight = 1 + items / ITEMS_PER_EXECUTION
        if search.advance(BRIEF / weight):
            return search.marginal()
        if run.effects == effects and merges.get(model.__name__, True):
            from ppl.inference.exact.merging import merged

            totals = merged(search, budget)
            merges[model.__name__] = totals is not None
            if totals is not None:
                return search.marginal(totals)
        # A lopsided tree looks small at first, so the question is asked again as the search goes.
        limit = 4 * BRIEF / weight
        while not search.advance(limit):
            if weight * search.expected_executions() >= WORTHWHILE / 2:
                break
            limit *= 2
        else:
            return search.marginal()
    totals = _in_native_code(search, at, model, weight) if run.effects == effects else None
    with search:
        if totals is None:
            search.advance(inf)
        return search.marginal(totals)


def _in_native_code(search: Search, at: Address, model: Function, weight: float) -> Totals | None:
    def job() -> Totals:
        from ppl.inference.exact.native import tabulate

        executions = min(search.expected_executions(), search.budget.executions)
        statements = weight * executions * STATEMENTS_PER_EXECUTION
        return tabulate(search.run, at, model, max(statements, QUICK_ANYWAY))

    # A nested model runs many times, and one failure speaks for the rest.
    run, failed = search.run, ledger_of(search.run).untraceable
    if run.depth and model.__name__ in failed:
        return None
    if (totals := natively(run, "enumeration", job)) is None:
        failed.add(model.__name__)
    return totals
