"""More distributions over a half line or an interval."""

from math import inf, pi

from ppl.distributions.base import Scalar
from ppl.distributions.constraints import Finite, Positive
from ppl.distributions.continuous import Gamma, Gaussian, Uniform
from ppl.distributions.ordered import Ordered, accurate_tail, with_complement
from ppl.distributions.supports import POSITIVES, Above, Between
from ppl.maths import special
from ppl.maths.functions import (
    LOG_2,
    TINY,
    absolute,
    divide,
    exp,
    expm1,
    lgamma,
    log,
    maximum,
    softplus,
    square,
    times,
    where,
)
from ppl.maths.special import Tails
from ppl.maths.symbolic import Real, Truth
from ppl.runtime.rng import Primitives


class _ByCoordinate(Ordered, Scalar):
    """A subclass gives the draws and the density of its coordinate."""

    def draw(self, rng: Primitives) -> Real:
        return self.value_at(self.draw_coordinate(rng))

    def log_density(self, x: Real) -> Real:
        u = self.support.coordinate_of(x)
        density = self.coordinate_density(u) - self.support.log_jacobian(u)
        return where(absolute(u) < inf, density, -inf)


class _WarpedGaussian(_ByCoordinate):
    """A Gaussian, sent through the map of its support."""

    mu: Real
    sigma: Real
    pathwise = True

    def _gaussian(self) -> Gaussian:
        return Gaussian.unchecked(self.mu, self.sigma)

    def draw_coordinate(self, rng: Primitives) -> Real:
        return self._gaussian().draw(rng)

    def coordinate_density(self, u: Real) -> Real:
        return self._gaussian().log_density(u)

    def spread(self) -> tuple[Real, Real]:
        return self.mu, self.sigma

    def inner_tails(self, x: Real) -> Tails:
        return self._gaussian().inner_tails(self.support.coordinate_of(x))

    def invert(self, below: Real, above: Real) -> Real:
        return self.value_at(self._gaussian().invert(below, above))


class LogNormal(_WarpedGaussian):
    """A positive number whose log is Gaussian, with mean `mu` and standard deviation `sigma`."""

    mu: Finite
    sigma: Positive
    support = POSITIVES

    def mean(self) -> Real:
        return exp(self.mu + 0.5 * square(self.sigma))

    def variance(self) -> Real:
        return exp(2.0 * self.mu + square(self.sigma) + special.log_expm1(square(self.sigma)))


class LogitNormal(_WarpedGaussian):
    """A number from `a` to `b`, the logit of whose share of the way is Gaussian."""

    mu: Finite
    sigma: Positive
    a: Finite
    b: Finite
    requirement = Uniform.requirement

    def consistent(self) -> Truth:
        return self.a < self.b

    @property
    def support(self) -> Between:
        return Between(self.a, self.b)


class _BySoftplus(Above):
    def value_at(self, u: Real) -> Real:
        return maximum(softplus(u), TINY)

    def coordinate_of(self, x: Real) -> Real:
        return special.log_expm1(x)

    def log_jacobian(self, u: Real) -> Real:
        return -softplus(-u)


class IspNormal(_WarpedGaussian):
    """The softplus, log(1 + exp(x)), of a Gaussian x."""

    mu: Finite
    sigma: Positive
    support = _BySoftplus(0.0)


class InverseGamma(_ByCoordinate):
    """`scale` divided by a Gamma draw with this `shape` and a scale of 1."""

    shape: Positive
    scale: Positive
    support = POSITIVES
    deepest_tail = Gamma.deepest_tail

    def _divisor(self) -> Gamma:
        return Gamma.unchecked(self.shape, 1.0)

    def draw_coordinate(self, rng: Primitives) -> Real:
        return log(self.scale) - self._divisor().draw_coordinate(rng)

    def coordinate_density(self, u: Real) -> Real:
        return self._divisor().coordinate_density(log(self.scale) - u)

    def spread(self) -> tuple[Real, Real]:
        location, scale = self._divisor().spread()
        return log(self.scale) - location, scale

    def inner_tails(self, x: Real) -> Tails:
        return self._divisor().inner_tails(divide(self.scale, x))[::-1]

    def invert(self, below: Real, above: Real) -> Real:
        return divide(self.scale, self._divisor().invert(above, below))

    def mean(self) -> Real:
        return where(self.shape > 1.0, divide(self.scale, self.shape - 1.0), inf)

    def variance(self) -> Real:
        return where(self.shape > 2.0, divide(square(self.mean()), self.shape - 2.0), inf)


