"""Mathematical functions with IEEE results at their edges, each with its derivative."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from math import copysign, inf, nan
from operator import or_

from ppl.maths.symbolic import DIVIDE, EQUAL, NOT, SELECT, Formula, Op, Real, Truth

# Every operation by name, so that tests reach each derivative and each native form.
OPS: dict[str, Op] = {}

Unary = Callable[[Real], Real]

TINY = sys.float_info.min
BELOW_ONE = 1 - sys.float_info.epsilon / 2
LOG_2 = math.log(2)
LOG_PI = math.log(math.pi)
LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)

divide = DIVIDE
equal = EQUAL
negation = NOT


def where(test: Truth, yes: Real, no: Real) -> Real:
    if test is True:
        return yes
    if test is False:
        return no
    return SELECT(test, yes, no)


def all_of(tests: Iterable[Truth]) -> Truth:
    result: Truth = True
    for test in tests:
        if test is not True:
            result = test if result is True else result & test
    return result


def any_of(tests: Sequence[Truth]) -> Truth:
    return reduce(or_, tests)


def define(
    name: str,
    evaluate: Callable[..., Real],
    partials: Callable[..., Sequence[Real | None]] | None = None,
    *,
    compound: bool = False,
) -> Op:
    OPS[name] = Op(name, evaluate, partials, compound=compound)
    return OPS[name]


def _unary(
    name: str,
    evaluate: Callable[[float], float],
    slope: Callable[[Real, Real], Real] | None = None,
    edge: Callable[[float], float] = lambda x: nan,
    *,
    compound: bool = False,
) -> Callable[[Real], Real]:
    """Its derivative is `slope(result, x)`, and it gives `edge(x)` where Python raises."""

    def function(x: Real) -> Real:
        if type(x) is not float and isinstance(x, Formula):
            return x.apply(op, (x,))
        try:
            return evaluate(x)
        except (ValueError, OverflowError):
            return edge(x)

    partials = None if slope is None else lambda y, x: (slope(y, x),)
    op = define(name, evaluate if compound else function, partials, compound=compound)
    return function


def _pole_at(pole: float) -> Callable[[float], float]:
    return lambda x: -inf if x == pole else nan


def _rounding(name: str, to_integer: Callable[[float], int]) -> Callable[[Real], Real]:
    return _unary(name, lambda x: copysign(to_integer(x), x), edge=lambda x: x)


exp = _unary("exp", math.exp, lambda y, x: y, lambda x: inf)
expm1 = _unary("expm1", math.expm1, lambda y, x: y + 1.0, lambda x: inf)
log = _unary("log", math.log, lambda y, x: divide(1.0, x), _pole_at(0))
log1p = _unary("log1p", math.log1p, lambda y, x: divide(1.0, 1.0 + x), _pole_at(-1))
log2 = _unary("log2", math.log2, lambda y, x: divide(1 / LOG_2, x), _pole_at(0))
log10 = _unary("log10", math.log10, lambda y, x: divide(1 / math.log(10), x), _pole_at(0))
sqrt = _unary("sqrt", math.sqrt, lambda y, x: divide(0.5, y))
_rough_cube_root = _unary("cbrt", math.cbrt, lambda y, x: divide(1 / 3, y * y))
absolute = _unary("fabs", math.fabs, lambda y, x: sign(x))
sin = _unary("sin", math.sin, lambda y, x: cos(x))
cos: Unary = _unary("cos", math.cos, lambda y, x: -sin(x))
tan = _unary("tan", math.tan, lambda y, x: 1.0 + y * y)
asin = _unary("asin", math.asin, lambda y, x: divide(1.0, sqrt(1.0 - x * x)))
acos = _unary("acos", math.acos, lambda y, x: divide(-1.0, sqrt(1.0 - x * x)))
atan = _unary("atan", math.atan, lambda y, x: 1.0 / (1.0 + x * x))
sinh = _unary("sinh", math.sinh, lambda y, x: cosh(x), lambda x: copysign(inf, x))
cosh: Unary = _unary("cosh", math.cosh, lambda y, x: sinh(x), lambda x: inf)
tanh = _unary("tanh", math.tanh, lambda y, x: 1.0 - y * y)
asinh = _unary("asinh", math.asinh, lambda y, x: 1.0 / sqrt(x * x + 1.0))
acosh = _unary("acosh", math.acosh, lambda y, x: divide(1.0, sqrt(x * x - 1.0)))
atanh = _unary(
    "atanh",
    math.atanh,
    lambda y, x: divide(1.0, 1.0 - x * x),
    lambda x: copysign(inf, x) if abs(x) == 1 else nan,
)
erfc = _unary("erfc", math.erfc, lambda y, x: -2 / math.sqrt(math.pi) * exp(-x * x))
lgamma = _unary("lgamma", math.lgamma, lambda y, x: digamma(x), lambda x: inf)
floor = _rounding("floor", math.floor)
ceil = _rounding("ceil", math.ceil)
trunc = _rounding("trunc", math.trunc)


def _power(x: float, y: float) -> float:
    try:
        return math.pow(x, y)
    except (ValueError, OverflowError):
        if x < 0 and y != math.floor(y):
            return nan
        return copysign(inf, x) if y % 2 == 1 else inf


def _remainder(x: float, y: float) -> float:
    try:
        return math.fmod(x, y)
    except ValueError:
        return nan


_POWER: Op = define("pow", _power, lambda z, x, y: (times(y, _POWER(x, y - 1.0)), times(z, log(x))))
remainder = define("fmod", _remainder, lambda _, x, y: (1.0, -trunc(divide(x, y))))
atan2 = define("atan2", math.atan2, lambda _, y, x: (divide(x, r := x * x + y * y), divide(-y, r)))
# A product in which a zero weight wins over infinity, as in 0 * log(0).
_TIMES = define(
    "times", lambda w, x: where(equal(w, 0.0), 0.0, w * x), lambda _, w, x: (x, w), compound=True
)


def times(weight: Real, x: Real) -> Real:
    if type(weight) is float:
        return weight * x if weight else 0.0
    return _TIMES(weight, x)


def chain_rule(adjoint: Real, slope: Real) -> Real:
    """Their product, or 0 if that is not finite. An adjoint is then always finite.

    So `sqrt(x * 0)`, `exp(-x / 0)` and a branch not taken all have a derivative of 0.
    """
    product = adjoint * slope
    if type(slope) is float and abs(slope) < inf:
        return product
    return where(absolute(product) < inf, product, 0.0)


def power(x: Real, y: Real) -> Real:
    if type(y) is not float:
        return _POWER(x, y)
    if y == 2:
        return square(x)
    if math.isfinite(y):
        return _power(x, y) if type(x) is float else _POWER(x, y)
    # Unlike C, JavaScript leaves 1 to an infinite or unknown power undefined.
    return where(equal(absolute(x), 1.0), nan, _POWER(x, y))


def is_nan(x: Real) -> Truth:
    return negation(equal(x, x))


def maximum(x: Real, y: Real) -> Real:
    return where((x > y) | is_nan(x), x, y)


def minimum(x: Real, y: Real) -> Real:
    return where((x < y) | is_nan(x), x, y)


def clamp(x: Real, low: Real, high: Real) -> Real:
    return where(x < low, low, where(x > high, high, x))


def sign(x: Real) -> Real:
    return where(x > 0.0, 1.0, where(x < 0.0, -1.0, x))


def logit(p: Real) -> Real:
    return log(p) - log1p(-p)


def digamma_remainder(x: Real) -> Real:
    """digamma(x) - log(x + 6), for x > 0: six steps of the recurrence in pairs, then a series."""
    pair = x * (x + 5.0)
    steps = (2.0 * x + 5.0) * (
        divide(1.0, pair) + divide(1.0, pair + 4.0) + divide(1.0, pair + 6.0)
    )
    r = divide(1.0, x + 6.0)
    s = r * r
    series = s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s * (1 / 240 - s * (1 / 132)))))
    return -0.5 * r - series - steps


def _cube_root(x: Real) -> Real:
    """C's may be off in the last digit, even for a perfect cube. A Newton step mends that."""
    root = _rough_cube_root(x)
    refined = root - (root - divide(x, root * root)) / 3.0
    return where(equal(refined, refined), refined, root)


