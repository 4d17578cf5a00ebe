"""Printing."""

from __future__ import annotations

from ppl.library.registry import builtin
from ppl.runtime.printing import show
from ppl.runtime.run import current
from ppl.runtime.values import Value

PROVIDES = "display print"


@builtin("display", "print")
def display(value: Value) -> None:
    """Prints a value: a distribution as a table, and anything else as JavaScript does."""
    run = current()
    run.effect("prints")
    run.console.write(show(value))
