"""Goes straight to the top of the bound, with its noise held fixed.

Gradient steps along a narrow ridge, as when a predictor is a year, are too slow even to notice.
"""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

import numpy as np

from ppl.inference.laplace import modes
from ppl.inference.variational.training import Training

# The bound is averaged over this many samples.
SAMPLES = 32
# Newton's method needs a small Hessian, and a fair number of steps.
MOST_FOR_NEWTON, FEW_NEWTON_STEPS = 60, 10
# L-BFGS remembers this many steps, and ends when the scaled gradient's square is below this.
MEMORY, MOST_STEPS, LEVEL = 30, 2_000, 1e-8


class Top(NamedTuple):
    position: np.ndarray
    # Each parameter's scale while the others are held.
    widths: np.ndarray
    # The same while they are free, or as much of that as the search has seen.
    spreads: np.ndarray


def finish(training: Training, operations: float) -> dict[int, float] | None:
    """If the top is reached, moves the parameters there, and gives each place's spread."""
    compiled, optimiser = training.compiled, training.optimiser
    if compiled is None or compiled.faulty or not compiled.is_smooth or optimiser.weight_decay:
        return None
    if not (places := compiled.job.places.tolist()):
        return None
    start = np.array([optimiser.values[place] for place in places])
    evaluations = int(operations / SAMPLES / (10 + training.operations))
    surface, steps = compiled.surface(SAMPLES), evaluations // (2 * len(places))
    with np.errstate(all="ignore"):
        top = None
        if steps >= FEW_NEWTON_STEPS and len(places) <= MOST_FOR_NEWTON:
            top = _by_newton(surface, start, min(modes.MOST_STEPS, steps))
        # Under a guide, a gradient's noise is about 1 over its parameter's scale.
        scale = np.array([optimiser.squares[place] or 1.0 for place in places]) ** -0.5
        top = top or _by_lbfgs(surface, start, scale, min(MOST_STEPS, evaluations // 2))
    if top is None:
        return None
    # The top is off only by the error of so few samples, so later steps are a part of each width.
    for place, value, width in zip(places, top.position.tolist(), top.widths.tolist(), strict=True):
        optimiser.values[place], optimiser.paces[place] = value, width / 2
        optimiser.means[place], optimiser.squares[place] = 0.0, width**-2
    return dict(zip(places, top.spreads.tolist(), strict=True))


def _by_newton(surface: modes.Surface, start: np.ndarray, steps: int) -> Top | None:
    summit = modes.climb(surface, start, steps)
    # Any point on a level ridge is as good as another.
    if summit.flaw and summit.flaw[0] != "ridge":
        return None
    widths = np.square(np.linalg.inv(summit.root)).sum(axis=0) ** -0.5
    return Top(summit.position, widths, np.linalg.norm(summit.root, axis=1))


def _by_lbfgs(
    surface: modes.Surface, position: np.ndarray, scale: np.ndarray, steps: int
) -> Top | None:
    (height,), (slope,) = surface(position[None])
    memory = deque[tuple[np.ndarray, np.ndarray]](maxlen=MEMORY)
    spreads = np.zeros(len(scale))
    for _ in range(steps):
        if np.square(slope * scale).sum() < LEVEL:
            return Top(position, scale, spreads)
        step = scale * _direction(slope * scale, memory)
        if not (higher := modes.along(surface, position, height, step)):
            return None
        moved, bent = (higher[0] - position) / scale, (slope - higher[2]) * scale
        if moved @ bent > 0:
            memory.append((moved, bent))
            spreads = np.maximum(spreads, scale * abs(moved) / np.sqrt(moved @ bent))
        position, height, slope = higher
    return None


def _direction(slope: np.ndarray, memory: deque[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Newton's step, for the curvature that past steps and changes of slope imply."""
    shares = []
    for moved, bent in reversed(memory):
        shares.append(moved @ slope / (moved @ bent))
        slope = slope - shares[-1] * bent
    for (moved, bent), share in zip(memory, reversed(shares), strict=True):
        slope = slope + (share - bent @ slope / (moved @ bent)) * moved
    return slope
