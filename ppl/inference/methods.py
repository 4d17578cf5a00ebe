"""Finds the method that `Infer` names, and runs it."""

from __future__ import annotations

from functools import cache, partial
from importlib import import_module
from types import ModuleType

from ppl.distributions.draws import Observations
from ppl.distributions.marginal import Marginal
from ppl.errors import Error
from ppl.inference.callbacks import read_hooks, report_draws
from ppl.inference.collect import sampled
from ppl.inference.options import EVERY_OPTION, Options
from ppl.inference.results import warn_if_always_nan
from ppl.inference.reuse import Remembered
from ppl.runtime.engine import ON_MACHINE, asked_once, stays_in_python
from ppl.runtime.run import Run, current
from ppl.runtime.stack import SAFE_LEVELS, on_large_stack
from ppl.runtime.values import Function, Value
from ppl.source import Address

# The documented limit, which stops a runaway recursion through `Infer`.
MAX_NESTING = 10_000
# What it costs to set an inference up and to make its result, in function calls.
STARTING = 200

# Each module has OPTIONS, the names that it takes, and infer(run, at, model, options).
METHODS = {
    "defaultInfer": "planner.which_method",
    "enumerate": "planner.exact",
    "forward": "forward",
    "rejection": "rejection",
    "MCMC": "mcmc",
    "incrementalMH": "mcmc",
    "SMC": "smc",
    "asyncPF": "smc",
    "PMCMC": "smc.conditional",
    "tempering": "tempering",
    "laplace": "laplace",
    "optimize": "variational",
    "AIS": "annealing",
}
_MAY_BE_EXACT = ("defaultInfer", "enumerate")


@cache
def _module(method: str) -> ModuleType:
    return import_module(f"ppl.inference.{METHODS[method]}")


def infer(at: Address, model: Function, given: dict[str, Value]) -> Value:
    """The distribution of a model's results. `given` holds `method` and that method's options."""
    run = current()
    method = _method_named(given.get("method"))
    if run.depth > MAX_NESTING:
        raise Error(f"recursion is too deep: inference can nest {MAX_NESTING:,} deep")

    own = {name: given[name] for name in given if name != "method" and name != "model"}

    def compute() -> Value:
        result = None
        if ON_MACHINE:
            from ppl.inference.small_jobs import infer_if_small

            result = infer_if_small(run, at, model, method, own)
        result = result or _by_method(run, at, model, method, own)
        if method in _MAY_BE_EXACT and result.observations is None:
            result.observations = lambda limit: _observe_by_sampling(run, at, model, limit)
        if run.depth == 0 and isinstance(result, Marginal):
            result.origin = model, given
        return result

    run.handler.note_inference()
    run.work.spend(STARTING)
    if method not in _MAY_BE_EXACT and run.depth:
        return sampled(run, method, compute)
    dependencies = run.dependencies
    if run.depth == 0:
        # What nested inferences remember lasts only as long as this outermost one.
        try:
            return compute()
        finally:
            dependencies.remembered, dependencies.compares_identity = None, False
    # Arrays and objects cannot be part of a key, so a result with such options is not reused.
    if own and any(isinstance(x, list | dict) for x in own.values()):
        return compute()
    if dependencies.remembered is None:
        dependencies.remembered = Remembered(run)
    return dependencies.remembered.result(model, (method, *own.items()), compute)


@asked_once
def is_unused(method: str, option: str) -> bool:
    """Whether an option is only another method's, so that it draws a warning and does no more."""
    return option in EVERY_OPTION and option not in (*_module(method).OPTIONS, "callbacks")


def _method_named(name: Value) -> str:
    if name is None:
        return "defaultInfer"
    if type(name) is str and name in METHODS:
        return name
    return Options("Infer", {"method": name}, ["method"]).choice("method", "", METHODS)


@stays_in_python
def _by_method(run: Run, at: Address, model: Function, method: str, own: dict[str, Value]) -> Value:
    module = _module(method)
    who = "Infer" if method == "defaultInfer" else f"the method {method}"
    # A method that takes no callbacks of its own has them called once it has finished.
    reports = "callbacks" in own and "callbacks" not in module.OPTIONS
    hooks = read_hooks(own.pop("callbacks")) if reports else None
    infer = partial(module.infer, run, at, model, Options(who, own, module.OPTIONS, at))
    result = on_large_stack(infer) if run.depth == SAFE_LEVELS else infer()
    if run.depth == 0:
        warn_if_always_nan(run, at, result)
        run.work.report_heat_soon()
    if hooks:
        report_draws(at, hooks, result)
    return result


@stays_in_python
def _observe_by_sampling(run: Run, at: Address, model: Function, limit: int) -> Observations:
    """Enumeration keeps only results, so the executions behind them are drawn afresh."""
    return _module("defaultInfer").by_sampling(run, at, model, limit).draws.observations(limit)
