"""Keeps the machine's `Run`, and the containers that both sides hold, in step with Python's."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from ppl.machine import layout, memory
from ppl.machine.core import entries
from ppl.machine.layout import LENGTH_SHIFT, PAYLOAD
from ppl.machine.linker import LINKER
from ppl.machine.subset.classes import index_of, kind_of_field
from ppl.runtime.dependencies import Dependencies
from ppl.runtime.execution import Execution
from ppl.runtime.handlers import Handler
from ppl.runtime.rng import Rng
from ppl.runtime.run import Run

if TYPE_CHECKING:
    from ppl.machine.process import Machine

# The fields of a `Run` that hold its parts, of which each side has its own.
PARTS = {Execution: "execution", Dependencies: "dependencies"}
# The fields that are simply copied each way.
_PLAIN = (
    *("depth", "overflowed", "has_caches", "has_parameters"),
    *("dependencies.effects", "dependencies.compares_identity"),
    *("execution.forks", "execution._forks_made", "execution.detach"),
)
_read_plain = attrgetter(*_PLAIN)


@cache
def _indices(field: str) -> tuple[int, ...]:
    """The way to a dotted field, from the cell of a `Run`."""
    part, _, name = field.rpartition(".")
    if not part:
        return (index_of(Run, name),)
    return index_of(Run, part), index_of(kind_of_field(Run, part), name)


class Mirror:
    def __init__(self, machine: Machine) -> None:
        self.machine, self.bridge, self.run = machine, machine.bridge, machine.run
        # A chain's machine draws from a stream of its own.
        self.rng: Rng | None = None
        self._sent_rng: Rng | None = None
        # The store and memory as each side last had them, and the pins that keep the machine's.
        self._python: tuple[Any, Any, int] = None, None, 0
        self._native = 0, 0, 0
        self._pins: list[int] = []
        self._changed: dict[int, Any] = {}
        # The plain fields, and their words, as both sides last had them.
        self._plain: tuple[tuple[Any, ...], tuple[int, ...]] = ((), ())
        self.run.dependencies.watchers.append(self.note_change)

    @cached_property
    def _plain_reader(self) -> Callable[[], tuple[int, ...]]:
        return memory.reader([self._place(field) for field in _PLAIN])

    def _place(self, field: str) -> tuple[int, int]:
        """The machine's cell that holds a field, and the field's index there."""
        cell, (*way, index) = self.machine.state(layout.RUN) & PAYLOAD, _indices(field)
        return memory.load(cell, way[0]) & PAYLOAD if way else cell, index

    def word_of(self, field: str) -> int:
        return memory.load(*self._place(field))

    def _set(self, field: str, word: int) -> None:
        self.machine.write(*self._place(field), [word])

    def note_change(self, container: Any) -> None:
        if self.bridge.twin_word(container) is not None:
            self._changed[id(container)] = container

    def send(self) -> None:
        run, bridge = self.run, self.bridge
        if (fields := _read_plain(run)) != self._plain[0] or self._plain_reader() != self._plain[1]:
            for field, value in zip(_PLAIN, fields, strict=True):
                self._set(field, bridge.word(value))
            self._plain = fields, self._plain_reader()
        if (rng := self.rng or run.rng) is not self._sent_rng:
            self._sent_rng = rng
            self._set("rng", bridge.lasting_word(rng))
        execution, (store, table, count) = run.execution, self._python
        if execution.store is not store or execution.memory is not table or len(table) != count:
            self._set("execution.store", bridge.word(execution.store.copy()))
            self._set("execution.memory", bridge.word(execution.memory.copy()))
            self._agree()
        while self._changed:
            self._send_contents(self._changed.popitem()[1])

    def _send_contents(self, thing: Any) -> None:
        if (word := self.bridge.twin_word(thing)) is None:
            return
        if not isinstance(thing, list | dict | set):
            self.bridge.send_fields(thing, word)
        elif self.machine.native(entries.refill, thing, thing.copy()) == layout.RAISED:
            raise MemoryError

    def _native_state(self) -> tuple[int, int, int]:
        table = self.word_of("execution.memory")
        return self.word_of("execution.store"), table, memory.load(table & PAYLOAD) >> LENGTH_SHIFT

    def _agree(self) -> None:
        """Note that both sides have the same store and memory. A write to a store now copies it."""
        self._python, self._native = self.run.execution.start()[:3], self._native_state()
        self._set("execution._owns_store", layout.FALSE)
        self._pins += [self.machine.pin(word) for word in self._native[:2]]
        if not self.machine.is_calling_python:
            self._unpin(0, -2)

    def _unpin(self, start: int, stop: int | None = None) -> None:
        for pin in self._pins[start:stop]:
            self.machine.unpin(pin)
        del self._pins[start:stop]

    def receive(self, with_state: bool, with_changes: bool = False) -> None:
        run, bridge = self.run, self.bridge
        if (words := self._plain_reader()) != self._plain[1]:
            fields = [
                old if word == same else bridge.value(word)
                for word, old, same in zip(words, *self._plain, strict=True)
            ]
            self._plain = tuple(fields), words
        if _read_plain(run) != self._plain[0]:
            for field, value in zip(_PLAIN, self._plain[0], strict=True):
                part, _, name = field.rpartition(".")
                setattr(getattr(run, part) if part else run, name, value)
        if with_state or with_changes:
            self._receive_changes()
        if with_state and self._native_state() != self._native:
            run.execution.store, run.execution.memory = {}, {}
            bridge.receive_contents(run.execution.store, self.word_of("execution.store"))
            bridge.receive_contents(run.execution.memory, self.word_of("execution.memory"))
            self._agree()
        if with_state and self.word_of("dependencies.reads") != layout.NONE:
            # What Python reads is not noted, so the result must not be remembered.
            run.dependencies.effects += 1

    def _receive_changes(self) -> None:
        changes = self.machine.state(layout.CHANGES) & PAYLOAD
        if count := memory.load(changes) >> LENGTH_SHIFT:
            memory.store(changes, 0, layout.LIST_CLASS)
            self.run.dependencies.derived.clear()
            for word in memory.load_words(memory.load(changes, layout.ITEMS), count):
                self._receive_change(word)

    def _receive_change(self, word: int) -> None:
        bridge, inner, first = self.bridge, self.bridge.scope, memory.load(word & PAYLOAD)
        homes = [*bridge.scopes, bridge.held]
        home = next((scope for scope in homes if word in scope.objects), None)
        memory.store(word & PAYLOAD, 0, first & ~(layout.CHANGED | (0 if home else layout.SHARED)))
        if home is not None:
            # What a twin holds must have twins for as long as it does.
            bridge.scope = bridge.scopes[0] if home is bridge.held else home
            bridge.receive_contents(home.objects[word], word)
            bridge.scope = inner

    def receive_miss(self) -> None:
        if self.word_of("missed") != layout.NONE:
            self.run.missed = self.bridge.value(self.word_of("missed"))

    def lend_handler(self) -> None:
        """Choices that Python makes for the machine go to the machine's handler."""
        run, word = self.run, self.word_of("handler")
        is_plain = memory.load(word & PAYLOAD) & layout.CLASS_MASK == LINKER.class_number(Handler)
        run.handler = Handler(run) if is_plain else self.machine.remote(word)
        run.rng = self.rng or run.rng

    def save(self) -> tuple[Any, ...]:
        """Before a call from the machine, which is in the middle of an execution of its own."""
        run, execution = self.run, self.run.execution
        session = run.handler, run.depth, run.rng
        state = execution.store, execution.memory, execution.nest()
        return session, state, self._python, self._native, len(self._pins)

    def restore(self, saved: tuple[Any, ...]) -> None:
        run, execution = self.run, self.run.execution
        (run.handler, run.depth, rng), state, self._python, self._native, pins = saved
        execution.store, execution.memory, outer = state
        execution.unnest(outer)
        run.rng = rng if self.rng else run.rng
        self.run.dependencies.remembered = None
        self._unpin(pins)

    def forget(self) -> None:
        self._python, self._sent_rng = (None, None, 0), None
        self._changed.clear()
