"""What the algorithms share about weighting an execution."""

from __future__ import annotations

from math import inf
from typing import NoReturn, final

from ppl.distributions.base import Distribution
from ppl.distributions.listed import Categorical
from ppl.errors import Error, suggestion
from ppl.maths.functions import is_extreme
from ppl.maths.symbolic import Real
from ppl.runtime.handlers import Handler, Impossible
from ppl.runtime.printing import inspect
from ppl.runtime.run import Run
from ppl.runtime.values import Value, format_number
from ppl.source import Address

# How many choices and factors are tried, with no possible execution, before giving up.
MAX_FUTILE_STEPS = 1_500_000
# An observation that is not among its categories is taken for a slip after this many tries.
MOST_MISSPELT = 2_000
NEVER = -inf


class Weighing(Handler):
    """Adds up factors in `score`, and ends an execution once it is impossible."""

    # How many factors the execution has passed.
    factors: int = 0

    def factor(self, at: Address, score: Real) -> None:
        if score == NEVER:
            raise Impossible(at)
        self.score += score
        self.factors += 1

    def observe(self, at: Address, dist: Distribution, value: Value) -> None:
        score = dist.log_likelihood(value)
        if type(score) is float and not NEVER < score < inf:
            refuse_score(at, dist, value, score)
        self.factor(at, score)


def refuse_score(at: Address, dist: Distribution, value: Value, score: Real) -> NoReturn:
    """For an observation whose score is not finite."""
    if float(score) == -inf:
        raise Impossible(at, (dist, value))
    raise Error(f"the score of {inspect(value)} under {dist} is {format_number(float(score))}")


def has_overflowed(run: Run, drawn: list[Value]) -> bool:
    """Whether `exp`, or a number drawn from a vague prior, is too extreme to compute with.

    An error in such an execution is no slip in the model, so it counts as a density of zero.
    """
    return run.overflowed or any(type(x) is float and is_extreme(x) for x in drawn)


@final
class Failures:
    """Remembers where executions became impossible, to name the likeliest culprit."""

    _progress: int
    _misspelt: int

    def __init__(self) -> None:
        self.furthest: Impossible | None = None
        self._progress, self._misspelt = -1, 0

    def add(self, failure: Impossible, progress: int) -> None:
        """`progress` counts the factors passed. The one that nothing got past is to blame."""
        if progress > self._progress:
            self.furthest, self._progress = failure.with_traceback(None), progress
            self._misspelt = 0
        elif progress == self._progress:
            self._misspelt = self._misspelt + 1 if _misspell_alike(failure, self.furthest) else 0

    def are_futile(self, steps: int) -> bool:
        return steps > MAX_FUTILE_STEPS or self._misspelt > MOST_MISSPELT

    def error(self, summary: str, hint: str | None = None) -> Error:
        failure = self.furthest
        if failure is None:
            return Error(summary, hint=hint)
        if failure.observed is None:
            return Error(f"{summary}: this condition was never satisfied", hint=hint, at=failure.at)
        dist, value = failure.observed
        shown = " ".join(inspect(value).split())[:80]
        under = str(dist)[:120] if dist.parameters else dist.describe()
        message = f"{summary}: the observation {shown} is impossible under {under}"
        if self._misspelt:
            hint = suggestion(value, [x for x in dist.vs if type(x) is str]) or hint
        return Error(message, hint=hint, at=failure.at)


def _misspell_alike(one: Impossible, other: Impossible | None) -> bool:
    """Whether both observed the same text, under the same categories, which do not include it."""
    if one.observed is None or other is None or other.observed is None:
        return False
    dist, value = one.observed
    if type(value) is not str or type(dist) is not Categorical:
        return False
    earlier, seen = other.observed
    is_alike = type(earlier) is Categorical and value == seen and dist.vs == earlier.vs
    return is_alike and value not in dist.vs
