"""Bars, lines and scatters of numbers that the program supplies, row by row."""

from __future__ import annotations

from collections.abc import Sequence
from heapq import nlargest
from itertools import repeat
from math import fsum, isnan, nan

from ppl.distributions.draws import evenly
from ppl.errors import Error
from ppl.viz.chart import Axis, Bars, Chart, Layer, Panel, Plot, Range, Series, drawable
from ppl.viz.frame import LONG, Column, Frame, Values
from ppl.viz.labels import counted
from ppl.viz.layout import divider, faceted, pair
from ppl.viz.options import Options
from ppl.viz.univariate import MAX_BARS, bar_edges, steps

_BUCKETS = 500
_MAX_POINTS = 20_000

# Suffixes that name the columns of an interval's ends. No field of a program's can end with them.
ENDS = "\0low", "\0high"

Spans = list[Range] | None


def chart(mark: str, frame: Frame, options: Options) -> Chart:
    """`mark` is "bar", "line" or "scatter"."""

    def panel(part: Frame) -> Chart:
        given = [part.named(name) for name in (options.low, options.high, options.error) if name]
        ends = [column for column in part.columns if column.name.endswith(ENDS)]
        x, y = pair(Frame(part.without(given + ends)), options)
        by = divider(part, options.group_by, "groupBy")
        spans = _spans(part, x, Options()), _spans(part, y, options)
        if mark == "bar":
            return Chart([_bars(x, y, by, spans[1], options)])
        return Chart([_plot(mark, x, y, by, spans, options)])

    return faceted(frame, options, panel)


def _spans(frame: Frame, column: Column, options: Options) -> Spans:
    """Each row's interval around a column's value, if the options or the frame give one."""
    names = [name for name in (options.low, options.high, options.error) if name]
    if names and (bool(options.low) != bool(options.high) or len(names) > 2):
        raise Error("an interval needs either error, or both low and high")
    own = [c for c in frame.columns if c.name in [column.name + end for end in ENDS]]
    found = [_read_spans(column, parts) for parts in ([*map(frame.named, names)], own) if parts]
    # A row with no interval in the named fields falls back on the interval of its distribution.
    return [each[-1] if isnan(each[0][0]) else each[0] for each in zip(*found, strict=True)] or None


def _read_spans(column: Column, parts: list[Column]) -> list[Range]:
    """From the two ends, or from their distance to the column's value."""
    for part in [column, *parts]:
        if not part.numeric:
            raise Error(f"an interval needs numbers for {part.name}, but got {part.labels[0][:40]}")
    numbers = [_listed(part.numbers) for part in parts]
    if len(parts) == 1:
        spans = [(y - e, y + e) for y, e in zip(_listed(column.numbers), *numbers, strict=True)]
    else:
        spans = list(zip(*numbers, strict=True))
    for low, high in spans:
        if low > high:
            raise Error(f"an interval cannot run from {low:g} down to {high:g}")
    return spans


def dodge(count: int) -> list[float]:
    """How far to shift each of some groups along an axis of names, to keep their bars apart."""
    return [(place - (count - 1) / 2) * min(0.2, 0.6 / count) for place in range(count)]


def _listed(values: Values) -> list[float]:
    return values if isinstance(values, list) else values.tolist()


def _groups(count: int, by: Column | None) -> list[tuple[str, list[int]]]:
    """Each group's name, and the positions of its rows."""
    if by is None:
        return [("", list(range(count)))]
    groups: list[tuple[str, list[int]]] = [(label, []) for label in by.labels]
    for row, code in enumerate(_listed(by.coded[1])):
        groups[int(code)][1].append(row)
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


