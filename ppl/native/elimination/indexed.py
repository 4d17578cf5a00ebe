"""Reads a table of known values at random positions, with no branch for each of its rows."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from ppl.maths.functions import any_of, equal, where
from ppl.maths.symbolic import ADD, MULTIPLY, Real, Symbolic
from ppl.maths.tables import LOOKUP, Table
from ppl.native.graph.nodes import Cases, Node, Union, possible_values
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value

MOST_ROWS = 100_000
_NOT_OBJECTS = float, bool, Symbolic


class Indexed(Union):
    """items[position], where no item is a number, a boolean or symbolic."""

    def __init__(self, position: Real, items: list[Value]) -> None:
        self.position, self.items = position, items

    @cached_property
    def _cases(self) -> Cases:  # type: ignore[override]
        places: dict[Hashable, list[int]] = {}
        for place, item in enumerate(self.items):
            places.setdefault(item if type(item) is str else id(item), []).append(place)
        return [
            (any_of([equal(self.position, float(place)) for place in group]), self.items[group[0]])
            for group in places.values()
        ]


class Rows(Indexed):
    """One of some equally long rows of numbers, which can serve as a distribution's weights."""

    def __init__(self, position: Real, items: list[Value], numbers: np.ndarray) -> None:
        super().__init__(position, items)
        self.numbers = numbers

    @cached_property
    def entries(self) -> list[Real]:
        last = len(self.items) - 1.0
        columns = self.numbers.T.tolist()
        return [Node(LOOKUP, (_Column(column, self), last, self.position)) for column in columns]

    @cached_property
    def log_chances(self) -> Table | None:
        """Row after row, or None unless every row is a valid list of weights."""
        totals = self.numbers.cumsum(axis=1)[:, -1:]
        if not (self.numbers.min() >= 0 and totals.min() > 0 and totals.max() < np.inf):
            return None
        with np.errstate(divide="ignore"):
            return Table(np.log(self.numbers / totals).ravel())

    def log_chance(self, outcome: Real) -> Node:
        place = self.position * float(self.numbers.shape[1]) + outcome
        return Node(LOOKUP, (self.log_chances, self.numbers.size - 1.0, place))


class _Column(Table):
    def __init__(self, entries: Sequence[float], rows: Rows) -> None:
        self.entries, self.rows = entries, rows


def valid_rows(weights: Value) -> Rows | None:
    """The rows that these weights are the entries of, if there are such and all are valid."""
    first = weights[0] if type(weights) is list else None
    if type(first) is not Node or first.op is not LOOKUP or type(first.args[0]) is not _Column:
        return None
    rows = first.args[0].rows
    return rows if rows.entries == weights and rows.log_chances is not None else None


def numbered(unknown: Value) -> tuple[Real, list[Value]]:
    """A position and a list, whose item at that position is the unknown."""
    if isinstance(unknown, Indexed):
        return unknown.position, unknown.items
    if type(unknown) is Node and unknown.boolean:
        return where(unknown, 1.0, 0.0), [False, True]
    values = _possible(unknown) if type(unknown) is Node else None
    if values is not None and values == tuple(range(len(values))):
        return unknown, list(values)
    cases = unknown.cases()
    position: Real = 0.0
    for place, (test, _) in enumerate(cases):
        position = where(test, float(place), position)
    return position, [case for _, case in cases]


def _possible(value: Real) -> tuple[Real, ...] | None:
    """As `possible_values`, but on to the many rows that sums and products of positions reach."""
    if (few := possible_values(value)) is not None or value.op not in (ADD, MULTIPLY):
        return few
    left, right = map(_possible, value.args)
    if left is None or right is None or len(left) * len(right) > MOST_ROWS:
        return None
    return tuple(sorted({float(value.op(x, y)) for x in left for y in right}))


def item_at(position: Real, items: list[Value]) -> Value:
    """items[position], or NotImplemented if that takes a branch."""
    first, kinds = items[0], set(map(type, items))
    if kinds == {float}:
        return Node(LOOKUP, (Table(items), len(items) - 1.0, position))
    if kinds == {bool}:
        return item_at(position, list(map(float, items))) > 0.5
    if kinds <= {Indexed, Rows} and all(x.position is first.position for x in items):
        inner = position * float(len(first.items)) + first.position
        return item_at(inner, [item for x in items for item in x.items])
    if kinds == {Node} and all(_reads_alike(x, first) for x in items):
        inner = position * (first.args[1] + 1.0) + first.args[2]
        return item_at(inner, [entry for x in items for entry in x.args[0].entries])
    if any(issubclass(kind, _NOT_OBJECTS) for kind in kinds):
        return NotImplemented
    rows = items if kinds == {list} else None
    if kinds == {Tensor} and all(x.shape[1:] in ((), (1,)) for x in items):
        rows = [x.entries for x in items]
    if rows and len(set(map(len, rows))) == 1 and set(map(type, chain(*rows))) == {float}:
        return Rows(position, items, np.array(rows))
    return Indexed(position, items)


def _reads_alike(a: Node, b: Node) -> bool:
    return a.op is LOOKUP and b.op is LOOKUP and a.args[1:] == b.args[1:]
