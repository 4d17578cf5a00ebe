"""Converts values between Python and one machine, so that identity and changes survive the trip.

An object and its copy on the other side are *twins*. Twins made on entering the machine are kept.
Those made for a call out to Python are dropped once that call and its result are, to save memory.
"""

from __future__ import annotations

import re
import struct
import sys
from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import isnan
from types import CellType, FunctionType
from typing import TYPE_CHECKING, Any

from ppl.compiler.emit import Fragment
from ppl.machine import layout, memory
from ppl.machine.layout import FOREIGN, LENGTH_SHIFT, PAYLOAD, SHARED, TAG_SHIFT
from ppl.machine.linker import LINKER
from ppl.machine.memory import header, load, load_words, store, store_words, tagged
from ppl.machine.mirror import PARTS
from ppl.machine.program import program_of
from ppl.machine.remote import Remote, RemoteCache
from ppl.machine.subset import classes
from ppl.machine.subset.paths import code_path, is_compilable, resolve
from ppl.runtime.cache import Cache
from ppl.runtime.keys import is_compiled
from ppl.runtime.late import Late
from ppl.runtime.run import Run
from ppl.source import Span

if TYPE_CHECKING:
    from ppl.machine.process import Machine

# Python gets only this many of the innermost calls of an address, which may have millions.
CALLS_SHOWN = 24
# Objects with the same few keys share them, up to this many sets of keys.
MOST_SHAPES, WIDEST_SHAPE = 2_000, 24
# What a Python object that the machine holds is taken to weigh, in deciding when to collect.
HANDLE_BYTES = 1_000

_pack, _unpack = struct.Struct("d").pack, struct.Struct("d").unpack
_SPECIAL = {layout.NONE: None, layout.FALSE: False, layout.TRUE: True}
_NAN = int.from_bytes(_pack(float("nan")), sys.byteorder)


class Twins:
    def __init__(self) -> None:
        self.words: dict[int, int] = {}
        self.objects: dict[int, Any] = {}
        # The words that the collector has yet to be told of, and the pins that tell it.
        self.unpinned: list[int] = []
        self.pins: list[int] = []
        self.new_handles: list[int] = []

    def add(self, thing: object, word: int) -> None:
        self.words[id(thing)], self.objects[word] = word, thing
        self.unpinned.append(word)


