"""Reads a table of known values at random positions, with no branch for each of its rows."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import chain
from math import inf

import numpy as np

from ppl.maths.functions import equal, where
from ppl.maths.symbolic import ADD, EQUAL, MULTIPLY, NOT, Op, Real, Symbolic, Truth
from ppl.maths.tables import Table
from ppl.native.graph.merging import Merger
from ppl.native.graph.nodes import Cases, Node, Union, if_few, possible_values
from ppl.runtime.calls import positions
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value

# The documented limit on a table's rows, each of which is listed when it is traced.
MOST_ROWS = 100_000
_NOT_OBJECTS = float, bool, Symbolic
# For each axis of a table, a position along it and its length.
Axes = tuple[tuple[Real, int], ...]


class Grid(Table):
    """Numbers with several axes, of which the last varies fastest."""

    def __init__(self, entries: Sequence[float], shape: tuple[int, ...]) -> None:
        self.entries, self.shape = entries, shape

    @cached_property
    def numbers(self) -> np.ndarray:
        return np.array(self.entries)

    def at(self, *along: Real) -> np.ndarray:
        """A position may be out of range in a branch that is not taken."""
        indices = [np.asarray(position, np.intp) for position in along]
        return self.numbers.take(np.ravel_multi_index(indices, self.shape, mode="clip"))


class _LogChances(Grid):
    """Each run along the last axis is a list of weights, and stands for their log shares."""

    @cached_property
    def numbers(self) -> np.ndarray:
        weights = np.array(self.entries).reshape(-1, self.shape[-1])
        return np.log(weights / np.add.accumulate(weights, axis=1)[:, -1:])


class _Weights(Grid):
    """The last axis runs along the rows of an `Indexed`."""

    rows: Indexed


# Its arguments are a Grid, and a position along each axis.
CELL = Op("cell", lambda grid, *along: grid.at(*along).item())


class Indexed(Union):
    """The item at some positions in a table. No item is a number, a boolean or symbolic."""

    def __init__(self, axes: Axes, items: list[Value]) -> None:
        self.axes, self.items = axes, items

    @cached_property
    def distinct(self) -> tuple[Real, list[Value]]:
        """Its items without repeats, and the position among them of the one that it is."""
        keys = [item if type(item) is str else id(item) for item in self.items]
        items = dict[Hashable, Value](zip(keys, self.items, strict=True))
        places = dict(zip(items, positions(len(items)), strict=True))
        return item_at(self.axes, [places[key] for key in keys]), list(items.values())

    @cached_property
    def _cases(self) -> Cases:  # type: ignore[override]
        position, items = self.distinct
        return [(equal(position, float(place)), item) for place, item in enumerate(items)]

    @cached_property
    def entries(self) -> list[Real]:
        """Only equally long rows of numbers have these, and can be a distribution's weights."""
        rows, kinds = self.items, set(map(type, self.items))
        if kinds == {Tensor} and all(x.shape[1:] in ((), (1,)) for x in rows):
            rows, kinds = [x.entries for x in rows], {list}
        numbers = [*chain(*rows)] if kinds == {list} and len(set(map(len, rows))) == 1 else []
        if set(map(type, numbers)) != {float}:
            raise AttributeError("entries")
        along, shape = zip(*self.axes, strict=True)
        grid = _Weights(numbers, (*shape, len(rows[0])))
        grid.rows = self
        # A NaN makes the sum NaN.
        self.are_weights = min(numbers) >= 0 and sum(numbers) < inf and min(map(max, rows)) > 0
        return [Node(CELL, (grid, *along, float(k))) for k in range(len(rows[0]))]

    def log_chance(self, outcome: Real) -> Node:
        grid, *along, _ = self.entries[0].args
        return Node(CELL, (_LogChances(grid.entries, grid.shape), *along, outcome))


def valid_rows(weights: Value) -> Indexed | None:
    """The rows that these weights are the entries of, if there are such and all are valid."""
    first = weights[0] if type(weights) is list else None
    if type(first) is not Node or first.op is not CELL or type(first.args[0]) is not _Weights:
        return None
    rows = first.args[0].rows
    return rows if rows.entries == weights and rows.are_weights else None


