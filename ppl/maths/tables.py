"""Reading a list of numbers at a position that may be symbolic."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence

from ppl.maths.functions import equal, where
from ppl.maths.symbolic import Formula, Op, Real

# Below this length, comparing with every entry is quicker than going to memory.
SHORT = 8


class Table:
    """Known numbers, as one argument of an operation."""

    __slots__ = ("entries",)

    def __init__(self, entries: Sequence[float]) -> None:
        self.entries = entries


LOOKUP = Op("lookup", lambda table, _, position: table.entries[int(position)])
SEARCH = Op("search", lambda table, last, x: float(bisect_right(table.entries, x, 0, int(last))))


def lookup(entries: Sequence[Real], position: Real) -> Real:
    """entries[position], for a position in range."""
    if type(position) is float or not isinstance(position, Formula):
        return entries[int(position)]
    if _is_long_and_known(entries):
        return LOOKUP(Table(entries), len(entries) - 1.0, position)
    found = entries[-1]
    for i in range(len(entries) - 1):
        found = where(equal(position, float(i)), entries[i], found)
    return found


def search(ascending: Sequence[Real], x: Real) -> Real:
    """The position of the first entry above x, or else the last position."""
    if type(x) is float and type(ascending[-1]) is float:
        return float(bisect_right(ascending, x, 0, len(ascending) - 1))
    if _is_long_and_known(ascending):
        return SEARCH(Table(ascending), len(ascending) - 1.0, x)
    return sum((where(entry <= x, 1.0, 0.0) for entry in ascending[:-1]), 0.0)


def _is_long_and_known(entries: Sequence[Real]) -> bool:
    return len(entries) >= SHORT and set(map(type, entries)) == {float}
