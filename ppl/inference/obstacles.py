"""Says why a model could not use the graph, and where."""

from __future__ import annotations

from ppl.compiler.faults import explain
from ppl.runtime.run import GiveUp


def obstacle_of(reason: GiveUp) -> str:
    """The reason, with the line that was being traced, if any was."""
    cause = reason.__context__ if reason.__suppress_context__ else reason
    span = explain(cause).span if isinstance(cause, Exception) else None
    return f"{reason} (line {span.position[0]})" if span else str(reason)
