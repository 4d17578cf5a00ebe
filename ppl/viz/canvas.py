"""Drawing with characters."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ppl.viz.chart import Axis, Layer, Range, drawable
from ppl.viz.labels import plain, ticks, width_of

RISING = " ▁▂▃▄▅▆▇█"
_GROWING = " ▏▎▍▌▋▊▉"
_BRAILLE = 0x2800
# The bit for each dot of a Braille cell, by row from the top and then by column.
_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))


def share(x: float, span: Range) -> float:
    return (x - span[0]) / (span[1] - span[0])


def cell_of(x: float, span: Range, cells: int) -> int:
    return int(max(0, min(share(x, span) * cells, cells - 1)))


def bar(value: float, span: Range, width: int) -> str:
    """A bar from zero, which ends in eighths of a character when it points right."""
    if value != value:
        return ""
    zero = round(max(0.0, min(share(0.0, span), 1.0)) * width)
    end = max(0.0, min(share(value, span), 1.0)) * width
    if value <= 0:
        return " " * round(end) + "█" * (zero - round(end))
    full, eighths = divmod(max(round((end - zero) * 8), 0), 8)
    return " " * zero + "█" * full + _GROWING[eighths].strip()


def with_error_bar(picture: str, ends: Range, span: Range, width: int) -> str:
    """A bar, with an interval drawn over it: shaded inside the bar, and a line outside."""
    if not all(map(drawable, ends)):
        return picture
    cells = list(picture.ljust(width))
    first, last = (cell_of(end, span, width) for end in ends)
    for cell in range(first, last + 1):
        outside = "┤" if cell == last else "├" if cell == first else "─"
        cells[cell] = outside if cells[cell] == " " else "▒"
    return "".join(cells)


def sparkline(values: Sequence[float]) -> str:
    top = max(values) or 1.0
    return "".join(RISING[max(round(8 * value / top), value > 0)] for value in values)


def ruler(axis: Axis, span: Range, width: int) -> list[str]:
    """A horizontal axis: its line, its numbers and its name. They start one column to the left."""
    longest = max(len(plain(text, 14)) for _, text in ticks(axis, span, 8) or [(0.0, "")])
    line, numbers = ["─"] * width, ""
    for place, text in ticks(axis, span, max(2, width // max(longest + 3, 7))):
        column, text = cell_of(place, span, width), plain(text, 20 if not axis.names else 14)
        gap = max(column + 1 - width_of(text) // 2, 0) - width_of(numbers)
        if gap > 0 or not numbers:
            line[column] = "┬"
            numbers += " " * gap + text
    name = [" " + plain(axis.label, width).center(width)] if axis.label else []
    return ["└" + "".join(line), numbers, *name]


class Canvas:
    """A rectangle of characters. Lines and points are Braille dots unless given a marker."""

    def __init__(self, x: Range, y: Range, width: int, height: int) -> None:
        self.x, self.y, self.width, self.height = x, y, width, height
        self.cells = [[" "] * width for _ in range(height)]

    def rows(self) -> list[str]:
        return ["".join(row) for row in self.cells]

    def row_of(self, y: float) -> int:
        return self.height - 1 - cell_of(y, self.y, self.height)

    def draw(self, layer: Layer, marker: str | None) -> None:
        points = list(zip(layer.xs, layer.ys, strict=False))
        if layer.mark == "area":
            self._fill(layer.xs, layer.ys)
        elif layer.mark == "rule":
            for x in filter(drawable, layer.xs):
                for row in self.cells:
                    row[cell_of(x, self.x, self.width)] = "┃"
        elif layer.sizes:
            for size, (x, y) in sorted(zip(layer.sizes, points, strict=True)):
                self._dot(x, y, "·•●"[min(int(size * 3), 2)])
        else:
            for x, y in self._along(points) if layer.mark == "line" else points:
                self._dot(x, y, marker)

    def draw_spans(self, layer: Layer) -> None:
        """A line's band, or each point's error bars."""
        if layer.mark == "line" and layer.y_spans:
            lows, highs = (
                [*zip(layer.xs, ends, strict=True)] for ends in zip(*layer.y_spans, strict=True)
            )
            columns = defaultdict[int, list[float]](list)
            for x, y in [*self._along(lows), *self._along(highs)]:
                if self.x[0] <= x <= self.x[1] and drawable(y):
                    columns[cell_of(x, self.x, self.width)].append(y)
            for column, ys in columns.items():
                for row in self._rows_between(min(ys), max(ys)):
                    self.cells[row][column] = "░"
            return
        for y, (low, high) in zip(layer.ys, layer.x_spans, strict=False):
            if self.y[0] <= y <= self.y[1] and low <= self.x[1] and high >= self.x[0]:
                first, last = (cell_of(end, self.x, self.width) for end in (low, high))
                self.cells[self.row_of(y)][first : last + 1] = "─" * (last + 1 - first)
        for x, span in zip(layer.xs, layer.y_spans, strict=False):
            for row in self._rows_between(*span) if self.x[0] <= x <= self.x[1] else ():
                self.cells[row][cell_of(x, self.x, self.width)] = "│"

    def _rows_between(self, low: float, high: float) -> range:
        is_visible = low <= self.y[1] and high >= self.y[0]
        return range(self.row_of(high), self.row_of(low) + 1) if is_visible else range(0)

    def _dot(self, x: float, y: float, marker: str | None) -> None:
        if not (self.x[0] <= x <= self.x[1] and self.y[0] <= y <= self.y[1]):
            return
        column, right = divmod(cell_of(x, self.x, 2 * self.width), 2)
        row, down = divmod(4 * self.height - 1 - cell_of(y, self.y, 4 * self.height), 4)
        before = ord(self.cells[row][column])
        if marker == "·" and chr(before) == "│":
            return  # Background points must not break an error bar.
        dots = before if _BRAILLE <= before <= _BRAILLE + 0xFF else _BRAILLE
        self.cells[row][column] = marker or chr(dots | _DOTS[down][right])

    def _along(self, points: list[tuple[float, float]]) -> Iterator[tuple[float, float]]:
        """The points, and enough between them to make a line."""
        yield from points
        for (x0, y0), (x1, y1) in pairwise(points):
            if all(map(drawable, (x0, y0, x1, y1))):
                across = abs(x1 - x0) / (self.x[1] - self.x[0]) * 2 * self.width
                up = abs(y1 - y0) / (self.y[1] - self.y[0]) * 4 * self.height
                steps = int(min(max(across, up), 2000)) + 1
                for step in range(1, steps):
                    yield x0 + (x1 - x0) * step / steps, y0 + (y1 - y0) * step / steps

    def _fill(self, xs: list[float], ys: list[float]) -> None:
        """Each column is as high as the curve gets within it, so that no spike is missed."""
        step = (self.x[1] - self.x[0]) / self.width
        for column in range(self.width):
            left = self.x[0] + column * step
            heights = ys[bisect_right(xs, left) : bisect_left(xs, left + step)]
            if not heights and 0 < (i := bisect_left(xs, left + step / 2)) < len(xs):
                slope = (ys[i] - ys[i - 1]) / (xs[i] - xs[i - 1])
                heights = [ys[i - 1] + slope * (left + step / 2 - xs[i - 1])]
            eighths = round(min(share(max(heights, default=0.0), self.y), 1.0) * 8 * self.height)
            for level in range(self.height):
                if eighths > 8 * level:
                    self.cells[-1 - level][column] = RISING[min(eighths - 8 * level, 8)]
