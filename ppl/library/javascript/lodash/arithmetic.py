"""lodash's functions on numbers."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from itertools import accumulate, repeat
from math import inf, isfinite

from ppl.library.arguments import is_nil, is_real, typed
from ppl.library.javascript.lodash.iteratees import for_values, listed
from ppl.library.javascript.numbers import largest, nearest_integer, smallest
from ppl.library.javascript.numerals import nearly_shifted
from ppl.library.registry import builtin
from ppl.library.webppl.lists import best
from ppl.maths import Real, Truth
from ppl.maths import functions as maths
from ppl.runtime import operators
from ppl.runtime.engine import asked_once
from ppl.runtime.values import Value, check_length, to_integer, to_number

Items = list[Value]


@for_values("_.sumBy")
def sum_by(items: Items, terms: Items) -> Value:
    """The sum of `fn(item)` over the items."""
    present = [term for term in terms if type(term) is float or not is_nil(term)]
    start = "" if present and type(present[0]) is str else 0.0
    return reduce(operators.add, present, start)


@for_values("_.meanBy")
def mean_by(items: Items, terms: Items) -> Real:
    """The mean of `fn(item)` over the items."""
    return operators.divide(sum_by(items, terms), float(len(terms)))


@builtin("_.sum")
def sum_(items: Value) -> Value:
    """The sum of the items."""
    return sum_by([], listed(items))


@builtin("_.mean")
def mean(items: Value) -> Real:
    """The mean of the items."""
    return mean_by([], listed(items))


def _extreme(items: Items, scores: Items, beats: operators.Binary, worst: float) -> Value:
    usable = [i for i, score in enumerate(scores) if not is_nil(score) and score == score]
    winner, _ = best([items[i] for i in usable], [scores[i] for i in usable], beats, worst)
    return winner if usable else None


@for_values("_.maxBy")
def max_by(items: Items, scores: Items) -> Value:
    """The first item with the largest `fn(item)`."""
    return _extreme(items, scores, operators.greater, -inf)


@for_values("_.minBy")
def min_by(items: Items, scores: Items) -> Value:
    """The first item with the smallest `fn(item)`."""
    return _extreme(items, scores, operators.less, inf)


def _are_numbers(items: Items) -> bool:
    return bool(items) and all(x == x if type(x) is float else is_real(x) for x in items)


@builtin("_.max")
def max_(items: Value) -> Value:
    """The largest item, or undefined if there is none."""
    array = listed(items)
    return largest(array) if _are_numbers(array) else max_by(array, array)


@builtin("_.min")
def min_(items: Value) -> Value:
    """The smallest item, or undefined if there is none."""
    array = listed(items)
    return smallest(array) if _are_numbers(array) else min_by(array, array)


@asked_once
def _shifted(x: float, places: int) -> float:
    """x times a power of ten, done on its decimal digits so that 1.005 becomes 100.5."""
    digits, _, exponent = repr(x).partition("e")
    return float(f"{digits}e{int(exponent or 0) + places}") if isfinite(x) else x


def _rounding(name: str, to_whole: Callable[[Real], Real], how: str) -> None:
    def rounded(x: Value, places: Value) -> Real:
        number, count = to_number(x), min(to_integer(places), 292)
        if count == 0:
            return to_whole(number)
        if count > 0 and (scaled := nearly_shifted(float(number), count)) is not None:
            return to_whole(scaled) / 10.0 ** float(count)
        return _shifted(to_whole(_shifted(float(number), count)), -count)

    builtin(f"_.{name}", doc=f"x rounded {how} `places` decimals, or none.")(rounded)


_rounding("round", nearest_integer, "to")
_rounding("floor", maths.floor, "down to")
_rounding("ceil", maths.ceil, "up to")


def _operator(name: str, sign: str, function: operators.Binary) -> None:
    builtin(f"_.{name}", doc=f"a {sign} b.")(lambda a, b: function(a, b))


def _optional(function: operators.Binary, neither: float) -> operators.Binary:
    """lodash's arithmetic ignores an undefined operand."""

    def operate(a: Value, b: Value) -> Value:
        if typed(a) is None:
            return neither if typed(b) is None else b
        return a if typed(b) is None else function(a, b)

    return operate


_operator("add", "+", _optional(operators.add, 0.0))
_operator("subtract", "-", _optional(operators.subtract, 0.0))
_operator("multiply", "*", _optional(operators.multiply, 1.0))
_operator("divide", "/", _optional(operators.divide, 1.0))
_operator("lt", "<", operators.less)
_operator("lte", "<=", operators.at_most)
_operator("gt", ">", operators.greater)
_operator("gte", ">=", operators.at_least)


@builtin("_.clamp")
def clamp(x: Value, lower: Value, upper: Value) -> Real:
    """x, kept between the bounds. A single bound is the upper one."""
    low, high = (-inf, lower) if upper is None else (lower, upper)
    below = maths.minimum(to_number(x), inf if high is None else to_number(high))
    return maths.maximum(below, -inf if low is None else to_number(low))


@builtin("_.inRange")
def in_range(x: Value, start: Value, end: Value) -> Truth:
    """Whether x is from `start` up to, but not including, `end`. A single bound is the end."""
    bounds, number = [to_number(start), 0.0 if end is None else to_number(end)], to_number(x)
    return (smallest(bounds) <= number) & (number < largest(bounds))


def _or_zero(value: Value) -> float:
    number = to_number(value)
    return number if number == number else 0.0


@builtin("_.range")
def range_(start: Value, end: Value, step: Value) -> Items:
    """The numbers from `start` up to, but not including, `end`. A single bound is the end."""
    low, high = (0.0, _or_zero(start)) if end is None else (_or_zero(start), _or_zero(end))
    gap = (1.0 if low < high else -1.0) if step is None else _or_zero(step)
    count = check_length(to_integer(maths.ceil((high - low) / (gap or 1.0))))
    return list(accumulate(repeat(gap, count - 1), initial=low)) if count > 0 else []


@builtin("_.rangeRight")
def range_right(start: Value, end: Value, step: Value) -> Items:
    """Like `_.range`, last first."""
    return range_(start, end, step)[::-1]
