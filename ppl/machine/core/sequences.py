"""Lists and tuples."""

from __future__ import annotations

import operator
from typing import Any

from ppl.machine.core.heap import EXACT_SIZES, allocate
from ppl.machine.core.intrinsics import (
    apart,
    copy_bytes,
    copy_few,
    in_python,
    inline,
    load,
    store,
    unlikely,
)
from ppl.machine.core.words import (
    as_int,
    cell_of,
    initialise,
    note_write,
    note_writes,
    read,
    resize,
    size_of,
    tag_of,
    tagged,
    write,
)
from ppl.machine.layout import (
    CAPACITY,
    CONTENTS,
    ITEMS,
    LENGTH_SHIFT,
    LIST,
    LIST_CLASS,
    OBJECT,
    OWN_ITEMS,
    TUPLE_CLASS,
)

# A merge sort starts from sorted runs of this many items.
RUN = 8


@inline
def new_list(count: int) -> Any:
    capacity = max(count, 3) | 1
    if OWN_ITEMS + capacity > 2 * EXACT_SIZES:
        return _new_long_list(count)
    cell = allocate(OWN_ITEMS + capacity)
    return _as_list(cell, cell + 8 * OWN_ITEMS, count, capacity)


@apart
def _new_long_list(count: int) -> Any:
    items = allocate(count)
    return _as_list(allocate(OWN_ITEMS), items, count, count)


@inline
def _as_list(cell: int, items: int, count: int, capacity: int) -> Any:
    store(cell, 0, count << LENGTH_SHIFT | LIST_CLASS)
    store(cell, ITEMS, items)
    store(cell, CAPACITY, capacity)
    return tagged(LIST, cell)


def new_tuple(count: int) -> Any:
    cell = allocate(CONTENTS + count)
    store(cell, 0, count << LENGTH_SHIFT | TUPLE_CLASS)
    return tagged(OBJECT, cell)


@apart
def new_like(sequence: Any, count: int) -> Any:
    return new_list(count) if tag_of(sequence) == LIST else new_tuple(count)


def is_sequence(value: object) -> bool:
    return type(value) is list or type(value) is tuple


def items_of(sequence: object) -> int:
    """The address of the first item."""
    cell = cell_of(sequence)
    return load(cell, ITEMS) if tag_of(sequence) == LIST else cell + 8 * CONTENTS


def item_at(sequence: object, position: int) -> Any:
    return read(items_of(sequence), position)


def tuple_item(items: object, position: int) -> Any:
    return read(cell_of(items), CONTENTS + position)


def initialise_item(sequence: object, position: int, item: object) -> None:
    initialise(items_of(sequence), position, item)


def put_at(sequence: object, position: int, item: object) -> None:
    write(items_of(sequence), position, item)


@inline
def copy_items(target: object, at: int, source: object, start: int, count: int) -> None:
    copy_bytes(items_of(target) + 8 * at, items_of(source) + 8 * start, 8 * count)


def as_sequence(iterable: Any) -> Any:
    """A list or tuple of what iterating over it gives."""
    return iterable if is_sequence(iterable) else _listed(iterable)


@apart
def _listed(iterable: Any) -> Any:
    if isinstance(iterable, dict | set | frozenset):
        from ppl.machine.core.tables import keys_in

        return keys_in(iterable)
    if type(iterable) is str:
        return [iterable[i] for i in range(len(iterable))]
    return in_python(list, iterable)


def unpacked(iterable: Any, count: int) -> Any:
    if type(iterable) is tuple and size_of(iterable) == count:
        return iterable
    return _unpacked_slowly(iterable, count)


@apart
def _unpacked_slowly(iterable: Any, count: int) -> Any:
    items = to_tuple(iterable)
    if size_of(items) != count:
        raise ValueError("the wrong number of values to unpack")
    return items


@inline
def tuple_from(address: int, count: int) -> tuple[Any, ...]:
    result = new_tuple(max(count, 0))
    copy_few(items_of(result), address, count)
    return result


def rest_of(args: int, count: int, start: int) -> tuple[Any, ...]:
    return tuple_from(args + 8 * start, count - start)


@apart
def to_tuple(iterable: Any = ()) -> tuple[Any, ...]:
    items = as_sequence(iterable)
    return items if type(items) is tuple else tuple_from(items_of(items), size_of(items))


@apart
def to_list(iterable: Any = ()) -> list[Any]:
    items = as_sequence(iterable)
    result = new_list(size_of(items))
    copy_items(result, 0, items, 0, size_of(items))
    return result


@apart
def joined(first: Any, second: Any) -> Any:
    result = new_like(first, size_of(first) + size_of(second))
    copy_items(result, 0, first, 0, size_of(first))
    copy_items(result, size_of(first), second, 0, size_of(second))
    return result


