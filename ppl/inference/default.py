"""Chooses a method for `Infer(model)`."""

from __future__ import annotations

from ppl.distributions.marginal import Marginal
from ppl.inference import exact
from ppl.inference.options import Options
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

OPTIONS = ("samples",)


def infer(run: Run, at: Address, model: Function, options: Options) -> Marginal:
    try:
        return exact.exactly(run, at, model, exact.GENEROUS)
    except exact.search.Intractable:
        return by_sampling(run, at, model, 1000)


def by_sampling(run, at, model, n):
    from ppl.inference import mcmc

    return mcmc.infer(run, at, model, Options("Infer", {"samples": float(n)}, ["samples"]))
