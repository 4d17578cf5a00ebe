"""Points and weights that stand in for a distribution with no finite support, in an expectation."""

from __future__ import annotations

from math import exp

from ppl.distributions.ordered import Ordered
from ppl.maths.functions import softplus

# An even grid over the logit of the probability. A jump in the function costs at most STEP / 8.
REACH, STEP = 34.0, 0.004
MOST_COUNTS = 1_000_000


def points_and_weights(dist: Ordered) -> tuple[list[float], list[float]] | None:
    """They run from one far tail to the other. None if there would be too many."""
    if not dist.continuous:
        low, high = (dist.point_with(-softplus(-t), -softplus(t)) for t in (-2 * REACH, 2 * REACH))
        if not high - low < MOST_COUNTS:
            return None
        counts = list(map(float, range(int(low), int(high) + 1)))
        return counts, [exp(dist.score(count)) for count in counts]
    logits = [i * STEP - REACH for i in range(round(2 * REACH / STEP) + 1)]
    tails = [(-softplus(-t), -softplus(t)) for t in logits]
    return [dist.point_with(*pair) for pair in tails], [STEP * exp(sum(pair)) for pair in tails]