def _plot(
    mark: str, x: Column, y: Column, by: Column | None, spans: tuple[Spans, Spans], options: Options
) -> Panel:
    (xs, across), (ys, up) = _along(x, options.x_axis(x.name)), _along(y, options.y_axis(y.name))
    xs, ys, groups = _listed(xs), _listed(ys), _groups(len(xs), by)
    if options.points is not None and options.points not in dict(groups):
        hint = "points names one value of the field that groupBy names"
        raise Error(f"there is no group {options.points} to draw as points", hint=hint)
    shifts = dodge(len(groups)) if across.names and spans[1] and mark != "line" else repeat(0.0)
    layers, lost, notes = [], 0, []
    for (name, every), shift in zip(groups, shifts, strict=False):
        rows = [row for row in every if drawable(xs[row])]
        lost += len(every) - sum(drawable(ys[row]) for row in rows)
        if is_line := mark == "line" and name != options.points:
            rows.sort(key=xs.__getitem__)
            rows = [rows[i] for i in _extremes([ys[row] for row in rows])]
        else:
            rows = [rows[i] for i in evenly(len(rows), _MAX_POINTS * len(rows) // len(xs))]
        x_spans, y_spans = ([each[row] for row in rows] if each else () for each in spans)
        places, heights = [xs[row] + shift for row in rows], [ys[row] for row in rows]
        layer = Layer("line" if is_line else "points", places, heights, name)
        layers.append(layer._replace(x_spans=x_spans, y_spans=y_spans))
    if mark != "line" and len(xs) > _MAX_POINTS:
        notes.append(f"showing {sum(len(layer.xs) for layer in layers):,} of {len(xs):,} points")
    if lost:
        notes.append(f"not shown: {counted(lost, 'point')} missing, NaN or infinite")
    # Points go over any line that they are set against.
    layers.sort(key=lambda layer: layer.mark != "line")
    return Panel(Plot(layers, across, up, by.name if by else ""), notes=notes)


def thinned(xs: Sequence[float], ys: Values) -> tuple[list[float], list[float]]:
    """A line with few enough points to draw."""
    rows = _extremes(ys)
    return [float(xs[row]) for row in rows], [float(ys[row]) for row in rows]


def _extremes(ys: Values) -> Sequence[int]:
    """The positions to keep in a line: all, or if it is long the high and low of each stretch."""
    if len(ys) <= LONG:
        return range(len(ys))
    import numpy as np

    starts, heights = evenly(len(ys), _BUCKETS), np.asarray(ys, float)
    chosen = {0, len(ys) - 1}
    for start, part in zip(starts, np.split(heights, starts[1:]), strict=True):
        known = np.flatnonzero(np.isfinite(part))
        ends = known[[part[known].argmin(), part[known].argmax()]] if len(known) else [0]
        chosen.update(start + int(end) for end in ends)
    return sorted(chosen)


def _bars(x: Column, y: Column, by: Column | None, spans: Spans, options: Options) -> Panel:
    """Rows with the same x, in the same group, add up."""
    if not (y.numeric or y.truths):
        hint = "the first field names each bar and the second is its length; {x, y} choose others"
        raise Error(f"viz.bar needs numbers for {y.name}, but got {y.labels[0][:40]}", hint=hint)
    places, names = (x.coded[1], x.labels) if x.numeric else _in_order_given(x)
    places, heights = _listed(places), _listed(y.numbers)
    series, ends, notes = [], [], []
    for name, rows in _groups(len(places), by):
        sums: dict[float, float] = {}
        for row in rows:
            sums[places[row]] = sums.get(places[row], 0.0) + heights[row]
        series.append(Series(name, [sums.get(place, 0.0) for place in range(len(names))]))
        if spans and len(sums) < len(rows):
            hint = "give one row for each bar, or tell the rows apart with groupBy"
            raise Error("bars with intervals cannot add up rows of the same name", hint=hint)
        if spans:
            own = {places[row]: spans[row] for row in rows}
            ends.append([own.get(place, (nan, nan)) for place in range(len(names))])
    if lost := sum(not drawable(value) for each in series for value in each.values):
        notes.append(f"not shown: {counted(lost, 'bar')} missing, NaN or infinite")
    across, up, legend = options.x_axis(x.name), options.y_axis(y.name), by.name if by else ""
    if len(names) > MAX_BARS and x.on_a_line and not spans:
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
        ends = [[each[i] for i in kept] for each in ends]
    bars = Bars(series, across._replace(names=names), up, legend, x.on_a_line, spans=ends)
    return Panel(bars, notes=notes)
