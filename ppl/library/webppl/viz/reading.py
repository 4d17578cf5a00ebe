"""Reads what a program passes to `viz`."""

from __future__ import annotations

import re
from math import nan

from ppl.distributions.base import Distribution
from ppl.distributions.constraints import entries_of
from ppl.errors import Error, suggestion
from ppl.runtime.run import current
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value, describe, keys_of, mismatch, to_string, truth
from ppl.viz.chart import Range, drawable, extent
from ppl.viz.frame import Column, Frame
from ppl.viz.options import Options
from ppl.viz.series import ENDS
from ppl.viz.sources import DEPTH, DRAWS, frame_of

_TEXTS = {
    "title": "title",
    "xLabel": "x_label",
    "yLabel": "y_label",
    "x": "x",
    "y": "y",
    "value": "value",
    "low": "low",
    "high": "high",
    "error": "error",
    "points": "points",
    "groupBy": "group_by",
    "facetBy": "facet_by",
}
_BOUNDS = {"bounds": "x_bounds", "xBounds": "x_bounds", "yBounds": "y_bounds"}
# The options that are counts, each with its least and greatest value.
_COUNTS = {
    "numBins": ("num_bins", 1, 10_000),
    "top": ("top", 1, 1_000_000),
    "samples": ("samples", 1, 1_000_000),
    "resolution": ("resolution", 2, 500),
}
_INTERVALS = ("low", "high", "error")
_FLAGS = ("log", "destructure")
# These mean something only on WebPPL's web pages.
_IGNORED = ("width", "height", "fileName", "strokeWidth")
_FIXED = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[-+][0-9]+)?")


def read_options(who: str, given: Value) -> Options:
    """An unknown option only warns, since WebPPL ignores it."""
    # xs.map(viz) passes each position as well.
    if given is None or type(given) is float:
        return Options()
    if type(given) is str:
        given = {"title": given}
    if not isinstance(given, dict):
        raise mismatch(who, "an object of options", given)
    fields: dict[str, Value] = {}
    for name, value in given.items():
        if value is None or name in _IGNORED or (name in _BOUNDS and value == "auto"):
            continue
        if name in _TEXTS:
            fields[_TEXTS[name]] = to_string(value)
        elif name in _BOUNDS:
            fields[_BOUNDS[name]] = _bounds(who, name, value)
        elif name in _COUNTS:
            field, least, most = _COUNTS[name]
            if type(value) is not float or not least <= value <= most:
                wanted = f"a number from {least} to {most:,}"
                raise Error(f"{who} needs {name} to be {wanted}, but got {describe(value)}")
            fields[field] = int(value)
        elif name in _FLAGS:
            fields[name] = bool(truth(value))
        elif name == "only":
            fields[name] = [to_string(x) for x in (value if type(value) is list else [value])]
        else:
            hint = suggestion(name, [*_TEXTS, *_BOUNDS, *_COUNTS, *_FLAGS, "only"])
            current().warn(f"{who} has no option {name}{f'; {hint}' if hint else ''}")
    return Options(**fields)


def _bounds(who: str, name: str, value: Value) -> Range:
    match value:
        case [float(low), float(high)] if drawable(low) and drawable(high) and low < high:
            return extent(value)
    shown = f"[{to_string(value)[:60]}]" if type(value) is list else describe(value)
    raise Error(f"{who} needs {name} to be [low, high], finite and in order, but got {shown}")


def is_source(value: Value) -> bool:
    return isinstance(value, Distribution | list | Tensor)


def read_frame(who: str, source: Value, options: Options, depth: int = DEPTH) -> Frame:
    if not is_source(source):
        hint = "Infer(model) gives a model's distribution" if callable(source) else None
        raise mismatch(who, "a distribution or an array", source, hint)
    frame = frame_of(source, depth, options.samples or DRAWS)
    if not (options.only and frame.columns):
        return frame
    dividers = [name for name in (options.group_by, options.facet_by) if name is not None]
    return frame.only([*options.only, *dividers], classes=True)


def named_sources(value: Value) -> list[tuple[str, Value]]:
    """The parts of an object of distributions or arrays, or of an array of distributions."""
    if isinstance(value, dict) and all(map(is_source, value.values())):
        return [(name, value[name]) for name in keys_of(value)]
    if type(value) is list and all(isinstance(item, Distribution) for item in value):
        return [(str(place), item) for place, item in enumerate(value)]
    return []


