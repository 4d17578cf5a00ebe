"""Counts that vary more than a Poisson's or a Binomial's."""

from math import inf
from typing import Annotated

from ppl.distributions.constraints import HUGE, SMALLEST, Count, Positive, Range
from ppl.distributions.continuous import Beta, log_gamma_draw
from ppl.distributions.counts import Mean, Poisson, Tally
from ppl.distributions.ordered import with_complement
from ppl.distributions.supports import COUNTS, Integers
from ppl.maths.functions import (
    exp,
    floor,
    lgamma,
    log,
    log1p,
    minimum,
    softplus,
    times,
    where,
)
from ppl.maths.special import Tails, beta_tails, log_choose, log_rising
from ppl.maths.symbolic import Real
from ppl.runtime.rng import Primitives


class NegativeBinomial(Tally):
    """A count with mean `mu` and variance `mu + mu * mu / phi`."""

    mu: Mean
    phi: Positive
    support = COUNTS

    def draw(self, rng: Primitives) -> Real:
        rate = exp(self._log_odds() + log_gamma_draw(rng, self.phi))
        return Poisson.unchecked(minimum(rate, HUGE)).draw(rng)

    def _log_odds(self) -> Real:
        return log(self.mu) - log(self.phi)

    def log_density(self, x: Real) -> Real:
        odds = self._log_odds()
        kernel = times(x, odds) - (x + self.phi) * softplus(odds)
        return where(odds < inf, kernel + (log_rising(self.phi, x) - lgamma(x + 1.0)), -inf)

    def later_tails(self, k: Real) -> Tails:
        return beta_tails(self.phi, k + 1.0, -self._log_odds())

    def mean(self) -> Real:
        return self.mu

    def variance(self) -> Real:
        return self.mu + self.mu * self.mu / self.phi


class Geometric(Tally):
    """The number of failures before the first success, in trials that each succeed with `p`."""

    p: Annotated[Real, Range("a probability above 0", SMALLEST, 1.0)]
    support = COUNTS

    def draw(self, rng: Primitives) -> Real:
        return floor(minimum(rng.exponential() / -log1p(-self.p), HUGE))

    def log_density(self, x: Real) -> Real:
        return log(self.p) + times(x, log1p(-self.p))

    def later_tails(self, k: Real) -> Tails:
        return with_complement((k + 1.0) * log1p(-self.p), is_below=False)

    def mean(self) -> Real:
        return (1.0 - self.p) / self.p

    def variance(self) -> Real:
        return self.mean() / self.p


class BetaBinomial(Tally):
    """The number of successes in `n` trials, whose shared probability is `Beta({a, b})`."""

    n: Count
    a: Positive
    b: Positive

    @property
    def support(self) -> Integers:
        return Integers(self.n)

    def _chance(self) -> Beta:
        return Beta.unchecked(self.a, self.b)

    def draw(self, rng: Primitives) -> Real:
        return rng.binomial(self.n, self._chance().draw(rng))

    def log_density(self, x: Real) -> Real:
        ways = log_rising(self.a, x) + log_rising(self.b, self.n - x)
        return log_choose(self.n, x) + ways - log_rising(self.a + self.b, self.n)

    def mean(self) -> Real:
        return self.n * self._chance().mean()

    def variance(self) -> Real:
        return self.n * ((self.a + self.b + self.n) * self._chance().variance())
