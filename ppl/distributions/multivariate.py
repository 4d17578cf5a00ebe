"""Distributions over vectors and matrices whose entries depend on each other."""

from collections.abc import Iterator, Sequence
from math import comb, inf, nan
from operator import add
from typing import Annotated, Any

from ppl.distributions.base import Choose, Distribution, Outcomes
from ppl.distributions.constraints import (
    FINITE,
    SIZE,
    AsTensor,
    Count,
    Known,
    Positive,
    Weights,
    entries_of,
)
from ppl.distributions.continuous import Gaussian
from ppl.distributions.counts import Binomial
from ppl.distributions.factored import Factor, as_factor, factored, spread_out
from ppl.distributions.supports import COUNTS
from ppl.distributions.vectors import LogitBeta, OverTensors, suffix_totals
from ppl.errors import Error
from ppl.maths import functions as maths
from ppl.maths import linear
from ppl.maths.functions import (
    LOG_2,
    LOG_SQRT_2PI,
    absolute,
    all_of,
    divide,
    lgamma,
    log,
    times,
    where,
)
from ppl.maths.symbolic import Real, Symbolic, Truth, Undecided
from ppl.maths.whole import ROUNDING
from ppl.runtime import algebra
from ppl.runtime.rng import Primitives, Rng
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value, check_length

MOST_CONDITIONALS = 64


class _Matrix(AsTensor):
    """The entries of a large random one are checked all at once, by its factor."""

    def __init__(self) -> None:
        super().__init__("a matrix of finite numbers", FINITE, vector=False)

    def accept(self, value: Value) -> Value:
        return value if _is_large_and_random(value) else super().accept(value)

    def holds(self, value: Value) -> Truth:
        return _is_large_and_random(value) or value.known or super().holds(value)


def _is_large_and_random(value: Value) -> bool:
    return isinstance(value, Tensor) and algebra.is_large_square(value.shape) and not value.known


_Mean = Annotated[Any, AsTensor("a vector of finite numbers", FINITE)]
_Square = Annotated[Any, _Matrix()]


class MultivariateGaussian(OverTensors):
    """A Gaussian vector, with mean `mu` and covariance matrix `cov`.

    `cholesky`, the lower triangular factor of `cov`, or `precision`, its inverse, may replace it.
    """

    mu: _Mean
    cov: _Square
    requirement = "cov to be symmetric and positive definite, with a row for each entry of mu"

    @classmethod
    def from_record(cls, record: dict[str, Value]) -> Distribution:
        given = [name for name in _FORMS if name in record]
        if len(given) > 1:
            raise Error(f"{cls.name} takes {given[0]} or {given[1]}, but not both")
        form = _FORMS[given[0]] if given else cls
        return super().from_record(record) if form is cls else form.from_record(record)

    def _given(self) -> Factor:
        """That of the matrix that was given."""
        return factored(self.cov)

    def _covariance(self) -> Factor:
        return self._given()

    def consistent(self) -> Truth:
        return self.contents()[1].shape == (self.mu.size, self.mu.size) and self._given().sound

    def valid(self) -> Truth:
        """If a large `cov` is unsound, its density and its draws are NaN, so it needs no check."""
        if type(self) is MultivariateGaussian and self._given().is_whole:
            return self.parameters["mu"].holds(self.mu)
        return super().valid()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mu.size, 1

    def peak(self) -> tuple[Value, Real]:
        return self.mu, self.score(self.mu)

    def assemble(self, choose: Choose) -> Tensor:
        """Entry by entry, each given those before it, so that NUTS can centre each as it needs.

        Past the first few, which leave the rest little freedom, one product with noise is quicker.
        """
        order, factor = self._in_order()
        entries, surprises = list(self.mu.entries), list[Real]()
        if factor.is_whole:
            entries[0] = where(factor.sound, entries[0], nan)
        for i, place in enumerate(order[:MOST_CONDITIONALS]):
            row = factor.row(i)
            expected, scale = entries[place] + linear.inner(row[:-1], surprises), row[-1]
            entries[place] = choose(Gaussian.unchecked(expected, scale))
            surprises.append((entries[place] - expected) / scale)
        if rest := order[MOST_CONDITIONALS:]:
            noise = Tensor([*surprises, *[choose(Gaussian(0.0, 1.0)) for _ in rest]])
            offsets = algebra.dot(factor.lower, noise).entries[MOST_CONDITIONALS:]
            for place, offset in zip(rest, offsets, strict=True):
                entries[place] = entries[place] + offset
        return Tensor(entries)

    def _in_order(self) -> tuple[Sequence[int], Factor]:
        """The order in which entries are chosen, and the factor of the covariance in that order."""
        return spread_out(self.cov)

    def sample(self, rng: Primitives) -> Value:
        if not isinstance(rng, Rng):
            return super().sample(rng)
        noise = Tensor([rng.normal() for _ in range(self.mu.size)])
        return algebra.elementwise(add, None, algebra.dot(self._covariance().lower, noise), self.mu)

    def log_density(self, x: Tensor) -> Real:
        offsets = Tensor([a - b for a, b in zip(x.entries, self.mu.entries, strict=True)])
        density = self._unnormalised(offsets) - x.size * LOG_SQRT_2PI
        return -inf if inf in x.entries or -inf in x.entries else density

    def _unnormalised(self, offsets: Tensor) -> Real:
        factor = self._given()
        return -0.5 * factor.distance(offsets) - factor.log_scale

    def margins(self) -> list[Distribution]:
        scales = [maths.sqrt(linear.inner(row, row)) for row in self._covariance().rows]
        return list(map(Gaussian.unchecked, self.mu.entries, scales))


