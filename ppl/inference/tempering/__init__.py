"""Parallel tempering: hotter copies of a chain carry it between modes, and give the evidence."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol, TypeVar

from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.errors import Error
from ppl.inference.collect import marginal_of
from ppl.inference.mcmc.chain import Chain, ChainSettings, Sampler
from ppl.inference.mcmc.running import sample_until_converged
from ppl.inference.mcmc.thinning import thinned
from ppl.inference.options import Options
from ppl.inference.planner import which_engine
from ppl.inference.planner.engines import Engine, Job
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

if TYPE_CHECKING:
    from ppl.inference.mcmc.health import Finding
    from ppl.inference.tempering.ladder import Ladder

T = TypeVar("T")

OPTIONS = ("samples", "onlyMAP")
# Each is tuned by itself, so that they can check each other.
LADDERS = 2
# With fewer round trips and jumps than these, the modes have not been weighed against each other.
FEW_TRIPS, FEW_JUMPS = 5, 50


class TopRung(Chain, Protocol):
    ladder: Ladder


class Tempering(Sampler, Protocol):
    """A sampler whose chains are the top rungs of ladders."""

    settings: ChainSettings

    @property
    def chains(self) -> Sequence[TopRung]: ...


def tempering_settings(wanted: int | None) -> ChainSettings:
    return ChainSettings("tempering", LADDERS, wanted=wanted)


def infer(run: Run, at: Address, model: Function, options: Options) -> SampledMarginal:
    from ppl.inference.tempering.bridges import estimate

    wanted = options.count("samples", 1) if "samples" in options else None

    def job(sampler: Tempering) -> tuple[Draws, list[str], float]:
        draws, _, complaints = temper(run, sampler)
        return draws, complaints, estimate([chain.ladder for chain in sampler.chains]).log_evidence

    draws, complaints, log_evidence = on_any_engine(run, at, model, wanted, job)
    for complaint in complaints:
        run.warn(complaint, at)
    return marginal_of(thinned(draws, wanted), options, log_evidence)


def on_any_engine(
    run: Run, at: Address, model: Function, wanted: int | None, job: Callable[[Tempering], T]
) -> T:
    from ppl.inference.tempering.scouts import Scouts

    settings = tempering_settings(wanted)

    def on_graph() -> T:
        from ppl.inference.tempering.graph_ladder import GraphTempering, terrain_of
        from ppl.native.tracing import trace

        graph = trace(run, at, model, "tempering")
        for choice in graph.choices:
            if not choice.dist.proper:
                raise flat_prior(choice.at)
        terrain = terrain_of(graph)
        return job(GraphTempering(graph, terrain, Scouts(terrain).explore(), settings, heats=True))

    def off_graph(engine: Engine) -> T:
        from ppl.inference.tempering.trace_ladder import TraceTempering, TraceTerrain

        terrain = TraceTerrain(engine, run, at, model)
        terrain.draw(1)
        if (place := terrain.flat_prior()) is not None:
            raise flat_prior(place)
        return job(TraceTempering(terrain, Scouts(terrain).explore(), settings, heats=True))

    return which_engine.for_tempering(Job(run, "tempering", model, off_graph, on_graph))


def flat_prior(at: Address) -> Error:
    hint = "a flat prior has no total, so the data have no probability; use a wide proper prior"
    return Error("tempering and evidence need proper priors", hint=hint, at=at)


def temper(run: Run, sampler: Tempering) -> tuple[Draws, list[Finding], list[str]]:
    """The draws, how well they mixed, and any warnings that they call for."""
    from ppl.inference.mcmc.health import ESS_ALARM, complaints, least_ess

    draws, findings = sample_until_converged(run, sampler, sampler.settings)
    trips = sum(chain.ladder.job.round_trips for chain in sampler.chains)
    jumps = sum(chain.counts().get("jumps", 0) for chain in sampler.chains)
    rungs = max(chain.ladder.job.rungs for chain in sampler.chains)
    draws.statistics |= {"roundTrips": float(trips), "temperatures": float(rungs)}
    found = complaints(findings, draws, sampler.settings)
    if not found and trips < FEW_TRIPS and jumps < FEW_JUMPS:
        found.append(
            f"tempering made only {trips} round trips from the prior, so the weight of each mode "
            "may be wrong; use more informative priors, or order exchangeable parameters"
        )
    # Autocorrelation understates how seldom a ladder changes mode, so more is asked of it.
    if not found and 0 < (ess := least_ess(findings)) < 2 * ESS_ALARM:
        found.append(
            f"the answer is rough: tempering stopped at an effective sample size of {ess:.0f}; "
            "use more informative priors, or order exchangeable parameters"
        )
    return draws, findings, found
