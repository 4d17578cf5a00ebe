"""A distribution over numbers, changed so that extra probability sits at one or two values."""

from collections.abc import Callable
from functools import cached_property
from math import inf
from typing import Annotated, Any

from ppl.distributions.base import Choose, Compound, Outcomes, Scalar
from ppl.distributions.constraints import EXTENDED, REFUSED, Instance, Omissible, Probability
from ppl.distributions.counts import Bernoulli
from ppl.distributions.ordered import Ordered, log_mass_between
from ppl.distributions.supports import Integers, Support, interval
from ppl.distributions.truncated import Truncated
from ppl.errors import Error
from ppl.maths import functions as maths
from ppl.maths.functions import clamp, equal, exp, log, log1p, log_add_exp, square, times, where
from ppl.maths.special import Tails, either
from ppl.maths.symbolic import Formula, Opaque, Real, Truth, Undecided
from ppl.runtime.values import Value, check_length, describe, to_number


class _WithTails(Instance):
    def accept(self, value: Value) -> Value:
        accepted = super().accept(value)
        return accepted if accepted is REFUSED or value.has_tails else REFUSED

    def holds(self, value: Value) -> Truth:
        """A distribution whose parameters are all numbers checks them wherever it is used."""
        return (isinstance(value, Scalar) and value.numeric) or value.valid()


OverNumbers = Annotated[Any, _WithTails("a distribution over numbers", Ordered)]


class _Altered(Ordered, Compound):
    """A subclass gives `log_density`, which here is meaningful for every number."""

    dist: Any

    @property
    def continuous(self) -> bool:  # type: ignore[override]
        return self.dist.continuous

    is_mixed = continuous

    def log_density(self, x: Real) -> Real:
        raise NotImplementedError

    def _inner_draw(self, choose: Choose) -> Real:
        return choose(self.dist) if isinstance(self.dist, Scalar) else self.dist.assemble(choose)

    def score(self, value: Value) -> Real:
        if isinstance(value, Opaque):
            return value.split(self.score)
        is_number = type(value) is float or (isinstance(value, Formula) and not value.boolean)
        return self.log_density(value) if is_number else -inf

    def log_likelihood(self, datum: Value) -> Real:
        if isinstance(datum, Opaque):
            return datum.split(self.log_likelihood)
        is_text = type(datum) is str and datum.strip()
        x = to_number(datum) if is_text or isinstance(datum, float | bool | Formula) else None
        if x is None or x != x:
            raise Error(
                f"an observation of a {self.name} must be a number, but got {describe(datum)}",
                hint="filter out missing values, and observe an array's items one at a time",
            )
        return self.log_density(x)

    def outcomes(self) -> Outcomes | None:
        if self.continuous or (high := self.support.high) == inf:
            return None
        if type(high) is not float:
            raise Undecided(high)
        points = map(float, range(check_length(int(high) + 1)))
        return [(x, score) for x in points if (score := self.log_density(x)) != -inf]


