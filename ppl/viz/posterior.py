"""Charts for judging a fit: forest and box plots, traces and pairs."""

from __future__ import annotations

from bisect import bisect_left, bisect_right

from ppl.distributions.draws import evenly
from ppl.errors import Error
from ppl.viz import joint, univariate
from ppl.viz.chart import HUGE, Chart, Interval, Intervals, Layer, Panel, Plot, message
from ppl.viz.frame import Column, Frame
from ppl.viz.labels import counted
from ppl.viz.layout import Groups, divider, faceted, first_few, groups_of
from ppl.viz.options import Options
from ppl.viz.series import thinned

MAX_ROWS = 120
_MAX_OUTLIERS = 50
_MAX_TRACES = 12
_MAX_CHAINS = 16
_MAX_PAIRED = 6
_MAX_MARKED = 500


def intervals(groups: Groups, options: Options, boxes: bool = False, means: bool = False) -> Chart:
    """A row for each column: its 50% and 95% intervals, or Tukey's box and whiskers."""
    usable = [(name, column) for name, column in groups if len(column.ascending[0])]
    if not usable:
        return message("there are no numbers to chart")
    rows, notes = [], []
    for name, column in usable[:MAX_ROWS]:
        row = Interval(name, *column.quantiles([0.025, 0.25, 0.5, 0.75, 0.975]))  # type: ignore[arg-type]
        row = _box(row, column) if boxes else row
        rows.append(row._replace(centre=column.mean()) if means else row)
        notes += [f"{name}: {note}" for note in univariate.left_out([("", column)], (-HUGE, HUGE))]
    if len(usable) > MAX_ROWS:
        notes.insert(0, f"not shown: {counted(len(usable) - MAX_ROWS, 'more row')}")
    body = Intervals(rows, options.x_axis("value"), options.y_axis(""), boxes, means)
    key = [] if boxes or means else ["the median, within the central 50% and 95%"]
    return Chart([Panel(body, notes=notes[:5])], notes=key)


def intervals_by_group(frame: Frame, options: Options, boxes: bool) -> Chart:
    """A row for each numeric column in each group, in each facet."""

    def draw(part: Frame) -> Chart:
        by = divider(part, options.group_by, "groupBy", MAX_ROWS)
        columns = part.without([by]) if options.x is None else part.only([options.x]).columns
        columns = [column for column in columns if column.numeric]
        if by and len(columns) == 1:
            labelled = options.with_labels(columns[0].name, by.name)
            return intervals(groups_of(columns[0], by, conditional=True), labelled, boxes)
        groups = [
            (f"{column.name} {name}".strip(), rows)
            for column in columns
            for name, rows in groups_of(column, by, conditional=True)
        ]
        return intervals(groups, options, boxes)

    return faceted(frame, options, draw)


def _box(row: Interval, column: Column) -> Interval:
    numbers, lower, upper = column.ascending[0], row.lower_quartile, row.upper_quartile
    reach = 1.5 * (upper - lower)
    start, end = bisect_left(numbers, lower - reach), bisect_right(numbers, upper + reach)
    tails = () if column.law else (numbers[:start], numbers[end:][::-1])
    return row._replace(
        low=min(float(numbers[start]), lower),
        high=max(float(numbers[end - 1]), upper),
        outliers=[float(tail[i]) for tail in tails for i in evenly(len(tail), _MAX_OUTLIERS)],
    )


def trace(frame: Frame, options: Options) -> Chart:
    """Each column's draws in order, a line for each chain."""
    if frame.columns[0].weights is not None:
        raise Error("viz.trace needs draws, but this distribution is exact")
    columns, notes = first_few(frame.columns, _MAX_TRACES)
    length = len(columns[0].values) // frame.chains
    panels = []
    for column in columns:
        heights = column.numbers if column.numeric else column.coded[1]
        y = options.y_axis(column.name)._replace(names=() if column.numeric else column.labels)
        layers = []
        for chain in range(min(frame.chains, _MAX_CHAINS)):
            xs, ys = thinned(range(1, length + 1), heights[chain * length : (chain + 1) * length])
            layers.append(Layer("line", xs, ys, f"chain {chain + 1}" if frame.chains > 1 else ""))
        panels.append(Panel(Plot(layers, options.x_axis("draw"), y, crowded=frame.chains > 1)))
    if frame.chains > _MAX_CHAINS:
        notes.append(f"not shown: {counted(frame.chains - _MAX_CHAINS, 'more chain')}")
    notes += _divergences(frame)[1]
    return Chart(panels, notes=notes, columns=1 if len(panels) == 1 else 2)


def pairs(frame: Frame, options: Options) -> Chart:
    """A scatter for each pair of numeric columns, under each one's own distribution."""
    columns, notes = first_few([c for c in frame.columns if c.numeric], _MAX_PAIRED)
    if len(columns) < 2:
        raise Error(f"viz.pairs needs two numbers in each value, but found {len(columns)}")
    diverged, remarks = _divergences(frame)
    panels = []
    for row, y in enumerate(columns):
        for x in columns[:row]:
            xs, ys = ([float(column.numbers[i]) for i in diverged] for column in (x, y))
            marks = [Layer("points", xs, ys, "divergent", "alert")] if diverged else []
            cloud = joint.cloud(x, y, Options(), 2000, marks)
            remarks += cloud.notes
            panels.append(cloud._replace(notes=()))
        panels.append(univariate.automatic([("", y)], Options()))
        panels += [Panel(None)] * (len(columns) - row - 1)
    return Chart(panels, notes=[*notes, *dict.fromkeys(remarks)], columns=len(columns))


def _divergences(frame: Frame) -> tuple[list[int], list[str]]:
    """Some of the draws that diverged, and a note of how many did."""
    if frame.divergent is None:
        return [], []
    rows = frame.divergent.nonzero()[0].tolist()
    notes = [f"{len(rows):,} of {len(frame.divergent):,} draws diverged"] if rows else []
    return [rows[i] for i in evenly(len(rows), _MAX_MARKED)], notes
