"""Means, quantiles and intervals of each number in a distribution's values."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from itertools import product
from math import exp, inf, isfinite, nan, sqrt

import numpy as np

from ppl.distributions.base import Distribution, Outcomes
from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.distributions.ordered import Ordered
from ppl.distributions.vectors import OverTensors
from ppl.errors import Error
from ppl.maths import convergence
from ppl.runtime.printing import harmless, inspect
from ppl.runtime.values import Tabular, Value, keys_of

QUANTILES = {"q025": 0.025, "q50": 0.5, "q975": 0.975}
# A sum of probabilities that falls this far short of its target has met it, but for rounding.
_SLACK = 1e-12


class Quantity:
    """One random number."""

    def moments(self) -> tuple[float, float]:
        """The mean and the standard deviation."""
        raise NotImplementedError

    def quantile(self, p: float) -> float:
        raise NotImplementedError

    def hdi(self, mass: float) -> tuple[float, float]:
        """The narrowest interval that holds this much of the probability."""
        raise NotImplementedError

    def precision(self) -> dict[str, float]:
        return {"mcse": 0.0}

    def row(self) -> dict[str, float]:
        with np.errstate(all="ignore"):
            mean, sd = self.moments()
            quantiles = {name: self.quantile(p) for name, p in QUANTILES.items()}
            return {"mean": mean, "sd": sd, **quantiles, **self.precision()}


class _Sampled(Quantity):
    def __init__(self, column: np.ndarray, chains: int) -> None:
        self.table = np.asarray(column, float).reshape(chains, -1)

    @cached_property
    def ascending(self) -> np.ndarray:
        return np.sort(self.table, axis=None)

    def moments(self) -> tuple[float, float]:
        sd = self.table.std(ddof=1) if self.table.size > 1 else nan
        return float(self.table.mean()), float(sd)

    def quantile(self, p: float) -> float:
        place, share = divmod(p * (self.ascending.size - 1), 1)
        around = self.ascending[int(place) : int(place) + 2]
        between = np.interp(share, np.arange(around.size), around)
        return nan if np.isnan(self.ascending[-1]) else float(between)

    def hdi(self, mass: float) -> tuple[float, float]:
        ascending = self.ascending
        span = min(int(mass * ascending.size), ascending.size - 1)
        return _narrowest(ascending[: ascending.size - span], ascending[span:])

    def precision(self) -> dict[str, float]:
        rhat, ess = convergence.rhat_and_ess(self.table)
        return {
            "mcse": convergence.mcse_mean(self.table),
            "ess": ess,
            "essTail": convergence.ess_tail(self.table),
            "rhat": rhat,
        }


class _Weighted(Quantity):
    def __init__(self, column: np.ndarray, probabilities: np.ndarray) -> None:
        order = np.argsort(column)
        self.values, self.probabilities = column[order].astype(float), probabilities[order]
        self.reached = np.cumsum(self.probabilities)

    def moments(self) -> tuple[float, float]:
        mean = float(self.probabilities @ self.values)
        return mean, sqrt(self.probabilities @ (self.values - mean) ** 2)

    def quantile(self, p: float) -> float:
        place = np.searchsorted(self.reached[:-1], p * (1 - _SLACK)) if p < 1 else -1
        return float(self.values[place])

    def hdi(self, mass: float) -> tuple[float, float]:
        before = self.reached - self.probabilities
        ends = np.searchsorted(self.reached, before + mass * self.reached[-1] * (1 - _SLACK))
        starts = np.flatnonzero(ends < len(self.values))
        ends = np.maximum(ends[starts], starts)
        # Of intervals that are equally narrow, the fullest comes first.
        order = np.argsort(before[starts] - self.reached[ends], kind="stable")
        return _narrowest(self.values[starts[order]], self.values[ends[order]])


class _ByFormula(Quantity):
    def __init__(self, dist: Ordered) -> None:
        self.dist = dist

    def moments(self) -> tuple[float, float]:
        return _or_nan(self.dist.mean), sqrt(_or_nan(self.dist.variance))

    def quantile(self, p: float) -> float:
        return self.dist.quantile(p)

    def hdi(self, mass: float) -> tuple[float, float]:
        if mass == 1:
            return self.quantile(0.0), self.quantile(1.0)
        if not self.dist.continuous:
            return _weighted(self.dist.likely_counts())["value"].hdi(mass)
        # Zoom in on the best share of the probability to leave below the interval.
        first, last = 0.0, 1 - mass
        for _ in range(10):
            shares = np.linspace(first, last, 17).tolist()
            lows = np.array([self.quantile(share) for share in shares])
            highs = np.array([self.quantile(min(share + mass, 1.0)) for share in shares])
            best = _place_of_narrowest(lows, highs)
            first, last = shares[max(best - 1, 0)], shares[min(best + 1, 16)]
        return float(lows[best]), float(highs[best])


def _or_nan(moment: Callable[[], float]) -> float:
    with suppress(Error):
        return moment()
    return nan


def _place_of_narrowest(lows: np.ndarray, highs: np.ndarray) -> int:
    with np.errstate(all="ignore"):
        return int(np.argmin(np.nan_to_num(highs - lows, nan=inf, posinf=inf)))


def _narrowest(lows: np.ndarray, highs: np.ndarray) -> tuple[float, float]:
    best = _place_of_narrowest(lows, highs)
    return float(lows[best]), float(highs[best])


def _weighted(outcomes: Outcomes) -> dict[str, Quantity]:
    possible = [(value, score) for value, score in outcomes if score > -inf]
    probabilities = np.array([exp(score) for _, score in possible])
    columns = Draws([value for value, _ in possible]).columns
    return {path: _Weighted(column, probabilities) for path, column in columns.items()}


def quantities(dist: Distribution, who: str) -> dict[str, Quantity]:
    """Each number that all of a distribution's values have, by its path."""
    if isinstance(dist, SampledMarginal):
        draws = dist.draws
        return {path: _Sampled(column, draws.chains) for path, column in draws.columns.items()}
    if isinstance(dist, Ordered) and dist.has_tails:
        return {"value": _ByFormula(dist)}
    if isinstance(dist, OverTensors) and (margins := dist.margins()):
        shape = dist.shape[:1] if dist.shape[1:] == (1,) else dist.shape
        paths = [".".join(map(str, place)) for place in product(*map(range, shape))]
        return {path: quantities(m, who)["value"] for path, m in zip(paths, margins, strict=True)}
    if (outcomes := dist.outcomes()) is None:
        hint = "draw from it first: Infer({method: 'forward', samples: 10000}, () => sample(d))"
        raise Error(f"{who} has no formula for this {dist.name}", hint=hint)
    return _weighted(outcomes)