class HalfGaussian(Ordered, Scalar):
    """The absolute value of a Gaussian with mean 0 and standard deviation `sigma`."""

    sigma: Positive
    support = POSITIVES
    pathwise = True

    def draw(self, rng: Primitives) -> Real:
        return self.sigma * absolute(rng.normal())

    def log_density(self, x: Real) -> Real:
        return Gaussian.unchecked(0.0, self.sigma).log_density(x) + LOG_2

    def spread(self) -> tuple[Real, Real]:
        return log(self.sigma), 1.0

    def inner_tails(self, x: Real) -> Tails:
        return with_complement(special.log_normal_cdf(-x / self.sigma) + LOG_2, is_below=False)

    def invert(self, below: Real, above: Real) -> Real:
        z = special.lower_normal_quantile(accurate_tail(below, above) - LOG_2)
        return self.sigma * absolute(z)

    def mean(self) -> Real:
        return self.sigma * (2 / pi) ** 0.5

    def variance(self) -> Real:
        return square(self.sigma) * (1 - 2 / pi)


class Weibull(_ByCoordinate):
    """A lifetime that passes x with probability exp(-(x / `scale`) ** `shape`)."""

    shape: Positive
    scale: Positive
    support = POSITIVES
    pathwise = True

    def draw_coordinate(self, rng: Primitives) -> Real:
        return log(self.scale) + log(rng.exponential()) / self.shape

    def coordinate_density(self, u: Real) -> Real:
        return self._density_at(u - log(self.scale), self.shape)

    def log_density(self, x: Real) -> Real:
        return self._density_at(log(x) - log(self.scale), self.shape - 1.0) - log(self.scale)

    def _density_at(self, log_ratio: Real, power: Real) -> Real:
        return log(self.shape) + times(power, log_ratio) - exp(self.shape * log_ratio)

    def spread(self) -> tuple[Real, Real]:
        return log(self.scale), 1.0 / self.shape

    def inner_tails(self, x: Real) -> Tails:
        log_hazard = self.shape * log(x / self.scale)
        below, above = with_complement(-exp(log_hazard), is_below=False)
        return where(log_hazard < -40.0, log_hazard, below), above

    def invert(self, below: Real, above: Real) -> Real:
        log_hazard = where(below < -40.0, below, log(-accurate_tail(below, above)))
        return self.scale * exp(log_hazard / self.shape)

    def mean(self) -> Real:
        return self.scale * exp(lgamma(1.0 + 1.0 / self.shape))

    def variance(self) -> Real:
        excess = lgamma(1.0 + 2.0 / self.shape) - 2.0 * lgamma(1.0 + 1.0 / self.shape)
        return square(self.mean()) * expm1(maximum(excess, 0.0))


class Pareto(_ByCoordinate):
    """A size of at least `scale`, that passes x with probability (`scale` / x) ** `shape`."""

    shape: Positive
    scale: Positive
    pathwise = True

    @property
    def support(self) -> Above:
        return Above(self.scale)

    def draw_coordinate(self, rng: Primitives) -> Real:
        return log(self.scale) + special.log_expm1(rng.exponential() / self.shape)

    def coordinate_density(self, u: Real) -> Real:
        excess = u - log(self.scale)
        return log(self.shape) + excess - (self.shape + 1.0) * softplus(excess)

    def log_density(self, x: Real) -> Real:
        return log(self.shape) - log(x) + self.inner_tails(x)[1]

    def spread(self) -> tuple[Real, Real]:
        return log(self.scale) - log(self.shape), 1.0

    def inner_tails(self, x: Real) -> Tails:
        return with_complement(self.shape * (log(self.scale) - log(x)), is_below=False)

    def invert(self, below: Real, above: Real) -> Real:
        return self.scale * exp(accurate_tail(below, above) / -self.shape)

    def mean(self) -> Real:
        return where(self.shape > 1.0, divide(self.shape * self.scale, self.shape - 1.0), inf)

    def variance(self) -> Real:
        finite = divide(square(self.mean()), self.shape * (self.shape - 2.0))
        return where(self.shape > 2.0, finite, inf)
