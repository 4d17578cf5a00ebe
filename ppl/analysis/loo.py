"""Leave-one-out cross-validation by Pareto-smoothed importance sampling (Vehtari et al., 2024).

The figures are those of `arviz-stats`, to which the tests hold them. That library takes one
observation at a time, and importing it alone takes longer than most fits.
"""

from __future__ import annotations

from math import inf, log, log10, nan, sqrt

import numpy as np

from ppl.analysis.summary import Summary
from ppl.distributions.draws import evenly
from ppl.distributions.observations import Observations
from ppl.errors import Error
from ppl.maths.convergence import mcse_mean
from ppl.runtime.values import Tabular, Value

FEWEST_DRAWS = 100
# Observations are taken about this many numbers at a time, which keeps the work in the cache.
_BLOCK = 100_000


class Loo(Tabular):
    """An object that prints its totals, and leaves out its arrays."""

    __slots__ = ()

    def __str__(self) -> str:
        return str(Summary(loo={name: x for name, x in self.items() if type(x) is float}))


class Pointwise:
    """For each observation: its elpd, its Pareto k, and its log density given all the data."""

    def __init__(self, observations: Observations) -> None:
        self.observed = observations.values
        count = len(self.observed)
        some = [_checked(observations, slice(i, i + 1))[0] for i in evenly(count, 8)]
        tail = tail_length(len(some[0]), _efficiency(some, observations.chains))
        step = 1 + _BLOCK // len(some[0])
        blocks = (slice(start, start + step) for start in range(0, count, step))
        parts = [leave_out(_checked(observations, block), tail) for block in blocks]
        self.elpd, self.pareto_k, self.fitted = np.hstack(parts)
        self.threshold = min(0.7, 1 - 1 / log10(len(some[0])))
        self.refitted: list[int] = []

    def unreliable(self) -> list[int]:
        return np.flatnonzero(self.pareto_k > self.threshold).tolist()

    def replace(self, place: int, held_out: np.ndarray) -> None:
        """Takes an observation's log likelihoods under a fit that left it out."""
        self.elpd[place] = np.logaddexp.reduce(held_out) - log(len(held_out))
        self.pareto_k[place] = 0.0
        self.refitted.append(place)

    def result(self) -> dict[str, Value]:
        return Loo(
            elpd=float(self.elpd.sum()),
            se=total_error(self.elpd),
            pLoo=float((self.fitted - self.elpd).sum()),
            maxK=float(np.fmax.reduce(self.pareto_k)),
            threshold=self.threshold,
            pointwise=self.elpd.tolist(),
            paretoK=self.pareto_k.tolist(),
            refitted=list(map(float, self.refitted)),
            observed=list(self.observed),
        )


def total_error(terms: np.ndarray) -> float:
    """The standard error of a sum over the observations."""
    with np.errstate(invalid="ignore"):
        return sqrt(len(terms) * terms.var())


def _checked(observations: Observations, part: slice) -> np.ndarray:
    table = observations.log_likelihood_of(part)
    if (draws := table.shape[1]) < FEWEST_DRAWS:
        raise Error(f"loo needs {FEWEST_DRAWS} draws or more, but the posterior has {draws}")
    if not np.isfinite(table).all():
        raise Error("loo needs every draw to make every observation possible, but some do not")
    return table


def _efficiency(log_likelihoods: list[np.ndarray], chains: int) -> float:
    """The mean ratio of effective to actual draws.

    It only sets how many draws count as the tail, so one figure serves every observation.
    """
    tables = [np.exp(row - row.max()).reshape(chains, -1) for row in log_likelihoods]
    shares = [table.var(ddof=1) / mcse_mean(table) ** 2 / table.size for table in tables]
    return float(np.mean([share for share in shares if share == share] or [1.0]))


def tail_length(draws: int, efficiency: float) -> int:
    return int(min(3 * sqrt(draws / efficiency), draws / 5))


def leave_out(log_likelihoods: np.ndarray, tail: int) -> np.ndarray:
    """The elpd, Pareto k and fitted log density for each row, whose columns are the draws.

    A draw's weight is 1 / likelihood. The `tail` greatest are replaced by the quantiles of a
    generalised Pareto distribution that is fitted to them.
    """
    draws = log_likelihoods.shape[1]
    table = np.array(log_likelihoods, order="C")
    table.partition(tail, axis=1)
    least, most = table[:, :tail].min(axis=1, keepdims=True), table.max(axis=1, keepdims=True)
    log_raw = np.sort(least - table[:, :tail], axis=1)
    scaled = table - most
    fitted = most[:, 0] + np.log(np.exp(scaled, out=scaled).mean(axis=1))
    rest = np.exp(np.subtract(least, table, out=table), out=table)[:, tail:]
    with np.errstate(all="ignore"):
        raw, cutoff = np.exp(log_raw), rest[:, :1]
        k, scale = _fit_pareto(raw - cutoff)
        depths = -np.log1p(-(np.arange(tail) + 0.5) / tail)
        smoothed = np.log(np.minimum(cutoff + scale * np.expm1(k * depths) / k, 1.0))
    failed = ~np.isfinite(smoothed).all(axis=1)
    # Equal weights, as a discrete model has, need no smoothing and have no k.
    is_level = log_raw[:, 0] > -1e-12
    log_tail = np.where((failed | is_level)[:, None], log_raw, smoothed)

    # A raw weight is 1 / likelihood, so each draw outside the tail adds the same to the sum.
    gains = log_tail - log_raw
    top = np.maximum(gains.max(axis=1), 0.0)
    weighted = np.exp(gains - top[:, None]).sum(axis=1) + (draws - tail) * np.exp(-top)
    total = rest.sum(axis=1) + np.exp(log_tail).sum(axis=1)
    elpd = least[:, 0] + top + np.log(weighted / total)
    return np.array([elpd, np.where(is_level, nan, np.where(failed, inf, k[:, 0])), fitted])


def _fit_pareto(excesses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shape and scale for each ascending row, by the method of Zhang and Stephens (2009)."""
    count = excesses.shape[1]
    size = 30 + int(sqrt(count))
    steps = 1 - np.sqrt(size / (np.arange(size) + 0.5))
    rates = 1 / excesses[:, -1:] + steps / (3 * excesses[:, int(count / 4 + 0.5) - 1, None])
    grid = -rates[:, :, None] * excesses[:, None]
    shapes = np.log1p(grid, out=grid).mean(axis=2)
    profile = count * (np.log(-rates / shapes) - shapes - 1)
    weights = np.exp(profile - profile.max(axis=1, keepdims=True))
    rate = (rates * weights).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    shape = np.log1p(-rate * excesses).mean(axis=1, keepdims=True)
    # A weak prior, worth ten draws, pulls the shape towards a half.
    return (count * shape + 5) / (count + 10), -shape / rate
