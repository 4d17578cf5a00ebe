"""Functions that work entry by entry. Any argument may also be a number."""

from __future__ import annotations

import operator
from collections.abc import Callable
from math import inf

from ppl.errors import Error
from ppl.library.arguments import NUMERIC
from ppl.library.javascript.numbers import nearest_integer
from ppl.library.registry import builtin
from ppl.library.webppl.tensors.arguments import require_tensor
from ppl.maths import Real, Truth
from ppl.maths import functions as maths
from ppl.runtime.algebra import Vectorised, elementwise
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value, to_number

_OTHER_NAMES = {name: [name] for name in ("sigmoid", "tanh", "relu", "softplus")}
_OTHER_NAMES["logGamma"] = ["ad.scalar.logGamma"]


def _operand(value: Value, who: str) -> Tensor | Real:
    if isinstance(value, NUMERIC):
        return to_number(value)
    return require_tensor(value, who)


def _declare(name: str, doc: str) -> Callable[[Callable[..., Value]], object]:
    names = [*_OTHER_NAMES.get(name, ()), f"T.{name}", f"Tensor#{name}"]
    return builtin(*names, doc=doc)


def _vectorise(form: str | Vectorised | None) -> Vectorised | None:
    return (lambda np, *args: getattr(np, form)(*args)) if isinstance(form, str) else form


def _unary(name: str, scalar: Callable[..., Real], form: str | Vectorised | None, doc: str) -> None:
    who, vectorised = f"T.{name}", _vectorise(form)

    @_declare(name, f"For each entry x, {doc}.")
    def apply(t: Value) -> Value:
        return elementwise(scalar, vectorised, _operand(t, who))


def _binary(name: str, scalar: Callable[..., Real], form: str, doc: str) -> None:
    who, vectorised = f"T.{name}", _vectorise(form)

    @_declare(name, f"Entry by entry, {doc}. Either may be a number.")
    def apply(a: Value, b: Value) -> Value:
        a, b = _operand(a, who), _operand(b, who)
        if isinstance(a, Tensor) and isinstance(b, Tensor) and a.size != b.size:
            dims = f"{list(a.shape)} and {list(b.shape)}"
            raise Error(f"{who} needs tensors of one size, but got dims {dims}")
        # `elementwise` would spread the arguments, which the machine leaves to Python.
        if not (isinstance(a, Tensor) or isinstance(b, Tensor)):
            return scalar(a, b)
        return elementwise(scalar, vectorised, a, b)


def _flag(holds: Truth) -> Real:
    return maths.where(holds, 1.0, 0.0)


def _pseudoinvert(x: Real) -> Real:
    return maths.where(maths.equal(x, 0.0), 0.0, maths.divide(1.0, x))


for _name in ("exp", "log", "sqrt", "floor", "ceil", "sin", "cos", "tan", "sinh", "cosh", "tanh"):
    _unary(_name, getattr(maths, _name), _name, f"`Math.{_name}(x)`")
for _name in ("asin", "acos", "atan", "asinh", "acosh", "atanh"):
    _unary(_name, getattr(maths, _name), _name, f"`Math.{_name}(x)`")
_unary("abs", maths.absolute, "abs", "`Math.abs(x)`")
_unary("round", nearest_integer, None, "`Math.round(x)`")
_unary("neg", operator.neg, "negative", "-x")
_unary("invert", lambda x: maths.divide(1.0, x), "reciprocal", "1 / x")
_unary("pseudoinvert", _pseudoinvert, None, "1 / x, or 0 if x is 0")
_unary("logGamma", maths.lgamma, None, "the log of the gamma function")
_unary("sigmoid", maths.sigmoid, lambda np, x: 1 / (1 + np.exp(-x)), "1 / (1 + exp(-x))")
_unary("softplus", maths.softplus, lambda np, x: np.logaddexp(x, 0), "log(1 + exp(x))")
_unary("relu", lambda x: maths.maximum(x, 0.0), lambda np, x: np.maximum(x, 0), "x, or 0 if x < 0")
_unary("isNaN", lambda x: _flag(maths.is_nan(x)), "isnan", "1 if x is NaN, and else 0")
_unary("isFinite", lambda x: _flag(maths.absolute(x) < inf), "isfinite", "1 if finite, and else 0")

_binary("add", operator.add, "add", "`a + b`")
_binary("sub", operator.sub, "subtract", "`a - b`")
_binary("mul", operator.mul, "multiply", "`a * b`")
_binary("div", maths.divide, "divide", "`a / b`")
_binary("mod", maths.remainder, "fmod", "`a % b`")
_binary("pow", maths.power, "power", "`a ** b`")
_binary("min", maths.minimum, "minimum", "the smaller of `a` and `b`")
_binary("max", maths.maximum, "maximum", "the larger of `a` and `b`")
_binary("atan2", maths.atan2, "atan2", "`Math.atan2(a, b)`")
_binary("eq", lambda a, b: _flag(maths.equal(a, b)), "equal", "1 if `a === b`, and else 0")
_binary("neq", lambda a, b: 1.0 - _flag(maths.equal(a, b)), "not_equal", "1 if `a !== b`, else 0")
_binary("gt", lambda a, b: _flag(a > b), "greater", "1 if `a > b`, and else 0")
_binary("ge", lambda a, b: _flag(a >= b), "greater_equal", "1 if `a >= b`, and else 0")
_binary("lt", lambda a, b: _flag(a < b), "less", "1 if `a < b`, and else 0")
_binary("le", lambda a, b: _flag(a <= b), "less_equal", "1 if `a <= b`, and else 0")
