"""Charts."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from ppl.distributions.base import Distribution
from ppl.errors import Error
from ppl.library.registry import builtin
from ppl.library.webppl.viz.reading import (
    named_sources,
    read_frame,
    read_options,
    read_points,
    rows_of_matrix,
)
from ppl.runtime.printing import show
from ppl.runtime.run import current
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value, describe, keys_of, mismatch, require_object
from ppl.viz import auto, heat, joint, posterior, render_text, series, univariate
from ppl.viz.chart import Chart, message
from ppl.viz.frame import Frame
from ppl.viz.layout import faceted
from ppl.viz.options import Options
from ppl.viz.sources import DEPTH

Builder = Callable[[Frame, Options], Chart]
_RESOLUTION = 60
_MOST_EFFECTS = 12


def _show(chart: Chart, options: Options) -> None:
    run = current()
    run.effect("draws a chart")
    titled = chart._replace(title=options.title)
    run.console.draw(titled, lambda: render_text(titled))


def _built(build: Builder, frame: Frame, options: Options) -> Chart:
    return build(frame, options) if frame.columns else message("there is nothing to chart")


def _chart(who: str, source: Value, given: Value, build: Builder, depth: int = DEPTH) -> None:
    """One chart of a distribution or array, or a titled one for each of several."""
    options = read_options(who, given)
    for title, part in named_sources(source) or [(options.title, source)]:
        frame = read_frame(who, part, options, depth if options.destructure else 0)
        _show(_built(build, frame, options), options._replace(title=title))


@builtin("viz", "viz.auto")
def automatic(dist: Value, options: Value) -> None:
    """Charts a distribution, or an array of samples, in a way that suits its values.

    Every chart takes the options `title`, `xLabel`, `yLabel`, `xBounds`, `yBounds`, `only` (the
    fields to show) and `facetBy` (a field to make a panel for each value of).
    """
    if hasattr(dist, "replicas"):
        return predictive_check(dist, options)
    return _chart("viz", dist, options, auto.automatic)


@builtin("vizPrint", "viz.print")
def viz_print(value: Value) -> None:
    """Charts a distribution, or each in an object under its key. Anything else is printed."""
    parts = [(name, value[name]) for name in keys_of(value)] if isinstance(value, dict) else []
    if not any(isinstance(part, Distribution) for _, part in parts):
        parts = [("", value)]
    for title, part in parts:
        if isinstance(part, Distribution):
            automatic(part, {"title": title})
        else:
            current().effect("prints")
            current().console.write(show(f"{title}: {show(part)}" if title else part))


@builtin("viz.table")
def table(dist: Value, options: Value) -> None:
    """A table of values, likeliest first, with a column for each field.

    `top` is the most rows (200), `log` shows log probabilities, and `destructure: false` keeps
    each value whole.
    """

    def build(frame: Frame, options: Options) -> Chart:
        return faceted(
            frame, options, lambda part: Chart([univariate.table(part.columns, options)])
        )

    _chart("viz.table", dist, options, build, depth=1)


@builtin("viz.marginals")
def marginals(dist: Value, options: Value) -> None:
    """A chart for each field of the values. `groupBy` names a field to compare across."""
    _chart("viz.marginals", dist, options, auto.each_column)


@builtin("viz.density")
def density(dist: Value, options: Value) -> None:
    """A smooth density, which stays within the values' range or within `bounds: [low, high]`."""
    _chart("viz.density", dist, options, partial(auto.each_column, draw=univariate.density))


@builtin("viz.hist")
def histogram(dist: Value, options: Value) -> None:
    """A histogram with `numBins` bins (12), or a bar for each value if there are few."""
    _chart("viz.hist", dist, options, partial(auto.each_column, draw=univariate.histogram))


@builtin("viz.heatMap")
def heat_map(dist: Value, options: Value) -> None:
    """The probability of pairs, as shades. Real numbers go into `numBins` bins each way.

    For a matrix, or for rows such as `{x, y, v}` that fill a grid, the shades are the values. The
    option `value` names the field to shade by, and takes the mean of rows that share a cell.
    """
    if isinstance(dist, Tensor) and len(dist.shape) == 2:
        dist = rows_of_matrix(dist)
    _chart("viz.heatMap", dist, options, partial(heat.chart, are_rows=type(dist) is list))


def _points(mark: str, first: Value, second: Value, third: Value) -> None:
    who = f"viz.{mark}"
    if isinstance(first, Distribution):
        return _chart(who, first, second, auto.automatic)
    frame, options = read_points(who, first, second, third)
    return _show(_built(partial(series.chart, mark), frame, options), options)


@builtin("viz.bar")
def bar(xs: Value, ys: Value, options: Value) -> None:
    """A bar of length y for each x. It takes rows and intervals, as `viz.line` does."""
    _points("bar", xs, ys, options)


@builtin("viz.line")
def line(xs: Value, ys: Value, options: Value) -> None:
    """A line through points, in order of x.

    It also takes (rows, options), where each row is an object. Their first two fields are x and
    y, unless the options `x` and `y` name others, and `groupBy` names a field to colour by.

    `low` and `high`, or `error` for each side, give y a band: each is a field, or an array. A y
    that is a distribution is drawn as its mean, within its central 95%. `points` names a group,
    such as the data, to draw as points with error bars.
    """
    _points("line", xs, ys, options)


@builtin("viz.scatter")
def scatter(xs: Value, ys: Value, options: Value) -> None:
    """A dot for each point. It takes rows and intervals as `viz.line` does, and x may have them."""
    _points("scatter", xs, ys, options)


