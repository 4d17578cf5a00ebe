"""A sketch of one mode of the posterior, fitted to some states from it.

A state is a row of coordinates, with NaN for a choice that was not made. In a sketch the continuous
choices are jointly Gaussian, and each discrete one takes its value from a few examples, or from
their span if most of them differ. Where there are many continuous choices, most are independent
given the first few, as in a hierarchy.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from math import log, pi

import numpy as np

# A sketch holds its discrete choices as this many states, evenly spread.
EXAMPLES = 32
# How often a minor mode is proposed, relative to any other. It is there to be jumped away from.
MINOR_SHARE = 1e-4
# A slide is a random walk of this many standard deviations, the best length in one dimension. The
# sketch may be rough, so the log of that length varies by the second number.
SLIDE_WIDTH, SLIDE_SPREAD = 2.4, 0.7
# A scout that comes to a coordinate this large has run away, and found no mode.
RUNAWAY = 1e100
# Up to this many continuous choices, all are correlated with each other. Past it, only a few lead.
MOST_CONTINUOUS, FEW_LEADING = 200, 12


def leading(size: int) -> int:
    return size if size <= MOST_CONTINUOUS else FEW_LEADING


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
        self.centre, self.root, self.scales = _gaussian(states[:, self.continuous])
        self.log_volume = float(np.log(self.scales).sum() + len(self.scales) * log(2 * pi) / 2)
        self._regions: dict[tuple[bytes, ...], _Region | None] = {}
        self.examples = states[np.arange(EXAMPLES) * len(states) // EXAMPLES][:, self.discrete].T

    @cached_property
    def spans(self) -> np.ndarray:
        """For each discrete choice, its least value and how many follow, or 0 if examples do."""
        values = self.states[:, self.discrete]
        distinct = np.count_nonzero(np.diff(np.sort(self.examples)), axis=1)
        counts = (np.ptp(values, axis=0) + 1) * (distinct > EXAMPLES / 2)
        return np.column_stack([values.min(axis=0), counts])

    @cached_property
    def log_mass(self) -> float:
        """Roughly: the mean log density, plus the sketch's entropy."""
        shares = (self.examples[:, :, None] == self.examples[:, None, :]).mean(axis=2)
        counts = self.spans[:, 1:]
        shares = np.where(counts, 1 / counts.clip(1), shares)
        entropy = self.log_volume + len(self.centre) / 2 - np.log(shares).sum() / EXAMPLES
        return float(self.heights.mean() + entropy)

    def share_in(self, other: Mode) -> float:
        """The share of these states that are down the other's branch, or 0 if none is like it."""
        pins = np.array(other.pins, dtype=np.int64)
        parts = pins, other.states[0, pins], other.continuous
        if (key := tuple(part.tobytes() for part in parts)) not in self._regions:
            self._regions[key] = self._region(*parts)
        if (region := self._regions[key]) is None:
            return 0.0
        fixed = (other.examples == other.examples[:, :1]).all(axis=1)
        if not (region.states[:, other.discrete] == other.examples[:, 0]).any(axis=0)[fixed].all():
            return 0.0
        # A narrow peak may stand in the midst of these states.
        comparable = (self.sketched == other.sketched).all()
        if comparable and other.heights.mean() > region.top + 1:
            return 0.0
        return len(region.states) / len(self.states) * region.holds(other.centre)

    def surrounds(self, other: Mode) -> bool:
        """Whether the other's continuous choices are where these are, whatever its branch."""
        none = np.empty(0, dtype=np.int64)
        region = self._region(none, none, other.continuous)
        return region is not None and region.holds(other.centre)

    def _region(self, pins: np.ndarray, values: np.ndarray, columns: np.ndarray) -> _Region | None:
        rows = (self.states[:, pins] == values).all(axis=1)
        rows &= ~np.isnan(self.states[:, columns]).any(axis=1)
        return _Region(self.states[rows], self.heights[rows], columns) if rows.any() else None


class _Region:
    """The ellipsoid that just holds some states, in the leading ones of some columns."""

    def __init__(self, states: np.ndarray, heights: np.ndarray, columns: np.ndarray) -> None:
        points = states[:, columns[: leading(len(columns))]]
        self.states, self.top = states, heights.max()
        self._centre, root, _ = _gaussian(points)
        self._whitening = np.linalg.inv(root).T
        self._radius = np.linalg.norm((points - self._centre) @ self._whitening, axis=1).max()

    def holds(self, point: np.ndarray) -> bool:
        offset = point[: len(self._centre)] - self._centre
        return bool(np.linalg.norm(offset @ self._whitening) <= self._radius)


def _gaussian(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, and of the covariance's Cholesky factor, the leading columns and the diagonal."""
    count, lead = len(points), leading(points.shape[1])
    centre = points.mean(axis=0)
    scale = np.maximum(np.abs(points - centre).max(axis=0), 1e-12 * (1 + abs(centre)))
    scaled = (points - centre) / scale
    scatter, variances = scaled.T @ scaled[:, :lead] / count, np.square(scaled).sum(axis=0) / count
    # Few points in many dimensions understate the thinnest directions.
    ridge = (min(1.0, lead / count) ** 4 + 1e-9) * np.maximum(variances, 1 / count)
    root = np.linalg.cholesky(scatter[:lead] + np.diag(ridge[:lead]))
    diagonal = root.diagonal()
    if lead < len(centre):
        rest = np.linalg.solve(root, scatter[lead:].T).T
        unexplained = (variances[lead:] - np.square(rest).sum(axis=1)).clip(0) + ridge[lead:]
        root, diagonal = np.vstack([root, rest]), np.append(diagonal, np.sqrt(unexplained))
    return centre, scale[:, None] * root, scale * diagonal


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
