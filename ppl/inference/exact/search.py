"""Walks a model's tree of choices, resuming a captured continuation for each value."""

from __future__ import annotations

from collections.abc import Hashable
from math import inf
from typing import NamedTuple, final

from ppl.distributions.base import Counting, Distribution, Outcomes, no_finite_support
from ppl.distributions.marginal import Marginal
from ppl.errors import Error
from ppl.inference.exact.frontiers import Frontier
from ppl.inference.weighing import Failures, Weighing
from ppl.maths.functions import floor, log_add_exp, log_sum_exp, negation
from ppl.maths.symbolic import Formula, Real, Symbolic
from ppl.runtime.calls import Capture, Stack, resume, starting
from ppl.runtime.engine import Report
from ppl.runtime.execution import State
from ppl.runtime.footprint import resident_bytes
from ppl.runtime.handlers import Impossible
from ppl.runtime.keys import key_of
from ppl.runtime.run import Run
from ppl.runtime.values import Function, Value
from ppl.source import Address

# The documented limits on paths that wait, which bound memory. It is lower until some execution
# has ended, since a search in which none does is probably endless.
MAX_WAITING, MAX_WAITING_FOR_FIRST = 3_000_000, 600_000
# The memory that a path may gain for each choice of the budget's depth, if it builds up arrays.
BYTES_PER_CHOICE = 8_000
# A long execution counts towards `check_after` once for each so many choices.
TYPICAL_DEPTH = 100
# Progress is reported in this many parts.
PARTS = 1_000
# For the key of each result, that result and its log weight.
Totals = dict[Hashable, list[Value]]


class Budget(NamedTuple):
    """When to decide that a search will not end."""

    # The most executions, judged from the share of the tree covered once `check_after` are done.
    executions: float
    check_after: int
    # How often a path may be longer than all the finished ones before it.
    deepenings: int
    depth: int


class Intractable(Error):
    """The model cannot be enumerated, though it could be sampled."""


class Fork(NamedTuple):
    """An execution that is paused at a choice."""

    stack: Stack
    state: State
    score: Real
    factors: int
    # How many choices lie before it, and the share of the whole tree below each of its values.
    depth: int
    share: float
    # The distribution, if it is an unbounded count.
    unbounded: Counting | None = None


class Path(NamedTuple):
    """One way on from a fork. For an unbounded count, the next value is one `step` further."""

    score: Real
    value: Value
    fork: Fork
    step: float = 0.0


