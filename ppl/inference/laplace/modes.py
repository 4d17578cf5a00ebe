"""Climbs a log density to its mode by Newton's method, and measures the curvature there."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# From rows of positions to the log density and its gradient at each.
Surface = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

# A search that is still climbing after this many of Newton's steps is heading for a boundary.
MOST_STEPS = 200
# The width of a difference, in conditional standard deviations.
WIDTH = 1e-4
# A Hessian scaled to a unit diagonal is singular if it has an eigenvalue below this.
SINGULAR = 1e-9
# The search still follows such a direction, down to eigenvalues that are lost in rounding.
ROUNDING = 1e-13
# The search ends when a step would gain less log density than this.
NEGLIGIBLE = 1e-10
# If a step should gain more than this, yet no point along it is higher, a boundary is in the way.
BLOCKED = 1e-4
# A density that falls by less than this, in all, one standard deviation either way, has a kink.
KINKED = 0.25


class Summit(NamedTuple):
    position: np.ndarray
    height: float
    # R, where R R' is the inverse of the negative Hessian.
    root: np.ndarray
    # If this is no proper mode: "edge" or "ridge", and the coordinate most to blame.
    flaw: tuple[str, int] | None
    # If the density has a kink here, the coordinate most to blame.
    kink: int | None = None


def climb(surface: Surface, start: np.ndarray, most_steps: int = MOST_STEPS) -> Summit:
    """Everything is measured in each coordinate's own scale, so units do not matter."""
    position, scale = start, np.ones(len(start))
    (height,), (slope,) = surface(position[None])
    root, step = np.diag(scale), slope
    for _ in range(most_steps):
        curvature = _curvature(surface, position, np.maximum(WIDTH * scale, 1e-10 * abs(position)))
        if not (measured := np.isfinite(curvature).all(axis=1)).all():
            scale = np.where(measured, scale, scale / 1000)
            continue
        implied = abs(np.diag(curvature)) ** -0.5
        steady = (np.isinf(implied) | (abs(np.log(implied / scale)) < 2)).all()
        scale = np.where(np.isinf(implied), scale, implied.clip(scale / 1e4, scale * 1e4))
        values, vectors = np.linalg.eigh((curvature + curvature.T) / 2 * scale * scale[:, None])
        # Taking absolute values makes the step go uphill where the density is not concave.
        root = scale[:, None] * vectors / np.sqrt(abs(values).clip(ROUNDING))
        step = root @ (slope @ root)
        gain = slope @ step / 2
        if gain > NEGLIGIBLE and (higher := along(surface, position, height, step)):
            position, height, slope = higher
        elif steady:
            if gain > BLOCKED:
                break
            if values[0] < SINGULAR:
                # Beside a kink that runs across several coordinates, all else looks flat.
                summit = Summit(position, height, root, None)
                if (across := _across_kink(surface, summit)) and not across.flaw:
                    return across
                return summit._replace(flaw=("ridge", int(abs(vectors[:, 0]).argmax())))
            flaw = _edge(surface, position, height, root)
            summit = Summit(position + step, height, root, flaw)
            return summit if flaw else _across_kink(surface, summit) or summit
    return Summit(position, height, root, ("edge", abs(step / scale).argmax()))


def _across_kink(surface: Surface, summit: Summit) -> Summit | None:
    """At a kink the curvature is huge, and says nothing of the spread. Measure it from afar."""
    position, precision = summit.position, np.square(np.linalg.inv(summit.root)).sum(axis=0)
    widths = precision**-0.5
    heights = surface(np.vstack([position + np.diag(widths), position - np.diag(widths)]))[0]
    # A Gaussian falls by a half on each side.
    falls = (summit.height - heights).reshape(2, -1).sum(axis=0)
    if not (kinked := falls < KINKED).any():
        return None
    for _ in range(40):
        curvature = _curvature(surface, position, np.where(kinked, 1.5, WIDTH) * widths)
        if not (np.diag(curvature) > 0).all() or not np.isfinite(curvature).all():
            return summit._replace(flaw=("edge", int(kinked.argmax())))
        widths = np.diag(curvature) ** -0.5
    values, vectors = np.linalg.eigh((curvature + curvature.T) / 2 * widths * widths[:, None])
    root = widths[:, None] * vectors / np.sqrt(abs(values).clip(SINGULAR))
    return summit._replace(root=root, kink=int(kinked.argmax()))


def _curvature(surface: Surface, position: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The negative Hessian, by central differences of the gradient."""
    below, above = position - np.diag(widths), position + np.diag(widths)
    heights, slopes = surface(np.vstack([below, above]))
    slopes[~np.isfinite(heights)] = np.nan
    return (slopes[: len(below)] - slopes[len(below) :]) / np.diag(above - below)[:, None]


def along(
    surface: Surface, position: np.ndarray, height: float, step: np.ndarray
) -> tuple[np.ndarray, float, np.ndarray] | None:
    """A higher point: the step is doubled a little if that helps, or halved until it does."""
    best, factor = None, 2.0
    for attempt in range(100):
        (reached,), (slope,) = surface((position + step)[None])
        if height < reached < np.inf and np.isfinite(slope).all():
            best, height = (position + step, reached, slope), reached
            if factor < 1 or attempt == 4:
                break
        elif best:
            break
        elif attempt == 0:
            factor = 0.5
        step = step * factor
    return best


def _edge(
    surface: Surface, position: np.ndarray, height: float, root: np.ndarray
) -> tuple[str, int] | None:
    """A density that only levels off is no lower a standard deviation away, as a peak is."""
    covariance = root @ root.T
    steps = covariance / np.sqrt(np.diag(covariance))[:, None]
    heights = surface(np.vstack([position + steps, position - steps]))[0]
    level = (heights > height - 100 * NEGLIGIBLE).reshape(2, -1).any(axis=0)
    return ("edge", int((level * np.diag(covariance)).argmax())) if level.any() else None
