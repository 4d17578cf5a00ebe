"""Panels that show how one column is distributed, in one group of rows or several."""

from __future__ import annotations

from collections.abc import Sequence
from heapq import nlargest
from itertools import pairwise
from math import ceil, floor, fsum, inf, log

from ppl.errors import Error
from ppl.viz.chart import (
    HUGE,
    Bars,
    Layer,
    Panel,
    Plot,
    Range,
    Series,
    Table,
    drawable,
    extent,
)
from ppl.viz.frame import Column, likeliest, tally
from ppl.viz.labels import counted, percent, rounded, significant
from ppl.viz.layout import Groups
from ppl.viz.options import Options

MAX_BARS = 40
_TABLE_ROWS = 200
_SMALL_SAMPLE = 100


def automatic(groups: Groups, options: Options, legend: str = "") -> Panel:
    column = groups[0][1]
    if column.discrete:
        return bars(groups, options, legend)
    if column.whole and not (column.law and column.law.continuous):
        return histogram(groups, options._replace(num_bins=options.num_bins or 60), legend)
    return density(groups, options, legend)


def bars(groups: Groups, options: Options, legend: str = "", most: int = MAX_BARS) -> Panel:
    """The probability of each value."""
    column = groups[0][1]
    levels, names = column.levels, column.labels
    tallies = [(name, tally([part])) for name, part in groups]
    series = [Series(n, [t.get((i,), 0.0) for i in range(len(levels))]) for n, t in tallies]
    x, y = options.x_axis(column.name), options.y_axis("probability")
    notes = _summary(groups)
    on_a_line = column.on_a_line
    if on_a_line and len(levels) > most:
        edges = bar_edges(levels)
        layers = [steps(edges, each) for each in series]
        return Panel(Plot(layers, x, y, legend, crowded=len(layers) > 1), notes=notes)
    if on_a_line and all(v % 1 == 0 for v in levels) and levels[-1] - levels[0] < most:
        places = {level: place for place, level in enumerate(levels)}
        every = [levels[0] + step for step in range(int(levels[-1] - levels[0]) + 1)]
        names = [significant(level) for level in every]
        series = [
            Series(name, [values[places[v]] if v in places else 0.0 for v in every])
            for name, values in series
        ]
    elif len(levels) > most:
        totals = [fsum(each) for each in zip(*[s.values for s in series], strict=True)]
        kept = nlargest(most, range(len(levels)), key=totals.__getitem__)
        rest = 1 - fsum(totals[i] for i in kept) / fsum(totals)
        notes.append(f"not shown: {counted(len(levels) - most, 'value')}, with {_share(rest)}")
        names, on_a_line = [names[i] for i in kept], False
        series = [Series(name, [values[i] for i in kept]) for name, values in series]
    return Panel(Bars(series, x._replace(names=names), y, legend, on_a_line), notes=notes)


def bar_edges(levels: list[float]) -> list[Range]:
    """Bars as wide as can be without overlapping, but wide enough to see."""
    half = max(min(b - a for a, b in pairwise(levels)), (levels[-1] - levels[0]) / 1000) / 2
    middles = [-inf, *[(a + b) / 2 for a, b in pairwise(levels)], inf]
    limits = zip(levels, pairwise(middles), strict=True)
    return [
        (low if x - 1.01 * half < low else x - half, high if x + 1.01 * half > high else x + half)
        for x, (low, high) in limits
    ]


def steps(spans: Sequence[Range], series: Series) -> Layer:
    """The outline of bars that are too many to label."""
    points: list[tuple[float, float]] = []
    for (low, high), value in zip(spans, series.values, strict=True):
        if points and points[-1][0] == low:
            points.pop()
        else:
            points.append((low, 0.0))
        points += [(low, value), (high, value), (high, 0.0)]
    return Layer("area", [x for x, _ in points], [y for _, y in points], series.name)


def histogram(groups: Groups, options: Options, legend: str = "") -> Panel:
    """Numbers in bins of equal width, or the probability of each value if there are few."""
    column, bins = groups[0][1], options.num_bins or 12
    few = column.discrete and not options.num_bins and len(column.levels) <= MAX_BARS
    if few or not column.numeric or not any(len(part.ascending[0]) for _, part in groups):
        return bars(groups, options, legend)
    from ppl.viz.smoothing import binned

    low, high = options.x_bounds or span_of(groups)
    if all(part.whole for _, part in groups) and not options.x_bounds and high - low < 2**50:
        edges = whole_edges((low, high), bins)
        spans = [(ceil(a), floor(b)) for a, b in pairwise(edges)]
        names = [f"{a} to {b}" if a < b else str(a) for a, b in spans]
    else:
        edges = [*(low + (high - low) * i / bins for i in range(bins)), high]
        ends = [rounded(edge, (high - low) / bins, 2) for edge in edges]
        names = [f"{a} to {b:>{max(map(len, ends))}}" for a, b in pairwise(ends)]
    series = [Series(name, binned(part, edges).tolist()) for name, part in groups]
    x, y = options.x_axis(column.name), options.y_axis("probability")
    notes = _summary(groups) + left_out(groups, (edges[0], edges[-1]))
    if len(names) > MAX_BARS:
        layers = [steps(list(pairwise(edges)), each) for each in series]
        return Panel(Plot(layers, x, y, legend, crowded=len(layers) > 1), notes=notes)
    return Panel(Bars(series, x._replace(names=names), y, legend, True, edges=edges), notes=notes)


