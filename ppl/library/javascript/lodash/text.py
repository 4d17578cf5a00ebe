"""lodash's functions on strings."""

from __future__ import annotations

import re
from collections.abc import Callable

from ppl.library.javascript import patterns, strings
from ppl.library.javascript.lodash.kinds import string
from ppl.library.registry import builtin
from ppl.runtime.engine import asked_once
from ppl.runtime.values import WHITE_SPACE, Value, to_integer, to_string

_WORD = re.compile(r"[A-Z]+(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+|\d+(?:st|nd|rd|th)\b|\d+")


@builtin("_.words")
@asked_once
def words(text: Value, pattern: Value) -> list[str]:
    """The words in `text`, or the matches of `pattern`."""
    if pattern is None:
        return _WORD.findall(string(text))
    return found if type(found := patterns.match(string(text), pattern)) is list else []


def _upper_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def _lower_first(text: str) -> str:
    return text[:1].lower() + text[1:]


def _capitalised(text: str) -> str:
    return _upper_first(text.lower())


def _joined(glue: str, change: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: glue.join([change(word) for word in words(text.replace("'", ""), None)])


def _case(name: str, change: Callable[[str], str], doc: str) -> None:
    builtin(f"_.{name}", doc=doc)(lambda text: change(string(text)))


_case("toUpper", strings.upper, "The text in capitals.")
_case("toLower", strings.lower, "The text in small letters.")
_case("upperFirst", _upper_first, "The text with a capital first letter.")
_case("lowerFirst", _lower_first, "The text with a small first letter.")
_case("capitalize", _capitalised, "The text with a capital first letter, and the rest small.")
_case("camelCase", lambda s: _lower_first(_joined("", _capitalised)(s)), "The words likeThis.")
_case("snakeCase", _joined("_", strings.lower), "The words like_this.")
_case("kebabCase", _joined("-", strings.lower), "The words like-this.")
_case("startCase", _joined(" ", _upper_first), "The words Like This.")
_case("lowerCase", _joined(" ", strings.lower), "The words like this.")
_case("upperCase", _joined(" ", strings.upper), "The words LIKE THIS.")


def _trimming(name: str, strip: Callable[[str, str], str], where: str) -> None:
    def trim(text: Value, characters: Value) -> str:
        return strip(string(text), WHITE_SPACE if characters is None else to_string(characters))

    builtin(f"_.{name}", doc=f"The text without white space, or `characters`, at {where}.")(trim)


_trimming("trim", lambda text, unwanted: text.strip(unwanted), "either end")
_trimming("trimStart", lambda text, unwanted: text.lstrip(unwanted), "its start")
_trimming("trimEnd", lambda text, unwanted: text.rstrip(unwanted), "its end")


@builtin("_.repeat")
def repeat(text: Value, count: Value) -> str:
    """The text, `count` times over."""
    return strings.repeat(string(text), float(max(to_integer(count, 1), 0)))


@builtin("_.pad")
def pad(text: Value, length: Value, filler: Value) -> str:
    """The text, brought up to `length` by spaces or `filler` on both sides."""
    spare = max(to_integer(length) - len(middle := string(text)), 0)
    return strings.padding(spare // 2, filler) + middle + strings.padding(-(-spare // 2), filler)


@builtin("_.padStart")
def pad_start(text: Value, length: Value, filler: Value) -> str:
    """The text, brought up to `length` by spaces or `filler` at its start."""
    return strings.pad_start(string(text), length, filler)


@builtin("_.padEnd")
def pad_end(text: Value, length: Value, filler: Value) -> str:
    """The text, brought up to `length` by spaces or `filler` at its end."""
    return strings.pad_end(string(text), length, filler)


@builtin("_.startsWith")
def starts_with(text: Value, part: Value, start: Value) -> bool:
    """Whether the text starts with `part`."""
    return strings.starts_with(string(text), part, start)


@builtin("_.endsWith")
def ends_with(text: Value, part: Value, end: Value) -> bool:
    """Whether the text ends with `part`."""
    return strings.ends_with(string(text), part, end)


@builtin("_.split")
def split(text: Value, separator: Value, limit: Value) -> list[Value]:
    """The parts of the text between the separators."""
    return patterns.split(string(text), separator, limit)
