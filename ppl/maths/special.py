"""Special functions for distributions. scipy is imported when one that needs it is first used.

A pair of `Tails` holds log P(X <= x) and log P(X > x). Each is accurate when it is the smaller,
however small, and the functions that invert them read the smaller one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf, nan, sqrt

from ppl.maths import functions as maths
from ppl.maths.functions import (
    LOG_2,
    LOG_PI,
    LOG_SQRT_2PI,
    define,
    digamma,
    divide,
    exp,
    lgamma,
    log,
    log1p,
    log_beta,
    times,
    where,
)
from ppl.maths.symbolic import Op, Real, Truth

Tails = tuple[Real, Real]

# The operations that native code finds under the same name in scipy.special.cython_special.
FROM_SCIPY: set[str] = set()
_STEP = 1e-5
# Below this a probability is about to underflow, and is so far out that short expansions are exact.
_FAR = 1e-280
# scipy's inverses are trusted with log probabilities above this.
DEEPEST_INVERSE = -200.0


def _scipy(name: str, slope: Callable[..., Real] | None = None) -> Op:
    """An operation from scipy.special.

    `slope` is its derivative by the last argument. The others are found by finite differences.
    """

    def evaluate(*args: float) -> float:
        import scipy.special

        return float(getattr(scipy.special, name)(*args))

    def partials(result: Real, *args: Real) -> list[Real]:
        assert slope is not None
        by_shape = []
        for i, shape in enumerate(args[:-1]):
            above, below = (
                op(*args[:i], shape * (1 + step), *args[i + 1 :]) for step in (_STEP, -_STEP)
            )
            by_shape.append(divide(above - below, 2 * _STEP * shape))
        return [*by_shape, slope(result, *args)]

    FROM_SCIPY.add(name)
    op = define(name, evaluate, partials if slope else None)
    return op


def either(test: Truth, yes: Callable[[], Real], no: Callable[[], Real]) -> Real:
    """`where`, without the cost of the other side when the test is known."""
    return where(test, test is False or yes(), test is True or no())


def log1m_exp(x: Real) -> Real:
    """log(1 - exp(x))"""
    return where(x > -LOG_2, log(-maths.expm1(x)), log1p(-exp(x)))


def log_expm1(x: Real) -> Real:
    """log(exp(x) - 1), the inverse of softplus."""
    return x + log1m_exp(-x)


def log1p_square(x: Real) -> Real:
    huge = maths.absolute(x) > 1e150
    return where(huge, 2.0, 1.0) * log1p(where(huge, maths.absolute(x), x * x))


def _stirling_remainder(z: Real) -> Real:
    """lgamma(z) - (z - 1/2) log(z + 6) + z, less a constant, from six steps of the recurrence."""
    r = divide(1.0, z + 6.0)
    s, steps = r * r, z * r
    for i in range(1, 6):
        steps = steps * ((z + float(i)) * r)
    series = 1 / 1260 - s * (1 / 1680 - s * (1 / 1188 - s * (691 / 360360)))
    return r * (1 / 12 - s * (1 / 360 - s * series)) - log(steps)


def _log_rising(a: Real, k: Real) -> Real:
    growth = log1p(divide(k, a + 6.0))
    leading = (a + k - 0.5) * growth + k * (log(a + 6.0) - 1.0)
    return leading + (_stirling_remainder(a + k) - _stirling_remainder(a))


def _slopes_of_log_rising(_: Real, a: Real, k: Real) -> tuple[Real, Real]:
    remainders = maths.digamma_remainder(a + k) - maths.digamma_remainder(a)
    return log1p(divide(k, a + 6.0)) + remainders, digamma(a + k)


# lgamma(a + k) - lgamma(a), which keeps its accuracy when a is huge and the two nearly cancel.
log_rising = define("log_rising", _log_rising, _slopes_of_log_rising, compound=True)


def log_choose(n: Real, k: Real) -> Real:
    def without_cancelling() -> Real:
        fewer = maths.minimum(k, n - k)
        return log_rising(n - fewer + 1.0, fewer) - lgamma(fewer + 1.0)

    def plainly() -> Real:
        return lgamma(n + 1.0) - lgamma(k + 1.0) - lgamma(n - k + 1.0)

    return either(n > 1e5, without_cancelling, plainly)


def _continued(numerators: Sequence[Real], denominators: Sequence[Real]) -> Real:
    """d0 + n0 / (d1 + n1 / (d2 + ...))"""
    value = denominators[-1]
    for above, below in zip(reversed(numerators), reversed(denominators[:-1]), strict=True):
        value = below + divide(above, value)
    return value


def _log_or(p: Real, far: Callable[[], Real]) -> Real:
    return either(p < _FAR, far, lambda: log(p))


def _log_normal_cdf(z: Real) -> Real:
    def far() -> Real:
        mills = _continued([1.0, 2.0, 3.0, 4.0, 5.0], [-z] * 6)
        return -0.5 * z * z - LOG_SQRT_2PI - log(mills)

    return _log_or(0.5 * maths.erfc(z * -sqrt(0.5)), far)


def _normal_hazard(log_p: Real, z: Real) -> Real:
    """The slope of the log CDF. Far out, the two logs would cancel."""
    return where(z < -1e3, -z - divide(1.0, z), exp(-0.5 * z * z - LOG_SQRT_2PI - log_p))


def _lower_normal_quantile(log_p: Real) -> Real:
    """Hastings' approximation (Abramowitz and Stegun, 26.2.22), refined by Newton's method."""
    t = maths.sqrt(-2.0 * log_p)
    z = (2.30753 + 0.27061 * t) / (1.0 + t * (0.99229 + 0.04481 * t)) - t
    for _ in range(3):
        reached = log_normal_cdf(z)
        z = z - divide(reached - log_p, _normal_hazard(reached, z))
    return where(log_p > -inf, z, log_p)


log_normal_cdf = define(
    "log_normal_cdf", _log_normal_cdf, lambda y, z: (_normal_hazard(y, z),), compound=True
)
# The z, at most 0, whose log CDF is given.
lower_normal_quantile = define(
    "lower_normal_quantile",
    _lower_normal_quantile,
    lambda z, log_p: (divide(1.0, _normal_hazard(log_p, z)),),
    compound=True,
)


def student_log_density(df: Real, t: Real) -> Real:
    constant = log_rising(0.5 * df, 0.5) - 0.5 * (log(df) + LOG_PI)
    return constant - 0.5 * (df + 1.0) * log1p_square(t * divide(1.0, maths.sqrt(df)))


def _gamma_density(a: Real, x: Real) -> Real:
    return exp(times(a - 1.0, log(x)) - x - lgamma(a))


def _beta_density(a: Real, b: Real, x: Real) -> Real:
    return exp(times(a - 1.0, log(x)) + times(b - 1.0, log1p(-x)) - log_beta(a, b))


_student_cdf = _scipy("stdtr", lambda _, df, t: exp(student_log_density(df, t)))
_student_quantile = _scipy("stdtrit")
_gamma_cdf = _scipy("gammainc", lambda _, a, x: _gamma_density(a, x))
_gamma_tail = _scipy("gammaincc", lambda _, a, x: -_gamma_density(a, x))
_gamma_quantile = _scipy("gammaincinv")
_gamma_tail_quantile = _scipy("gammainccinv")
_beta_cdf = _scipy("betainc", lambda _, a, b, x: _beta_density(a, b, x))
_beta_quantile = _scipy("betaincinv")


def gamma_tails(a: Real, x: Real) -> Tails:
    def log_front() -> Real:
        return a * log(x) - x - lgamma(a)

    def far_below() -> Real:
        numerators = [term for m in (0.0, 1.0, 2.0) for term in (-(a + m) * x, (m + 1.0) * x)]
        return log_front() - log(_continued(numerators, [a + float(i) for i in range(7)]))

    def far_above() -> Real:
        numerators = [m * (a - m) for m in (1.0, 2.0, 3.0)]
        fraction = _continued(numerators, [x - a + odd for odd in (1.0, 3.0, 5.0, 7.0)])
        return where(x < inf, log_front() - log(fraction), -inf)

    return _log_or(_gamma_cdf(a, x), far_below), _log_or(_gamma_tail(a, x), far_above)


def _far_beta_cdf(a: Real, b: Real, log_x: Real, log_rest: Real) -> Real:
    x, numerators = exp(log_x), []
    for m in (0.0, 1.0, 2.0):
        first, middle = a + 2.0 * m, a + (2.0 * m + 1.0)
        numerators.append(-divide(a + m, first) * divide(a + b + m, middle) * x)
        numerators.append(divide(m + 1.0, middle) * divide(b - m - 1.0, middle + 1.0) * x)
    front = a * log_x + b * log_rest - log(a) - log_beta(a, b)
    return front - log(_continued(numerators, [1.0] * 7))


def beta_tails(a: Real, b: Real, logit_x: Real) -> Tails:
    """The point is given by its logit, which keeps it accurate near both 0 and 1."""
    log_x, log_rest = -maths.softplus(-logit_x), -maths.softplus(logit_x)

    def direct(a: Real, b: Real, log_x: Real, log_rest: Real) -> Real:
        p = where(log_x < log(_FAR), 0.0, _beta_cdf(a, b, exp(log_x)))
        return _log_or(p, lambda: _far_beta_cdf(a, b, log_x, log_rest))

    below, above = direct(a, b, log_x, log_rest), direct(b, a, log_rest, log_x)
    # Where x is within rounding of one end, only the tail measured from that end can be trusted.
    return (
        where((logit_x > 0.0) & (above < -1e-4), log1m_exp(above), below),
        where((logit_x < 0.0) & (below < -1e-4), log1m_exp(below), above),
    )


def log_student_cdf(df: Real, t: Real) -> Real:
    """For t at most 0."""

    def far() -> Real:
        log_x = -log1p_square(divide(t, maths.sqrt(df)))
        return _far_beta_cdf(0.5 * df, 0.5, log_x, log1m_exp(log_x)) - LOG_2

    return _log_or(_student_cdf(df, t), far)


def _probability(log_p: Real) -> Real:
    return where(log_p > DEEPEST_INVERSE, exp(log_p), nan)


def lower_student_quantile(df: Real, log_p: Real) -> Real:
    return _student_quantile(df, _probability(log_p))


def gamma_quantile(a: Real, below: Real, above: Real) -> Real:
    return either(
        below < above,
        lambda: _gamma_quantile(a, _probability(below)),
        lambda: _gamma_tail_quantile(a, _probability(above)),
    )


def beta_quantile(a: Real, b: Real, below: Real, above: Real) -> Real:
    return either(
        (below < above) | (above > -10.0),
        lambda: _beta_quantile(a, b, _probability(below)),
        lambda: 1.0 - _beta_quantile(b, a, _probability(above)),
    )