class Censored(_Altered):
    """`dist`, with any value beyond `lower` or `upper` moved onto that bound.

    Observing a bound therefore scores the whole tail beyond it. For a survival time `t` that was
    still running when the study ended, observe `t` under `Censored({dist, upper: t})`.
    """

    dist: OverNumbers
    lower: Annotated[Real, Omissible(EXTENDED)]
    upper: Annotated[Real, Omissible(EXTENDED)]
    requirement = (
        "its lower bound to be less than its upper bound, and whole bounds, not negative, if dist "
        "is a count"
    )

    @cached_property
    def range(self) -> tuple[Real, Real]:
        return -inf if self.lower is None else self.lower, inf if self.upper is None else self.upper

    def consistent(self) -> Truth:
        low, high = self.range
        # A symbolic bound may be infinite, as in `upper: died ? Infinity : t`.
        ordered = low < high if low != -inf and high != inf else low != inf and high != -inf
        if self.continuous:
            return ordered
        whole = [equal(maths.floor(end), end) for end in self.range]
        return maths.all_of([ordered, *whole, high >= 0.0])

    @property
    def support(self) -> Support:
        inner = self.dist.support
        low, high = (self._clamped(end) for end in (inner.low, inner.high))
        return interval(low, high) if self.continuous else Integers(high)

    def _clamped(self, x: Real) -> Real:
        low, high = self.range
        x = x if low == -inf else maths.maximum(x, low)
        return x if high == inf else maths.minimum(x, high)

    def assemble(self, choose: Choose) -> Value:
        return self._clamped(self._inner_draw(choose))

    def log_density(self, x: Real) -> Real:
        low, high = self.range

        def not_at_the_bottom() -> Real:
            is_top = high != inf and equal(x, high) & (x < inf)
            return either(is_top, lambda: self.dist.log_at_least(x), lambda: self._log_inside(x))

        is_bottom = low != -inf and equal(x, low)
        return either(is_bottom, lambda: self.dist.log_at_most(x), not_at_the_bottom)

    def _log_inside(self, x: Real) -> Real:
        low, high = self.range
        return either((x > low) & (x < high), lambda: self.dist.score(x), lambda: -inf)

    def log_mass_at(self, x: Real) -> Real:
        low, high = self.range
        inside = where((x > low) & (x < high), self.dist.log_mass_at(x), -inf)
        return where(equal(x, low) | equal(x, high), self.log_density(x), inside)

    def inner_tails(self, x: Real) -> Tails:
        below, above = self.dist.tails(x)
        under = x < self.range[0]
        return where(under, -inf, below), where(under, 0.0, above)

    def point_with(self, below: Real, above: Real) -> Real:
        return self._clamped(self.dist.point_with(below, above))

    def quantile(self, p: Real) -> Real:
        return self._clamped(self.dist.quantile(p))

    def average(self, function: Callable[[Real], Real]) -> Real:
        """The bounds are taken apart, since quadrature needs a smooth function."""
        if not self.continuous:
            return super().average(function)
        if self.dist.is_mixed:
            return self.dist.average(lambda x: function(self._clamped(x)))
        start, end = map(self.dist.tails, self.range)
        ends = zip(self.range, (start[0], end[1]), strict=True)
        total = sum(times(exp(score), function(x)) for x, score in ends if score > -inf)
        if share := exp(log_mass_between(start, end)):
            total += share * Truncated(self.dist, *self.range).average(function)
        return total


class ZeroInflated(_Altered):
    """0 with probability `p`, and otherwise a draw from `dist`, which may itself be 0.

    For a hurdle, where `p` is the whole chance of 0, use `Truncated({dist, lower: 1})` as `dist`.
    """

    p: Probability
    dist: OverNumbers

    @property
    def support(self) -> Support:
        inner = self.dist.support
        if not self.continuous:
            return inner
        return interval(maths.minimum(inner.low, 0.0), maths.maximum(inner.high, 0.0))

    def assemble(self, choose: Choose) -> Value:
        """`dist` is drawn either way, so that the choices are always the same."""
        return where(choose(Bernoulli.unchecked(self.p)), 0.0, self._inner_draw(choose))

    def log_density(self, x: Real) -> Real:
        return either(equal(x, 0.0), self._log_zero, lambda: log1p(-self.p) + self.dist.score(x))

    def _log_zero(self) -> Real:
        own = self.dist.log_mass_at(0.0)
        return log(self.p) if own == -inf else log_add_exp(log(self.p), log1p(-self.p) + own)

    def log_mass_at(self, x: Real) -> Real:
        return where(equal(x, 0.0), self._log_zero(), log1p(-self.p) + self.dist.log_mass_at(x))

    def inner_tails(self, x: Real) -> Tails:
        below, above = (log1p(-self.p) + tail for tail in self.dist.tails(x))
        return (
            either(x < 0.0, lambda: below, lambda: log_add_exp(log(self.p), below)),
            either(x < 0.0, lambda: log_add_exp(log(self.p), above), lambda: above),
        )

    def quantile(self, p: Real) -> Real:
        if not self.continuous:
            return super().quantile(p)
        negative = (1.0 - self.p) * exp(self.dist.log_at_most(0.0))
        if self.p == 1 or negative < p <= negative + self.p or negative == p == 0:
            return 0.0
        return self.dist.quantile(clamp((p - self.p * (p > negative)) / (1.0 - self.p), 0.0, 1.0))

    def average(self, function: Callable[[Real], Real]) -> Real:
        return self.p * function(0.0) + times(1.0 - self.p, self.dist.average(function))

    def mean(self) -> Real:
        return times(1.0 - self.p, self.dist.mean())

    def variance(self) -> Real:
        return times(1.0 - self.p, self.dist.variance() + self.p * square(self.dist.mean()))
