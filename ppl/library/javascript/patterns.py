"""Regular expressions, and the string methods that take them."""

from __future__ import annotations

import re
from collections.abc import Hashable
from functools import lru_cache

from ppl.errors import Error
from ppl.library.javascript.arrays import join
from ppl.library.registry import builtin
from ppl.runtime.engine import asked_once
from ppl.runtime.values import NULL, WHITE_SPACE, Host, Null, Value, mismatch, to_integer, to_string

_FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "g": 0, "u": 0}
_TOKEN = re.compile(r"\[(?:\\.|[^\]\\])*\]|\\k<\w+>|\\u\{\w+\}|\\.|\(\?<(?![=!])|\{,|\$", re.DOTALL)
_IN_CLASS = re.compile(r"\\.|[\[&|~]", re.DOTALL)
_SPELLINGS = {
    "[]": "(?!)",
    "[^]": "(?s:.)",
    "(?<": "(?P<",
    "{,": r"\{,",
    r"\s": f"[{WHITE_SPACE}]",
    r"\S": f"[^{WHITE_SPACE}]",
}
_REFERENCE = re.compile(r"\$(?:[$&`']|[0-9]{1,2}|<\w+>)")


def _in_python(source: str, multiline: bool) -> str:
    """A pattern in Python's dialect, which differs from JavaScript's in a few spellings."""

    def escape(token: str) -> str:
        # JavaScript reads a backslash before any other letter as that letter.
        is_plain = token[-1].isalpha() and token[-1] not in "bBdDfnpPrsStuvwWx"
        return token[-1] if is_plain else "\\" + token[-1]

    def respell(match: re.Match[str]) -> str:
        token = match[0]
        if token in _SPELLINGS:
            return _SPELLINGS[token]
        if token == "$":
            return token if multiline else r"\Z"
        if token[0] == "[":
            return "[" + _IN_CLASS.sub(lambda inner: escape(inner[0]), token[1:])
        if len(token) > 2:
            return f"(?P={token[3:-1]})" if token[1] == "k" else rf"\U{token[3:-1]:0>8}"
        return escape(token)

    return _TOKEN.sub(respell, source)


@lru_cache(maxsize=256)
@asked_once
def _compile(source: str, flags: str) -> re.Pattern[str]:
    if not set(flags) <= set(_FLAGS):
        raise mismatch("RegExp", f"flags from {''.join(_FLAGS)}", flags)
    options = sum({_FLAGS[flag] for flag in flags}) | re.ASCII
    try:
        return re.compile(_in_python(source, "m" in flags), options)
    except (re.error, OverflowError) as problem:
        reason = getattr(problem, "msg", problem)
        raise Error(f"cannot use the regular expression {source[:40]!r}: {reason}") from None


class RegExp(Host):
    """It keeps no `lastIndex`, so that one execution cannot disturb another."""

    kind = "RegExp"

    def __init__(self, source: str, flags: str) -> None:
        self.source, self.flags = source, flags
        self.pattern = _compile(source, flags)

    def field(self, name: str) -> Value:
        fields = {"source": self.source, "flags": self.flags, "global": "g" in self.flags}
        return fields.get(name)

    def key(self) -> Hashable:
        return RegExp, self.source, self.flags

    def describe(self) -> str:
        return "a regular expression"

    def __str__(self) -> str:
        return f"/{self.source}/{self.flags}"


@builtin("RegExp")
def regexp(pattern: Value, flags: Value) -> RegExp:
    """A regular expression, as `/pattern/flags` makes."""
    if isinstance(pattern, RegExp):
        return pattern if flags is None else RegExp(pattern.source, to_string(flags))
    return RegExp(to_string(pattern), "" if flags is None else to_string(flags))


def _groups(match: re.Match[str] | None) -> Value:
    return NULL if match is None else [match[0], *match.groups()]


@builtin("RegExp#test")
@asked_once
def test(pattern: RegExp, text: Value) -> bool:
    """Whether the pattern occurs in `text`."""
    return pattern.pattern.search(to_string(text)) is not None