def _softplus(x: Real) -> Real:
    return where(x > 0.0, x, 0.0) + log1p(exp(-absolute(x)))


def _sigmoid(x: Real) -> Real:
    small = exp(-absolute(x))
    return where(x < 0.0, small, 1.0) / (1.0 + small)


def _log_add_exp(x: Real, y: Real) -> Real:
    larger = where(x > y, x, y)
    return where(equal(x, y), x + LOG_2, larger + log1p(exp(-absolute(x - y))))


def _shares(total: Real, x: Real, y: Real) -> tuple[Real, Real]:
    return where(x > -inf, exp(x - total), 0.0), where(y > -inf, exp(y - total), 0.0)


cbrt = _unary("cube_root", _cube_root, lambda y, x: divide(1 / 3, y * y), compound=True)
square = _unary("square", lambda x: x * x, lambda y, x: 2.0 * x, compound=True)
digamma: Unary = _unary("digamma", lambda x: log(x + 6.0) + digamma_remainder(x), compound=True)
softplus = _unary("softplus", _softplus, lambda y, x: _sigmoid(x), compound=True)
sigmoid = _unary("sigmoid", _sigmoid, lambda y, x: y * _sigmoid(-x), compound=True)
log_add_exp = define("log_add_exp", _log_add_exp, _shares, compound=True)
# exp and sigmoid, kept strictly inside their ranges, where rounding would reach the ends.
to_positive = _unary(
    "to_positive", lambda u: clamp(exp(u), TINY, 1 / TINY), lambda y, u: y, compound=True
)
to_unit = _unary(
    "to_unit",
    lambda u: clamp(_sigmoid(u), TINY, BELOW_ONE),
    lambda y, u: y * _sigmoid(-u),
    compound=True,
)


def log_sum_exp(terms: Iterable[Real]) -> Real:
    known, total = list[float](), None
    for term in terms:
        if type(term) is float:
            known.append(term)
        else:
            total = term if total is None else log_add_exp(total, term)
    top = max(known) if known else -inf
    if math.isfinite(top):
        top += math.log(math.fsum([math.exp(term - top) for term in known]))
    if total is None:
        return top
    return total if top == -inf else log_add_exp(total, top)


def log_beta(a: Real, b: Real) -> Real:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


def is_extreme(x: float) -> bool:
    """Whether its square is near to overflowing, or to being 0."""
    return abs(x) > 1e150 or abs(x) < 1e-150
