"""Runs a model once, to see whether a search of it could finish, or could merge its paths."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from math import inf

from ppl.distributions.base import Counting, Distribution
from ppl.inference.planner.trial import trial
from ppl.maths.symbolic import Real
from ppl.runtime.handlers import Handler
from ppl.runtime.run import Run
from ppl.runtime.values import Function, Value
from ppl.runtime.work import Hot
from ppl.source import Address

# No trial gets through this many executions, even if conditions end most of them early.
HOPELESS = 1e6
# An outline stops after this many choices, and lists no count with more outcomes, to stay cheap.
LONGEST = 100_000
# In function calls: what elimination spends on a choice, and what it costs to compile the rest of
# a function from each of its choices, for each pair of them.
ELIMINATING, RECOMPILING = 600, 80


class Outline(Handler):
    """It ignores weights, and takes outcomes in turn, so that it needs no random numbers."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.choices, self.executions = 0, 1.0
        self._worth = run.work.worth_compiling()
        # The most choices that one call of a function has made itself.
        self._most_in_a_call = 0
        self._callers, self._addresses = Counter[int](), list[Address]()
        # The factors since the latest choice.
        self._closing_factors = 0
        self._remembered: set[int] = set()

    @property
    def is_hopeless(self) -> bool:
        return self.executions > HOPELESS

    @property
    def worth_merging(self) -> int:
        """The work that merging may take, and still be quicker than elimination.

        Paths cannot merge once they have entries of their own in `mem`, or if they keep their
        choices to weigh them all at the end.
        """
        if len(self._remembered) > 1 or self._closing_factors > self.choices:
            return 0
        return self._worth + ELIMINATING * self.choices - RECOMPILING * self._most_in_a_call**2

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        count, value = _outcome(dist, self.choices)
        self.choices, self.executions = self.choices + 1, self.executions * count
        self._closing_factors = 0
        self._remembered.add(len(self.run.execution.memory))
        # Addresses are too deep to hash, so they go by identity, and must stay alive.
        self._addresses.append(at)
        if at is not None and type(at[1]) is not int:
            self._callers[id(at[0])] += 1
            self._most_in_a_call = max(self._most_in_a_call, self._callers[id(at[0])])
        if self.choices > LONGEST or (self.is_hopeless and self.worth_merging <= 0):
            raise Hot
        self.run.work.allowed += ELIMINATING / 10
        return value

    def factor(self, at: Address, score: Real) -> None:
        self._closing_factors += 1

    def observe(self, at: Address, dist: Distribution, value: Value) -> None:
        self._closing_factors += 1

    def note_inference(self) -> None:
        """Nested inference has a rule of its own."""
        self.executions = 1.0
        raise Hot


def outline_of(run: Run, at: Address, model: Function) -> Outline:
    outline = Outline(run)
    with suppress(Hot), trial(run, run.work.worth_compiling()):
        # An error may come of ignoring the conditions. A real one comes up again.
        with suppress(Exception), run.inference(outline):
            model(at)
        raise Hot
    return outline


def _outcome(dist: Distribution, turn: int) -> tuple[int, Value]:
    """How many outcomes it has, and a possible one."""
    if isinstance(dist, Counting) and dist.support.high < LONGEST:
        count = int(dist.support.high) + 1
        places = (float((turn + step) % count) for step in range(count))
        return count, dist.value_at(next(u for u in places if dist.coordinate_density(u) > -inf))
    if not (outcomes := dist.outcomes()):
        raise Hot
    return len(outcomes), outcomes[turn % len(outcomes)][0]
