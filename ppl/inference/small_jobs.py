"""Small inferences that start on the machine, and so need not ask Python which engine to use."""

from __future__ import annotations

from math import inf

from ppl.distributions.draws import Draws
from ppl.distributions.marginal import Marginal, SampledMarginal
from ppl.inference.collect import gather
from ppl.inference.exact.enumeration import FEASIBLE, enumerate_all, enumerate_in_order, is_in_order
from ppl.inference.exact.search import Intractable
from ppl.inference.mcmc.chain import ChainSettings
from ppl.inference.mcmc.nested_health import judge_nested
from ppl.inference.mcmc.trace_chains import metropolis_walker, warm_up_length
from ppl.inference.methods import is_unused
from ppl.inference.options import MOST_BURN, USUAL_COUNT, USUAL_SWEEPS, Options
from ppl.inference.planner.costs import EXECUTIONS_WORTH_TRACING
from ppl.inference.rejection import Forward, Rejection
from ppl.inference.smc.collapse import behind_result, warn_of_collapse
from ppl.inference.smc.conditional import particle_gibbs
from ppl.inference.smc.particles import Filter
from ppl.runtime.run import Run
from ppl.runtime.values import Function, Value
from ppl.source import Address

# The planner checks a result at the top level more closely, so only very short jobs stay here.
SMALL_AT_TOP = 500
# The options that each method can have here. With any other, Python plans the job.
PLAIN = {
    "enumerate": ("maxExecutions", "strategy"),
    "forward": ("samples",),
    "rejection": ("samples", "maxScore", "incremental"),
    "MCMC": ("samples", "burn", "lag", "justSample", "verbose"),
    "SMC": ("particles", "rejuvSteps"),
    "PMCMC": ("particles", "sweeps"),
}


def infer_if_small(
    run: Run, at: Address, model: Function, method: str, given: dict[str, Value]
) -> Marginal | None:
    if not given and (method == "enumerate" or method == "defaultInfer"):
        return _exactly(run, at, model)
    known = PLAIN.get("MCMC" if method == "incrementalMH" else method)
    if known is None or not all(name in known or is_unused(method, name) for name in given):
        return None
    options = Options("the method " + method, given, known, at)
    if method == "enumerate":
        in_order = is_in_order(options)
        return enumerate_in_order(run, at, model, options) if in_order else _exactly(run, at, model)
    if method == "SMC":
        return _filter(run, at, model, options)
    if method == "PMCMC":
        count = options.count("particles", USUAL_COUNT, 2)
        sweeps = options.count("sweeps", USUAL_SWEEPS)
        collector, variety = particle_gibbs(run, at, model, count, sweeps)
        warn_of_collapse(run, at, variety.survivors(), count * sweeps, "sweeps")
        return SampledMarginal(gather(run, at, model, [collector]))
    is_chain = method != "forward" and method != "rejection"
    draws = _chain(run, at, model, options) if is_chain else _each(run, at, model, method, options)
    return None if draws is None else SampledMarginal(draws)


def _exactly(run: Run, at: Address, model: Function) -> Marginal | None:
    try:
        return enumerate_all(run, at, model, FEASIBLE)
    except Intractable:
        return None


def _each(run: Run, at: Address, model: Function, method: str, options: Options) -> Draws | None:
    count, bound = options.count("samples", USUAL_COUNT), options.number("maxScore", 0.0)
    if count > EXECUTIONS_WORTH_TRACING:
        return None
    sampler = Forward(run, at, model) if method == "forward" else Rejection(run, at, model, bound)
    sampler.advance(count, inf)
    return sampler.gathered()


def _chain(run: Run, at: Address, model: Function, options: Options) -> Draws | None:
    count, lag = options.count("samples", USUAL_COUNT), options.count("lag", 0, 0)
    burn = options.count("burn", 0, 0, MOST_BURN) if "burn" in options else None
    is_small = _is_small(run, count * (lag + 1) + (burn or 0))
    if not is_small or not (run.depth or "samples" in options):
        return None
    settings = ChainSettings("MH", 1, count, burn, lag)
    walker, warm_up = metropolis_walker(run, at, model, settings, {}), warm_up_length(settings)
    walker.begin()
    walker.warm(warm_up)
    walker.end_warm_up(warm_up)
    walker.sample(count)
    draws = gather(run, at, model, [walker.collector])
    proposed = walker.kernel.proposed
    draws.statistics = {
        "acceptance": walker.kernel.accepted / proposed,
        "proposals": float(proposed),
        "divergences": 0.0,
        "gradients": 0.0,
        "seconds": 0.0,
    }
    judge_nested(run, at, draws)
    return draws


def _filter(run: Run, at: Address, model: Function, options: Options) -> Marginal | None:
    count, steps = options.count("particles", USUAL_COUNT), options.count("rejuvSteps", 0, 0)
    # A guide's parameters are named from the start of its inference, which only Python tracks.
    if not _is_small(run, count * (1 + steps)) or run.has_parameters:
        return None
    smc = Filter(run, at, model, count, steps, "default")
    smc.complete()
    draws = gather(run, at, model, [smc.collector])
    survivors = smc.survivors()
    if not run.depth:
        survivors = min(survivors, behind_result(smc.variety, draws))
    warn_of_collapse(run, at, survivors, count, "rejuvSteps")
    return SampledMarginal(draws, smc.log_evidence)


def _is_small(run: Run, executions: int) -> bool:
    return executions <= (EXECUTIONS_WORTH_TRACING if run.depth else SMALL_AT_TOP)
