"""Bars, lines and scatters of numbers that the program supplies, row by row."""

from __future__ import annotations

from collections.abc import Sequence
from heapq import nlargest
from math import fsum

from ppl.distributions.draws import evenly
from ppl.errors import Error
from ppl.viz.chart import Axis, Bars, Chart, Layer, Panel, Plot, Series, drawable
from ppl.viz.frame import LONG, Column, Frame, Values
from ppl.viz.labels import counted
from ppl.viz.layout import divider, faceted, pair
from ppl.viz.options import Options
from ppl.viz.univariate import MAX_BARS, bar_edges, steps

_BUCKETS = 500
_MAX_POINTS = 20_000

# A group's name, and its x and y as numbers.
Group = tuple[str, list[float], list[float]]


def chart(mark: str, frame: Frame, options: Options) -> Chart:
    """`mark` is "bar", "line" or "scatter"."""

    def panel(part: Frame) -> Chart:
        x, y = pair(part, options)
        by = divider(part, options.group_by, "groupBy")
        if mark == "bar":
            return Chart([_bars(x, y, by, options)])
        return Chart([_plot(mark, x, y, by, options)])

    return faceted(frame, options, panel)


def _listed(values: Values) -> list[float]:
    return values if isinstance(values, list) else values.tolist()


def _groups(xs: Values, ys: Values, by: Column | None) -> list[Group]:
    if by is None:
        return [("", _listed(xs), _listed(ys))]
    groups: list[Group] = [(label, [], []) for label in by.labels]
    for code, x, y in zip(_listed(by.coded[1]), _listed(xs), _listed(ys), strict=True):
        groups[int(code)][1].append(x)
        groups[int(code)][2].append(y)
    return [group for group in groups if group[1]]


def _in_order_given(column: Column) -> tuple[list[float], list[str]]:
    """Each row's position along an axis of categories, and the name at each position."""
    codes = _listed(column.coded[1])
    places = {code: float(place) for place, code in enumerate(dict.fromkeys(codes))}
    return [places[code] for code in codes], [column.labels[int(code)] for code in places]


def _along(column: Column, axis: Axis) -> tuple[Values, Axis]:
    if column.numeric:
        return column.numbers, axis
    places, names = _in_order_given(column)
    return places, axis._replace(names=names)


def _plot(mark: str, x: Column, y: Column, by: Column | None, options: Options) -> Panel:
    xs, across = _along(x, options.x_axis(x.name))
    ys, up = _along(y, options.y_axis(y.name))
    layers, lost, notes = [], 0, []
    for name, *parts in _groups(xs, ys, by):
        points = [point for point in zip(*parts, strict=True) if drawable(point[0])]
        lost += len(parts[0]) - sum(drawable(height) for _, height in points)
        if mark == "line":
            points.sort(key=lambda point: point[0])
            layers.append(Layer("line", *thinned(*_unzipped(points)), name))
        else:
            kept = [points[i] for i in evenly(len(points), _MAX_POINTS * len(points) // len(xs))]
            layers.append(Layer("points", *_unzipped(kept), name))
    if mark != "line" and len(xs) > _MAX_POINTS:
        notes.append(f"showing {sum(len(layer.xs) for layer in layers):,} of {len(xs):,} points")
    if lost:
        notes.append(f"not shown: {counted(lost, 'point')} missing, NaN or infinite")
    return Panel(Plot(layers, across, up, by.name if by else ""), notes=notes)


def _unzipped(points: list[tuple[float, float]]) -> tuple[list[float], list[float]]:
    return [x for x, _ in points], [y for _, y in points]


def thinned(xs: Sequence[float], ys: Values) -> tuple[list[float], list[float]]:
    """A line with few enough points to draw. It keeps the highs and lows of each stretch."""
    rows: Sequence[int] = range(len(xs))
    if len(xs) > LONG:
        import numpy as np

        starts, heights = evenly(len(xs), _BUCKETS), np.asarray(ys, float)
        chosen = {0, len(xs) - 1}
        for start, part in zip(starts, np.split(heights, starts[1:]), strict=True):
            known = np.flatnonzero(np.isfinite(part))
            ends = known[[part[known].argmin(), part[known].argmax()]] if len(known) else [0]
            chosen.update(start + int(end) for end in ends)
        rows = sorted(chosen)
    return [float(xs[row]) for row in rows], [float(ys[row]) for row in rows]


def _bars(x: Column, y: Column, by: Column | None, options: Options) -> Panel:
    """Rows with the same x, in the same group, add up."""
    if not (y.numeric or y.truths):
        hint = "the first field names each bar and the second is its length; {x, y} choose others"
        raise Error(f"viz.bar needs numbers for {y.name}, but got {y.labels[0][:40]}", hint=hint)
    places, names = (x.coded[1], x.labels) if x.numeric else _in_order_given(x)
    series, notes = [], []
    for name, rows, heights in _groups(places, y.numbers, by):
        sums: dict[float, float] = {}
        for row, height in zip(rows, heights, strict=True):
            sums[row] = sums.get(row, 0.0) + height
        series.append(Series(name, [sums.get(place, 0.0) for place in range(len(names))]))
    if lost := sum(not drawable(value) for each in series for value in each.values):
        notes.append(f"not shown: {counted(lost, 'bar')} missing, NaN or infinite")
    across, up, legend = options.x_axis(x.name), options.y_axis(y.name), by.name if by else ""
    if len(names) > MAX_BARS and x.on_a_line:
        outlines = [steps(bar_edges(x.levels), each) for each in series]
        layers = [layer._replace(mark="line") for layer in outlines]
        return Panel(Plot(layers, across, up, legend), notes=notes)
    if len(names) > 2 * MAX_BARS:
        columns = zip(*[each.values for each in series], strict=True)
        sizes = [fsum(map(abs, filter(drawable, column))) for column in columns]
        kept = sorted(nlargest(MAX_BARS, range(len(names)), key=sizes.__getitem__))
        notes.append(f"showing the longest {MAX_BARS} of {len(names):,} bars")
        names = [names[i] for i in kept]
        series = [Series(name, [values[i] for i in kept]) for name, values in series]
    return Panel(Bars(series, across._replace(names=names), up, legend, x.on_a_line), notes=notes)
