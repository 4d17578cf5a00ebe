"""Rules that replace an operation by an equal one that is cheaper or cannot overflow.

Each takes the arguments, and gives None if it does not apply. There is no rule such as x * 0 -> 0,
because -inf and NaN carry meaning.
"""

from __future__ import annotations

from collections.abc import Callable

from ppl.maths.functions import OPS, absolute, log, log_add_exp, sigmoid, softplus
from ppl.maths.symbolic import (
    ADD,
    AND,
    DIVIDE,
    MULTIPLY,
    NEGATE,
    NOT,
    OR,
    SELECT,
    SUBTRACT,
    Formula,
    Op,
    Real,
)

EXPONENTIALS = OPS["exp"], OPS["to_positive"]
LOGISTICS = OPS["sigmoid"], OPS["to_unit"]
REWRITES: dict[Op, Callable[..., Real | None]] = {}


class Operation(Formula):
    __slots__ = ("args", "boolean", "op")

    def __init__(self, op: Op, args: tuple[Real, ...]) -> None:
        self.op = op
        self.args = args
        self.boolean = op.boolean or (op is SELECT and is_truth(args[1]) and is_truth(args[2]))


def is_truth(value: Real) -> bool:
    return value.boolean if isinstance(value, Formula) else type(value) is bool


def _rule(op: Op) -> Callable[[Callable[..., Real | None]], None]:
    return lambda rule: REWRITES.update({op: rule})


def _inside(value: Real, *ops: Op) -> Real | None:
    """x, if the value is one of these operations on x."""
    return value.args[0] if isinstance(value, Operation) and value.op in ops else None


def _exponent_after_one(value: Real) -> Real | None:
    """x, if the value is 1 + exp(x)."""
    if _inside(value, ADD) is None:
        return None
    a, b = value.args
    return _inside(b if a == 1.0 else a if b == 1.0 else None, *EXPONENTIALS)


def _is_weight(value: Real) -> bool:
    """Whether a value can never be negative."""
    return value >= 0 if type(value) is float else _inside(value, *LOGISTICS) is not None


def _log_of_weighted_exp(value: Real) -> Real | None:
    """The log of a sum of weighted exponentials, such as a mixture's density written by hand."""
    if (x := _inside(value, *EXPONENTIALS)) is not None:
        return x
    if _inside(value, ADD, MULTIPLY) is None:
        return None
    a, b = value.args
    if value.op is MULTIPLY:
        weight, other = (a, b) if _is_weight(a) else (b, a)
        x = _log_of_weighted_exp(other) if _is_weight(weight) else None
        return None if x is None else log(weight) + x
    y = float("-inf") if b == 0.0 else _log_of_weighted_exp(b)
    x = None if y is None else float("-inf") if a == 0.0 else _log_of_weighted_exp(a)
    return None if x is None else log_add_exp(x, y)


@_rule(OPS["log"])
def _stable_log(value: Real) -> Real | None:
    """The converse is not a rule: exp(log(x)) must stay NaN for a negative x."""
    if (x := _inside(value, *LOGISTICS)) is not None:
        return -softplus(-x)
    if (x := _exponent_after_one(value)) is not None:
        return softplus(x)
    return _log_of_weighted_exp(value)


@_rule(OPS["log1p"])
def _stable_log1p(value: Real) -> Real | None:
    if (x := _inside(_inside(value, NEGATE), *LOGISTICS)) is not None:
        return -softplus(x)
    return None if (x := _inside(value, *EXPONENTIALS)) is None else softplus(x)


@_rule(DIVIDE)
def _logistic_by_hand(top: Real, bottom: Real) -> Real | None:
    """1 / (1 + exp(x)) and exp(x) / (1 + exp(x))."""
    if (x := _exponent_after_one(bottom)) is None:
        return None
    return sigmoid(-x) if top == 1.0 else sigmoid(x) if _inside(top, *EXPONENTIALS) is x else None


@_rule(SUBTRACT)
def _complement(a: Real, b: Real) -> Real | None:
    return b.op(-b.args[0]) if a == 1.0 and _inside(b, *LOGISTICS) is not None else None


@_rule(NEGATE)
def _double_negative(value: Real) -> Real | None:
    x = _inside(value, NEGATE)
    return None if is_truth(x) else x


@_rule(OPS["fabs"])
def _size_of_negative(value: Real) -> Real | None:
    """So that the logistic functions of x and of -x share their exponential."""
    return None if (x := _inside(value, NEGATE)) is None else absolute(x)


@_rule(NOT)
def _double_negation(test: Real) -> Real | None:
    return _inside(test, NOT)


@_rule(AND)
def _known_conjunct(a: Real, b: Real) -> Real | None:
    return False if a is False or b is False else b if a is True else a if b is True else None


@_rule(OR)
def _known_disjunct(a: Real, b: Real) -> Real | None:
    return True if a is True or b is True else b if a is False else a if b is False else None


@_rule(SELECT)
def _needless_select(test: Real, yes: Real, no: Real) -> Real | None:
    if type(test) is bool:
        return yes if test else no
    if type(yes) is type(no) and yes == no and (yes != 0.0 or repr(yes) == repr(no)):
        return yes
    # So a Bernoulli with a logit computes one softplus, and not one for each outcome.
    x = _inside(yes, NEGATE, OPS["softplus"])
    y = None if x is None else _inside(no, yes.op)
    if y is not None and not (is_truth(x) or is_truth(y)):
        return yes.op(SELECT(test, x, y))
    return test if yes is True and no is False else None
