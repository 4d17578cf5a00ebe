"""An answer as a few figures, which are the same whatever method computed it.

Every figure of a distribution is a probability. Unlike a mean's, its noise is bounded, so one rule
says how many draws are too few.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from heapq import nlargest
from itertools import combinations
from math import exp, fsum
from typing import NamedTuple

from ppl.distributions.base import Distribution
from ppl.distributions.draws import evenly
from ppl.distributions.marginal import SampledMarginal
from ppl.distributions.ordered import Ordered
from ppl.runtime.printing import to_json_text
from ppl.runtime.run import current
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import DECIMAL, Value, check_depth, describe, keys_of
from ppl.testing import tables
from ppl.testing.tables import Plain

_DRAWS = 20_000
# For a wide value, fewer draws are read: about this many numbers in all.
_NUMBERS = 200_000
_GRID = 500
_MOST_OUTCOMES = 100
# A field with more distinct numbers than these is compared by its CDF alone.
_FEW_FRACTIONS, _FEW_INTEGERS = 20, 60
_SHARES = (0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98)
_LONGEST_TEXT = 10_000


class Figure(NamedTuple):
    """`kind` is 'number', 'text', 'probability', or 'cdf' for one that is interpolated."""

    kind: str
    value: float | str


# Each figure, by a name that a teacher can read.
Reading = dict[str, Figure]


class Probe(NamedTuple):
    """What to ask of a distribution. The path '' stands for its whole value."""

    outcomes: dict[str, list[str]]
    # Places on the CDF of a field: one with few values, and one with many.
    steps: dict[str, list[float]]
    cuts: dict[str, list[float]]


class _Table:
    def __init__(self, dist: Distribution) -> None:
        self.rows = [(_plain(value), weight) for value, weight in _weighted_values(dist) if weight]
        self.fields = [dict(tables.leaves(value)) for value, _ in self.rows]
        self.weights = [weight for _, weight in self.rows]

    def chances(self, path: str) -> dict[str, float]:
        found = defaultdict[str, float](float)
        for (value, weight), fields in zip(self.rows, self.fields, strict=True):
            found[tables.label(fields.get(path) if path else value)] += weight
        return found

    def column(self, path: str) -> list[float]:
        """NaN where the field is no number."""
        values = (fields.get(path) for fields in self.fields)
        return [x if type(x) is float else float("nan") for x in values]

    def points(self, path: str) -> tables.Weighted:
        return tables.merged(zip(self.column(path), self.weights, strict=True))

    def chance(self, holds: Iterator[bool]) -> float:
        return fsum(weight for weight, does in zip(self.weights, holds, strict=True) if does)


def _weighted_values(dist: Distribution) -> list[tuple[Value, float]]:
    if isinstance(dist, SampledMarginal):
        width = len([*tables.leaves(_plain(dist.draws.at(0)))])
        places = evenly(dist.draws.count, max(2000, min(_DRAWS, _NUMBERS // width)))
        return [(dist.draws.at(place), 1 / len(places)) for place in places]
    if isinstance(dist, Ordered) and dist.has_tails and dist.continuous:
        return [(dist.quantile((i + 0.5) / _GRID), 1 / _GRID) for i in range(_GRID)]
    is_count = isinstance(dist, Ordered) and dist.has_tails and dist.outcomes() is None
    outcomes = dist.likely_counts() if isinstance(dist, Ordered) and is_count else dist.outcomes()
    if outcomes is not None:
        return [(value, exp(score)) for value, score in outcomes]
    return [(dist.sample(current().rng), 1 / _DRAWS) for _ in range(_DRAWS)]


def _plain(value: Value, depth: int = 0) -> Plain:
    if isinstance(value, float | bool | str):
        return value
    check_depth(depth)
    if isinstance(value, dict):
        return {key: _plain(part, depth + 1) for key, part in value.items()}
    if isinstance(value, list | Tensor):
        return [_plain(part, depth + 1) for part in _items(value)]
    return tables.parse(to_json_text(value))


def _items(value: list[Value] | Tensor) -> list[Value]:
    """A vector counts as an array, and a matrix as an array of rows."""
    if isinstance(value, list):
        return value
    return list(value.entries) if value.shape[1:] in ((), (1,)) else value.array.tolist()


def _parts(value: Value, path: str = "", depth: int = 0) -> Iterator[tuple[str, Value]]:
    """The numbers, text and distributions in an answer."""
    check_depth(depth)
    if isinstance(value, dict) and value:
        for key in keys_of(value):
            yield from _parts(value[key], f"{path}.{key}" if path else key, depth + 1)
    elif isinstance(value, list | Tensor) and _items(value):
        for place, item in enumerate(_items(value)):
            yield from _parts(item, f"{path}[{place}]", depth + 1)
    else:
        yield path, value


def probes_of(answer: Value) -> dict[str, Probe | None]:
    """Each part of the key's answer, with a probe if it is a distribution."""
    return {
        path: _probe(_Table(part)) if isinstance(part, Distribution) else None
        for path, part in _parts(answer)
    }


