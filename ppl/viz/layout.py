"""Dividing a frame among curves and panels."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ppl.errors import Error
from ppl.viz.chart import Chart, with_shared_scales
from ppl.viz.frame import Column, Frame
from ppl.viz.labels import counted
from ppl.viz.options import Options

MAX_FACETS = 48
MAX_GROUPS = 32

# The same column in each group of rows, under the group's name.
Groups = Sequence[tuple[str, Column]]
Draw = Callable[[Frame], Chart]


def pair(frame: Frame, options: Options) -> tuple[Column, Column]:
    """The columns for x and y: those that the options name, or else the first two."""
    x, y = (None if name is None else frame.named(name) for name in (options.x, options.y))
    spare = frame.without([x, y])
    ungrouped = [column for column in spare if column.name != options.group_by]
    wanted = (x is None) + (y is None)
    if len(spare) < wanted:
        hint = "make each value an object or array of two, such as {x: x, y: y}"
        raise Error("this chart needs pairs, but each value has only one part", hint=hint)
    others = iter(ungrouped if len(ungrouped) >= wanted else spare)
    return x or next(others), y or next(others)


def first_few(columns: list[Column], most: int) -> tuple[list[Column], list[str]]:
    more = f"not shown: {counted(len(columns) - most, 'more field')}; choose with {{only: [...]}}"
    return columns[:most], [more] if len(columns) > most else []


def divider(frame: Frame, name: str | None, option: str, most: int = MAX_GROUPS) -> Column | None:
    """The column that `groupBy` or `facetBy` names."""
    if name is None:
        return None
    column = frame.named(name)
    if (count := len(column.levels)) > most:
        raise Error(f"{option} needs a field with at most {most} values, but {name} has {count:,}")
    return column


def groups_of(column: Column, by: Column | None, conditional: bool = False) -> Groups:
    if by is None:
        return [("", column)]
    return [(name, part.columns[0]) for name, part in Frame([column]).split([by], conditional)]


def facets(frame: Frame, by: Sequence[Column], draw: Draw, conditional: bool = False) -> Chart:
    """A chart of the other columns for each combination of levels, all on the same scales."""
    if not by:
        return draw(frame)
    rest = Frame(frame.without(by) or frame.columns)
    heading = ", ".join(column.name for column in by)
    drawn = [(f"{heading} = {name}", draw(part)) for name, part in rest.split(by, conditional)]
    titled = [[panel._replace(title=title) for panel in chart.panels] for title, chart in drawn]
    alike = [with_shared_scales(list(panels)) for panels in zip(*titled, strict=False)]
    return Chart([panel for panels in alike for panel in panels], notes=drawn[0][1].notes)


def faceted(frame: Frame, options: Options, draw: Draw) -> Chart:
    """Facets as the options ask, each a distribution of its own."""
    by = divider(frame, options.facet_by, "facetBy", MAX_FACETS)
    return facets(frame, [by] if by else [], draw, conditional=True)
