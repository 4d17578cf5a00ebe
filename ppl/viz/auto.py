"""The choice of a chart for a distribution or for samples."""

from __future__ import annotations

from collections.abc import Callable
from math import prod

from ppl.distributions.base import Distribution
from ppl.viz import joint, univariate
from ppl.viz.chart import Chart, Panel, message
from ppl.viz.frame import Column, Frame, tally
from ppl.viz.layout import Groups, divider, faceted, facets, first_few, groups_of, pair
from ppl.viz.options import Options
from ppl.viz.posterior import intervals
from ppl.viz.sources import frame_of

MAX_PANELS = 24
# Numbers with no more levels than this can stand as categories.
_FEW = 12


def automatic(frame: Frame, options: Options) -> Chart:
    if options.group_by is not None:
        return each_column(frame, options)
    return faceted(frame, options, lambda part: _by_kinds(part, options._replace(facet_by=None)))


def _by_kinds(frame: Frame, options: Options) -> Chart:
    """A chart that suits the kinds of the columns, or else a table or each one's marginal."""
    columns = frame.columns
    if len(columns) == 1:
        return each_column(frame, options)
    wide = [c for c in columns if c.numeric and not (c.discrete and len(c.levels) <= _FEW)]
    narrow = frame.without(wide)
    sizes = [len(column.levels) for column in narrow[:4]]

    def curves(part: Frame) -> Chart:
        groups = groups_of(part.named(wide[0].name), part.named(narrow[0].name))
        return Chart([univariate.automatic(groups, options, narrow[0].name)])

    if not wide and len(columns) == 2 and min(sizes) <= 5:
        x, group = columns if sizes[1] <= 5 else columns[::-1]
        return Chart([univariate.bars(groups_of(x, group), options, group.name)])
    if not wide and len(columns) <= 3 and prod(sizes[2:]) <= _FEW and max(sizes) <= joint.MAX_SIDE:
        return facets(frame, columns[2:], lambda part: each_pair(part, options, joint.heat_map))
    if len(wide) == 1 and len(narrow) <= 3 and sizes[0] <= _FEW and prod(sizes[1:]) <= _FEW:
        return facets(frame, narrow[1:], curves)
    if len(wide) == 2 and len(narrow) <= 1 and prod(sizes) <= _FEW:
        return facets(frame, narrow, lambda part: each_pair(part, options, joint.automatic))
    if all(column.discrete for column in columns) and not (wide and len(tally(columns)) > 200):
        return Chart([univariate.table(columns, options._replace(top=options.top or 40))])
    if not all(column.numeric for column in columns):
        return each_column(frame, options)
    if len(columns) > _FEW:
        return intervals([(column.name, column) for column in columns], options)
    return Chart([joint.parallel(columns)])


def each_column(
    frame: Frame,
    options: Options,
    draw: Callable[[Groups, Options, str], Panel] = univariate.automatic,
) -> Chart:
    """A panel for each column, or for the one that `x` names."""

    def panels(part: Frame) -> Chart:
        group = divider(part, options.group_by, "groupBy")
        columns = part.without([group]) if options.x is None else part.only([options.x]).columns
        columns, notes = first_few(columns or part.columns, MAX_PANELS)
        legend = group.name if group else ""
        drawn = [draw(groups_of(c, group, conditional=True), options, legend) for c in columns]
        return Chart(drawn, notes=notes)

    return faceted(frame, options, panels)


def each_pair(
    frame: Frame, options: Options, draw: Callable[[Column, Column, Options], Panel]
) -> Chart:
    """A panel of x against y, in each facet."""
    return faceted(frame, options, lambda part: Chart([draw(*pair(part, options), options)]))


def overview(dist: Distribution) -> Chart:
    """A chart that sums up any distribution in a few lines of text."""
    columns, options = frame_of(dist, draws=2000).columns, Options(top=10)
    if not columns:
        return message(f"{dist} is improper, so it has no shape to draw")
    if len(columns) == 1 and columns[0].discrete:
        return Chart([univariate.bars([("", columns[0])], options, most=12)])
    if len(columns) == 1:
        name = "" if columns[0].name == "value" else None
        return Chart([univariate.automatic([("", columns[0])], options._replace(x_label=name))])
    if all(column.discrete for column in columns):
        fields = frame_of(dist, depth=int(len(columns) <= _FEW), draws=2000).columns
        return Chart([univariate.table(fields, options)])
    shown = [(c.name, c) for c in columns if c.numeric or c.truths][:_FEW]
    others = [c.name for c in columns if (c.name, c) not in shown]
    chart = intervals(shown, options._replace(x_label=""), means=True)
    return chart._replace(notes=[f"not shown: {', '.join(others)}"] if others else [])
