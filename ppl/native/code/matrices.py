"""Kernels for operations on whole matrices, and for their derivatives, on LAPACK and BLAS.

Our matrices lie row after row and LAPACK's column after column, so it sees each one transposed.
Its arguments are all pointers, here into a statement's `cells` and `numbers`. Every kernel has the
signature of a loop: `v` holds the values, `g` the adjoints, and the result is at `slot`.
"""

from __future__ import annotations

from math import log, sqrt

from ppl.maths.whole import ROUNDING
from ppl.native.code.kernel import Floats, Ints, invoke, kernel
from ppl.native.code.tape import NAN

# The cells: sizes, each argument's slot and whether it wants a derivative, letters, and routines.
ROWS, INNER, COLUMNS, UNIT, KIND, FIRST, SECOND, THIRD, WANTS_FIRST, WANTS_SECOND = range(10)
LETTERS = "NTLRU"
PLAIN, TRANSPOSED, LEFT, RIGHT, UPPER = range(10, 15)
ROUTINES = ("dgemm", "dgemv", "dtrsm", "dtrmm", "dpotrf", "dpotri", "dgetrf", "dgetrs", "dlaswp")
GEMM, GEMV, TRSM, TRMM, POTRF, POTRI, GETRF, GETRS, LASWP = range(15, 24)
# BLAS takes its factors by address, so these are kept in memory.
NUMBERS = (0.0, 1.0, -1.0)
ZERO, ONE, MINUS_ONE = range(3)
# What a system's matrix is.
GENERAL, DEFINITE, LOWER = range(3)


@kernel
def fill(into: Floats, value: float, count: int) -> None:
    for i in range(count):
        into[i] = value


@kernel
def copy_entries(into: Floats, source: Floats, count: int) -> None:
    for i in range(count):
        into[i] = source[i]


@kernel
def is_zero(entries: Floats, count: int) -> bool:
    found = 0
    for i in range(count):
        found += entries[i] != 0.0
    return found == 0


@kernel
def triangular(
    routine: int,
    side: int,
    how: int,
    cells: Ints,
    numbers: Floats,
    lower: Floats,
    x: Floats,
    columns: int,
) -> None:
    """Multiplies x by a triangular matrix or by its inverse. `columns` is a cell."""
    n, form = cells[ROWS:], cells[UPPER:]
    invoke(
        cells[routine],
        cells[side:],
        form,
        cells[how:],
        cells[PLAIN:],
        n,
        cells[columns:],
        numbers[ONE:],
        lower,
        n,
        x,
        n,
    )


@kernel
def product(v: Floats, g: Floats, cells: Ints, numbers: Floats, slot: int) -> float:
    m, k, n, unit, plain = cells[ROWS:], cells[INNER:], cells[COLUMNS:], cells[UNIT:], cells[PLAIN:]
    a, b, one, zero = v[cells[FIRST] :], v[cells[SECOND] :], numbers[ONE:], numbers[ZERO:]
    if n[0] == 1:
        fill(v[slot:], 0.0, m[0])
        invoke(cells[GEMV], cells[TRANSPOSED:], k, m, one, a, k, b, unit, one, v[slot:], unit)
    else:
        invoke(cells[GEMM], plain, plain, n, m, k, one, b, n, a, k, zero, v[slot:], n)
    return 0.0


@kernel
def product_backward(v: Floats, g: Floats, cells: Ints, numbers: Floats, slot: int) -> float:
    """For C = A B: dA = dC B', and dB = A' dC."""
    m, k, n, unit, one = cells[ROWS:], cells[INNER:], cells[COLUMNS:], cells[UNIT:], numbers[ONE:]
    first, second, plain, turned = cells[FIRST], cells[SECOND], cells[PLAIN:], cells[TRANSPOSED:]
    if cells[WANTS_FIRST]:
        invoke(
            cells[GEMM], turned, plain, k, m, n, one, v[second:], n, g[slot:], n, one, g[first:], k
        )
    if cells[WANTS_SECOND] and n[0] == 1:
        invoke(cells[GEMV], plain, k, m, one, v[first:], k, g[slot:], unit, one, g[second:], unit)
    elif cells[WANTS_SECOND]:
        invoke(
            cells[GEMM], plain, turned, n, k, m, one, g[slot:], n, v[first:], k, one, g[second:], n
        )
    fill(g[slot:], 0.0, m[0] * n[0])
    return 0.0


