"""What a Markov chain offers, on any engine, and how several are run."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from ppl.distributions.draws import Draws
from ppl.runtime.values import Value
from ppl.source import Address

if TYPE_CHECKING:
    import numpy as np

# The usual limit for NUTS: a trajectory has at most 2^10 steps.
MAX_DEPTH = 10


class ChainSettings(NamedTuple):
    kernel: str = "MH"
    chains: int = 1
    # Draws for each chain. With None, the chains go on until they converge.
    samples: int | None = None
    burn: int | None = None
    lag: int = 0
    # For gradient kernels. A number of steps makes it HMC, and a step size turns off tuning.
    steps: int | None = None
    step_size: float | None = None
    target_accept: float | None = None
    max_depth: int = MAX_DEPTH
    # If `samples` is None, how many of all the chains' draws will be kept in the end.
    wanted: int | None = None


class Chain(Protocol):
    """The generators yield how many iterations they have just done, every few milliseconds."""

    warm_up_length: int

    def warm_up(self) -> Iterator[int]: ...
    def sample(self, count: int) -> Iterator[int]: ...
    def counts(self) -> dict[str, float]:
        """Since warm-up: moves `proposed` and `accepted`, `divergences` and `gradients`."""


class Sampler(Protocol):
    @property
    def chains(self) -> Sequence[Chain]: ...

    # Whether the chains spend their time outside Python, and so can run at once.
    threaded: bool

    def affordable(self) -> float:
        """How many iterations each chain can do in a few seconds, by a count of their work."""

    def draws(self) -> Draws: ...
    def watched(self) -> list[tuple[Address, np.ndarray]]:
        """Some of the chains' own choices, as (chains, draws). Results can hide a stuck chain."""


def drive(jobs: Sequence[Iterator[int]], threaded: bool, advance: Callable[[int], Value]) -> None:
    """Exhaust each chain's generator. This thread stays free for progress and Ctrl-C."""
    workers = min(len(jobs), os.cpu_count() or 1) if threaded else 1
    if workers == 1:
        for job in jobs:
            for done in job:
                advance(done)
        return

    from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

    with ThreadPoolExecutor(workers) as pool:
        running = {pool.submit(next, job, -1): job for job in jobs}
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job = running.pop(future)
                if (done := future.result()) >= 0:
                    running[pool.submit(next, job, -1)] = job
                    advance(done)
