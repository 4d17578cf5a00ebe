"""Tells Monte Carlo noise from change, given a number's values in several runs."""

from __future__ import annotations

from collections.abc import Sequence
from math import fsum, hypot, inf, sqrt
from typing import NamedTuple

# How many runs it takes to learn a number's noise, or to be sure that it has moved.
RUNS = 20
# A shift of up to this many times the noise of one run is no change.
NEGLIGIBLE = 1.5
# The chance of blaming an unchanged program, if its numbers were Gaussian. They may not be, so
# this is a tenth of the rate that the manual promises.
FALSE_ALARMS = 1e-4


class Estimate(NamedTuple):
    mean: float
    # The standard deviation from run to run.
    noise: float
    runs: int

    @staticmethod
    def of(values: Sequence[float]) -> Estimate:
        count = len(values)
        mean = values[0] + fsum([(x - values[0]) / count for x in values])
        return Estimate(mean, hypot(*[x - mean for x in values]) / sqrt(max(count - 1, 1)), count)

    @property
    def error(self) -> float:
        return self.noise / sqrt(self.runs)


def standard_errors(old: Estimate, new: Estimate) -> float:
    """How far apart the means are: Welch's t, without its sign."""
    error = hypot(old.error, new.error)
    return abs(new.mean - old.mean) / error if error else inf if new.mean != old.mean else 0.0


def is_significant(old: Estimate, new: Estimate, comparisons: int) -> bool:
    """Student's t-test, with the false alarms shared among the comparisons (Bonferroni).

    With as many runs on each side, skew cancels, and long tails only make the test more cautious.
    The degrees of freedom are those of one side, which is safe however unequal the noise.
    """
    from scipy.special import stdtr

    freedom = min(estimate.runs for estimate in (old, new) if estimate.runs > 1) - 1
    return 2 * stdtr(freedom, -standard_errors(old, new)) < FALSE_ALARMS / comparisons


def is_rounding(old: float, new: float) -> bool:
    """Whether two exact results differ only as another order of arithmetic could make them."""
    if old.is_integer() and new.is_integer() and abs(old) < 2**53:
        return old == new
    return abs(old - new) <= 1e-10 * abs(old) or (_is_residue(old) and _is_residue(new))


def _is_residue(x: float) -> bool:
    """What is left of 0.1 + 0.2 - 0.3 has only a few bits, unlike a tiny probability."""
    return abs(x) < 1e-13 and (x * 2**70).is_integer()
