"""Kernel density estimates."""

from collections.abc import Sequence
from functools import cached_property
from math import inf
from typing import Annotated, Any

from ppl.distributions.base import Choose, Compound
from ppl.distributions.constraints import (
    FINITE,
    POSITIVE,
    REFUSED,
    AsTensor,
    Constraint,
    Omissible,
)
from ppl.distributions.continuous import Gaussian
from ppl.distributions.counts import RandomInteger
from ppl.distributions.independent import DiagCovGaussian
from ppl.distributions.ordered import Ordered
from ppl.distributions.supports import REALS
from ppl.maths import functions as maths
from ppl.maths.functions import LOG_SQRT_2PI, all_of, log, log_sum_exp
from ppl.maths.linear import total
from ppl.maths.special import Tails
from ppl.maths.symbolic import Real, Symbolic, Truth, Undecided
from ppl.maths.tables import lookup
from ppl.runtime.algebra import with_numpy
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value

_VECTOR = AsTensor("a vector", FINITE)


class _Points(Constraint):
    description = "an array of finite numbers, or of vectors of one length"

    def accept(self, value: Value) -> Value:
        if isinstance(value, Symbolic):
            raise Undecided(value)
        if type(value) is not list or not value:
            return REFUSED
        if not isinstance(value[0], Tensor):
            return REFUSED if REFUSED in map(FINITE.accept, value) else value
        fits = (isinstance(x, Tensor) and x.size == value[0].size for x in value)
        return value if all(fits) and REFUSED not in map(_VECTOR.accept, value) else REFUSED


class _Width(Constraint):
    description = "a number above 0, or a vector of them"

    def accept(self, value: Value) -> Value:
        rule = AsTensor("", POSITIVE) if isinstance(value, Tensor | list) else POSITIVE
        return rule.accept(value)

    def holds(self, value: Value) -> Truth:
        return all_of([POSITIVE.holds(x) for x in _as_entries(value)])


def _as_entries(value: Value) -> list[Real]:
    return value.entries if isinstance(value, Tensor) else [value]


class KDE(Ordered, Compound):
    """One of `data` plus Gaussian noise, whose standard deviation is `width`.

    Without a width it follows Silverman's rule, which suits data that are roughly Gaussian.
    """

    data: Annotated[Any, _Points()]
    width: Annotated[Any, Omissible(_Width())]
    requirement = "a width for each dimension of its data, or else data that vary"
    support = REALS

    def consistent(self) -> Truth:
        widths = self._widths
        return len(widths) == len(self._columns) and all_of([POSITIVE.holds(w) for w in widths])

    @property
    def has_tails(self) -> bool:
        return not isinstance(self.data[0], Tensor)

    @cached_property
    def _columns(self) -> list[Tensor]:
        return [Tensor(list(column)) for column in zip(*map(_as_entries, self.data), strict=True)]

    @cached_property
    def _widths(self) -> list[Real]:
        if self.width is not None:
            return _as_entries(self.width)
        size, count = len(self._columns), len(self.data)
        power = 1 / (size + 4)
        factor = (1.06 if self.has_tails else (4 / (size + 2)) ** power) * count**-power
        return [factor * maths.sqrt(_moments(column)[1]) for column in self._columns]

    def contents(self) -> list[Value]:
        return [self.data, self._pack(self._widths) if self.width is None else self.width]

    def _pack(self, entries: list[Real]) -> Value:
        return entries[0] if self.has_tails else Tensor(entries)

    def _kernel(self, centre: Value) -> Any:
        if self.has_tails:
            return Gaussian.unchecked(centre, self._widths[0])
        return DiagCovGaussian(centre, self._widths)

    def assemble(self, choose: Choose) -> Value:
        position = choose(RandomInteger(float(len(self.data))))
        centres = [lookup(column.entries, position) for column in self._columns]
        pairs = zip(centres, self._widths, strict=True)
        return self._pack([centre + width * choose(Gaussian(0.0, 1.0)) for centre, width in pairs])

    def _distances(self, value: Value) -> Any:
        """A numpy table of how many widths a point is from each datum, if all is known and many."""
        if not all(column.bulky for column in self._columns):
            return None
        point, widths = Tensor(_as_entries(value)), Tensor(self._widths)
        if not (point.known and widths.known and point.size == widths.size):
            return None
        pairs = zip(point.entries, self._columns, strict=True)
        return with_numpy(lambda np: np.array([x - c.array[:, 0] for x, c in pairs]) / widths.array)

    def score(self, value: Value) -> Real:
        distances = self._distances(value) if self.has_tails != isinstance(value, Tensor) else None
        if distances is None:
            return _log_mean_exp([self._kernel(centre).score(value) for centre in self.data])
        exponents = with_numpy(lambda np, z: np.fmax(-0.5 * (z * z).sum(axis=0), -inf), distances)
        return _log_mean_exp(exponents.entries) - sum(log(w) + LOG_SQRT_2PI for w in self._widths)

    log_density = score

    def log_likelihood(self, datum: Value) -> Real:
        self._kernel(self.data[0]).log_likelihood(datum)
        return self.score(datum)

    def inner_tails(self, x: Real) -> Tails:
        if (distances := self._distances(x)) is None:
            below, above = zip(
                *[self._kernel(centre).tails(x) for centre in self.data], strict=True
            )
        else:
            from scipy.special import log_ndtr

            below, above = (log_ndtr(side * distances.array[0]).tolist() for side in (1, -1))
        return _log_mean_exp(below), _log_mean_exp(above)

    def mean(self) -> Value:
        return self._pack([_moments(column)[0] for column in self._columns])

    def variance(self) -> Value:
        pairs = zip(self._columns, self._widths, strict=True)
        return self._pack([_moments(column)[1] + width * width for column, width in pairs])


def _moments(column: Tensor) -> tuple[Real, Real]:
    count = float(column.size)
    mean = total(column.entries) / count
    return mean, total([maths.square(x - mean) for x in column.entries]) / count


def _log_mean_exp(terms: Sequence[Real]) -> Real:
    return log_sum_exp(terms) - log(float(len(terms)))
