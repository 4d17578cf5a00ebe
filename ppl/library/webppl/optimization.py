"""Guides, their parameters, and optimising them."""

from __future__ import annotations

from math import prod

from ppl.distributions.base import Distribution
from ppl.errors import Error
from ppl.inference import methods
from ppl.inference.collect import sampled
from ppl.inference.options import Options
from ppl.inference.rejection import Forward
from ppl.inference.variational import TRAINING_OPTIONS
from ppl.inference.variational.guides import Guiding
from ppl.inference.variational.parameters import parameters_of
from ppl.inference.variational.sampling import GuidedForward
from ppl.library.arguments import computed_now
from ppl.library.registry import builtin, checked, control
from ppl.library.webppl.tensors.arguments import require_shape
from ppl.runtime.run import Run, current
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import (
    Function,
    Value,
    mismatch,
    require_function,
    require_object,
    to_string,
)
from ppl.source import Address

PARAM_OPTIONS = ("name", "dims", "mu", "sigma", "init")
MOST_ENTRIES = 200_000


@control("Optimize", pure=True)
def optimize(at: Address, options: Value = None, model: Value = None, *_: Value) -> None:
    """Adjusts the parameters of the guide of `options.model`, to raise the evidence lower bound.

    The options are `steps` (1), `optMethod` ('adam'), `estimator` ('ELBO'), `weightDecay`, `clip`,
    `onStep`, `onFinish` and `verbose`.
    """
    from ppl.inference.variational.training import optimize

    if not isinstance(options, dict):
        options, model = require_object(model or {}, "Optimize"), options
    function = require_function(model or options.get("model"), "Optimize")
    own = Options("Optimize", {**options, "model": None}, TRAINING_OPTIONS, at)
    run = current()
    sampled(run, "Optimize", lambda: optimize(run, at, function, own))


@control("SampleGuide", pure=True)
def sample_guide(
    at: Address, model: Value = None, options: Value = None, *_: Value
) -> Distribution:
    """`Infer` with `method: 'forward'` and `guide: true`."""
    given = {**require_object(options or {}, "SampleGuide"), "method": "forward", "guide": True}
    return methods.infer(at, require_function(model, "SampleGuide"), given)


@control("AIS", pure=True)
def ais(at: Address, model: Value = None, options: Value = None, *_: Value) -> float:
    """An estimate of the log evidence of `model`, by annealed importance sampling.

    With no options it is as accurate as `evidence`. Otherwise it averages `options.samples` (1)
    runs of `options.steps` (20) steps, and tends to be too low.
    """
    given = {**require_object(options or {}, "AIS"), "method": "AIS"}
    return methods.infer(at, require_function(model, "AIS"), given).log_evidence


@control("evidence", pure=True)
def evidence(
    at: Address, model: Value = None, options: Value = None, *_: Value
) -> dict[str, float]:
    """`{logEvidence, se}`: the log probability that `model` gives its data, and a standard error.

    The difference between two models' is their log Bayes factor. It is exact, with an `se` of 0,
    if the model can be enumerated. Otherwise tempering aims for `options.se` (0.05).
    """
    from ppl.inference.evidence import evidence

    function = require_function(model, "evidence")
    found = evidence(current(), at, function, Options("evidence", options, ["se"], at))
    return {"logEvidence": found.log_evidence, "se": found.se}


def _once(run: Run, handler: Forward) -> Value:
    with parameters_of(run).scope(handler.at), run.inference(handler):
        return run.execution.outliving(handler.model(handler.at))


@control("forward", pure=True)
def forward(at: Address, model: Value = None, *_: Value) -> Value:
    """What one run of `model` returns, ignoring its factors."""
    run, function = current(), require_function(model, "forward")
    return sampled(run, "forward", lambda: _once(run, Forward(run, at, function)))


@control("forwardGuide", pure=True)
def forward_guide(at: Address, model: Value = None, *_: Value) -> Value:
    """What one run of `model` returns, drawing each choice from its guide and ignoring factors."""
    run, function = current(), require_function(model, "forwardGuide")
    return sampled(run, "forwardGuide", lambda: _once(run, GuidedForward(run, at, function)))


