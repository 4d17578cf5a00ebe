"""Markov chain Monte Carlo: reads the options, picks an engine, and runs chains long enough."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import chain as one_after_another
from time import perf_counter
from typing import TYPE_CHECKING

from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.inference.callbacks import Hooks, read_hooks
from ppl.inference.collect import marginal_of
from ppl.inference.mcmc.chain import Chain, Sampler, Settings, drive
from ppl.inference.mcmc.nested import judge_nested
from ppl.inference.mcmc.trace_chains import metropolis_sampler
from ppl.inference.options import Options
from ppl.inference.planner.engines import INTERPRETER, WORTHWHILE, Engine, run_job, try_graph
from ppl.runtime.run import Run
from ppl.runtime.values import Function, check_length
from ppl.source import Address

if TYPE_CHECKING:
    from ppl.inference.mcmc.graph_chains import GraphSampler
    from ppl.inference.mcmc.health import Finding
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
# When the length is left to us: the first and the greatest number of draws in a chain.
FIRST_LENGTH, LONGEST = 1_000, 64_000


def infer(run: Run, at: Address, model: Function, options: Options) -> SampledMarginal:
    settings = read_settings(options, nested=run.depth > 0)
    hooks = read_hooks(options.get("callbacks"))
    return marginal_of(markov_draws(run, at, model, settings, hooks), options)


def read_settings(options: Options, *, nested: bool) -> Settings:
    name, given = options.variant("kernel", "MH", KERNELS)
    own = Options(f"the kernel {name}", given, KERNELS[name])
    settings = Settings(
        kernel=name if name == "MH" else "NUTS",
        chains=options.count("chains", 4 if name == "NUTS" else 1, most=1_000),
        samples=options.count("samples", 100) if "samples" in options or nested else None,
        burn=options.count("burn", 0, least=0, most=1e12) if "burn" in options else None,
        lag=options.count("lag", 0, least=0),
        steps=own.count("steps", 5) if "steps" in own or "stepSize" in own else None,
        step_size=own.number("stepSize", 0.1, low=0) if "stepSize" in own else None,
        target_accept=own.number("targetAccept", 0.8, 0, 1) if "targetAccept" in own else None,
        max_depth=own.count("maxDepth", 10, most=20),
    )
    check_length(settings.chains * (settings.samples or 1))
    return settings


def markov_draws(
    run: Run, at: Address, model: Function, settings: Settings, hooks: Hooks | None = None
) -> Draws:
    def native() -> Draws:
        from ppl.native.tracing import trace

        graph = trace(run, at, model, settings.kernel)
        return run_chains(run, at, graph_sampler(graph, settings), settings)

    def general(engine: Engine) -> Draws:
        return run_chains(run, at, build(engine, run, at, model, settings, hooks or {}), settings)

    iterations = (settings.samples or FIRST_LENGTH) * (settings.lag + 1) + (settings.burn or 0)
    obstacle = "it has callbacks" if hooks else None
    if run.depth and settings.kernel == "MH" and iterations < WORTHWHILE:
        obstacle = "the job is small"
    if draws := try_graph(run, settings.kernel, native, obstacle, model=model):
        return draws
    for hook in (hooks or {}).get("setup", ()):
        hook(at, float(iterations))
    build = metropolis_sampler if settings.kernel == "MH" else _gradient_sampler
    # What a callback does cannot be taken back, so its job gets no trial.
    if settings.kernel != "MH" or (hooks and iterations < WORTHWHILE / 10):
        draws = general(INTERPRETER)
    else:
        draws = run_job(run, settings.kernel, model, general, trial=not hooks)
    for hook in (hooks or {}).get("finish", ()):
        hook(at)
    return draws


def _gradient_sampler(
    engine: Engine, run: Run, at: Address, model: Function, settings: Settings, hooks: Hooks
) -> Sampler:
    from ppl.inference.gradients.trace_chains import GradientSampler

    return GradientSampler(run, at, model, settings, hooks)


def graph_sampler(graph: Graph, settings: Settings) -> GraphSampler:
    from ppl.inference.mcmc.graph_chains import GraphSampler, SweepChain
    from ppl.inference.mcmc.moves import Moves

    kept = graph.weighed_choices()
    if settings.kernel == "MH" or not any(choice.dist.continuous for choice in kept):
        return GraphSampler(graph, kept, Moves(graph, kept, kept), SweepChain, settings)
    from ppl.inference.gradients.graph_chains import NutsChain, Posterior

    posterior = Posterior(graph, kept)
    return GraphSampler(graph, kept, posterior.moves, partial(NutsChain, posterior), settings)


def run_chains(run: Run, at: Address, sampler: Sampler, settings: Settings) -> Draws:
    from ppl.inference.mcmc.health import complaints

    warn = run.depth == 0
    draws, findings = settle(run, sampler, settings, examined=warn)
    for complaint in complaints(findings, draws, settings) if warn else ():
        run.warn(complaint, at)
    if not warn:
        judge_nested(run, at, draws)
    return draws


def settle(
    run: Run,
    sampler: Sampler,
    settings: Settings,
    examined: bool = True,
    hasty: bool = False,
    earlier: Draws | None = None,
) -> tuple[Draws, list[Finding]]:
    """Where the length is left to us, it doubles until the chains settle or it is the longest.

    If `hasty`, it also stops once it is plain that the longest run would not do. A later call
    can go on from those `earlier` draws.
    """
    from ppl.inference.mcmc.health import ESS_GOAL, examine, have_settled, least_ess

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
        if hopeless or 2 * length > longest or have_settled(findings, length, settings):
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
