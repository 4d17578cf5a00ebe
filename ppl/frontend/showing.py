"""How an interactive front end shows a value."""

from __future__ import annotations

from ppl.runtime.printing import inspect, show
from ppl.runtime.values import Value


def echo(value: Value) -> str:
    """As `display` does, but a string has its quotes and a distribution is a small chart."""
    if getattr(value, "kind", None) == "Distribution":
        from ppl.viz import sketch

        return sketch(value)
    return inspect(value) if isinstance(value, str) else show(value)
