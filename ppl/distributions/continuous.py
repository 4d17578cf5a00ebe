"""The everyday distributions over real numbers."""

from ppl.distributions.base import Scalar
from ppl.distributions.constraints import Finite, Positive
from ppl.distributions.ordered import Ordered, Symmetric, accurate_tail, with_complement
from ppl.distributions.supports import POSITIVES, UNIT, Between
from ppl.maths import special
from ppl.maths.functions import (
    LOG_SQRT_2PI,
    exp,
    lgamma,
    log,
    log1p,
    log_beta,
    logit,
    sigmoid,
    softplus,
    sqrt,
    times,
)
from ppl.maths.saddle import dirichlet_kernel, gamma_kernel, unless_huge
from ppl.maths.special import Tails
from ppl.maths.symbolic import Real, Truth
from ppl.runtime.rng import Primitives


def log_gamma_draw(rng: Primitives, shape: Real) -> Real:
    """The log of a standard gamma draw, which for a tiny shape would itself underflow."""
    # Adding 1e-305 keeps the result finite however small the shape.
    return log(rng.gamma(shape + 1.0)) - rng.exponential() / (shape + 1e-305)


class Gaussian(Symmetric):
    """The normal distribution, with mean `mu` and standard deviation `sigma`."""

    mu: Finite
    sigma: Positive
    pathwise = True

    def draw(self, rng: Primitives) -> Real:
        return self.mu + self.sigma * rng.normal()

    def log_density(self, x: Real) -> Real:
        z = (x - self.mu) * (1.0 / self.sigma)
        return -0.5 * z * z - (log(self.sigma) + LOG_SQRT_2PI)

    draw_coordinate = draw
    coordinate_density = log_density  # type: ignore[assignment]

    def spread(self) -> tuple[Real, Real]:
        return self.mu, self.sigma

    def peak(self) -> tuple[Real, Real]:
        return self.mu, self.log_density(self.mu)

    def lower_log_cdf(self, z: Real) -> Real:
        return special.log_normal_cdf(z)

    def lower_quantile(self, log_p: Real) -> Real:
        return special.lower_normal_quantile(log_p)

    def variance(self) -> Real:
        return self.sigma * self.sigma


class Uniform(Ordered, Scalar):
    """Equally likely to be anywhere from `a` to `b`."""

    a: Finite
    b: Finite
    requirement = "its lower bound, a, to be less than its upper bound, b"
    pathwise = True

    def consistent(self) -> Truth:
        return self.a < self.b

    @property
    def support(self) -> Between:
        return Between(self.a, self.b)

    def draw(self, rng: Primitives) -> Real:
        return self.a + (self.b - self.a) * rng.uniform()

    def log_density(self, x: Real) -> Real:
        return -log(self.b - self.a)

    def draw_coordinate(self, rng: Primitives) -> Real:
        return logit(rng.uniform())

    def coordinate_density(self, u: Real) -> Real:
        return -2.0 * softplus(u) + u

    def inner_tails(self, x: Real) -> Tails:
        return log((x - self.a) / (self.b - self.a)), log((self.b - x) / (self.b - self.a))

    def invert(self, below: Real, above: Real) -> Real:
        return self.a + (self.b - self.a) * exp(below)

    def mean(self) -> Real:
        return 0.5 * (self.a + self.b)

    def variance(self) -> Real:
        return (self.b - self.a) * (self.b - self.a) / 12.0


class Exponential(Ordered, Scalar):
    """The waiting time until an event that occurs at rate `a`."""

    a: Positive
    support = POSITIVES
    pathwise = True

    def draw(self, rng: Primitives) -> Real:
        return rng.exponential() / self.a

    def log_density(self, x: Real) -> Real:
        return log(self.a) - self.a * x

    def spread(self) -> tuple[Real, Real]:
        return -log(self.a), 1.0

    def inner_tails(self, x: Real) -> Tails:
        return with_complement(-self.a * x, is_below=False)

    def invert(self, below: Real, above: Real) -> Real:
        return accurate_tail(below, above) / -self.a

    def mean(self) -> Real:
        return 1.0 / self.a

    def variance(self) -> Real:
        return 1.0 / self.a / self.a


