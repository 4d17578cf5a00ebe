"""Arithmetic on tensors: with numpy where they are large and known, and else entry by entry."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from itertools import repeat
from typing import Any

from ppl.errors import Error
from ppl.maths import linear
from ppl.maths.functions import exp, log_sum_exp
from ppl.maths.symbolic import Real
from ppl.runtime.tensor import SMALL, Tensor
from ppl.runtime.values import check_length

# Takes the numpy module, so that nothing imports it sooner, and then arrays or floats.
Vectorised = Callable[..., Any]
# Each is recorded by itself, at a few hundred bytes.
MOST_SYMBOLIC_PRODUCTS = 4_000_000


def with_numpy(function: Vectorised, *operands: Tensor | float) -> Any:
    """A tensor or a float. Overflow and the like give their IEEE results in silence."""
    import numpy as np

    with np.errstate(all="ignore"):
        result = function(np, *[x.array if isinstance(x, Tensor) else x for x in operands])
    return Tensor.of(result.astype(float, copy=False)) if np.ndim(result) else float(result)


def all_bulky(*operands: Tensor | Real) -> bool:
    return all(x.bulky if isinstance(x, Tensor) else type(x) is float for x in operands)


def elementwise(
    scalar: Callable[..., Real], vectorised: Vectorised | None, *operands: Tensor | Real
) -> Tensor | Real:
    """A function of numbers and of tensors of one size, in the shape of the first tensor."""
    shape = next((x.shape for x in operands if isinstance(x, Tensor)), None)
    if shape is None:
        return scalar(*operands)
    if vectorised is not None and all_bulky(*operands):
        alike = [x.reshaped(shape) if isinstance(x, Tensor) else x for x in operands]
        return with_numpy(vectorised, *alike)
    columns = [x.entries if isinstance(x, Tensor) else repeat(x) for x in operands]
    return Tensor(list(map(scalar, *columns)), shape)


def total(tensor: Tensor) -> Real:
    if tensor.bulky:
        return with_numpy(lambda np, x: x.sum(), tensor)
    return linear.total(tensor.entries)


def softmax(tensor: Tensor) -> Tensor:
    if tensor.bulky:
        return with_numpy(lambda np, x: (w := np.exp(x - x.max())) / w.sum(), tensor)
    if not tensor.known:
        # One shift for all the entries, so that the log of an entry stays accurate.
        shift = log_sum_exp(tensor.entries)
        return Tensor([exp(x - shift) for x in tensor.entries], tensor.shape)
    top = max(tensor.entries, default=0.0)
    weights = [exp(x - top) for x in tensor.entries]
    whole = linear.total(weights)
    return Tensor([weight / whole for weight in weights], tensor.shape)


def transpose(matrix: Tensor) -> Tensor:
    if matrix.bulky:
        return Tensor.of(matrix.array.T)
    height, width = matrix.shape
    return Tensor([x for j in range(width) for x in matrix.entries[j::width]], (width, height))


def dot(left: Tensor, right: Tensor) -> Tensor:
    shape = left.shape[0], right.shape[1]
    check_length(shape[0] * shape[1])
    if not 0 < left.size * shape[1] <= SMALL and left.known and right.known:
        return with_numpy(lambda np, a, b: a @ b, left, right)
    if left.size * shape[1] > MOST_SYMBOLIC_PRODUCTS:
        raise Error(
            f"a product of tensors that is being differentiated can take "
            f"{MOST_SYMBOLIC_PRODUCTS:,} multiplications, but this takes {left.size * shape[1]:,}"
        )
    return Tensor.of_rows(linear.product(left.rows(), right.rows())).reshaped(shape)


def cholesky(matrix: Tensor) -> Tensor:
    return _factorise(matrix, "cholesky", linear.cholesky)


def inverse(matrix: Tensor) -> Tensor:
    return _factorise(matrix, "inv", linear.inverse)


def _factorise(matrix: Tensor, name: str, plainly: Callable[[linear.Rows], linear.Rows]) -> Tensor:
    """The result is not finite if the matrix has no such factor."""
    if not matrix.bulky:
        return Tensor.of_rows(plainly(matrix.rows()))
    import numpy as np

    with suppress(np.linalg.LinAlgError):
        return with_numpy(lambda np, x: getattr(np.linalg, name)(x), matrix)
    return Tensor.of(np.full(matrix.shape, np.nan))


def determinant(matrix: Tensor) -> Real:
    if matrix.bulky:
        return with_numpy(lambda np, x: np.linalg.det(x), matrix)
    return linear.determinant(matrix.rows())
