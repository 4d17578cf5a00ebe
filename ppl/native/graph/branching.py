"""Takes every way of a symbolic branch, each under a guard, and merges what they give."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf, nan
from typing import Any

from ppl.errors import Error
from ppl.maths.functions import any_of, negation, where
from ppl.maths.symbolic import Real, Truth
from ppl.native.graph.merging import Merger, MustFuse
from ppl.native.graph.nodes import Cases, Unbounded
from ppl.runtime.calls import Capture, Step
from ppl.runtime.handlers import GiveUp, Handler, Impossible
from ppl.runtime.run import Run
from ppl.runtime.values import Value

# The documented limit on choices and factors, which bounds the graph's memory.
MAX_EVENTS = 3_000_000
# Unbounded structure shows as guards that nest without end, or as cases far outnumbering choices.
FREE_CASES, CASES_PER_EVENT = 20_000, 200
# The documented limit on the combinations of random arguments that one built-in is run for.
MOST_COMBINATIONS = FREE_CASES // 4
# In a recursion that is cut off, a draw this share of the way down is already a fault, because a
# condition may hide the draws at the cut itself.
NEAR_THE_CUT = 0.8


class Guard:
    """When some part of an execution happens. None stands for always."""

    __slots__ = ("_truth", "callers", "depth", "split", "test")

    def __init__(self, outer: Guard | None, test: Truth = True, split: int | None = None):
        self.test = test
        # The same for all the ways of one branch.
        self.split = split
        # An entry of `mem` exists if any caller runs, and later callers join this list.
        self.callers = [outer]
        self.depth: int = outer.depth + 1 if outer else 1
        self._truth: Truth = None


def holds(guard: Guard | None) -> Truth:
    """Whether the guard holds. Call it only after tracing, when every caller is known."""
    if guard is None:
        return True
    if guard._truth is None:
        callers = [holds(caller) for caller in dict.fromkeys(guard.callers)]
        guard._truth = any_of(callers) & guard.test
    return guard._truth


class Branching(Handler):
    max_guard_depth, free_cases = 100, FREE_CASES

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.guard: Guard | None = None
        # Each is NaN where the interpreter would raise an error, if its guard holds.
        self.checks: list[tuple[Guard | None, Real]] = []
        # Counts the choices and factors: all of them, and those that always happen.
        self.events = self.certain_events = 0
        # Where to cut off a recursion that goes on along one way, or 0. Counts are then cut too.
        self.cut_depth = 0
        self.merger = Merger(fuses=False)
        # Each is NaN where an execution reaches a cut, if its guard holds.
        self.cutoffs: list[tuple[Guard | None, Real]] = []
        # Work that shows in no case: that of earlier attempts, and of ways that end in errors.
        self.wasted = 0
        self._cases = self._cuts = 0
        self._combinations = 1
        # Whether one object may stand for another that is only equal to it.
        self.blurs_identities = False
        # How often an array or object has been changed in place.
        self.changes = 0

    @property
    def work(self) -> int:
        return self.wasted + self._cases + self.merger.parts_fused // 4

    def note_event(self) -> None:
        self.events += 1
        self.certain_events += self.guard is None

    def note_choice(self) -> None:
        self.note_event()
        if self.events > MAX_EVENTS:
            raise GiveUp("it makes too many choices")

    def fail_if(self, test: Truth) -> None:
        if test is not False:
            self.checks.append((self.guard, where(test, nan, 0.0)))

    def require_unguarded(self, action: str) -> None:
        if self.guard is not None:
            raise GiveUp(f"it {action} in a random branch")
        if self.merger.parts_fused:
            raise MustFuse
        self.changes += 1

    def require_identities(self) -> None:
        """The model compares objects, so none may have been merged with another or copied."""
        if self.merger.parts_fused:
            raise MustFuse
        if self.blurs_identities:
            raise GiveUp("it asks which of some equal objects it has")

    def branch(self, test: Truth, yes: Callable[[], Value], no: Callable[[], Value]) -> Value:
        return self.split([(test, yes), (negation(test), no)], _take)

    def project(self, unknown: Any, part: Callable[[Value], Value]) -> Value:
        """`split`, for a function that only reads a part of the value."""
        return self.split(unknown.cases(), part)

    def filtered(self, items: Sequence[Value], tests: Sequence[Truth]) -> Value:
        """The items whose random tests hold, or None if that takes a branch for each test."""
        return None

    def each_case(self, unknown: Any, then: Callable[[Value], Value]) -> Value:
        """Split an argument of a built-in. One split inside another multiplies the work."""
        outer = self._combinations
        self._combinations *= len(unknown.cases()) if hasattr(unknown, "cases") else 1
        try:
            if self._combinations > MOST_COMBINATIONS:
                raise GiveUp("a built-in is given too many random values")
            return unknown.split(then)
        finally:
            self._combinations = outer

    def split(self, cases: Cases, then: Callable[[Value], Value]) -> Value:
        self._cases += len(cases)
        depth = self.guard.depth if self.guard else 0
        if self.work > self.free_cases + CASES_PER_EVENT * self.certain_events:
            raise GiveUp("its structure has no small bound")
        if depth > self.max_guard_depth and not self.cut_depth:
            raise Unbounded("its structure has no small bound")
        if self.cut_depth:
            self._mind_the_cut(depth)
        run, handler = self.run, self.run.handler
        if handler is self:
            return self._take_all(cases, then)
        # Inside a nested search, a way that makes choices must become a path of that search.
        forks, state, score = run.execution.forks, run.execution.fork(), handler.score
        run.execution.forks = forks
        try:
            value = self._take_all(cases, then)
            if not run.execution.has_remembered_since(state):
                return value
        except Capture:
            pass
        run.execution.enter(state)
        handler.score = score
        capture = Capture([(case, where(test, 0.0, -inf)) for test, case in cases])
        capture.frames.append((_TAKE_CASE, None, (then,)))
        raise capture

    def _mind_the_cut(self, depth: int) -> None:
        self.fail_if(depth == int(NEAR_THE_CUT * self.cut_depth))
        if depth >= self.cut_depth:
            self.cutoffs.append((self.guard, nan))
            self._cuts += 1
            # A recursion that forks reaches the cut along ever more ways, so it has no bound.
            if self._cuts > 2:
                raise GiveUp("its structure has no small bound")
            raise Error("beyond the truncated model")
        self._cuts *= depth > self.cut_depth / 2

    def _take_all(self, cases: Cases, then: Callable[[Value], Value]) -> Value:
        run, outer = self.run, self.guard
        handler, store = run.handler, run.execution.store
        before, failure, split = handler.score, Exception(), self._cases
        values, stores, scores = Cases(), Cases(), Cases()
        for test, case in cases:
            self.guard, handler.score = Guard(outer, test, split), before
            run.execution.replace_store(store)
            try:
                values.append((test, then(case)))
                stores.append((test, run.execution.store))
                scores.append((test, handler.score))
            except Impossible as impossible:
                failure = impossible
                scores.append((test, -inf))
            except Error as error:
                failure, self.wasted = error, self.wasted + 10
                self.fail_if(True)
            finally:
                self.guard = outer
        if not values:
            raise failure
        merge = self.merger.merge
        if handler is not self:
            handler.score = merge(scores)
        if any(changed is not store for _, changed in stores):
            names = {name: None for _, changed in stores for name in changed}
            store = {name: merge([(test, s.get(name)) for test, s in stores]) for name in names}
        run.execution.replace_store(store)
        return merge(values)


def _take(way: Callable[[], Value]) -> Value:
    return way()


_TAKE_CASE = Step(lambda at, case, then: then(case))