@final
class Search(Weighing):
    executions: int
    _covered: float
    _deepest: int
    _walked: int

    def __init__(
        self,
        run: Run,
        at: Address,
        model: Function,
        budget: Budget,
        strategy: str = "depthFirst",
        bounded: bool = False,
    ) -> None:
        super().__init__(run)
        self.model = model
        self.root = Fork(starting(model, at), run.execution.start(), 0.0, 0, 0, 1.0)
        self.frontier = Frontier(strategy)
        self.frontier.push(Path(0.0, None, self.root))
        self.budget = budget
        # Whether maxExecutions will stop the search, which lets it take on unbounded models.
        self.bounded = self.looks_ahead = bounded
        self.totals: Totals = {}
        self.failures = Failures()
        self.executions, self.has_nested = 0, False
        self._covered = 0.0
        self._deepest = self._deepenings = self._walked = self._resident = 0

    def note_inference(self) -> None:
        self.has_nested = True

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        outcomes = dist.outcomes()
        if self.run.tracer is not None:
            self.run.tracer.fail_if(negation(dist.valid()))
        if outcomes is None:
            if self.bounded and isinstance(dist, Counting):
                raise Capture(dist)
            hint = "use method: 'MCMC'" if dist.continuous else "give maxExecutions, or sample"
            raise Intractable(no_finite_support(dist, "enumeration").message, hint=hint)
        return self._take_each(outcomes)

    def sample_to_match(self, at: Address, dist: Distribution, wanted: float | str) -> Value:
        outcomes = None if self.bounded or self.run.symbolic else dist.outcomes()
        if outcomes is None:
            return self.sample(at, dist, None)
        self.run.work.spend(len(outcomes) // 4)
        # `==` may find a value of another type equal, so the condition itself tests those.
        kind = type(wanted)
        hopeful = [x for x in outcomes if type(x[0]) is not kind or x[0] == wanted]
        # If no value matches, one is tried anyway, so that an error can name the condition.
        return self._take_each(hopeful or outcomes[:1])

    def _take_each(self, outcomes: Outcomes) -> Value:
        if len(outcomes) == 1 and not self.bounded:
            self.score += outcomes[0][1]
            return outcomes[0][0]
        raise Capture(outcomes)

    def advance(self, limit: float, report: Report | None = None, most_depth: float = inf) -> bool:
        """Search until `limit` executions have ended, or one has made over `most_depth` choices.

        Returns whether no path is left.
        """
        due = self.executions + 50
        with self.run.inference(self):
            while self.frontier.size() and self.executions < limit and self._deepest <= most_depth:
                self._follow(self.frontier.pop())
                if self.executions >= due:
                    due += min(due, 200_000)
                    self._check_size()
                    if report is not None:
                        report(int(PARTS * max(self._covered, self.executions / limit)))
        return not self.frontier.size()

    def _follow(self, path: Path) -> None:
        run, fork = self.run, path.fork
        if fork.unbounded is not None:
            self._push_count(fork, path.value + path.step, path.step)
        self.score, self.factors = path.score, fork.factors
        run.execution.enter(fork.state)
        try:
            result = resume(fork.stack, path.value) if path.score != -inf else None
        except Impossible as failure:
            self.failures.add(failure, self.factors)
        else:
            if type(result) is Capture:
                self._branch(result, fork)
                return
            record(self.totals, run.execution.outliving(result), self.score)
            self._walked += fork.depth
        self.executions += 1
        self._covered += fork.share
        if fork.depth > self._deepest:
            self._deepest, self._deepenings = fork.depth, self._deepenings + 1
            if self._deepenings > self.budget.deepenings and not self.bounded:
                raise endless(None)

    def _branch(self, capture: Capture, parent: Fork) -> None:
        stack, depth, outcomes = capture.stack, parent.depth + 1, capture.request
        if depth > 1_000 and self.is_too_deep(depth):
            raise endless(stack)
        if self.frontier.size() > (MAX_WAITING if self.executions else MAX_WAITING_FOR_FIRST):
            raise Intractable(
                f"enumeration has too many unfinished paths: over {self.frontier.size() - 1:,}",
                hint="check for a recursion that never ends, or use strategy: 'depthFirst'",
                at=stack[1] if stack else None,
            )
        state = self.run.execution.fork()
        if type(outcomes) is list:
            fork = Fork(stack, state, self.score, self.factors, depth, parent.share / len(outcomes))
            for value, score in outcomes:
                self.frontier.push(Path(fork.score + score, value, fork))
        else:
            fork = Fork(stack, state, self.score, self.factors, depth, 0.0, outcomes)
            middle = floor(outcomes.mean())
            self._push_count(fork, middle + 1.0, 1.0)
            self._push_count(fork, middle, -1.0)

    def _push_count(self, fork: Fork, value: float, step: float) -> None:
        assert fork.unbounded is not None
        if (score := fork.unbounded.score(value)) > -inf:
            self.frontier.push(Path(fork.score + score, value, fork, step))

    def is_too_deep(self, depth: int) -> bool:
        if depth % 1_024 == 0:
            now = resident_bytes()
            self._resident = self._resident or now
            if now - self._resident > BYTES_PER_CHOICE * self.budget.depth:
                return True
        return depth > self.budget.depth

    def expected_executions(self) -> float:
        return self.executions / self._covered if self._covered else inf

    def _check_size(self) -> None:
        seen_enough = max(self.executions, self._walked // TYPICAL_DEPTH) >= self.budget.check_after
        if seen_enough and not self.bounded and self.expected_executions() > self.budget.executions:
            raise Intractable(
                f"the model has too many executions to enumerate: the limit is about "
                f"{self.budget.executions:,.0f}",
                hint="give maxExecutions, or sample with method: 'MCMC' or 'SMC'",
            )

    def unexplored(self) -> float:
        """The log odds of the paths still waiting, by their weights so far, against those ended."""
        waiting = log_sum_exp([path.score for path in self.frontier.waiting()])
        return waiting - log_sum_exp([total[1] for total in self.totals.values()])

    def marginal(self, totals: Totals | None = None) -> Marginal:
        found = self.totals if totals is None else totals
        weighted: Outcomes = [(total[0], total[1]) for total in found.values()]
        if not weighted:
            raise self.failures.error("every execution has probability zero")
        marginal = Marginal(weighted)
        if self.run.tracer is not None:
            assert marginal.log_evidence is not None
            self.run.tracer.fail_if(negation(marginal.log_evidence > -inf))
        return marginal


def record(totals: Totals, value: Value, score: Real) -> None:
    if score == -inf:
        return
    if isinstance(value, Symbolic) and (not isinstance(value, Formula) or value.boolean):
        for case, log_chance in value.weighted_cases():
            record(totals, case, score + log_chance)
    elif total := totals.get(key := key_of(value)):
        total[1] = log_add_exp(total[1], score)
    else:
        totals[key] = [value, score]


def endless(stack: Stack) -> Intractable:
    hint = "give maxExecutions, or sample with method: 'rejection' or 'MCMC'"
    message = "enumeration does not end: the model's choices have no bound"
    return Intractable(message, hint=hint, at=stack[1] if stack else None)
