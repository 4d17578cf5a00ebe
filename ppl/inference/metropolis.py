"""Trace-based Metropolis-Hastings: change one choice, run the model again, and accept or not."""

from __future__ import annotations

from collections.abc import Callable
from math import exp, inf, log, sqrt

from ppl.distributions.base import Distribution, Scalar
from ppl.inference.executions import Executions
from ppl.inference.trace import (
    AT,
    COORDINATE,
    DENSITY,
    DIST,
    KERNEL,
    OffSupport,
    Site,
    Trace,
    Tracing,
)
from ppl.inference.weighing import MAX_FUTILE_STEPS, Failures
from ppl.runtime.run import Impossible
from ppl.runtime.values import Value, mismatch

# Block moves are dear. Among discrete choices with no gaps to cross, they also gain little.
BLOCK_ODDS, FEW_BLOCKS = 0.15, 0.04
DRIFT_ODDS = {True: 0.6, False: 0.35}
IDEAL_ACCEPTANCE = 0.44


class Metropolis:
    """`execute` runs the model once under `handler`, and gives its result."""

    def __init__(self, handler: Tracing, execute: Callable[[], Value]) -> None:
        self.handler = handler
        self.execute = execute
        self.rng = handler.run.rng
        # For each place: the width of its drift, and how often that has been tuned.
        self.widths: dict[int, list[float]] = {}
        self.tuning = self._met_gap = False
        self._block_odds = BLOCK_ODDS
        # Only for a kernel whose `execute` always runs the same model from its start.
        self.executions: Executions | None = None
        self.proposed = self.accepted = 0

    def fresh(self) -> Trace:
        self.handler.begin_afresh()
        return self.handler.finish(self.execute())

    def first_possible(self) -> Trace:
        """Draw from the prior, and by turns keep the start of the execution that got furthest."""
        handler, failures, best, furthest, steps, tries = self.handler, Failures(), Trace(), 0, 0, 0
        while steps < MAX_FUTILE_STEPS:
            try:
                if tries % 2 and best.sites:
                    back = int(len(best.sites) * self.rng.uniform() ** 4)
                    target = len(best.sites) - 1 - back
                    handler.begin(best, target, self._from_prior(best.sites[target]), redraw=True)
                    return handler.finish(self.execute())
                return self.fresh()
            except Impossible as failure:
                failures.add(failure, handler.factors)
                if handler.factors >= furthest:
                    best, furthest = handler.new, handler.factors
            steps, tries = steps + 6 + 2 * (len(handler.new.sites) + handler.factors), tries + 1
        hint = f"{tries:,} tries found no execution to start from; check the data and conditions"
        raise failures.error("the model has probability zero, or very nearly", hint)

    def end_tuning(self) -> None:
        discrete = self.executions is not None and self.executions.usable
        if discrete and not self._met_gap and self.proposed >= 500:
            self._block_odds = FEW_BLOCKS
        self.tuning, self.proposed, self.accepted = False, 0, 0

    def step(self, old: Trace) -> Trace:
        """Accept with probability min(1, w * |old| / |new|), |t| counting the sites that can move.

        w = p(new) q(old | new, site) / (p(old) q(new | old, site)). Choices that are drawn afresh,
        or dropped, cancel out of it.
        """
        rng, sites = self.rng, old.sites
        # Every trace starts at the same place, so this holds for all of them or for none.
        if not sites or sites[0][2] in self.handler.idle:
            return self._independent(old)
        movable = old.movable or self._movable(old)
        target = movable[int(rng.uniform() * len(movable))]
        dist, _, place, present, density, kernel, _ = sites[target]
        move, width = rng.uniform(), None
        if kernel:
            coordinate, log_w = self._by_kernel(sites[target])
        elif (dist.can_drift and move < DRIFT_ODDS[dist.continuous]) or not dist.proper:
            width = self.widths.get(place) or self.widths.setdefault(place, [first_width(dist), 0])
            jump = width[0] * rng.normal()
            coordinate = present + (jump if dist.continuous else round(jump + (0.5 - (jump < 0))))
            log_w = dist.coordinate_density(coordinate) - density
        else:
            coordinate, log_w = dist.draw_coordinate(rng), 0.0
        redraw = move > 1 - self._block_odds and not kernel
        if not redraw and type(present) is float and coordinate == present:
            new: Trace | None = old
        else:
            # log U, less all of the ratio that is known so far. NaN rejects.
            hurdle = -rng.exponential() - log_w - log(len(movable))
            new = self._attempt(old, target, coordinate, redraw, hurdle) if hurdle < inf else None
        if width and self.tuning:
            width[1] += 1
            width[0] *= exp(((new is not None) - IDEAL_ACCEPTANCE) * 3 / sqrt(width[1] + 8))
        return self._count(old, new)

    def _attempt(
        self, old: Trace, target: int, coordinate: Value, redraw: bool, hurdle: float
    ) -> Trace | None:
        handler = self.handler
        drawn: dict[int, float] = {}
        known = self.executions if self.executions and self.executions.usable else None
        ending = None
        if known and (foreseen := known.foresee(old, target, coordinate, redraw, drawn)):
            ending, gain, movable = foreseen
            if not hurdle < gain - log(movable):
                self._met_gap |= gain == -inf
                return None
            if ending.trace is not None:
                return ending.trace
        handler.begin(old, target, coordinate, redraw)
        handler.drawn = drawn
        try:
            new = handler.finish(self.execute())
        except Impossible as failure:
            self._met_gap = True
            if known and type(failure) is not OffSupport:
                known.add(handler.new, -inf)
            return None
        ending = ending or (known.add(new, new.score) if known else None)
        if not hurdle < handler.reused + new.score - old.score - log(len(self._movable(new))):
            return None
        if known and ending:
            known.keep(ending, new)
        return new

    def _movable(self, trace: Trace) -> range | list[int]:
        if not (idle := self.handler.idle):
            return range(len(trace.sites))
        if trace.movable is None:
            trace.movable = [i for i, site in enumerate(trace.sites) if site[2] not in idle]
        return trace.movable

    def _independent(self, old: Trace) -> Trace:
        self.handler.begin_afresh(honours_init=False)
        try:
            new = self.handler.finish(self.execute())
        except Impossible:
            return self._count(old, None)
        return self._count(old, new if -self.rng.exponential() < new.score - old.score else None)

    def _count(self, old: Trace, new: Trace | None) -> Trace:
        self.proposed += 1
        self.accepted += new is not None
        return new or old

    def _from_prior(self, site: Site) -> Value:
        return self.handler.draw(site[DIST], site[KERNEL])

    def _by_kernel(self, site: Site) -> tuple[Value, float]:
        dist, present = site[DIST], site[COORDINATE]
        forth = self._kernel_at(site, present)
        proposal = forth.sample(self.rng)
        gain = dist.score(proposal) - site[DENSITY]
        if not gain > -inf:
            return proposal, -inf
        back = self._kernel_at(site, proposal)
        return proposal, gain + back.score(present) - forth.score(proposal)

    def _kernel_at(self, site: Value, value: Value) -> Distribution:
        return self.handler.run.outside_inference(drift_from, site[AT], site[KERNEL], value)


def drift_from(at: Value, kernel: Value, value: Value) -> Distribution:
    proposals = kernel(at, value)
    if not isinstance(proposals, Distribution):
        raise mismatch("driftKernel", "its function to return a distribution", proposals)
    return proposals


def first_width(dist: Scalar) -> float:
    spread = dist.spread()
    return min(spread[1], 1e6) if spread and type(spread[1]) is float else 2.0
