"""Charts for checking a fit: forest and box plots, traces and pairs."""

from __future__ import annotations

from bisect import bisect_left, bisect_right

from ppl.viz.chart import Chart, Interval, Intervals, Panel
from ppl.viz.joint import evenly
from ppl.viz.labels import counted
from ppl.viz.options import Options
from ppl.viz.univariate import Groups, left_out

_MAX_ROWS = 120
_MAX_OUTLIERS = 50


def intervals(groups: Groups, options: Options, boxes: bool = False, means: bool = False) -> Chart:
    """A row for each column: its 50% and 95% intervals, or Tukey's box and whiskers."""
    usable = [(name, column) for name, column in groups if len(column.ascending[0])]
    rows, notes = [], []
    for name, column in usable[:_MAX_ROWS]:
        low, lower, median, upper, high = column.quantiles([0.025, 0.25, 0.5, 0.75, 0.975])
        outliers = []
        if boxes:
            numbers, reach = column.ascending[0], 1.5 * (upper - lower)
            start, end = bisect_left(numbers, lower - reach), bisect_right(numbers, upper + reach)
            low, high = min(float(numbers[start]), lower), max(float(numbers[end - 1]), upper)
            for tail in (numbers[:start], numbers[end:][::-1]) if not column.law else ():
                outliers += [float(tail[i]) for i in evenly(len(tail), _MAX_OUTLIERS)]
        centre = column.mean() if means else median
        rows.append(Interval(name, low, lower, centre, upper, high, outliers))
        notes += [f"{name}: {note}" for note in left_out([(name, column)], (-1e300, 1e300))]
    if len(usable) > _MAX_ROWS:
        notes.append(f"not shown: {counted(len(usable) - _MAX_ROWS, 'more row')}")
    if not rows:
        return Chart([Panel(None, notes=["there are no numbers to chart"])])
    body = Intervals(rows, options.x_axis("value"), options.y_axis(""), boxes, means)
    return Chart([Panel(body, notes=notes[-5:])])
