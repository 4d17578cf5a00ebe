"""Gamma, Beta and Dirichlet densities for huge shapes, after Loader (2000).

The usual formulas subtract terms as large as the shape, and by 1e15 no digit is left.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf

from ppl.maths.functions import LOG_SQRT_2PI, absolute, divide, lgamma, log, where
from ppl.maths.linear import total
from ppl.maths.symbolic import Real

# Up to this shape the usual formulas are right to 1e-8.
HUGE_SHAPE = 1e6


def unless_huge(shape: Real, usual: Real, accurate: Callable[[], Real]) -> Real:
    """`accurate()` if the shape is huge, and otherwise `usual`.

    At the edge of the support only the usual form has a value, so it is used there too.
    """
    if (is_huge := shape > HUGE_SHAPE) is False:
        return usual
    density = accurate()
    return where(is_huge & (absolute(density) < inf), density, usual)


def gamma_kernel(shape: Real, x: Real, log_x: Real) -> Real:
    """shape * log(x) - x - lgamma(shape): the log density of the log of a standard Gamma draw."""
    r = divide(x - shape, shape)
    log1p_less_r = r * r * (-1 / 2 + r * (1 / 3 + r * (-1 / 4 + r * (1 / 5))))
    peak = 0.5 * log(shape) - LOG_SQRT_2PI - divide(1 / 12, shape)
    # Further out the result is itself so large that the rounding does not matter.
    is_near = (shape > HUGE_SHAPE) & (absolute(r) < 1e-3)
    return where(is_near, peak + shape * log1p_less_r, shape * log_x - x - lgamma(shape))


def dirichlet_kernel(shapes: Sequence[Real], shares: Sequence[Real], logs: Sequence[Real]) -> Real:
    """A Dirichlet's log density at `shares`, plus the sum of their `logs`."""
    whole = total(shapes)
    result = -gamma_kernel(whole, whole, log(whole))
    for shape, share, log_share in zip(shapes, shares, logs, strict=True):
        result = result + gamma_kernel(shape, whole * share, log(whole) + log_share)
    return result
