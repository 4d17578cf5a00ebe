"""A sketch of one mode of the posterior, fitted to some states from it.

A state is a row of coordinates, with NaN for a choice that was not made. In a sketch the continuous
choices are jointly Gaussian, and each discrete one takes its value from a few examples.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from math import log, pi

import numpy as np

EXAMPLES = 32
MINOR_SHARE = 1e-4


class Mode:
    """The first `size` columns are continuous. `heights` are the states' log densities."""

    # The columns that its scout was not free to change.
    pins: Sequence[int] = ()
    # False if a scout on its way to a mode has yet to meet every condition.
    possible = True
    # A minor mode has next to no mass. Its sketch lets a chain that heat brought there jump away.
    minor = False

    def __init__(self, states: np.ndarray, heights: np.ndarray, size: int) -> None:
        self.states, self.heights, self.size = states, heights, size
        # Only the choices that are always made are sketched.
        self.sketched = ~np.isnan(states).any(axis=0)
        columns = np.flatnonzero(self.sketched)
        self.continuous, self.discrete = columns[columns < size], columns[columns >= size]
        self.centre, self.root = _gaussian(states[:, self.continuous])
        self.log_volume = float((np.log(self.root.diagonal()) + log(2 * pi) / 2).sum())
        self.examples = states[np.arange(EXAMPLES) * len(states) // EXAMPLES][:, self.discrete].T

    @cached_property
    def log_mass(self) -> float:
        """Roughly: the mean log density, plus the sketch's entropy."""
        shares = (self.examples[:, :, None] == self.examples[:, None, :]).mean(axis=2)
        entropy = self.log_volume + len(self.centre) / 2 - np.log(shares).sum() / EXAMPLES
        return float(self.heights.mean() + entropy)

    def share_in(self, other: Mode) -> float:
        """The share of these states that are down the other's branch, or 0 if none is like it."""
        pins = list(other.pins)
        rows = (self.states[:, pins] == other.states[0, pins]).all(axis=1)
        rows &= ~np.isnan(self.states[:, other.continuous]).any(axis=1)
        if not rows.any():
            return 0.0
        states, fixed = self.states[rows], (other.examples == other.examples[:, :1]).all(axis=1)
        if not (states[:, other.discrete] == other.examples[:, 0]).any(axis=0)[fixed].all():
            return 0.0
        # A narrow peak may stand in the midst of these states.
        comparable = (self.sketched == other.sketched).all()
        if comparable and other.heights.mean() > self.heights[rows].max() + 1:
            return 0.0
        centre, root = _gaussian(states[:, other.continuous])
        offsets = np.vstack([other.centre, states[:, other.continuous]]) - centre
        distances = np.linalg.norm(np.linalg.solve(root, offsets.T), axis=0)
        return float(rows.mean()) * (distances[0] <= distances[1:].max())


def _gaussian(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and the Cholesky factor of the covariance."""
    count, size = points.shape
    centre = points.mean(axis=0)
    scale = np.maximum(np.abs(points - centre).max(axis=0), 1e-12 * (1 + abs(centre)))
    scaled = (points - centre) / scale
    scatter = scaled.T @ scaled / count
    # Few points in many dimensions understate the thinnest directions.
    ridge = (min(1.0, size / count) ** 4 + 1e-9) * np.maximum(scatter.diagonal(), 1 / count)
    return centre, scale[:, None] * np.linalg.cholesky(scatter + np.diag(ridge))


def shares_of(modes: Sequence[Mode]) -> np.ndarray:
    """How often to propose each. The masses are rough, so half of the proposals are even."""
    if len(modes) < 2:
        return np.ones(len(modes))
    masses = np.array([mode.log_mass for mode in modes])
    masses = np.exp(masses - masses.max())
    evenly = np.array([MINOR_SHARE if mode.minor else 1.0 for mode in modes])
    return (masses / masses.sum() + evenly / evenly.sum()) / 2


def start_of(ladder: int, modes: Sequence[Mode]) -> np.ndarray:
    """Ladders start in different modes, so that they disagree if they cannot leave them."""
    major = [mode for mode in modes if not mode.minor]
    return major[ladder % len(major)].states[-1]
