"""Trace-based Metropolis-Hastings: move one site, run the model on from there, and accept or not.

`trace.py` has the traces and `regenerate`, and `proposals.py` has the moves of a single site.
"""

from __future__ import annotations

from math import inf
from typing import final

from ppl.errors import Error
from ppl.inference.proposals import Proposal, Proposals, first_width
from ppl.inference.trace import Choice, Site, Trace, Traces
from ppl.inference.weighing import Failures, has_overflowed
from ppl.maths.functions import log
from ppl.runtime.handlers import Impossible

# The slope of a predictor in large units overflows at any usual size. So once this many tries have
# found no start, some tries shrink their draws towards zero, by up to this factor.
TRIES_BEFORE_SHRINKING, MOST_SHRINKAGE = 200, 1e-16


@final
class Metropolis:
    """A Markov kernel whose target is prior * likelihood ** power. Its handler is `traces`."""

    proposed: int
    accepted: int
    frozen: int
    power: float

    def __init__(self, traces: Traces) -> None:
        self.traces, self.run = traces, traces.run
        self.proposals = Proposals(traces.run)
        self.power = 1.0
        # How many of a trace's first sites are never moved.
        self.frozen = 0
        self.proposed = self.accepted = 0

    def step(self, old: Trace) -> Trace:
        """Pick a site, propose a coordinate, and accept with probability min(1, ratio):

            ratio = w * q(old coordinate) / q(new coordinate) * |old| / |new|

        w is the weight from `regenerate`, q is the proposal, and |t| counts the sites of t that
        can move. That is there because the reverse move has to pick the same site. w has the whole
        ratio of the likelihoods, so a tempered chain takes the part above its `power` out again.
        """
        if old.movable == self.frozen:
            return self.step_afresh(old) if self.frozen == 0 else old
        choice, position = self._pick(old)
        proposal = self.proposals.propose(choice, position)
        new = self._decide(old, choice, choice.sites[position], proposal)
        self.proposals.learn(proposal, new is not None)
        return self._count(old, new)

    def _decide(self, old: Trace, choice: Choice, site: Site, move: Proposal) -> Trace | None:
        if not (move.redraw or site.kernel) and move.coordinate == site.coordinate:
            return old
        if move.log_ratio == -inf:
            return None
        new, log_ratio = self.attempt(old, choice, site, move)
        return new if self._accepts(log_ratio) else None

    def attempt(
        self, old: Trace, choice: Choice, site: Site, move: Proposal
    ) -> tuple[Trace, float]:
        """The proposed trace, and the log of its acceptance ratio."""
        self.run.overflowed = False
        try:
            new, log_w = self.traces.regenerate(old, choice, site, move.coordinate, move.redraw)
        except Impossible:
            return old, -inf
        except Error:
            if not overflowed(self.traces):
                raise
            return old, -inf
        tempering = (self.power - 1.0) * (new.likelihood - old.likelihood)
        picking = log((old.movable - self.frozen) / (new.movable - self.frozen))
        return new, log_w + tempering + move.log_ratio + picking

    def step_afresh(self, old: Trace) -> Trace:
        """Propose a whole execution from the prior, so that the ratio is of the likelihoods."""
        try:
            new = self.traces.extend(self.traces.empty)
        except Impossible:
            return self._count(old, None)
        accepted = self._accepts(self.power * (new.likelihood - old.likelihood))
        return self._count(old, new if accepted else None)

    def _pick(self, trace: Trace) -> tuple[Choice, int]:
        """Any site that can move, as its choice and its position there."""
        number = self.frozen + int(self.run.rng.uniform() * (trace.movable - self.frozen))
        choice = trace.last
        while choice is not None and choice.before.movable > number:
            choice = choice.earlier
        assert choice is not None
        return choice, number - choice.before.movable

    def _accepts(self, log_ratio: float) -> bool:
        # The negative of an exponential draw is the log of a uniform one. NaN rejects.
        return -self.run.rng.exponential() < log_ratio

    def _count(self, old: Trace, new: Trace | None) -> Trace:
        self.proposed += 1
        if new is None:
            return old
        self.accepted += 1
        return new


def overflowed(traces: Traces) -> bool:
    """Whether overflow explains the error that ended the latest execution."""
    choices = traces.so_far().choices()
    return has_overflowed(traces.run, [x.value for x in choices if x.dist.continuous])


def first_possible(traces: Traces) -> Trace:
    """A trace to start a chain from.

    By turns, it draws from the prior, and redraws the end of the execution that got furthest. On
    every fourth try that redraw also jumps, further as the tries go on.
    """
    run, failures, best = traces.run, Failures(), traces.empty
    overflow: Error | None = None
    steps = tries = 0
    while not failures.are_futile(steps):
        traces.starting, run.overflowed = True, False
        shrinks = tries > TRIES_BEFORE_SHRINKING and tries % 8 == 3
        traces.shrinkage = MOST_SHRINKAGE ** run.rng.uniform() if shrinks else 1.0
        try:
            if tries % 2 and not shrinks and best.movable:
                return _redraw_the_end(traces, best, tries if tries % 4 == 3 else 0)
            return traces.extend(traces.empty)
        except Impossible as failure:
            failures.add(failure, traces.factors)
        except Error as error:
            if overflowed(traces):
                overflow = error
            elif tries % 4 != 3:  # A far jump may break a model that is sound.
                raise
        finally:
            traces.starting = False
        if traces.factors >= best.factors:
            best = traces.so_far()
        steps, tries = steps + 6 + 2 * (traces.movable + traces.factors), tries + 1
    if overflow is not None and failures.furthest is None:
        raise overflow
    hint = f"{tries:,} tries found no execution to start from; check the data and conditions"
    raise failures.error("the model has probability zero, or very nearly", hint)


def _redraw_the_end(traces: Traces, failed: Trace, reach: int) -> Trace:
    """The data may lie beyond every draw from the prior, so a `reach` lets a number jump far."""
    choices, rng = [choice for choice in failed.choices() if choice.sites], traces.run.rng
    choice = choices[-1 - int(len(choices) * rng.uniform() ** 4.0)]
    site, traces.starting = choice.sites[0], False
    coordinate = traces.draw(site.dist, site.kernel)
    if reach and not site.kernel and site.dist.can_drift:
        jump = first_width(site.dist) * reach ** rng.uniform() * rng.normal()
        coordinate += jump if site.dist.continuous else float(int(jump))
    return traces.regenerate(failed, choice, site, coordinate, True)[0]