def _probe(table: _Table) -> Probe:
    probe = Probe({}, {}, {})
    paths = dict.fromkeys(path for fields in table.fields for path in fields)
    for path in paths:
        points = table.points(path)
        few = _FEW_INTEGERS if all(x.is_integer() for x, _ in points) else _FEW_FRACTIONS
        if len(points) > few:
            probe.cuts[path] = sorted({*tables.quantiles(points, _SHARES)})
            continue
        probe.outcomes[path] = _likeliest(table.chances(path))
        if len(points) > 3:
            probe.steps[path] = [x for x, _ in points[1:-2]]
    if not probe.cuts:
        probe.outcomes[""] = _likeliest(table.chances(""))
    return probe


def _likeliest(chances: dict[str, float]) -> list[str]:
    return nlargest(_MOST_OUTCOMES, chances, key=chances.__getitem__)


def read(answer: Value, probes: dict[str, Probe | None]) -> Reading | str:
    """The figures of an answer, or else how its form differs from the key's."""
    reading: Reading = {}
    seen = set()
    for path, part in _parts(answer):
        if path not in probes or isinstance(part, Distribution) != (probes[path] is not None):
            return _other_form(answer, probes, path, part)
        seen.add(path)
        if (probe := probes[path]) is None:
            reading[path or "it"] = _figure(part)
        else:
            prefix = f"in {path}, " if path else ""
            reading |= {prefix + name: figure for name, figure in _ask(_Table(part), probe)}
    return reading if len(seen) == len(probes) else f"it lacks {min(probes.keys() - seen)}"


def _other_form(answer: Value, probes: dict[str, Probe | None], path: str, part: Value) -> str:
    if path in probes:
        wanted = "a distribution" if probes[path] else "a single value"
        return f"{path or 'it'} should be {wanted}, but is {describe(part)}"
    if "" in probes:
        return _other_form(answer, probes, "", answer)
    if not path:
        return f"it should be an array or object, but is {describe(answer)}"
    return f"the key's has no {path[:80]}"


def _figure(value: Value) -> Figure:
    # toFixed makes text of a number.
    number = float(value) if type(value) is str and DECIMAL.fullmatch(value) else value
    if tables.is_number(number):
        return Figure("number", number)
    return Figure("text", tables.label(_plain(number))[:_LONGEST_TEXT])


def _ask(table: _Table, probe: Probe) -> Iterator[tuple[str, Figure]]:
    import numpy as np

    for path, labels in probe.outcomes.items():
        chances, subject = table.chances(path), f"{path} = " if path else ""
        for label in labels:
            yield f"P({subject}{label})", Figure("probability", chances.pop(label, 0.0))
        yield f"P({subject}anything else)", Figure("probability", fsum(chances.values()))
    for path, places in probe.steps.items():
        column = table.column(path)
        for x in places:
            chance = table.chance(y <= x + 1e-10 * abs(x) for y in column)
            yield f"P({path or 'value'} <= {tables.digits(x)})", Figure("probability", chance)
    for path, places in probe.cuts.items():
        points, mass = table.points(path), table.chance(map(tables.is_number, table.column(path)))
        xs, ranks = [x for x, _ in points] or [0.0], tables.mid_ranks(points) or [0.0]
        for x, name in zip(places, _names(places), strict=True):
            chance = mass * float(np.interp(x, xs, ranks, left=0, right=1))
            yield f"P({path or 'value'} < {name})", Figure("cdf", chance)
    # A corner of each pair of fields shows how they go together.
    middles = {path: xs[len(xs) // 2] for path, xs in [*probe.cuts.items()][: tables.MOST_PAIRED]}
    lows = {f"{path} is low": [y < x for y in table.column(path)] for path, x in middles.items()}
    for path, labels in [*probe.outcomes.items()][: tables.MOST_PAIRED if lows else 0]:
        values = (tables.label(fields.get(path)) for fields in table.fields)
        lows[f"{path} = {labels[0]}"] = [value == labels[0] for value in values]
    for (a, first), (b, second) in combinations(lows.items(), 2):
        yield f"P({a} and {b})", Figure("cdf", table.chance(map(min, first, second)))


def _names(places: list[float]) -> list[str]:
    """With the fewest digits that tell the places apart."""
    spellings = ([f"{x:.{digits}g}" for x in places] for digits in range(3, 18))
    return next(names for names in spellings if len(set(names)) == len(names))
