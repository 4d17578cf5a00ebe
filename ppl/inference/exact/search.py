"""Walks a model's tree of choices, resuming a captured continuation for each value."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from math import floor, inf
from typing import NamedTuple, Self

from ppl.distributions.base import Counting, Distribution, Outcomes, no_finite_support
from ppl.distributions.marginal import Marginal
from ppl.errors import Error
from ppl.inference.exact.frontiers import Frontier
from ppl.inference.weighing import NEVER, Failures, Weighing
from ppl.maths.functions import log_add_exp, negation
from ppl.maths.straight import straightened
from ppl.maths.symbolic import Formula, Real, Symbolic
from ppl.runtime.calls import Capture, resume, starting
from ppl.runtime.footprint import resident_bytes
from ppl.runtime.keys import key_of
from ppl.runtime.run import Impossible, Run
from ppl.runtime.values import Function, Value
from ppl.source import Address

MAX_WAITING = 3_000_000
MAX_WAITING_FOR_FIRST = 600_000
# The memory that a path may gain for each choice of the budget's depth, if it builds up arrays.
BYTES_PER_CHOICE = 8_000
# A long execution counts towards `check_after` once for each so many choices.
TYPICAL_DEPTH = 100
Totals = dict[Hashable, list[Value]]
_add_logs = straightened(lambda _, x, y: log_add_exp(x, y), "x, y", ["x", "y"], log_add_exp)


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


class _Ray(NamedTuple):
    """The values of an unbounded count from one onwards, in one direction."""

    dist: Counting
    value: float
    step: float
    before: float


class Search(Weighing):
    def __init__(
        self,
        run: Run,
        at: Address,
        model: Function,
        frontier: Frontier,
        budget: Budget,
        *,
        bounded: bool = False,
    ) -> None:
        super().__init__(run)
        self.start = starting(model, at)
        self.frontier = frontier
        self.budget = budget
        # Whether maxExecutions will stop the search, which lets it take on unbounded models.
        self.bounded = self.looks_ahead = bounded
        self.totals: Totals = {}
        self.failures = Failures()
        self.executions = 0
        self._covered = 0.0
        self._deepest = self._deepenings = self._walked = self._resident = 0

    def __enter__(self) -> Self:
        self._scope = self.run.inference(self)
        self.state = self._scope.__enter__()
        if not self.executions:
            self.frontier.append((0.0, None, self.start, self.state, 0, 1.0, 0))
        return self

    def __exit__(self, *_: object) -> None:
        self._scope.__exit__(None, None, None)

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        outcomes = dist.outcomes()
        if self.run.tracer is not None:
            self.run.tracer.fail_if(negation(dist.valid()))
        if outcomes is None:
            if self.bounded and isinstance(dist, Counting):
                raise Capture(dist)
            hint = "use method: 'MCMC'" if dist.continuous else "give maxExecutions, or sample"
            raise Intractable(no_finite_support(dist, "enumeration").message, hint=hint)
        if len(outcomes) == 1 and not self.bounded:
            self.score += outcomes[0][1]
            return outcomes[0][0]
        raise Capture(outcomes)

    def advance(self, limit: float) -> bool:
        """Search until `limit` executions have ended. Returns whether that is all of them."""
        while self.frontier and self.executions < limit:
            if max(self.executions, self._walked / TYPICAL_DEPTH) < self.budget.check_after:
                self._advance(min(limit, self.executions + 1_000))
                continue
            with self.run.console.progress("enumerate", 1000) as report:
                while self.frontier and self.executions < limit:
                    self._check_size()
                    self._advance(min(limit, self.executions + 10_000))
                    report(int(1000 * max(self._covered, self.executions / limit)))
        return not self.frontier

    def _advance(self, limit: float) -> None:
        run, frontier, add = self.run, self.frontier, self.frontier.append
        while frontier and self.executions < limit:
            self.score, value, stack, state, depth, share, self.factors = frontier.pop()
            if type(value) is _Ray:
                for score, ray in self._ray(value.dist, value.value + value.step, *value[2:]):
                    add((score, ray, stack, state, depth, 0.0, self.factors))
                value = value.value
            run.enter(state)
            try:
                result = resume(stack, value) if self.score != NEVER else None
            except Impossible as failure:
                self.failures.add(failure, self.factors)
            else:
                if type(result) is Capture:
                    self._branch(result, depth + 1, share)
                    continue
                self.record(self.totals, run.outliving(result), self.score)
                self._walked += depth
            self.executions += 1
            self._covered += share
            if depth > self._deepest:
                self._deepen(depth)

    def _branch(self, capture: Capture, depth: int, share: float) -> None:
        stack, state, before = capture.stack, self.run.fork(), self.score
        if depth > 1_000 and self.is_too_deep(depth):
            raise endless(stack[1] if stack else None)
        if len(self.frontier) > (MAX_WAITING if self.executions else MAX_WAITING_FOR_FIRST):
            raise Intractable(
                f"enumeration has too many unfinished paths: over {len(self.frontier) - 1:,}",
                hint="check for a recursion that never ends, or use strategy: 'depthFirst'",
                at=stack[1] if stack else None,
            )
        add, factors = self.frontier.append, self.factors
        if type(dist := capture.request) is not list:
            middle = float(floor(dist.mean()))
            rays = [
                *self._ray(dist, middle + 1, 1.0, before),
                *self._ray(dist, middle, -1.0, before),
            ]
            for score, ray in rays:
                add((score, ray, stack, state, depth, 0.0, factors))
            return
        share /= len(capture.request)
        for value, score in capture.request:
            add((before + score, value, stack, state, depth, share, factors))

    def is_too_deep(self, depth: int) -> bool:
        if depth % 1_024 == 0:
            now = resident_bytes()
            self._resident = self._resident or now
            if now - self._resident > BYTES_PER_CHOICE * self.budget.depth:
                return True
        return depth > self.budget.depth

    @staticmethod
    def _ray(dist: Counting, x: float, step: float, before: float) -> Iterator[tuple[float, _Ray]]:
        if (score := dist.score(x)) > -inf:
            yield before + score, _Ray(dist, x, step, before)

    def _deepen(self, depth: int) -> None:
        self._deepest, self._deepenings = depth, self._deepenings + 1
        if self._deepenings > self.budget.deepenings and not self.bounded:
            raise endless(None)

    def expected_executions(self) -> float:
        return self.executions / self._covered if self._covered else inf

    def _check_size(self) -> None:
        if not self.bounded and self.executions > self._covered * self.budget.executions:
            raise Intractable(
                f"the model has too many executions to enumerate: the limit is about "
                f"{self.budget.executions:,.0f}",
                hint="give maxExecutions, or sample with method: 'MCMC' or 'SMC'",
            )

    @classmethod
    def record(cls, totals: Totals, value: Value, score: Real) -> None:
        if score == NEVER:
            return
        if isinstance(value, Symbolic) and (not isinstance(value, Formula) or value.boolean):
            for case, log_chance in value.weighted_cases():
                cls.record(totals, case, score + log_chance)
        elif total := totals.get(key := value if type(value) is str else key_of(value)):
            total[1] = _add_logs(total[1], score)
        else:
            totals[key] = [value, score]

    def marginal(self, totals: Totals | None = None) -> Marginal:
        weighted: Outcomes = [*map(tuple, (self.totals if totals is None else totals).values())]
        if not weighted:
            raise self.failures.error("every execution has probability zero")
        marginal = Marginal(weighted)
        if self.run.tracer is not None:
            assert marginal.log_evidence is not None
            self.run.tracer.fail_if(negation(marginal.log_evidence > -inf))
        return marginal


def endless(at: Address) -> Intractable:
    hint = "give maxExecutions, or sample with method: 'rejection' or 'MCMC'"
    return Intractable(
        "enumeration does not end: the model's choices have no bound", hint=hint, at=at
    )
