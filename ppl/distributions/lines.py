"""More distributions over the whole real line."""

from math import inf, pi

from ppl.distributions.base import Distribution, Scalar
from ppl.distributions.constraints import HUGE, Finite, Positive
from ppl.distributions.continuous import log_gamma_draw
from ppl.distributions.ordered import Symmetric
from ppl.errors import Error
from ppl.maths import special
from ppl.maths.functions import (
    LOG_2,
    LOG_PI,
    absolute,
    atan2,
    clamp,
    divide,
    exp,
    log,
    minimum,
    tan,
    where,
)
from ppl.maths.symbolic import Real
from ppl.runtime.rng import Primitives


class _Shifted(Symmetric):
    """A subclass gives the draws and the density of its standard form."""

    location: Real
    scale: Real

    def standard_draw(self, rng: Primitives) -> Real:
        raise NotImplementedError

    def standard_density(self, z: Real) -> Real:
        raise NotImplementedError

    def spread(self) -> tuple[Real, Real]:
        return self.location, self.scale

    def draw(self, rng: Primitives) -> Real:
        return clamp(self.location + self.scale * self.standard_draw(rng), -HUGE, HUGE)

    def log_density(self, x: Real) -> Real:
        return self.standard_density((x - self.location) * (1.0 / self.scale)) - log(self.scale)


class Cauchy(_Shifted):
    """Centred on `location`, with half its mass within `scale` of it, and very heavy tails."""

    location: Finite
    scale: Positive
    pathwise = True

    def standard_draw(self, rng: Primitives) -> Real:
        return tan(pi * (rng.uniform() - 0.5))

    def standard_density(self, z: Real) -> Real:
        return -LOG_PI - special.log1p_square(z)

    def lower_log_cdf(self, z: Real) -> Real:
        return log(atan2(1.0, -z)) - LOG_PI

    def lower_quantile(self, log_p: Real) -> Real:
        return divide(-1.0, tan(pi * exp(log_p)))

    mean = Distribution.mean
    variance = Distribution.variance


class Laplace(_Shifted):
    """Centred on `location`, from which its distance is exponential with mean `scale`."""

    location: Finite
    scale: Positive
    pathwise = True

    def standard_draw(self, rng: Primitives) -> Real:
        return rng.exponential() - rng.exponential()

    def standard_density(self, z: Real) -> Real:
        return -LOG_2 - absolute(z)

    def lower_log_cdf(self, z: Real) -> Real:
        return z - LOG_2

    def lower_quantile(self, log_p: Real) -> Real:
        return log_p + LOG_2

    def variance(self) -> Real:
        return 2.0 * self.scale * self.scale


class StudentT(_Shifted):
    """Like a Gaussian, but with tails that are the heavier for fewer degrees of freedom, `df`."""

    df: Positive
    location: Finite
    scale: Positive
    deepest_tail = special.DEEPEST_INVERSE

    def standard_draw(self, rng: Primitives) -> Real:
        log_precision = log_gamma_draw(rng, 0.5 * self.df) - log(0.5 * self.df)
        return rng.normal() * exp(minimum(-0.5 * log_precision, 690.0))

    def standard_density(self, z: Real) -> Real:
        return special.student_log_density(self.df, z)

    def lower_log_cdf(self, z: Real) -> Real:
        return special.log_student_cdf(self.df, z)

    def lower_quantile(self, log_p: Real) -> Real:
        return special.lower_student_quantile(self.df, log_p)

    def mean(self) -> Real:
        return self.location if self.df > 1.0 else Distribution.mean(self)

    def variance(self) -> Real:
        if not self.df > 1.0:
            return Distribution.variance(self)
        return where(self.df > 2.0, self.scale * self.scale * divide(self.df, self.df - 2.0), inf)


class ImproperUniform(Scalar):
    """A flat prior over all numbers, for MCMC. `Truncated` gives one over a half line."""

    proper = False

    def draw(self, rng: Primitives) -> Real:
        raise no_draws()

    def draw_coordinate(self, rng: Primitives) -> Real:
        return 4.0 * rng.uniform() - 2.0

    def log_density(self, x: Real) -> Real:
        return 0.0


def no_draws() -> Error:
    return Error(
        "a flat prior, ImproperUniform, cannot be drawn from",
        hint="use it under MCMC, with data that pin its value down, or choose a wide proper prior",
    )
