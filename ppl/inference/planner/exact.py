"""How to get an exact answer: by search, off the graph, or by variable elimination, on it."""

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
from ppl.inference.planner import which_engine
from ppl.inference.planner.engines import Engine, Job
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

OPTIONS = ("maxExecutions", "strategy")
# Beyond this many executions, elimination may be far quicker even for nested inference.
QUICK_SEARCH = 3_000_000
# A model too large for both elimination and search may still have this few states to merge.
FEW_STATES = 20_000


def infer(run: Run, at: Address, model: Function, options: Options) -> Marginal:
    """The method 'enumerate'. Only a search can follow a strategy, or stop at maxExecutions."""
    if is_in_order(options):
        search = _search(enumerate_in_order, run, at, model, options)
        return which_engine.by_trial(Job(run, "enumeration", model, search))
    return exactly(run, at, model, GENEROUS)


def exactly(
    run: Run, at: Address, model: Function, budget: Budget, draws: int | None = None
) -> Marginal:
    """The model's marginal, or else `Intractable`.

    A caller that can sample instead gives a number of `draws`. The result may then be that many
    exact draws, in place of a table.
    """
    attempts = _Attempts(run, at, model, draws)
    # 1. A small model is searched on the interpreter.
    found = attempts.search(budget, Job.on_trial)
    # 2. Tracing nested inference often fails, so the machine searches for a while first.
    if not found and attempts.suits_a_quick_search():
        quick = budget._replace(executions=min(budget.executions, QUICK_SEARCH), check_after=BRIEF)
        found = attempts.search(quick, Job.on_machine)
    # 3. Elimination, even if a search has failed: a very long chain looks endless to a search.
    found = found or attempts.eliminate()
    if found:
        return found
    # 4. The machine searches, unless elimination has counted too many executions for that.
    if attempts.least_executions > budget.executions:
        if draws is not None:
            raise attempts.failure()
        budget = budget._replace(executions=FEW_STATES, check_after=2 * BRIEF)
    if found := attempts.search(budget, Job.on_machine):
        return found
    raise attempts.failure()


class _Attempts:
    """Tries ways to an exact answer. Each gives None if it fails, and the reason is kept."""

    def __init__(self, run: Run, at: Address, model: Function, draws: int | None) -> None:
        self.run, self.at, self.model, self.draws = run, at, model, draws
        # If elimination would cost too much: its refusal, and the executions that it counted.
        self._refusal: Intractable | None = None
        self.least_executions = 0
        # Why the latest search failed, and the executions that its budget allowed.
        self._search_failure: Intractable | None = None
        self._too_few = 0.0

    def search(
        self, budget: Budget, where: Callable[[Job[Marginal]], Marginal | None]
    ) -> Marginal | None:
        if budget.executions <= self._too_few:
            return None
        try:
            return where(self._job(budget))
        except Intractable as failure:
            self._search_failure, self._too_few = failure, budget.executions
            return None

    def suits_a_quick_search(self) -> bool:
        """Whether the trial ran out on a model with nested inference, which might be traced."""
        if self._search_failure or not self.run.part(PastSearches).latest_was_nested:
            return False
        return self._job().known_obstacle() is None and self.run.machine() is not None

    def eliminate(self) -> Marginal | None:
        job = self._job()
        found = job.on_graph(quietly=self._search_failure is not None)
        if self._refusal and not self.run.depth:
            # The same function may be small enough with other data, or under other limits.
            job.forget_obstacle()
        return found

    def failure(self) -> Intractable:
        failure = self._refusal or self._search_failure
        assert failure is not None
        return failure

    def _job(self, budget: Budget = GENEROUS) -> Job[Marginal]:
        search = _search(enumerate_all, self.run, self.at, self.model, budget)
        return Job(self.run, "enumeration", self.model, search, self._by_elimination)

    def _by_elimination(self) -> Marginal:
        from ppl.inference.exact.elimination import by_elimination
        from ppl.native.elimination.tables import TooCostly

        try:
            return by_elimination(self.run, self.at, self.model, self.draws)
        except TooCostly as cost:
            hint = "Infer(model), with no method, samples; or give maxExecutions"
            self._refusal = Intractable(f"the model is too large to enumerate: {cost}", hint=hint)
            self.least_executions = cost.executions
            raise


def _search(
    search: Callable[..., Marginal],
    run: Run,
    at: Address,
    model: Function,
    limits: Options | Budget,
) -> Callable[[Engine], Marginal]:
    def off_graph(engine: Engine) -> Marginal:
        with run.console.progress("enumerate", PARTS) as report:
            return engine.call(search, run, at, model, limits, report)

    return off_graph
