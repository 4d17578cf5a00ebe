"""Sets of curves in one variable, shaped to some data, and then usable at any value.

A stored fit works its bases out again from its data, so what they compute must never change.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ppl.errors import Error
from ppl.runtime.values import format_number

# From some values to a table with a row for each, and a column for each curve.
Basis = Callable[[np.ndarray], np.ndarray]

MAX_CURVES = 100
_MAX_KNOTS = 300
_ROWS_AT_ONCE = 2_000


def _require_size(who: str, name: str, size: float, least: int, most: int) -> int:
    most = min(most, MAX_CURVES)
    if most < least:
        raise Error(f"{who} needs a variable with more distinct values")
    if not (least <= size <= most and size.is_integer()):
        reason = "the variable has too few distinct values for more" if most < MAX_CURVES else None
        message = f"{who} needs {name} to be a whole number from {least} to {most}"
        raise Error(f"{message}, but it is {format_number(size)}", hint=reason)
    return int(size)


def polynomials(xs: np.ndarray, degree: float, who: str, raw: bool = False) -> Basis:
    """As R's `poly`: degrees 1 and up, orthonormal over `xs` unless `raw`."""
    count = _require_size(who, "its degree", degree, 1, len(set(xs.tolist())) - 1)
    if raw:
        return lambda x: x[:, None] ** np.arange(1, count + 1)
    # The three-term recurrence: p[k + 1] = (x - centre) p[k] - share p[k - 1], then normalised.
    steps, earlier, last = [], np.zeros(len(xs)), np.full(len(xs), len(xs) ** -0.5)
    length = 0.0
    for _ in range(count):
        centre, share = float(xs @ last**2), length
        following = (xs - centre) * last - share * earlier
        length = float(np.linalg.norm(following))
        steps.append((centre, share, length))
        earlier, last = last, following / length

    def basis(x: np.ndarray) -> np.ndarray:
        columns = [np.zeros(len(x)), np.full(len(x), len(xs) ** -0.5)]
        for centre, share, length in steps:
            columns.append(((x - centre) * columns[-1] - share * columns[-2]) / length)
        return np.column_stack(columns[2:])

    return basis


def thin_plate(xs: np.ndarray, k: float, who: str) -> Basis:
    """The thin plate regression spline of Wood (2003), in the form that brms samples.

    There are k - 1 curves, each of which sums to zero over `xs`. The last is a straight line. The
    others are scaled so that the spline's curvature is the sum of their squared coefficients.
    """
    distinct = np.unique(xs)
    size = _require_size(who, "k", k, 3, len(distinct))
    centre, spread = xs.mean(), xs.std()
    picked = np.linspace(0, len(distinct) - 1, min(len(distinct), _MAX_KNOTS)).round().astype(int)
    knots = (distinct[picked] - centre) / spread

    def cubes(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        pieces = np.split(x, range(_ROWS_AT_ONCE, len(x), _ROWS_AT_ONCE))
        return np.vstack([abs(piece[:, None] - knots) ** 3 @ weights for piece in pieces])

    # Keep the k strongest directions, and of those the k - 2 that are linear beyond the data.
    kernel, directions = abs(knots[:, None] - knots) ** 3, np.eye(len(knots))[::-1]
    if size < len(knots):
        strengths, directions = np.linalg.eigh(kernel)
        directions = directions[:, np.sort(np.argsort(-abs(strengths))[:size])]
    lines = np.column_stack([np.ones(len(knots)), knots])
    natural = directions @ np.linalg.qr(directions.T @ lines, mode="complete")[0][:, 2:]
    penalty = natural.T @ kernel @ natural
    at_data = cubes(standard := (xs - centre) / spread, natural)
    stretch = _penalty_scale(at_data, standard, penalty)

    curvatures, axes = np.linalg.eigh(penalty)
    rotation = axes / np.sqrt(np.maximum(curvatures, 1e-15 * curvatures[-1])) * stretch
    wiggles = at_data @ rotation
    means = wiggles.mean(axis=0)
    # An eigenvector's sign is arbitrary, and must not differ from one machine to the next.
    signs = np.where(wiggles[xs.argmax()] < means, -1.0, 1.0)
    weights, slope = natural @ rotation, np.sqrt(wiggles.var(axis=0).mean())

    def basis(x: np.ndarray) -> np.ndarray:
        standard = (x - centre) / spread
        return np.column_stack([(cubes(standard, weights) - means) * signs, standard * slope])

    return basis


def _penalty_scale(curves: np.ndarray, standard: np.ndarray, penalty: np.ndarray) -> float:
    """The scale that mgcv gives the penalty, so that brms's priors on `sds` mean the same here."""
    sizes = np.sqrt((curves**2).mean(axis=0))
    widest_row = (abs(curves / sizes).sum(axis=1) + 1.0 + abs(standard)).max()
    return float(np.sqrt(abs(penalty / np.outer(sizes, sizes)).sum(axis=0).max()) / widest_row)
