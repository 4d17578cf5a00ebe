"""What NUTS learns in warm-up: its step size and its metric."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ppl.distributions.base import Scalar
from ppl.inference.gradients.nuts import DEPTH, DIVERGED, ENERGY, Nuts
from ppl.inference.mcmc.chain import ChainSettings

# The windows of a warm-up of the usual length. The last tunes only the step size.
WINDOWS = (10, 15, 25, 50, 100, 100, 200, 150)
USUAL_LENGTH = sum(WINDOWS)
# In many dimensions, small errors add up to limit the step long before any one is unstable.
TARGET_ACCEPT, BOLDER_ACCEPT, MANY_DIMENSIONS = 0.85, 0.8, 100
# The limit on a tree's depth in the first window. Each later window allows one more.
FIRST_DEPTH = 6
# With trees this deep on average, a chain is slow enough to risk a metric from few draws.
SLOW_DEPTH = 5.5
# After a window this long, with trees this shallow, more windows would gain little.
ENOUGH, EASY_DEPTH = 100, 4.4
# With trees this deep at the end, the chain may still be far from where it belongs. These windows
# are then added, up to so many times.
HARD_DEPTH, EXTENSION, MOST_EXTENSIONS = 7.5, (50, 50, 100), 3
# A coordinate crawls if its mean squared step is under this share of its variance. For independent
# draws the share is 2.
CRAWL = 0.5
# Each time that the draws diverge, the step size is tuned again, towards the next of these.
CAUTIOUS_ACCEPTS = (0.95, 0.99, 0.998)
# A direction gets its own scale if the diagonal is off there by this factor in variance.
CUTOFF = 1.6
# Each such direction adds work to every step, and finding them is too slow in many dimensions.
MOST_DIRECTIONS, MOST_DIMENSIONS = 48, 3_000
# With fewer draws than this, the directions are mostly noise, unless the model has few dimensions.
DRAWS_FOR_DIRECTIONS = 90


def configure(nuts: Nuts, settings: ChainSettings) -> None:
    nuts.steps, nuts.max_depth = settings.steps or 0, settings.max_depth
    nuts.step_size, nuts.jitter = settings.step_size or 0.25, 0.0 if settings.step_size else 0.5


def value_scale(dist: Scalar) -> float:
    """A given step size is in the units of the value, as in WebPPL, at an interval's middle."""
    log_slope = dist.support.log_jacobian(0.0)
    return float(np.exp(-log_slope)) if type(log_slope) is float else 1.0


