"""Whether Markov chains have mixed, after Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).

Each function takes a table with a row for each chain and a column for each draw. It gives NaN
if the table is constant, is too short, or holds a NaN.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from math import inf, isnan, log10, nan, sqrt

import numpy as np

MIN_DRAWS = 4
# Autocorrelations are found up to this lag first, and further only if they are still positive.
FIRST_LAGS = 512
# Work on this many numbers at a time stays in the processor's cache.
CACHED = 2**15


def rhat_and_ess(table: np.ndarray) -> tuple[float, float]:
    """The worse of the rank-normalised split R-hats of the draws and of their spread, and the
    effective sample size for the middle of the distribution."""
    if not _varies(halves := _split(table)):
        return nan, nan
    scores = _normal_scores(halves)
    return _rank_rhat(halves, scores), _ess(scores)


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
    found = [(rhat, ess) for rhat, ess in map(rhat_and_ess, tables) if not isnan(ess)]
    return max((rhat for rhat, _ in found), default=nan), min((n for _, n in found), default=nan)


def _split(table: np.ndarray) -> np.ndarray:
    """Each half of each chain as a chain, so that a trend shows as disagreement."""
    half = table.shape[1] // 2
    return np.concatenate([table[:, :half], table[:, table.shape[1] - half :]], dtype=float)


def _varies(halves: np.ndarray) -> bool:
    return 2 * halves.shape[1] >= MIN_DRAWS and bool(halves.min() < halves.max())


def _sorted(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order of the draws, and the draws in that order.

    `argsort` slows sharply once they outgrow the cache, and `sort` does not. So each draw carries
    its position in its last bits, and a second pass, over what is all but sorted, mends the rest.
    """
    mask = (1 << draws.size.bit_length()) - 1
    tagged = (np.nan_to_num(draws).view(np.int64) & ~mask) | np.arange(draws.size)
    rough = np.sort(tagged.view(float)).view(np.int64) & mask
    mended = np.argsort(nearly := draws[rough], kind="stable")
    return rough[mended], nearly[mended]


def _normal_scores(table: np.ndarray) -> np.ndarray:
    """Each draw replaced by the normal quantile of its rank, with ties sharing their mean rank."""
    order, ascending = _sorted(table.ravel())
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
    curve = np.polynomial.Chebyshev.interpolate(quantile, 20, [depths[-1], depths[0]])
    scores = np.concatenate([curve(depths[i : i + CACHED]) for i in range(0, count, CACHED)])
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


def _autocovariances(centred: np.ndarray, lags: int) -> np.ndarray:
    """The chains' mean autocovariance at each lag below `lags`.

    Each block of `lags` draws is correlated with itself and the next, so that the time is linear
    in the length of the chains.
    """
    chains, length = centred.shape
    size = 2 << (lags - 1).bit_length()
    half, total = size // 2, np.zeros(size // 2 + 1, complex)
    shift = (-1.0) ** np.arange(half + 1)  # Moves a block's spectrum on by one block.
    stride = half * max(1, CACHED // (half * chains))
    for start in range(0, length, stride):
        piece = centred[:, start : start + stride + half]
        blocks = np.pad(piece, ((0, 0), (0, -piece.shape[1] % half))).reshape(chains, -1, half)
        spectra = np.fft.rfft(blocks, size)
        own = spectra[:, : stride // half]
        total += (own.real**2 + own.imag**2).sum(axis=(0, 1))
        total += shift * (spectra[:, :-1].conj() * spectra[:, 1:]).sum(axis=(0, 1))
    return np.fft.irfft(total, size)[:lags] / centred.size


def _ess(table: np.ndarray) -> float:
    """Sums autocorrelations in pairs while they stay positive, and makes the pairs decrease."""
    length, lags = table.shape[1], FIRST_LAGS
    means = table.mean(axis=1, keepdims=True)
    while True:
        covariances = _autocovariances(table - means, min(lags, length))
        within = covariances[0] * length / (length - 1)
        correlations = 1 - (within - covariances) / (covariances[0] + means.var(ddof=1))
        correlations[0] = 1.0
        pairs = correlations[: 2 * max((len(correlations) - 1) // 2, 1)].reshape(-1, 2).sum(axis=1)
        if lags >= length or (pairs <= 0).any():
            break
        lags *= 32
    end = int(np.argmax(pairs <= 0)) if (pairs <= 0).any() else len(pairs) - 1
    last = correlations[2 * end] if pairs[end] >= 0 else max(correlations[2 * end], 0.0)
    time = 2 * np.minimum.accumulate(pairs[:end]).sum() - 1 + last
    return table.size / max(float(time), 1 / log10(table.size))
