"""JavaScript's Number: telling numbers from other values, and reading and writing them.

Exact digits need integers of any size, which the machine does not have.
"""

from __future__ import annotations

import re
import sys
from math import inf, isfinite, log, nan, ulp

from ppl.library.arguments import typed
from ppl.library.registry import builtin, constant
from ppl.maths import Real, Truth
from ppl.maths import functions as maths
from ppl.runtime.engine import asked_once
from ppl.runtime.operators import to_int32, type_of
from ppl.runtime.values import (
    DECIMAL,
    WHITE_SPACE,
    Value,
    format_number,
    mismatch,
    to_integer,
    to_number,
    to_string,
    truth,
)

DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
MAX_SAFE = 2.0**53 - 1
# The last power of ten that a float holds exactly.
EXACT_POWERS = 22

for _name, _value, _doc in [
    ("EPSILON", sys.float_info.epsilon, "The gap between 1 and the next number."),
    ("MAX_VALUE", sys.float_info.max, "The largest finite number."),
    ("MIN_VALUE", ulp(0.0), "The smallest positive number."),
    ("MAX_SAFE_INTEGER", MAX_SAFE, "2 ** 53 - 1. Above it, some integers cannot be told apart."),
    ("MIN_SAFE_INTEGER", -MAX_SAFE, "-(2 ** 53 - 1)."),
    ("POSITIVE_INFINITY", inf, "Infinity."),
    ("NEGATIVE_INFINITY", -inf, "-Infinity."),
    ("NaN", nan, "NaN."),
]:
    constant(f"Number.{_name}", _value, _doc, "numerals")


@builtin("Number")
def number(*value: Value) -> Real:
    """The value as a number, or NaN if it does not spell one."""
    return to_number(value[0]) if value else 0.0


@builtin("Boolean")
def boolean(value: Value) -> Truth:
    """Whether the value counts as true."""
    return truth(value)


def is_number(value: Value) -> bool:
    return type_of(typed(value)) == "number"


@builtin("Number.isNaN")
def is_nan(value: Value) -> Truth:
    """Whether the value is NaN."""
    return is_number(value) and maths.is_nan(value)


@builtin("Number.isFinite")
def is_finite(value: Value) -> Truth:
    """Whether the value is a finite number."""
    return is_number(value) and maths.absolute(value) < inf


@builtin("Number.isInteger", "util.isInteger")
def is_integer(value: Value) -> Truth:
    """Whether the value is a whole number."""
    return is_number(value) and maths.equal(value - maths.floor(value), 0.0)


@builtin("Number.isSafeInteger")
def is_safe_integer(value: Value) -> Truth:
    """Whether the value is a whole number of size below 2 ** 53."""
    return is_number(value) and is_integer(value) & (maths.absolute(value) <= MAX_SAFE)


@builtin("parseFloat", "Number.parseFloat")
@asked_once
def parse_float(text: Value) -> float:
    """The number that `text` starts with, or NaN."""
    match = DECIMAL.match(to_string(text).lstrip(WHITE_SPACE))
    return float(match[0]) if match else nan


@builtin("parseInt", "Number.parseInt")
@asked_once
def parse_int(text: Value, radix: Value) -> float:
    """The integer that `text` starts with, in base `radix` or 10, or NaN."""
    rest, base = to_string(text).lstrip(WHITE_SPACE).lower(), to_int32(radix)
    sign = -1.0 if rest.startswith("-") else 1.0
    rest = rest[rest.startswith(("-", "+")) :]
    if base in (0, 16) and rest.startswith("0x"):
        rest, base = rest[2:], 16
    base = base or 10
    match = re.match(f"[{DIGITS[:base]}]+", rest) if 2 <= base <= len(DIGITS) else None
    if match is None:
        return nan
    try:
        return sign * int(match[0].lstrip("0") or "0", base)
    except (OverflowError, ValueError):
        return sign * inf


def _digit_count(value: Value, who: str, least: int, most: int = 100) -> int:
    if not least <= (count := to_integer(value)) <= most:
        raise mismatch(who, f"a number from {least} to {most}", value)
    return count


