"""Searching an array without a branch for each item."""

from __future__ import annotations

from ppl.library.arguments import is_real, position, typed
from ppl.library.javascript.arrays import places_down_from
from ppl.maths import Real, Truth
from ppl.maths.functions import is_nan, where
from ppl.runtime.operators import strict_equal
from ppl.runtime.values import Value, to_integer


def index_of(items: list[Value], item: Value, start: Value) -> Real:
    return _first_match(items, item, range(position(start, len(items)), len(items)))


def last_index_of(items: list[Value], item: Value, start: Value) -> Real:
    return _first_match(items, item, places_down_from(start, len(items)))


def _first_match(items: list[Value], wanted: Value, places: range) -> Real:
    undecided = []
    found: Real = -1.0
    for i in places:
        if (same := strict_equal(items[i], wanted)) is True:
            found = float(i)
            break
        if same is not False:
            undecided.append((same, float(i)))
    for same, place in reversed(undecided):
        found = where(same, place, found)
    return found


def includes(items: list[Value], item: Value, start: Value) -> Truth:
    found: Truth = False
    for x in items if start is None else items[to_integer(start) :]:
        same = is_real(typed(x)) and is_nan(x) if item != item else strict_equal(x, item)
        if same is True:
            return True
        if same is not False:
            found = same if found is False else found | same
    return found
