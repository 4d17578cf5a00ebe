"""Ordered categories, such as ratings: a noisy number, cut into bands."""

from itertools import pairwise
from math import pi
from typing import Annotated, Any, ClassVar

from ppl.distributions.base import Distribution
from ppl.distributions.constraints import FINITE, Entries, Finite, Positive, entries_of
from ppl.distributions.continuous import Gaussian
from ppl.distributions.counts import Tally
from ppl.distributions.ordered import Symmetric, log_mass_between
from ppl.distributions.supports import Integers
from ppl.maths.functions import TINY, all_of, clamp, log, logit, maximum, softplus, square, where
from ppl.maths.special import Tails, either, log1m_exp
from ppl.maths.symbolic import Real, Truth
from ppl.maths.tables import lookup
from ppl.runtime.rng import Primitives

Cutpoints = Annotated[Any, Entries("an array or vector of finite numbers", FINITE)]


class Logistic(Symmetric):
    """The log odds of a uniform probability, times `scale`, plus `location`."""

    location: Finite
    scale: Positive
    pathwise = True

    def spread(self) -> tuple[Real, Real]:
        return self.location, self.scale

    def draw(self, rng: Primitives) -> Real:
        return self.location + self.scale * logit(maximum(rng.uniform(), TINY))

    def log_density(self, x: Real) -> Real:
        z = (x - self.location) / self.scale
        return z - 2.0 * softplus(z) - log(self.scale)

    def inner_tails(self, x: Real) -> Tails:
        z = (x - self.location) / self.scale
        return -softplus(-z), -softplus(z)

    def lower_quantile(self, log_p: Real) -> Real:
        return log_p - log1m_exp(log_p)

    def variance(self) -> Real:
        return square(pi * self.scale) / 3.0


class _Ordinal(Tally):
    """How many of the cutpoints lie below a latent number, which is `eta` plus some noise."""

    noise: ClassVar[Symmetric]
    eta: Real
    cutpoints: Any
    requirement = "its cutpoints to be in ascending order"

    def log_band(self, start: Real, end: Real) -> Real:
        """The log probability that `eta` plus the noise lies between two cutpoints."""
        return log_mass_between(*[self.noise.inner_tails(cut - self.eta) for cut in (start, end)])

    def consistent(self) -> Truth:
        return all_of([a <= b for a, b in pairwise(entries_of(self.cutpoints))])

    @property
    def support(self) -> Integers:
        return Integers(float(len(entries_of(self.cutpoints))))

    def _cut_above(self, k: Real) -> Real:
        return lookup(entries_of(self.cutpoints), clamp(k, 0.0, self.support.high - 1.0))

    def draw(self, rng: Primitives) -> Real:
        latent = self.eta + self.noise.draw(rng)
        return sum((where(cut < latent, 1.0, 0.0) for cut in entries_of(self.cutpoints)), 0.0)

    def log_density(self, x: Real) -> Real:
        cut, end = self._cut_above(x - 1.0), self._cut_above(x)
        is_lowest, is_highest = x < 0.5, x > self.support.high - 0.5

        def at_an_end() -> Real:
            below, above = self.noise.inner_tails(end - self.eta)
            return where(is_lowest, below, above)

        # At the ends there is no band. One of any width keeps its unused derivative finite.
        start = either(is_lowest | is_highest, lambda: end - 1.0, lambda: cut)
        return either(is_lowest | is_highest, at_an_end, lambda: self.log_band(start, end))

    def inner_tails(self, x: Real) -> Tails:
        return self.noise.inner_tails(self._cut_above(x) - self.eta)

    mean = Distribution.mean
    variance = Distribution.variance


class OrderedLogistic(_Ordinal):
    """One of 0 to `cutpoints.length`: how many cutpoints lie below `eta` plus logistic noise.

    The log odds of an outcome of k or less are `cutpoints[k] - eta`. The cutpoints must ascend, so
    build random ones from a first one and positive gaps.
    """

    eta: Finite
    cutpoints: Cutpoints
    noise = Logistic.unchecked(0.0, 1.0)

    def log_band(self, start: Real, end: Real) -> Real:
        # The difference of two logistic functions is this product, in which nothing cancels.
        return log1m_exp(start - end) - softplus(start - self.eta) - softplus(self.eta - end)


class OrderedProbit(_Ordinal):
    """`OrderedLogistic`, with standard Gaussian noise in place of logistic noise."""

    eta: Finite
    cutpoints: Cutpoints
    noise = Gaussian.unchecked(0.0, 1.0)
