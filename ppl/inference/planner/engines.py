"""Runs a job on one engine or another, and tells `--verbose` which."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Generic, Protocol, TypeVar

from ppl.compiler.faults import explain
from ppl.inference.planner.costs import CALLS_PER_GRAPH
from ppl.inference.planner.trial import trial
from ppl.runtime.engine import ON_MACHINE, native_obstacle
from ppl.runtime.handlers import GiveUp
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.runtime.work import Hot

T = TypeVar("T")

SMALL_JOB = "the job is small"


class Engine(Protocol):
    """The interpreter or the machine. Both run the same samplers, on any model."""

    name: str
    # Roughly how many times as fast as the interpreter it is.
    speed: int

    def call(self, function: Callable[..., T], *args: Any) -> T:
        """Call a function here. If it returns a sampler, that one's methods run here too."""

    def for_chains(self, count: int) -> Sequence[Engine]:
        """Engines that can run at once: one for each chain, or else only this one."""


class _Interpreter:
    name, speed = "interpreter", 1

    def call(self, function: Callable[..., T], *args: Any) -> T:
        return function(*args)

    def for_chains(self, count: int) -> Sequence[Engine]:
        return [self]


INTERPRETER: Engine = _Interpreter()


class Experience:
    """What the planner has learnt in this session."""

    def __init__(self) -> None:
        # What kept a model off the graph, by the method and the model's name.
        self.obstacles: dict[tuple[str, str], str] = {}


class Job(Generic[T]):
    """The ways in which a method can do one piece of inference. `which_engine.py` picks one.

    `off_graph` takes the interpreter or the machine. `graph` may raise `GiveUp`, and is not called
    if the method knows of an `obstacle`. Their results must be true values, so that `or` can join
    the attempts.
    """

    def __init__(
        self,
        run: Run,
        method: str,
        model: Function,
        off_graph: Callable[[Engine], T],
        graph: Callable[[], T] | None = None,
        obstacle: str | None = None,
    ) -> None:
        self.run, self.method = run, method
        self._off_graph, self._graph, self._obstacle = off_graph, graph, obstacle
        self._obstacles, self._key = run.part(Experience).obstacles, (method, model.__name__)

    def on_interpreter(self, because: str | None) -> T:
        announce(self.run, f"{self.method} ran on the interpreter, because {because}")
        return self._off_graph(INTERPRETER)

    def on_trial(self, allowed: int | None = None) -> T | None:
        """None if the job proves long enough to compile, or takes more work than is `allowed`."""
        if must_interpret(self.run):
            return self.on_interpreter(native_obstacle(self.run))
        try:
            with trial(self.run, allowed):
                result = self._off_graph(INTERPRETER)
        except Hot:
            return None
        announce(self.run, f"{self.method} ran on the interpreter, because {SMALL_JOB}")
        return result

    def on_machine(self) -> T:
        if must_interpret(self.run):
            return self.on_interpreter(native_obstacle(self.run))
        engine: Engine = self.run.machine() or INTERPRETER
        announce(self.run, f"{self.method} ran on the {engine.name}")
        return self._off_graph(engine)

    def on_graph(self, *, is_small: bool = False, quietly: bool = False) -> T | None:
        """None if the graph cannot do it. That is remembered, since tracing takes time."""
        if self._graph is None:
            return None
        obstacle = self._obstacle or (SMALL_JOB if is_small else self.known_obstacle())
        return try_graph(self.run, self.method, self._graph, obstacle, quietly, self._note_obstacle)

    def known_obstacle(self) -> str | None:
        return self._obstacles.get(self._key)

    def forget_obstacle(self) -> None:
        self._obstacles.pop(self._key, None)

    def _note_obstacle(self, obstacle: str) -> None:
        self._obstacles[self._key] = obstacle


def must_interpret(run: Run) -> bool:
    """A job inside another's trial stays on the interpreter, so that its work counts there."""
    return run.work.undo is not None or native_obstacle(run) is not None


def try_graph(
    run: Run,
    method: str,
    graph: Callable[[], T],
    obstacle: str | None = None,
    quietly: bool = False,
    note: Callable[[str], None] = lambda _: None,
) -> T | None:
    """The result of `graph`, or None. Fail `quietly` if another method may well run instead."""
    obstacle = native_obstacle(run) or obstacle
    if obstacle is None:
        run.work.spend(CALLS_PER_GRAPH)
        try:
            result = graph()
        except GiveUp as reason:
            note(obstacle := obstacle_of(reason))
        else:
            announce(run, f"{method} ran on the graph")
            return result
    if not quietly:
        announce(run, f"{method} cannot use the graph, because {obstacle}")
    return None


def obstacle_of(reason: GiveUp) -> str:
    """The reason, with the line that was being traced, if any was."""
    cause = reason.__context__ if reason.__suppress_context__ else reason
    span = explain(cause).span if isinstance(cause, Exception) else None
    return f"{reason} (line {span.position[0]})" if span else str(reason)


def announce(run: Run, message: str) -> None:
    """Tell `--verbose` of a decision. Those of nested inference are too many to report."""
    if run.depth == 0 and not ON_MACHINE:
        run.console.explain(message)
