"""Parallel tempering: hotter copies of a chain carry it between modes, and give the evidence."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol, TypeVar

from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.errors import Error
from ppl.inference.collect import marginal_of
from ppl.inference.mcmc import settle
from ppl.inference.mcmc.chain import Sampler, Settings
from ppl.inference.mcmc.thinning import thinned
from ppl.inference.options import Options
from ppl.inference.tiers import natively
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

if TYPE_CHECKING:
    from ppl.inference.mcmc.health import Finding
    from ppl.inference.tempering.bridges import Estimate
    from ppl.inference.tempering.ladder import Ladder

T = TypeVar("T")

OPTIONS = ("samples", "onlyMAP")
# Each is tuned by itself, so that they can check each other.
LADDERS = 2
# With fewer round trips and jumps than these, the modes have not been weighed against each other.
FEW_TRIPS, FEW_JUMPS = 5, 50


class Tempering(Sampler, Protocol):
    """A sampler whose chains are the top rungs of ladders."""

    settings: Settings

    def ladders(self) -> Sequence[Ladder]: ...
    def evidence(self) -> Estimate: ...


def tempering_settings(wanted: int | None) -> Settings:
    return Settings("tempering", LADDERS, wanted=wanted)


def infer(run: Run, at: Address, model: Function, options: Options) -> SampledMarginal:
    wanted = options.count("samples", 1) if "samples" in options else None

    def job(sampler: Tempering) -> tuple[Draws, list[str], float]:
        draws, _, complaints = temper(run, sampler)
        return draws, complaints, sampler.evidence().log_evidence

    draws, complaints, log_evidence = on_any_engine(run, at, model, wanted, job)
    for complaint in complaints:
        run.warn(complaint, at)
    return marginal_of(thinned(draws, wanted), options, log_evidence)


def on_any_engine(
    run: Run, at: Address, model: Function, wanted: int | None, job: Callable[[Tempering], T]
) -> T:
    settings = tempering_settings(wanted)

    def native() -> T:
        from ppl.inference.tempering.native import GraphTempering, scouts_for
        from ppl.native.tracing import trace

        graph = trace(run, at, model, "tempering")
        for choice in graph.choices:
            if not choice.dist.proper:
                raise flat_prior(choice.at)
        return job(GraphTempering(graph, scouts_for(graph), settings, heats=True))

    if (found := natively(run, "tempering", native)) is not None:
        return found
    raise Error("tempering needs a model that can be compiled")


def flat_prior(at: Address) -> Error:
    hint = "a flat prior has no total, so the data have no probability; use a wide proper prior"
    return Error("tempering and evidence need proper priors", hint=hint, at=at)


def temper(run: Run, sampler: Tempering) -> tuple[Draws, list[Finding], list[str]]:
    """The draws, how well they mixed, and any warnings that they call for."""
    from ppl.inference.mcmc.health import complaints

    draws, findings = settle(run, sampler, sampler.settings)
    trips = sum(ladder.job.round_trips for ladder in sampler.ladders())
    jumps = sum(chain.counts().get("jumps", 0) for chain in sampler.chains)
    rungs = max(ladder.job.rungs for ladder in sampler.ladders())
    draws.statistics |= {"roundTrips": float(trips), "temperatures": float(rungs)}
    found = complaints(findings, draws, sampler.settings)
    if not found and trips < FEW_TRIPS and jumps < FEW_JUMPS:
        found.append(
            f"tempering made only {trips} round trips from the prior, so the weight of each mode "
            "may be wrong; use more informative priors, or order exchangeable parameters"
        )
    return draws, findings, found
