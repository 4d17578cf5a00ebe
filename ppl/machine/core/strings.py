"""Strings, as arrays of code points."""

from __future__ import annotations

from typing import Any

from ppl.machine.core.heap import allocate
from ppl.machine.core.intrinsics import (
    apart,
    copy_bytes,
    in_python,
    inline,
    llvm,
    load_byte,
    load_half,
    store,
    store_half,
)
from ppl.machine.core.sequences import as_sequence, bound
from ppl.machine.core.words import cell_of, fail, size_of, tagged
from ppl.machine.layout import CONTENTS, LENGTH_SHIFT, STR_CLASS, STRING, WRONG_TYPE

ZERO, MINUS, POINT, COMMA, UPPER_A, LOWER_A = map(ord, "0-.,Aa")


def new_string(count: int) -> Any:
    cell = allocate(CONTENTS + (count + 1 >> 1))
    store(cell, 0, count << LENGTH_SHIFT | STR_CLASS)
    return tagged(STRING, cell)


def characters(text: object) -> int:
    return cell_of(text) + 8 * CONTENTS


def code_at(text: object, position: int) -> int:
    return load_half(characters(text), position)


def require_string(value: object) -> Any:
    return value if type(value) is str else fail(WRONG_TYPE, value)


@inline
def _put(target: object, at: int, source: object) -> int:
    copy_bytes(characters(target) + 4 * at, characters(source), 4 * size_of(source))
    return at + size_of(source)


@apart
def concatenated(first: object, second: object) -> str:
    result = new_string(size_of(first) + size_of(second))
    _put(result, _put(result, 0, first), second)
    return result


@apart
def part_of(text: object, start: int, stop: int) -> str:
    result = new_string(max(0, stop - start))
    for i in range(stop - start):
        store_half(characters(result), i, code_at(text, start + i))
    return result


@inline
def _occurs_at(text: object, part: object, position: int) -> bool:
    for i in range(size_of(part)):  # noqa: SIM110
        if code_at(text, position + i) != code_at(part, i):
            return False
    return True


@inline
def same_text(a: object, b: object) -> bool:
    return size_of(a) == size_of(b) and _occurs_at(a, b, 0)


@apart
def compared(a: object, b: object) -> int:
    """Negative, zero or positive, as `a` comes before, with or after `b`."""
    for i in range(min(size_of(a), size_of(b))):
        if code_at(a, i) != code_at(b, i):
            return code_at(a, i) - code_at(b, i)
    return size_of(a) - size_of(b)


@apart
def decimal(number: int) -> str:
    count, rest = 1 + (number < 0), abs(number)
    while rest >= 10:
        count, rest = count + 1, rest // 10
    result, rest = new_string(count), abs(number)
    for i in range(count):
        store_half(characters(result), count - 1 - i, ZERO + rest % 10)
        rest //= 10
    if number < 0:
        store_half(characters(result), 0, MINUS)
    return result


@llvm(
    "%text = inttoptr i64 %address to ptr",
    "%pattern = alloca [5 x i8]",
    'store [5 x i8] c"%.*g\\00", ptr %pattern',
    "%count = trunc i64 %digits to i32",
    "call i32 (ptr, i64, ptr, ...) "
    "@snprintf(ptr %text, i64 32, ptr %pattern, i32 %count, double %x)",
    "%result = call double @strtod(ptr %text, ptr null)",
    declares="declare i32 @snprintf(ptr, i64, ptr, ...)\ndeclare double @strtod(ptr, ptr)",
)
def _write_rounded(address: int, digits: int, x: float) -> float:
    """Writes up to 32 bytes, and gives the number that they read back as."""


@apart
def shortest(x: float) -> str:
    """The fewest digits that read back as a fraction, with an exponent if it is tiny."""
    address, digits, count = allocate(4), 15, 0
    while _write_rounded(address, digits, x) != x:
        digits += 1
    while load_byte(address, count):
        count += 1
    result = new_string(count)
    for i in range(count):
        code = load_byte(address, i)
        # The locale may have a comma for its point.
        store_half(characters(result), i, POINT if code == COMMA else code)
    return result


@apart
def is_within(text: object, low: int, high: int) -> bool:
    return all(low <= code_at(text, i) <= high for i in range(size_of(text)))


