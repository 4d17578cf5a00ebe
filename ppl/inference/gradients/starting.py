"""Finds a point for NUTS to start from, and a first guess at the scale of each coordinate."""

from __future__ import annotations

import numpy as np

from ppl.inference.gradients.compiled import gradients_at
from ppl.inference.gradients.trajectory import Target

# Points are tried at these distances from zero. Tiny ones suit the slope of a predictor in large
# units, where exp overflows at any ordinary value. Large ones suit a bound on large data.
REACHES = np.array(
    [
        0.5,
        1e-7,
        2.0,
        1e-3,
        *[2.0] * 11,
        *10.0 ** -np.arange(0.5, 14),
        *4.0 ** np.arange(1, 5).repeat(2),
    ]
)
# Shrinking a point by this much ends any overflow, and keeps the sign of each coordinate.
SHRINKAGE = 1e-12
# The draws from the prior that are tried as a start.
PRIOR_DRAWS = 25
# The first scales come from this many random steps, in each of this many rounds.
PROBES, ROUNDS = 4, 5
# If more than this share of the prior's draws is out of range, the model has a mistake.
STRAY_SHARE = 0.2
# A model with more statements than this tries fewer draws and steps.
SMALL_MODEL = 30_000


def affordable(count: int, cost: float, least: int) -> int:
    return max(least, min(count, int(count * SMALL_MODEL / cost)))


def points_around_zero(rng: np.random.Generator, size: int) -> np.ndarray:
    return rng.uniform(-1, 1, (len(REACHES), size)) * REACHES[:, None]


def is_often_out_of_range(target: Target, prior_draws: np.ndarray, totals: np.ndarray) -> bool:
    """Whether the model has a mistake, such as a standard deviation that is drawn from a Gaussian.

    A parameter that is 0 or Infinity only through overflow is no mistake.
    """
    still = np.isnan(gradients_at(target, prior_draws[np.isnan(totals)] * SHRINKAGE)[0])
    return still.sum() > max(2, STRAY_SHARE * len(prior_draws))


def best_point(target: Target, points: np.ndarray) -> np.ndarray | None:
    densities, gradients = gradients_at(target, points)
    usable = np.isfinite(densities) & np.isfinite(gradients).all(axis=1)
    return points[np.where(usable, densities, -np.inf).argmax()] if usable.any() else None


def first_scale(target: Target, point: np.ndarray, probes: int) -> np.ndarray:
    """Scales, at most 1, in which a step along any coordinate changes the gradient about equally.

    Each round probes the curvature with small random steps, and halves the error in log scale.
    """
    gradient = gradients_at(target, point[None])[1][0]
    scale = 1 / np.sqrt(np.abs(gradient).clip(1.0, 1e20))
    for _ in range(ROUNDS):
        steps = 1e-3 * scale * target.tape.rng.choice([-1.0, 1.0], (probes, len(point)))
        with np.errstate(all="ignore"):
            changes = 1e3 * (gradients_at(target, point + steps)[1] - gradient)
            better = np.sqrt(scale / np.sqrt(np.square(changes).mean(axis=0)))
        scale = np.where(better > 0, np.minimum(better, 1.0), scale)
    return scale
