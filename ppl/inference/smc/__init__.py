"""Sequential Monte Carlo: many executions advance together, and are resampled at their factors."""

from __future__ import annotations

from typing import NamedTuple

from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.inference.collect import gather, marginal_of
from ppl.inference.options import Options
from ppl.inference.planner import which_engine
from ppl.inference.planner.engines import Engine, Job
from ppl.inference.smc.particles import Filter
from ppl.inference.variational.parameters import parameters_of
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

OPTIONS = ("particles", "rejuvSteps", "rejuvKernel", "importance", "onlyMAP", "bufferSize")
# Fewer distinct histories than this cannot be trusted to show a posterior.
FEW_SURVIVORS = 5
# A program that asks for only a few particles is not warned while this share of them survives.
SURVIVING_SHARE = 0.05


class Filtered(NamedTuple):
    draws: Draws
    log_evidence: float
    # How many particles the answer in effect rests on.
    survivors: float


def infer(run: Run, at: Address, model: Function, options: Options) -> SampledMarginal:
    count, steps = options.count("particles", 100), options.count("rejuvSteps", 0, least=0)
    importance = options.choice("importance", "default", ("default", "ignoreGuide", "autoGuide"))
    options.variant("rejuvKernel", "MH", ("MH", "HMC", "NUTS"))
    guided = importance != "ignoreGuide"

    def on_graph() -> Filtered:
        if steps:
            from ppl.inference.smc.graph_rejuvenation import filter_and_move

            return filter_and_move(run, at, model, count, steps, guided)
        from ppl.inference.smc.graph_filter import filter_on_graph

        return filter_on_graph(run, at, model, count, guided)

    def off_graph(engine: Engine) -> Filtered:
        smc = engine.call(Filter, run, at, model, count, steps, importance)
        with run.console.progress("SMC stage", count) as report:
            smc.complete(report)
        draws = gather(run, at, model, run.start(), [smc.collector])
        # This filter does not measure how much variety rejuvenation restores.
        return Filtered(draws, smc.log_evidence, count if steps else smc.fewest)

    obstacle = "it draws from default guides" if importance == "autoGuide" else None
    job = Job(run, "SMC", model, off_graph, on_graph, obstacle)
    with parameters_of(run).scope(at):
        draws, log_evidence, survivors = which_engine.for_smc(job, count, steps)
    if survivors < min(FEW_SURVIVORS, count * SURVIVING_SHARE) and not run.depth:
        problem = f"the particles collapsed to about {survivors:.0f}, so the answer may be wrong"
        run.warn(f"{problem}; use more particles, or more rejuvSteps, or method: 'MCMC'", at)
    return marginal_of(draws, options, log_evidence)