@builtin("viz.trace")
def trace(posterior_: Value, options: Value) -> None:
    """The draws of each field in order, with a line for each chain."""
    _chart("viz.trace", posterior_, options, posterior.trace)


@builtin("viz.pairs")
def pairs(posterior_: Value, options: Value) -> None:
    """A scatter for each pair of numeric fields, with the draws that diverged marked."""
    _chart("viz.pairs", posterior_, options, posterior.pairs)


def _intervals(who: str, source: Value, given: Value, boxes: bool) -> None:
    options = read_options(who, given)

    if sources := named_sources(source):
        groups = [
            (title if column.name == "value" else f"{title}.{column.name}", column)
            for title, part in sources
            for column in read_frame(who, part, options).columns
            if column.numeric
        ]
        chart = posterior.intervals(groups, options, boxes)
    else:
        build = partial(posterior.intervals_by_group, boxes=boxes)
        chart = _built(build, read_frame(who, source, options), options)
    _show(chart, options)


@builtin("viz.forest")
def forest(dist: Value, options: Value) -> None:
    """The median of each numeric field, with its 50% and 95% intervals.

    It also takes an object or array of distributions, and gives each a row.
    """
    _intervals("viz.forest", dist, options, boxes=False)


@builtin("viz.box")
def box(data: Value, options: Value) -> None:
    """A box plot of each numeric field, or of the field `x`, for each value of `groupBy`.

    It also takes an object of arrays or distributions, and gives each a box.
    """
    _intervals("viz.box", data, options, boxes=True)


@builtin("viz.ppc")
def predictive_check(check: Value, options: Value) -> None:
    """The data beside its replicas, and each statistic's observed value among its replicated ones.

    `check` is the result of `posteriorPredictive` or `priorPredictive`.
    """
    from ppl.viz import checks

    if not isinstance(check, checks.Predictive):
        hint = "viz.ppc(posteriorPredictive(posterior))"
        raise mismatch("viz.ppc", "a predictive check", check, hint)
    settings = read_options("viz.ppc", options)
    _show(checks.predictive_check(check, settings), settings)


@builtin("viz.effects")
def effects(fit: Value, predictor: Value, options: Value) -> None:
    """A regression's expected response against a predictor, with its 95% band and the data.

    `'x:f'` draws a curve for each level of f, and with no predictor each gets a panel. Other
    numbers are at their means and other factors at their baselines, unless `at` has values for
    them, as in `{at: {age: 30}}`. `parameter: 'sigma'` shows that in place of the response.
    """
    from ppl.analysis.regression.effects import effect
    from ppl.inference.options import Options as Choices
    from ppl.library.additions.regression import require_fit
    from ppl.viz.effects import chart

    regression = require_fit(fit, "viz.effects").regression
    if isinstance(predictor, dict) and options is None:
        predictor, options = None, predictor
    given = dict(require_object({} if options is None else options, "viz.effects"))
    at = require_object(given.pop("at", {}), "at")
    if (parameter := given.pop("parameter", None)) is not None:
        asked = Choices("viz.effects", {"parameter": parameter}, ["parameter"])
        asked.choice("parameter", "", regression.parameter_names)
    known = regression.predictor_columns()
    wanted = known[:_MOST_EFFECTS] if predictor is None else predictor
    wanted = wanted if type(wanted) is list else [wanted]
    if not all(type(name) is str for name in wanted):
        raise mismatch("viz.effects", "a predictor's name", predictor)
    if not wanted:
        raise Error("viz.effects needs a fit that has a population-level predictor")
    settings = read_options("viz.effects", given)
    terms = [[name] if name in known else re.split(r"\s*[:*]\s*", name) for name in wanted]
    drawn = chart(
        [effect(fit, term, at, parameter) for term in terms], regression.response.levels, settings
    )
    if predictor is None and len(known) > len(wanted):
        drawn = drawn._replace(
            notes=[*drawn.notes, f"not shown: {', '.join(known[len(wanted) :])}"]
        )
    _show(drawn, settings)


def _grid(options: Options) -> tuple[list[float], list[float]]:
    if options.x_bounds is None or options.y_bounds is None:
        hint = "viz.contour(f, {xBounds: [-1, 1], yBounds: [0, 2]})"
        raise Error("viz.contour needs xBounds and yBounds to chart a function", hint=hint)
    last = (options.resolution or _RESOLUTION) - 1
    xs, ys = (
        [low + (high - low) * i / last for i in range(last + 1)]
        for low, high in (options.x_bounds, options.y_bounds)
    )
    return xs, ys


@builtin("$contourPoints")
def contour_points(options: Value) -> list[list[float]]:
    xs, ys = _grid(read_options("viz.contour", options))
    return [[x, y] for y in ys for x in xs]


@builtin("$contour")
def contour(source: Value, given: Value, heights: Value) -> None:
    if heights is None:
        return _chart("viz.contour", source, given, _contours_of_rows)
    options = read_options("viz.contour", given)
    for height in heights:
        if not isinstance(height, float | bool):
            raise Error(
                f"viz.contour needs a function that gives numbers, but got {describe(height)}"
            )
    xs, ys = _grid(options)
    rows = [list(map(float, heights[j : j + len(xs)])) for j in range(0, len(heights), len(xs))]
    return _show(Chart([joint.contours(xs, ys, rows, options)]), options)


def _contours_of_rows(frame: Frame, options: Options) -> Chart:
    return faceted(frame, options, lambda part: Chart([joint.of_grid_or_draws(part, options)]))
