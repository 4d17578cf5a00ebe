"""What a chart is: plain, picklable data that says what to show, and nothing of how.

Labels are the user's own text. Each renderer makes them safe for its medium.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Literal, NamedTuple

Range = tuple[float, float]
# A pale layer is the background to a plain one of the same name, and shares its colour.
Tone = Literal["plain", "pale", "faint", "strong", "alert"]

# Beyond this, arithmetic on an axis could overflow.
HUGE = 1e150
_MARGIN = 0.04


class Axis(NamedTuple):
    label: str = ""
    bounds: Range | None = None
    # For an axis of categories, the name at each of 0, 1, ...
    names: Sequence[str] = ()


class Series(NamedTuple):
    name: str
    values: list[float]


class Bars(NamedTuple):
    """For each of `x.names`, one bar from each series."""

    series: list[Series]
    x: Axis
    y: Axis
    legend: str = ""
    # Whether the names are numbers in order, so that a crowded axis may skip some.
    ordered: bool = False
    # One for each series, if they are not all plain.
    tones: Sequence[Tone] = ()
    # A histogram's bars fill the gaps between these.
    edges: Sequence[float] = ()
    # For each series, if there are error bars: each bar's ends.
    spans: Sequence[Sequence[Range]] = ()

    def amounts(self) -> list[float]:
        """Every number that the axis of lengths must cover."""
        ends = [end for spans in self.spans for span in spans for end in span]
        return [0.0, *ends, *[value for series in self.series for value in series.values]]


class Layer(NamedTuple):
    """A line breaks at NaN, and a rule is a vertical line at each x."""

    mark: Literal["line", "area", "points", "rule"]
    xs: list[float]
    ys: list[float]
    name: str = ""
    tone: Tone = "plain"
    # For points of unequal weight, each one's share of the greatest.
    sizes: Sequence[float] = ()
    # An interval for each point: a band around a line, and otherwise error bars.
    x_spans: Sequence[Range] = ()
    y_spans: Sequence[Range] = ()


class Plot(NamedTuple):
    layers: list[Layer]
    x: Axis
    y: Axis
    legend: str = ""
    # Whether the layers overlap so much that, without colour, each needs a strip of its own.
    crowded: bool = False

    @property
    def filled(self) -> bool:
        return any(layer.mark == "area" for layer in self.layers)

    def ranges(self, margin: float = 0.0) -> tuple[Range, Range]:
        """What each axis must cover. Unless it has bounds, it gains a share at each open end."""
        left, right = extent(x for each in self.layers for x in chain(each.xs, *each.x_spans))
        ys = [y for each in self.layers for y in chain(each.ys, *each.y_spans)]
        low, high = extent([0.0] * self.filled + ys)
        across, up = margin * (right - left), margin * (high - low)
        return (
            self.x.bounds or (left - across, right + across),
            self.y.bounds or (low - up * (not self.filled), high + up),
        )


class Grid(NamedTuple):
    """A shaded table, with a row of values for each of `y.names`."""

    values: list[list[float]]
    x: Axis
    y: Axis
    z: Axis
    of_probabilities: bool = True

    def range(self) -> Range:
        values = [value for row in self.values for value in row]
        return self.z.bounds or extent([0.0] * self.of_probabilities + values)


class Surface(NamedTuple):
    """A row of heights for each of `ys`. It is a heat map unless it has contours."""

    xs: list[float]
    ys: list[float]
    values: list[list[float]]
    x: Axis
    y: Axis
    z: Axis
    # Ascending heights, each with what to call it.
    contours: Sequence[tuple[float, str]] = ()


class Interval(NamedTuple):
    name: str
    low: float
    lower_quartile: float
    centre: float
    upper_quartile: float
    high: float
    outliers: Sequence[float] = ()


class Intervals(NamedTuple):
    """A forest plot, or a box plot."""

    rows: list[Interval]
    x: Axis
    y: Axis = Axis()
    boxes: bool = False
    # Whether each row's centre is its mean, and not its median.
    means: bool = False

    def range(self, margin: float = 0.0) -> Range:
        low, high = extent(x for row in self.rows for x in (row.low, row.high, *row.outliers))
        return self.x.bounds or (low - margin * (high - low), high + margin * (high - low))


class Parallel(NamedTuple):
    """Parallel coordinates: a line across the axes for each draw, and a histogram on each axis."""

    names: list[str]
    ranges: list[Range]
    histograms: list[list[float]]
    lines: list[list[float]]


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


Body = Bars | Plot | Grid | Surface | Intervals | Parallel | Table


class Panel(NamedTuple):
    """With no body, and nothing to say, it is a gap in the layout."""

    body: Body | None
    title: str = ""
    notes: Sequence[str] = ()


class Chart(NamedTuple):
    panels: list[Panel]
    title: str = ""
    notes: Sequence[str] = ()
    # Panels to a row, or 0 to let the renderer choose.
    columns: int = 0


def message(text: str) -> Chart:
    return Chart([Panel(None, notes=[text])])


def drawable(x: float) -> bool:
    return -HUGE < x < HUGE


def extent(numbers: Iterable[float]) -> Range:
    """The range of the drawable numbers, widened if it is too narrow to divide."""
    kept = [x for x in numbers if -HUGE < x < HUGE] or [0.0]
    low, high = min(kept), max(kept)
    size = max(-low, high)
    if high - low > max(size * 1e-12, 1 / HUGE):
        return low, high
    margin = max(size * 0.05, 0.5)
    return low - margin, high + margin


def with_shared_scales(panels: list[Panel]) -> list[Panel]:
    """Facets can be compared only if a length or shade means the same in each."""
    plots = [p.body.ranges(_MARGIN) for p in panels if isinstance(p.body, Plot)]
    across = extent(end for x, _ in plots for end in x)
    up = extent(end for _, y in plots for end in y)
    rows = [p.body.amounts() for p in panels if isinstance(p.body, Bars)]
    rows += [row for p in panels if isinstance(p.body, Grid | Surface) for row in p.body.values]
    amounts = extent([0.0, *(value for row in rows for value in row)])

    spans = [p.body.range(_MARGIN) for p in panels if isinstance(p.body, Intervals)]
    reach = extent(end for span in spans for end in span)

    def rescaled(body: Body | None) -> Body | None:
        match body:
            case Plot(x=x, y=y):
                return body._replace(x=x._replace(bounds=across), y=y._replace(bounds=up))
            case Bars(y=y):
                return body._replace(y=y._replace(bounds=y.bounds or amounts))
            case Intervals(x=x):
                return body._replace(x=x._replace(bounds=reach))
            case Grid(z=z) | Surface(z=z):
                return body._replace(z=z._replace(bounds=amounts))
        return body

    return [panel._replace(body=rescaled(panel.body)) for panel in panels]
