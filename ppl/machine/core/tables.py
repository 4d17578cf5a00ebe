"""Dicts and sets. Entries lie in order of insertion, and a large table also has a hash index."""

from __future__ import annotations

import operator
from typing import Any

from ppl.machine.core.heap import allocate
from ppl.machine.core.intrinsics import (
    apart,
    bits,
    copy_bytes,
    float_in,
    in_python,
    inline,
    llvm,
    load,
    load_half,
    shift_right,
    store,
    store_half,
)
from ppl.machine.core.sequences import as_sequence, initialise_item, new_list, put_at, tuple_item
from ppl.machine.core.strings import code_at, same_text
from ppl.machine.core.words import (
    cell_of,
    is_bool,
    note_writes,
    read,
    resize,
    size_of,
    small_int_in,
    tag_of,
    tagged,
    write,
)
from ppl.machine.layout import (
    DICT,
    DICT_CLASS,
    FROZENSET_CLASS,
    HASH,
    INDEX,
    INT,
    INTERNED,
    KEYS,
    MISSING,
    OBJECT,
    OWN_VALUES,
    ROOM,
    SET_CLASS,
    SPECIAL,
    STRING,
    USED,
    VALUES,
)

# A table with no more room than this is searched from end to end.
SHORT = 8


@llvm(
    "%x = zext i64 %a to i128",
    "%y = zext i64 %b to i128",
    "%product = mul i128 %x, %y",
    "%high = lshr i128 %product, 64",
    "%both = xor i128 %product, %high",
    "%result = trunc i128 %both to i64",
)
def _folded_product(a: int, b: int) -> int: ...


@inline
def mixed(state: int, word: int) -> int:
    """A hash of two numbers that is never 0, and fits in a word."""
    spread = _folded_product(state ^ 0x1E3779B97F4A7C15, word ^ 0x3F58476D1CE4E5B9)
    return shift_right(spread * 0x14D049BB133111EB, 17) | 1 << 46


@inline
def hash_of(key: object) -> int:
    word = _essence(key)
    return word if _keeps_hash(key) else mixed(1, word)


def _keeps_hash(key: object) -> bool:
    return tag_of(key) == STRING or type(key) is tuple


@inline
def _essence(key: object) -> int:
    """A word that equal keys share."""
    if tag_of(key) < SPECIAL:
        return bits(float_in(key) + 0.0)
    if tag_of(key) == INT:
        return bits(float(small_int_in(key)))
    if _keeps_hash(key):
        return load(cell_of(key), HASH) or _first_hash(key)
    if is_bool(key):
        return bits(float(bits(key) & 1))
    return _hash_of_members(key) if type(key) is frozenset else bits(key)


@apart
def _first_hash(key: object) -> int:
    state = size_of(key)
    if tag_of(key) == STRING:
        for i in range(size_of(key)):
            state = mixed(state, code_at(key, i))
    else:
        for i in range(size_of(key)):
            state = mixed(state, _essence(tuple_item(key, i)))
    store(cell_of(key), HASH, state or 1)
    return state or 1


@apart
def _hash_of_members(members: object) -> int:
    total = 0
    for i in range(size_of(members)):
        total += hash_of(read(load(cell_of(members), KEYS), i))
    return total


def _new(tag: int, number: int, room: int) -> Any:
    cell = allocate(OWN_VALUES + 2 * room)
    store(cell, 0, number)
    store(cell, VALUES, cell + 8 * OWN_VALUES if room else 0)
    store(cell, KEYS, cell + 8 * (OWN_VALUES + room) if room else 0)
    store(cell, ROOM, room)
    return tagged(tag, cell)


@apart
def new_dict() -> dict[Any, Any]:
    return _new(DICT, DICT_CLASS | INTERNED, 4)


@inline
def _same_key(key: Any, other: Any) -> bool:
    if bits(key) == bits(other):
        return True
    if tag_of(key) == STRING:
        return tag_of(other) == STRING and same_text(key, other)
    if tag_of(key) < SPECIAL and tag_of(other) < SPECIAL:
        return float_in(key) == float_in(other)
    return bits(other) != MISSING and _essence(key) == _essence(other) and key == other


