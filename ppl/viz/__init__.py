"""Charts. Each is described once, as plain data, and drawn either as text or by matplotlib."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ppl.viz.chart import Chart
from ppl.viz.text import render_text

if TYPE_CHECKING:
    from ppl.distributions.base import Distribution

__all__ = ["Chart", "render_image", "render_text", "sketch"]


def render_image(chart: Chart, format: str = "png") -> bytes:
    """A chart as the bytes of a "png" or "svg" file, which are the same each time."""
    from ppl.viz.image import render

    return render(chart, format)


def sketch(dist: Distribution) -> str:
    """A small text chart of any distribution, with its mean and interval if it has them.

    Like anything that works on a program's values, it needs an active run.
    """
    from ppl.viz.auto import overview

    return render_text(overview(dist), small=True)
