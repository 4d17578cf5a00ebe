"""JSON."""

from __future__ import annotations

import json
import re
from itertools import accumulate
from math import inf
from typing import NoReturn

from ppl.errors import Error
from ppl.library.registry import builtin
from ppl.runtime.engine import asked_once
from ppl.runtime.printing import stringify
from ppl.runtime.values import NULL, Value, check_depth, mismatch, to_integer, to_string

_STRING_OR_BRACKET = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|[\[\]{}]')
_NESTING = {"[": 1, "{": 1, "]": -1, "}": -1}


@builtin("JSON.stringify")
def write(value: Value, keys: Value, indent: Value) -> str | None:
    """The value as JSON. `keys` lists the fields to keep, and `indent` spreads it over lines."""
    if callable(keys):
        raise mismatch("JSON.stringify", "an array of keys or null as its second argument", keys)
    wanted = list(dict.fromkeys(map(to_string, keys))) if type(keys) is list else None
    gap = indent if type(indent) is str else " " * min(to_integer(indent), 10)
    return stringify(value, gap[:10], wanted)


@builtin("JSON.parse")
def read(text: Value, reviver: Value) -> Value:
    """The value that a JSON text spells. A function as `reviver` is an error."""
    if callable(reviver):
        raise mismatch("JSON.parse", "no second argument", reviver)
    return parse_json(to_string(text))


def check_nesting(text: str) -> None:
    """Call this before `json.loads`, which recurses on the C stack."""
    steps = [_NESTING.get(token, 0) for token in _STRING_OR_BRACKET.findall(text)]
    check_depth(max(accumulate(steps), default=0))


@asked_once
def parse_json(text: str) -> Value:
    check_nesting(text)
    try:
        return _replacing(json.loads(text, parse_int=float, parse_constant=_refuse), {None: NULL})
    except ValueError as problem:
        raise Error(f"this is not JSON: {problem}") from None


def _refuse(word: str) -> NoReturn:
    raise ValueError(f"it contains {word}")


def _replacing(value: Value, changes: dict[Value, Value], depth: int = 0) -> Value:
    if isinstance(value, list | dict):
        check_depth(depth)
        if isinstance(value, list):
            return [_replacing(item, changes, depth + 1) for item in value]
        return {key: _replacing(item, changes, depth + 1) for key, item in value.items()}
    return changes.get(value, value)


@builtin("util.serialize")
def serialize(value: Value) -> str | None:
    """Like `JSON.stringify`, with Infinity and -Infinity written as strings."""
    return stringify(_replacing(value, {inf: "Infinity", -inf: "-Infinity"}))


@builtin("util.deserialize")
def deserialize(text: Value) -> Value:
    """The value that `util.serialize` wrote."""
    return _replacing(read(text, None), {"Infinity": inf, "-Infinity": -inf})
