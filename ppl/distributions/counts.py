"""The everyday distributions over truth values and counts."""

from math import inf
from typing import Annotated

from ppl.distributions.base import Counting, Distribution, Outcomes
from ppl.distributions.constraints import Count, Extended, Probability, Range, Size
from ppl.distributions.ordered import Ordered, with_complement
from ppl.distributions.supports import COUNTS, Integers
from ppl.errors import Error
from ppl.maths.functions import floor, lgamma, log, log1p, sigmoid, softplus, times, where
from ppl.maths.special import Tails, beta_tails, gamma_tails, log_choose
from ppl.maths.symbolic import Formula, Opaque, Real, Symbolic
from ppl.runtime.rng import MAX_COUNT, Primitives
from ppl.runtime.values import Value, describe, to_number

# An exponential link can overflow or underflow on the way to a sensible value.
Mean = Annotated[Real, Range("a number that is not negative", 0.0, inf)]


class Tally(Ordered, Counting):
    """A count that has tails. A subclass gives `later_tails`."""

    def later_tails(self, k: Real) -> Tails:
        return super().inner_tails(k)

    def inner_tails(self, x: Real) -> Tails:
        # Cutting off zero is the usual truncation, and needs no special function.
        if x == 0:
            return with_complement(self.log_density(0.0), is_below=True)
        return self.later_tails(x)


class _Trials(Counting):
    """Trials whose chance of success is given either as `p` or as `logit`."""

    p: Real

    @classmethod
    def from_record(cls, record: dict[str, Value]) -> Distribution:
        if "logit" not in record or "logit" in cls.parameters:
            return super().from_record(record)
        if "p" in record:
            raise Error(f"{cls.name} takes p or logit, but not both")
        return cls.__subclasses__()[0].from_record(record)

    def log_success(self) -> Real:
        return log(self.p)

    def log_failure(self) -> Real:
        return log1p(-self.p)


class _ByLogit(_Trials):
    logit: Real

    @property
    def p(self) -> Real:
        return sigmoid(self.logit)

    def log_success(self) -> Real:
        return -softplus(-self.logit)

    def log_failure(self) -> Real:
        return -softplus(self.logit)


class Bernoulli(_Trials):
    """`true` with probability `p`, and otherwise `false`. `logit` may replace `p`.

    An observation may also be 1 or 0.
    """

    p: Probability
    support = Integers(1.0)
    can_drift = False

    def log_failure(self) -> Real:
        # As WebPPL rounds it, since a search that is cut off breaks ties on the last digit.
        return log(1.0 - self.p)

    def draw(self, rng: Primitives) -> Real:
        return where(rng.uniform() < self.p, 1.0, 0.0)

    def sample(self, rng: Primitives) -> Value:
        return rng.uniform() < self.p

    def value_at(self, coordinate: Real) -> Value:
        return coordinate > 0.5

    def log_density(self, x: Real) -> Real:
        return where(x > 0.5, self.log_success(), self.log_failure())

    coordinate_density = log_density  # type: ignore[assignment]

    def score(self, value: Value) -> Real:
        if type(value) is bool:
            return self.log_likelihood(value)
        if isinstance(value, Opaque):
            return value.split(self.score)
        is_truth = isinstance(value, Formula) and value.boolean
        return self.density_of_number(to_number(value)) if is_truth else -inf

    def log_likelihood(self, datum: Value) -> Real:
        if type(datum) is bool:
            x = 1.0 if datum else 0.0
            return self.log_density(x) if type(self.p) is float else self.density_of_number(x)
        if not isinstance(datum, float | Symbolic):
            raise Error(
                f"an observation of a Bernoulli must be true or false, not {describe(datum)}"
            )
        return super().log_likelihood(datum)

    def list_outcomes(self) -> Outcomes:
        return [(True, self.density_of_number(1.0)), (False, self.density_of_number(0.0))]

    def mean(self) -> Real:
        return self.p

    def variance(self) -> Real:
        return self.p * (1.0 - self.p)


class BernoulliByLogit(_ByLogit, Bernoulli):
    name = "Bernoulli"
    logit: Extended


class Binomial(Tally, _Trials):
    """The number of successes in `n` trials, each with probability `p`. `logit` may replace `p`."""

    p: Probability
    n: Count

    @property
    def support(self) -> Integers:
        return Integers(self.n)

    def draw(self, rng: Primitives) -> Real:
        return rng.binomial(self.n, self.p)

    def log_density(self, x: Real) -> Real:
        outcome = times(x, self.log_success()) + times(self.n - x, self.log_failure())
        return outcome + log_choose(self.n, x)

    def later_tails(self, k: Real) -> Tails:
        return beta_tails(self.n - k, k + 1.0, self.log_failure() - self.log_success())

    def mean(self) -> Real:
        return self.n * self.p

    def variance(self) -> Real:
        return self.mean() * (1.0 - self.p)


class BinomialByLogit(_ByLogit, Binomial):
    name = "Binomial"
    logit: Extended
    n: Count


class Poisson(Tally):
    """The number of events in a stretch where `mu` are expected."""

    mu: Mean
    support = COUNTS

    def draw(self, rng: Primitives) -> Real:
        # Beyond numpy's range, the spread is below a billionth of the mean.
        countable = self.mu < MAX_COUNT
        return where(countable, rng.poisson(where(countable, self.mu, 0.0)), self.mu)

    def log_density(self, x: Real) -> Real:
        return where(self.mu < inf, times(x, log(self.mu)) - self.mu - lgamma(x + 1.0), -inf)

    def later_tails(self, k: Real) -> Tails:
        return gamma_tails(k + 1.0, self.mu)[::-1]

    def mean(self) -> Real:
        return self.mu

    variance = mean


class RandomInteger(Tally):
    """Equally likely to be any of 0, 1, ..., `n` - 1."""

    n: Size

    @property
    def support(self) -> Integers:
        return Integers(self.n - 1.0)

    def draw(self, rng: Primitives) -> Real:
        return floor(rng.uniform() * self.n)

    def log_density(self, x: Real) -> Real:
        return -log(self.n)

    def later_tails(self, k: Real) -> Tails:
        return log((k + 1.0) / self.n), log((self.n - k - 1.0) / self.n)

    def mean(self) -> Real:
        return 0.5 * (self.n - 1.0)

    def variance(self) -> Real:
        return (self.n * self.n - 1.0) / 12.0
