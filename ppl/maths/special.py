"""Distribution functions and their inverses, from scipy, which is imported on first use."""

from __future__ import annotations

from collections.abc import Callable

from ppl.maths.functions import LOG_PI, LOG_SQRT_2PI, define, exp, lgamma, log, log1p, log_beta
from ppl.maths.symbolic import Op, Real

# The operations that native code finds under the same name in scipy.special.cython_special.
FROM_SCIPY: set[str] = set()
_STEP = 1e-5


def _scipy(name: str, slope: Callable[..., Real] | None = None) -> Op:
    """`slope` differentiates by the last argument. Shapes have no closed form: they use differences."""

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
            by_shape.append((above - below) / (2 * _STEP * shape))
        return [*by_shape, slope(result, *args)]

    FROM_SCIPY.add(name)
    op = define(name, evaluate, partials if slope else None)
    return op


def student_log_density(df: Real, t: Real) -> Real:
    half = 0.5 * (df + 1.0)
    return lgamma(half) - lgamma(0.5 * df) - 0.5 * (log(df) + LOG_PI) - half * log1p(t * t / df)


def _gamma_density(a: Real, x: Real) -> Real:
    return exp((a - 1.0) * log(x) - x - lgamma(a))


log_normal_cdf = _scipy("log_ndtr", lambda y, x: exp(-0.5 * x * x - LOG_SQRT_2PI - y))
normal_quantile = _scipy("ndtri", lambda x, p: exp(0.5 * x * x + LOG_SQRT_2PI))
student_cdf = _scipy("stdtr", lambda _, df, t: exp(student_log_density(df, t)))
student_quantile = _scipy("stdtrit")
gamma_cdf = _scipy("gammainc", lambda _, a, x: _gamma_density(a, x))
gamma_tail = _scipy("gammaincc", lambda _, a, x: -_gamma_density(a, x))
gamma_quantile = _scipy("gammaincinv")
gamma_tail_quantile = _scipy("gammainccinv")
beta_cdf = _scipy(
    "betainc",
    lambda _, a, b, x: exp((a - 1.0) * log(x) + (b - 1.0) * log1p(-x) - log_beta(a, b)),
)
beta_quantile = _scipy("betaincinv")
