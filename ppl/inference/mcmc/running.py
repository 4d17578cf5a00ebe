"""Runs chains for a given length, or until they have converged."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain as one_after_another
from time import perf_counter
from typing import TYPE_CHECKING

from ppl.distributions.draws import Draws
from ppl.inference.mcmc.chain import Chain, ChainSettings, Sampler, drive
from ppl.runtime.run import Run

if TYPE_CHECKING:
    from ppl.inference.mcmc.health import Finding

# Without `samples`: the documented first and greatest numbers of draws in a chain.
FIRST_LENGTH, LONGEST = 1_000, 64_000
# The first length where draws are dear, as in tempering, or few are wanted.
SHORTEST = 250


def sample_until_converged(
    run: Run,
    sampler: Sampler,
    settings: ChainSettings,
    examined: bool = True,
    hasty: bool = False,
    earlier: Draws | None = None,
) -> tuple[Draws, list[Finding]]:
    """Without `samples`, the length doubles until the chains converge, up to a limit.

    If `hasty`, it also stops once it is plain that even the limit would not do. A later call can go
    on from those `earlier` draws.
    """
    from ppl.inference.mcmc.health import POOR_ESS, examine, have_converged, least_ess

    if settings.kernel == "NUTS":
        from ppl.inference.gradients import review

    first = settings.samples or FIRST_LENGTH
    if settings.wanted or settings.kernel == "tempering":
        first = max(SHORTEST, -(-(settings.wanted or 0) // settings.chains))
    length, more, seconds = 0, first, 0.0
    if earlier:
        length, more, seconds = earlier.count // earlier.chains, 0, earlier.statistics["seconds"]
    while True:
        seconds += extend(run, sampler, settings, more, warm_up=length == 0) if more else 0.0
        if settings.kernel == "NUTS" and review.must_retune(sampler.chains):
            length, more = 0, first
            continue
        length, more = length + more, length + more
        draws = sampler.draws()
        longest = settings.samples or min(LONGEST, sampler.affordable() / (settings.lag + 1))
        findings = examine(sampler, draws) if examined or not settings.samples else []
        if settings.kernel == "tempering" and 0 < least_ess(findings) < POOR_ESS:
            longest *= 2  # No other method is left to turn to.
        hopeless = hasty and 0 < least_ess(findings) * longest / length < POOR_ESS
        if hopeless or 2 * length > longest or have_converged(findings, length, settings):
            break
    totals = [chain.counts() for chain in sampler.chains]
    proposed, accepted, divergences, gradients = (
        float(sum(counts.get(name, 0) for counts in totals))
        for name in ("proposed", "accepted", "divergences", "gradients")
    )
    draws.statistics = {
        "acceptance": accepted / proposed if proposed else 1.0,
        "proposals": proposed,
        "divergences": divergences,
        "gradients": gradients,
        "seconds": seconds,
    }
    if settings.kernel == "NUTS":
        review.annotate(draws, sampler.chains, settings.max_depth)
    return draws, findings


def extend(run: Run, sampler: Sampler, settings: ChainSettings, count: int, warm_up: bool) -> float:
    """Take `count` more draws from each chain. Gives the seconds that this took."""

    def job(chain: Chain) -> Iterator[int]:
        return one_after_another(chain.warm_up() if warm_up else (), chain.sample(count))

    total = sum(count * (settings.lag + 1) + warm_up * c.warm_up_length for c in sampler.chains)
    done, started = 0, perf_counter()
    with run.console.progress(settings.kernel, total) as report:

        def advance(iterations: int) -> None:
            nonlocal done
            report(done := min(total, done + iterations))

        drive([job(chain) for chain in sampler.chains], sampler.threaded, advance)
    return perf_counter() - started
