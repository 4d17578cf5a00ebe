"""Math, and the same functions under WebPPL's `ad.scalar` and `numeric`."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from math import inf, nan

from ppl.library.arguments import numbers_in, typed
from ppl.library.registry import builtin, constant, control
from ppl.maths import Real, Truth
from ppl.maths import functions as maths
from ppl.runtime import operators
from ppl.runtime.engine import asked_once
from ppl.runtime.run import current
from ppl.runtime.values import Value, require_array, to_number
from ppl.source import Address

constant("Infinity", inf, "Positive infinity.", "numbers")
constant("NaN", nan, "The result of arithmetic that has no answer.", "numbers")
constant("undefined", None, "The value of whatever is missing.", "numbers")


def _spellings(name: str) -> tuple[str, str]:
    return f"Math.{name}", f"ad.scalar.{name}"


for _name, _value, _doc in [
    ("PI", math.pi, "The ratio of a circle's circumference to its diameter."),
    ("E", math.e, "The base of natural logarithms."),
    ("LN2", math.log(2), "The natural logarithm of 2."),
    ("LN10", math.log(10), "The natural logarithm of 10."),
    ("LOG2E", math.log2(math.e), "The logarithm of e to base 2."),
    ("LOG10E", math.log10(math.e), "The logarithm of e to base 10."),
    ("SQRT2", math.sqrt(2), "The square root of 2."),
    ("SQRT1_2", math.sqrt(0.5), "The square root of a half."),
]:
    for _full in _spellings(_name):
        constant(_full, _value, _doc, "numbers")


def nearest_integer(x: Real) -> Real:
    above = maths.ceil(x)
    return maths.where(above - 0.5 > x, above - 1.0, above)


# These are called very often, so they use `control`, which adds no wrapper as `builtin` does.
def _unary(name: str, function: Callable[[Real], Real], doc: str) -> None:
    def call(at: Address, x: Value = None, *_: Value) -> Real:
        return function(x if type(x) is float else to_number(x))

    control(*_spellings(name), doc=doc, pure=True)(call)


def _binary(names: Sequence[str], function: Callable[[Real, Real], Real], doc: str) -> None:
    def call(at: Address, x: Value = None, y: Value = None, *_: Value) -> Real:
        return function(
            x if type(x) is float else to_number(x), y if type(y) is float else to_number(y)
        )

    control(*names, doc=doc, pure=True)(call)


def exponential(x: Real) -> Real:
    y = maths.exp(x)
    if type(y) is float and maths.is_extreme(y) and -inf < x < inf:
        current().overflowed = True
    return y


_unary("abs", maths.absolute, "The absolute value.")
_unary("sign", maths.sign, "1 for a positive number, -1 for a negative one, and 0 for 0.")
_unary("floor", maths.floor, "The largest integer that is at most x.")
_unary("ceil", maths.ceil, "The smallest integer that is at least x.")
_unary("round", nearest_integer, "The nearest integer. A half rounds up.")
_unary("trunc", maths.trunc, "x without its fraction.")
_unary("sqrt", maths.sqrt, "The square root.")
_unary("cbrt", maths.cbrt, "The cube root.")
_unary("exp", exponential, "e to the power x.")
_unary("expm1", maths.expm1, "exp(x) - 1, accurate for small x.")
_unary("log", maths.log, "The natural logarithm.")
_unary("log1p", maths.log1p, "log(1 + x), accurate for small x.")
_unary("log2", maths.log2, "The logarithm to base 2.")
_unary("log10", maths.log10, "The logarithm to base 10.")
_unary("sigmoid", maths.sigmoid, "The logistic function, 1 / (1 + exp(-x)).")
_unary("sin", maths.sin, "The sine.")
_unary("cos", maths.cos, "The cosine.")
_unary("tan", maths.tan, "The tangent.")
_unary("asin", maths.asin, "The inverse sine.")
_unary("acos", maths.acos, "The inverse cosine.")
_unary("atan", maths.atan, "The inverse tangent.")
_unary("sinh", maths.sinh, "The hyperbolic sine.")
_unary("cosh", maths.cosh, "The hyperbolic cosine.")
_unary("tanh", maths.tanh, "The hyperbolic tangent.")
_unary("asinh", maths.asinh, "The inverse hyperbolic sine.")
_unary("acosh", maths.acosh, "The inverse hyperbolic cosine.")
_unary("atanh", maths.atanh, "The inverse hyperbolic tangent.")
_binary(_spellings("pow"), maths.power, "x to the power y.")
_binary(_spellings("atan2"), maths.atan2, "The angle whose tangent is x / y, from -pi to pi.")
_binary(["numeric.logaddexp"], maths.log_add_exp, "log(exp(x) + exp(y)), without overflow.")


def largest(numbers: Sequence[Real]) -> Real:
    return reduce(maths.maximum, numbers) if numbers else -inf


def smallest(numbers: Sequence[Real]) -> Real:
    return reduce(maths.minimum, numbers) if numbers else inf


@control(*_spellings("max"), pure=True)
def maximum(at: Address, *numbers: Value) -> Real:
    """The largest of the arguments."""
    if len(numbers) == 2 and type(x := numbers[0]) is float and type(y := numbers[1]) is float:
        return x if x > y or x != x else y
    return largest(numbers_in(numbers))


@control(*_spellings("min"), pure=True)
def minimum(at: Address, *numbers: Value) -> Real:
    """The smallest of the arguments."""
    if len(numbers) == 2 and type(x := numbers[0]) is float and type(y := numbers[1]) is float:
        return x if x < y or x != x else y
    return smallest(numbers_in(numbers))


@builtin(*_spellings("sum"), "numeric.sum", "numeric._sum", "util.sum")
def total(*numbers: Value) -> Real:
    """The sum of an array, or of the arguments."""
    given = numbers[0] if len(numbers) == 1 and type(typed(numbers[0])) is list else numbers
    return reduce(operator.add, numbers_in(given), 0.0)


@builtin("Math.logGamma")
def log_gamma(x: Value) -> Real:
    """The logarithm of the gamma function."""
    return maths.lgamma(to_number(x))


@builtin("Math.hypot")
def hypot(*numbers: Value) -> Real:
    """The square root of the sum of the arguments' squares."""
    sides = numbers_in(numbers)
    scale = 1.0
    if all(type(side) is float for side in sides):
        # Dividing by the largest keeps the squares from overflowing.
        scale = max([abs(side) for side in sides if side == side], default=0.0) or 1.0
        if scale == inf:
            return inf
    return scale * maths.sqrt(total([maths.square(side / scale) for side in sides]))


