"""Panels that show how two or more columns vary together."""

from __future__ import annotations

from collections.abc import Sequence
from heapq import nlargest
from math import exp, fsum

from ppl.distributions.draws import evenly
from ppl.viz.chart import (
    Axis,
    Grid,
    Layer,
    Panel,
    Parallel,
    Plot,
    Range,
    Surface,
    drawable,
    extent,
)
from ppl.viz.frame import Column, Frame, tally
from ppl.viz.labels import counted, percent, significant, ticks
from ppl.viz.layout import pair
from ppl.viz.options import Options
from ppl.viz.univariate import left_out

_MAX_POINTS = 4000
MAX_SIDE = 24
_MAX_LINES = 300
_REGIONS = (0.95, 0.8, 0.5, 0.2)


def automatic(x: Column, y: Column, options: Options) -> Panel:
    if x.discrete and y.discrete and len(tally([x, y])) * 4 >= len(x.levels) * len(y.levels):
        return heat_map(x, y, options)
    return cloud(x, y, options)


def cloud(
    x: Column, y: Column, options: Options, most: int = _MAX_POINTS, marks: Sequence[Layer] = ()
) -> Panel:
    """A scatter of the draws, or of the likeliest values, sized by probability."""
    count, sizes = len(x.values), []
    if x.weights is None:
        rows = evenly(count, most)
    else:
        rows = nlargest(most, range(count), key=x.weights.__getitem__)
        sizes = [x.weights[row] / (x.weights[rows[0]] or 1.0) for row in rows]
    xs, ys = ([float(column.numbers[row]) for row in rows] for column in (x, y))
    notes = [f"showing {len(rows):,} of {count:,} points"] if count > most else []
    if lost := sum(not (drawable(a) and drawable(b)) for a, b in zip(xs, ys, strict=True)):
        notes.append(f"not shown: {counted(lost, 'point')} missing, NaN or infinite")
    layer = Layer("points", xs, ys, sizes=sizes)
    return Panel(Plot([layer, *marks], options.x_axis(x.name), options.y_axis(y.name)), notes=notes)


def heat_map(x: Column, y: Column, options: Options) -> Panel:
    """The probability of each pair of values, or of each cell of a grid over them."""
    axes = options.x_axis(x.name), options.y_axis(y.name), Axis("probability")
    numeric = x.numeric and y.numeric
    if not numeric or (x.discrete and y.discrete and not options.num_bins):
        large = max(len(x.levels), len(y.levels)) > MAX_SIDE
        if not (large and x.on_a_line and y.on_a_line):
            return _shaded_table(x, y, axes)
        cells = tally([x, y])
        across, up = range(len(x.levels)), range(len(y.levels))
        values = [[cells.get((i, j), 0.0) for i in across] for j in up]
        return Panel(Surface(x.levels, y.levels, values, *axes))
    from ppl.viz.smoothing import binned_pairs, centres

    bins = min(options.num_bins or max(10, min(round(len(x.values) ** 0.4), 60)), 500)
    spans = options.x_bounds or x.window(), options.y_bounds or y.window()
    values = binned_pairs(x, y, spans, bins).tolist()
    surface = Surface(centres(spans[0], bins), centres(spans[1], bins), values, *axes)
    return Panel(surface, notes=_left_out([x, y], spans))


def _shaded_table(x: Column, y: Column, axes: tuple[Axis, Axis, Axis]) -> Panel:
    cells = tally([x, y])
    across, up = _likeliest_levels(x), _likeliest_levels(y)
    values = [[cells.get((i, j), 0.0) for i in across] for j in up]
    rest = x.mass - fsum(p for row in values for p in row)
    notes = [f"not shown: {percent(rest)} of the probability"] if rest > 1e-9 and not x.law else []
    columns = axes[0]._replace(names=[x.label(i) for i in across])
    rows = axes[1]._replace(names=[y.label(j) for j in up])
    return Panel(Grid(values, columns, rows, axes[2]), notes=notes)