@kernel
def cholesky(v: Floats, g: Floats, cells: Ints, numbers: Floats, slot: int) -> float:
    n, a, lower = cells[ROWS], v[cells[FIRST] :], v[slot:]
    for i in range(n):
        copy_entries(lower[i * n :], a[i * n :], i + 1)
        fill(lower[i * n + i + 1 :], 0.0, n - i - 1)
    # LAPACK's status is an integer, which as a float is 0 only if it is 0.
    lower[n * n] = 0.0
    invoke(cells[POTRF], cells[UPPER:], cells[ROWS:], lower, cells[ROWS:], lower[n * n :])
    if lower[n * n] != 0.0:
        fill(lower, NAN, n * n)
    return 0.0


@kernel
def keep_lower_half(x: Floats, n: int, share_of_diagonal: float) -> None:
    for i in range(n):
        x[i * n + i] *= share_of_diagonal
        fill(x[i * n + i + 1 :], 0.0, n - i - 1)


@kernel
def cholesky_backward(v: Floats, g: Floats, cells: Ints, numbers: Floats, slot: int) -> float:
    """dA = h(S + S') for S = inv(L') h(L' dL) inv(L), where h keeps the lower half.

    This is from Murray, "Differentiation of the Cholesky decomposition" (2016).
    """
    n, lower, x, da = cells[ROWS], v[slot:], g[slot:], g[cells[FIRST] :]
    if is_zero(x, n * n):
        return 0.0
    keep_lower_half(x, n, 1.0)
    triangular(TRMM, RIGHT, TRANSPOSED, cells, numbers, lower, x, ROWS)
    keep_lower_half(x, n, 0.5)
    triangular(TRSM, RIGHT, TRANSPOSED, cells, numbers, lower, x, ROWS)
    triangular(TRSM, LEFT, PLAIN, cells, numbers, lower, x, ROWS)
    for i in range(n):
        for j in range(i):
            da[i * n + j] += x[i * n + j] + x[j * n + i]
        da[i * n + i] += x[i * n + i]
    fill(x, 0.0, n * n)
    return 0.0


@kernel
def log_determinant(v: Floats, g: Floats, cells: Ints, numbers: Floats, slot: int) -> float:
    n, a, lower, scales = cells[ROWS], v[cells[FIRST] :], v[cells[SECOND] :], v[slot + 1 :]
    total, uneven = 0.0, 0
    for i in range(n):
        total += 2.0 * log(lower[i * n + i])
        scales[i] = sqrt(ROUNDING * a[i * n + i])
        for j in range(i):
            uneven += not abs(a[i * n + j] - a[j * n + i]) <= scales[i] * scales[j]
    v[slot] = NAN if uneven else total
    return 0.0


@kernel
def log_determinant_backward(
    v: Floats, g: Floats, cells: Ints, numbers: Floats, slot: int
) -> float:
    """dA = inv(A), with both halves folded into the lower one."""
    n, inverse, da, adjoint = cells[ROWS], v[slot + 1 :], g[cells[FIRST] :], g[slot]
    g[slot] = 0.0
    if adjoint != 0.0:
        copy_entries(inverse, v[cells[SECOND] :], n * n)
        invoke(cells[POTRI], cells[UPPER:], cells[ROWS:], inverse, cells[ROWS:], inverse[n * n :])
        for i in range(n):
            for j in range(i * n, i * n + i):
                da[j] += 2.0 * adjoint * inverse[j]
            da[i * n + i] += adjoint * inverse[i * n + i]
    return 0.0


@kernel
def lu(v: Floats, g: Floats, cells: Ints, numbers: Floats, slot: int) -> float:
    n, size, factors = cells[ROWS], cells[ROWS:], v[slot:]
    copy_entries(factors, v[cells[FIRST] :], n * n)
    invoke(cells[GETRF], size, size, factors, size, factors[n * n :], factors[n * n + n :])
    return 0.0


