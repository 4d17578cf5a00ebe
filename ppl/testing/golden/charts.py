"""The data in a chart as lines, free of its bins, ticks and layout, which move with the draws."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, pairwise

from ppl.testing.golden.lines import NUMBER, Kind, Line, association, row, spread, text_line
from ppl.testing.tables import MOST_PAIRED, digits
from ppl.viz.chart import (
    Bars,
    Body,
    Chart,
    Grid,
    Intervals,
    Layer,
    Parallel,
    Plot,
    Range,
    Surface,
    Table,
    drawable,
)

# A line or scatter with no more points than this is recorded point by point.
_FEW_POINTS = 30
# With one of these up its side, a line is the shape of a distribution.
_SHAPES = ("density", "share of the data")


def chart_lines(chart: Chart) -> Iterator[Line]:
    for panel in chart.panels:
        if panel.body is None:
            yield from map(text_line, panel.notes)
            continue
        titles = " / ".join(filter(None, [chart.title, panel.title, _subject(panel.body)]))
        yield text_line(f"[chart: {titles}]" if titles else "[chart]")
        yield from _rows(panel.body)


def _subject(body: Body) -> str:
    if isinstance(body, Table | Parallel):
        return ""
    return body.y.label if _is_trace(body) else body.x.label


def _is_trace(body: Body) -> bool:
    if not isinstance(body, Plot) or body.x.label != "draw":
        return False
    return all(layer.mark == "line" and len(layer.xs) > _FEW_POINTS for layer in body.layers)


def _rows(body: Body) -> Iterator[Line]:
    match body:
        case Bars():
            yield from _bars(body)
        case Plot(layers) if _is_trace(body):
            # The lines are thinned to their extremes, which depend on the number of draws.
            ends = [layer.ys[-1] / len(layers) for layer in layers if layer.ys]
            yield row(Kind.SUMMARY, "last draw", digits(sum(ends)))
        case Plot():
            yield from _plot(body)
        case Grid(values, x, y):
            for down, cells in zip(y.names, values, strict=True):
                for across, cell in zip(x.names, cells, strict=True):
                    yield row(Kind.OUTCOME, f"{across}, {down}", digits(cell))
        case Surface():
            yield from _surface(body)
        case Intervals(intervals):
            for name, *figures, _ in intervals:
                yield row(Kind.OUTCOME, name, " ".join(digits(float(x)) for x in figures))
        case Parallel(names, ranges, histograms, lines):
            for name, (low, high), bins in zip(names, ranges, histograms, strict=True):
                edges = [low + (high - low) * i / len(bins) for i in range(len(bins) + 1)]
                yield from spread(name, zip(_middles(edges), bins, strict=True))
            for (i, a), (j, b) in combinations(enumerate(names[:MOST_PAIRED]), 2):
                yield association(f"{a} and {b}", [(line[i], line[j], 1.0) for line in lines])
        case Table(_, rows):
            yield from (row(Kind.OUTCOME, ", ".join(cells[:-1]), cells[-1]) for cells in rows)


def _middles(edges: Sequence[float]) -> list[float]:
    return [(low + high) / 2 for low, high in pairwise(edges)]


def _named(*parts: str) -> str:
    return ", ".join(filter(None, parts))


def _bars(bars: Bars) -> Iterator[Line]:
    names, places = bars.x.names, _middles(bars.edges)
    if not places and bars.ordered and all(map(NUMBER.fullmatch, names)):
        places = list(map(float, names))
    for series, heights in bars.series:
        if not bars.edges:
            for name, height in zip(names, heights, strict=True):
                yield row(Kind.OUTCOME, _named(series, name), digits(height))
        if places:
            yield from spread(_named(series, "x"), zip(places, heights, strict=True))
    for (series, _), spans in zip(bars.series, bars.spans, strict=False):
        for name, span in zip(names, spans, strict=True):
            yield row(Kind.OUTCOME, _named(series, name, "ends"), " ".join(map(digits, span)))


def _ends(name: str, spans: Sequence[Range]) -> Iterator[Line]:
    """Of a band, or of error bars."""
    yield from spread(_named(name, "low ends"), [(low, 1.0) for low, _ in spans])
    yield from spread(_named(name, "high ends"), [(high, 1.0) for _, high in spans])


def _plot(plot: Plot) -> Iterator[Line]:
    groups = defaultdict[tuple[str, str], list[Layer]](list)
    # Marks of divergence describe the sampler.
    for layer in plot.layers:
        if layer.tone != "alert":
            groups[layer.mark, _named(layer.name, "data" * (layer.tone == "pale"))].append(layer)
    for axis in (plot.x, plot.y):
        if axis.names:
            yield row(Kind.OUTCOME, "categories " + ", ".join(axis.names), "1")
    for (mark, name), layers in groups.items():
        if mark == "rule":
            places = [digits(x) for layer in layers for x in layer.xs]
            yield row(Kind.SUMMARY, _named(name, "x"), " ".join(places))
        elif mark == "area" or (mark == "line" and plot.y.label in _SHAPES):
            yield from spread(_named(name, "x"), [s for layer in layers for s in _strips(layer)])
        else:
            points = [point for layer in layers for point in _points(layer)]
            listed = points if len(points) <= _FEW_POINTS and not layers[0].sizes else []
            for place, (x, y, _) in enumerate(listed, 1):
                yield row(Kind.SUMMARY, _named(name, f"point {place}"), f"{digits(x)} {digits(y)}")
            yield from _cloud(name, points)
            yield from _ends(_named(name, "x"), [s for layer in layers for s in layer.x_spans])
            yield from _ends(_named(name, "y"), [s for layer in layers for s in layer.y_spans])


def _points(layer: Layer) -> Iterable[tuple[float, float, float]]:
    return zip(layer.xs, layer.ys, layer.sizes or [1.0] * len(layer.xs), strict=True)


def _strips(curve: Layer) -> list[tuple[float, float]]:
    """The middle of each strip below a curve, with its area."""
    sides = pairwise(zip(curve.xs, curve.ys, strict=True))
    return [((a + b) / 2, (b - a) * (p + q) / 2) for (a, p), (b, q) in sides]


def _cloud(name: str, points: list[tuple[float, float, float]]) -> Iterator[Line]:
    yield from spread(_named(name, "x"), [(x, weight) for x, _, weight in points])
    yield from spread(_named(name, "y"), [(y, weight) for _, y, weight in points])
    yield association(_named(name, "x and y"), points)


def _surface(surface: Surface) -> Iterator[Line]:
    cells = [
        (x, y, z)
        for y, heights in zip(surface.ys, surface.values, strict=True)
        for x, z in zip(surface.xs, heights, strict=True)
        if drawable(z)
    ]
    floor = min([0.0, *(z for _, _, z in cells)])
    yield row(Kind.SUMMARY, "heights", f"total {digits(float(sum(z for _, _, z in cells)))}")
    yield from _cloud("", [(x, y, z - floor) for x, y, z in cells])
