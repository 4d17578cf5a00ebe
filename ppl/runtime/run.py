"""A session: the state that lasts from one program, or one REPL input, to the next."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar, final

from ppl.errors import nearest
from ppl.runtime.console import Console
from ppl.runtime.dependencies import Dependencies
from ppl.runtime.engine import stays_in_python
from ppl.runtime.execution import Container, Execution, State
from ppl.runtime.handlers import GiveUp, Handler, SymbolicHandler
from ppl.runtime.rng import Rng
from ppl.runtime.values import Value
from ppl.runtime.work import Work
from ppl.source import Address, calls_at

T = TypeVar("T")

# Built-ins find their session here, so that programs need not pass it to every call.
ACTIVE: ContextVar[Run] = ContextVar("run")
current: Callable[[], Run] = ACTIVE.get


class Library(Protocol):
    def value(self, name: str) -> Value: ...
    def members(self, prefix: str) -> Iterable[str]: ...
    def names_by_identity(self) -> dict[int, str]: ...


@final
class Run:
    """One session's state. The state of a single execution of a model is in `execution`."""

    depth: int
    execution: Execution
    dependencies: Dependencies
    work: Work

    def __init__(self, library: Library, console: Console, seed: int) -> None:
        self.library = library
        self.console = console
        self.rng = Rng(seed)
        self.dependencies = Dependencies()
        self.execution = Execution(self.dependencies)
        self.work = Work()
        # What other parts of ppl keep for the whole session, by its class. See `part`.
        self.parts: dict[type, Any] = {}

        # The user's settings: whether to compile, whether to allow files, and where they are.
        self.native = True
        self.files = True
        self.directory = "."
        self.argv: dict[str, Value] = {"_": []}
        # Where `parallelMap` runs: on this many processes, or on the Dask cluster at this address.
        self.processes = 1
        self.cluster: str | None = None

        # The inference in progress: its handler, and how many inferences are open.
        self.handler = Handler(self)
        self.depth = 0
        self.tracer: SymbolicHandler | None = None
        # Whether values may be symbolic, as they are while tracing or differentiating.
        self.symbolic = False
        self.wide_calls = 0

        # Gives the session's machine, which is made when it is first wanted, or None.
        self.machine: Callable[[], Any] = lambda: None
        # Whether any `cache`, or any parameter for `optimize`, has been made.
        self.has_caches = self.has_parameters = False

        # For messages: whether `Math.exp` has given an extreme number since this was last cleared,
        # the latest field that came out undefined, and the warnings so far.
        self.overflowed = False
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

    def reseed(self, seed: int) -> None:
        # Earlier work decides whether a small job uses the graph, which draws differently.
        self.work.done, self.work.has_compiled = 0, False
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

    def will_change(self, container: Container) -> None:
        """Call this before changing an array or object in place."""
        self.dependencies.note_change(container)
        if self.tracer is not None:
            self.tracer.require_unguarded("changes an array or object")
        if self.depth:
            self.execution.keep_original(container)

    def effect(self, action: str) -> None:
        """Call this before anything that must happen once in every execution, such as output."""
        if self.tracer is not None:
            raise GiveUp(f"it {action}")
        self.dependencies.effects += 1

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


@final
class Inference:
    """A scope in which executions run under a handler. None of them leaks out."""

    def __init__(self, run: Run, handler: Handler) -> None:
        self.run, self.handler = run, handler

    def __enter__(self) -> State:
        run = self.run
        self._outer_handler, run.handler = run.handler, self.handler
        self._outer = run.execution.nest()
        run.depth += 1
        self._start = run.execution.start()
        return self._start

    def __exit__(self, *_: object) -> None:
        run = self.run
        run.depth -= 1
        run.execution.enter(self._start)
        run.execution.unnest(self._outer)
        run.handler = self._outer_handler


def builtin_named(name: str) -> Value:
    return current().library.value(name)
