"""Chooses a method for `Infer(model)`: exact if that is feasible, and else a sampler that suits.

Every decision rests on counts, never on the clock, so a seed gives the same answer anywhere.
"""

from __future__ import annotations

from time import perf_counter

from ppl.distributions.marginal import Marginal, SampledMarginal
from ppl.inference import exact
from ppl.inference.collect import sampled
from ppl.inference.exact.enumeration import FEASIBLE
from ppl.inference.exact.search import Intractable
from ppl.inference.options import Options
from ppl.inference.planner.engines import announce
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

OPTIONS = ("samples",)
# How many independent draws to make: as a rule, and inside another inference.
DRAWS, NESTED_DRAWS = 4_000, 1_000


def wanted_draws(run: Run, count: int | None) -> int:
    return count or (NESTED_DRAWS if run.depth else DRAWS)


def infer(run: Run, at: Address, model: Function, options: Options) -> Marginal:
    count = options.count("samples", 1) if "samples" in options else None
    try:
        started = perf_counter()
        marginal = exact.exactly(run, at, model, FEASIBLE, wanted_draws(run, count))
        if isinstance(marginal, SampledMarginal):
            _add_figures(marginal, started)
            announce(run, "Infer drew exactly, because there are too many results to list")
        else:
            announce(run, "Infer enumerated the model exactly")
        return marginal
    except Intractable as obstacle:
        announce(run, f"Infer samples, because {obstacle.message}")
    if run.depth:
        return sampled(run, "a sampler", lambda: by_sampling(run, at, model, count))
    return by_sampling(run, at, model, count)


def by_sampling(run: Run, at: Address, model: Function, count: int | None) -> SampledMarginal:
    from ppl.inference.planner.fitting import fitting_draws

    started = perf_counter()
    return _add_figures(SampledMarginal(fitting_draws(run, at, model, count)), started)


def _add_figures(marginal: SampledMarginal, started: float) -> SampledMarginal:
    """A caller cannot know which sampler will run, so independent draws report these too."""
    figures = {"divergences": 0.0, "gradients": 0.0, "seconds": perf_counter() - started}
    marginal.draws.statistics = figures | marginal.draws.statistics
    return marginal
