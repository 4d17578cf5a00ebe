"""Markov chain Monte Carlo: reads the options, and sets up chains on the graph or off it."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.inference.callbacks import Hooks, read_hooks
from ppl.inference.collect import marginal_of
from ppl.inference.mcmc.chain import MAX_DEPTH, ChainSettings, Sampler
from ppl.inference.mcmc.nested_health import judge_nested
from ppl.inference.mcmc.running import FIRST_LENGTH, sample_until_converged
from ppl.inference.mcmc.trace_chains import metropolis_sampler
from ppl.inference.options import MOST_BURN, USUAL_COUNT, Options
from ppl.inference.planner import which_engine
from ppl.inference.planner.engines import Engine, Job
from ppl.runtime.run import Run
from ppl.runtime.values import Function, check_length
from ppl.source import Address

if TYPE_CHECKING:
    from ppl.inference.mcmc.graph_chains import GraphSampler
    from ppl.native.graph.tracer import Graph

OPTIONS = (
    *("samples", "burn", "lag", "chains", "kernel", "onlyMAP", "justSample"),
    *("callbacks", "verbose", "verboseLag"),
)
KERNELS = {
    "MH": ("permissive", "discreteOnly", "adRequired"),
    "HMC": ("steps", "stepSize"),
    "HMConly": ("steps", "stepSize"),
    "NUTS": ("targetAccept", "maxDepth"),
}


def infer(run: Run, at: Address, model: Function, options: Options) -> SampledMarginal:
    settings = read_settings(options, nested=run.depth > 0)
    hooks = read_hooks(options.get("callbacks"))
    return marginal_of(markov_draws(run, at, model, settings, hooks), options)


def read_settings(options: Options, *, nested: bool) -> ChainSettings:
    name, given = options.variant("kernel", "MH", KERNELS)
    own = Options(f"the kernel {name}", given, KERNELS[name])
    settings = ChainSettings(
        kernel=name if name == "MH" else "NUTS",
        chains=options.count("chains", 4 if name == "NUTS" else 1, most=1_000),
        samples=options.count("samples", USUAL_COUNT) if "samples" in options or nested else None,
        burn=options.count("burn", 0, least=0, most=MOST_BURN) if "burn" in options else None,
        lag=options.count("lag", 0, least=0),
        steps=own.count("steps", 5) if "steps" in own or "stepSize" in own else None,
        step_size=own.number("stepSize", 0.1, low=0) if "stepSize" in own else None,
        target_accept=own.number("targetAccept", 0.8, 0, 1) if "targetAccept" in own else None,
        max_depth=own.count("maxDepth", MAX_DEPTH, most=20),
    )
    check_length(settings.chains * (settings.samples or 1))
    return settings


def markov_draws(
    run: Run, at: Address, model: Function, settings: ChainSettings, hooks: Hooks
) -> Draws:
    def on_graph() -> Draws:
        from ppl.native.tracing import trace

        graph = trace(run, at, model, settings.kernel)
        return _draws_with_warnings(run, at, graph_sampler(graph, settings), settings)

    def off_graph(engine: Engine) -> Draws:
        sampler = _trace_sampler(engine, run, at, model, settings, hooks)
        return _draws_with_warnings(run, at, sampler, settings)

    job = Job(
        run, settings.kernel, model, off_graph, on_graph, "it has callbacks" if hooks else None
    )
    iterations = (settings.samples or FIRST_LENGTH) * (settings.lag + 1) + (settings.burn or 0)
    for hook in hooks.get("setup", ()):
        hook(at, float(iterations))
    draws = which_engine.for_mcmc(job, settings.kernel, iterations, has_callbacks=bool(hooks))
    for hook in hooks.get("finish", ()):
        hook(at)
    return draws


def _trace_sampler(
    engine: Engine, run: Run, at: Address, model: Function, settings: ChainSettings, hooks: Hooks
) -> Sampler:
    if settings.kernel == "MH":
        return metropolis_sampler(engine, run, at, model, settings, hooks)
    from ppl.inference.gradients.trace_chains import GradientSampler

    return GradientSampler(run, at, model, settings, hooks)


def graph_sampler(graph: Graph, settings: ChainSettings) -> GraphSampler:
    from ppl.inference.mcmc.graph_chains import GraphSampler, SweepChain
    from ppl.inference.mcmc.moves import Moves

    kept = graph.weighed_choices()
    if settings.kernel == "MH" or not any(choice.dist.continuous for choice in kept):
        return GraphSampler(graph, kept, Moves(graph, kept, kept), SweepChain, settings)
    from ppl.inference.gradients.graph_chains import NutsChain, Posterior

    posterior = Posterior(graph, kept)
    return GraphSampler(graph, kept, posterior.moves, partial(NutsChain, posterior), settings)


def _draws_with_warnings(run: Run, at: Address, sampler: Sampler, settings: ChainSettings) -> Draws:
    """Nested chains are too many to examine in full, so they get a cheaper check."""
    from ppl.inference.mcmc.health import complaints

    warn = run.depth == 0
    draws, findings = sample_until_converged(run, sampler, settings, examined=warn)
    for complaint in complaints(findings, draws, settings) if warn else ():
        run.warn(complaint, at)
    if not warn:
        judge_nested(run, at, draws)
    return draws
