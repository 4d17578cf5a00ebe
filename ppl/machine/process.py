"""One machine: its memory and its thread, calls into it, and what it asks of Python meanwhile."""

from __future__ import annotations

import ctypes
import os
import resource
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from threading import RLock
from typing import Any, TypeVar

from ppl.compiler.faults import note_place
from ppl.compiler.watchdog import HeavyRecursion
from ppl.machine import layout, memory
from ppl.machine.bridge import Bridge, Twins
from ppl.machine.core import collector, entries, heap
from ppl.machine.core.words import note_writes
from ppl.machine.linker import LINKER, MOST_CONSTANTS
from ppl.machine.mirror import Mirror
from ppl.machine.remote import Remote
from ppl.runtime.rng import Rng
from ppl.runtime.run import ACTIVE, Run
from ppl.runtime.worker import Worker

T = TypeVar("T")

# Enough for the deepest recursion allowed, at a thousand bytes a call. The last of it is left for
# Python, which runs on the same stack.
STACK_BYTES, STACK_RESERVE = 2 << 30, 32 << 20
MOST_PINS = 1 << 27
# More chains than this take turns on one machine, since each machine has its own copy of the data.
MOST_THREADS = 8
# The calls of an error's address that are looked through for the one that recurs.
CALLS_OF_AN_ERROR = 250

_WORD = ctypes.c_uint64
_CALLBACK = ctypes.CFUNCTYPE(_WORD, _WORD, _WORD, _WORD, _WORD)
_FAILURES: dict[int, type[BaseException]] = {
    layout.TOO_DEEP: RecursionError,
    layout.HEAVY_RECURSION: HeavyRecursion,
    layout.OUT_OF_MEMORY: MemoryError,
    layout.INTERRUPT: KeyboardInterrupt,
}


