"""How to get an exact answer: by search, off the graph, or by variable elimination, on it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ppl.distributions.marginal import Marginal
from ppl.inference.exact.distinct_states import merged
from ppl.inference.exact.enumeration import (
    BRIEF,
    GENEROUS,
    PastSearches,
    enumerate_all,
    enumerate_in_order,
    is_in_order,
)
from ppl.inference.exact.search import PARTS, Budget, Intractable, Search
from ppl.inference.options import Options
from ppl.inference.planner import which_engine
from ppl.inference.planner.engines import Engine, Job, must_interpret
from ppl.inference.planner.outline import Outline, outline_of
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.runtime.work import Hot
from ppl.source import Address

OPTIONS = ("maxExecutions", "strategy")
# The function calls that a search may make before the model is looked at.
GLANCE = 2_000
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
    # 1. A tiny model is searched on the interpreter.
    found = attempts.glance(budget)
    # 2. If one execution shows far too many to search, paths are merged while that is quicker
    # than elimination, as it is on a chain of few states.
    if not found and (outline := attempts.outline()).is_hopeless:
        if outline.worth_merging > 0 and outline.choices < budget.depth:
            found = attempts.merge(budget, partial(Job.on_trial, allowed=outline.worth_merging))
        found = found or attempts.eliminate()
    # 3. A small model is searched on the interpreter. Conditions may have made it small.
    found = found or attempts.search(budget, Job.on_trial)
    # 4. Tracing nested inference often fails, so the machine searches for a while first.
    if not found and attempts.suits_a_quick_search():
        quick = budget._replace(executions=min(budget.executions, QUICK_SEARCH), check_after=BRIEF)
        found = attempts.search(quick, Job.on_machine)
    # 5. Elimination, even if a search has failed: a very long chain looks endless to a search.
    found = found or attempts.eliminate()
    # 6. The machine searches. If elimination has counted too many executions, it can only merge.
    if not found and attempts.least_executions <= budget.executions:
        found = attempts.search(attempts.warily(budget), Job.on_machine)
    elif not found and draws is None and attempts.may_merge:
        found = attempts.merge(budget._replace(executions=FEW_STATES), Job.on_machine)
    if found:
        return found
    raise attempts.failure()


class _NothingMerges(Hot):
    """States seldom repeated. As a `Hot`, it undoes the trial in which that was found."""


class _Outlined(set[str]):
    """The names of the models that were neither tiny nor hopeless. They are not looked at again."""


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
        self.may_merge = True
        self._has_eliminated = False

    def glance(self, budget: Budget) -> Marginal | None:
        if self.model.__name__ in self.run.part(_Outlined):
            return None
        return self.search(budget, partial(Job.on_trial, allowed=GLANCE))

    def outline(self) -> Outline:
        """The shape of one execution. It is empty if the model is known not to need one."""
        outlined = self.run.part(_Outlined)
        if self._search_failure or self.model.__name__ in outlined or must_interpret(self.run):
            return Outline(self.run)
        outline = outline_of(self.run, self.at, self.model)
        if outline.is_hopeless:
            self.may_merge = outline.worth_merging > 0
        else:
            outlined.add(self.model.__name__)
        return outline

    def merge(
        self, budget: Budget, where: Callable[[Job[Marginal]], Marginal | None]
    ) -> Marginal | None:
        """A search that only merges paths, and gives up if their states seldom repeat."""

        def off_graph(engine: Engine) -> Marginal:
            search = engine.call(Search, self.run, self.at, self.model, budget)
            if (totals := engine.call(merged, search)) is None:
                self.may_merge = False
                raise _NothingMerges
            return search.marginal(totals)

        try:
            return where(Job(self.run, "enumeration", self.model, off_graph))
        except _NothingMerges:
            return None
        except Intractable as failure:
            self._search_failure, self._too_few = failure, budget.executions
            return None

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

    def warily(self, budget: Budget) -> Budget:
        """If elimination was refused, a search can succeed only where conditions prune it.

        That shows early, so the budget is checked sooner.
        """
        return budget._replace(check_after=2 * BRIEF) if self._refusal else budget

    def suits_a_quick_search(self) -> bool:
        """Whether the trial ran out on a model with nested inference, which might be traced."""
        if self._search_failure or self.model.__name__ not in self.run.part(PastSearches).nested:
            return False
        return self._job().known_obstacle() is None and self.run.machine() is not None

    def eliminate(self) -> Marginal | None:
        if self._has_eliminated:
            return None
        job, self._has_eliminated = self._job(), True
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
