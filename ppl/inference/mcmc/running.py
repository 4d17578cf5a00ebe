"""Runs chains for a given length, or until they have converged."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain as one_after_another
from time import perf_counter
from typing import TYPE_CHECKING

from ppl.distributions.draws import Draws
from ppl.inference.mcmc.chain import Chain, Sampler, Settings, drive
from ppl.runtime.run import Run

if TYPE_CHECKING:
    from ppl.inference.mcmc.health import Finding

# When the length is left to us: the first and the greatest number of draws in a chain.
FIRST_LENGTH, LONGEST = 1_000, 64_000


def sample_until_converged(
    run: Run,
    sampler: Sampler,
    settings: Settings,
    examined: bool = True,
    hasty: bool = False,
    earlier: Draws | None = None,
) -> tuple[Draws, list[Finding]]:
    """Where the length is left to us, it doubles until the chains converge, up to a limit.

    If `hasty`, it also stops once it is plain that the longest run would not do. A later call
    can go on from those `earlier` draws.
    """
    from ppl.inference.mcmc.health import ESS_GOAL, examine, have_converged, least_ess

    if settings.kernel == "NUTS":
        from ppl.inference.gradients import review

    first = settings.samples or FIRST_LENGTH
    if settings.wanted or settings.kernel == "tempering":
        first = max(FIRST_LENGTH // 4, -(-(settings.wanted or 0) // settings.chains))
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
        if settings.kernel == "tempering" and 0 < least_ess(findings) < ESS_GOAL / 4:
            longest *= 2  # It is the last resort.
        hopeless = hasty and 0 < least_ess(findings) * longest / length < ESS_GOAL / 4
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


def extend(run: Run, sampler: Sampler, settings: Settings, count: int, warm_up: bool) -> float:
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
