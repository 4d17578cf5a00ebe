"""Values and charts in a few words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ppl.runtime.printing import inspect
from ppl.runtime.values import Value

if TYPE_CHECKING:
    from ppl.viz.chart import Chart


def echo(value: Value) -> str:
    """As `display` does, but a string has its quotes and a distribution is a small chart."""
    if is_sketched(value):
        from ppl.viz import sketch

        return sketch(value)
    return inspect(value)


def is_sketched(value: Value) -> bool:
    # A regression or a predictive check is a marginal that says more about itself.
    has_own_text = hasattr(value, "draws") and "__str__" in vars(type(value))
    return getattr(value, "kind", None) == "Distribution" and not has_own_text


def caption(chart: Chart) -> str:
    titles = ", ".join(filter(None, [chart.title, *(panel.title for panel in chart.panels)]))
    return " ".join(f"chart: {titles}".split()) if titles else "chart"
