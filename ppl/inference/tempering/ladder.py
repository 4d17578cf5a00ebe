"""Non-reversible parallel tempering with a tuned schedule (Syed et al., 2022), for any engine.

The replica on rung k samples prior * likelihood ^ powers[k], from 0 on the first rung to 1 on the
last. Neighbours swap, even and odd pairs by turns, which carries states from the prior upwards.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from ppl.native.code.kernel import Floats, Generator, Ints, Routine, Struct, kernel

# In statements of the graph: a few seconds' work, and the work between reports of progress.
BUDGET, STATEMENTS_PER_REPORT = 600_000_000, 3_000_000
# The top rung tries this many jumps between modes in each scan, unless tuning shows that they fail.
JUMPS = 3
# The rungs that tuning starts with, and the range that it keeps to. Each adds a sweep to a scan.
FIRST_RUNGS, FEWEST_RUNGS, MOST_RUNGS = 12, 4, 200
# The scans in each round of tuning. The first few rounds are made whatever they cost.
ROUNDS, NEEDED_ROUNDS = (8, 8, 16, 16, 32, 64, 128, 256, 512), 6


class Scans(Struct):
    # explore(replicas, replica, rung, power) moves a replica, and gives its log likelihood.
    # At a power of 0 it draws afresh from the prior.
    explore: Routine
    replicas: Any
    rng: Generator
    rungs: int
    powers: Floats
    # The replica on each rung, and for each replica whether it has come from the prior.
    order: Ints
    rising: Ints
    round_trips: int
    # For each replica, the scan in which it left the prior, which names its tour.
    tours: Ints
    done: int
    count: int
    # For each scan, the log likelihood on each rung, and the tour that is on the top rung.
    scores: Floats
    tops: Ints


@kernel
def scan(job: Scans) -> None:
    """Swap rungs j and k with probability min(1, (L_j / L_k) ^ (power_k - power_j))."""
    order, powers, top = job.order, job.powers, job.rungs - 1
    for row in range(job.count):
        scores = job.scores[row * job.rungs :]
        for k in range(job.rungs):
            scores[k] = job.explore(job.replicas, order[k], k, powers[k])
        job.tops[row] = job.tours[order[top]]
        for k in range(top):
            log_ratio = (powers[k + 1] - powers[k]) * (scores[k] - scores[k + 1])
            if k % 2 == job.done % 2 and -job.rng.standard_exponential() < log_ratio:
                order[k], order[k + 1] = order[k + 1], order[k]
        job.done += 1
        job.round_trips += job.rising[order[top]]
        job.rising[order[top]] = 0
        if top > 0:
            job.rising[order[0]], job.tours[order[0]] = 1, job.done + MOST_RUNGS


ENTRIES = [scan]


class Replicas(Protocol):
    """What a ladder needs of an engine."""

    def rearrange(self, order: list[int], rungs: list[int]) -> None:
        """Keep these replicas, numbered anew in this order. One may be copied.

        Each new rung takes over the tuning of the old rung that `rungs` gives for it.
        """

    def run(self, job: Scans) -> None:
        """Set the job's `explore`, `replicas` and `rng`, and run `scan` on it."""

    def counts(self) -> dict[str, float]:
        """Those of a chain, and the `jumps` that were accepted."""

    def sweep_cost(self) -> float:
        """The work of moving one replica, in statements of the graph."""

    def ratios(self) -> np.ndarray:
        """For each draw's last jump: log(posterior / proposal) at a proposal, and at the draw."""

    def possible_share(self) -> tuple[int, int]:
        """Since tuning: how many draws from the prior could be kept, and how many were made."""


class Ladder:
    """`replicas` starts with one replica, which is possible at full power. Unless it `heats`,
    that is the only one.
    """

    def __init__(self, replicas: Replicas, heats: bool = True) -> None:
        self.replicas, self.jumps = replicas, JUMPS
        self.job = Scans(powers=np.ones(1), order=np.zeros(1, dtype=np.int64), rungs=1)
        self._arrange(np.append(0, np.geomspace(1e-6, 1, FIRST_RUNGS - 1)) if heats else np.ones(1))
        self._pieces: list[np.ndarray] = []
        self.tours: list[np.ndarray] = []

    def cost(self) -> float:
        return (self.job.rungs + self.jumps / 2) * self.replicas.sweep_cost()

    def tune(self) -> Iterator[int]:
        """After each round, space the rungs so that all neighbours swap equally often."""
        budget = BUDGET / 10
        for number, length in enumerate(ROUNDS):
            budget -= length * self.cost()
            if budget < 0 and number >= NEEDED_ROUNDS:
                break
            self._pieces = []
            yield from self.advance(length)
            if self.job.rungs > 1:
                self._arrange(spaced(self.job.powers, self.scores()[length // 2 :]))
        self._pieces, self.tours, self.job.round_trips = [], [], 0
        if self.replicas.counts()["jumps"] < 3:
            self.jumps = 0

    def advance(self, scans: int) -> Iterator[int]:
        job = self.job
        while scans:
            job.count = min(scans, 1 + int(STATEMENTS_PER_REPORT / self.cost()))
            job.scores, job.tops = np.empty(job.count * job.rungs), np.empty(job.count, np.int64)
            self.replicas.run(job)
            self._pieces.append(job.scores.reshape(job.count, -1))
            self.tours.append(job.tops)
            scans -= job.count
            yield job.count

    def scores(self) -> np.ndarray:
        """Since tuning: for each scan, the log likelihood on each rung."""
        return np.vstack(self._pieces)

    def _arrange(self, powers: np.ndarray) -> None:
        job, count = self.job, len(powers)
        nearest = np.searchsorted(job.powers, powers)
        # New rungs take copies of the hottest replica, which soon comes to the prior.
        order = job.order.tolist()
        self.replicas.rearrange((order[:1] * count + order)[-count:], nearest.tolist())
        job.powers, job.rungs = powers, count
        job.order, job.rising = np.arange(count), np.zeros(count, dtype=np.int64)
        job.tours = np.arange(count)


def tours_of(ladders: Sequence[Ladder]) -> np.ndarray:
    """For each draw, a number that it shares with those that came from the same prior draw."""
    count = len(ladders)
    return np.concatenate([np.concatenate(x.tours) * count + i for i, x in enumerate(ladders)])


def spaced(powers: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """New powers, between which a little under half of all swaps would be refused."""
    log_ratios = np.diff(powers) * -np.diff(scores, axis=1)
    refused = 1 - np.exp(np.minimum(log_ratios, 0)).mean(axis=0)
    # Where nearly every swap is refused, the rate understates the distance.
    distance = np.append(0, np.cumsum(refused + 2 * refused**4 + 1e-3))
    count = int(np.clip(2 + 2 * distance[-1], FEWEST_RUNGS, min(MOST_RUNGS, 2 * len(powers))))
    # Powers span many orders of magnitude. Below this one, the likelihood makes no difference.
    spread = np.ptp(np.quantile(scores[:, 0], [0.1, 1.0]))
    lowest = min(powers[1] / 3, 0.3 / spread) if spread else powers[1] / 3
    logs = np.log(np.append(lowest, powers[1:]))
    return np.append(0, np.exp(np.interp(np.linspace(0, distance[-1], count), distance, logs))[1:])
