"""Operations on a tensor as a whole."""

from __future__ import annotations

from functools import reduce
from math import inf

from ppl.errors import Error
from ppl.library.arguments import numbers_in, typed
from ppl.library.registry import builtin, computed
from ppl.library.webppl.tensors.arguments import require_matrix, require_tensor
from ppl.maths import Real, Truth
from ppl.maths.functions import equal, maximum, minimum, negation
from ppl.runtime import algebra
from ppl.runtime.run import builtin_named
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value, check_length, mismatch, require_count


@builtin("T.dot", "Tensor#dot")
def dot(a: Value, b: Value) -> Tensor:
    """The matrix product."""
    left, right = require_matrix(a, "T.dot"), require_matrix(b, "T.dot")
    if left.shape[1] != right.shape[0]:
        raise Error(
            "T.dot needs as many columns on the left as rows on the right, "
            f"but got dims {list(left.shape)} and {list(right.shape)}",
            hint="T.transpose swaps rows and columns",
        )
    return algebra.dot(left, right)


@builtin("T.transpose", "Tensor#transpose")
def transpose(m: Value) -> Tensor:
    """The matrix with its rows as columns."""
    return algebra.transpose(require_matrix(m, "T.transpose"))


def _diagonal(entries: list[Real]) -> Tensor:
    size = len(entries)
    square = [0.0] * check_length(size * size)
    for i, entry in enumerate(entries):
        square[i * (size + 1)] = entry
    return Tensor(square, (size, size))


@builtin("T.diagonal", "Tensor#diagonal")
def diagonal(v: Value) -> Tensor:
    """The square matrix with a vector on its diagonal, and zeros elsewhere."""
    if require_tensor(v, "T.diagonal").shape[1:] not in ((), (1,)):
        raise mismatch("T.diagonal", "a vector", v)
    return _diagonal(v.entries)


@builtin("idMatrix")
def identity(n: Value) -> Tensor:
    """The `n` by `n` identity matrix."""
    return _diagonal([1.0] * require_count(n, "idMatrix"))


@builtin("Tensor#tril")
def lower_triangle(m: Tensor) -> Tensor:
    """The matrix with zeros above its diagonal."""
    rows = require_matrix(m, "tril", square=True).rows()
    return Tensor.of_rows([[*row[:i], *[0.0] * (len(row) - i)] for i, row in enumerate(rows, 1)])


@builtin("T.inverse", "Tensor#inverse")
def inverse(m: Value) -> Tensor:
    """The inverse of a square matrix. It is not finite if the matrix is singular."""
    return algebra.inverse(require_matrix(m, "T.inverse", square=True))


@builtin("T.solve", "Tensor#solve")
def solve(a: Value, b: Value) -> Tensor:
    """The `x` for which `T.dot(a, x)` is `b`. It is not finite if `a` is singular."""
    matrix, targets = require_matrix(a, "T.solve", square=True), require_matrix(b, "T.solve")
    if matrix.shape[0] != targets.shape[0]:
        raise Error(
            "T.solve needs as many rows in b as in a, "
            f"but got dims {list(matrix.shape)} and {list(targets.shape)}"
        )
    return algebra.solve(matrix, targets)


@builtin("T.determinant", "Tensor#determinant")
def determinant(m: Value) -> Real:
    """The determinant of a square matrix."""
    return algebra.determinant(require_matrix(m, "T.determinant", square=True))


@builtin("T.cholesky", "Tensor#cholesky")
def cholesky(m: Value) -> Tensor:
    """The lower triangular L for which L times its transpose is `m`, a positive definite matrix."""
    return algebra.cholesky(require_matrix(m, "T.cholesky", square=True))


@builtin("softmax", "T.softmax", "Tensor#softmax")
def softmax(t: Value) -> Tensor | list[Real]:
    """The exponentials of the entries of a tensor or an array, scaled to sum to 1."""
    if type(typed(t)) is list:
        return list(algebra.softmax(Tensor(numbers_in(t))).entries) if t else []
    return algebra.softmax(require_tensor(t, "softmax"))


@builtin("squishToProbSimplex")
def squish(v: Value) -> Tensor:
    """The softmax of a vector with a 0 added at its end."""
    return algebra.softmax(Tensor([*require_tensor(v, "squishToProbSimplex").entries, 0.0]))


@builtin("T.sumreduce", "Tensor#sumreduce")
def sum_reduce(t: Value) -> Real:
    """The sum of the entries."""
    return algebra.total(require_tensor(t, "T.sumreduce"))


@builtin("T.minreduce", "Tensor#minreduce")
def min_reduce(t: Value) -> Real:
    """The smallest entry."""
    return reduce(minimum, require_tensor(t, "T.minreduce").entries, inf)


@builtin("T.maxreduce", "Tensor#maxreduce")
def max_reduce(t: Value) -> Real:
    """The largest entry."""
    return reduce(maximum, require_tensor(t, "T.maxreduce").entries, -inf)


def _are_nonzero(t: Value, who: str) -> list[Truth]:
    return [negation(equal(x, 0.0)) for x in require_tensor(t, who).entries]


@builtin("T.allreduce", "Tensor#allreduce")
def all_reduce(t: Value) -> Truth:
    """Whether no entry is 0."""
    return reduce(lambda a, b: a & b, _are_nonzero(t, "T.allreduce"), True)


@builtin("T.anyreduce", "Tensor#anyreduce")
def any_reduce(t: Value) -> Truth:
    """Whether some entry is not 0."""
    return reduce(lambda a, b: a | b, _are_nonzero(t, "T.anyreduce"), False)


@computed("ad.tensor")
def by_other_name() -> dict[str, Value]:
    """The same as `T`."""
    return builtin_named("T")(None)
