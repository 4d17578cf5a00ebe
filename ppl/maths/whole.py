"""Operations on whole matrices, each of which is one node of a graph.

The first argument of each gives its sizes, and the rest are packed row after row. Their values and
derivatives are computed in `ppl.native.code.matrices`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ppl.maths.symbolic import Op

# How far rounding may take a matrix from symmetry, or a correlation of 1 from 1.
ROUNDING = 1e-8


class Sizes(NamedTuple):
    """`width` is how many numbers come out. The first matrix is `rows` by `inner`."""

    width: int
    rows: int
    inner: int
    # Of the second matrix in a product, and the number of right-hand sides in a system.
    columns: int = 1


class WholeOp(Op):
    """`slots_needed(sizes)` counts the results, and the working room that follows them."""

    def __init__(
        self, name: str, slots_needed: Callable[[Any], int] = lambda sizes: sizes.width + 1
    ) -> None:
        super().__init__(name, NotImplemented)
        self.slots_needed = slots_needed


def _with_inverse(sizes: Sizes) -> int:
    return sizes.rows**2 + 2


PRODUCT = WholeOp("product")
# The lower triangular factor, and the LU factors followed by their pivots.
CHOLESKY, LU = WholeOp("cholesky"), WholeOp("lu")
# These take a matrix and then its factors. Their derivatives go straight to the matrix, which is
# much cheaper than going back through the factorisation.
# The log determinant is NaN unless the matrix is symmetric and positive definite.
DETERMINANT = WholeOp("determinant", _with_inverse)
LOG_DETERMINANT = WholeOp("log_determinant", _with_inverse)
# A third argument has a right-hand side in each row, and so has the result. A lower triangular
# matrix is its own factor.
SOLVE, SOLVE_DEFINITE, SOLVE_LOWER = map(WholeOp, ("solve", "solve_definite", "solve_lower"))
