"""Decides which engine runs a job. It goes by counts, never the clock, so that seeds replay.

A job starts on the interpreter, as a trial. If it turns out to be long, the trial is taken back,
and the job starts again: on the graph if the model has one, and otherwise on the machine.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from math import inf
from typing import Any, Protocol, TypeVar

from ppl.inference.obstacles import obstacle_of
from ppl.runtime.console import Console
from ppl.runtime.engine import ON_MACHINE, Report, native_obstacle, work_worth_compiling
from ppl.runtime.run import GiveUp, Hot, Run
from ppl.runtime.values import Function

T = TypeVar("T")

# The graph pays for itself after about this many choices and factors on the interpreter.
WORTHWHILE = 30_000


class Engine(Protocol):
    """Runs samplers, and any program that they are given."""

    name: str
    # Roughly how many times as fast as the interpreter it is.
    speed: int

    def call(self, function: Callable[..., T], *args: Any) -> T:
        """A sampler that it returns stays where it is, and its methods run there too."""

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
        self.untraceable: dict[tuple[str, str | None], str] = {}
        # The calls of a nested `Infer` whose chains have passed the checks.
        self.trusted: set[object] = set()


def run_job(
    run: Run,
    method: str,
    model: Function,
    job: Callable[[Engine], T],
    on_graph: Callable[[], T] | None = None,
    *,
    trial: bool = True,
) -> T:
    """The result of `job` or `on_graph`. Give no `trial` to a job that is known to be long."""
    if run.undo is not None or native_obstacle(run):
        # Inside another job's trial, all the work counts towards that one.
        announce(run, f"{method} ran on the interpreter, because {native_obstacle(run)}")
        return job(INTERPRETER)
    if trial:
        try:
            with _trial(run):
                result = job(INTERPRETER)
        except Hot:
            pass
        else:
            announce(run, f"{method} ran on the interpreter, because the job is small")
            return result
    if on_graph and (found := try_graph(run, method, on_graph, model=model)) is not None:
        return found
    engine: Engine = run.machine() or INTERPRETER
    announce(run, f"{method} ran on the {engine.name}")
    return job(engine)


@contextmanager
def _trial(run: Run) -> Iterator[None]:
    """If this ends in Hot, nothing shows that it ran: the job then starts from the same seed."""
    rng, console, warned = run.rng, run.console, run.warnings.copy()
    rewind, held = rng.bookmark(), _HeldOutput(run)
    run.console, run.work_allowed, run.undo = held, run.work + work_worth_compiling(run), []
    try:
        yield
    except Hot:
        for undo in [*run.undo, rewind, held.output.clear]:
            undo()
        run.rng, run.warnings = rng, warned
        run.has_compiled = True
        raise
    finally:
        run.console, run.work_allowed, run.undo = console, inf, None
        for show in held.output:
            show()


class _HeldOutput(Console):
    """Keeps a trial's output until it ends, and ends it early if its progress is slow."""

    def __init__(self, run: Run) -> None:
        self.run, self.console = run, run.console
        self.output: list[Callable[[], None]] = []

    def write(self, line: str) -> None:
        self.output.append(partial(self.console.write, line))

    def warn(self, message: str) -> None:
        self.output.append(partial(self.console.warn, message))

    def explain(self, message: str) -> None:
        self.output.append(partial(self.console.explain, message))

    def draw(self, chart: Any, as_text: Callable[[], str]) -> None:
        self.output.append(partial(self.console.draw, chart, as_text))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.console, name)

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Report]:
        run, before = self.run, self.run.work

        def foresee(done: int) -> None:
            spent, allowed = run.work - before, run.work_allowed - before
            # The first executions may only be filling caches, so they are given a tenth.
            if spent > allowed / 10 and spent * total > allowed * (done + 1):
                raise Hot

        yield foresee


def try_graph(
    run: Run,
    method: str,
    job: Callable[[], T],
    obstacle: str | None = None,
    trial: bool = False,
    model: Function | None = None,
) -> T | None:
    """The result of a job on the graph, or None if another engine has to do it.

    After a `trial`, another method may run instead. A `model` that fails is not tried again.
    """
    untraceable = run.part(Experience).untraceable
    key = method, model.__name__ if model else None
    obstacle = native_obstacle(run) or obstacle or untraceable.get(key)
    if obstacle is None:
        try:
            result = job()
        except GiveUp as reason:
            obstacle = obstacle_of(reason)
            if model is not None:
                untraceable[key] = obstacle
        else:
            announce(run, f"{method} ran on the graph")
            return result
    if not trial:
        announce(run, f"{method} cannot use the graph, because {obstacle}")
    return None


def announce(run: Run, message: str) -> None:
    """Nested inference is too frequent to report."""
    if run.depth == 0 and not ON_MACHINE:
        run.console.explain(message)
