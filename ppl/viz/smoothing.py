"""Histograms and kernel density estimates, in time linear in the number of draws."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ppl.viz.chart import Range
from ppl.viz.frame import Column

# The narrowest fifth of a Gaussian's mass, and its middle half, in standard deviations.
_NARROWEST_FIFTH, _MIDDLE_HALF = 0.507, 1.349


def binned(column: Column, edges: Sequence[float] | np.ndarray) -> np.ndarray:
    """The probability between each pair of edges. The last bin includes its upper edge."""
    numbers, weights = column.ascending
    ends = np.searchsorted(numbers, edges)
    ends[-1] = np.searchsorted(numbers, edges[-1], side="right")
    below = ends if weights is None else np.concatenate([[0.0], np.cumsum(weights)])[ends]
    return np.diff(below) / column.total


def binned_pairs(x: Column, y: Column, spans: Sequence[Range], cells: int) -> np.ndarray:
    """The probability in each cell of a square grid, with a row for each step of y."""
    places, inside = [], np.ones(len(x.values), bool)
    for column, (low, high) in zip((x, y), spans, strict=True):
        numbers = np.asarray(column.numbers)
        inside &= (low <= numbers) & (numbers <= high)
        places.append(np.minimum((numbers.clip(low, high) - low) / (high - low) * cells, cells - 1))
    across, up = (place[inside].astype(int) for place in places)
    weights = None if x.weights is None else np.array(x.weights)[inside]
    return np.bincount(up * cells + across, weights, cells**2).reshape(cells, cells) / x.total


def centres(span: Range, cells: int) -> list[float]:
    return (span[0] + (np.arange(cells) + 0.5) * ((span[1] - span[0]) / cells)).tolist()


def density(column: Column, span: Range, cells: int = 400) -> tuple[list[float], list[float]]:
    """A curve across `span`. Its area is the probability within the span: none spills over."""
    xs, step = centres(span, cells), (span[1] - span[0]) / cells
    if column.law is not None and column.law.continuous:
        with np.errstate(over="ignore"):
            heights = np.exp([column.law.checked_density(x) for x in xs])
    else:
        masses = binned(column, np.linspace(*span, cells + 1))
        heights = _blurred(masses, _bandwidth(column, 1) / step) / step
    return [span[0], *xs, span[1]], np.pad(heights, 1, mode="edge").tolist()


def density_of_pairs(x: Column, y: Column, spans: Sequence[Range], cells: int) -> np.ndarray:
    """The smoothed probability in each cell."""
    masses = binned_pairs(x, y, spans, cells)
    numbers = np.meshgrid(np.arange(cells), np.arange(cells))
    # Narrow the kernel when x and y are correlated, since their own spreads overstate the width of
    # a diagonal ridge.
    spread = np.cov([part.ravel() for part in numbers], aweights=masses.ravel() + 1e-300, ddof=0)
    narrowing = np.sqrt(max(1 - spread[0, 1] ** 2 / (spread[0, 0] * spread[1, 1] + 1e-12), 0.0))
    for axis, column, (low, high) in ((1, x, spans[0]), (0, y, spans[1])):
        width = narrowing * _bandwidth(column, 2) / (high - low) * cells
        masses = np.apply_along_axis(_blurred, axis, masses, width)
    return masses


def _blurred(masses: np.ndarray, width: float) -> np.ndarray:
    """A Gaussian blur that fits a line near each end, where a plain one would lose mass.

    The exponential keeps the result positive.
    """
    width = min(max(width, 0.7), len(masses) / 2)
    reach = int(4 * width) + 1
    offsets = np.arange(-reach, reach + 1) / width

    def moment(values: np.ndarray, power: int) -> np.ndarray:
        return np.convolve(values, np.exp(-0.5 * offsets**2) * offsets**power)[reach:-reach]

    a0, a1, a2 = (moment(np.ones(len(masses)), power) for power in range(3))
    level = moment(masses, 0) / a0
    linear = (a2 * level * a0 - a1 * moment(masses, 1)) / (a0 * a2 - a1 * a1)
    blurred = level * np.exp(np.minimum(linear / (level + 1e-300) - 1, 1))
    return blurred * (masses.sum() / (blurred.sum() or 1.0))


def _bandwidth(column: Column, dimensions: int) -> float:
    """Silverman's rule, on a measure of spread that notices narrow modes far apart."""
    numbers, weights = column.ascending
    if len(numbers) < 2:
        return 0.0
    gaps = np.diff(numbers)
    # Count repeated values once, since they come from a chain's rejected proposals.
    count = len(numbers) if column.whole else 1 + np.count_nonzero(gaps)
    marks = np.array(column.quantiles(np.linspace(0.025, 0.975, 39).tolist()))
    spread = (marks[-1] - marks[0]) / 3.92
    spread = min(spread, (marks[29] - marks[9]) / _MIDDLE_HALF or spread)
    if count >= 100:
        spread = np.clip(
            1.5 * np.min(marks[8:] - marks[:-8]) / _NARROWEST_FIFTH, spread / 8, spread
        )
    width = spread * count ** (-1 / (4 + dimensions))
    # Values on a lattice would otherwise come out as a comb.
    lattice = (weights is not None or column.whole) and gaps.any()
    return float(max(width, 0.7 * np.median(gaps[gaps > 0])) if lattice else width)
