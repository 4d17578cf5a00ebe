"""Heat maps of values that the program supplies, such as a likelihood on a grid."""

from __future__ import annotations

from collections import defaultdict
from math import fsum, nan

from ppl.errors import Error
from ppl.viz import joint
from ppl.viz.chart import Axis, Chart, Grid, Panel, Surface, drawable
from ppl.viz.frame import Column, Frame, tally
from ppl.viz.labels import counted
from ppl.viz.layout import faceted, pair
from ppl.viz.options import Options

MAX_NAMES = 60
MAX_CELLS = 250_000


def chart(frame: Frame, options: Options, are_rows: bool) -> Chart:
    """Of a third field's values, if it is named or rows fill a grid, and else of probabilities."""

    def panel(part: Frame) -> Chart:
        value = None if options.value is None else part.named(options.value)
        x, y = pair(Frame(part.without([value])), options)
        spare = [column for column in part.without([x, y]) if column.numeric] if are_rows else []
        if value is None and len(spare) == 1 and _fills_grid(x, y):
            value = spare[0]
        if value is not None:
            return Chart([_of_values(x, y, value, options)])
        drawn = joint.heat_map(x, y, options)
        unused = [f"to shade by {c.name} instead, add {{value: '{c.name}'}}" for c in spare[:1]]
        return Chart([drawn._replace(notes=[*drawn.notes, *unused])])

    return faceted(frame, options, panel)


def _fills_grid(x: Column, y: Column) -> bool:
    """Whether no pair comes twice, and at least about half of the pairs come."""
    count = len(x.values)
    return len(x.levels) * len(y.levels) <= 2.5 * count and len(tally([x, y])) == count


def _of_values(x: Column, y: Column, value: Column, options: Options) -> Panel:
    if not (value.numeric or value.truths):
        raise Error(f"viz.heatMap needs numbers for {value.name}, but got {value.labels[0][:40]}")
    sides = len(x.levels), len(y.levels)
    is_surface = x.on_a_line and y.on_a_line and max(sides) > joint.MAX_SIDE and min(sides) > 1
    if sides[0] * sides[1] > MAX_CELLS or (max(sides) > MAX_NAMES and not is_surface):
        raise Error(
            f"a heat map can have {MAX_NAMES} names on a side, or {MAX_CELLS:,} cells of numbers, "
            f"but {x.name} has {sides[0]:,} values and {y.name} has {sides[1]:,}"
        )
    cells = defaultdict[tuple[int, int], list[tuple[float, float]]](list)
    weights = value.weights or [1.0] * len(value.values)
    for i, j, z, weight in zip(x.coded[1], y.coded[1], value.numbers, weights, strict=True):
        if drawable(z) and weight:
            cells[i, j].append((float(z), weight))
    rows = [[_mean(cells.get((i, j), [])) for i in range(sides[0])] for j in range(sides[1])]
    used = sum(map(len, cells.values()))
    notes = [f"a cell with several rows shows their mean {value.name}"] * (used > len(cells))
    if lost := len(weights) - used:
        notes.append(f"not shown: {counted(lost, 'value')} missing, NaN or infinite")
    across, up, shade = options.x_axis(x.name), options.y_axis(y.name), Axis(value.name)
    if is_surface:
        return Panel(Surface(x.levels, y.levels, rows, across, up, shade), notes=notes)
    named = across._replace(names=x.labels), up._replace(names=y.labels)
    return Panel(Grid(rows, *named, shade, of_probabilities=False), notes=notes)


def _mean(weighted: list[tuple[float, float]]) -> float:
    return fsum(z * w for z, w in weighted) / fsum(w for _, w in weighted) if weighted else nan
