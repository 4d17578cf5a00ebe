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
    return exact.exactly(run, at, model, exact.GENEROUS)