@inline
def find(table: object, key: object) -> int:
    """A key's position among the entries, or -1."""
    cell = cell_of(table)
    if load(cell, INDEX) == 0:
        # Field names are usually the very same strings.
        for i in range(load(cell, USED)):
            if load(load(cell, KEYS), i) == bits(key):
                return i
        if load(cell, 0) & INTERNED and is_interned(key) and load(cell, USED) <= 4 * SHORT:
            return -1
    return _search(table, key)


def is_interned(key: object) -> bool:
    return tag_of(key) == STRING and load(cell_of(key), 0) & INTERNED != 0


@apart
def _search(table: object, key: object) -> int:
    cell = cell_of(table)
    keys, index = load(cell, KEYS), load(cell, INDEX)
    if index == 0 and load(cell, USED) > 4 * SHORT:
        _rebuild(table)
        return _search(table, key)
    if index == 0:
        for i in range(load(cell, USED)):
            if _same_key(key, read(keys, i)):
                return i
        return -1
    hashed, mask = hash_of(key), 2 * load(cell, ROOM) - 1
    probe = hashed & mask
    # Each entry of the index has a position plus one, and some bits of that key's hash.
    while (position := load_half(index, 2 * probe) - 1) >= 0:
        if load_half(index, 2 * probe + 1) == hashed >> 15 and _same_key(key, read(keys, position)):
            return position
        probe = probe + 1 & mask
    return -1


@inline
def _enter_in_index(cell: int, position: int) -> None:
    index, mask = load(cell, INDEX), 2 * load(cell, ROOM) - 1
    hashed = hash_of(read(load(cell, KEYS), position))
    probe = hashed & mask
    while load(index, probe) != 0:
        probe = probe + 1 & mask
    store_half(index, 2 * probe, position + 1)
    store_half(index, 2 * probe + 1, hashed >> 15)


@apart
def _rebuild(table: object) -> None:
    """Give a table keys of its own, with no gaps and with room for more."""
    cell, room = cell_of(table), SHORT
    while room < size_of(table) + 1 + size_of(table) // 4:
        room *= 2
    keys, values = allocate(room), allocate(room)
    index, count = allocate(2 * room) if room > SHORT else 0, 0
    for i in range(load(cell, USED)):
        if load(load(cell, KEYS), i) != MISSING:
            store(keys, count, load(load(cell, KEYS), i))
            store(values, count, load(load(cell, VALUES), i))
            count += 1
    _set_parts(cell, keys, values, count, room, index)
    note_writes(cell, OWN_VALUES)
    for i in range(count if index else 0):
        _enter_in_index(cell, i)


def _set_parts(cell: int, keys: int, values: int, used: int, room: int, index: int) -> None:
    store(cell, KEYS, keys)
    store(cell, VALUES, values)
    store(cell, USED, used)
    store(cell, ROOM, room)
    store(cell, INDEX, index)


def value_at(table: object, position: int) -> Any:
    return read(load(cell_of(table), VALUES), position)


@apart
def put(table: object, key: object, value: object) -> None:
    cell, position = cell_of(table), find(table, key)
    if position < 0:
        if load(cell, USED) >= load(cell, ROOM):
            _rebuild(table)
        position = load(cell, USED)
        write(load(cell, KEYS), position, key)
        store(cell, USED, position + 1)
        resize(table, 1)
        if not is_interned(key):
            store(cell, 0, (load(cell, 0) | INTERNED) ^ INTERNED)
        if load(cell, INDEX):
            _enter_in_index(cell, position)
    write(load(cell, VALUES), position, value)


def look_up(table: Any, key: object) -> Any:
    position = find(table, key)
    return value_at(table, position) if position >= 0 else _refuse(key)


@apart
def _refuse(key: object) -> Any:
    raise KeyError(key)


@apart
def _column(table: object, which: int) -> list[Any]:
    cell, result, count = cell_of(table), new_list(size_of(table)), 0
    for i in range(load(cell, USED)):
        if load(load(cell, KEYS), i) != MISSING:
            initialise_item(result, count, read(load(cell, which), i))
            count += 1
    return result


def keys_in(table: object) -> list[Any]:
    return _column(table, KEYS)


