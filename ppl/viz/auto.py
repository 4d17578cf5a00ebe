"""Charts of a distribution or of samples, and the choice among them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod

from ppl.distributions.base import Distribution
from ppl.errors import Error
from ppl.viz import joint, univariate
from ppl.viz.chart import Chart, Panel, with_shared_scales
from ppl.viz.frame import Column, Frame, tally
from ppl.viz.labels import counted
from ppl.viz.options import Options
from ppl.viz.posterior import intervals
from ppl.viz.sources import frame_of
from ppl.viz.univariate import Groups

MAX_PANELS = 24
MAX_GROUPS = 32
# Numbers with no more levels than this can stand as categories.
_FEW = 12

OneColumn = Callable[[Groups, Options, str], Panel]


def automatic(frame: Frame, options: Options) -> Chart:
    """WebPPL's choice by the kinds of the columns, and a table or marginals where it has none."""
    columns = frame.columns
    if options.group_by or len(columns) == 1:
        return each_column(frame, options, univariate.automatic)
    if options.facet_by:
        return faceted(
            frame, options, lambda part: automatic(part, options._replace(facet_by=None))
        )
    wide = [c for c in columns if c.numeric and not (c.discrete and len(c.levels) <= _FEW)]
    narrow = frame.without(wide)
    sizes = [len(column.levels) for column in narrow]

    def in_facets(by: Sequence[Column], draw: Callable[[Frame], Chart]) -> Chart:
        return facets(frame, by, draw, conditional=False) if by else draw(frame)

    if not wide and len(columns) == 2 and min(sizes) <= 5:
        x, group = columns if sizes[1] <= 5 else columns[::-1]
        return Chart([univariate.bars(groups_of(frame, x, group), options, group.name)])
    if not wide and len(columns) <= 3 and prod(sizes[2:]) <= _FEW and max(sizes) <= 24:
        return in_facets(columns[2:], lambda part: Chart([joint.heat_map(*pair(part), options)]))
    if len(wide) == 1 and len(narrow) <= 3 and sizes[0] <= _FEW and prod(sizes[1:]) <= _FEW:

        def curves(part: Frame) -> Chart:
            groups = groups_of(part, part.named(wide[0].name), part.named(narrow[0].name))
            return Chart([univariate.automatic(groups, options, narrow[0].name)])

        return in_facets(narrow[1:], curves)
    if len(wide) == 2 and len(narrow) <= 1 and prod(sizes) <= _FEW:
        names = [column.name for column in wide]
        return in_facets(narrow, lambda p: Chart([joint.automatic(*pair(p.only(names)), options)]))
    if all(column.discrete for column in columns) and not (wide and len(tally(columns)) > 200):
        return Chart([univariate.table(columns, options._replace(top=options.top or 40))])
    if len(columns) > MAX_PANELS and all(column.numeric for column in columns):
        return intervals([(column.name, column) for column in columns], options)
    if all(column.numeric for column in columns):
        return Chart([joint.parallel(columns)])
    return each_column(frame, options, univariate.automatic)


def pair(frame: Frame) -> tuple[Column, Column]:
    if len(frame.columns) < 2:
        hint = "return an object or array of two values, such as {x: x, y: y}"
        raise Error("this chart needs pairs, but each value has only one part", hint=hint)
    return frame.columns[0], frame.columns[1]


def groups_of(frame: Frame, column: Column, by: Column | None, conditional: bool = False) -> Groups:
    if by is None:
        return [("", column)]
    return [(name, part.columns[0]) for name, part in Frame([column]).split([by], conditional)]


def divider(frame: Frame, name: str | None, option: str, most: int) -> Column | None:
    """The column that `groupBy` or `facetBy` names."""
    if name is None:
        return None
    column = frame.named(name)
    if len(column.levels) > most:
        count = len(column.levels)
        raise Error(f"{option} needs a field with at most {most} values, but {name} has {count:,}")
    return column


def facets(
    frame: Frame, by: Sequence[Column], draw: Callable[[Frame], Chart], conditional: bool
) -> Chart:
    """A chart of the other columns for each combination of levels, all on the same scales."""
    rest = Frame(frame.without(by) or frame.columns)
    heading = ", ".join(column.name for column in by)
    drawn = [(f"{heading} = {name}", draw(part)) for name, part in rest.split(by, conditional)]
    titled = [
        [p._replace(title=f"{title}: {p.title}" if p.title else title) for p in chart.panels]
        for title, chart in drawn
    ]
    alike = [with_shared_scales(list(panels)) for panels in zip(*titled, strict=False)]
    return Chart([panel for panels in alike for panel in panels], notes=drawn[0][1].notes)


def faceted(frame: Frame, options: Options, draw: Callable[[Frame], Chart]) -> Chart:
    by = divider(frame, options.facet_by, "facetBy", 2 * MAX_PANELS)
    return draw(frame) if by is None else facets(frame, [by], draw, conditional=True)


def each_column(frame: Frame, options: Options, draw: OneColumn) -> Chart:
    """A panel for each column, or for the one that `x` names."""

    def panels(part: Frame) -> Chart:
        group = divider(part, options.group_by, "groupBy", MAX_GROUPS)
        columns = part.only([options.x]).columns if options.x else part.without([group])
        columns, notes = first_few(columns or part.columns, MAX_PANELS)
        legend = group.name if group else ""
        drawn = [draw(groups_of(part, c, group, True), options, legend) for c in columns]
        return Chart(drawn, notes=notes)

    return faceted(frame, options, panels)


def first_few(columns: list[Column], most: int) -> tuple[list[Column], list[str]]:
    more = f"not shown: {counted(len(columns) - most, 'more field')}; choose with {{only: [...]}}"
    return columns[:most], [more] if len(columns) > most else []


def overview(dist: Distribution) -> Chart:
    """The most that a few lines can say."""
    if not getattr(dist, "proper", True):
        return Chart([Panel(None, notes=["an improper distribution, which has no shape to draw"])])
    frame, options = frame_of(dist, draws=2000), Options(top=10)
    columns = frame.columns
    if len(columns) == 1:
        groups = [("", columns[0])]
        if columns[0].discrete:
            return Chart([univariate.bars(groups, options, most=12)])
        return Chart([univariate.automatic(groups, options._replace(x_label=""))])
    if all(column.discrete for column in columns):
        return Chart([univariate.table(frame_of(dist, 1, 2000).columns, options)])
    shown, notes = [c for c in columns if c.numeric], []
    if others := [c.name for c in columns if c not in shown[:12]]:
        notes = [f"not shown: {', '.join(others)}"]
    chart = intervals([(c.name, c) for c in shown[:12]], options._replace(x_label=""), means=True)
    return chart._replace(notes=notes)
