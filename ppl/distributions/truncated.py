"""A distribution over numbers, cut down to a range."""

from collections.abc import Callable
from functools import cached_property
from math import inf
from typing import Annotated, Any

from ppl.distributions.base import Counting, Distribution, Outcomes, Scalar
from ppl.distributions.constraints import EXTENDED, REFUSED, Instance, Omissible
from ppl.distributions.lines import ImproperUniform, no_draws
from ppl.distributions.ordered import Ordered, Symmetric, log_mass_between
from ppl.distributions.supports import REALS, Between, Integers, Support, interval
from ppl.errors import Error
from ppl.maths import functions as maths
from ppl.maths.functions import absolute, clamp, exp, log, log1p, log_add_exp, where
from ppl.maths.special import Tails
from ppl.maths.symbolic import Formula, Real, Truth, Undecided
from ppl.runtime.rng import Primitives
from ppl.runtime.run import current
from ppl.runtime.values import Value, check_length

# A draw that rounds onto a bound gets a coordinate this far out, since its own would be infinite.
_EDGE = 700.0
# A uniform draw of 0 would give an end of the range, which may be infinite.
_LEAST_UNIFORM = 2.0**-54


class _Truncatable(Instance):
    def accept(self, value: Value) -> Value:
        has_tails = isinstance(value, Ordered) and value.has_tails
        if has_tails and value.is_mixed:
            raise Error(
                f"Truncated cannot cut this {value.name}, in which some values have a probability "
                "and others a density",
                hint="truncate the distribution inside it",
            )
        accepted = super().accept(value)
        return accepted if has_tails or isinstance(value, ImproperUniform | _Flat) else REFUSED

    def holds(self, value: Value) -> Truth:
        return value.valid()


class Truncated(Ordered, Scalar):
    """`dist`, given that its value is from `lower` to `upper`, inclusive."""

    dist: Annotated[Any, _Truncatable("a distribution over numbers", Distribution)]
    lower: Annotated[Real, Omissible(EXTENDED)]
    upper: Annotated[Real, Omissible(EXTENDED)]
    requirement = "some of the distribution to lie between its lower and upper bounds"

    def __new__(cls, dist: Value = None, *bounds: Value) -> "Truncated":
        if isinstance(dist, ImproperUniform | _Flat):
            return object.__new__(_Flat)
        if isinstance(dist, Distribution) and not dist.continuous:
            return object.__new__(_TruncatedCount)
        return object.__new__(Truncated)

    @cached_property
    def range(self) -> tuple[Real, Real]:
        """The least and greatest values. A symbolic bound is taken to be finite."""
        low, high = self.dist.support.low, self.dist.support.high
        if self.lower not in (None, -inf):
            low = self.lower if low == -inf else maths.maximum(self.lower, low)
        if self.upper not in (None, inf):
            high = self.upper if high == inf else maths.minimum(self.upper, high)
        return (low, high) if self.continuous else (maths.ceil(low), maths.floor(high))

    @property
    def support(self) -> Support:
        return interval(*self.range)

    def consistent(self) -> Truth:
        low, high = self.range
        ordered = low < high if self.continuous else low <= high
        return ordered is not False and ordered & (self.log_mass > -inf)

    @cached_property
    def _cuts(self) -> tuple[Tails, Tails]:
        """The tails of `dist` at each end, of which the outer ones are cut away."""
        low, high = self.range
        start, end = (-inf, 0.0), (0.0, -inf)
        if low != self.dist.support.low:
            start = self.dist.tails(low if self.continuous else low - 1.0)
        return start, end if high == self.dist.support.high else self.dist.tails(high)

    @cached_property
    def log_mass(self) -> Real:
        start, end = self._cuts
        if start[0] == -inf or end[1] == -inf:
            return end[0] if start[0] == -inf else start[1]
        return log_mass_between(start, end)

    def log_density(self, x: Real) -> Real:
        return self.dist.log_density(x) - self.log_mass

    def _is_half(self) -> bool:
        """Whether it is one side of a symmetric distribution."""
        ends = [end for end in self.range if end not in (-inf, inf)]
        return len(ends) == 1 and isinstance(self.dist, Symmetric) and self.dist.is_centre(ends[0])

    def draw(self, rng: Primitives) -> Real:
        if self._is_half():
            return self.value_at(self.draw_coordinate(rng))
        u = maths.maximum(rng.uniform(), _LEAST_UNIFORM)
        if isinstance(u, Formula) and (tracer := current().tracer) is not None:
            tracer.fail_if(self.eludes_graphs(log(_LEAST_UNIFORM)))
        return self.point_with(log(u), log1p(-u))

    def draw_coordinate(self, rng: Primitives) -> Real:
        if self._is_half():
            u = log(absolute(self.dist.draw(rng) - self.dist.spread()[0]))
        else:
            u = super().draw_coordinate(rng)
        return u if self.support is REALS else clamp(u, -_EDGE, _EDGE)

    def spread(self) -> tuple[Real, Real] | None:
        return (log(self.dist.spread()[1]), 1.0) if self._is_half() else None

    def inner_tails(self, x: Real) -> Tails:
        (start, end), here = self._cuts, self.dist.tails(x)
        below, above = log_mass_between(start, here), log_mass_between(here, end)
        return below - self.log_mass, above - self.log_mass

    def point_with(self, below: Real, above: Real) -> Real:
        start, end = self._cuts
        below = log_add_exp(start[0], below + self.log_mass)
        above = log_add_exp(end[1], above + self.log_mass)
        return clamp(self.dist.point_with(below, above), *self.range)

    def eludes_graphs(self, log_p: Real) -> Truth:
        return isinstance(self.dist, Ordered) and self.dist.eludes_graphs(log_p + self.log_mass)

    def mean(self) -> Real:
        low, high = self.range
        if self._keeps_finite(self.dist.mean):
            return super().mean()
        return self.dist.mean() if (low, high) == (-inf, inf) else inf if high == inf else -inf

    def variance(self) -> Real:
        return super().variance() if self._keeps_finite(self.dist.variance) else inf

    def _keeps_finite(self, moment: Callable[[], Real]) -> bool:
        """Whether a moment of `dist` is finite, or the tails that it owes to are cut off."""
        if -inf not in self.range and inf not in self.range:
            return True
        try:
            return bool(absolute(moment()) < inf)
        except Error:
            return False