def _likeliest_levels(column: Column) -> list[int]:
    masses = tally([column])
    return sorted(nlargest(MAX_SIDE, range(len(column.levels)), lambda i: masses.get((i,), 0.0)))


def _left_out(columns: Sequence[Column], spans: Sequence[Range]) -> list[str]:
    pairs = zip(columns, spans, strict=True)
    return [f"{c.name}: {note}" for c, span in pairs for note in left_out([("", c)], span)]


def regions(x: Column, y: Column, options: Options) -> Panel:
    """Contours around the smallest regions that hold given shares of the probability."""
    if not (x.numeric and y.numeric and len(x.ascending[0]) and len(y.ascending[0])):
        return heat_map(x, y, options)
    import numpy as np

    from ppl.viz.smoothing import centres, density_of_pairs

    cells = options.resolution or 100
    spans = options.x_bounds or x.window(), options.y_bounds or y.window()
    masses = density_of_pairs(x, y, spans, cells)
    descending = np.sort(masses, axis=None)[::-1]
    held = descending.cumsum() / x.mass
    contours = {
        float(descending[np.searchsorted(held, share)]): percent(share)
        for share in _REGIONS
        if share < held[-1]
    }
    axes = options.x_axis(x.name), options.y_axis(y.name), Axis("probability inside")
    places = centres(spans[0], cells), centres(spans[1], cells)
    surface = Surface(*places, masses.tolist(), *axes, list(contours.items()))
    return Panel(surface, notes=_left_out([x, y], spans))


def of_grid_or_draws(frame: Frame, options: Options) -> Panel:
    """Contours of a third column, if the first two fill a grid, or else of where the pairs lie."""
    x, y = pair(frame, options)
    others, count = frame.without([x, y]), len(x.values)
    if not (others and others[0].numeric and x.weights is None and x.on_a_line and y.on_a_line):
        return regions(x, y, options)
    sides = len(x.levels), len(y.levels)
    if min(sides) < 2 or sides[0] * sides[1] != count or len(tally([x, y])) != count:
        return regions(x, y, options)
    rows = [[0.0] * sides[0] for _ in y.levels]
    for i, j, z in zip(x.coded[1], y.coded[1], others[0].numbers, strict=True):
        rows[j][i] = float(z)
    return contours(x.levels, y.levels, rows, options.with_labels(x.name, y.name), others[0].name)


def contours(
    xs: list[float],
    ys: list[float],
    rows: list[list[float]],
    options: Options,
    label: str = "height",
) -> Panel:
    """Evenly spaced contours of heights on a grid, which with `log` are logs of the heights."""
    span = extent(z for row in rows for z in row)
    if options.log:
        peak = max([z for row in rows for z in row if drawable(z)], default=0.0)
        rows = [[exp(min(z - peak, 0.0)) if z == z else z for z in row] for row in rows]
        label = "share of the peak"
        levels = [(level, significant(level)) for level in (0.01, 0.1, 0.3, 0.6, 0.9)]
    else:
        levels = [tick for tick in ticks(Axis(), span, 9) if span[0] < tick[0] < span[1]]
    axes = options.x_axis("x"), options.y_axis("y"), Axis(label)
    return Panel(Surface(xs, ys, rows, *axes, levels))


def parallel(columns: Sequence[Column]) -> Panel:
    import numpy as np

    from ppl.viz.smoothing import binned

    weights, count = columns[0].weights, len(columns[0].values)
    if weights is None:
        rows = evenly(count, _MAX_LINES)
    else:
        # Systematic resampling, so that likelier values get darker lines.
        marks = (np.arange(_MAX_LINES) + 0.5) / _MAX_LINES * fsum(weights)
        rows = np.searchsorted(np.cumsum(weights), marks).tolist()
    spans = [column.window() for column in columns]
    histograms = [
        binned(c, np.linspace(*s, 31)).tolist() for c, s in zip(columns, spans, strict=True)
    ]
    lines = [[float(column.numbers[row]) for column in columns] for row in rows]
    body = Parallel([column.name for column in columns], spans, histograms, lines)
    return Panel(body, notes=_left_out(columns, spans))
