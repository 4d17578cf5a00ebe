"""Decides whether native code runs a job. It goes by counts, never the clock, so seeds replay."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from ppl.runtime.run import GiveUp, Run
from ppl.runtime.values import Function

T = TypeVar("T")

# Native code pays for itself after about this many choices and factors on the general tier.
WORTHWHILE = 30_000
# Most of that is for loading LLVM, so a program that runs many jobs needs only this many for each.
WORTHWHILE_AGAIN = 1_200


class Ledger:
    """What a session has spent on the general tier, and which models had to stay there."""

    def __init__(self) -> None:
        self.steps = 0
        self.untraceable: set[str] = set()

    def worthwhile(self, model: Function) -> int:
        again = self.steps > WORTHWHILE and model.__name__ not in self.untraceable
        return WORTHWHILE_AGAIN if again else WORTHWHILE


def ledger_of(run: Run) -> Ledger:
    return run.extras.get("ledger") or run.extras.setdefault("ledger", Ledger())


def natively(
    run: Run, method: str, job: Callable[[], T], obstacle: str | None = None, trial: bool = False
) -> T | None:
    """The result of a native job, or None if the general tier has to do it.

    After a `trial`, another method may run instead.
    """
    if not run.native:
        obstacle = "the native tier is turned off"
    elif run.symbolic:
        obstacle = "it is being differentiated"
    if obstacle is None:
        try:
            result = job()
        except GiveUp as reason:
            obstacle = str(reason)
        else:
            announce(run, f"{method} ran on the native tier")
            return result
    if not trial:
        announce(run, f"{method} runs on the general tier, because {obstacle}")
    return None


def announce(run: Run, message: str) -> None:
    """Nested inference is too frequent to report."""
    if run.depth == 0:
        run.console.explain(message)