@apart
def first_entries(table: Any, count: int) -> dict[Any, Any]:
    """A copy of the start of a dict from which nothing was removed."""
    source, room = cell_of(table), load(cell_of(table), ROOM)
    keys, values = allocate(room) if room else load(source, KEYS), allocate(max(room, count, 1))
    index = allocate(2 * room) if load(source, INDEX) else 0
    copy_bytes(keys, load(source, KEYS), 8 * count if room else 0)
    copy_bytes(values, load(source, VALUES), 8 * count)
    # Later entries never displaced earlier ones, so they can simply be left out.
    for probe in range(2 * room if index else 0):
        entry = load(load(source, INDEX), probe)
        store(index, probe, entry if entry & 0xFFFFFFFF <= count else 0)
    result = _new(DICT, DICT_CLASS | load(source, 0) & INTERNED, 0)
    _set_parts(cell_of(result), keys, values, count, room, index)
    resize(result, count)
    return result


class Dict:
    """The methods of dicts. Any that is missing here is left to Python."""

    @inline
    def get(self: Any, key: object, default: object = None) -> Any:
        position = find(self, key)
        return value_at(self, position) if position >= 0 else default

    def setdefault(self: Any, key: object, default: object = None) -> Any:
        if (position := find(self, key)) >= 0:
            return value_at(self, position)
        put(self, key, default)
        return default

    def pop(self: Any, key: object, *default: object) -> Any:
        if load(cell_of(self), ROOM) == 0 or load(cell_of(self), USED) > 2 * size_of(self) + SHORT:
            _rebuild(self)
        if (position := find(self, key)) < 0:
            return default[0] if default else _refuse(key)
        store(load(cell_of(self), KEYS), position, MISSING)
        resize(self, -1)
        return value_at(self, position)

    def keys(self: Any) -> Any:
        """A set, since they may be compared as one. Sets keep their order here."""
        return to_set(self)

    def values(self: Any) -> list[Any]:
        return _column(self, VALUES)

    def items(self: Any) -> list[Any]:
        cell, pairs, count = cell_of(self), new_list(size_of(self)), 0
        for i in range(load(cell, USED)):
            if load(load(cell, KEYS), i) != MISSING:
                pair = read(load(cell, KEYS), i), value_at(self, i)
                put_at(pairs, count, pair)
                count += 1
        return pairs

    def copy(self: Any) -> dict[Any, Any]:
        if load(cell_of(self), USED) == size_of(self):
            return first_entries(self, size_of(self))
        return to_dict(self.items())

    def update(self: Any, other: Any) -> None:
        for key, value in other.items() if isinstance(other, dict) else other:
            put(self, key, value)

    def clear(self: Any) -> None:
        for field in range(KEYS, OWN_VALUES):
            store(cell_of(self), field, 0)
        resize(self, -size_of(self))


@apart
def to_dict(source: Any = ()) -> dict[Any, Any]:
    if isinstance(source, dict):
        return source.copy()
    result = new_dict()
    result.update(source)
    return result


@apart
def first_key(table: Any) -> Any:
    keys = load(cell_of(table), KEYS)
    for i in range(load(cell_of(table), USED)):
        if load(keys, i) != MISSING:
            return read(keys, i)
    return in_python(operator.getitem, (), 0)


def from_keys(keys: Any, value: object = None) -> dict[Any, Any]:
    return _filled(new_dict(), keys, value)


@apart
def _filled(table: Any, keys: Any, value: object) -> Any:
    for key in as_sequence(keys):
        put(table, key, value)
    return table


def to_set(members: Any = ()) -> set[Any]:
    return _filled(_new(OBJECT, SET_CLASS, 4), members, None)


def to_frozenset(members: Any = ()) -> frozenset[Any]:
    return _filled(_new(OBJECT, FROZENSET_CLASS, 4), members, None)


class Set:
    """The methods of sets. Any that is missing here is left to Python."""

    def add(self: Any, member: object) -> None:
        put(self, member, None)

    def update(self: Any, members: Any) -> None:
        _filled(self, members, None)

    def issuperset(self: Any, members: Any) -> bool:
        return all(find(self, member) >= 0 for member in members)
