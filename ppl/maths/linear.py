"""Linear algebra in plain arithmetic on lists of rows, for graphs and gradients to go through."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import add

from ppl.maths.functions import absolute, divide, equal, sqrt, where
from ppl.maths.symbolic import Real

Rows = list[list[Real]]


def total(terms: Sequence[Real]) -> Real:
    return reduce(add, terms) if terms else 0.0


def inner(xs: Iterable[Real], ys: Iterable[Real]) -> Real:
    """The sum of products, as far as the shorter list goes.

    A known zero drops a symbolic term, which keeps the graphs of triangular matrices small.
    """
    return total(
        [x * y for x, y in zip(xs, ys, strict=False) if type(x) is type(y) or 0.0 not in (x, y)]
    )


def identity(size: int) -> Rows:
    return [[0.0] * i + [1.0] + [0.0] * (size - i - 1) for i in range(size)]


def product(left: Rows, right: Rows) -> Rows:
    columns = list(zip(*right, strict=True))
    return [[inner(row, column) for column in columns] for row in left]


def cholesky(matrix: Rows) -> Rows:
    """The lower triangular L with L L' = matrix.

    Its diagonal is above zero exactly when the matrix is positive definite.
    """
    lower: Rows = []
    for i, given in enumerate(matrix):
        row = solve_lower(lower, given[:i])
        lower.append([*row, sqrt(given[i] - inner(row, row)), *[0.0] * (len(matrix) - i - 1)])
    return lower


def solve_lower(lower: Rows, target: Sequence[Real]) -> list[Real]:
    """The x with lower x = target."""
    found: list[Real] = []
    for i, (row, wanted) in enumerate(zip(lower, target, strict=True)):
        found.append(divide(wanted - inner(row, found), row[i]))
    return found


def _eliminate(rows: Rows) -> tuple[Rows, Real]:
    """Rows that are upper triangular in their first columns, and the sign of the swaps made.

    Each pivot is the largest on offer. Swaps are selections, since the sizes may be symbolic.
    """
    rows, sign = list(rows), 1.0
    for k in range(len(rows)):
        for i in range(k + 1, len(rows)):
            swap = absolute(rows[i][k]) > absolute(rows[k][k])
            if swap is not False:
                pairs = list(zip(rows[k][k:], rows[i][k:], strict=True))
                rows[k] = [0.0] * k + [where(swap, y, x) for x, y in pairs]
                rows[i] = [0.0] * k + [where(swap, x, y) for x, y in pairs]
                sign = where(swap, -sign, sign)
        # A zero pivot has only zeros below it, so there is nothing to subtract.
        pivot = where(equal(rows[k][k], 0.0), 1.0, rows[k][k])
        for i in range(k + 1, len(rows)):
            share = rows[i][k] / pivot
            pairs = list(zip(rows[i][k + 1 :], rows[k][k + 1 :], strict=True))
            rows[i] = [0.0] * (k + 1) + [x - share * y for x, y in pairs]
    return rows, sign


def determinant(matrix: Rows) -> Real:
    upper, result = _eliminate(matrix)
    for i, row in enumerate(upper):
        result = result * row[i]
    return result


def solve(matrix: Rows, targets: Rows) -> Rows:
    """The X with matrix X = targets. It is not finite if the matrix is singular."""
    size = len(matrix)
    rows, _ = _eliminate([[*row, *target] for row, target in zip(matrix, targets, strict=True)])
    # Read backwards, an upper triangle is a lower one.
    lower = [row[size - 1 :: -1] for row in reversed(rows)]
    columns = zip(*[row[size:] for row in reversed(rows)], strict=True)
    solved = [solve_lower(lower, column)[::-1] for column in columns]
    return [list(row) for row in zip(*solved, strict=True)]


def inverse(matrix: Rows) -> Rows:
    return solve(matrix, identity(len(matrix)))