@control("guide", pure=True)
def guide(at: Address, fn: Value = None, *_: Value) -> None:
    """Calls `fn` only if inference is using guides. It can leave results in `globalStore`."""
    handler, function = current().handler, require_function(fn, "guide")
    if isinstance(handler, Guiding):
        handler.run_guide(at, function)
    elif handler.guided:
        function(at)


@control("param", pure=True)
def param(at: Address, options: Value = None, *_: Value) -> Value:
    """A number for optimisation to adjust, or a tensor if `options.dims` is given.

    It is known by `name`, or else by the calls that lead to it. It starts as a draw from a Gaussian
    with `mu` (0) and `sigma` (0.1), or as `init(dims)`.
    """
    run, own = current(), Options("param", options, PARAM_OPTIONS, at)
    if (label := own.get("name")) is not None and type(label) is not str:
        return _checked_param(at, options)
    # A parameter can change, so a nested inference that reads it must not be reused.
    run.dependencies.effects += 1
    parameters = parameters_of(run)
    name = parameters.name_at(at) if label is None else label
    shape = require_shape(own.get("dims"), "param") if "dims" in own else (1,)
    value = parameters.fetch(name, lambda: _initial(run, at, own, shape))
    if value.shape != shape:
        who = "this parameter" if label is None else f"the parameter {name}"
        raise Error(f"{who} already has dims {list(value.shape)}, not {list(shape)}")
    return value if "dims" in own else value.entries[0]


def _with_text_name(options: dict[str, Value], who: str) -> dict[str, Value]:
    return {**options, "name": to_string(options["name"])}


_checked_param = checked(param, "param", {"options": _with_text_name})


def _initial(run: Run, at: Address, options: Options, shape: tuple[int, ...]) -> Tensor:
    if prod(shape) > MOST_ENTRIES:
        raise Error(f"a parameter can have {MOST_ENTRIES:,} entries, but this has {prod(shape):,}")
    if "init" not in options:
        mu, sigma = options.number("mu", 0.0), options.number("sigma", 0.1)
        if sigma < 0:
            raise options.bad("sigma", "at least 0")
        return Tensor([mu + sigma * run.rng.normal() for _ in range(prod(shape))], shape)
    init: Function = require_function(options.get("init"), "param's init")
    dims = [float(n) for n in shape]
    value = computed_now(lambda: _once(run, Forward(run, at, lambda at: init(at, dims))))
    if not isinstance(value, Tensor) or value.shape != shape:
        raise mismatch("param", f"init to return a tensor with dims {list(shape)}", value)
    return Tensor([float(x) for x in value.entries], shape)


@control("modelParam", pure=True)
def model_param(at: Address, options: Value = None, *_: Value) -> Value:
    """A `param` for use in the model itself, which optimisation fits by maximum likelihood."""
    if not isinstance(current().handler, Guiding):
        raise Error(
            "modelParam has no prior, so it works only in optimisation and sampling from a guide",
            hint="use method: 'optimize', or draw the value from a distribution",
        )
    return param(at, options)


@builtin("getParams")
def get_params() -> dict[str, Tensor]:
    """An object of every parameter's tensor, by name."""
    current().effect("reads all the parameters")
    return dict(parameters_of(current()).values)


@builtin("setParams")
def set_params(params: Value) -> None:
    """Replaces all the parameters with an object of tensors, such as `getParams` gives."""
    current().effect("sets the parameters")
    for value in require_object(params, "setParams").values():
        if not isinstance(value, Tensor):
            raise mismatch("setParams", "each field to be a tensor", value)
    parameters = parameters_of(current())
    parameters.sets[parameters.id] = dict(params)


@builtin("getParamsId")
def get_params_id() -> str:
    """The name of the set of parameters in use."""
    return parameters_of(current()).id


@builtin("setParamsId")
def set_params_id(name: Value) -> str:
    """Switches to the set of parameters with this name, which is empty if it is new."""
    current().effect("switches the parameters")
    parameters = parameters_of(current())
    parameters.sets.setdefault(parameters.id, {})
    parameters.id = to_string(name)
    return parameters.id


@builtin("setFreshParamsId")
def set_fresh_params_id() -> str:
    """Switches to a new, empty set of parameters, and gives its name."""
    parameters = parameters_of(current())
    taken = {*parameters.sets, parameters.id}
    return set_params_id(next(x for i in range(len(taken) + 1) if (x := f"run-{i}") not in taken))