@apart
def repeated(items: Any, times: int) -> Any:
    count = size_of(items)
    result = new_like(items, count * max(times, 0))
    for i in range(times):
        for j in range(count):
            initialise_item(result, i * count + j, item_at(items, j))
    return result


@inline
def bound(given: object, default: int, size: int, low: int) -> int:
    """One end of a slice, from `low` up to `size + low`."""
    if given is None:
        return default
    position = as_int(given)
    return max(low, min(position + size if position < 0 else position, size + low))


@apart
def sliced(items: Any, start: object, stop: object, step: int) -> Any:
    size = size_of(items)
    if step > 0:
        first, span = bound(start, 0, size, 0), bound(stop, size, size, 0)
    else:
        first, span = bound(start, size - 1, size, -1), bound(stop, -1, size, -1)
    count = max(0, -((first - span) // step))
    result = new_like(items, count)
    source, target = items_of(items), items_of(result)
    for i in range(count):
        store(target, i, load(source, first + i * step))
    return result


@apart
def _grow(items: object, needed: int) -> None:
    capacity = 2 * needed
    room = allocate(capacity)
    copy_bytes(room, items_of(items), 8 * size_of(items))
    store(cell_of(items), ITEMS, room)
    note_write(cell_of(items) + 8 * ITEMS)
    store(cell_of(items), CAPACITY, capacity)


def reserve(items: object, needed: int) -> None:
    if unlikely(needed > load(cell_of(items), CAPACITY)):
        _grow(items, needed)


@apart
def splice(items: Any, start: object, stop: object, iterable: Any) -> None:
    """items[start:stop] = iterable"""
    added, size = to_tuple(iterable), size_of(items)
    low = bound(start, 0, size, 0)
    high = max(low, bound(stop, size, size, 0))
    change = size_of(added) - (high - low)
    reserve(items, size + change)
    copy_items(items, high + change, items, high, size - high)
    copy_items(items, low, added, 0, size_of(added))
    resize(items, change)
    note_writes(items_of(items) + 8 * low, size + change - low)


class List:
    """The methods of lists. Any that is missing here is left to Python."""

    @inline
    def append(self: Any, item: object) -> None:
        size = size_of(self)
        reserve(self, size + 1)
        write(load(cell_of(self), ITEMS), size, item)
        resize(self, 1)

    def extend(self: Any, iterable: Any) -> None:
        added = as_sequence(iterable)
        size, count = size_of(self), size_of(added)
        reserve(self, size + count)
        copy_items(self, size, added, 0, count)
        resize(self, count)
        note_writes(items_of(self) + 8 * size, count)

    @inline
    def pop(self: Any, position: Any = -1) -> Any:
        item = self[position]
        if position == -1:
            resize(self, -1)
            put_at(self, size_of(self), None)
        else:
            splice(self, position, position + 1, ())
        return item

    def clear(self: Any) -> None:
        resize(self, -size_of(self))

    def copy(self: Any) -> list[Any]:
        return to_list(self)

    def reverse(self: Any) -> None:
        splice(self, None, None, sliced(self, None, None, -1))

    def index(self: Any, item: object) -> int:
        for position, each in enumerate(self):
            if each is item or each == item:
                return position
        return in_python(operator.indexOf, self, item)

    def count(self: Any, item: object) -> int:
        return len([each for each in self if each is item or each == item])


@apart
def in_order(items: list[Any], keys: list[Any]) -> list[Any]:
    """The items, sorted by their keys, and otherwise in the order that they had."""
    size = len(items)
    items, keys = to_list(items), to_list(keys)
    _sort_runs(items, keys)
    width = RUN
    while width < size:
        merged_items, merged_keys = to_list(items), to_list(keys)
        for low in range(0, size, 2 * width):
            middle, high = min(low + width, size), min(low + 2 * width, size)
            left, right = low, middle
            for place in range(low, high):
                takes_left = left < middle and (
                    right == high or not item_at(keys, right) < item_at(keys, left)
                )
                taken = left if takes_left else right
                put_at(merged_items, place, item_at(items, taken))
                put_at(merged_keys, place, item_at(keys, taken))
                left, right = left + takes_left, right + (not takes_left)
        items, keys, width = merged_items, merged_keys, 2 * width
    return items


@inline
def _sort_runs(items: object, keys: object) -> None:
    """By insertion, which is quickest for so few."""
    for start in range(size_of(items)):
        place, item, key = start, item_at(items, start), item_at(keys, start)
        while place % RUN and key < item_at(keys, place - 1):
            put_at(items, place, item_at(items, place - 1))
            put_at(keys, place, item_at(keys, place - 1))
            place -= 1
        put_at(items, place, item)
        put_at(keys, place, key)
