"""What a program can ask of a chart."""

from __future__ import annotations

from typing import NamedTuple

from ppl.viz.chart import Axis, Range


class Options(NamedTuple):
    title: str = ""
    x_label: str | None = None
    y_label: str | None = None
    x_bounds: Range | None = None
    y_bounds: Range | None = None
    # Fields of the values.
    x: str | None = None
    y: str | None = None
    # A heat map's shade, and the ends of intervals or their distance from y.
    value: str | None = None
    low: str | None = None
    high: str | None = None
    error: str | None = None
    # The group that a line chart draws as points.
    points: str | None = None
    group_by: str | None = None
    facet_by: str | None = None
    only: list[str] | None = None
    num_bins: int | None = None
    top: int | None = None
    samples: int | None = None
    resolution: int | None = None
    log: bool = False
    destructure: bool = True

    def with_labels(self, x: str, y: str) -> Options:
        """These options, with labels for the axes that the program left unnamed."""
        return self._replace(x_label=self.x_axis(x).label, y_label=self.y_axis(y).label)

    def x_axis(self, label: str, bounds: Range | None = None) -> Axis:
        return Axis(label if self.x_label is None else self.x_label, self.x_bounds or bounds)

    def y_axis(self, label: str, bounds: Range | None = None) -> Axis:
        return Axis(label if self.y_label is None else self.y_label, self.y_bounds or bounds)
