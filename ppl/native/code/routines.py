"""Sets up the call of a kernel for each operation on whole matrices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ppl.maths import whole
from ppl.maths.symbolic import Op
from ppl.maths.whole import Sizes
from ppl.native.code import jit, matrices
from ppl.native.code.launch import address_of

# LAPACK does about this many multiplications in the time of a plain statement.
PRODUCTS_PER_STATEMENT = 100


class _Kernels(NamedTuple):
    forward: Callable[..., float]
    backward: Callable[..., float]
    kind: int = matrices.GENERAL


_KERNELS: dict[Op, _Kernels] = {
    whole.PRODUCT: _Kernels(matrices.product, matrices.product_backward),
    whole.CHOLESKY: _Kernels(matrices.cholesky, matrices.cholesky_backward),
    whole.LU: _Kernels(matrices.lu, matrices.nothing),
    whole.DETERMINANT: _Kernels(matrices.determinant, matrices.determinant_backward),
    whole.LOG_DETERMINANT: _Kernels(matrices.log_determinant, matrices.log_determinant_backward),
    whole.SOLVE: _Kernels(matrices.solve, matrices.solve_backward),
    whole.SOLVE_DEFINITE: _Kernels(matrices.solve, matrices.solve_backward, matrices.DEFINITE),
    whole.SOLVE_LOWER: _Kernels(matrices.solve, matrices.solve_backward, matrices.LOWER),
}


class MatrixCall:
    """`slots` are where the arguments start, and `active` says which of them want derivatives."""

    def __init__(self, op: Op, sizes: Sizes, slots: Sequence[int], active: Sequence[bool]) -> None:
        self._kernels = _KERNELS[op]
        repeats = sizes.rows if op in (whole.CHOLESKY, whole.LU) else sizes.columns
        self.cost = 10 + sizes.rows * sizes.inner * repeats / PRODUCTS_PER_STATEMENT
        cells = [*sizes[1:], 1, self._kernels.kind, *[*slots, 0, 0][:3], *[*active, 0][:2]]
        self.operands = np.array([*cells, *map(ord, matrices.LETTERS), *_routines()])
        self.constants = np.array(matrices.NUMBERS)

    def code(self, backward: bool) -> int:
        return address_of(self._kernels.backward if backward else self._kernels.forward)


@cache
def _routines() -> list[int]:
    from scipy.linalg import cython_blas, cython_lapack

    capsules = vars(cython_blas)["__pyx_capi__"] | vars(cython_lapack)["__pyx_capi__"]
    return [jit.capsule_contents(capsules[name])[1] for name in matrices.ROUTINES]