def _address_space() -> int:
    """What one machine may reserve: half the memory, or less if the process has a limit."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return physical // 2 if limit == resource.RLIM_INFINITY else min(physical // 2, limit // 4)


class Machine:
    name = "machine"
    speed = 50
    # Set by tests, to collect at every allocation.
    stressed = False
    # How often Python was asked to evaluate each expression, or to call each function.
    escapes: Counter[str] | None = None

    def __init__(self, run: Run, first: Machine | None = None) -> None:
        self.run, self.is_first = run, first is None
        # Machines of one session share Python's side of it, so only one at a time may be there.
        self.in_python: RLock = first.in_python if first else RLock()
        self._family: list[Machine] = first._family if first else [self]
        space = _address_space()
        self._reserve(space // layout.BLOCK)
        stack = min(STACK_BYTES, space) // 2**20 * 2**20
        self.set_state(layout.STACK_ROOM, stack - STACK_RESERVE)
        self._worker = Worker(stack)
        self._callback = _CALLBACK(self._answer)
        self.set_state(layout.CALLBACK, ctypes.cast(self._callback, ctypes.c_void_p).value or 0)
        self._free_pins: list[int] = []
        self._loaded: dict[int, object] = {}
        self._python_calls = 0
        self.bridge = Bridge(self)
        self.mirror = Mirror(self)
        self._allocate = ctypes.PYFUNCTYPE(_WORD, _WORD, _WORD)(LINKER.helper(heap.allocate))
        self._note_writes = ctypes.PYFUNCTYPE(_WORD, *[_WORD] * 3)(LINKER.helper(note_writes))
        self._enter = ctypes.CFUNCTYPE(_WORD, _WORD, _WORD, _WORD)(LINKER.helper(entries.enter))
        self._on_thread(lambda: self.native(entries.start, run.library, None))

    def _reserve(self, blocks: int) -> None:
        cells = blocks * layout.BLOCK
        sizes = {
            layout.HEAP: cells,
            layout.MARKS: cells // layout.GRAIN,
            layout.MARK_STACK: cells // 2,
            layout.DIRTY_GRAINS: cells // 2,
            layout.CONSTANTS: 8 * MOST_CONSTANTS,
            layout.PINS: min(8 * MOST_PINS, cells // 8),
            **dict.fromkeys(
                (layout.BLOCK_SIZES, layout.BLOCK_LINKS, layout.BLOCK_LIVE, layout.YOUNG_BLOCKS),
                8 * blocks,
            ),
        }
        self._region = memory.Region(sum(sizes.values()) + 8 * layout.STATE_WORDS + (4 << 20))
        self.address = self._region.take(8 * layout.STATE_WORDS)
        for field, size in sizes.items():
            self.set_state(
                field, self._region.take(size, layout.BLOCK if field == layout.HEAP else 16)
            )
        marks = self.state(layout.MARKS) - self.state(layout.HEAP) // layout.GRAIN
        self.set_state(layout.MARKS, marks % 2**64)
        self._most_pins = sizes[layout.PINS] // 8
        self.set_state(layout.BLOCKS_RESERVED, blocks)
        self.set_state(layout.ALLOWANCE, collector.NURSERY)
        self.set_state(layout.STRESSED, self.stressed)
        # Nothing is collected while Python is at work, since it holds words that are in no cell.
        self.set_state(layout.PAUSED, 1)

    def state(self, field: int) -> int:
        return memory.load(self.address, field)

    def set_state(self, field: int, word: int) -> None:
        memory.store(self.address, field, word)

    def allocate(self, words: int) -> int:
        cell = self._allocate(self.address, words)
        if cell == layout.RAISED:
            raise MemoryError
        return cell

    def _is_marked(self, cell: int) -> bool:
        mark = (self.state(layout.MARKS) + cell // layout.GRAIN) % 2**64
        return memory.load_bytes(mark, 1)[0] != layout.UNMARKED

    def write(self, cell: int, index: int, contents: Sequence[int]) -> None:
        """Change a cell that may be old."""
        memory.store_words(cell + 8 * index, contents)
        self._note_writes(self.address, cell + 8 * index, len(contents))

    def pin(self, word: int) -> int:
        """Keep a cell alive until `unpin`."""
        if not self._free_pins:
            if self.state(layout.PIN_COUNT) == self._most_pins:
                raise MemoryError
            self._free_pins.append(self.state(layout.PIN_COUNT))
            self.set_state(layout.PIN_COUNT, self.state(layout.PIN_COUNT) + 1)
        memory.store(self.state(layout.PINS), pin := self._free_pins.pop(), word)
        return pin

    def unpin(self, pin: int) -> None:
        memory.store(self.state(layout.PINS), pin, 0)
        self._free_pins.append(pin)

    @property
    def is_calling_python(self) -> bool:
        return self._python_calls > 0

    def remote(self, word: int) -> Any:
        return Remote(self, word)

    # Calls into the machine

    def for_chains(self, count: int) -> Sequence[Machine]:
        """Each machine has its own memory, so chains that share a `cache` take turns on one."""
        if count == 1 or count > MOST_THREADS or self._python_calls or self.run.has_caches:
            return [self]
        try:
            self._family += [Machine(self.run, self) for _ in range(count - len(self._family) + 1)]
        except (OSError, RuntimeError):
            return [self]  # The process has no room for more.
        for machine in self._family[1 : count + 1]:
            machine.mirror.rng = Rng(self.run.rng.spawn())
        return self._family[1 : count + 1]

    def call(self, function: Callable[..., T], *args: Any) -> T:
        return self._on_thread(partial(self._call, function, args, False))

    def call_keeping_twins(self, function: Callable[..., T], *args: Any) -> T:
        """For a result that may well come back, or be changed."""

        def job() -> T:
            with self.bridge.lasting():
                return self._call(function, args, True)

        return self._on_thread(job)

    def _on_thread(self, job: Callable[[], T]) -> T:
        def locked() -> T:
            ACTIVE.set(self.run)  # A chain's thread starts with none.
            with self.in_python:
                return job()

        try:
            return self._worker.run(locked, self._interrupt)
        finally:
            if not self._python_calls:
                self.set_state(layout.INTERRUPTED, 0)

    def _interrupt(self) -> bool:
        for machine in self._family:
            machine.set_state(layout.INTERRUPTED, 1)
        return self._python_calls > 0

    def _call(self, function: Any, args: Sequence[Any], lasting: bool) -> Any:
        if not self._python_calls:
            self._forget_redefined()
        self.mirror.send()
        result = self.native(function, *args)
        bridge, outer = self.bridge, self.bridge.scope
        if not lasting:
            self._open_scope()
        try:
            bridge.scope, inner = outer, bridge.scope
            self.mirror.receive(with_state=True)
            bridge.scope = inner
            if result != layout.RAISED:
                return bridge.value(result)
            raise self._exception()
        finally:
            if not lasting:
                self._close_scope()

    def native(self, function: Any, *args: Any) -> int:
        """The word that a call gives, which may be RAISED."""
        bridge = self.bridge
        callee, words = bridge.word(function), [bridge.word(arg) for arg in args]
        given = self.allocate(layout.CONTENTS + len(words))
        memory.store_words(given, [memory.header(layout.TUPLE_CLASS, len(words)), 0, *words])
        self._pin_twins()
        depth = self.state(layout.DEPTH)
        held = self._leave_python()
        try:
            return self._enter(self.address, callee, memory.tagged(layout.OBJECT, given))
        finally:
            self._come_back(held)
            self.set_state(layout.DEPTH, depth)

    def _leave_python(self) -> bool:
        """Other machines may use Python meanwhile, unless this one has a call there to finish."""
        self.set_state(layout.PAUSED, 0)
        if not self._python_calls:
            self.in_python.release()
        return not self._python_calls

    def _come_back(self, released: bool) -> None:
        if released:
            self.in_python.acquire()
        self.set_state(layout.PAUSED, 1)

    def _exception(self) -> BaseException:
        exception = self.bridge.value(self.state(layout.EXCEPTION))
        if at := self.state(layout.RAISED_AT):
            note_place(exception, self.bridge.value(at, CALLS_OF_AN_ERROR))
        self.mirror.receive_miss()
        self.set_state(layout.EXCEPTION, 0)
        self.set_state(layout.RAISED_AT, 0)
        return exception

    def _pin_twins(self) -> None:
        for scope in self.bridge.scopes:
            scope.pins += [self.pin(word) for word in scope.unpinned]
            scope.unpinned.clear()

    def _open_scope(self) -> None:
        self.bridge.scope = Twins()
        self.bridge.scopes.append(self.bridge.scope)

    def _close_scope(self) -> None:
        for pin in self.bridge.scopes.pop().pins:
            self.unpin(pin)
        self.bridge.scope = self.bridge.scopes[-1]

    def _forget_redefined(self) -> None:
        for number, before in list(self._loaded.items()):
            if ("constant", number) in LINKER.owners and LINKER.constant(number) is not before:
                memory.store(self.state(layout.CONSTANTS), number, 0)
                del self._loaded[number]

    def forget(self) -> None:
        """Let go of the session's values, and the machines of its chains, between its inputs."""
        with self.in_python:
            del self._family[1:]
            for number in self._loaded:
                memory.store(self.state(layout.CONSTANTS), number, 0)
            self._loaded.clear()
            self.mirror.forget()
            self.bridge.scopes.insert(0, Twins())
            self._close_scope()

    # What the machine asks of Python

    def _answer(self, request: int, a: int, b: int, c: int) -> int:
        paused = self.state(layout.PAUSED)
        self.set_state(layout.PAUSED, 1)
        try:
            with self.in_python:
                try:
                    return self._serve(request, a, b, c)
                except BaseException as exception:
                    return self._raise(exception)
        except BaseException as exception:
            # Ctrl-C can come at any line, and native code must never see a callback fail.
            return self._raise(exception)
        finally:
            self.set_state(layout.PAUSED, paused)

    def _raise(self, exception: BaseException) -> int:
        self._open_scope()
        try:
            self.set_state(layout.EXCEPTION, self.bridge.word(exception))
        finally:
            self._close_scope()
        self.set_state(layout.RAISED_AT, 0)
        return layout.RAISED

    def _serve(self, request: int, a: int, b: int, c: int) -> int:
        if request == layout.EVALUATE:
            return self._in_python(lambda: LINKER.expression(a), b, c)
        if request == layout.CALL:
            return self._in_python(partial(self._callee, a), b, c)
        if request == layout.CALL_PURE:
            return self._call_pure(a, b)
        if request == layout.LINK:
            return LINKER.link(a)
        if request == layout.OPTIMISE:
            LINKER.optimise(a)
            return 0
        if request == layout.FILL_SLOT:
            return LINKER.fill_slot(a, b)
        if request == layout.LOAD_CONSTANT:
            return self._load_constant(a)
        if request == layout.DROP_HANDLES:
            self.bridge.drop_handles(self._is_marked, old_too=bool(a))
            return 0
        if a == layout.WRONG_TYPE:
            raise TypeError(f"compiled code did not expect {self.bridge.value(b)!r:.60}")
        raise _FAILURES[a]

    def _load_constant(self, number: int) -> int:
        word = self.bridge.lasting_word(value := LINKER.constant(number))
        self.bridge.scopes[0].unpinned.append(word)
        self._pin_twins()
        self._loaded[number] = value
        memory.store(self.state(layout.CONSTANTS), number, word ^ layout.MISSING)
        return word

    def _call_pure(self, function: int, args: int) -> int:
        """It neither reads nor changes the run, so the two sides need not be brought into step."""
        bridge = self.bridge
        self._open_scope()
        try:
            return bridge.word(bridge.value(function)(*bridge.value(args)))
        finally:
            self._close_scope()

    def _callee(self, word: int) -> Any:
        if type(function := self.bridge.value(word)) is not int:
            return function
        what, name = LINKER.slot_key(function)
        if what == "call":
            return partial(self._call_method, name)
        return partial(_get if what == "get" else _set, name)

    def _call_method(self, name: str, owner: Any, *args: Any) -> Any:
        if type(owner) in (list, dict, set) and name in _MUTATORS:
            self.mirror.note_change(owner)
        return getattr(owner, name)(*args)

    def _in_python(self, find: Callable[[], Any], count: int, args: int) -> int:
        bridge, result = self.bridge, layout.RAISED
        self._open_scope()
        self._python_calls += 1
        bridge.sent_code = bridge.sent_twin = False
        outside = self.mirror.save()
        try:
            function, given = find(), bridge.values(args, count)
            if self.escapes is not None:
                self.escapes[_label(function, given)] += 1
            self.mirror.receive(with_state=bridge.sent_code, with_changes=bridge.sent_twin)
            self.mirror.lend_handler()
            try:
                value = function(*given)
            except BaseException as exception:
                self.mirror.send()
                return self._raise(exception)
            self.mirror.send()
            result = bridge.word(value)
            bridge.hold(bridge.scope)
        finally:
            self.mirror.restore(outside)
            self._python_calls -= 1
            self._close_scope()
        return result


_MUTATORS = ("sort", "insert", "remove", "discard", "popitem", "__setitem__")


def _get(name: str, owner: Any) -> Any:
    return getattr(owner, name)


def _set(name: str, owner: Any, value: Any) -> None:
    setattr(owner, name, value)


def _label(function: Any, args: list[Any]) -> str:
    if isinstance(function, partial):
        return f"{type(args[0]).__name__}.{function.args[0]}"
    first = getattr(args[0], "__qualname__", type(args[0]).__name__) if args else ""
    name = getattr(function, "__qualname__", None) or repr(function)
    return f"{function.__doc__} on {first}" if name == "<lambda>" else name