def whole_edges(span: Range, most: int) -> list[float]:
    """Bins for whole numbers, each of which holds as many as the next."""
    first = ceil(span[0])
    last = max(floor(span[1]), first)
    size = ceil((last - first + 1) / most)
    return [start - 0.5 for start in range(first, last + size + 1, size)]


def density(groups: Groups, options: Options, legend: str = "") -> Panel:
    """A curve that ends where the values do, or at the bounds given."""
    column = groups[0][1]
    if not column.numeric or (column.discrete and len(column.levels) < 3 and len(groups) == 1):
        return bars(groups, options, legend)
    from ppl.viz import smoothing

    span = options.x_bounds or _with_tails(span_of(groups), groups)
    layers = [Layer("area", *smoothing.density(part, span), name) for name, part in groups]
    x, y = options.x_axis(column.name, span), options.y_axis("density")
    plot = Plot(layers, x, y, legend, crowded=len(layers) > 1)
    return Panel(plot, notes=_summary(groups) + left_out(groups, span))


def _with_tails(span: Range, groups: Groups) -> Range:
    """Widen the range of a small sample to show its tails, unless it seems bounded by 0 or 1."""
    count, (low, high) = sum(len(part.values) for _, part in groups), span
    if count >= _SMALL_SAMPLE or groups[0][1].weights is not None:
        return span
    margin = (high - low) * min(2 / count, 0.5)
    least, most = (0.0, 1.0 if high <= 1 else inf) if low >= 0 else (-inf, inf)
    return max(low - margin, least), min(high + margin, most)


def span_of(groups: Groups) -> Range:
    filled = [part for _, part in groups if len(part.ascending[0])]
    return extent(end for part in filled for end in part.window())


def left_out(groups: Groups, span: Range) -> list[str]:
    """Notes on the probability that a picture of `span` does not show."""
    if groups[0][1].law is not None:
        return []
    whole = fsum(part.mass for _, part in groups) or 1.0
    finite = fsum(part.mass_within((-HUGE, HUGE)) for _, part in groups) / whole
    shown = fsum(part.mass_within(span) for _, part in groups) / whole
    reasons = {"is missing, NaN or infinite": 1 - finite, "is beyond the axis": finite - shown}
    return [f"{_share(share)} {reason}" for reason, share in reasons.items() if share > 1e-9]


def _share(share: float) -> str:
    return f"{percent(share)} of the probability"


def _summary(groups: Groups) -> list[str]:
    column = groups[0][1]
    if len(groups) > 1 or not column.numeric or len(column.ascending[0]) < 2:
        return []
    low, high = column.quantiles([0.025, 0.975])
    scale = high - low or column.ascending[0][-1] - column.ascending[0][0]
    if not scale:
        return []
    exact = column.discrete and all(x in column.levels for x in (low, high))
    ends = [significant(x, 6) if exact else rounded(x, scale) for x in (low, high)]
    try:
        mean = column.law.mean() if column.law else column.mean()
    except Error:
        mean = inf
    name, centre = ("mean", mean) if drawable(mean) else ("median", column.quantiles([0.5])[0])
    partial = not column.law and column.mass_within((-HUGE, HUGE)) < column.mass * (1 - 1e-9)
    prefix = "finite values: " if partial else ""
    return [f"{prefix}{name} {rounded(centre, scale)}, 95% between {ends[0]} and {ends[1]}"]


def table(columns: Sequence[Column], options: Options) -> Panel:
    """Each distinct row with its probability, likeliest first. A formula's density goes in bins."""
    if columns[0].law is not None and columns[0].law.continuous:
        return histogram([("", columns[0])], options)
    probabilities, count = likeliest(columns, options.top or _TABLE_ROWS)
    rows = []
    for key, p in probabilities.items():
        amount = significant((log(p) if p else -inf) if options.log else p, 4)
        rows.append([*(c.label(code) for c, code in zip(columns, key, strict=True)), amount])
    notes = []
    if more := count - len(rows):
        rest = max(columns[0].mass - fsum(probabilities.values()), 0.0)
        notes.append(f"not shown: {counted(more, 'row')}, with {_share(rest)}")
    header = [*(c.name for c in columns), "log probability" if options.log else "probability"]
    return Panel(Table(header, rows), notes=notes)
