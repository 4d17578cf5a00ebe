"""Exact inference: follow every way that each choice could go."""

from __future__ import annotations

from collections.abc import Callable

from ppl.distributions.marginal import Marginal
from ppl.inference.exact.enumeration import (
    BRIEF,
    GENEROUS,
    PastSearches,
    enumerate_all,
    enumerate_in_order,
    is_in_order,
)
from ppl.inference.exact.search import PARTS, Budget, Intractable
from ppl.inference.options import Options
from ppl.inference.planner.engines import Engine, Experience, run_job, try_graph
from ppl.runtime.run import GiveUp, Run
from ppl.runtime.values import Function
from ppl.source import Address

OPTIONS = ("maxExecutions", "strategy")
# A model too large for both elimination and search may still have this few states to merge.
FEW_STATES = 20_000
# A search that goes ahead of elimination gives way to it if it would have more executions.
QUICK_SEARCH = 3_000_000


def infer(run: Run, at: Address, model: Function, options: Options) -> Marginal:
    if is_in_order(options):
        return _search(run, at, model, enumerate_in_order, lambda: options, None)
    return exactly(run, at, model, GENEROUS)


def exactly(
    run: Run, at: Address, model: Function, budget: Budget, draws: int | None = None
) -> Marginal:
    """Search. If that is taking long, eliminate variables, or else search on the machine.

    With a number of `draws`, the result may be that many exact draws in place of a table.
    """
    refusal: Intractable | None = None
    quick: Budget | None = None

    def eliminate() -> Marginal:
        nonlocal refusal, budget
        from ppl.inference.exact.elimination import by_elimination
        from ppl.native.elimination.tables import TooCostly

        try:
            return by_elimination(run, at, model, draws)
        except TooCostly as cost:
            hint = "Infer(model), with no method, samples; or give maxExecutions"
            refusal = Intractable(f"the model is too large to enumerate: {cost}", hint=hint)
            if cost.executions > budget.executions:
                if draws is not None:
                    raise refusal from None
                budget = budget._replace(executions=FEW_STATES, check_after=2 * BRIEF)
            raise

    def after_trial() -> Marginal:
        """Tracing a nested inference takes far longer than running it on the machine."""
        nonlocal quick
        if run.part(PastSearches).latest_was_nested and run.machine():
            quick = budget._replace(
                executions=min(budget.executions, QUICK_SEARCH), check_after=BRIEF
            )
            raise GiveUp("a search may be quicker")
        return eliminate()

    try:
        return _search(run, at, model, enumerate_all, lambda: quick or budget, after_trial)
    except Intractable as obstacle:
        if quick:
            run.part(Experience).untraceable.pop(("enumeration", model.__name__), None)
        # A search takes a very long chain for an endless one.
        found = (
            None if refusal else try_graph(run, "enumeration", eliminate, trial=True, model=model)
        )
        if found is None and quick and quick.executions < budget.executions:
            return _search(run, at, model, enumerate_all, lambda: budget, None)
        if found is None:
            raise refusal or obstacle from None
        return found
    finally:
        if refusal and not run.depth:
            # The same function may be small enough with other data, or under other limits.
            run.part(Experience).untraceable.pop(("enumeration", model.__name__), None)


def _search(
    run: Run,
    at: Address,
    model: Function,
    search: Callable[..., Marginal],
    settings: Callable[[], Options | Budget],
    on_graph: Callable[[], Marginal] | None,
) -> Marginal:
    def job(engine: Engine) -> Marginal:
        with run.console.progress("enumerate", PARTS) as report:
            return engine.call(search, run, at, model, settings(), report)

    return run_job(run, "enumeration", model, job, on_graph)
