"""Gives each run of a program a seed of its own, even if the program sets one."""

from __future__ import annotations

from collections.abc import Callable

from ppl.runtime.rng import Rng
from ppl.runtime.run import Run
from ppl.viz.sources import ChartRandomness


def vary_own_seeds(run: Run, seed: int) -> Callable[[], bool]:
    """Mix `seed` into each that the program sets. The result tells whether it has drawn anything.

    `util.seedRNG(1)` would hide a program's noise until the next release changed its draws.
    So would the fixed seed with which a chart draws from a distribution.
    """
    reseed, streams = run.reseed, [run.rng]

    def reseed_mixed(own: int) -> None:
        reseed(hash((seed, own)) % 2**63)
        streams.append(run.rng)

    def chart_rng() -> Rng:
        streams.append(Rng(seed))
        return streams[-1]

    run.part(ChartRandomness).new_rng = chart_rng
    run.reseed = reseed_mixed  # type: ignore[assignment, method-assign]
    return lambda: any(stream.used for stream in streams)
