"""Variational inference: fit the parameters of a guide, then draw from it."""

from __future__ import annotations

from ppl.distributions.marginal import SampledMarginal
from ppl.inference.collect import marginal_of
from ppl.inference.options import USUAL_COUNT, Options
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

TRAINING_OPTIONS = (
    *("steps", "optMethod", "estimator", "weightDecay", "clip"),
    *("onStep", "onFinish", "verbose"),
)
OPTIONS = (*TRAINING_OPTIONS, "samples", "onlyMAP")


def infer(run: Run, at: Address, model: Function, options: Options) -> SampledMarginal:
    from ppl.inference.exact.collapsed import collapse
    from ppl.inference.variational.converging import fit_guide
    from ppl.inference.variational.sampling import guide_draws

    count = options.count("samples", USUAL_COUNT)
    collapsed = collapse(run, at, model, of_values=False)
    fit_guide(run, at, collapsed.model if collapsed else model, options)
    if collapsed is None:
        return sample_guide(run, at, model, options)
    coordinates = guide_draws(run, at, collapsed.coordinates, count).values
    return marginal_of(collapsed.draws(coordinates), options)


def sample_guide(run: Run, at: Address, model: Function, options: Options) -> SampledMarginal:
    from ppl.inference.variational.sampling import guide_draws

    return marginal_of(guide_draws(run, at, model, options.count("samples", USUAL_COUNT)), options)
