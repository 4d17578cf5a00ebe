"""The state of a running program, and of the execution that it is in."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from math import inf
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, final

from ppl.errors import Error, nearest
from ppl.maths.symbolic import Real, Truth
from ppl.runtime.console import Console
from ppl.runtime.engine import ON_MACHINE, stays_in_python
from ppl.runtime.rng import Rng
from ppl.runtime.values import Function, Value, check_depth
from ppl.source import Address, calls_at

if TYPE_CHECKING:
    from ppl.inference.reuse import Remembered

# Stands in `Run.reads` for a read of every field of globalStore.
WHOLE_STORE = "\ud800all"

T = TypeVar("T")
MOST_DERIVED = 100_000

ACTIVE: ContextVar[Run] = ContextVar("run")
current: Callable[[], Run] = ACTIVE.get


class GiveUp(Exception):
    """The model does something that has no symbolic form, so it must run off the graph."""


@final
class Impossible(Exception):
    """Ends an execution whose probability has become zero, and says where, and with what datum."""

    def __init__(self, at: Address, observed: tuple[Any, Value] | None = None) -> None:
        self.at = at
        self.observed = observed


class Hot(Exception):
    """Ends a trial on the interpreter, because the job has turned out to be worth compiling."""


class Library(Protocol):
    def value(self, name: str) -> Value: ...
    def members(self, prefix: str) -> Iterable[str]: ...
    def names_by_identity(self) -> dict[int, str]: ...


class Handler:
    """Gives meaning to `sample` and `factor`. This one is the top level's."""

    # Whether choices depend on their addresses, which `mem` then makes from its arguments.
    addressed = False
    # Whether choices are drawn from their guides, and whether a search with a limit is running.
    guided = looks_ahead = False

    def __init__(self, run: Run) -> None:
        self.run = run
        # The log weight of the execution so far.
        self.score: Real = 0.0

    def sample(self, at: Address, dist: Any, options: dict[str, Value] | None) -> Value:
        self.run.effects += 1
        return dist.sample(self.run.rng)

    def factor(self, at: Address, score: Real) -> None:
        raise Error(
            "factor, condition and observe are allowed only inside inference",
            hint="put the model in a function, and write Infer(model), not Infer(model())",
        )

    def observe(self, at: Address, dist: Any, value: Value) -> None:
        self.factor(at, dist.log_likelihood(value))

    def note_inference(self) -> None:
        """Called when the execution runs an inference of its own."""

    def map_data(self, at: Address, data: list[Value], batch: int | None, f: Function) -> Value:
        """Run mapData in the algorithm's own way, or return NotImplemented."""
        return NotImplemented

    def over_rows(
        self, at: Address, f: Function, count: int, columns: Sequence[Sequence[Value]]
    ) -> list[Value] | None:
        """The results of a long loop, if the algorithm has a quicker way than a call a row."""
        return None


class SymbolicHandler(Protocol):
    """Gives meaning to branches, `mem` and errors on symbolic values. The graph's Tracer is one."""

    has_walls: bool

    def branch(self, test: Truth, yes: Callable[[], Value], no: Callable[[], Value]) -> Value: ...
    def each_case(self, unknown: Any, then: Callable[[Value], Value]) -> Value: ...
    def filtered(self, items: Any, tests: Any) -> Value: ...
    def memoized(self, key: Hashable, compute: Callable[[], Value]) -> Value: ...
    def cached(
        self, table: Any, key: Hashable, compute: Callable[[], Value], random: bool
    ) -> Value: ...
    def deterministic(self, key: Any, compute: Callable[[], Value]) -> Value: ...
    def put_off(self, function: Function, args: list[Value]) -> Value | None: ...
    def fail_if(self, test: Truth) -> None: ...
    def require_unguarded(self, action: str) -> None: ...


Container = list[Value] | dict[str, Value]
Edits = tuple[tuple[Container, Container], ...]
# An execution's globalStore; its memory, and how many of the entries are its own; and each
# container that it changed, with the contents.
State = tuple[dict[str, Value], dict[Hashable, Value], int, Edits]


@final
class Inference:
    """A scope in which executions run under a handler. None of them leaks out."""

    def __init__(self, run: Run, handler: Handler) -> None:
        self.run, self.handler = run, handler

    def __enter__(self) -> State:
        run = self.run
        self._outer, self._edits, self._owned = run.handler, run._edits, run._owns_store
        self._edited, self._forks = run._edited_outside, run.forks
        run.handler, run._edited_outside = self.handler, run.edited
        run._edits, run._forked_edits = None, ()
        run.depth += 1
        self._start = run.start()
        return self._start

    def __exit__(self, *_: object) -> None:
        run = self.run
        run.depth -= 1
        run.enter(self._start)
        run.handler, run._edits, run._forked_edits = self._outer, self._edits, None
        run._owns_store, run._edited_outside, run.forks = self._owned, self._edited, self._forks