class _TruncatedCount(Counting, Truncated):
    name = "Truncated"

    @property
    def support(self) -> Integers:
        return Integers(self.range[1])

    def log_density(self, x: Real) -> Real:
        return where(x >= self.range[0], super().log_density(x), -inf)

    def quantile(self, p: Real) -> Real:
        return super().quantile(p) if p else self.range[0]

    def mean(self) -> Real:
        # The zeros that a hurdle cuts off add nothing to the mean, so no sum is needed.
        if self.range == (1.0, inf):
            return self.dist.mean() * exp(-self.log_mass)
        return super().mean()

    def outcomes(self) -> Outcomes | None:
        low, high = self.range
        if high == inf:
            return None
        for end in (low, high):
            if type(end) is not float:
                raise Undecided(end)
        points = [low + i for i in range(check_length(int(high - low) + 1))]
        return [(x, self.log_density(x)) for x in points]


class _Flat(Truncated):
    """A flat prior, which on an interval is the uniform distribution."""

    name = "Truncated"

    @property
    def proper(self) -> bool:  # type: ignore[override]
        return isinstance(self.support, Between)

    has_tails = proper

    @cached_property
    def log_mass(self) -> Real:
        return log(self.range[1] - self.range[0]) if self.proper else 0.0

    def log_density(self, x: Real) -> Real:
        return -self.log_mass

    def draw_coordinate(self, rng: Primitives) -> Real:
        if self.proper:
            return super().draw_coordinate(rng)
        return ImproperUniform().draw_coordinate(rng)

    def inner_tails(self, x: Real) -> Tails:
        return log(x - self.range[0]) - self.log_mass, log(self.range[1] - x) - self.log_mass

    def point_with(self, below: Real, above: Real) -> Real:
        if not self.proper:
            raise no_draws()
        return self.range[0] + exp(below + self.log_mass)

    def mean(self) -> Real:
        return (Ordered if self.proper else Distribution).mean(self)

    def variance(self) -> Real:
        return (Ordered if self.proper else Distribution).variance(self)
