"""Turns many values into one that stands for them all, and back.

An array of records becomes a record of columns, so a loop's body can read it as it would one row.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import repeat
from operator import attrgetter, is_, itemgetter

import numpy as np

from ppl.distributions.base import Distribution
from ppl.maths.functions import where
from ppl.maths.symbolic import Formula, Symbolic
from ppl.native.graph.columns import Column, Mixed, Varying, collapsed, column_of, finiteness_of
from ppl.native.graph.nodes import Node, Union
from ppl.native.graph.rewrites import is_truth
from ppl.native.graph.wide import packed, taken, unpacked, width_of
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import NULL, PRIMITIVES, Host, Row, Value, check_depth

# From an array of positions among some values, to one value with those as its rows.
Stack = Callable[[np.ndarray], Value]
# Selects choose among this many nodes. More are read from memory.
FEW_ALTERNATIVES = 4
# Arrays and records are split into columns up to this length, and this deep.
LONGEST, DEEPEST = 2_000, 3
_SHAPES: dict[type, Callable[[Value], object]] = {
    list: len,
    dict: tuple,
    Row: tuple,
    Tensor: attrgetter("shape"),
}


class Unfit(Exception):
    """A loop does something that has to be traced row by row."""


class Stacker:
    """Remembers which values each of its arrays and records stands for."""

    def __init__(self) -> None:
        self._originals: dict[int, tuple[Value, Sequence[Value], np.ndarray]] = {}

    def stack(self, values: Sequence[Value], depth: int = 0) -> Stack:
        first, kinds = values[0], set(map(type, values))
        if all(map(is_, values, repeat(first))):
            return lambda _: first
        if kinds in ({float}, {bool}):
            array = np.array(values)
            if isinstance(finiteness := collapsed(finiteness_of(array)), np.ndarray):
                return self._mixed(values, finiteness, depth)
            return lambda positions: column_of(array[positions])
        if kinds <= {float, bool, Node, Column} and (numbers := _stacked_numbers(values, kinds)):
            return numbers
        shapes = list(map(_SHAPES.get(type(first), type) if len(kinds) == 1 else type, values))
        if shapes.count(shapes[0]) < len(shapes):
            return self._mixed(values, _numbered(shapes)[0], depth)
        keys = list(first) if isinstance(first, dict) else range(len(_parts(first)))
        if type(first) not in _SHAPES or depth == DEEPEST or len(keys) > LONGEST:
            return _varying(values)
        containers = list(map(attrgetter("entries"), values)) if kinds == {Tensor} else values
        parts = [self.stack(list(map(itemgetter(key), containers)), depth + 1) for key in keys]

        def container(positions: np.ndarray) -> Value:
            made = _like(first, [part(positions) for part in parts])
            self._originals[id(made)] = made, values, positions
            return made

        return container

    def _mixed(self, values: Sequence[Value], kinds: np.ndarray, depth: int) -> Stack:
        def mixed(positions: np.ndarray) -> Value:
            if isinstance(found := collapsed(kinds[positions]), np.ndarray):
                return Mixed(values, positions, found)
            alike = list(map(values.__getitem__, positions.tolist()))
            return self.stack(alike, depth)(np.arange(len(alike)))

        return mixed

    def rows_of(self, value: Value, count: int, depth: int = 0) -> list[Value]:
        """What a loop's result is in each row."""
        check_depth(depth)
        if id(value) in self._originals:
            _, values, positions = self._originals[id(value)]
            return list(map(values.__getitem__, positions.tolist()))
        if isinstance(value, Node | Column):
            return unpacked(value) if value.width else [value] * count
        if type(value) in PRIMITIVES or value is None or value is NULL:
            return [value] * count
        if isinstance(value, Varying | Mixed) and not holds_rows(value):
            return list(map(value.at, range(count)))
        # Only if it differs from row to row is an object sure to be a new one in each.
        if not is_rebuildable(value) or not holds_rows(value):
            raise Unfit
        columns = [self.rows_of(part, count, depth + 1) for part in _parts(value)]
        return [_like(value, list(parts)) for parts in zip(*columns, strict=True)]


def copies_of(value: Value, count: int) -> list[Value]:
    """What a value is in each row, where it does not matter which objects are the same."""
    if isinstance(value, Varying | Mixed):
        return list(map(value.at, range(count)))
    if not holds_rows(value):
        return [value] * count
    if width_of(value):
        return unpacked(value)
    columns = [copies_of(part, count) for part in _parts(value)]
    return [_like(value, list(parts)) for parts in zip(*columns, strict=True)]


def holds_rows(value: Value, depth: int = 0) -> bool:
    """Whether anything in a value is wide. A function may have closed over something that is."""
    check_depth(depth)
    if isinstance(value, Varying | Mixed):
        return any(callable(x) or holds_rows(x, depth + 1) for x in value.alternatives)
    if isinstance(value, Union):
        return any(holds_rows(list(case), depth + 1) for case in value.cases())
    if isinstance(value, Symbolic):
        return width_of(value) > 0
    if isinstance(value, Tensor) and (value.known or value.packed is not None):
        return False
    parts = [x for x in _parts(value) if type(x) is not float]
    return any(isinstance(x, Varying | Mixed) or holds_rows(x, depth + 1) for x in parts)


def is_rebuildable(value: Value) -> bool:
    """Whether `copies_of` can take a value apart."""
    if isinstance(value, Formula) or not holds_rows(value):
        return True
    plain = type(value) in _SHAPES
    has_parts = plain or (isinstance(value, Distribution) and bool(value.parameters))
    return has_parts and all(map(is_rebuildable, _parts(value)))


def _parts(value: Value) -> Sequence[Value]:
    if isinstance(value, Host):
        return value.contents()
    return list(value.values()) if isinstance(value, dict) else value if type(value) is list else ()


def _like(model: Value, parts: list[Value]) -> Value:
    if isinstance(model, dict):
        return type(model)(zip(model, parts, strict=True))
    if isinstance(model, Distribution):
        return type(model)(*parts)
    return Tensor(parts, model.shape) if isinstance(model, Tensor) else parts


def _stacked_numbers(values: Sequence[Value], kinds: set[type]) -> Stack | None:
    truths = set(map(is_truth, values))
    if len(values) <= FEW_ALTERNATIVES and len(truths) == 1:

        def selected(positions: np.ndarray) -> Value:
            *others, found = np.unique(positions).tolist()
            result = values[found]
            for place in others:
                result = where(Column(positions == place), values[place], result)
            return result

        return selected
    if True in truths or any(map(width_of, values)):
        return None
    whole = packed(values)

    def gathered(positions: np.ndarray) -> Value:
        place = collapsed(positions)
        return taken(whole, positions) if isinstance(place, np.ndarray) else values[place]

    return gathered


def _varying(values: Sequence[Value]) -> Stack:
    codes, firsts = _numbered(values if type(values[0]) is str else list(map(id, values)))
    alternatives = [values[place] for place in firsts]

    def varying(positions: np.ndarray) -> Value:
        found = collapsed(codes[positions])
        return (
            Varying(alternatives, found) if isinstance(found, np.ndarray) else alternatives[found]
        )

    return varying


def _numbered(keys: Sequence[object]) -> tuple[np.ndarray, list[int]]:
    """A code for each key, and for each code a position that has it."""
    places = dict(zip(keys, range(len(keys)), strict=True))
    code_of = {key: code for code, key in enumerate(places)}
    return np.fromiter(map(code_of.__getitem__, keys), np.int64, len(keys)), list(places.values())
