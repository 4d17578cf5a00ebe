"""Positive definite matrices by their Cholesky factors, which many observations can share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from math import inf
from typing import TypeVar

from ppl.maths import functions as maths
from ppl.maths import linear, whole
from ppl.maths.functions import absolute, all_of, equal, log
from ppl.maths.symbolic import Real, Truth
from ppl.maths.whole import ROUNDING, Sizes
from ppl.runtime import algebra
from ppl.runtime.tensor import Tensor

T = TypeVar("T")


class Factor:
    """A lower triangular L, which stands for L L'."""

    # Whether its log scale is a single operation, which is NaN unless the matrix is sound.
    is_whole = False

    def __init__(self, lower: Tensor) -> None:
        self.lower, self.side = lower, lower.shape[0]

    @cached_property
    def rows(self) -> linear.Rows:
        return self.lower.rows()

    def row(self, i: int) -> list[Real]:
        """As far as the diagonal."""
        start = i * self.side
        return algebra.entries_at(self.lower, range(start, start + i + 1)).entries

    @cached_property
    def scales(self) -> list[Real]:
        return algebra.entries_at(self.lower, range(0, self.lower.size, self.side + 1)).entries

    @cached_property
    def log_scale(self) -> Real:
        """Half the log determinant of L L'."""
        return linear.total([log(scale) for scale in self.scales])

    @cached_property
    def sound(self) -> Truth:
        return all_of([self._has_its_shape(), absolute(self.log_scale) < inf])

    def _has_its_shape(self) -> Truth:
        side, packed = self.side, self.lower.packed
        if side == 1 or (packed is not None and getattr(packed, "op", None) is whole.CHOLESKY):
            return True
        above = [place for i in range(side) for place in range(i * side + i + 1, (i + 1) * side)]
        sizes = algebra.elementwise(absolute, None, algebra.entries_at(self.lower, above))
        return equal(algebra.total(sizes), 0.0)

    def distance(self, offsets: Tensor) -> Real:
        """x' inv(L L') x"""
        if self.lower.bulky:
            z = algebra.dot(self._inverse, offsets)
        elif wholes := algebra.packed_system(self.lower, offsets):
            z = self._solved(whole.SOLVE_LOWER, wholes[0], *wholes)
        else:
            z = Tensor(linear.solve_lower(self.rows, offsets.entries))
        return algebra.inner(z, z)

    def _solved(self, op: whole.WholeOp, *wholes: Real) -> Tensor:
        return Tensor.of_packed(op(Sizes(self.side, self.side, self.side), *wholes), (self.side, 1))

    @cached_property
    def of_inverse(self) -> Factor:
        """The factor of inv(L L')."""
        return Factor(
            algebra.cholesky(algebra.dot(algebra.transpose(self._inverse), self._inverse))
        )

    @cached_property
    def _inverse(self) -> Tensor:
        return algebra.inverse(self.lower)


class Definite(Factor):
    """A matrix that should be symmetric and positive definite."""

    def __init__(self, matrix: Tensor) -> None:
        super().__init__(algebra.cholesky(matrix))
        # Not the tensor itself, which holds this: a cycle would keep a large matrix for longer.
        self._packed = matrix.packed if self.lower.packed is not None else None
        if self._packed is None:
            self._is_symmetric = _is_symmetric(matrix)
        else:
            sizes, self._is_symmetric = Sizes(1, self.side, self.side), True
            twice = whole.LOG_DETERMINANT(sizes, self._packed, self.lower.packed)
            self.log_scale, self.is_whole = 0.5 * twice.unpack()[0], True

    def _has_its_shape(self) -> Truth:
        return self._is_symmetric

    def distance(self, offsets: Tensor) -> Real:
        if self._packed is not None and (wholes := algebra.packed(self.lower, offsets)):
            return algebra.inner(offsets, self._solved(whole.SOLVE_DEFINITE, self._packed, *wholes))
        return super().distance(offsets)


def _is_symmetric(matrix: Tensor) -> Truth:
    if matrix.bulky:
        gap = algebra.with_numpy(
            lambda np, m: (np.abs(m - m.T) / np.outer(s := np.sqrt(np.diag(m)), s)).max(), matrix
        )
        return gap <= ROUNDING
    m = matrix.rows()
    scales = [maths.sqrt(row[i]) for i, row in enumerate(m)]
    unequal = [(i, j) for i in range(len(m)) for j in range(i) if m[i][j] != m[j][i]]
    return all_of(
        [absolute(m[i][j] - m[j][i]) <= ROUNDING * scales[i] * scales[j] for i, j in unequal]
    )


def _for_each_matrix(compute: Callable[[Tensor], T]) -> Callable[[Tensor], T]:
    """Keeps a result with its matrix."""

    def remembering(matrix: Tensor) -> T:
        if matrix.factors is None:
            matrix.factors = {}
        if compute not in matrix.factors:
            matrix.factors[compute] = compute(matrix)
        return matrix.factors[compute]

    return remembering


factored = _for_each_matrix(Definite)


@_for_each_matrix
def as_factor(lower: Tensor) -> Factor:
    return Factor(lower.reshaped(lower.shape))


@_for_each_matrix
def spread_out(cov: Tensor) -> tuple[Sequence[int], Factor]:
    """An order that takes the ends and then halves the gaps, and the factor in that order.

    Neighbours in a smooth process are nearly equal. From the first few of them in their own order,
    the rest would be extrapolated, which ties them tightly to the process's parameters.
    """
    side = cov.shape[0]
    if side <= 2:
        return range(side), factored(cov)
    order, gaps = [0, side - 1], [(0, side - 1)]
    for low, high in gaps:
        if high - low > 1:
            order.append(middle := (low + high) // 2)
            gaps += (low, middle), (middle, high)
    entries = algebra.entries_at(cov, [i * side + j for i in order for j in order])
    return order, Definite(entries.reshaped(cov.shape))
