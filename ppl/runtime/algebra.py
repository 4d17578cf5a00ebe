"""Arithmetic on tensors: with numpy where they are large and known, as single nodes of a graph
where they are large and being traced, and else entry by entry.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain
from math import prod
from typing import Any

from ppl.errors import Error
from ppl.maths import linear, whole
from ppl.maths.functions import exp, log_sum_exp
from ppl.maths.symbolic import Formula, Real
from ppl.maths.whole import Sizes
from ppl.runtime.engine import ON_MACHINE
from ppl.runtime.tensor import SMALL, SMALL_SIDE_ON_MACHINE, Tensor
from ppl.runtime.values import check_length

# Takes the numpy module, so that nothing imports it sooner, and then arrays or floats.
Vectorised = Callable[..., Any]
# Each is recorded by itself, at a few hundred bytes.
MOST_SYMBOLIC_PRODUCTS = 4_000_000
# Up to these sizes, tracing each entry takes less time than loading LAPACK, and runs faster.
SMALL_SIDE, FEW_PRODUCTS = 12, 4_000


def with_numpy(function: Vectorised, *operands: Tensor | float) -> Any:
    """A tensor or a float. Overflow and the like give their IEEE results in silence."""
    import numpy as np

    with np.errstate(all="ignore"):
        result = function(np, *[x.array if isinstance(x, Tensor) else x for x in operands])
    return Tensor.of(result.astype(float, copy=False)) if np.ndim(result) else float(result)


def all_bulky(*operands: Tensor | Real) -> bool:
    return all(x.bulky if isinstance(x, Tensor) else type(x) is float for x in operands)


def packed(*operands: Tensor | Real) -> list[Real] | None:
    """Each tensor as one symbolic value, or None if they are known or their symbols cannot be."""
    if ON_MACHINE:
        return None
    tensors = [x for x in operands if isinstance(x, Tensor)]
    numbers = [x for x in operands if not isinstance(x, Tensor)]
    symbols = chain(
        numbers, *[x.entries if x.packed is None else [x.packed] for x in tensors if not x.known]
    )
    packer = next((x for x in symbols if isinstance(x, Formula)), None)
    if packer is None or packer.pack(numbers or [0.0]) is None:
        return None
    for tensor in tensors:
        if tensor.packed is None and not tensor.known:
            tensor.packed = packer.pack(tensor.entries)
            if tensor.packed is None:
                return None
    return [
        x if not isinstance(x, Tensor) else packer.pack(x.array.ravel()) if x.known else x.packed
        for x in operands
    ]


def is_large_square(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 and shape[0] == shape[1] > SMALL_SIDE


def _is_packed(*operands: Tensor | Real) -> bool:
    return any(isinstance(x, Tensor) and x.packed is not None for x in operands)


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
    # A long vector is not packed into one node, so that moving one entry does not rerun them all.
    if (is_large_square(shape) or _is_packed(*operands)) and (wholes := packed(*operands)):
        return Tensor.of_packed(scalar(*wholes), shape)
    columns = [x.entries if isinstance(x, Tensor) else [x] * prod(shape) for x in operands]
    return Tensor(list(map(scalar, columns[0], *columns[1:])), shape)


def total(tensor: Tensor) -> Real:
    if tensor.bulky:
        return with_numpy(lambda np, x: x.sum(), tensor)
    if _is_packed(tensor):
        return inner(tensor, Tensor([1.0] * tensor.size))
    return linear.total(tensor.entries)


def inner(a: Tensor, b: Tensor) -> Real:
    """The sum of the products of the entries."""
    if not _is_packed(a, b):
        return linear.inner(a.entries, b.entries)
    return dot(a.reshaped((1, a.size)), b.reshaped((b.size, 1))).entries[0]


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


def entries_at(tensor: Tensor, positions: Sequence[int]) -> Tensor:
    if tensor.packed is None:
        entries = tensor.entries
        return Tensor([entries[place] for place in positions])
    import numpy as np

    return Tensor.of_packed(tensor.packed.take(np.array(positions)), (len(positions), 1))


def transpose(matrix: Tensor) -> Tensor:
    if matrix.bulky:
        return Tensor.of(matrix.array.T)
    height, width = matrix.shape
    if 1 in matrix.shape:
        return matrix.reshaped((width, height))
    if matrix.packed is not None:
        import numpy as np

        positions = np.arange(matrix.size).reshape(matrix.shape).T.ravel()
        return Tensor.of_packed(matrix.packed.take(positions), (width, height))
    return Tensor([x for j in range(width) for x in matrix.entries[j::width]], (width, height))


def dot(left: Tensor, right: Tensor) -> Tensor:
    shape = left.shape[0], right.shape[1]
    check_length(shape[0] * shape[1])
    most = SMALL_SIDE_ON_MACHINE**3 if ON_MACHINE else SMALL
    if not 0 < left.size * shape[1] <= most and left.known and right.known:
        return with_numpy(lambda np, a, b: a @ b, left, right)
    large = left.size * shape[1] > FEW_PRODUCTS or _is_packed(left, right)
    if large and (wholes := packed(left, right)):
        sizes = Sizes(shape[0] * shape[1], shape[0], left.shape[1], shape[1])
        return Tensor.of_packed(whole.PRODUCT(sizes, *wholes), shape)
    if left.size * shape[1] > MOST_SYMBOLIC_PRODUCTS:
        raise Error(
            f"a product of tensors that is being differentiated can take "
            f"{MOST_SYMBOLIC_PRODUCTS:,} multiplications, but this takes {left.size * shape[1]:,}"
        )
    return Tensor.of_rows(linear.product(left.rows(), right.rows())).reshaped(shape)


def packed_system(matrix: Tensor, *others: Tensor) -> list[Real] | None:
    """`packed`, for a square matrix that is worth handing to LAPACK."""
    return packed(matrix, *others) if is_large_square(matrix.shape) else None


def cholesky(matrix: Tensor) -> Tensor:
    """The result is not finite if the matrix is not positive definite."""
    if matrix.bulky:
        return _with_lapack("cholesky", matrix)
    if wholes := packed_system(matrix):
        return Tensor.of_packed(
            whole.CHOLESKY(Sizes(matrix.size, *matrix.shape), *wholes), matrix.shape
        )
    return Tensor.of_rows(linear.cholesky(matrix.rows()))


def inverse(matrix: Tensor) -> Tensor:
    if matrix.bulky:
        return _with_lapack("inv", matrix)
    return solve(matrix, Tensor.of_rows(linear.identity(matrix.shape[0])))


def solve(matrix: Tensor, targets: Tensor) -> Tensor:
    """The X with matrix X = targets. It is not finite if the matrix is singular."""
    if matrix.bulky:
        return (
            _with_lapack("solve", matrix, targets)
            if targets.known
            else dot(inverse(matrix), targets)
        )
    if wholes := packed_system(matrix, sides := transpose(targets)):
        side = matrix.shape[0]
        sizes = Sizes(targets.size, side, side, targets.shape[1])
        solved = whole.SOLVE(sizes, wholes[0], _lu(wholes[0], side), wholes[1])
        return transpose(Tensor.of_packed(solved, sides.shape))
    return Tensor.of_rows(linear.solve(matrix.rows(), targets.rows())).reshaped(targets.shape)


def determinant(matrix: Tensor) -> Real:
    if matrix.bulky:
        return with_numpy(lambda np, x: np.linalg.det(x), matrix)
    if wholes := packed_system(matrix):
        side = matrix.shape[0]
        return whole.DETERMINANT(
            Sizes(1, side, side, side), *wholes, _lu(wholes[0], side)
        ).unpack()[0]
    return linear.determinant(matrix.rows())


def _lu(matrix: Real, side: int) -> Real:
    return whole.LU(Sizes(side * side + side, side, side), matrix)


def _with_lapack(name: str, *operands: Tensor) -> Tensor:
    """The result has the shape of the last operand, and is NaN if there is none."""
    import numpy as np

    with suppress(np.linalg.LinAlgError):
        return with_numpy(lambda np, *arrays: getattr(np.linalg, name)(*arrays), *operands)
    return Tensor.of(np.full(operands[-1].shape, np.nan))
