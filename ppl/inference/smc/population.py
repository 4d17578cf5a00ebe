"""Weighted particles, one at a time. `weights.py` does the same for the graph's whole columns."""

from __future__ import annotations

from math import inf
from typing import final

from ppl.maths.functions import exp, log, log_sum_exp
from ppl.runtime.rng import Rng
from ppl.runtime.values import Value

# Shares of the particles that are effective, below which they are resampled. Rejuvenation mends
# what resampling loses, so with it that comes sooner.
UNEVEN, UNEVEN_IF_MOVING = 0.5, 0.8


@final
class Population:
    effective: float
    log_evidence: float

    def __init__(self, members: list[Value]) -> None:
        self.members = members
        # Logs, kept so that the weights sum to 1.
        self.logs = [-log(float(len(members)))] * len(members)
        self.effective = float(len(members))
        self.log_evidence = 0.0

    def is_possible(self, i: int) -> bool:
        return self.logs[i] > -inf

    def update(self, i: int, member: Value, log_factor: float) -> None:
        self.members[i] = member
        self.logs[i] += log_factor

    def normalise(self) -> None:
        total = log_sum_exp(self.logs)
        self.log_evidence += total
        if total > -inf:
            self.logs = [each - total for each in self.logs]
            self.effective = 1.0 / sum([exp(2.0 * each) for each in self.logs], 0.0)

    def is_uneven(self) -> bool:
        return self.effective < UNEVEN * len(self.members)

    def wants_moving(self) -> bool:
        return self.effective < UNEVEN_IF_MOVING * len(self.members)

    def resample(self, rng: Rng) -> None:
        """Systematic resampling: one uniform draw places an even comb over the weights."""
        count, offset = len(self.members), rng.uniform()
        self.members = self.at_shares([(offset + i) / count for i in range(count)])
        self.logs = [-log(float(count))] * count

    def at_shares(self, ascending: list[float]) -> list[Value]:
        """The member in whose part of the total weight each share falls."""
        picked, i, reached = [], 0, exp(self.logs[0])
        last = len(self.logs) - 1
        while not self.is_possible(last):
            last -= 1
        for share in ascending:
            while share >= reached and i < last:
                i += 1
                reached += exp(self.logs[i])
            picked.append(self.members[i])
        return picked
