"""Estimates the evidence by bridge sampling (Meng and Wong, 1996), with a standard error."""

from __future__ import annotations

from collections.abc import Sequence
from math import hypot, inf, log, sqrt
from typing import NamedTuple

import numpy as np

from ppl.inference.tempering.ladder import Ladder
from ppl.maths.convergence import mcse_mean

# A standard error below this shows that the sketches of the modes cover the posterior.
SHARP = 0.1


class Estimate(NamedTuple):
    log_evidence: float
    se: float


def bridge(below: np.ndarray, above: np.ndarray) -> tuple[float, np.ndarray]:
    """log(Z1 / Z0), from log(p1 / p0) at draws of p0 and at as many draws of p1.

    It is the r at which sigmoid(below - r) and sigmoid(r - above) have equal means. The second
    result is each draw's influence on it, whose mean has the same error as r.
    """
    # A draw that p0 could never have made has an infinite ratio.
    finite = above[np.isfinite(above)]
    if not finite.size:
        return inf, np.full(below.shape, inf)
    ratio = float(finite.mean())
    for _ in range(100):
        up, down = -np.logaddexp(0, ratio - below), -np.logaddexp(0, above - ratio)
        if (log_up := _log_mean_exp(up)) == -inf:
            return -inf, np.full(below.shape, inf)
        log_down = _log_mean_exp(down)
        # Half a step, since a whole one swings to and fro where the two hardly overlap.
        ratio += (log_up - log_down) / 2
        if abs(log_up - log_down) < 1e-4:
            break
    return ratio, np.exp(up - log_up) - np.exp(down - log_down)


def _log_mean_exp(logs: np.ndarray) -> float:
    top = float(logs.max())
    return top + log(np.exp(logs - top).mean()) if top > -inf else top


def _error(influence: np.ndarray) -> float:
    if not np.isfinite(influence).all():
        return inf
    return mcse_mean(influence) if np.ptp(influence) else 0.0


def estimate(ladders: Sequence[Ladder]) -> Estimate:
    """One bridge, from the proposal of the jumps, is best if it is sharp.

    Between rungs, a slow change of mode could bias the estimate unseen.
    """
    ratios = np.array([ladder.replicas.ratios() for ladder in ladders if ladder.jumps])
    if len(ratios):
        ratio, influence = bridge(ratios[:, :, 0], ratios[:, :, 1])
        if (error := _error(influence)) < SHARP:
            return Estimate(ratio, error)
    return _from_rungs(ladders)


def _from_rungs(ladders: Sequence[Ladder]) -> Estimate:
    """A bridge from each rung to the next, in each ladder."""
    totals, influences = [], []
    for ladder in ladders:
        scores, steps = ladder.scores().T, np.diff(ladder.job.powers)
        bridges = [bridge(step * scores[k], step * scores[k + 1]) for k, step in enumerate(steps)]
        totals.append(sum(ratio for ratio, _ in bridges))
        # With its own total added, a ladder that disagrees with another shows in the error.
        influences.append(totals[-1] + sum(influence for _, influence in bridges))
    # The first rung is the prior, less any executions that cannot be scored.
    kept, drawn = np.sum([ladder.replicas.possible_share() for ladder in ladders], axis=0).tolist()
    if not kept:
        return Estimate(-inf, inf)
    between = float(np.std(totals, ddof=1)) / sqrt(len(totals))
    error = hypot(max(_error(np.array(influences)), between), sqrt(1 / kept - 1 / drawn))
    return Estimate(float(np.mean(totals)) + log(kept / drawn), error)
