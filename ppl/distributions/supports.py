"""The sets that scalar distributions live on, each with a map from an unconstrained coordinate.

Chains keep coordinates, not values: a drift then never leaves the support, and mass within
rounding of a boundary is not lost.
"""

from __future__ import annotations

from math import inf

from ppl.maths.functions import equal, floor, log, logit, softplus, to_positive, to_unit, where
from ppl.maths.symbolic import Real, Truth


class Support:
    """The real line."""

    low: Real = -inf
    high: Real = inf

    def contains(self, x: Real) -> Truth:
        return (x > -inf) & (x < inf)

    def value_at(self, u: Real) -> Real:
        return u

    def coordinate_of(self, x: Real) -> Real:
        return x

    def log_jacobian(self, u: Real) -> Real:
        return 0.0


def _log_slope_of_exp(u: Real) -> Real:
    """Values stop growing where floats end, so no mass may lie beyond."""
    return where(u < 708.0, u, -inf)


class Above(Support):
    def __init__(self, low: Real) -> None:
        self.low = low

    def contains(self, x: Real) -> Truth:
        return (x >= self.low) & (x < inf)

    def value_at(self, u: Real) -> Real:
        return to_positive(u) if self is POSITIVES else self.low + to_positive(u)

    def coordinate_of(self, x: Real) -> Real:
        return log(x - self.low)

    def log_jacobian(self, u: Real) -> Real:
        return _log_slope_of_exp(u)


class Below(Support):
    def __init__(self, high: Real) -> None:
        self.high = high

    def contains(self, x: Real) -> Truth:
        return (x > -inf) & (x <= self.high)

    def value_at(self, u: Real) -> Real:
        return self.high - to_positive(u)

    def coordinate_of(self, x: Real) -> Real:
        return log(self.high - x)

    def log_jacobian(self, u: Real) -> Real:
        return _log_slope_of_exp(u)


class Between(Support):
    def __init__(self, low: Real, high: Real) -> None:
        self.low = low
        self.high = high

    def contains(self, x: Real) -> Truth:
        return (x >= self.low) & (x <= self.high)

    def value_at(self, u: Real) -> Real:
        return to_unit(u) if self is UNIT else self.low + (self.high - self.low) * to_unit(u)

    def coordinate_of(self, x: Real) -> Real:
        return logit((x - self.low) / (self.high - self.low))

    def log_jacobian(self, u: Real) -> Real:
        return log(self.high - self.low) - softplus(u) - softplus(-u)


class Integers(Support):
    """From 0 to `high`. Their coordinate is the number itself."""

    low = 0.0

    def __init__(self, high: Real) -> None:
        self.high = high

    def contains(self, x: Real) -> Truth:
        return (x >= 0.0) & (x <= self.high) & (x < inf) & equal(floor(x), x)


REALS = Support()
POSITIVES = Above(0.0)
UNIT = Between(0.0, 1.0)
COUNTS = Integers(inf)


def interval(low: Real, high: Real) -> Support:
    """The reals between two bounds. A symbolic bound is taken to be finite."""
    if low == -inf:
        return REALS if high == inf else Below(high)
    if high == inf:
        return POSITIVES if low == 0 else Above(low)
    return Between(low, high)
