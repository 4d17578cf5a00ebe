"""Distributions over numbers whose tail probabilities are known, and what follows from those."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from math import cosh, inf, nan, pi, sinh
from typing import TYPE_CHECKING, Any

from ppl.distributions.base import Distribution, Outcomes, Scalar
from ppl.distributions.supports import Support
from ppl.maths import functions as maths
from ppl.maths import linear
from ppl.maths.functions import (
    LOG_2,
    exp,
    log,
    log1p,
    log_add_exp,
    log_sum_exp,
    softplus,
    times,
    where,
)
from ppl.maths.special import Tails, log1m_exp
from ppl.maths.symbolic import Real, Truth
from ppl.runtime.run import current
from ppl.runtime.values import check_length

# A graph has no loops, so its search for a count takes a fixed number of steps, and ends here.
_LAST_IN_A_GRAPH = 4094
_NEGLIGIBLE = -45.0


class Ordered(Distribution):
    """A subclass gives `inner_tails`, and `invert` if there is a formula for it."""

    # The least log probability that `invert` can take.
    deepest_tail = -inf
    # Whether it is continuous, but for some single values that have a probability of their own.
    is_mixed = False

    if TYPE_CHECKING:

        @property
        def support(self) -> Any: ...

    @property
    def has_tails(self) -> bool:
        return True

    def inner_tails(self, x: Real) -> Tails:
        """`tails`, for an x in the support but below its top. By default, a finite sum."""
        below = log_sum_exp([where(value <= x, score, -inf) for value, score in self._table])
        return below, log_sum_exp([where(value > x, score, -inf) for value, score in self._table])

    @cached_property
    def _table(self) -> Outcomes:
        return self.outcomes() or []

    def tails(self, x: Real) -> Tails:
        """log P(X <= x) and log P(X > x)."""
        under, over = x < self.support.low, x >= self.support.high
        if under is True or over is True:
            below = above = nan
        else:
            below, above = self.inner_tails(x if self.continuous else maths.floor(x))
        below, above = where(over, 0.0, below), where(over, -inf, above)
        return where(under, -inf, below), where(under, 0.0, above)

    def log_at_most(self, x: Real) -> Real:
        return self._one_tail("_lower_tail", x)

    def log_above(self, x: Real) -> Real:
        return self._one_tail("_upper_tail", x)

    def log_at_least(self, x: Real) -> Real:
        if not self.continuous:
            return self.log_above(maths.ceil(x) - 1.0)
        above = self.log_above(x)
        return log_add_exp(above, self.log_mass_at(x)) if self.is_mixed else above

    def log_mass_at(self, x: Real) -> Real:
        """log P(X = x)"""
        return -inf if self.continuous else self.score(x)

    def _one_tail(self, method: str, x: Real) -> Real:
        """In a graph it is one operation, as a density is, so that many rows share its code."""
        if isinstance(self, Scalar) and self.numeric and current().symbolic:
            return self.fused(method, x)
        return self._lower_tail(x) if method == "_lower_tail" else self._upper_tail(x)

    def _lower_tail(self, x: Real) -> Real:
        return where(self.valid(), self.tails(x)[0], nan)

    def _upper_tail(self, x: Real) -> Real:
        return where(self.valid(), self.tails(x)[1], nan)

    def invert(self, below: Real, above: Real) -> Real:
        """`point_with`, or NaN where no formula reaches."""
        return nan

    def point_with(self, below: Real, above: Real) -> Real:
        """The least x whose tails reach these. If symbolic, it is NaN where `eludes_graphs`."""
        x = self.invert(below, above)
        if x == x:
            return x

        def reached(x: Real) -> Truth:
            # The slack keeps rounding from passing over a count that meets the target exactly.
            slack = 0.0 if self.continuous else 1e-12
            left, right = self.tails(x)
            return where(below < above, left - below, above - right) >= -slack

        if self.continuous:
            return _bisect(reached, self.support)
        high = self.support.high
        return _gallop(reached, high if type(high) is float else inf)

    def eludes_graphs(self, log_p: Real) -> Truth:
        """Whether a point with so small a tail can be found only by a search with known numbers."""
        if not self.continuous:
            return self.tails(float(_LAST_IN_A_GRAPH))[1] > log_p
        return self.deepest_tail > -inf and log_p <= self.deepest_tail

    def quantile(self, p: Real) -> Real:
        if p in (0, 1):
            return self.support.high if p else self.support.low
        return self.point_with(log(p), log1p(-p))

    def likely_counts(self) -> Outcomes:
        """A discrete distribution's outcomes, without those too rare to change any sum."""
        first = float(self.point_with(_NEGLIGIBLE, 0.0))
        last = float(self.point_with(0.0, _NEGLIGIBLE))
        count = check_length(int(last - first) + 1 if last < inf else 2**53)
        return [(first + i, self.score(first + i)) for i in range(count)]

    def average(self, function: Callable[[Real], Real]) -> Real:
        """The expectation of a smooth function, by summing or by quadrature."""
        if not self.continuous:
            return linear.total(
                [times(exp(score), function(x)) for x, score in self.likely_counts()]
            )
        return self.quadrature(function, step=1 / 32, reach=4.375)

    def quadrature(self, function: Callable[[Real], Real], step: float, reach: float) -> Real:
        """The tanh-sinh rule, over the quantiles of a continuous distribution."""
        total, last = 0.0, round(reach / step)
        for i in range(-last, last + 1):
            logit = pi * sinh(i * step)
            below, above = -softplus(-logit), -softplus(logit)
            weight = step * pi * cosh(i * step) * exp(below + above)
            total += weight * function(self.point_with(below, above))
        return total

    def mean(self) -> Real:
        return self.average(lambda x: x)

    def variance(self) -> Real:
        mean = self.mean()
        return self.average(lambda x: maths.square(x - mean))