@final
class Run:
    depth: int
    effects: int
    forks: int
    _forks_made: int

    def __init__(self, library: Library, console: Console, seed: int) -> None:
        self.library = library
        self.console = console
        self.rng = Rng(seed)
        self.handler = Handler(self)
        self.tracer: SymbolicHandler | None = None
        # Whether values may be symbolic, as they are while tracing or differentiating.
        self.symbolic = False
        self.native = True
        self.files = True
        self.directory = "."
        self.argv: dict[str, Value] = {"_": []}
        # Where `parallelMap` runs: on this many processes, or on the Dask cluster at this address.
        self.processes = 1
        self.cluster: str | None = None
        # What other parts of ppl keep for the whole session, by its class. See `part`.
        self.parts: dict[type, Any] = {}

        # These belong to the execution. The store is copied on its first write after a fork. The
        # memory only grows, so executions share it until one goes back to fewer entries.
        self.store: dict[str, Value] = {}
        self.memory: dict[Hashable, Value] = {}
        self._owns_store = True
        # The containers changed in this execution, with what they held before; and with what they
        # hold now, if that has been copied for a fork since the latest change.
        self._edits: dict[int, tuple[Container, Container]] | None = None
        self._forked_edits: Edits | None = ()
        self._edited_outside = False

        # Set once a variable's value is kept in `memory`, to move it into functions that leave.
        self.settle: Callable[[Value], Value] | None = None

        # What has been worked out from some arrays, by their ids, until any array changes.
        self.derived: dict[object, Any] = {}

        self.depth = 0
        self.wide_calls = 0
        # Names the stretch of an execution since its latest fork.
        self.forks = self._forks_made = 0
        # What the interpreter has done, in function calls, and where its present trial ends.
        self.work = 0
        self.work_allowed = inf
        # Whether LLVM has been paid for, which makes another job cheaper to compile.
        self.has_compiled = False
        # The work when the present call at the top level began, and how much it may do.
        self.call_began, self.call_allowed = 0, inf
        # Gives the session's machine, which is made when it is first wanted, or None.
        self.machine: Callable[[], Any] = lambda: None
        # Most calls may be inside inferences, where nothing can move, so each asks for a report.
        self.report_heat_soon: Callable[[], None] = lambda: None
        # How to take back what a trial has put in caches.
        self.undo: list[Callable[[], object]] | None = None
        # Whether `Math.exp` has given an extreme number since this was last cleared.
        self.overflowed = False
        self.has_caches = False
        # Those who keep a copy of some arrays and objects, and so must hear of changes to them.
        self.watchers: list[Callable[[Any], None]] = []
        # The results of nested exact inferences, for as long as the outermost inference lasts.
        self.remembered: Remembered | None = None
        # These tell whether the result of a computation can be reused.
        self.effects = 0
        self.reads: set[Hashable] | None = None
        self.compares_identity = False
        self.missed: tuple[dict[str, Value], str] | None = None
        self.warnings: set[str] = set()

    def part(self, kind: type[T]) -> T:
        """The session's one instance of `kind`, made on first use. Each machine has its own."""
        found = self.parts.get(kind)
        if found is None:
            found = self.parts[kind] = kind()
        return found

    def inference(self, handler: Handler) -> Inference:
        return Inference(self, handler)

    def spend(self, work: int) -> None:
        if not ON_MACHINE:
            self.work += work
            if self.work > self.work_allowed:
                raise Hot

    @property
    def edited(self) -> bool:
        """Whether this execution, or one that it is nested in, has changed a container."""
        return self._edited_outside or bool(self._edits)

    def reseed(self, seed: int) -> None:
        # Earlier work decides whether a small job uses the graph, which draws differently.
        self.work, self.has_compiled = 0, False
        self.rng = Rng(seed)

    def outside_inference(self, function: Callable[..., T], *args: Value) -> T:
        """Call a function whose choices are no part of the execution, such as a proposal's."""
        handler, self.handler = self.handler, Handler(self)
        try:
            return function(*args)
        finally:
            self.handler = handler

    @contextmanager
    def differentiating(self, symbolic: bool = True) -> Iterator[None]:
        outer, self.symbolic = self.symbolic, symbolic
        try:
            yield
        finally:
            self.symbolic = outer

    def start(self) -> State:
        """The state in which each execution of an inference would start, if it began now."""
        self._owns_store = False
        return self.store, self.memory, len(self.memory), ()

    def fork(self) -> State:
        """The execution's state, which `enter` can return to any number of times."""
        self._forks_made += 1
        self.forks, self._owns_store = self._forks_made, False
        if self._forked_edits is None:
            changed = self._edits.values() if self._edits else ()
            self._forked_edits = tuple([(each, each.copy()) for each, _ in changed])
        return self.store, self.memory, len(self.memory), self._forked_edits

    def enter(self, state: State) -> None:
        self.store, memory, count, edits = state
        self.memory = memory if len(memory) == count else first_entries(memory, count)
        self._owns_store = False
        if edits is not self._forked_edits:
            self._change_edits(edits)

    def has_remembered_since(self, state: State) -> bool:
        return self.memory is not state[1] or len(self.memory) != state[2]

    def _change_edits(self, edits: Edits) -> None:
        for container, before in self._edits.values() if self._edits else ():
            self._refill(container, before)
        self._edits = None
        for container, contents in edits:
            self._keep_original(container)
            self._refill(container, contents)
        self._forked_edits = edits

    def _refill(self, container: Any, contents: Container) -> None:
        self.note_change(container)
        container.clear()
        if isinstance(container, list):
            container.extend(contents)
        else:
            container.update(contents)

    def will_change(self, container: Container) -> None:
        """Call this before changing an array or object in place."""
        self.note_change(container)
        if self.tracer is not None:
            self.tracer.require_unguarded("changes an array or object")
        if self.depth:
            self._keep_original(container)

    def _keep_original(self, container: Container) -> None:
        self._forked_edits = None
        if self._edits is None:
            self._edits = {}
        if id(container) not in self._edits:
            self._edits[id(container)] = container, container.copy()

    def note_change(self, container: Container) -> None:
        self.derived.clear()
        self.tell_watchers(container)

    def tell_watchers(self, changing: object) -> None:
        for watcher in self.watchers:
            watcher(changing)

    def derive(self, key: object, result: Any, size: int) -> None:
        """`result` must hold the arrays whose ids are in `key`, which have `size` items."""
        if len(self.derived) * (200 + size) > MOST_DERIVED:
            self.derived.clear()
        self.derived[key] = result

    def outliving(self, value: Value, depth: int = 0) -> Value:
        """A value that will stay as it is when the execution's changes are undone."""
        if self.settle is not None and depth == 0:
            value = self.settle(value)
        if not self._edits or not isinstance(value, list | dict):
            return value
        check_depth(depth)
        if isinstance(value, list):
            return [self.outliving(item, depth + 1) for item in value]
        return type(value)({key: self.outliving(item, depth + 1) for key, item in value.items()})

    def read_store(self, name: str) -> Value:
        if self.reads is not None:
            self.reads.add(name)
        return self.store.get(name)

    def write_store(self, name: str, value: Value) -> Value:
        if not self._owns_store:
            self.store, self._owns_store = self.store.copy(), True
        self.store[name] = value
        return value

    def replace_store(self, store: dict[str, Value]) -> None:
        self.store, self._owns_store = store, False

    def remember(self, key: Hashable, value: Value) -> None:
        if key in self.memory:
            self.memory = self.memory.copy()
        self.memory[key] = value

    def effect(self, action: str) -> None:
        """Call this before anything that must happen once in every execution, such as output."""
        if self.tracer is not None:
            raise GiveUp(f"it {action}")
        self.effects += 1

    @stays_in_python
    def warn(self, message: str, at: Address = None) -> None:
        """Warn on standard error, once for each message and place."""
        place = next(calls_at(at), None)
        text = f"{place}: warning: {message}" if place else f"warning: {message}"
        if text not in self.warnings:
            self.warnings.add(text)
            self.console.warn(text)

    def forget_warnings(self) -> None:
        self.warnings.clear()

    def explain_miss(self) -> str | None:
        """A hint, if the last field that came out undefined is nearly one that its record has."""
        missed, self.missed = self.missed, None
        if missed is None:
            return None
        record, name = missed
        match = nearest(name, record, cutoff=0.65)
        return match and f"the record has no field {name}; did you mean {match}?"


def first_entries(table: dict[Hashable, Value], count: int) -> dict[Hashable, Value]:
    return dict(islice(table.items(), count))


def builtin_named(name: str) -> Value:
    return current().library.value(name)
