"""Sorting by keys that have already been computed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cmp_to_key

from ppl.library.arguments import known
from ppl.runtime.operators import less
from ppl.runtime.values import NULL, Value


def sorted_by(items: Sequence[Value], keys: list[Value], descending: bool = False) -> list[Value]:
    """A stable sort by `<`. Going up, null, undefined and NaN come last."""
    kinds = set(map(type, known(keys)))
    is_plain = kinds == {str} or (kinds <= {float, bool} and all(key == key for key in keys))
    ranks = keys if is_plain else [_RANK(key) for key in keys]
    order = sorted(range(len(items)), key=ranks.__getitem__, reverse=descending)
    return [items[i] for i in order]


def _lateness(key: Value) -> int:
    return 1 if key is NULL else 2 if key is None else 3 if key != key else 0


def _compare(a: Value, b: Value) -> int:
    return _lateness(a) - _lateness(b) or less(b, a) - less(a, b)


_RANK = cmp_to_key(_compare)
