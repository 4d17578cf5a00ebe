"""Distributions over vectors and matrices whose entries depend on each other."""

from collections.abc import Iterator
from functools import cached_property
from math import comb, inf
from typing import Annotated, Any
from weakref import WeakKeyDictionary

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
from ppl.distributions.supports import COUNTS
from ppl.distributions.vectors import LogitBeta, OverTensors, suffix_totals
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
from ppl.runtime import algebra
from ppl.runtime.rng import Primitives, Rng
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value, check_length

# How far rounding may take a matrix from symmetry, or a correlation of 1 from 1.
_ROUNDING = 1e-8


class _Factored:
    """A square matrix as a covariance: L L', for a lower triangular L."""

    def __init__(self, matrix: Tensor) -> None:
        self.lower = algebra.cholesky(matrix)
        self.scales = self.lower.entries[:: matrix.shape[0] + 1]
        self.log_scale = linear.total([log(scale) for scale in self.scales])
        # Whether it is symmetric and positive definite.
        self.sound = all_of([_is_symmetric(matrix), self.log_scale > -inf])

    @cached_property
    def rows(self) -> linear.Rows:
        return self.lower.rows()

    @cached_property
    def _inverse(self) -> Tensor:
        return algebra.inverse(self.lower)

    def whiten(self, offsets: Tensor) -> list[Real]:
        if self.lower.bulky and offsets.known:
            return algebra.dot(self._inverse, offsets).entries
        return linear.solve_lower(self.rows, offsets.entries)


def _is_symmetric(matrix: Tensor) -> Truth:
    if matrix.bulky:
        gap = algebra.with_numpy(
            lambda np, m: (np.abs(m - m.T) / np.outer(s := np.sqrt(np.diag(m)), s)).max(), matrix
        )
        return gap <= _ROUNDING
    m = matrix.rows()
    scales = [maths.sqrt(row[i]) for i, row in enumerate(m)]
    unequal = [(i, j) for i in range(len(m)) for j in range(i) if m[i][j] != m[j][i]]
    return all_of(
        [absolute(m[i][j] - m[j][i]) <= _ROUNDING * scales[i] * scales[j] for i, j in unequal]
    )


# Many observations share one covariance, and so can share its factors.
_FACTORED: WeakKeyDictionary[Tensor, _Factored] = WeakKeyDictionary()


def _factored(matrix: Tensor) -> _Factored:
    if matrix not in _FACTORED:
        _FACTORED[matrix] = _Factored(matrix)
    return _FACTORED[matrix]


class MultivariateGaussian(OverTensors):
    """A Gaussian vector, with mean `mu` and covariance matrix `cov`."""

    mu: Annotated[Any, AsTensor("a vector of finite numbers", FINITE)]
    cov: Annotated[Any, AsTensor("a matrix of finite numbers", FINITE, vector=False)]
    requirement = "cov to be symmetric and positive definite, with a row for each entry of mu"

    def consistent(self) -> Truth:
        return self.cov.shape == (self.mu.size, self.mu.size) and _factored(self.cov).sound

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mu.size, 1

    def peak(self) -> tuple[Value, Real]:
        return self.mu, self.score(self.mu)

    def assemble(self, choose: Choose) -> Tensor:
        """Each entry, given those before it."""
        factors, entries, surprises = _factored(self.cov), [], list[Real]()
        for mu, row, scale in zip(self.mu.entries, factors.rows, factors.scales, strict=True):
            expected = mu + linear.inner(row, surprises)
            entries.append(choose(Gaussian.unchecked(expected, scale)))
            surprises.append((entries[-1] - expected) / scale)
        return Tensor(entries)

    def sample(self, rng: Primitives) -> Value:
        if not isinstance(rng, Rng):
            return super().sample(rng)
        noise = Tensor([rng.normal() for _ in range(self.mu.size)])
        offsets = algebra.dot(_factored(self.cov).lower, noise).entries
        return Tensor([mu + offset for mu, offset in zip(self.mu.entries, offsets, strict=True)])

    def log_density(self, x: Tensor) -> Real:
        factors = _factored(self.cov)
        z = factors.whiten(Tensor([a - b for a, b in zip(x.entries, self.mu.entries, strict=True)]))
        density = -0.5 * linear.inner(z, z) - (factors.log_scale + len(z) * LOG_SQRT_2PI)
        return -inf if inf in x.entries or -inf in x.entries else density

    def margins(self) -> list[Distribution]:
        variances = self.cov.entries[:: self.mu.size + 1]
        return list(map(Gaussian.unchecked, self.mu.entries, map(maths.sqrt, variances)))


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
        factors, log_volume = _factored(x.reshaped(self.shape)), 0.0
        for column in range(size - 1):
            shape = self._concentration(column)
            each = (2.0 * shape - 1.0) * LOG_2 + maths.log_beta(shape, shape)
            log_volume += (size - 1.0 - column) * each
        unit = all_of([absolute(one - 1.0) <= _ROUNDING for one in x.entries[:: size + 1]])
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
        check_length(min(size * comb(trials + size - 1, min(trials, size - 1, 60)), 2**63))
        return [(counts, self.log_density(Tensor(counts))) for counts in _splits(trials, size)]


def _splits(trials: int, size: int) -> Iterator[list[float]]:
    """Every list of counts with this sum, from the one that puts all in the first place."""
    if size == 1 or not trials:
        yield [float(trials)] + [0.0] * (size - 1)
        return
    for first in range(trials, -1, -1):
        for rest in _splits(trials - first, size - 1):
            yield [float(first), *rest]