def _bisect(reached: Callable[[Real], Truth], support: Support) -> Real:
    """Halves on a scale that spans every float. It needs known numbers."""
    whole_line = type(support) is Support
    value_at = maths.sinh if whole_line else support.value_at
    low, high = -710.0, 710.0
    for _ in range(80):
        middle = 0.5 * (low + high)
        low, high = (low, middle) if reached(value_at(middle)) else (middle, high)
    return value_at(high)


def _gallop(reached: Callable[[Real], Truth], high: float) -> Real:
    """The first count that is reached: strides double until one passes it, and then halve."""
    short, enough, stride = -1.0, high, 1.0
    steps_left = 2 * int(min(high, _LAST_IN_A_GRAPH) + 1).bit_length()
    while (searching := (enough - short > 1.0) & (short < 2.0**52)) is not False:
        if searching is not True and steps_left <= 0:
            return where(searching, nan, enough)
        trial = maths.minimum(short + stride, maths.ceil(0.5 * (short + enough)))
        there = reached(trial)
        short, enough = where(there, short, trial), where(there, trial, enough)
        stride, steps_left = 2.0 * stride, steps_left - 1
    return enough


def with_complement(small: Real, is_below: Truth) -> Tails:
    """Both tails, from one of them."""
    other = log1m_exp(small)
    return where(is_below, small, other), where(is_below, other, small)


def log_mass_between(start: Tails, end: Tails) -> Real:
    """log P(start < X <= end), as a difference of the two smaller tails."""
    from_below = end[0] < start[1]
    larger, smaller = where(from_below, end[0], start[1]), where(from_below, start[0], end[1])
    return where(smaller < larger, larger + log1m_exp(smaller - larger), -inf)


def accurate_tail(below: Real, above: Real) -> Real:
    """The upper tail, worked out from whichever of the two is the more accurate."""
    return where(below < above, log1m_exp(below), above)


class Symmetric(Ordered, Scalar):
    """A location and scale family, given by the lower half of its standard form."""

    def spread(self) -> tuple[Real, Real]:
        raise NotImplementedError

    def lower_log_cdf(self, z: Real) -> Real:
        raise NotImplementedError

    def lower_quantile(self, log_p: Real) -> Real:
        raise NotImplementedError

    def is_centre(self, x: Real) -> bool:
        """Whether x is certain to be the location."""
        return x == self.spread()[0]

    def inner_tails(self, x: Real) -> Tails:
        if self.is_centre(x):
            return -LOG_2, -LOG_2
        location, scale = self.spread()
        z = (x - location) / scale
        return with_complement(self.lower_log_cdf(where(z < 0.0, z, -z)), z < 0.0)

    def invert(self, below: Real, above: Real) -> Real:
        location, scale = self.spread()
        z = self.lower_quantile(where(below < above, below, above))
        return location + scale * where(below < above, z, -z)

    def quantile(self, p: Real) -> Real:
        return self.spread()[0] if p == 0.5 else super().quantile(p)

    def mean(self) -> Real:
        return self.spread()[0]
