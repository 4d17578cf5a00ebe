"""Sequential Monte Carlo: many executions advance together, and are resampled at their factors."""

from __future__ import annotations

from typing import NamedTuple

from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.inference.collect import gather, marginal_of
from ppl.inference.options import USUAL_COUNT, Options
from ppl.inference.planner import which_engine
from ppl.inference.planner.engines import Engine, Job
from ppl.inference.smc.collapse import behind_result, warn_of_collapse
from ppl.inference.smc.particles import Filter
from ppl.inference.variational.parameters import parameters_of
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

OPTIONS = ("particles", "rejuvSteps", "rejuvKernel", "importance", "onlyMAP", "bufferSize")


class FilterResult(NamedTuple):
    draws: Draws
    log_evidence: float
    # How many particles the answer in effect rests on.
    survivors: float


def infer(run: Run, at: Address, model: Function, options: Options) -> SampledMarginal:
    count, steps = options.count("particles", USUAL_COUNT), options.count("rejuvSteps", 0, least=0)
    importance = options.choice("importance", "default", ("default", "ignoreGuide", "autoGuide"))
    options.variant("rejuvKernel", "MH", ("MH", "HMC", "NUTS"))
    guided = importance != "ignoreGuide"

    def on_graph() -> FilterResult:
        if steps:
            from ppl.inference.smc.graph_rejuvenation import filter_and_move

            return filter_and_move(run, at, model, count, steps, guided)
        from ppl.inference.smc.graph_filter import filter_on_graph

        return filter_on_graph(run, at, model, count, guided)

    def off_graph(engine: Engine) -> FilterResult:
        smc = engine.call(Filter, run, at, model, count, steps, importance)
        with run.console.progress("SMC stage", count) as report:
            smc.complete(report)
        draws = gather(run, at, model, [smc.collector])
        survivors = min(smc.survivors(), behind_result(smc.variety, draws))
        return FilterResult(draws, smc.log_evidence, survivors)

    obstacle = "it draws from default guides" if importance == "autoGuide" else None
    job = Job(run, "SMC", model, off_graph, on_graph, obstacle)
    with parameters_of(run).scope(at):
        draws, log_evidence, survivors = which_engine.for_smc(job, count, steps)
    warn_of_collapse(run, at, survivors, count, "rejuvSteps")
    return marginal_of(draws, options, log_evidence)