@apart
def whole_number(text: Any) -> int:
    if not (0 < size_of(text) < 15 and is_within(text, ZERO, ZERO + 9)):
        return in_python(int, text)
    number = 0
    for i in range(size_of(text)):
        number = 10 * number + code_at(text, i) - ZERO
    return number


def _with_case(text: object, first: int, shift: int) -> Any:
    result = new_string(size_of(text))
    for i in range(size_of(text)):
        code = code_at(text, i)
        store_half(characters(result), i, code + shift if first <= code < first + 26 else code)
    return result


class String:
    """The methods of strings. Any that is missing here is left to Python, as is most of Unicode."""

    def join(self: Any, iterable: Any) -> str:
        parts = as_sequence(iterable)
        size = size_of(self) * max(0, size_of(parts) - 1)
        for part in parts:
            size += size_of(require_string(part))
        result, at = new_string(size), 0
        for i, part in enumerate(parts):
            at = _put(result, _put(result, at, self) if i else 0, part)
        return result

    def find(self: Any, part: Any, start: Any = 0) -> int:
        last = size_of(self) - size_of(require_string(part))
        for position in range(bound(start, 0, size_of(self) + 1, 0), last + 1):
            if _occurs_at(self, part, position):
                return position
        return -1

    def rfind(self: Any, part: Any, start: Any = 0, stop: Any = None) -> int:
        last = bound(stop, size_of(self), size_of(self), 0) - size_of(require_string(part))
        for position in range(last, bound(start, 0, size_of(self) + 1, 0) - 1, -1):
            if _occurs_at(self, part, position):
                return position
        return -1

    def startswith(self: Any, part: Any, start: Any = 0) -> bool:
        if type(part) is tuple:
            return any(self.startswith(each, start) for each in part)
        position = bound(start, 0, size_of(self), 0)
        fits = position + size_of(require_string(part)) <= size_of(self)
        return fits and _occurs_at(self, part, position)

    def endswith(self: Any, part: Any, start: Any = 0, stop: Any = None) -> bool:
        if type(part) is tuple:
            return any(self.endswith(each, start, stop) for each in part)
        position = bound(stop, size_of(self), size_of(self), 0) - size_of(require_string(part))
        return position >= bound(start, 0, size_of(self), 0) and _occurs_at(self, part, position)

    def split(self: Any, separator: Any = None) -> list[str]:
        if not separator:
            return in_python(str.split, self, separator)
        parts, start = [], 0
        while (found := self.find(separator, start)) >= 0:
            parts.append(part_of(self, start, found))
            start = found + size_of(separator)
        parts.append(part_of(self, start, size_of(self)))
        return parts

    def strip(self: Any, unwanted: Any = None) -> str:
        if unwanted is None:
            return in_python(str.strip, self)
        return self.lstrip(unwanted).rstrip(unwanted)

    def lstrip(self: Any, unwanted: Any) -> str:
        start = 0
        while start < size_of(self) and self[start] in unwanted:
            start += 1
        return part_of(self, start, size_of(self))

    def rstrip(self: Any, unwanted: Any) -> str:
        stop = size_of(self)
        while stop > 0 and self[stop - 1] in unwanted:
            stop -= 1
        return part_of(self, 0, stop)

    def isprintable(self: Any) -> bool:
        return is_within(self, 32, 126) or in_python(str.isprintable, self)

    def isascii(self: Any) -> bool:
        return is_within(self, 0, 127)

    def isdigit(self: Any) -> bool:
        if not self.isascii():
            return in_python(str.isdigit, self)
        return size_of(self) > 0 and is_within(self, ZERO, ZERO + 9)

    def isidentifier(self: Any) -> bool:
        is_word = size_of(self) > 0 and is_within(self.lower(), LOWER_A, LOWER_A + 25)
        return is_word or in_python(str.isidentifier, self)

    def lower(self: Any) -> str:
        if not self.isascii():
            return in_python(str.lower, self)
        return _with_case(self, UPPER_A, LOWER_A - UPPER_A)

    def upper(self: Any) -> str:
        if not self.isascii():
            return in_python(str.upper, self)
        return _with_case(self, LOWER_A, UPPER_A - LOWER_A)
