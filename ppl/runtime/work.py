"""Counts the interpreter's work, in function calls, to tell when a job is worth compiling."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import final

from ppl.runtime.engine import ON_MACHINE

# What it costs to load LLVM and compile a first job, and to compile another.
FIRST_JOB, LATER_JOB = 250_000, 25_000


class Hot(Exception):
    """Ends a trial on the interpreter, because the job has turned out to be worth compiling."""


@final
class Work:
    def __init__(self) -> None:
        self.done = 0
        # Whether LLVM has been paid for, which makes another job cheaper to compile.
        self.has_compiled = False
        # In a trial: the work at which it ends, and how to take back what it has put in caches.
        self.allowed = inf
        self.undo: list[Callable[[], object]] | None = None
        # The work when the present call at the top level began, and how much it may do.
        self.call_began, self.call_allowed = 0, inf
        # Asks top-level code to check at once whether it should move to the machine. Each inference
        # does so as it ends, since no code can move while one is running.
        self.report_heat_soon: Callable[[], None] = lambda: None

    def spend(self, calls: int) -> None:
        if not ON_MACHINE:
            self.done += calls
            if self.done > self.allowed:
                raise Hot

    def worth_compiling(self) -> int:
        """The work that costs as much as compiling a job would."""
        return LATER_JOB if self.has_compiled or self.done > 2 * FIRST_JOB else FIRST_JOB
