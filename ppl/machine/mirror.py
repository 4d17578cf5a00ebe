"""Keeps the machine's `Run`, and the containers that both sides hold, in step with Python's."""

from __future__ import annotations

from functools import cache
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING, Any

from ppl.machine import layout, memory
from ppl.machine.core import entries
from ppl.machine.layout import LENGTH_SHIFT, PAYLOAD
from ppl.machine.linker import LINKER
from ppl.machine.subset.classes import fields_of, index_of
from ppl.runtime.rng import Rng
from ppl.runtime.run import Handler, Run

if TYPE_CHECKING:
    from ppl.machine.process import Machine

# The fields that are simply copied each way.
_PLAIN = (
    *("depth", "effects", "compares_identity", "overflowed", "has_caches"),
    *("forks", "_forks_made", "settle"),
)
_read_plain = attrgetter(*_PLAIN)
# Those that Python gets back after a call from the machine, which is mid-execution.
_RESTORED = ("handler", "depth", "store", "memory", "_owns_store", "_edits", "_forked_edits")


@cache
def _index(field: str) -> int:
    return index_of(Run, field)


@cache
def _plain_reader() -> itemgetter[Any]:
    return itemgetter(*map(_index, _PLAIN))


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
        self.run.watchers.append(self.note_change)

    def _get(self, field: str) -> int:
        return memory.load(self.machine.state(layout.RUN) & PAYLOAD, _index(field))

    def _set(self, field: str, word: int) -> None:
        self.machine.write(self.machine.state(layout.RUN) & PAYLOAD, _index(field), [word])

    def _plain_words(self) -> tuple[int, ...]:
        cell = self.machine.state(layout.RUN) & PAYLOAD
        return _plain_reader()(memory.load_words(cell, 1 + len(fields_of(Run))))

    def note_change(self, container: Any) -> None:
        if self.bridge.twin_word(container) is not None:
            self._changed[id(container)] = container

    def send(self) -> None:
        run, bridge = self.run, self.bridge
        if (fields := _read_plain(run)) != self._plain[0] or self._plain_words() != self._plain[1]:
            for field, value in zip(_PLAIN, fields, strict=True):
                self._set(field, bridge.word(value))
            self._plain = fields, self._plain_words()
        if (rng := self.rng or run.rng) is not self._sent_rng:
            self._sent_rng = rng
            self._set("rng", bridge.lasting_word(rng))
        store, table, count = self._python
        if run.store is not store or run.memory is not table or len(table) != count:
            self._set("store", bridge.word(run.store.copy()))
            self._set("memory", bridge.word(run.memory.copy()))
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
        table = self._get("memory")
        return self._get("store"), table, memory.load(table & PAYLOAD) >> LENGTH_SHIFT

    def _agree(self) -> None:
        """Note that both sides have the same store and memory. A write to a store now copies it."""
        self._python, self._native = self.run.start()[:3], self._native_state()
        self._set("_owns_store", layout.FALSE)
        self._pins += [self.machine.pin(word) for word in self._native[:2]]
        if not self.machine.is_calling_python:
            self._unpin(0, -2)

    def _unpin(self, start: int, stop: int | None = None) -> None:
        for pin in self._pins[start:stop]:
            self.machine.unpin(pin)
        del self._pins[start:stop]

    def receive(self, with_state: bool, with_changes: bool = False) -> None:
        run, bridge = self.run, self.bridge
        if (words := self._plain_words()) != self._plain[1]:
            fields = [
                old if word == same else bridge.value(word)
                for word, old, same in zip(words, *self._plain, strict=True)
            ]
            self._plain = tuple(fields), words
        vars(run).update(zip(_PLAIN, self._plain[0], strict=True))
        if with_state or with_changes:
            self._receive_changes()
        if with_state and self._native_state() != self._native:
            run.store, run.memory = {}, {}
            bridge.receive_contents(run.store, self._get("store"))
            bridge.receive_contents(run.memory, self._get("memory"))
            self._agree()
        if with_state and self._get("reads") != layout.NONE:
            # What Python reads is not noted, so the result must not be remembered.
            run.effects += 1

    def _receive_changes(self) -> None:
        changes = self.machine.state(layout.CHANGES) & PAYLOAD
        if count := memory.load(changes) >> LENGTH_SHIFT:
            memory.store(changes, 0, layout.LIST_CLASS)
            self.run.derived.clear()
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
        if self._get("missed") != layout.NONE:
            self.run.missed = self.bridge.value(self._get("missed"))

    def lend_handler(self) -> None:
        """Choices that Python makes for the machine go to the machine's handler."""
        run, word = self.run, self._get("handler")
        is_plain = memory.load(word & PAYLOAD) & layout.CLASS_MASK == LINKER.class_number(Handler)
        run.handler = Handler(run) if is_plain else self.machine.remote(word)
        run.rng, run._edits, run._forked_edits = self.rng or run.rng, None, ()

    def save(self) -> tuple[Any, ...]:
        fields = [getattr(self.run, field) for field in _RESTORED]
        return fields, self.run.rng, self._python, self._native, len(self._pins)

    def restore(self, saved: tuple[Any, ...]) -> None:
        fields, rng, self._python, self._native, pins = saved
        vars(self.run).update(zip(_RESTORED, fields, strict=True))
        self.run.rng = rng if self.rng else self.run.rng
        self.run.remembered = None
        self._unpin(pins)

    def forget(self) -> None:
        self._python, self._sent_rng = (None, None, 0), None
        self._changed.clear()
