"""Variational inference: fit the parameters of a guide, then draw from it."""

from __future__ import annotations

from ppl.distributions.marginal import SampledMarginal
from ppl.inference.collect import marginal_of
from ppl.inference.options import Options
from ppl.runtime.run import Run
from ppl.runtime.values import Function, Value
from ppl.source import Address

TRAINING_OPTIONS = (
    *("steps", "optMethod", "estimator", "weightDecay", "clip"),
    *("onStep", "onFinish", "verbose"),
)
OPTIONS = (*TRAINING_OPTIONS, "samples", "onlyMAP")
# Where the length is left to us: the steps, and Adam's step sizes, to travel and then to settle.
STEPS, STEP_SIZES = 6_000.0, (0.1, 0.01, 0.001)


def infer(run: Run, at: Address, model: Function, options: Options) -> SampledMarginal:
    from ppl.inference.variational.training import optimize

    options.count("samples", 100)
    for stage in _stages(options):
        given = stage | options.given
        optimize(run, at, model, Options(options.who, given, given, at))
    return sample_guide(run, at, model, options)


def _stages(options: Options) -> list[dict[str, Value]]:
    if any(name in options for name in ("steps", "optMethod", "onStep", "onFinish")):
        return [{"steps": STEPS}]
    steps = STEPS / len(STEP_SIZES)
    return [{"steps": steps, "optMethod": {"adam": {"stepSize": size}}} for size in STEP_SIZES]


def sample_guide(run: Run, at: Address, model: Function, options: Options) -> SampledMarginal:
    from ppl.inference.variational.sampling import guide_draws

    return marginal_of(guide_draws(run, at, model, options.count("samples", 100)), options)
