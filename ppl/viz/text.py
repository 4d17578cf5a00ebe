"""Charts as text, with no colour, so that they suit a terminal, a pipe and a golden file alike."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from itertools import cycle

from ppl.viz.canvas import Canvas, bar, cell_of, ruler, share, sparkline, with_error_bar
from ppl.viz.chart import (
    Axis,
    Bars,
    Body,
    Chart,
    Grid,
    Intervals,
    Parallel,
    Plot,
    Range,
    Surface,
    Table,
    drawable,
    extent,
)
from ppl.viz.labels import amounts, cell_texts, plain, rounded, significant, ticks, width_of

WIDTH = 60
NAME_WIDTH = 32
# With no more points than this, single Braille dots are too faint to see.
_SPARSE = 200
_MARKERS = "ox+*#@%&"
_SHADES = " ·░▒▓█"


def render_text(chart: Chart, small: bool = False) -> str:
    height = 4 if small else 8 if len(chart.panels) > 2 else 12
    blocks = []
    for panel in chart.panels:
        title = [plain(panel.title)] if panel.title else []
        blocks.append([*title, *_draw(panel.body, height), *map(plain, panel.notes)])
    blocks = [[plain(chart.title)] if chart.title else [], *blocks, [*map(plain, chart.notes)]]
    return "\n\n".join("\n".join(map(str.rstrip, block)) for block in blocks if block)


def _draw(body: Body | None, height: int) -> list[str]:
    match body:
        case Bars():
            return _bars(body)
        case Plot():
            return _plot(body, height)
        case Grid():
            return _grid(body)
        case Surface():
            return _surface(body, height + 4)
        case Intervals():
            return _intervals(body)
        case Parallel():
            return _parallel(body)
        case Table(header, rows):
            limit = max(NAME_WIDTH, 200 // len(header))
            return _columns([[plain(cell, limit) for cell in row] for row in [header, *rows]])
    return []


def _columns(rows: list[list[str]], right: Sequence[int] = ()) -> list[str]:
    """Cells lined up. The columns in `right` are flush right, and empty ones take no room."""
    widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, place: int) -> str:
        gap = " " * (widths[place] - width_of(cell))
        return gap + cell if place in right else cell + gap

    return ["  ".join(padded(c, i) for i, c in enumerate(row) if widths[i]) for row in rows]


def _name(text: str) -> str:
    return plain(text, NAME_WIDTH)


def _bars(bars: Bars) -> list[str]:
    entries = [
        (name if series is bars.series[0] else "", series.name, series.values[place])
        for place, name in enumerate(bars.x.names)
        for series in bars.series
    ]
    values = [value for _, _, value in entries]
    span = bars.y.bounds or extent(bars.amounts())
    rows = [[_name(bars.x.label), _name(bars.legend), _name(bars.y.label), "", ""]]
    for (name, group, value), number in zip(entries, amounts(values), strict=True):
        rows.append([_name(name), _name(group), number, "", bar(value, span, 40)])
    spans = [ends for place in zip(*bars.spans, strict=True) for ends in place]
    texts = iter(amounts([end for ends in spans for end in ends]))
    for row, ends in zip(rows[1:], spans, strict=False):
        rows[0][3], interval = "interval", f"{next(texts)} to {next(texts)}"
        row[3:] = interval * all(map(drawable, ends)), with_error_bar(row[4], ends, span, 40)
    return _columns(rows, right=(0, 2, 3) if bars.ordered else (2, 3))


def _framed(rows: list[str], margins: list[str], x: Axis, span: Range) -> list[str]:
    """Rows of a picture, each with its text on the left, above a horizontal axis."""
    room = max(map(width_of, margins))
    gutter = " " * (room + (room > 0))
    lines = [
        f"{gutter[width_of(text) + 1 :]}{text} ┤{row}" if text else f"{gutter}│{row}"
        for text, row in zip(margins, rows, strict=True)
    ]
    return lines + [gutter + line for line in ruler(x, span, WIDTH)]


def _scale(canvas: Canvas, y: Axis) -> list[str]:
    margins = [""] * canvas.height
    for place, text in ticks(y, canvas.y, canvas.height if y.names else canvas.height // 3 + 2):
        margins[canvas.row_of(place)] = _name(text)
    return margins


def _plot(plot: Plot, height: int) -> list[str]:
    x, y = plot.ranges()
    filled = plot.filled
    if plot.crowded:
        rows, margins = [], []
        for layer in plot.layers:
            canvas = Canvas(x, y, WIDTH, 3)
            canvas.draw(layer, None)
            rows += canvas.rows()
            margins += ["", "", _name(layer.name)]
        ends = " to ".join(rounded(end, y[1] - y[0], 2) for end in y)
        heading = plot.legend if filled else f"{plot.y.label}, from {ends} in each strip"
        return [plain(heading)] * bool(heading) + _framed(rows, margins, plot.x, x)

    canvas = Canvas(x, y, WIDTH, max(height // 2, 4) if filled else height)
    markers, key = cycle(_MARKERS), {}
    for layer in sorted(plot.layers, key=lambda layer: layer.mark != "line"):
        canvas.draw_spans(layer)
    for layer in plot.layers:
        if layer.tone == "pale":
            canvas.draw(layer, "·")
            continue
        distinct = layer.name and layer.tone != "faint" and layer.mark != "area"
        marker = "X" if layer.tone == "alert" else next(markers) if distinct else None
        sparse = layer.mark == "points" and len(layer.xs) <= _SPARSE
        canvas.draw(layer, marker or ("•" if sparse else None))
        if layer.name:
            key[_name(layer.name)] = {"area": "█", "rule": "┃"}.get(layer.mark, marker or "⠒")
    # Leave out the y axis of a density, since only its shape matters.
    margins = [""] * canvas.height if filled else _scale(canvas, plot.y)
    heading_lines = [plain(plot.y.label)] if plot.y.label and not filled else []
    lines = heading_lines + _framed(canvas.rows(), margins, plot.x, x)
    if key:
        legend = f"{_name(plot.legend)}:  " if plot.legend else ""
        lines.append(legend + "   ".join(f"{marker} {name}" for name, marker in key.items()))
    return lines


def _shade(value: float, span: Range) -> str:
    """Only the very bottom of the scale is blank."""
    if not drawable(value) or share(value, span) <= 1e-3:
        return " "
    return _SHADES[1 + cell_of(value, span, len(_SHADES) - 1)]


def _shade_key(span: Range) -> str:
    low, high = (significant(end, 2 if span[0] == 0 else 4) for end in span)
    return f"{low} {_SHADES[1:]} {high}"


def _grid(grid: Grid) -> list[str]:
    values = [value for row in grid.values for value in row]
    span, texts = grid.range(), cell_texts(values, grid.of_probabilities)
    if len(grid.x.names) <= 12:
        cells = [_shade(p, span) + text for p, text in zip(values, texts, strict=True)]
    else:
        cells = [_shade(p, span) * 2 for p in values]
    key = [] if grid.of_probabilities else [f"{plain(grid.z.label)}: {_shade_key(span)}"]
    count = len(grid.x.names)
    rows = [[_name(grid.y.label), *[plain(name, 12) for name in grid.x.names]]]
    for place, name in enumerate(grid.y.names):
        rows.append([_name(name), *cells[place * count : (place + 1) * count]])
    indent = " " * (max(width_of(row[0]) for row in rows) + 2)
    return [indent + _name(grid.x.label), *_columns(rows, right=range(1, count + 1)), *key]


def _surface(surface: Surface, height: int) -> list[str]:
    x, y = extent(surface.xs), extent(surface.ys)
    z = surface.z.bounds or extent(value for row in surface.values for value in row)
    levels = [level for level, _ in surface.contours]
    shades = " " + (_SHADES[-len(levels) :] if len(levels) < len(_SHADES) else "·:-=+*#%@█")

    def shade(value: float) -> str:
        if not levels:
            return _shade(value, z)
        return shades[bisect_right(levels, value)] if value == value else " "

    across = _nearest(surface.xs, x, WIDTH)
    rows = [
        "".join(shade(max(surface.values[j][i] for j in js for i in each)) for each in across)
        for js in reversed(_nearest(surface.ys, y, height))
    ]
    if levels:
        key = "  ".join(f"{shade(level)} {name}" for level, name in surface.contours)
    else:
        key = _shade_key(z)
    margins = _scale(Canvas(x, y, WIDTH, height), surface.y)
    picture = _framed(rows, margins, surface.x, x)
    return [plain(surface.y.label), *picture, f"{plain(surface.z.label)}: {key}"]


def _nearest(places: list[float], span: Range, cells: int) -> list[list[int]]:
    """For each cell, the positions of the places within it, or else of the nearest one."""
    found: list[list[int]] = [[] for _ in range(cells)]
    for position, place in enumerate(places):
        found[cell_of(place, span, cells)].append(position)
    shares = [share(place, span) * cells - 0.5 for place in places]
    return [
        inside or [min(range(len(places)), key=lambda i: abs(shares[i] - cell))]
        for cell, inside in enumerate(found)
    ]


def _intervals(intervals: Intervals) -> list[str]:
    span, width = intervals.range(), 40
    thick, middle = ("▒", "┃") if intervals.boxes else ("━", "●")
    ends = "quartiles" if intervals.boxes else "95% interval"
    rows = [[_name(intervals.y.label), "mean" if intervals.means else "median", ends, ""]]
    for row in intervals.rows:
        cells = [" "] * width
        strokes = [
            *[(x, x, "·") for x in row.outliers],
            (row.low, row.high, "─"),
            (row.lower_quartile, row.upper_quartile, thick),
            (row.centre, row.centre, middle),
        ]
        for start, end, stroke in strokes:
            if start <= span[1] and end >= span[0]:
                for cell in range(cell_of(start, span, width), cell_of(end, span, width) + 1):
                    cells[cell] = stroke
        pair = (row.lower_quartile, row.upper_quartile) if intervals.boxes else (row.low, row.high)
        centre, low, high = (rounded(x, row.high - row.low) for x in (row.centre, *pair))
        rows.append([_name(row.name), centre, f"{low} to {high}", "│" + "".join(cells)])
    lines = _columns(rows, right=(1, 2))
    indent = " " * (width_of(lines[-1]) - width - 1)
    return lines + [indent + line for line in ruler(intervals.x, span, width)]


def _parallel(parallel: Parallel) -> list[str]:
    """Hundreds of crossing lines cannot be read as text, so this shows only the axes."""
    rows = [
        [_name(name), rounded(low, high - low), sparkline(heights), rounded(high, high - low)]
        for name, (low, high), heights in zip(*parallel[:3], strict=True)
    ]
    return _columns(rows, right=(1,))
