"""JavaScript's String, and the methods of strings. A position counts whole characters."""

from __future__ import annotations

from math import nan

from ppl.library.javascript import arrays
from ppl.library.registry import builtin, constant
from ppl.runtime.values import WHITE_SPACE, Value, check_length, mismatch, to_integer, to_string

constant("String.prototype", "", "An empty string, for borrowing a method.", "strings")


@builtin("String")
def string(*value: Value) -> str:
    """The value as text."""
    return to_string(value[0]) if value else ""


@builtin("String.fromCharCode", "String.fromCodePoint")
def from_codes(*codes: Value) -> str:
    """The string of the characters with these Unicode numbers."""
    for code in codes:
        if not 0 <= to_integer(code) <= 0x10FFFF:
            raise mismatch("String.fromCodePoint", "the number of a Unicode character", code)
    text = "".join([chr(to_integer(code)) for code in codes])
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@builtin("String#slice")
def slice_(text: str, start: Value, end: Value) -> str:
    """The characters from `start` up to `end`. A negative position counts from the end."""
    return arrays.slice_(text, start, end)


@builtin("String#at")
def at(text: str, place: Value) -> str | None:
    """The character at a position. A negative one counts from the end."""
    return arrays.at(text, place)


def _clamped(value: Value, text: str, default: int = 0) -> int:
    place = to_integer(value, default)
    return 0 if place < 0 else place if place < len(text) else len(text)


@builtin("String#substring")
def substring(text: str, start: Value, end: Value) -> str:
    """The characters between two positions."""
    one, other = _clamped(start, text), _clamped(end, text, len(text))
    return text[one:other] or text[other:one]


@builtin("String#substr")
def substr(text: str, start: Value, length: Value) -> str:
    """`length` characters from `start`."""
    return text[to_integer(start) :][: _clamped(length, text, len(text))]


@builtin("String#charAt")
def char_at(text: str, place: Value) -> str:
    """The character at a position, or an empty string."""
    return text[i] if 0 <= (i := to_integer(place)) < len(text) else ""


@builtin("String#charCodeAt", "String#codePointAt")
def code_at(text: str, place: Value) -> float:
    """The Unicode number of the character at a position, or NaN."""
    return float(ord(character)) if (character := char_at(text, place)) else nan


@builtin("String#concat")
def concat(text: str, *more: Value) -> str:
    """The string followed by each argument."""
    return arrays.join([text, *map(to_string, more)], "")


@builtin("String#indexOf")
def index_of(text: str, part: Value, start: Value) -> float:
    """The first position from `start` at which `part` occurs, or -1."""
    return float(text.find(to_string(part), _clamped(start, text)))


@builtin("String#lastIndexOf")
def last_index_of(text: str, part: Value, start: Value) -> float:
    """The last position up to `start` at which `part` occurs, or -1."""
    wanted = to_string(part)
    return float(text.rfind(wanted, 0, _clamped(start, text, len(text)) + len(wanted)))


@builtin("String#includes")
def includes(text: str, part: Value, start: Value) -> bool:
    """Whether `part` occurs in the string."""
    return index_of(text, part, start) >= 0


@builtin("String#startsWith")
def starts_with(text: str, part: Value, start: Value) -> bool:
    """Whether the string starts with `part`."""
    return text.startswith(to_string(part), _clamped(start, text))


@builtin("String#endsWith")
def ends_with(text: str, part: Value, end: Value) -> bool:
    """Whether the string ends with `part`."""
    return text.endswith(to_string(part), 0, _clamped(end, text, len(text)))


@builtin("String#toUpperCase", "String#toLocaleUpperCase")
def upper(text: str) -> str:
    """The string in capitals."""
    return text.upper()


@builtin("String#toLowerCase", "String#toLocaleLowerCase")
def lower(text: str) -> str:
    """The string in small letters."""
    return text.lower()


@builtin("String#trim")
def trim(text: str) -> str:
    """The string without white space at either end."""
    return text.strip(WHITE_SPACE)


@builtin("String#trimStart", "String#trimLeft")
def trim_start(text: str) -> str:
    """The string without white space at its start."""
    return text.lstrip(WHITE_SPACE)


@builtin("String#trimEnd", "String#trimRight")
def trim_end(text: str) -> str:
    """The string without white space at its end."""
    return text.rstrip(WHITE_SPACE)


@builtin("String#repeat")
def repeat(text: str, count: Value) -> str:
    """The string, `count` times over."""
    if (times := to_integer(count)) < 0:
        raise mismatch("repeat", "a count that is not negative", count)
    check_length(times * len(text))
    return text * times


def padding(size: int, filler: Value) -> str:
    pattern = " " if filler is None else to_string(filler)
    return pattern and (pattern * (check_length(size) // len(pattern) + 1))[: max(size, 0)]


@builtin("String#padStart")
def pad_start(text: str, length: Value, filler: Value) -> str:
    """The string, brought up to `length` by spaces or `filler` at its start."""
    return padding(to_integer(length) - len(text), filler) + text


@builtin("String#padEnd")
def pad_end(text: str, length: Value, filler: Value) -> str:
    """The string, brought up to `length` by spaces or `filler` at its end."""
    return text + padding(to_integer(length) - len(text), filler)
