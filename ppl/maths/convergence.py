"""Whether Markov chains have mixed, after Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).

Each function takes a table with a row for each chain and a column for each draw. It gives NaN
if the table is constant, is too short, or holds a NaN.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from math import inf, log10, nan, sqrt

import numpy as np

MIN_DRAWS = 4


def rhat(table: np.ndarray) -> float:
    """The worse of the rank-normalised split R-hats of the draws and of their spread."""
    halves = _split(table)
    return _rank_rhat(halves, _normal_scores(halves)) if _varies(halves) else nan


def ess_bulk(table: np.ndarray) -> float:
    """The effective sample size for the middle of the distribution."""
    halves = _split(table)
    return _ess(_normal_scores(halves)) if _varies(halves) else nan


def ess_tail(table: np.ndarray) -> float:
    """The smaller of the effective sample sizes for the 5% and 95% quantiles."""
    if not _varies(halves := _split(table)):
        return nan
    with np.errstate(invalid="ignore"):
        limits = np.quantile(np.asarray(table, dtype=float), [0.05, 0.95])
    below = [(halves <= limit).astype(float) for limit in limits]
    return min(_ess(flags) if _varies(flags) else float(flags.size) for flags in below)


def mcse_mean(table: np.ndarray) -> float:
    """The Monte Carlo standard error of the mean."""
    halves = _split(table)
    if not _varies(halves) or not np.isfinite(table).all():
        return nan
    size = float(np.abs(halves).max())  # Squares of the draws themselves could overflow.
    return size * float(np.std(table / size, ddof=1)) / sqrt(_ess(halves / size))


def worst_rhat_and_ess(tables: Iterable[np.ndarray]) -> tuple[float, float]:
    """The highest R-hat and the lowest bulk ESS among the tables that vary."""
    rhats, sizes = [], []
    for halves in filter(_varies, map(_split, tables)):
        scores = _normal_scores(halves)
        rhats.append(_rank_rhat(halves, scores))
        sizes.append(_ess(scores))
    return max(rhats, default=nan), min(sizes, default=nan)


def _split(table: np.ndarray) -> np.ndarray:
    """Each half of each chain as a chain, so that a trend shows as disagreement."""
    half = table.shape[1] // 2
    return np.concatenate([table[:, :half], table[:, table.shape[1] - half :]], dtype=float)


def _varies(halves: np.ndarray) -> bool:
    return 2 * halves.shape[1] >= MIN_DRAWS and bool(halves.min() < halves.max())


def _normal_scores(table: np.ndarray) -> np.ndarray:
    """Each draw replaced by the normal quantile of its rank, with ties sharing their mean rank."""
    order = np.argsort(table, axis=None)
    ascending = table.ravel()[order]
    edges = np.flatnonzero(np.concatenate([[True], ascending[1:] != ascending[:-1], [True]]))
    scores = np.empty(table.size)
    by_rank = _scores_by_half_rank(table.size)[edges[:-1] + edges[1:] - 1]
    scores[order] = np.repeat(by_rank, np.diff(edges))
    return scores.reshape(table.shape)


@lru_cache(maxsize=2)
def _scores_by_half_rank(count: int) -> np.ndarray:
    """The normal scores of the ranks 1, 1.5, 2, ..., count.

    Importing scipy for them would take longer than most chains do. They are smooth in
    sqrt(-log p), so the standard library's quantile is interpolated there, to about 1e-7.
    """
    from statistics import NormalDist

    lower_half = (np.arange(count) / 2 + 0.625) / (count + 0.25)
    depths = np.sqrt(-np.log(lower_half))
    quantile = np.vectorize(lambda depth: NormalDist().inv_cdf(np.exp(-depth * depth)))
    scores = np.polynomial.Chebyshev.interpolate(quantile, 20, [depths[-1], depths[0]])(depths)
    return np.concatenate([scores, -scores[-2::-1]])


def _rank_rhat(halves: np.ndarray, scores: np.ndarray) -> float:
    # np.median would import numpy.ma, which is slow. There is an even number of draws.
    middle = halves.size // 2
    low, high = np.partition(halves.ravel(), [middle - 1, middle])[middle - 1 : middle + 1]
    with np.errstate(all="ignore"):
        distances = np.abs(halves - (low + high) / 2)
    spread = _rhat(_normal_scores(distances)) if _varies(distances) else -inf
    return max(_rhat(scores), spread)


def _rhat(table: np.ndarray) -> float:
    if (table == table[:, :1]).all():
        return inf
    within = float(table.var(axis=1, ddof=1).mean())
    return sqrt(float(table.mean(axis=1).var(ddof=1)) / within + 1 - 1 / table.shape[1])


def _ess(table: np.ndarray) -> float:
    """Sums autocorrelations in pairs while they stay positive, and makes the pairs decrease."""
    length = table.shape[1]
    means = table.mean(axis=1, keepdims=True)
    padded = 1 << (2 * length - 1).bit_length()
    spectra = np.fft.rfft(table - means, padded)
    power = (spectra.real**2 + spectra.imag**2).mean(axis=0)
    covariances = np.fft.irfft(power, padded)[:length] / length
    within = covariances[0] * length / (length - 1)
    correlations = 1 - (within - covariances) / (covariances[0] + means.var(ddof=1))
    correlations[0] = 1.0
    pairs = correlations[: 2 * max((length - 1) // 2, 1)].reshape(-1, 2).sum(axis=1)
    end = int(np.argmax(pairs <= 0)) if (pairs <= 0).any() else len(pairs) - 1
    last = correlations[2 * end] if pairs[end] >= 0 else max(correlations[2 * end], 0.0)
    time = 2 * np.minimum.accumulate(pairs[:end]).sum() - 1 + last
    return table.size / max(float(time), 1 / log10(table.size))
