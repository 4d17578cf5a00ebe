"""Turns distributions and arrays into frames, without touching the program's random stream."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from math import cosh, exp, fsum, inf, isfinite, log, sinh
from operator import itemgetter

from ppl.distributions.base import Compound, Distribution, Outcomes, Scalar
from ppl.distributions.constraints import entries_of
from ppl.distributions.draws import Draws
from ppl.distributions.listed import Positions
from ppl.distributions.marginal import SampledMarginal
from ppl.errors import Error
from ppl.runtime.rng import Rng
from ppl.runtime.run import ACTIVE
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value, keys_of
from ppl.viz.chart import drawable
from ppl.viz.frame import Column, Frame

DRAWS = 5000
# How far into a value to look for columns.
DEPTH = 4
_MAX_FIELDS = 10_000
_MAX_PARTS = 10
_MAX_COUNTS = 20_000


def frame_of(source: Value, depth: int = DEPTH, draws: int = DRAWS) -> Frame:
    """The source is a distribution, or a tensor or array of equally likely values.

    An empty array or an improper distribution gives no columns.
    """
    if isinstance(source, SampledMarginal):
        columns = _columns_of_draws(source.draws, depth)
        return Frame(columns, source.draws.chains, source.draws.divergent)
    if not isinstance(source, Distribution):
        return Frame(_columns(list(entries_of(source)), None, depth))
    if isinstance(source, Scalar) and not source.proper:
        return Frame([])
    if isinstance(source, Scalar) and (column := _tabulated(source)):
        column.law = source
        return Frame([column])
    if (outcomes := _outcomes(source)) is None:
        rng = _own_rng()
        return Frame(_columns([source.sample(rng) for _ in range(draws)], None, depth))
    possible = [(value, score) for value, score in outcomes if score > -inf]
    return Frame(_columns([v for v, _ in possible], [exp(s) for _, s in possible], depth))


class ChartRandomness:
    """Charts use a fixed seed. Golden tests vary it, to measure the noise in a chart."""

    def __init__(self) -> None:
        self.new_rng: Callable[[], Rng] = lambda: Rng(0)


def _own_rng() -> Rng:
    run = ACTIVE.get(None)
    return (run.part(ChartRandomness) if run else ChartRandomness()).new_rng()


def _columns(values: list[Value], weights: list[float] | None, depth: int) -> list[Column]:
    total = float(len(values)) if weights is None else fsum(weights)
    parts = _parts(values, "", depth) if values else ()
    return [Column(name or "value", part, weights, total) for name, part in parts]


def _columns_of_draws(draws: Draws, depth: int) -> list[Column]:
    """A subclass keeps its draws as columns, and making a value of each would be slow."""
    if type(draws) is not Draws:
        names = [name or "value" for name, _ in _parts([draws.at(0)], "", depth)]
        if names == list(draws.columns):
            return [Column(name, draws.columns[name], None, draws.count) for name in names]
    return _columns(draws.values, None, depth)


def _parts(values: list[Value], path: str, depth: int) -> Iterator[tuple[str, list[Value]]]:
    """Each field or position of the values, by path. Values of unlike shapes stay whole."""
    fields = _fields(values) if depth else {}
    if not fields:
        yield path, values
    for name, part in fields.items():
        yield from _parts(part, f"{path}.{name}" if path else name, depth - 1)


def _fields(values: list[Value]) -> dict[str, list[Value]]:
    kinds = set(map(type, values))
    if all(issubclass(kind, dict) for kind in kinds):
        names = keys_of(values[0])
        with suppress(KeyError):
            if set(map(len, values)) == {len(names)}:
                return {name: list(map(itemgetter(name), values)) for name in names}
        names += sorted(set().union(*values) - set(names))
        if len(names) > 2 * len(values[0]) + 8:
            return {}
        return {name: [value.get(name) for value in values] for name in names}
    if kinds == {Tensor}:
        values = [t.entries if t.shape[1:] in ((), (1,)) else t.array.tolist() for t in values]
    elif kinds != {list}:
        return {}
    if len(set(map(len, values))) > 1 or len(values[0]) > _MAX_FIELDS:
        return {}
    return {str(place): list(map(itemgetter(place), values)) for place in range(len(values[0]))}


def _outcomes(dist: Distribution) -> Outcomes | None:
    """None if there are too many, as the combinations of a compound's parts soon become."""
    if isinstance(dist, Compound) and not dist.continuous:
        value = dist.sample(_own_rng())
        if isinstance(value, Tensor) and len(value.entries) > _MAX_PARTS:
            return None
    try:
        return dist.outcomes()
    except Error:
        return None


def _tabulated(dist: Scalar) -> Column | None:
    """A fine table of a distribution that has too many values to list, free of sampling noise."""
    if isinstance(dist, Positions) or (not dist.continuous and dist.support.high < 40):
        return None
    rng = _own_rng()
    pilot = sorted(dist.draw_coordinate(rng) for _ in range(1000))
    return _of_reals(dist, pilot) if dist.continuous else _of_counts(dist, pilot[0], pilot[-1])


def _of_reals(dist: Scalar, pilot: list[float]) -> Column | None:
    """The points are close in the bulk, and reach far enough for a Cauchy's tails."""
    lower, middle, upper = (pilot[len(pilot) * quarter // 4] for quarter in (1, 2, 3))
    values, scores = [], []
    for step in range(-4800, 4801):
        coordinate = middle + (upper - lower) / 2 * sinh(step / 400)
        value, score = dist.value_at(coordinate), dist.coordinate_density(coordinate)
        if drawable(value) and isfinite(score):
            values.append(value)
            scores.append(score + log(cosh(step / 400)))
    peak = max(scores, default=0.0)
    weights = [exp(score - peak) for score in scores]
    return Column("value", values, weights, fsum(weights)) if values else None


def _of_counts(dist: Scalar, low: float, high: float) -> Column | None:
    """Every count that is likely enough to see."""
    if not high - low < _MAX_COUNTS or high > 2**52:
        return None
    reach = high - low + 3
    values = [float(k) for k in range(int(max(low - reach, 0)), int(high + reach))]
    weights = [exp(dist.checked_density(k)) for k in values]
    visible = max(weights) / 2000
    kept = [place for place, weight in enumerate(weights) if weight >= visible]
    shown = slice(kept[0], kept[-1] + 1)
    return Column("value", values[shown], weights[shown], 1.0)
