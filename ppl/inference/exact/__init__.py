"""Exact inference: follow every way that each choice could go."""

from __future__ import annotations

from math import inf

from ppl.distributions.marginal import Marginal
from ppl.inference.exact.frontiers import FRONTIERS
from ppl.inference.exact.search import Budget, Intractable, Search, Totals
from ppl.inference.options import Options
from ppl.inference.tiers import natively
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

OPTIONS = ("maxExecutions", "strategy")

# A search this small is not worth looking for equal states in.
BRIEF = 500
ITEMS_PER_EXECUTION = 10
# The states to merge before trying elimination, and after it has found the model too wide.
FEW_STATES, SOME_STATES = 1_500, 30_000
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


def exactly(
    run: Run, at: Address, model: Function, budget: Budget, draws: int | None = None
) -> Marginal:
    """Search depth first. If that is taking long, eliminate variables, or else merge equal states.

    With a number of `draws`, the result may be that many exact draws in place of a table.
    """
    search, effects = Search(run, at, model, FRONTIERS["depthFirst"](), budget), run.effects
    try:
        with search:
            if _is_brief(search):
                return search.marginal()
            if run.effects == effects and (totals := _merged(search, model, FEW_STATES)):
                return search.marginal(totals)
    except Intractable as obstacle:
        # A search takes a very long chain for an endless one.
        if isinstance(found := _eliminated(run, at, model, draws), Marginal):
            return found
        raise found or obstacle from None
    found = _eliminated(run, at, model, draws) if run.effects == effects else None
    if isinstance(found, Marginal):
        return found
    with search:
        states = budget.executions if found is None else SOME_STATES
        if run.effects == effects and (totals := _merged(search, model, states)):
            return search.marginal(totals)
        # Only conditions can make a search much smaller than its start suggests.
        if (
            found
            and not search.failures.furthest
            and search.expected_executions() > budget.executions
        ):
            raise found
        try:
            search.advance(inf)
        except Intractable as obstacle:
            raise found or obstacle from None
        return search.marginal()


def _is_brief(search: Search) -> bool:
    """Searches for a while, and on to the end if that is near. Gives whether it has ended."""
    run, looped = search.run, search.run.looped
    if search.advance(BRIEF // 10):
        return True
    # How many plain executions one of this model's is worth.
    items = (run.looped - looped) / search.executions + 2 * search.factors
    weight = 1 + items / ITEMS_PER_EXECUTION
    return search.advance(BRIEF / weight)


def _merged(search: Search, model: Function, states: float) -> Totals | None:
    from ppl.inference.exact.merging import merged

    # A nested model runs many times, and one failure speaks for the rest.
    failed = search.run.extras.setdefault("unmerged", set())
    if (model.__name__, states) in failed:
        return None
    if (totals := merged(search, search.budget._replace(executions=states))) is None:
        failed.add((model.__name__, states))
    return totals


def _eliminated(
    run: Run, at: Address, model: Function, draws: int | None
) -> Marginal | Intractable | None:
    """The answer, or the error for a model that is too wide, or None for one with no graph."""
    refusal, failed = None, run.extras.setdefault("not eliminated", set())

    def job() -> Marginal:
        nonlocal refusal
        from ppl.inference.exact.elimination import by_elimination
        from ppl.native.elimination.tables import TooCostly

        try:
            return by_elimination(run, at, model, draws)
        except TooCostly as cost:
            hint = "Infer(model), with no method, samples; or give maxExecutions"
            refusal = Intractable(f"the model is too large to enumerate: {cost}", hint=hint)
            raise

    if run.depth and model.__name__ in failed:
        return None
    if (marginal := natively(run, "elimination", job)) is None:
        failed.add(model.__name__)
    return marginal or refusal