def numbered(unknown: Value) -> tuple[Axes, list[Value]]:
    """A table, whose item at some positions is the unknown."""
    if isinstance(unknown, Indexed):
        # A state that each step looks up from the last would otherwise gain an axis a step.
        if len(unknown.axes) > 1 and len(unknown.distinct[1]) < len(unknown.items):
            position, items = unknown.distinct
            return ((position, len(items)),), items
        return unknown.axes, unknown.items
    if type(unknown) is Node and unknown.boolean:
        return ((unknown, 2),), [False, True]
    values = _possible(unknown) if type(unknown) is Node else None
    if values is not None and values == tuple(range(len(values))):
        return ((unknown, len(values)),), list(values)
    cases = unknown.cases()
    position = 0.0
    for place, (test, _) in enumerate(cases):
        position = where(test, float(place), position)
    return ((position, len(cases)),), [case for _, case in cases]


def _possible(value: Real) -> tuple[Real, ...] | None:
    """As `possible_values`, but on to the many rows that sums and products of positions reach."""
    if (few := possible_values(value)) is not None or value.op not in (ADD, MULTIPLY):
        return few
    left, right = map(_possible, value.args)
    if left is None or right is None or len(left) * len(right) > MOST_ROWS:
        return None
    return tuple(sorted({float(value.op(x, y)) for x in left for y in right}))


def item_at(axes: Axes, items: list[Value]) -> Value:
    """The item at these positions, or NotImplemented if that takes a branch."""
    first, kinds = items[0], set(map(type, items))
    if kinds == {float}:
        along, shape = zip(*axes, strict=True)
        cell = Node(CELL, (Grid(items, shape), *along))
        cell.possible = if_few(set(items))
        return cell
    if kinds == {bool}:
        return item_at(axes, list(map(float, items))) > 0.5
    if kinds == {Indexed} and all(x.axes == first.axes for x in items):
        return item_at(axes + first.axes, [*chain(*[x.items for x in items])])
    if kinds == {Node} and all(_reads_alike(x, first) for x in items):
        inner = tuple(zip(first.args[1:], first.args[0].shape, strict=True))
        return item_at(axes + inner, [*chain(*[x.args[0].entries for x in items])])
    if any(issubclass(kind, _NOT_OBJECTS) for kind in kinds):
        return NotImplemented
    return Indexed(axes, items)


class TextMerger(Merger):
    """Text that is built from random parts, such as a table's key, is itself kept as a table."""

    def merge(self, cases: Cases, depth: int = 0) -> Value:
        values = [value for _, value in cases]
        position = _tested([test for test, _ in cases]) if _are_texts(values) else None
        if position is not None:
            # A boolean's first case is true, which is position 1.
            in_order = values[::-1] if position is cases[0][0] else values
            found = item_at(((position, len(cases)),), in_order)
            if found is not NotImplemented:
                return found
        return super().merge(cases, depth)


def _are_texts(values: list[Value]) -> bool:
    if type(values[0]) not in (str, Indexed):
        return False
    texts = [text for x in values for text in (x.items if type(x) is Indexed else [x])]
    return set(map(type, texts)) == {str} and len(set(texts)) > 1 and len(texts) <= MOST_ROWS


def _tested(tests: list[Truth]) -> Real | None:
    """The boolean, or the number from 0, that these are the cases of, if there is one."""
    if len(tests) < 2 or set(map(type, tests)) != {Node}:
        return None
    if len(tests) == 2 and tests[1].op is NOT and tests[1].args[0] is tests[0]:
        return tests[0]
    position = tests[0].args[0] if tests[0].op is EQUAL else None
    in_turn = all(x.op is EQUAL and x.args == (position, k) for k, x in enumerate(tests))
    return position if in_turn else None


def _reads_alike(a: Node, b: Node) -> bool:
    alike = a.op is CELL and b.op is CELL and a.args[1:] == b.args[1:]
    return alike and a.args[0].shape == b.args[0].shape