def read_points(who: str, first: Value, second: Value, third: Value) -> tuple[Frame, Options]:
    """Either (xs, ys, options) or (rows, options). A lone array of numbers is its own ys."""
    if not isinstance(second, list | Tensor):
        options, extra = _options_and_intervals(who, second)
        if isinstance(first, dict):
            first = [{"x": name, "y": first[name]} for name in keys_of(first)]
        frame = read_frame(who, first, options, depth=1)
        if len(frame.columns) == 1 and not isinstance(first, Distribution):
            count = len(frame.columns[0].values)
            places = Column("index", [float(i) for i in range(count)], None, count)
            frame = Frame([places, *frame.columns])
        return _finished(who, list(map(_with_numbers, frame.columns)), extra), options
    if not isinstance(first, list | Tensor):
        raise mismatch(who, "an array of xs", first)
    xs, ys = (list(entries_of(array)) for array in (first, second))
    if len(xs) != len(ys):
        current().warn(f"{who} got {len(xs)} xs and {len(ys)} ys, and leaves out the extra ones")
        xs, ys = xs[: len(ys)], ys[: len(xs)]
    columns = [Column("x", xs, None, len(xs)), _with_numbers(Column("y", ys, None, len(ys)))]
    options, extra = _options_and_intervals(who, third)
    return _finished(who, columns if xs else [], extra), options


def _options_and_intervals(who: str, given: Value) -> tuple[Options, dict[str, Value]]:
    """An interval may be given as numbers, in place of a field's name. They become a field."""
    named = given if isinstance(given, dict) else {}
    extra = {k: x for k in _INTERVALS if isinstance(x := named.get(k), list | Tensor | float)}
    options = read_options(who, named | {k: f"the option {k}" for k in extra} if extra else given)
    return options, extra


def _finished(who: str, columns: list[Column], extra: dict[str, Value]) -> Frame:
    """Adds the intervals that were given as numbers, and those of columns of distributions."""
    frame = Frame([part for column in columns for part in _with_intervals(who, column)])
    for name, given in extra.items() if columns else ():
        count = len(columns[0].values)
        values = [given] * count if type(given) is float else list(entries_of(given))
        if len(values) != count:
            raise Error(f"{who} has {count:,} points, but {name} has {len(values):,} numbers")
        frame.columns.append(Column(f"the option {name}", values, None, count))
    return frame


def _with_intervals(who: str, column: Column) -> list[Column]:
    """Turns a column of distributions into their means and the ends of their 95% intervals."""
    cells = column.values
    if column.numeric or not any(isinstance(cell, Distribution) for cell in cells):
        return [column]
    figures = [_figures(who, x) if isinstance(x, Distribution) else (x, nan, nan) for x in cells]
    return [
        Column(column.name + end, list(values), column.weights, column.total)
        for end, values in zip(("", *ENDS), zip(*figures, strict=True), strict=True)
    ]


def _figures(who: str, dist: Distribution) -> tuple[float, ...]:
    columns = frame_of(dist).columns
    if len(columns) != 1 or not (columns[0].numeric or columns[0].truths):
        hint = "marginalize(d, x => x.field) picks out a number"
        raise Error(f"{who} can draw only a distribution of one number as an interval", hint=hint)
    return columns[0].mean(), *columns[0].quantiles([0.025, 0.975])


def rows_of_matrix(matrix: Tensor) -> list[Value]:
    return [
        {"column": float(j), "row": float(i), "value": value}
        for i, row in enumerate(matrix.array.tolist())
        for j, value in enumerate(row)
    ]


def _with_numbers(column: Column) -> Column:
    """Programs often round with toFixed, which makes strings. Names such as '007' stay names."""
    texts = column.values
    if column.numeric or not all(type(x) is str and _FIXED.fullmatch(x) for x in texts):
        return column
    numbers = list(map(float, texts))
    # Keep the text if different labels, such as '1.1' and '1.10', would become one number.
    if len(set(map(repr, numbers))) < len(set(texts)):
        return column
    return Column(column.name, numbers, column.weights, column.total)
