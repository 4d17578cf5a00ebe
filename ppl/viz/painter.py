"""Draws each kind of panel on matplotlib's axes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from numpy.typing import ArrayLike

from ppl.viz.chart import (
    HUGE,
    Axis,
    Bars,
    Body,
    Grid,
    Intervals,
    Layer,
    Parallel,
    Plot,
    Range,
    Surface,
    Table,
    Tone,
    extent,
)
from ppl.viz.labels import cell_texts, escaped, plain, rounded, ticks

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#F0E442")
BLUE, GREY = PALETTE[0], "#555555"
_TONES = {
    "plain": BLUE,
    "pale": GREY,
    "faint": PALETTE[4],
    "strong": "#000000",
    "alert": PALETTE[5],
}
_NAME = 40
_TABLE_ROWS = 60


def legible(text: str, limit: int = _NAME) -> str:
    """Plain text, with each character that the font lacks spelt out."""
    text = plain(text, limit)
    if text.isascii():
        return text
    font = get_font(findfont(FontProperties()))
    return plain("".join(c if font.get_char_index(ord(c)) else escaped(c) for c in text), limit)


def _longest(names: Iterable[str], limit: int = _NAME) -> int:
    return max([len(legible(name, limit)) for name in names], default=0)


def size_of(body: Body | None, columns: int) -> tuple[float, float]:
    """The inches that a panel needs, with so many to a row."""
    width, height = {1: (6.4, 3.7), 2: (4.6, 3.2), 3: (3.7, 2.9)}.get(columns, (3.0, 2.5))
    match body:
        case Bars(series, x) if not _upright(body, width):
            return width + _room(x), max(height - 1, 1 + len(x.names) * (0.1 + 0.11 * len(series)))
        case Intervals(rows):
            return width, 1.2 + 0.12 * (len(rows) + min(len(rows), 25))
        case Grid(x=x, y=y):
            across, up = 2 + 0.3 * len(x.names), 1.2 + 0.25 * len(y.names)
            return max(width, across) + _room(y), max(height, up) + _room(x)
        case Parallel(names):
            return max(width, 0.7 * len(names)), height
        case Table(rows=rows):
            return 0.4 + 0.085 * sum(_widths(body)), 0.6 + 0.24 * min(len(rows), _TABLE_ROWS + 1)
        case None:
            return width, 0.3
    return width, height


def _room(axis: Axis) -> float:
    """The extra inches that long names take."""
    return 0.07 * max(0, _longest(axis.names) - 12)


def _upright(bars: Bars, width: float) -> bool:
    names = bars.x.names
    return bars.ordered or (_longest(names) + 2) * len(names) <= 10 * width


def _widths(table: Table) -> list[int]:
    columns = zip(table.header, *table.rows[:_TABLE_ROWS], strict=True)
    return [_longest(column, 2 * _NAME) + 4 for column in columns]


def _finite(values: ArrayLike) -> np.ndarray:
    array = np.asarray(values, float)
    return np.where(np.abs(array) < HUGE, array, np.nan)


def _shades(span: Range) -> dict[str, Any]:
    """Where values have both signs, zero is white and each sign has a colour."""
    low, high = span
    if low < 0 < high:
        return {"cmap": "RdBu", "vmin": -max(-low, high), "vmax": max(-low, high)}
    return {"cmap": "Blues", "vmin": low, "vmax": high}


def _error_bars(
    axes: Axes, places: np.ndarray, spans: Sequence[Range], colour: str, upright: bool
) -> None:
    ends = _finite(spans).T
    (axes.vlines if upright else axes.hlines)(places, *ends, color=colour, linewidth=1.3)
    for end in ends:
        points = (places, end) if upright else (end, places)
        axes.plot(*points, "_" if upright else "|", color=colour, markersize=5)


class Painter:
    """Paints the panels of one figure, in which a name keeps its colour."""

    def __init__(self) -> None:
        self.places: dict[str, int] = {}
        self.handles: dict[str, Any] = {}
        self.legend = ""

    def paint(self, axes: Axes, body: Body | None, width: float) -> None:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9)
        axes.set_axisbelow(True)
        match body:
            case Bars():
                self._bars(axes, body, width)
            case Plot():
                self._plot(axes, body, width)
            case Grid():
                self._grid(axes, body, width)
            case Surface():
                self._surface(axes, body)
            case Intervals():
                self._intervals(axes, body)
            case Parallel():
                self._parallel(axes, body)
            case Table():
                self._table(axes, body)
            case None:
                axes.set_axis_off()

    def add_legend(self, figure: Figure) -> None:
        if named := {name: handle for name, handle in self.handles.items() if name}:
            legend = figure.legend(
                list(named.values()),
                [legible(name, 24) for name in named],
                title=legible(self.legend, 24),
                loc="outside right center",
                frameon=False,
                fontsize=9,
                ncols=ceil(len(named) / 16),
            )
            for handle in filter(None, legend.legend_handles):
                handle.set_alpha(1)

    def _colour(self, name: str, tone: Tone) -> tuple[str, int]:
        """A name's colour, and how many times the palette ran out before it."""
        if tone not in ("plain", "pale") or not name:
            return _TONES[tone], 0
        turn, place = divmod(self.places.setdefault(name, len(self.places)), len(PALETTE))
        return PALETTE[place], turn

    def _label(self, axes: Axes, which: str, axis: Axis, most: int = 1000) -> None:
        side = axes.xaxis if which == "x" else axes.yaxis
        side.set_label_text(legible(axis.label, 60))
        if axis.names:
            places, names = zip(*ticks(axis, (0, 1), most), strict=True)
            side.set_ticks(places, [legible(name) for name in names])
        elif axis.bounds:
            axes.set(**{f"{which}lim": axis.bounds})

    def _bars(self, axes: Axes, bars: Bars, width: float) -> None:
        self.legend, upright = bars.legend, _upright(bars, width)
        edges = np.array(bars.edges or np.arange(len(bars.x.names) + 1) - 0.5)
        room = np.diff(edges) * (0.96 if bars.edges else 0.8)
        starts, each = edges[:-1] + (np.diff(edges) - room) / 2, room / len(bars.series)
        for place, series in enumerate(bars.series):
            colour, turn = self._colour(series.name, bars.tones[place] if bars.tones else "plain")
            self.handles[series.name] = (axes.bar if upright else axes.barh)(
                starts + each * (place + 0.5),
                _finite(series.values),
                each,
                color=colour,
                hatch=("", "///", "...", "xxx")[turn % 4],
            )
            for spans in bars.spans[place : place + 1]:
                _error_bars(axes, starts + each * (place + 0.5), spans, "black", upright)
        fitting = int(10 * width / (_longest(bars.x.names) + 1)) if bars.ordered else 1000
        names = Axis(bars.x.label) if bars.edges else bars.x
        self._label(axes, "x" if upright else "y", names, max(fitting, 2))
        self._label(axes, "y" if upright else "x", bars.y)
        axes.grid(axis="y" if upright else "x", color="#e8e8e8")
        if not upright:
            axes.set_ylim(len(bars.x.names) - 0.4, -0.6)

    def _plot(self, axes: Axes, plot: Plot, width: float) -> None:
        self.legend = plot.legend or self.legend
        for layer in plot.layers:
            self.handles[layer.name] = self._layer(axes, layer, plot.crowded)
        self._label(axes, "x", plot.x, max(2, int(10 * width / (_longest(plot.x.names) + 2))))
        self._label(axes, "y", plot.y, 20)
        if plot.x.names and any(layer.y_spans for layer in plot.layers):
            axes.set_xlim(-0.5, len(plot.x.names) - 0.5)
        if plot.filled and not plot.y.bounds:
            axes.set_ylim(bottom=0)

    def _layer(self, axes: Axes, layer: Layer, crowded: bool) -> Artist:
        xs, ys = _finite(layer.xs), _finite(layer.ys)
        colour, turn = self._colour(layer.name, layer.tone)
        if layer.mark == "rule":
            return [axes.axvline(x, color=colour, linewidth=2) for x in xs][-1]
        if layer.mark == "line" and layer.y_spans:
            axes.fill_between(xs, *_finite(layer.y_spans).T, color=colour, alpha=0.22, linewidth=0)
        elif layer.y_spans:
            _error_bars(axes, xs, layer.y_spans, colour, upright=True)
        if layer.x_spans:
            _error_bars(axes, ys, layer.x_spans, colour, upright=False)
        if layer.mark == "points":
            crowd = (
                1.0 if layer.tone == "alert" else min(1.0, max(0.2, (150 / (len(xs) + 1)) ** 0.5))
            )
            sizes = 4 + 120 * np.array(layer.sizes) if layer.sizes else 4 + 20 * crowd
            marker = "X" if layer.tone == "alert" else "os^D"[turn % 4]
            dense = len(xs) > 1000
            if layer.tone == "pale":
                sizes, crowd = sizes / 2, crowd / 2.5
            elif layer.y_spans:
                sizes *= 1.5
            return axes.scatter(
                xs, ys, sizes, colour, marker=marker, alpha=crowd, linewidths=0, rasterized=dense
            )
        if layer.mark == "area":
            axes.fill_between(xs, ys, color=colour, alpha=0.25, linewidth=0)
        thin = layer.mark == "line" and (layer.tone == "faint" or crowded or len(xs) > 500)
        return axes.plot(
            xs,
            ys,
            color=colour,
            linewidth=0.7 if thin else 1.7,
            alpha=0.6 if layer.tone == "faint" or (thin and crowded) else 1,
            linestyle=("-", "--", ":", "-.")[turn % 4],
            marker="o" if layer.mark == "line" and len(xs) <= 25 and not thin else "",
            markersize=3.5,
        )[0]

    def _grid(self, axes: Axes, grid: Grid, width: float) -> None:
        values = np.array(grid.values)
        rows, columns = map(np.arange, values.shape)
        mesh = axes.pcolormesh(columns, rows, np.ma.masked_invalid(values), **_shades(grid.range()))
        if is_small := max(values.shape) <= 12:
            texts = cell_texts(values.ravel().tolist(), grid.of_probabilities)
            for ((row, column), value), text in zip(np.ndenumerate(values), texts, strict=True):
                ink = "white" if np.mean(mesh.to_rgba(value)[:3]) < 0.6 else "black"
                axes.text(column, row, text, ha="center", va="center", size=7.5, color=ink)
        if not (is_small and grid.of_probabilities):
            axes.figure.colorbar(mesh, label=legible(grid.z.label, 60))
        self._label(axes, "x", grid.x)
        self._label(axes, "y", grid.y)
        axes.invert_yaxis()
        if (_longest(grid.x.names) + 1) * len(columns) > 9 * width:
            axes.tick_params("x", labelrotation=90)

    def _surface(self, axes: Axes, surface: Surface) -> None:
        values = np.ma.masked_invalid(_finite(surface.values))
        low, high = surface.z.bounds or extent(values.compressed())
        place = surface.xs, surface.ys, values
        if surface.contours:
            levels, names = zip(*surface.contours, strict=True)
            shades = colormaps["Blues"](np.linspace(0.15, 0.85, len(levels)))
            top = max(high, np.nextafter(levels[-1], np.inf))
            bands = axes.contourf(*place, [*levels, top], colors=shades)
            axes.contour(*place, levels, colors=BLUE, linewidths=0.6, linestyles="solid")
            key = axes.figure.colorbar(bands)
            key.set_ticks(levels, labels=names)
        else:
            mesh = axes.pcolormesh(*place, **_shades((low, high)), rasterized=True)
            key = axes.figure.colorbar(mesh)
        key.set_label(legible(surface.z.label, 60))
        self._label(axes, "x", surface.x)
        self._label(axes, "y", surface.y)

    def _intervals(self, axes: Axes, intervals: Intervals) -> None:
        names, low, lower, median, upper, high, outliers = zip(*intervals.rows, strict=True)
        places = np.arange(len(names))
        axes.hlines(places, low, high, color=BLUE, linewidth=1.2)
        if intervals.boxes:
            lengths = np.subtract(upper, lower)
            axes.barh(places, lengths, 0.6, left=lower, color="#BBDDF2", edgecolor=BLUE, zorder=2)
            axes.vlines(median, places - 0.3, places + 0.3, color="black", zorder=3)
            rows = np.repeat(places, [len(each) for each in outliers])
            axes.plot(np.concatenate(outliers), rows, ".", color=GREY, markersize=3)
            axes.use_sticky_edges = False
        else:
            axes.hlines(places, lower, upper, color=BLUE, linewidth=4)
            axes.plot(median, places, "o", color="white", markeredgecolor=BLUE, markersize=5)
        if min(low) < 0 < max(high):
            axes.axvline(0, color=GREY, linewidth=0.7, linestyle=":", zorder=0)
        self._label(axes, "x", intervals.x)
        self._label(axes, "y", intervals.y._replace(names=names))
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.grid(axis="x", color="#e8e8e8")

    def _parallel(self, axes: Axes, parallel: Parallel) -> None:
        lows, highs = np.transpose(parallel.ranges)
        heights = (_finite(parallel.lines) - lows) / (highs - lows)
        paths = [np.column_stack([np.arange(len(lows)), line]) for line in heights]
        opacity = min(1.0, max(0.12, 10 / len(paths)))
        axes.add_collection(LineCollection(paths, colors=BLUE, alpha=opacity, linewidths=0.8))
        for place, (counts, low, high) in enumerate(
            zip(parallel.histograms, lows, highs, strict=True)
        ):
            step, lengths = 1 / len(counts), 0.2 * np.array(counts) / (max(counts) or 1)
            bottoms = np.arange(len(counts)) * step
            axes.barh(bottoms, lengths, step, left=place, align="edge", color=PALETTE[1], zorder=3)
            axes.vlines(place, 0, 1, color="black", linewidth=0.8, zorder=4)
            for end, height in ((low, -0.04), (high, 1.04)):
                axes.text(place, height, rounded(end, high - low), ha="center", va="center", size=8)
        self._label(axes, "x", Axis(names=[legible(name, 12) for name in parallel.names]))
        axes.set(xlim=(-0.3, len(lows) - 0.7), ylim=(-0.09, 1.09), yticks=[])
        axes.spines[:].set_visible(False)

    def _table(self, axes: Axes, table: Table) -> None:
        rows = [table.header, *table.rows[:_TABLE_ROWS]]
        if (more := len(table.rows) - _TABLE_ROWS) > 0:
            rows.append([f"and {more:,} more"])
        starts = np.cumsum([0, *_widths(table)])
        for place, row in enumerate(rows):
            weight = "normal" if place else "bold"
            for start, cell in zip(starts, row, strict=False):
                text = legible(cell, 2 * _NAME)
                axes.text(start + 1, place, text, va="center", size=9, weight=weight)
            if place % 2:
                axes.axhspan(place - 0.5, place + 0.5, color="#f0f4f8", linewidth=0)
        axes.axhline(0.5, color=GREY, linewidth=0.8)
        axes.set(xlim=(0, starts[-1]), ylim=(len(rows) - 0.5, -0.5))
        axes.set_axis_off()
