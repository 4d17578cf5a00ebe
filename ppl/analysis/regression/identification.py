"""Finds coefficients that have flat priors and that the data do not pin down.

Such a model has no posterior, and a sampler would wander off and report nonsense.
"""

from __future__ import annotations

import numpy as np

from ppl.analysis.regression.design import Coefficient, Design, design_matrix
from ppl.analysis.regression.families import CATEGORIES, LINKS
from ppl.analysis.regression.model import Regression
from ppl.analysis.regression.response import LEFT, RIGHT, UNCENSORED
from ppl.distributions.draws import evenly
from ppl.distributions.lines import ImproperUniform
from ppl.errors import Error

_ADVICE = "remove a term, or give priors, as in {priors: {%s: 'normal(0, 2.5)'}}"
_FIRST_LOOK = 2_000


def require_identified(regression: Regression) -> None:
    weights = regression.response.weights
    counted = slice(None) if weights is None else weights > 0
    for name, design in regression.designs.items():
        if not (flat := _flat(regression, design)):
            continue
        advice = _ADVICE % f"b_{name if name in regression.parameters else ''}".rstrip("_")
        intercept = [Coefficient("Intercept", ())] * design.has_own_intercept
        matrix = design_matrix([*intercept, *flat.values()], design.table)[counted]
        _require_independent(matrix, [*[""] * len(intercept), *flat], design.centred, advice)
        for falls, rises in _one_sided(regression, name):
            direction = _escape(matrix, falls[counted], rises[counted])
            if direction is not None:
                sizes = abs(direction) * abs(matrix).max(axis=0)
                free = zip(flat, sizes[len(intercept) :] > 1e-4 * sizes.max(), strict=True)
                names = [name for name, is_free in free if is_free] or list(flat)
                raise Error(
                    f"complete separation: the fit to {regression.formula.response} only improves "
                    f"as {', '.join(names[:6])}{', ...' * (len(names) > 6)} "
                    f"{'grows' if len(names) == 1 else 'grow'} without limit, so under flat priors "
                    "there is no estimate",
                    hint=f"some rows are predicted perfectly; {advice}",
                )


def _flat(regression: Regression, design: Design) -> dict[str, Coefficient]:
    free = [("b", c) for c in design.slopes] + [("bs", smooth.line) for smooth in design.smooths]
    return {
        f"{kind}_{coefficient.name}": coefficient
        for kind, coefficient in free
        if isinstance(regression.priors.coefficient(design, coefficient, kind), ImproperUniform)
    }


def _require_independent(matrix: np.ndarray, names: list[str], centred: bool, advice: str) -> None:
    """Refuse a column that is a linear combination of others. The intercept's name may be ""."""
    start = int(not names[0] and not centred)
    columns, unexplained = matrix[:, start:], np.zeros(len(names) - start)
    unexplained[: len(columns)] = abs(np.diagonal(np.linalg.qr(columns, mode="r")))
    sizes = np.linalg.norm(columns, axis=0)
    for name, rest, size in zip(names[start:], unexplained, sizes, strict=True):
        if rest <= 1e-12 * size:
            raise Error(
                f"the data cannot tell {name} apart from the other coefficients, so its flat "
                "prior leaves no posterior",
                hint=advice,
            )


def _one_sided(regression: Regression, parameter: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """Pairs of masks over the rows, for finding separation.

    The first marks the rows whose likelihood keeps rising as the linear predictor falls, and the
    second those whose likelihood keeps rising as it rises.
    """
    response, y = regression.response, regression.response.y
    if parameter in ("zi", "hu"):
        return [(y != 0, y == 0)]
    if parameter in regression.parameters:
        return []
    if regression.family.outcome is CATEGORIES:
        own = y == 1 + list(regression.designs).index(parameter)
        first = regression.designs[parameter]
        alike = all(d.predictors is first.predictors for d in regression.designs.values())
        # If all categories share their terms, also test the baseline against the rest together.
        return [(~own, own)] + [(y == 0, y != 0)] * alike
    falls, rises = response.censoring == LEFT, response.censoring == RIGHT
    if LINKS[regression.link].levels_off and (response.levels or response.family.outcome.is_count):
        trials = response.given_values(regression.table).get("trials", np.inf)
        top, exact = (
            len(response.levels) - 1 if response.levels else trials,
            response.censoring == UNCENSORED,
        )
        falls = falls | (exact & (y == 0))
        rises = rises | (exact & (y == top) & (regression.link != "log"))
    return [(falls, rises)] if regression.link not in ("inverse", "sqrt") else []


def _escape(matrix: np.ndarray, falls: np.ndarray, rises: np.ndarray) -> np.ndarray | None:
    """A direction in which the likelihood rises without end, if there is one.

    Along it, some rows' predictors move the way that improves their fit, and none moves the other
    way.
    """
    if not (falls | rises).any():
        return None
    # If a part of the data pins every coefficient down, so does the whole.
    few = evenly(len(matrix), _FIRST_LOOK)
    can_stand_in = len(matrix) > len(few) and np.linalg.matrix_rank(matrix[few]) == matrix.shape[1]
    if can_stand_in and _escape(matrix[few], falls[few], rises[few]) is None:
        return None
    # Each row of `bounds` times the answer must not be negative.
    bounds = np.vstack([matrix[~falls], -matrix[~rises]])
    if not len(bounds):
        return None
    _, sizes, axes = np.linalg.svd(bounds / (units := abs(matrix).max(axis=0)), full_matrices=False)
    kept = sizes > 1e-10 * sizes[0]
    whitening = axes[kept].T / sizes[kept] / units[:, None]
    direction = _unbounded_descent(bounds @ whitening)
    return None if direction is None else whitening @ direction


def _unbounded_descent(bounds: np.ndarray) -> np.ndarray | None:
    """Newton's method on the sum of exp(-bounds @ x), which has no minimum if there is an escape.

    Where there is one, the steps soon point along it. scipy's linear programming would also find
    it, but takes longer to import than most regressions take to fit.
    """
    x = np.zeros(bounds.shape[1])
    for _ in range(40):
        margins = bounds @ x
        weights = np.exp(margins.min() - margins)
        step = np.linalg.lstsq(bounds.T * weights @ bounds, bounds.T @ weights, rcond=1e-14)[0]
        moves = bounds @ step
        if abs(moves).max() < 1e-4:
            return None
        # A step may not raise any term by more than a factor of e.
        x = x + step / max(1.0, -moves.min())
        for direction, gains in ((step, moves), (x, bounds @ x)):
            if gains.min() >= -1e-9 * gains.max():
                return direction
    return None