def _rounded(x: float, places: int) -> str:
    """The digits of |x| times 10 ** places, rounded. A half goes up, unlike in Python."""
    scaled = nearly_shifted(abs(x), places)
    return _rounded_exactly(x, places) if scaled is None else str(int(scaled + 0.5))


def nearly_shifted(x: float, places: int) -> float | None:
    """x times 10 ** places, unless its rounding error could take it past a multiple of a half."""
    if abs(places) > EXACT_POWERS:
        return None
    scaled = x * 10.0 ** float(places)
    margin = abs(scaled - maths.floor(2.0 * scaled + 0.5) / 2.0)
    return scaled if margin > 1e-14 * abs(scaled) else None


@asked_once
def _rounded_exactly(x: float, places: int) -> str:
    top, bottom = abs(x).as_integer_ratio()
    top, bottom = top * 10 ** max(places, 0), bottom * 10 ** max(-places, 0)
    return str((2 * top + bottom) // (2 * bottom))


def _with_point(x: float, digits: str, places: int) -> str:
    digits = "0" * (places + 1 - len(digits)) + digits
    text = digits[:-places] + "." + digits[-places:] if places else digits
    return "-" + text if x < 0 else text


def _significant(x: float, count: int) -> tuple[str, int]:
    """The first `count` digits of x, and the power of ten that the first one stands for."""
    if x == 0:
        return "0" * count, 0
    # The logarithm may round up to a whole number, so the search starts below it.
    exponent = int(maths.floor(log(abs(x)) / log(10.0) - 1e-9))
    while len(digits := _rounded(x, count - 1 - exponent)) > count:
        exponent += 1
    return digits, exponent


@builtin("Number#toFixed")
def to_fixed(x: float, places: Value) -> str:
    """The number as text, with `places` digits after the point."""
    count = _digit_count(places, "toFixed", 0)
    return _with_point(x, _rounded(x, count), count) if abs(x) < 1e21 else format_number(x)


@builtin("Number#toExponential")
@asked_once
def to_exponential(x: float, places: Value) -> str:
    """The number as text such as `1.5e+3`, with `places` digits after the point."""
    if not isfinite(x):
        return format_number(x)
    if places is None:
        digits = repr(abs(x)).partition("e")[0].replace(".", "").strip("0") or "0"
        exponent = _significant(x, len(digits))[1]
    else:
        digits, exponent = _significant(x, _digit_count(places, "toExponential", 0) + 1)
    return f"{_with_point(x, digits, len(digits) - 1)}e{exponent:+d}"


@builtin("Number#toPrecision")
def to_precision(x: float, digits: Value) -> str:
    """The number as text, with this many significant digits."""
    if digits is None or not isfinite(x):
        return format_number(x)
    count = _digit_count(digits, "toPrecision", 1)
    text, exponent = _significant(x, count)
    if -7 < exponent < count:
        return _with_point(x, text, count - 1 - exponent)
    return to_exponential(x, count - 1.0)


@builtin("Number#toString")
def to_text(x: float, radix: Value) -> str:
    """The number as text, in base `radix` or 10."""
    base = 10 if radix is None else _digit_count(radix, "toString", 2, len(DIGITS))
    if base == 10 or not isfinite(x):
        return format_number(x)
    if x.is_integer() and abs(x) <= MAX_SAFE:
        return _with_point(x, _digits(int(abs(x)), base), 0)
    return _in_base(x, base)


def _digits(whole: int, base: int) -> str:
    digits = ""
    while whole:
        whole, digits = whole // base, DIGITS[whole % base] + digits
    return digits


@asked_once
def _in_base(x: float, base: int) -> str:
    top, bottom = abs(x).as_integer_ratio()
    # The fewest places that read back as x.
    places = 0
    while (scaled := (2 * top * base**places + bottom) // (2 * bottom)) / base**places != abs(x):
        places += 1
    return _with_point(x, _digits(scaled, base), places)