class Bridge:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        # The lasting twins, and then those of each call in progress. New ones go in `scope`.
        self.scopes = [Twins()]
        self.scope = self.scopes[0]
        # Twins that an object of Python's may hold, and the words of those for each such handle.
        self.held, self._holders = Twins(), dict[int, list[int]]()
        self._holds: Counter[int] = Counter()
        self._pins: dict[int, int] = {}
        # Python's objects that the machine holds. They go when the collector frees their cells.
        self.handles, self._young_handles = Twins(), list[int]()
        # Whether something went to Python that may read or write the execution's store or memory.
        self.sent_code = False
        # Whether Python was given something that it already had, and so might be out of date.
        self.sent_twin = False

    def twin_word(self, thing: object) -> int | None:
        for scope in self.scopes:
            if (word := scope.words.get(id(thing))) is not None:
                return word
        return self.handles.words.get(id(thing)) or self.held.words.get(id(thing))

    def twin_object(self, word: int) -> Any:
        for scope in self.scopes:
            if (thing := scope.objects.get(word)) is not None:
                return thing
        return self.handles.objects.get(word, self.held.objects.get(word))

    # To the machine

    def word(self, thing: Any) -> int:
        kind = type(thing)
        if kind is float:
            return int.from_bytes(_pack(thing), sys.byteorder) if thing == thing else _NAN
        if kind is str:
            return LINKER.short_string(thing) or self._string(thing)
        if kind is int and -(2**47) <= thing < 2**47:
            return tagged(layout.INT, thing & PAYLOAD)
        if (word := self.twin_word(thing)) is not None:
            if self.scope is self.scopes[0] and word not in self.scope.objects:
                self.scope.add(thing, word)  # What lasts must not hold a twin that will go.
            return word
        if (word := LINKER.immediate(thing)) is not None:
            return word
        if kind in (list, tuple):
            return self._sequence(thing)
        if kind in (set, frozenset) or (
            isinstance(thing, dict) and kind.__module__ != "collections"
        ):
            return self._table(thing)
        if kind is FunctionType:
            return self._function(thing)
        return self._object(thing)

    @contextmanager
    def lasting(self) -> Iterator[None]:
        """The twins that are made meanwhile outlive the call in progress."""
        inner, self.scope = self.scope, self.scopes[0]
        try:
            yield
        finally:
            self.scope = inner

    def lasting_word(self, thing: Any) -> int:
        with self.lasting():
            return self.word(thing)

    def words(self, things: Any) -> list[int]:
        if len(things) > 8 and set(map(type, things)) == {float}:
            words = memoryview(array("d", things)).cast("B").cast("Q").tolist()
            if max(words) < layout.NONE:
                return words
        return [self.word(thing) for thing in things]

    def _cell(self, thing: object, tag: int, words: int, first: int) -> int:
        cell = self.machine.allocate(words)
        store(cell, 0, first)
        self.scope.add(thing, tagged(tag, cell))
        return cell

    def _string(self, text: str) -> int:
        if (word := self.twin_word(text)) is None:
            count, characters = memory.string_contents(text)
            word = memory.fill_string(self.machine.allocate(count), text, characters)
            self.scope.add(text, word)
        return word

    def _sequence(self, items: Any) -> int:
        count = len(items)
        if type(items) is tuple:
            first = header(layout.TUPLE_CLASS, count)
            cell = self._cell(items, layout.OBJECT, layout.CONTENTS + count, first)
            store_words(cell + 8 * layout.CONTENTS, self.words(items))
            return tagged(layout.OBJECT, cell)
        first = header(layout.LIST_CLASS | SHARED, count)
        cell = self._cell(items, layout.LIST, layout.OWN_ITEMS + count + 1, first)
        store_words(cell + 8, [cell + 8 * layout.OWN_ITEMS, count + 1, *self.words(items)])
        return tagged(layout.LIST, cell)

    def _table(self, table: Any) -> int:
        count, is_dict = len(table), isinstance(table, dict)
        tag, first = layout.DICT if is_dict else layout.OBJECT, LINKER.class_number(type(table))
        cell = self._cell(table, tag, layout.OWN_VALUES + count + 1, header(first | SHARED, count))
        values = self.words(table.values()) if is_dict else []
        own = cell + 8 * layout.OWN_VALUES
        keys = self._shared_keys(tuple(table))
        store(cell, 0, load(cell) | (layout.INTERNED if keys else 0))
        keys = keys or (self._sequence((*table, None)) & PAYLOAD) + 8 * layout.CONTENTS
        store_words(cell + 8, [keys, own, count, 0, 0, *values])
        return tagged(tag, cell)

    def _shared_keys(self, keys: tuple[Any, ...]) -> int | None:
        if keys in LINKER.shapes or len(keys) > WIDEST_SHAPE or len(LINKER.shapes) >= MOST_SHAPES:
            return LINKER.shapes.get(keys)
        are_labels = all(type(key) is str and LINKER.short_string(key) for key in keys)
        return LINKER.shape(keys) if are_labels else None

    def _function(self, function: FunctionType) -> int:
        code = function.__code__
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        if is_compiled(function):
            program = program_of(function.__globals__)
            descriptor = program.descriptor(function.__name__)
            names = [var.identifier for var in program.captured(descriptor)]
        elif is_compilable(function) and not vars(function) and code.co_filename[0] != "<":
            descriptor = LINKER.closure_descriptor(code_path(function.__module__, code))
            names = list(cells)
        else:
            return self._handle(function, layout.FUNCTION, LINKER.python_descriptor)
        first = header(layout.FUNCTION_CLASS, len(names))
        cell = self._cell(function, layout.FUNCTION, layout.CAPTURED + len(names), first)
        store_words(cell + 8, [descriptor, *[self._contents(cells.get(name)) for name in names]])
        return tagged(layout.FUNCTION, cell)

    def _contents(self, cell: CellType | None) -> int:
        try:
            contents = (cell or CellType()).cell_contents
        except ValueError:
            return layout.MISSING
        return self.word(contents)

    def _object(self, thing: Any) -> int:
        kind: type = type(thing)
        if kind in (Remote, RemoteCache) and thing.machine is self.machine:
            return thing.word
        if kind is Run:
            return self.machine.state(layout.RUN)
        if kind in PARTS:
            return self.machine.mirror.word_of(PARTS[kind])
        if kind is Fragment:
            return program_of(thing.namespace).fragment(thing)
        if kind is Span:
            return LINKER.span(thing)
        if kind is Cache and thing.twin and thing.twin.machine is self.machine:
            return thing.twin.word
        if kind is int and abs(thing) < 2**63:
            store(cell := self._cell(thing, layout.OBJECT, 2, layout.INT_CLASS), 1, thing % 2**64)
            return tagged(layout.OBJECT, cell)
        if kind.__module__ == "numpy" and getattr(thing, "ndim", None) == 0 == thing.ndim:
            return self.word(thing.item())
        if not classes.has_layout(kind):
            return self._handle(thing, layout.OBJECT, 0)
        count, first = len(classes.fields_of(kind)), LINKER.class_number(kind) | SHARED
        word = tagged(layout.OBJECT, self._cell(thing, layout.OBJECT, 1 + count, first))
        self.send_fields(thing, word)
        if kind is Cache and thing.twin is None and self.machine.is_first:
            thing.twin = RemoteCache(self.machine, word)
        return word

    def send_fields(self, thing: Any, word: int) -> None:
        kind: type = type(thing)
        if kind is Cache:
            fields = {"limit": thing.limit, "entries": thing.entries.copy(), "twin": None}
        else:
            names = classes.fields_of(kind)
            unmade = [
                name for name in names if classes.is_lazy(kind, name) and name not in vars(thing)
            ]
            fields = {
                name: getattr(thing, name)
                for name in names
                if name not in unmade and hasattr(thing, name)
            }
        words = [
            self.word(fields[name]) if name in fields else layout.MISSING
            for name in classes.fields_of(kind)
        ]
        self.machine.write(word & PAYLOAD, 1, words)

    def _handle(self, thing: object, tag: int, descriptor: int) -> int:
        cell, machine = self.machine.allocate(2), self.machine
        store_words(cell, [LINKER.class_number(type(thing)) | FOREIGN, descriptor])
        self.handles.words[id(thing)] = word = tagged(tag, cell)
        self.handles.objects[word] = thing
        self.scope.new_handles.append(word)
        self._young_handles.append(word)
        machine.set_state(layout.HAS_HANDLES, 1)
        machine.set_state(layout.HAS_YOUNG_HANDLES, 1)
        machine.set_state(layout.ALLOCATED, machine.state(layout.ALLOCATED) + HANDLE_BYTES)
        return word

    def drop_handles(self, is_live: Callable[[int], bool], old_too: bool) -> None:
        handles, young, self._young_handles = self.handles, self._young_handles, []
        candidates = handles.objects if old_too else young
        dead = [word for word in candidates if not is_live(word & PAYLOAD)]
        # Only a full collection frees those that survive, so they count towards the next.
        survivors = len(candidates) - len(dead)
        old_bytes = self.machine.state(layout.OLD_BYTES) + HANDLE_BYTES * survivors
        self.machine.set_state(layout.OLD_BYTES, old_bytes)
        self.machine.set_state(layout.HAS_YOUNG_HANDLES, 0)
        for word in dead:
            del handles.words[id(handles.objects.pop(word))]
            for twin in self._holders.pop(word, ()):
                self._let_go(twin)

    def hold(self, scope: Twins) -> None:
        """A function or object that Python made in a call may have kept what it was given."""
        words = [word for word, thing in scope.objects.items() if type(thing) is not str]
        for handle in scope.new_handles if words else ():
            self._holders[handle] = words
            self._holds.update(words)
        for word in words if scope.new_handles else ():
            if word not in self._pins:
                thing, self._pins[word] = scope.objects[word], self.machine.pin(word)
                self.held.words[id(thing)], self.held.objects[word] = word, thing

    def _let_go(self, word: int) -> None:
        self._holds[word] -= 1
        if not self._holds[word]:
            del self._holds[word], self.held.words[id(self.held.objects.pop(word))]
            self.machine.unpin(self._pins.pop(word))

    # To Python

    def value(self, word: int, calls: int = CALLS_SHOWN) -> Any:
        if word < layout.NONE:
            return _unpack(word.to_bytes(8, sys.byteorder))[0]
        tag, cell = word >> TAG_SHIFT, word & PAYLOAD
        if tag == layout.SPECIAL:
            return (
                LINKER.class_of(word - layout.CLASSES) if word > layout.CLASSES else _SPECIAL[word]
            )
        if tag == layout.INT:
            return cell - (cell >> 47 << 48)
        self.sent_code |= tag == layout.FUNCTION and word not in LINKER.paths
        if (thing := self.twin_object(word)) is not None or (
            thing := LINKER.object_of(word)
        ) is not None:
            # What Python already has may hold functions too.
            self.sent_code |= tag != layout.STRING and _may_hold_code(thing)
            self.sent_twin |= word not in LINKER.paths and _may_change(thing)
            return thing
        first = load(cell)
        kind, count = LINKER.class_of(first & layout.CLASS_MASK), first >> LENGTH_SHIFT
        if tag == layout.STRING:
            text = memory.load_bytes(cell + 8 * layout.CONTENTS, 4 * count)
            return self._twinned(str(text, "utf-32-le", "surrogatepass"), word)
        if tag == layout.FUNCTION:
            return self._python_function(word, count)
        if kind is tuple:
            return self._twinned(self._tuple(cell, count, calls), word)
        if kind is frozenset:
            return frozenset(self._entries(cell, layout.KEYS))
        if kind is int:
            return load(cell, 1) - (load(cell, 1) >> 63 << 64)
        return self._python_object(kind, word)

    def values(self, address: int, count: int) -> list[Any]:
        if count <= 4:
            return [self.value(word) for word in load_words(address, count)]
        # Any word that is not a number reads as NaN.
        if not isnan(sum(numbers := memory.load_floats(address, count))):
            return numbers
        # A chain's draws repeat, so each word is converted once.
        words = load_words(address, count)
        distinct = {word: self.value(word) for word in dict.fromkeys(words)}
        return list(map(distinct.__getitem__, words))

    def _twinned(self, thing: Any, word: int) -> Any:
        self.scope.add(thing, word)
        return thing

    def _tuple(self, cell: int, count: int, calls: int) -> tuple[Any, ...]:
        if count == 2 and type(step := self.value(load(cell, layout.CONTENTS + 1))) is Span:
            return self.value(load(cell, layout.CONTENTS), calls - 1) if calls else None, step
        if count == 2:
            return self.value(load(cell, layout.CONTENTS), calls), step
        return tuple(self.values(cell + 8 * layout.CONTENTS, count))

    def _entries(self, cell: int, column: int) -> list[Any]:
        used = load(cell, layout.USED)
        if used == load(cell) >> LENGTH_SHIFT:
            return self.values(load(cell, column), used) if used else []
        pairs = zip(
            *[load_words(load(cell, each), used) for each in (layout.KEYS, column)], strict=True
        )
        return [self.value(word) for key, word in pairs if key != layout.MISSING]

    def _python_function(self, word: int, count: int) -> Any:
        descriptor = load(word & PAYLOAD, layout.DESCRIPTOR)
        if descriptor in LINKER.paths:
            function = _blank_closure(LINKER.paths[descriptor])
            names = list(function.__code__.co_freevars)
        else:
            program = LINKER.owners[descriptor]
            function = program.blank_function(descriptor)
            names = [var.identifier for var in program.captured(descriptor)]
        self.scope.add(function, word)
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        captured = load_words((word & PAYLOAD) + 8 * layout.CAPTURED, count)
        for name, each in zip(names, captured, strict=True):
            if name in cells and each != layout.MISSING:
                cells[name].cell_contents = self.value(each)
        return function

    def _python_object(self, kind: Any, word: int) -> Any:
        if kind is Run or kind in PARTS:
            self.sent_code = True
            return self.machine.run if kind is Run else getattr(self.machine.run, PARTS[kind])
        if classes.is_record(kind):
            return self._twinned(kind(*self.values((word & PAYLOAD) + 8, len(kind._fields))), word)
        if kind.__module__.startswith("ppl.inference") and not issubclass(kind, BaseException):
            return self.machine.remote(word)
        thing = self._twinned(kind.__new__(kind), word)
        store(word & PAYLOAD, 0, load(word & PAYLOAD) | SHARED)
        if kind is Cache:
            limit = self.value(load(word & PAYLOAD, classes.index_of(Cache, "limit")))
            vars(thing).update(limit=limit, entries={}, twin=RemoteCache(self.machine, word))
        else:
            self.receive_contents(thing, word)
        return thing

    def receive_contents(self, thing: Any, word: int) -> None:
        """Make an object hold what its twin does."""
        cell = word & PAYLOAD
        if type(thing) is list:
            thing[:] = self.values(load(cell, layout.ITEMS), load(cell) >> LENGTH_SHIFT)
        elif isinstance(thing, dict | set):
            keys = self._entries(cell, layout.KEYS)
            values = self._entries(cell, layout.VALUES) if isinstance(thing, dict) else None
            thing.clear()
            thing.update(keys if values is None else zip(keys, values, strict=True))
        else:
            kind: type = type(thing)
            names = classes.fields_of(kind)
            for name, each in zip(names, load_words(cell + 8, len(names)), strict=True):
                if each != layout.MISSING:
                    setattr(thing, name, self.value(each))


def _may_change(thing: Any) -> bool:
    is_address = type(thing) is tuple and len(thing) == 2 and type(thing[1]) is Span
    return not is_address and not isinstance(thing, str | Span | re.Pattern | re.Match)


def _may_hold_code(thing: Any) -> bool:
    """Only a glance, since the machine may pass the same large data many times."""
    parts = thing.values() if type(thing) is dict else thing if type(thing) is tuple else ()
    return type(thing) is Late or any(
        type(part) is FunctionType for part, _ in zip(parts, range(8), strict=False)
    )


def _blank_closure(path: tuple[Any, ...]) -> FunctionType:
    from ppl.machine.subset.sources import defaults_of

    code, namespace = resolve(path), vars(sys.modules[path[1]])
    cells = tuple([CellType() for _ in code.co_freevars])
    return FunctionType(code, namespace, None, defaults_of(code, namespace), cells)
