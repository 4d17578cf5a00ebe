"""Runs a job on the interpreter in such a way that it can be taken back."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from math import inf
from typing import Any

from ppl.runtime.console import Console
from ppl.runtime.engine import Report
from ppl.runtime.run import Run
from ppl.runtime.work import Hot


@contextmanager
def trial(run: Run, allowed: int | None = None) -> Iterator[None]:
    """Raises `Hot` once the work has cost as much as compiling would, or is over what is `allowed`.

    Its output, warnings, cache entries and random numbers are then undone, so that the job starts
    again as if it had never run.
    """
    work = run.work
    rng, console, warned = run.rng, run.console, run.warnings.copy()
    rewind, held = rng.bookmark(), _HeldOutput(run)
    run.console, work.undo = held, []
    work.allowed = work.done + (allowed or work.worth_compiling())
    try:
        yield
    except Hot:
        for undo in [*work.undo, rewind, held.output.clear]:
            undo()
        run.rng, run.warnings = rng, warned
        work.has_compiled |= allowed is None
        raise
    finally:
        run.console, work.allowed, work.undo = console, inf, None
        for show in held.output:
            show()


class _HeldOutput(Console):
    """Holds back a trial's output, and ends the trial early if its progress shows it is long."""

    def __init__(self, run: Run) -> None:
        self.run, self.console = run, run.console
        self.output: list[Callable[[], None]] = []

    def write(self, line: str) -> None:
        self.output.append(partial(self.console.write, line))

    def warn(self, message: str) -> None:
        self.output.append(partial(self.console.warn, message))

    def explain(self, message: str) -> None:
        self.output.append(partial(self.console.explain, message))

    def draw(self, chart: object, as_text: Callable[[], str]) -> None:
        self.output.append(partial(self.console.draw, chart, as_text))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.console, name)

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Report]:
        run, before = self.run, self.run.work.done

        def foresee(done: int) -> None:
            spent, allowed = run.work.done - before, run.work.allowed - before
            # The first executions may only be filling caches, so a tenth of the trial is free.
            if spent > allowed / 10 and spent * total > allowed * (done + 1):
                raise Hot

        yield foresee
