"""Wide nodes, each of which stands for many numbers: the rows of a loop, or a matrix's entries.

Arithmetic works on them entry by entry. These functions go between them and ordinary nodes.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import count, repeat
from operator import attrgetter, itemgetter

import numpy as np

from ppl.maths.symbolic import Real
from ppl.native.graph.columns import Column
from ppl.native.graph.nodes import GATHER, ITEM, Node


class GatherPositions:
    """The first argument of GATHER. Its others are sources: numbers, wide or not, end to end."""

    __slots__ = ("positions", "width")

    def __init__(self, positions: np.ndarray) -> None:
        self.positions, self.width = positions, len(positions)


def width_of(value: object) -> int:
    """0 for anything that is not wide."""
    return getattr(value, "width", 0)


def is_packable(numbers: Sequence[Real] | np.ndarray) -> bool:
    if isinstance(numbers, np.ndarray):
        return True
    return set(map(type, numbers)) <= {float, Node} and not any(
        map(getattr, numbers, repeat("width"), repeat(0))
    )


def packed(numbers: Sequence[Real] | np.ndarray) -> Node | Column:
    """One wide value that holds these floats and ordinary nodes."""
    if isinstance(numbers, np.ndarray) or (kinds := set(map(type, numbers))) == {float}:
        return Column(np.asarray(numbers))
    if kinds == {Node} and set(map(attrgetter("op"), numbers)) == {ITEM}:
        return _from_sources(list(map(attrgetter("args"), numbers)))
    known = [x for x in numbers if type(x) is float]
    column, places = Column(np.array(known)), iter(range(len(known)))
    return _from_sources(
        [
            (column, next(places)) if type(x) is float else x.args if x.op is ITEM else (x, 0)
            for x in numbers
        ]
    )


def _from_sources(places: list[tuple[Node | Column, int]]) -> Node | Column:
    owners = list(map(itemgetter(0), places))
    starts, total = dict.fromkeys(owners, 0), 0
    for source in starts:
        starts[source], total = total, total + (source.width or 1)
    positions = np.fromiter(map(starts.__getitem__, owners), np.int64, len(places))
    positions += np.fromiter(map(itemgetter(1), places), np.int64, len(places))
    return _gathered(list(starts), positions)


def taken(wide: Node | Column, positions: np.ndarray) -> Node | Column:
    """The entries at these positions."""
    if isinstance(wide, Column):
        return wide.take(positions)
    if wide.op is GATHER:
        return _gathered(wide.args[1:], wide.args[0].positions[positions])
    return _gathered([wide], positions)


def _gathered(sources: Sequence[Node | Column], positions: np.ndarray) -> Node | Column:
    whole = len(sources) == 1 and sources[0].width == len(positions)
    if whole and (positions == np.arange(len(positions))).all():
        return sources[0]
    return Node(GATHER, (GatherPositions(positions), *sources))


def unpacked(wide: Node | Column) -> list[Real]:
    """An ordinary number or boolean for each entry."""
    if isinstance(wide, Column):
        return wide.values.tolist()
    if wide.op is GATHER:
        sources, positions = wide.args[1:], wide.args[0].positions
        starts = np.cumsum([0, *[source.width or 1 for source in sources]])
        owners = np.searchsorted(starts, positions, side="right") - 1
        places = (positions - starts[owners]).tolist()
        return list(map(_entry, map(sources.__getitem__, owners.tolist()), places))
    items = _items(wide)
    return [item > 0.5 for item in items] if wide.boolean else items


def _items(wide: Node) -> list[Node]:
    """A matrix may have millions, so they are made field by field, with no loop in Python."""
    items = list(map(object.__new__, repeat(Node, wide.width)))
    fields: dict[str, Iterable[object]] = {
        "op": repeat(ITEM),
        "args": zip(repeat(wide), count()),
        "boolean": repeat(False),
        "width": repeat(0),
    }
    for name, values in fields.items():
        deque(map(getattr(Node, name).__set__, items, values), maxlen=0)
    return items


def _entry(source: Node | Column, place: int) -> Real:
    if isinstance(source, Column):
        return source.at(place)
    return Node(ITEM, (source, place)) if source.width else source