class Schedule:
    """The windows of a warm-up. Going through them tunes the step size.

    It yields each window's length, and how many more are to come.
    """

    def __init__(
        self, nuts: Nuts, settings: ChainSettings, lengths: Sequence[int], target: float
    ) -> None:
        self.nuts, self.settings, self.extensions = nuts, settings, 0
        self.waiting, self.target_accept = list(lengths), settings.target_accept or target

    @classmethod
    def of_length(cls, nuts: Nuts, settings: ChainSettings, length: int) -> Schedule:
        if settings.step_size or not length:
            return cls(nuts, settings, [length], 0.0)
        edges = np.round(np.cumsum([0, *WINDOWS]) * min(1, length / USUAL_LENGTH))
        edges[-2:] = max(edges[-2], length * 0.8 // 1), length
        target = BOLDER_ACCEPT if nuts.size > MANY_DIMENSIONS else TARGET_ACCEPT
        return cls(nuts, settings, [int(n) for n in np.diff(edges) if n], target)

    @classmethod
    def again(cls, nuts: Nuts, settings: ChainSettings, target: float) -> Schedule:
        """After draws that diverged. Only the step size is tuned."""
        return cls(nuts, settings, WINDOWS[-1:], target)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        nuts, deepest = self.nuts, self.settings.max_depth
        # Long trajectories are wasted while the metric is still rough.
        depth = FIRST_DEPTH if len(self.waiting) > 1 else deepest
        while self.waiting:
            nuts.target_accept = 0.0 if self.settings.step_size else self.target_accept
            nuts.max_depth, depth = min(deepest, depth), depth + 1
            nuts.tuned = nuts.log_step_total = 0.0
            yield self.waiting.pop(0), len(self.waiting)
            if nuts.tuned:
                mean_log = 2 * nuts.log_step_total / (nuts.tuned * (nuts.tuned + 1))
                nuts.step_size = float(np.exp(mean_log))
        nuts.target_accept, nuts.max_depth = 0.0, deepest

    def review(self, notes: np.ndarray, crawls: bool = False) -> None:
        """After a window: aim at smaller steps if it diverged, and shorten or lengthen the rest."""
        # The step size is still rough in the first part.
        late, is_last_but_one = notes[len(notes) // 4 :], len(self.waiting) == 1
        diverged, depth = late[:, DIVERGED].any(), late[:, DEPTH].mean() if len(late) else 0
        if len(notes) >= ENOUGH and self.waiting and self.settings.burn is None:
            before, after = np.array_split(late[:, ENERGY], 2)
            is_stationary = abs(before.mean() - after.mean()) < late[:, ENERGY].std()
            is_hard = crawls or depth > HARD_DEPTH
            if is_stationary and depth < EASY_DEPTH and not (diverged or crawls):
                self.waiting = [ENOUGH]
            elif is_last_but_one and is_hard and self.extensions < MOST_EXTENSIONS:
                self.waiting[:0], self.extensions = EXTENSION, self.extensions + 1
                return
        if diverged and is_last_but_one and self.settings.target_accept is None:
            self.target_accept = max(self.target_accept, CAUTIOUS_ACCEPTS[0])


def is_crawling(positions: np.ndarray) -> bool:
    """Whether some coordinate moves as a random walk does, which the depth of trees may not show.

    Among many easy directions, trajectories turn back long before they have gone along a ridge.
    """
    steps = np.square(np.diff(positions, axis=0)).mean(axis=0)
    return bool((steps < CRAWL * positions.var(axis=0)).any())


def diagonal_scale(
    positions: np.ndarray, gradients: np.ndarray, otherwise: np.ndarray
) -> np.ndarray:
    """The scale that brings draws and gradients nearest to a standard normal's, as nutpie does."""
    with np.errstate(all="ignore"):
        scale = np.sqrt(positions.std(axis=0) / gradients.std(axis=0))
        moved = positions.max(axis=0) > positions.min(axis=0)
        scale = np.where(
            gradients.max(axis=0) > gradients.min(axis=0), scale, positions.std(axis=0)
        )
    return np.where(moved & np.isfinite(scale) & (scale > 0), scale, otherwise)


def fit_metric(nuts: Nuts, positions: np.ndarray, gradients: np.ndarray, is_slow: bool) -> None:
    """The same criterion, for a diagonal and then for the few directions where that is far off.

    Few draws are trusted only if the chain `is_slow`, and so has little to lose.
    """
    count, size = positions.shape
    nuts.scale, nuts.rank, nuts.stale = diagonal_scale(positions, gradients, nuts.scale), 0, 1
    # Whether there are enough distinct draws to estimate a whole covariance matrix.
    plenty = len(set(positions[:, 0].tolist())) > 2.5 * size + 10
    if not (plenty or count >= DRAWS_FOR_DIRECTIONS or is_slow) or not 1 < size <= MOST_DIMENSIONS:
        return
    x = (positions - positions.mean(axis=0)) / nuts.scale
    g = (gradients - gradients.mean(axis=0)) * nuts.scale
    if not np.isfinite(x).all() or not np.isfinite(g).all():
        return
    basis = np.linalg.qr(np.vstack([x, g]).T)[0] if size > 2 * count else np.eye(size)
    x, g = x @ basis, g @ basis
    ridge = np.eye(basis.shape[1]) * (1e-9 if plenty else 0.01 if is_slow else 0.3 * size / count)
    root, inverse_root = _roots(g.T @ g / count + ridge)
    # The geometric mean of the draws' covariance and the inverse of the gradients'.
    covariance = inverse_root @ _roots(root @ (x.T @ x / count + ridge) @ root)[0] @ inverse_root
    variances, directions = np.linalg.eigh(covariance)
    variances = variances.clip(1e-12, 1e12)
    misfit = np.abs(np.log(variances))
    rank = min(MOST_DIRECTIONS, int((misfit > np.log(CUTOFF)).sum()))
    # Past this rank a whole matrix is quicker, and may as well hold every direction.
    whole = 5 * rank >= size
    chosen = np.argsort(-misfit)[: size if whole and plenty else rank]
    directions, gains = basis @ directions[:, chosen], np.sqrt(variances[chosen]) - 1
    nuts.directions = (directions * gains) @ directions.T if whole else directions.T.copy()
    nuts.gains, nuts.rank = gains, size if whole else rank


def _roots(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(matrix)
    roots = np.sqrt(values.clip(values[-1] * 1e-15))
    return (vectors * roots) @ vectors.T, (vectors / roots) @ vectors.T