class Summary(Tabular):
    """An object of rows that prints as a table."""

    __slots__ = ()

    def __str__(self) -> str:
        rows = {path: row if isinstance(row := self[path], dict) else {} for path in keys_of(self)}
        headings = list(dict.fromkeys(heading for row in rows.values() for heading in row))
        cells = [["", *headings]]
        cells += [[path, *[_cell(row, name) for name in headings]] for path, row in rows.items()]
        cells = [[" ".join(harmless(cell).split()) for cell in line] for line in cells]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join(
            "  ".join([label.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
            for label, *rest in cells
        )


def _cell(row: dict[str, Value], heading: str) -> str:
    x = row.get(heading)
    if type(x) is not float or not isfinite(x) or not x:
        return "" if x is None else inspect(x)
    if heading in ("ess", "essTail", "rhat"):
        return f"{x:.3f}" if heading == "rhat" else f"{x:.0f}"
    digits, sd = 2 if heading == "mcse" else 4, row.get("sd")
    if heading != "mcse" and type(sd) is float and 0 < sd < abs(x):
        # A narrow spread about a large value, such as a year, needs more digits to show at all.
        digits = max(digits, 2 + int(min(np.log10(abs(x)) - np.log10(sd) + 1, 13)))
    return f"{x:.0f}" if 10**digits <= abs(x) + 0.5 < 1e15 else f"{x:.{digits}g}"


def summarise(dist: Distribution) -> Summary:
    found = quantities(dist, "summary")
    if not found:
        hint = "summary(marginalize(d, x => ...)) picks numbers out; display(d) shows any values"
        raise Error("summary found no number or boolean that all of the values have", hint=hint)
    # `pop` frees each quantity, and its sorted copy of the draws, before the next is summarised.
    return Summary({path: found.pop(path).row() for path in list(found)})
