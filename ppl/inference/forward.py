"""Runs the model as it stands, ignoring its factors."""

from __future__ import annotations

from ppl.distributions.marginal import SampledMarginal
from ppl.inference.collect import marginal_of
from ppl.inference.options import USUAL_COUNT, Options
from ppl.inference.rejection import Forward, independent_draws
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

OPTIONS = ("samples", "guide", "params", "onlyMAP", "verbose")


def infer(run: Run, at: Address, model: Function, options: Options) -> SampledMarginal:
    if options.flag("guide"):
        from ppl.inference.variational import sample_guide

        return sample_guide(run, at, model, options)
    count = options.count("samples", USUAL_COUNT)
    return marginal_of(independent_draws(Forward, run, at, model, count), options)