@builtin("Math.fround")
def fround(x: Value) -> float:
    """The nearest single-precision number."""
    from ctypes import c_float

    return c_float(to_number(x)).value


@builtin("Math.imul")
def imul(x: Value, y: Value) -> float:
    """The product of two 32-bit integers, wrapped to 32 bits."""
    return float((operators.to_int32(x) * operators.to_int32(y) + 2**31) % 2**32 - 2**31)


@builtin("Math.clz32")
def clz32(x: Value) -> float:
    """The number of leading zero bits in a 32-bit integer."""
    return 32.0 - (operators.to_int32(x) % 2**32).bit_length()


@builtin("isNaN", *_spellings("isNaN"))
def is_nan(x: Value) -> Truth:
    """Whether x is NaN once converted to a number."""
    return maths.is_nan(to_number(x))


@builtin("isFinite", *_spellings("isFinite"))
def is_finite(x: Value) -> Truth:
    """Whether x is finite once converted to a number."""
    return maths.absolute(to_number(x)) < inf


def _operator(name: str, sign: str, function: operators.Binary) -> None:
    builtin(*_spellings(name), doc=f"x {sign} y.")(lambda x, y: function(x, y))


_operator("add", "+", operators.add)
_operator("sub", "-", operators.subtract)
_operator("mul", "*", operators.multiply)
_operator("div", "/", operators.divide)
_operator("lt", "<", operators.less)
_operator("leq", "<=", operators.at_most)
_operator("gt", ">", operators.greater)
_operator("geq", ">=", operators.at_least)
_operator("eq", "==", operators.loose_equal)
_operator("peq", "===", operators.strict_equal)
_operator("neq", "!=", lambda x, y: operators.negation(operators.loose_equal(x, y)))
_operator("pneq", "!==", lambda x, y: operators.negation(operators.strict_equal(x, y)))


@builtin("ad.scalar.neg")
def negate(x: Value) -> Real:
    """-x."""
    return -to_number(x)


@builtin("ad.value", "ad.valueRec", "ad.lift")
def plain_value(x: Value) -> Value:
    """x itself. Numbers need no unwrapping, even under gradient methods."""
    return x


constant("numeric.LOG_PI", maths.LOG_PI, "log(pi).", "numbers")
constant("numeric.LOG_2PI", math.log(math.tau), "log(2 pi).", "numbers")


@builtin("numeric.logsumexp", "numeric._logsumexp", "util.logsumexp")
def log_sum_exp(numbers: Value) -> Real:
    """The logarithm of the sum of the numbers' exponentials, without overflow."""
    terms = numbers_in(require_array(numbers, "logsumexp"))
    return nan if any(x != x for x in terms) else maths.log_sum_exp(terms)


@builtin("numeric.lnfact")
def log_factorial(n: Value) -> Real:
    """The logarithm of n factorial."""
    return maths.lgamma(to_number(n) + 1.0)


@builtin("numeric.fact")
@asked_once
def factorial(n: Value) -> float:
    """n factorial."""
    count = to_number(n)
    return inf if count > 170 else float(math.factorial(int(count))) if count > 1 else 1.0