class Gamma(Ordered, Scalar):
    """A positive number with mean `shape * scale`."""

    shape: Positive
    scale: Positive
    support = POSITIVES
    deepest_tail = special.DEEPEST_INVERSE

    def draw_coordinate(self, rng: Primitives) -> Real:
        return log_gamma_draw(rng, self.shape) + log(self.scale)

    def draw(self, rng: Primitives) -> Real:
        return POSITIVES.value_at(self.draw_coordinate(rng))

    def log_density(self, x: Real) -> Real:
        usual = times(self.shape - 1.0, log(x)) - x / self.scale - self._log_normaliser()
        return unless_huge(self.shape, usual, lambda: self._kernel(x, log(x)) - log(x))

    def coordinate_density(self, u: Real) -> Real:
        usual = self.shape * u - exp(u) / self.scale - self._log_normaliser()
        return unless_huge(self.shape, usual, lambda: self._kernel(exp(u), u))

    def _kernel(self, x: Real, log_x: Real) -> Real:
        return gamma_kernel(self.shape, x / self.scale, log_x - log(self.scale))

    def _log_normaliser(self) -> Real:
        return lgamma(self.shape) + self.shape * log(self.scale)

    def spread(self) -> tuple[Real, Real]:
        return log(self.mean()), sqrt(1.0 / self.shape)

    def inner_tails(self, x: Real) -> Tails:
        return special.gamma_tails(self.shape, x / self.scale)

    def invert(self, below: Real, above: Real) -> Real:
        return self.scale * special.gamma_quantile(self.shape, below, above)

    def mean(self) -> Real:
        return self.shape * self.scale

    def variance(self) -> Real:
        return self.mean() * self.scale


class Beta(Ordered, Scalar):
    """A probability, as known after `a` successes and `b` failures."""

    a: Positive
    b: Positive
    support = UNIT
    deepest_tail = special.DEEPEST_INVERSE

    def draw_coordinate(self, rng: Primitives) -> Real:
        return log_gamma_draw(rng, self.a) - log_gamma_draw(rng, self.b)

    def draw(self, rng: Primitives) -> Real:
        return UNIT.value_at(self.draw_coordinate(rng))

    def log_density(self, x: Real) -> Real:
        kernel = times(self.a - 1.0, log(x)) + times(self.b - 1.0, log1p(-x))
        usual = kernel - log_beta(self.a, self.b)
        shapes, logs = (self.a, self.b), (log(x), log1p(-x))
        return unless_huge(
            self.a + self.b, usual, lambda: dirichlet_kernel(shapes, (x, 1.0 - x), logs) - sum(logs)
        )

    def coordinate_density(self, u: Real) -> Real:
        usual = self.a * u - (self.a + self.b) * softplus(u) - log_beta(self.a, self.b)
        shapes, logs = (self.a, self.b), (-softplus(-u), -softplus(u))
        return unless_huge(
            self.a + self.b,
            usual,
            lambda: dirichlet_kernel(shapes, (sigmoid(u), sigmoid(-u)), logs),
        )

    def spread(self) -> tuple[Real, Real]:
        return log(self.a / self.b), sqrt(1.0 / self.a + 1.0 / self.b)

    def inner_tails(self, x: Real) -> Tails:
        return special.beta_tails(self.a, self.b, logit(x))

    def invert(self, below: Real, above: Real) -> Real:
        return special.beta_quantile(self.a, self.b, below, above)

    def mean(self) -> Real:
        return self.a / (self.a + self.b)

    def variance(self) -> Real:
        return self.mean() * (1.0 - self.mean()) / (self.a + self.b + 1.0)
