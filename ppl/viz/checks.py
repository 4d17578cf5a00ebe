"""A predictive check: the real data against the model's replicas of it."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise

import numpy as np

from ppl.analysis.predictive import Predictive, Statistic
from ppl.distributions.draws import evenly
from ppl.errors import Error
from ppl.viz import smoothing, univariate
from ppl.viz.chart import Axis, Bars, Chart, Layer, Panel, Plot, Series, drawable, extent
from ppl.viz.frame import Column, Values
from ppl.viz.labels import significant
from ppl.viz.options import Options

_CURVES = 40
_FEW = 12


def predictive_check(check: Predictive, options: Options) -> Chart:
    names = list(check.statistics) if options.only is None else options.only
    for name in set(names) - check.statistics.keys():
        hint = f"its statistics are {', '.join(check.statistics) or 'none'}"
        raise Error(f"this check has no statistic named {name!r}", hint=hint)
    statistics = [_statistic(name, check.statistics[name]) for name in names]
    return Chart([_data(check, options)._replace(title=f"{check.label} predictive"), *statistics])


def _column(values: Values) -> Column:
    return Column("observation", values, None, len(values))


def _data(check: Predictive, options: Options) -> Panel:
    table = check.replicas[evenly(len(check.replicas), _CURVES)]
    observed, everything = _column(check.observed), np.ravel(table)
    if not observed.numeric or (observed.whole and len(np.unique(everything)) <= _FEW):
        return _frequencies(check, options)
    replicas = [_column(row) for row in table.astype(float)]
    pooled = _column(everything.astype(float))
    ends = [*observed.ascending[0][:1], *observed.ascending[0][-1:], *pooled.window()]
    span = options.x_bounds or extent(ends)
    counts = observed.whole and pooled.whole and span[1] - span[0] < 2**50

    def curve(column: Column) -> tuple[list[float], list[float]]:
        if not counts:
            return smoothing.density(column, span, cells=150)
        edges = univariate.whole_edges(span, options.num_bins or 20)
        middles = [(low + high) / 2 for low, high in pairwise(edges)]
        return middles, smoothing.binned(column, edges).tolist()

    layers = [Layer("line", *curve(replica), "replicas", "faint") for replica in replicas]
    layers.append(Layer("line", *curve(observed), "observed", "strong"))
    y = options.y_axis("share of the data" if counts else "density")
    notes = univariate.left_out([("", pooled)], span)
    return Panel(Plot(layers, options.x_axis("observation"), y), notes=notes)


def _frequencies(check: Predictive, options: Options) -> Panel:
    """For few or unordered values: the share of each in the data, and on average in a replica."""
    size = len(check.observed)
    rows = evenly(len(check.replicas), max(1, 200_000 // size))
    replicated = [x for row in rows for x in check.replicas[row].tolist()]
    if check.replicas.dtype != object and _column(check.observed).truths:
        replicated = [x > 0.5 for x in replicated]
    both = _column([*check.observed, *replicated])
    codes = np.asarray(both.coded[1]).tolist()
    kept = sorted(code for code, _ in Counter(codes).most_common(univariate.MAX_BARS))
    series = []
    for name, part in (("observed", codes[:size]), ("replicas", codes[size:])):
        counts = Counter(part)
        series.append(Series(name, [counts[code] / len(part) for code in kept]))
    x = options.x_axis("observation")._replace(names=[both.label(code) for code in kept])
    notes = [f"showing the commonest {len(kept)} values"] if len(kept) < len(both.levels) else []
    y = options.y_axis("share of the data")
    return Panel(Bars(series, x, y, ordered=both.on_a_line, tones=("strong", "faint")), notes=notes)


def _statistic(name: str, statistic: Statistic) -> Panel:
    column, observed = _column(statistic.replicated), statistic.observed
    low, high = column.window()
    if column.whole and high - low < 2**50:
        edges = univariate.whole_edges((low, high), 30)
    else:
        edges = np.linspace(low, high, 31).tolist()
    series = Series("replicas", smoothing.binned(column, edges).tolist())
    layers = [univariate.steps(list(pairwise(edges)), series)._replace(tone="faint")]
    if drawable(observed):
        layers.append(Layer("rule", [observed], [], "observed", "strong"))
    notes = [f"observed {significant(observed, 4)}, p = {statistic.p:.2f}".replace("nan", "NaN")]
    notes += univariate.left_out([("", column)], (low, high))
    return Panel(Plot(layers, Axis(name), Axis("probability")), notes=notes)
