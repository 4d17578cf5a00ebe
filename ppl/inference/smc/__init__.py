"""Sequential Monte Carlo: many executions advance together, and are resampled at their factors."""

from __future__ import annotations

from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.inference.collect import gather, marginal_of
from ppl.inference.options import Options
from ppl.inference.planner.engines import Engine, run_job, try_graph
from ppl.inference.smc.particles import Filter
from ppl.inference.variational.parameters import parameters_of
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

OPTIONS = ("particles", "rejuvSteps", "rejuvKernel", "importance", "onlyMAP", "bufferSize")
FEW_PARTICLES = 300
# Fewer distinct histories than this cannot be trusted to show a posterior.
FEW_SURVIVORS = 5


def infer(run: Run, at: Address, model: Function, options: Options) -> SampledMarginal:
    count, steps = options.count("particles", 100), options.count("rejuvSteps", 0, least=0)
    importance = options.choice("importance", "default", ("default", "ignoreGuide", "autoGuide"))
    options.variant("rejuvKernel", "MH", ("MH", "HMC", "NUTS"))
    guided = importance != "ignoreGuide"

    def native() -> tuple[Draws, float, float]:
        if steps:
            from ppl.inference.smc.graph_rejuvenation import filter_and_move

            return filter_and_move(run, at, model, count, steps, guided)
        from ppl.inference.smc.graph_filter import filter_on_graph

        return filter_on_graph(run, at, model, count, guided)

    def general(engine: Engine) -> tuple[Draws, float, float]:
        smc = engine.call(Filter, run, at, model, count, steps, importance)
        with run.console.progress("SMC stage", count) as report:
            smc.complete(report)
        return gather(run, at, model, run.start(), [smc.collector]), smc.log_evidence, smc.fewest

    is_small = count == 1 or count * (1 + 2 * steps) < FEW_PARTICLES
    obstacle = "the job is small" if is_small else None
    if importance == "autoGuide":
        obstacle = "it draws from default guides"
    with parameters_of(run).scope(at):
        found = try_graph(run, "SMC", native, obstacle, model=model)
        draws, log_evidence, fewest = found or run_job(run, "SMC", model, general)
    if fewest < min(FEW_SURVIVORS, count / 20) and (found or not steps) and not run.depth:
        advice = "use more particles, or more rejuvSteps, or method: 'MCMC'"
        run.warn(
            f"the particles collapsed to about {fewest:.0f}, so the answer may be wrong; {advice}",
            at,
        )
    return marginal_of(draws, options, log_evidence)
