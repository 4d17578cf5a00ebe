"""What the algorithms share about weighting an execution."""

from __future__ import annotations

from math import inf
from typing import NoReturn, final

from ppl.distributions.base import Distribution
from ppl.errors import Error
from ppl.maths.symbolic import Real
from ppl.runtime.printing import inspect
from ppl.runtime.run import Handler, Impossible
from ppl.runtime.values import Value, format_number
from ppl.source import Address

# How many choices and factors are tried, with no possible execution, before giving up.
MAX_FUTILE_STEPS = 1_500_000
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


@final
class Failures:
    """Remembers where executions became impossible, to name the likeliest culprit."""

    _progress: int

    def __init__(self) -> None:
        self.furthest: Impossible | None = None
        self._progress = -1

    def add(self, failure: Impossible, progress: int) -> None:
        """`progress` counts the factors passed. The one that nothing got past is to blame."""
        if progress > self._progress:
            self.furthest, self._progress = failure.with_traceback(None), progress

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
        return Error(message, hint=hint, at=failure.at)
