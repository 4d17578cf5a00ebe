"""Inference."""

from __future__ import annotations

from typing import NoReturn

from ppl.distributions.base import Distribution
from ppl.errors import Error
from ppl.inference import methods
from ppl.library.arguments import typed
from ppl.library.registry import builtin, checked, control
from ppl.runtime.calls import Capture
from ppl.runtime.run import current
from ppl.runtime.values import Function, Value, describe, is_function, require_object
from ppl.source import Address


@control("Infer", pure=True)
def infer(at: Address, options: Value = None, model: Value = None, *_: Value) -> Value:
    """The distribution of what `model`, a function of no arguments, returns.

    Write `Infer(model)` to leave the method to ppl, or `Infer({method: 'MCMC', ...}, model)`. The
    model may also be the option `model`.
    """
    if not isinstance(options, dict):
        options, model = model if isinstance(model, dict) else {}, options
    elif model is None:
        model = options.get("model")
    if not is_function(model):
        return _checked_infer(at, options, model)
    return methods.infer(at, model, options)


def _require_model(model: Value, who: str) -> Function:
    if is_function(typed(model)):
        return model
    hint = "pass the function itself, as in Infer(model), and do not call it"
    raise Error(f"{who} needs a model function, but got {describe(model)}", hint=hint)


_checked_infer = checked(infer, "Infer", {"model": _require_model})


def _direct_form(name: str, method: str, *positional: str) -> None:
    def direct(at: Address, model: Value = None, *options: Value) -> Value:
        if options and (isinstance(options[0], dict) or not positional):
            given = require_object(options[0] or {}, name)
        else:
            given = dict(zip(positional, options, strict=False))
        return infer(at, {**given, "method": method}, model)

    listed = f", which may be given in order: {', '.join(positional)}" if positional else ""
    control(name, doc=f"`Infer` with `method: '{method}'` and its options{listed}.", pure=True)(
        direct
    )


_direct_form("Enumerate", "enumerate", "maxExecutions")
_direct_form("Rejection", "rejection", "samples", "maxScore")
_direct_form("ForwardSample", "forward")
_direct_form("MCMC", "MCMC")
_direct_form("MH", "MCMC", "samples", "burn")
_direct_form("IncrementalMH", "incrementalMH", "samples")
_direct_form("SMC", "SMC")
_direct_form("ParticleFilter", "SMC", "particles")
_direct_form("ParticleFilterRejuv", "SMC", "particles", "rejuvSteps")
_direct_form("PMCMC", "PMCMC", "particles", "sweeps")
_direct_form("AsyncPF", "asyncPF", "particles", "bufferSize")


@builtin("$lookAhead")
def look_ahead(dist: Value) -> list[Value] | None:
    """The support of `dist`, if a search is running that can use every value's score at once."""
    searching = current().handler.looks_ahead and isinstance(dist, Distribution)
    outcomes = dist.outcomes() if searching else None
    return outcomes and [value for value, _ in outcomes]


@control("$sampleTilted")
def sample_tilted(at: Address, dist: Value, scores: list[Value]) -> NoReturn:
    raise Capture([(v, s + extra) for (v, s), extra in zip(dist.outcomes(), scores, strict=True)])
