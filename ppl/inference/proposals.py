"""How Metropolis-Hastings proposes a new coordinate for one site, and how it tunes that."""

from __future__ import annotations

from math import inf
from typing import Any, NamedTuple, final

from ppl.distributions.base import Distribution, Scalar
from ppl.inference.trace import Choice, Site
from ppl.maths.functions import exp, floor, sqrt
from ppl.runtime.run import Run
from ppl.runtime.values import Value, mismatch

# The share of moves that drift, for a continuous site and for a count. The rest draw from the
# prior, which can jump between modes.
DRIFT_ODDS, COUNT_DRIFT_ODDS = 0.6, 0.35
# The share that also redraw all that follows, and so cross gaps that no one site can.
REDRAW_ODDS = 0.15
# The best rate for a random walk in one dimension.
IDEAL_ACCEPTANCE = 0.44
# A drift starts as wide as its prior, up to this, or at the second width if that is not known.
WIDEST_START, USUAL_START = 1e6, 2.0


def retuned(width: float, accepted: float, times_tuned: float) -> float:
    """A drift widens after a success and narrows after a failure, by less each time."""
    return width * exp((accepted - IDEAL_ACCEPTANCE) * 3.0 / sqrt(times_tuned + 3.0))


def first_width(dist: Scalar) -> float:
    spread = dist.spread()
    return min(spread[1], WIDEST_START) if spread and type(spread[1]) is float else USUAL_START


@final
class Drift:
    """A random walk for the sites at one place."""

    width: float
    times_tuned: float

    def __init__(self, width: float) -> None:
        self.width, self.times_tuned = width, 0.0

    def tune(self, accepted: bool) -> None:
        self.times_tuned += 1.0
        self.width = retuned(self.width, float(accepted), self.times_tuned)


class Proposal(NamedTuple):
    coordinate: Value
    # log q(old | new) - log q(new | old)
    log_ratio: float
    redraw: bool = False
    drift: Drift | None = None


@final
class Proposals:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.tuning = False
        self.drifts: dict[int, Drift] = {}

    def propose(self, choice: Choice, position: int) -> Proposal:
        """A move for one of a choice's sites."""
        site, rng = choice.sites[position], self.run.rng
        if site.kernel:
            return self._by_kernel(choice, site)
        dist, lot = site.dist, rng.uniform()
        redraw = lot > 1.0 - REDRAW_ODDS
        drifts = dist.can_drift and lot < (DRIFT_ODDS if dist.continuous else COUNT_DRIFT_ODDS)
        if drifts or not dist.proper:
            # Places are far apart, so the parts of a vector can be numbered on from its own.
            drift = self._drift(choice.place + position, dist)
            jump = drift.width * rng.normal()
            if not dist.continuous:
                jump = floor(jump) + float(jump > 0.0)
            return Proposal(site.coordinate + jump, 0.0, redraw, drift)
        coordinate = dist.draw_coordinate(rng)
        if coordinate == site.coordinate:
            return Proposal(coordinate, 0.0, redraw)
        return Proposal(coordinate, site.density - dist.coordinate_density(coordinate), redraw)

    def learn(self, proposal: Proposal, accepted: bool) -> None:
        if self.tuning and proposal.drift is not None:
            proposal.drift.tune(accepted)

    def _drift(self, key: int, dist: Scalar) -> Drift:
        drift = self.drifts.get(key)
        if drift is None:
            drift = Drift(first_width(dist))
            if self.tuning:
                self.drifts[key] = drift
        return drift

    def _by_kernel(self, choice: Choice, site: Site) -> Proposal:
        forth = self._kernel_at(choice, site, site.value)
        value = forth.sample(self.run.rng)
        if not site.dist.score(value) > -inf:
            return Proposal(value, -inf)
        back = self._kernel_at(choice, site, value)
        return Proposal(value, back.score(site.value) - forth.score(value))

    def _kernel_at(self, choice: Choice, site: Site, value: Value) -> Distribution:
        self.run.execution.enter(choice.before.state)
        return self.run.outside_inference(drift_from, choice.at, site.kernel, value)


def drift_from(at: Value, kernel: Any, value: Value) -> Distribution:
    proposals = kernel(at, value)
    if not isinstance(proposals, Distribution):
        wanted = "its function to return a distribution"
        raise mismatch("driftKernel", wanted, proposals)
    return proposals
