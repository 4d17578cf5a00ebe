"""Which method `Infer(model)` uses. It is the first of these that fits:

1. An exact answer, if the choices are finite and few enough (`exact.py`).
2. Rejection, if a pilot shows that it is valid and accepts often enough (`pilot.py`).
3. NUTS if the density is smooth, and otherwise Metropolis-Hastings (`chains.py`).
4. Tempering, if those chains missed a mode or mixed slowly (`escalation.py`).
"""

from __future__ import annotations

from time import perf_counter

from ppl.distributions.marginal import Marginal, SampledMarginal
from ppl.inference.collect import sampled
from ppl.inference.exact.enumeration import FEASIBLE
from ppl.inference.exact.search import Intractable
from ppl.inference.options import Options
from ppl.inference.planner.engines import announce
from ppl.inference.planner.exact import exactly
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

OPTIONS = ("samples",)
# The documented numbers of draws: at the top level, and inside another inference.
DRAWS, NESTED_DRAWS = 4_000, 1_000


def infer(run: Run, at: Address, model: Function, options: Options) -> Marginal:
    asked = options.count("samples", 1) if "samples" in options else None
    if marginal := _exactly_if_feasible(run, at, model, asked):
        return marginal
    if run.depth:
        return sampled(run, "a sampler", lambda: by_sampling(run, at, model, asked))
    return by_sampling(run, at, model, asked)


def by_sampling(run: Run, at: Address, model: Function, asked: int | None) -> SampledMarginal:
    """`asked` is the number of draws that the program asked for, if it did."""
    from ppl.inference.planner.chains import by_chains
    from ppl.inference.planner.pilot import by_rejection, new_pilot

    started, wanted, pilot = perf_counter(), _wanted(run, asked), new_pilot(run, at, model)
    draws = by_rejection(pilot, wanted, may_draw_fewer=asked is None)
    # At the top level, chains keep all their draws unless a number was asked for.
    draws = draws or by_chains(run, at, model, wanted if run.depth else asked, pilot.discrete)
    return _with_figures(SampledMarginal(draws), started)


def _exactly_if_feasible(
    run: Run, at: Address, model: Function, asked: int | None
) -> Marginal | None:
    started = perf_counter()
    try:
        marginal = exactly(run, at, model, FEASIBLE, _wanted(run, asked))
    except Intractable as obstacle:
        announce(run, f"Infer samples, because {obstacle.message}")
        return None
    if isinstance(marginal, SampledMarginal):
        announce(run, "Infer drew exactly, because there are too many results to list")
        return _with_figures(marginal, started)
    announce(run, "Infer enumerated the model exactly")
    return marginal


def _wanted(run: Run, asked: int | None) -> int:
    return asked or (NESTED_DRAWS if run.depth else DRAWS)


def _with_figures(marginal: SampledMarginal, started: float) -> SampledMarginal:
    """A caller cannot know which sampler will run, so every one reports a chain's figures."""
    figures = {"divergences": 0.0, "gradients": 0.0, "seconds": perf_counter() - started}
    marginal.draws.statistics = figures | marginal.draws.statistics
    return marginal