@builtin("RegExp#exec")
@asked_once
def first_match(pattern: RegExp, text: Value) -> list[Value] | Null:
    """The array of the first match in `text` and its groups, or null."""
    return _groups(pattern.pattern.search(to_string(text)))


@builtin("String#match")
@asked_once
def match(text: str, pattern: Value) -> list[Value] | Null:
    """The first match and its groups or, with the flag `g`, every match. With none, null."""
    wanted = regexp(pattern, None)
    if "g" not in wanted.flags:
        return first_match(wanted, text)
    return [found[0] for found in wanted.pattern.finditer(text)] or NULL


@builtin("String#matchAll")
def match_all(text: str, pattern: Value) -> list[Value]:
    """For each match, the array of it and its groups."""
    return [_groups(found) for found in regexp(pattern, None).pattern.finditer(text)]


@builtin("String#search")
@asked_once
def search(text: str, pattern: Value) -> float:
    """The position of the first match, or -1."""
    found = regexp(pattern, None).pattern.search(text)
    return float(found.start()) if found else -1.0


@builtin("String#split")
def split(text: str, separator: Value, limit: Value) -> list[Value]:
    """The parts between the separators, at most `limit` of them. `''` gives the characters."""
    if isinstance(separator, RegExp):
        parts = _split_at_matches(text, separator)
    elif separator is None:
        parts = [text]
    else:
        parts = text.split(mark) if (mark := to_string(separator)) else list(text)
    return parts if limit is None else parts[: to_integer(limit) % 2**32]


@asked_once
def _split_at_matches(text: str, separator: RegExp) -> list[Value]:
    pattern = separator.pattern
    if not text:
        return [] if pattern.match(text) else [text]
    parts: list[Value] = []
    start = 0
    for found in pattern.finditer(text):
        if found.end() > start and found.start() < len(text):
            parts += [text[start : found.start()], *found.groups()]
            start = found.end()
    return [*parts, text[start:]]


def _find(text: str, pattern: Value, every: bool) -> list[re.Match[str]]:
    if isinstance(pattern, RegExp):
        compiled, every = pattern.pattern, every or "g" in pattern.flags
    else:
        compiled = re.compile(re.escape(to_string(pattern)))
    if every:
        return list(compiled.finditer(text))
    return [found] if (found := compiled.search(text)) else []


@builtin("$matches")
@asked_once
def matches(text: str, pattern: Value, every: bool) -> list[Value]:
    """The arguments that a replacing function gets for each match."""
    return [[*_groups(found), float(found.start()), text] for found in _find(text, pattern, every)]


@builtin("$replaced")
def replaced(text: str, pattern: Value, every: bool, template: Value, results: Value) -> str:
    """The text with each match replaced by its result, or else by the template."""
    if not (type(pattern) is str and pattern and type(template) is str and "$" not in template):
        return _replaced_matches(text, pattern, every, template, results)
    # Grammars rewrite plain text, which needs no regular expression, and so stays on the machine.
    if every:
        return join(text.split(pattern), template)
    start = text.find(pattern)
    return text if start < 0 else join([text[:start], text[start + len(pattern) :]], template)


@asked_once
def _replaced_matches(
    text: str, pattern: Value, every: bool, template: Value, results: Value
) -> str:
    parts, start = [], 0
    for i, found in enumerate(_find(text, pattern, every)):
        new = _expand(to_string(template), found) if results is None else to_string(results[i])
        parts += [text[start : found.start()], new]
        start = found.end()
    return join([*parts, text[start:]], "")


def _expand(template: str, found: re.Match[str]) -> str:
    def fill(reference: re.Match[str]) -> str:
        name = reference[0][1:]
        if name[0] == "<":
            return found.groupdict().get(name[1:-1]) or "" if found.re.groupindex else reference[0]
        if name.isdigit():
            digits = name if int(name) <= found.re.groups else name[0]
            if not 0 < int(digits) <= found.re.groups:
                return reference[0]
            return (found[int(digits)] or "") + name[len(digits) :]
        before, after = found.string[: found.start()], found.string[found.end() :]
        return {"$": "$", "&": found[0], "`": before, "'": after}[name]

    return _REFERENCE.sub(fill, template)