class GaussianByCholesky(MultivariateGaussian):
    name = "MultivariateGaussian"
    mu: _Mean
    cholesky: _Square
    requirement = (
        "cholesky to be lower triangular, with a diagonal above 0 and a row for each entry of mu"
    )

    def _given(self) -> Factor:
        return as_factor(self.cholesky)

    def _in_order(self) -> tuple[Sequence[int], Factor]:
        return range(self.mu.size), self._covariance()


class GaussianByPrecision(MultivariateGaussian):
    name = "MultivariateGaussian"
    mu: _Mean
    precision: _Square
    requirement = "precision to be symmetric and positive definite, with a row for each entry of mu"

    def _given(self) -> Factor:
        return factored(self.precision)

    def _covariance(self) -> Factor:
        return self._given().of_inverse

    def _in_order(self) -> tuple[Sequence[int], Factor]:
        return range(self.mu.size), self._covariance()

    def _unnormalised(self, offsets: Tensor) -> Real:
        distance = algebra.inner(offsets, algebra.dot(self.precision, offsets))
        return self._given().log_scale - 0.5 * distance


_FORMS: dict[str, type[MultivariateGaussian]] = {
    "cov": MultivariateGaussian,
    "cholesky": GaussianByCholesky,
    "precision": GaussianByPrecision,
}


class LKJ(OverTensors):
    """An `n` by `n` correlation matrix, with density in proportion to det ** (`eta` - 1)."""

    n: Annotated[Real, Known(SIZE)]
    eta: Positive

    @property
    def shape(self) -> tuple[int, ...]:
        check_length(int(self.n) ** 2)
        return int(self.n), int(self.n)

    def _concentration(self, column: int) -> Real:
        """Of the Beta behind a partial correlation, given this many other variables."""
        return self.eta + 0.5 * (self.n - 2.0 - column)

    def assemble(self, choose: Choose) -> Tensor:
        """Build the Cholesky factor, whose rows have length 1, from partial correlations."""
        lower: linear.Rows = []
        for i in range(self.shape[0]):
            row, left = [], 1.0
            for shape in map(self._concentration, range(i)):
                half = 0.5 * choose(LogitBeta.unchecked(shape, shape))
                row.append(left * maths.tanh(half))
                left = left / maths.cosh(half)
            lower.append([*row, left])
        matrix = linear.identity(len(lower))
        for i, row in enumerate(lower):
            for j in range(i):
                matrix[i][j] = matrix[j][i] = linear.inner(row, lower[j])
        return Tensor.of_rows(matrix)

    def log_density(self, x: Tensor) -> Real:
        size = self.shape[0]
        factors, log_volume = factored(x.reshaped(self.shape)), 0.0
        for column in range(size - 1):
            shape = self._concentration(column)
            each = (2.0 * shape - 1.0) * LOG_2 + maths.log_beta(shape, shape)
            log_volume += (size - 1.0 - column) * each
        unit = all_of([absolute(one - 1.0) <= ROUNDING for one in x.entries[:: size + 1]])
        density = 2.0 * (self.eta - 1.0) * factors.log_scale - log_volume
        return where(unit & factors.sound, density, -inf)

    def mean(self) -> Tensor:
        return Tensor.of_rows(linear.identity(self.shape[0]))

    def variance(self) -> Tensor:
        each = divide(1.0, 2.0 * self.eta + (self.n - 1.0))
        return self.pack([0.0 if one else each for one in self.mean().entries])


class Multinomial(OverTensors):
    """An array of how often each outcome came up, in `n` draws from `Discrete({ps})`."""

    ps: Weights
    n: Count
    requirement = "a weight above zero"
    continuous = False

    def consistent(self) -> Truth:
        return linear.total(entries_of(self.ps)) > 0.0

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(entries_of(self.ps)),)

    def pack(self, entries: list[Real]) -> Value:
        return entries

    def _shares(self) -> list[Real]:
        whole = linear.total(entries_of(self.ps))
        return [weight / whole for weight in entries_of(self.ps)]

    def assemble(self, choose: Choose) -> Value:
        """Each count takes a Binomial share of the draws that are left."""
        weights, counts, left = entries_of(self.ps), [], self.n
        for weight, rest in zip(weights[:-1], suffix_totals(weights), strict=False):
            share = where(rest > 0.0, divide(weight, rest), 0.0)
            counts.append(choose(Binomial.unchecked(share, left)))
            left = left - counts[-1]
        return [*counts, left]

    def log_density(self, x: Tensor) -> Real:
        counts = x.entries
        fits = all_of([*map(COUNTS.contains, counts), maths.equal(linear.total(counts), self.n)])
        pairs = zip(counts, self._shares(), strict=True)
        terms = [times(count, log(share)) - lgamma(count + 1.0) for count, share in pairs]
        return where(fits, lgamma(self.n + 1.0) + linear.total(terms), -inf)

    def margins(self) -> list[Distribution]:
        return [Binomial.unchecked(share, self.n) for share in self._shares()]

    def outcomes(self) -> Outcomes:
        if isinstance(self.n, Symbolic):
            raise Undecided(self.n)
        trials, size = int(self.n), self.shape[0]
        # Choosing more than 60 is past the limit already, and would be slow to work out.
        check_length(min(size * comb(trials + size - 1, min(trials, size - 1, 60)), 2**62))
        return [(counts, self.log_density(Tensor(counts))) for counts in _splits(trials, size)]


def _splits(trials: int, size: int) -> Iterator[list[float]]:
    """Every list of counts with this sum, from the one that puts all in the first place."""
    if size == 1 or not trials:
        yield [float(trials)] + [0.0] * (size - 1)
        return
    for first in range(trials, -1, -1):
        for rest in _splits(trials - first, size - 1):
            yield [float(first), *rest]