@kernel
def nothing(v: Floats, g: Floats, cells: Ints, numbers: Floats, slot: int) -> float:
    return 0.0


@kernel
def determinant(v: Floats, g: Floats, cells: Ints, numbers: Floats, slot: int) -> float:
    """The product of the pivots, with a change of sign for each swap that undoes their order."""
    n, factors, order, unit = cells[ROWS], v[cells[SECOND] :], v[slot + 1 :], cells[UNIT:]
    result = 1.0
    for i in range(n):
        order[i] = i
        result *= factors[i * n + i]
    invoke(cells[LASWP], unit, order, cells[ROWS:], unit, cells[ROWS:], factors[n * n :], unit)
    for i in range(n):
        while order[i] != i:
            j = int(order[i])
            order[i], order[j], result = order[j], j, -result
    v[slot] = result
    return 0.0


@kernel
def determinant_backward(v: Floats, g: Floats, cells: Ints, numbers: Floats, slot: int) -> float:
    """dA = det(A) inv(A')"""
    n, x, da = cells[ROWS], v[slot + 1 :], g[cells[FIRST] :]
    if g[slot] != 0.0:
        fill(x, 0.0, n * n)
        for i in range(n):
            x[i * n + i] = g[slot] * v[slot]
        divide_by_matrix(v, cells, numbers, x, False)
        for i in range(n * n):
            da[i] += x[i]
    g[slot] = 0.0
    return 0.0


@kernel
def divide_by_matrix(v: Floats, cells: Ints, numbers: Floats, x: Floats, transposed: bool) -> None:
    """Replaces each row b of x by inv(A) b, or by inv(A') b. It also writes the place after x."""
    kind, factors, n, m = cells[KIND], v[cells[SECOND] :], cells[ROWS:], cells[COLUMNS:]
    if kind == GENERAL:
        how, pivots = cells[PLAIN if transposed else TRANSPOSED :], factors[n[0] * n[0] :]
        invoke(cells[GETRS], how, n, m, factors, n, pivots, x, n, x[n[0] * m[0] :])
        return
    if kind == DEFINITE or not transposed:
        triangular(TRSM, LEFT, TRANSPOSED, cells, numbers, factors, x, COLUMNS)
    if kind == DEFINITE or transposed:
        triangular(TRSM, LEFT, PLAIN, cells, numbers, factors, x, COLUMNS)


@kernel
def solve(v: Floats, g: Floats, cells: Ints, numbers: Floats, slot: int) -> float:
    copy_entries(v[slot:], v[cells[THIRD] :], cells[ROWS] * cells[COLUMNS])
    divide_by_matrix(v, cells, numbers, v[slot:], False)
    return 0.0


@kernel
def solve_backward(v: Floats, g: Floats, cells: Ints, numbers: Floats, slot: int) -> float:
    """For x = inv(A) b: db = inv(A') dx, and dA = -db x'."""
    n, m, x, db = cells[ROWS:], cells[COLUMNS:], g[slot:], g[cells[THIRD] :]
    if is_zero(x, n[0] * m[0]):
        return 0.0
    divide_by_matrix(v, cells, numbers, x, True)
    for i in range(n[0] * m[0]):
        db[i] += x[i]
    if cells[WANTS_FIRST]:
        plain, turned, da = cells[PLAIN:], cells[TRANSPOSED:], g[cells[FIRST] :]
        invoke(
            cells[GEMM],
            plain,
            turned,
            n,
            n,
            m,
            numbers[MINUS_ONE:],
            v[slot:],
            n,
            x,
            n,
            numbers[ONE:],
            da,
            n,
        )
    fill(x, 0.0, n[0] * m[0])
    return 0.0


ENTRIES = [
    *(product, product_backward, cholesky, cholesky_backward, lu, nothing, solve, solve_backward),
    *(determinant, determinant_backward, log_determinant, log_determinant_backward),
]
