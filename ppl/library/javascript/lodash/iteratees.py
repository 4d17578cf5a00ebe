"""What lodash accepts as a collection, as a path and as a function."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import reduce

from ppl.library.arguments import in_each_case, is_nil, is_random, typed
from ppl.library.callbacks import Visit, visiting
from ppl.library.javascript.objects import fields_of, has_own
from ppl.library.registry import REGISTRY, builtin
from ppl.maths import Truth
from ppl.maths.functions import all_of
from ppl.runtime.calls import positions
from ppl.runtime.engine import asked_once
from ppl.runtime.keys import same_value
from ppl.runtime.members import index, member
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import NULL, PRIMITIVES, Function, Row, Value, check_depth, to_string
from ppl.source import Address

_STEP = re.compile(r"""\[["']([^"']*)["']\]|([^.\[\]]+)""")


def listed(value: Value) -> list[Value]:
    """The items of an array or string. Anything else has none."""
    if type(typed(value)) is list:
        return value
    return list(value) if type(value) is str else value.entries[:] if type(value) is Tensor else []


def values_of(collection: Value) -> list[Value]:
    """The items of an array or string, or the values of an object."""
    if type(collection) is list:
        return collection
    is_record = isinstance(collection, dict)
    return list(fields_of(collection).values()) if is_record else listed(collection)


def steps_of(path: Value, owner: Value = None) -> list[str]:
    """The keys along a path such as 'a.b[0]', unless `owner` has that very key."""
    if type(typed(path)) is list:
        return [to_string(step) for step in path]
    text = to_string(path)
    is_one_key = type(path) is not str or ("." not in text and "[" not in text and "]" not in text)
    return [text] if is_one_key or (isinstance(owner, dict) and text in owner) else _parsed(text)


@asked_once
def _parsed(path: str) -> list[str]:
    return [quoted or plain for quoted, plain in _STEP.findall(path)] or [path]


def follow(owner: Value, path: Value) -> Value:
    """The value at a path, or undefined if the path breaks off."""
    return reduce(_step, steps_of(path, owner), owner)


def _step(owner: Value, key: str) -> Value:
    if type(owner) is not dict and is_random(owner):
        return in_each_case(owner, lambda case: _step(case, key))
    return None if owner is None or owner is NULL else member(owner, key)


def resembles(value: Value, pattern: Value, depth: int = 0) -> Truth:
    """Whether a value has all that the pattern has, at every level."""
    check_depth(depth)
    if not isinstance(typed(pattern), list | dict):
        return same_value(value, pattern)
    if type(value) is not dict and is_random(value):
        return in_each_case(value, lambda case: resembles(case, pattern, depth))
    if isinstance(pattern, list):
        return type(value) is list and all(
            any(resembles(item, part, depth + 1) for item in value) for part in pattern
        )
    # Skip this test for a Row, so that reading a misspelt column below raises its error.
    if type(value) is not Row and not all(has_own(value, key) for key in pattern):
        return False
    return all_of([resembles(member(value, key), part, depth + 1) for key, part in pattern.items()])


@builtin("_.property")
def property_(path: Value) -> Function:
    """A function that gives the value at `path` in its argument."""
    key = path if type(path) is str else None

    def read(at: Address, owner: Value = None, *_: Value) -> Value:
        return owner[key] if isinstance(owner, dict) and key in owner else follow(owner, path)

    return read


@builtin("_.matches")
def matches(pattern: Value) -> Function:
    """A function that tells whether its argument has all the fields of `pattern`."""

    def match(at: Address, value: Value = None, *_: Value) -> Truth:
        if type(value) is not dict or type(pattern) is not dict:
            return resembles(value, pattern)
        for key, wanted in pattern.items():
            found = value.get(key)
            if type(found) is not type(wanted) or type(found) not in PRIMITIVES or found != found:
                return resembles(value, pattern)
            if found != wanted:
                return False
        return True

    return match


@builtin("_.matchesProperty")
def matches_property(path: Value, pattern: Value) -> Function:
    """A function that tells whether the value at `path` in its argument matches `pattern`."""
    return lambda at, value=None, *_: resembles(follow(value, path), pattern)


def _identity(at: Address, value: Value = None, *_: Value) -> Value:
    return value


@builtin("_.iteratee")
def iteratee(shorthand: Value) -> Function:
    """The function that a callback stands for.

    Wherever lodash takes `fn`, it may be a function, a path such as `'age'`, a pattern such as
    `{age: 3}`, or a pair `['age', 3]`. Left out, it gives each item itself.
    """
    if callable(shorthand):
        return shorthand
    if is_nil(shorthand):
        return _identity
    if isinstance(shorthand, list):
        return matches_property(*[*shorthand, None, None][:2])
    return matches(shorthand) if isinstance(shorthand, dict) else property_(shorthand)


def _on_values(collection: Value, fn: Value, who: str) -> Visit:
    values = list(values_of(collection))
    return values, iteratee(fn), (values,)


@builtin("$_.own")
def own_arguments(args: Sequence[Value]) -> Sequence[Value]:
    """The arguments, without the key and collection that a callback gets after its item."""
    if len(args) < 3 or not isinstance(args[-1], list | dict):
        return args
    item, key, collection = args[-3:]
    is_callback = type(key) in (float, str) and has_own(collection, key)
    return args[:-2] if is_callback and index(collection, key) is item else args


def guard(name: str) -> None:
    """Make `_.name` ignore the key and collection that it is also passed as a callback."""
    entry = REGISTRY[f"_.{name}"]
    function = entry.value
    entry.value = lambda at, *args: function(at, *own_arguments(args))


def _on_entries(collection: Value, fn: Value, who: str) -> Visit:
    if not callable(fn):
        return _on_values(collection, fn, who)
    values = list(values_of(collection))
    return values, fn, (values, keys_in(collection), [collection] * len(values))


def _on_fields(record: Value, fn: Value, who: str) -> Visit:
    fields = fields_of(record)
    return fields, iteratee(fn), (list(fields.values()), list(fields), [record] * len(fields))


@builtin("$_.keys")
def keys_in(collection: Value) -> list[Value]:
    if isinstance(collection, dict):
        return list(fields_of(collection))
    return positions(len(listed(collection)))


# `fn` gets (value), (value, key or position, collection), or (value, key, object).
for_values = visiting("collection, fn", _on_values)
for_entries = visiting("collection, fn", _on_entries)
for_fields = visiting("object, fn", _on_fields)
