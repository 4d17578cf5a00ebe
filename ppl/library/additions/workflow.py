"""Checking a model against its data."""

from __future__ import annotations

from ppl.analysis import predictive
from ppl.analysis.predictive import Predictive, Replicas
from ppl.inference.options import Options
from ppl.library.registry import control
from ppl.runtime.run import current
from ppl.runtime.values import Function, Value, require_function, require_object
from ppl.source import Address

REPLICAS = 1000


@control("priorPredictive", pure=True)
def prior_predictive(at: Address, model: Value = None, options: Value = None, *_: Value) -> Value:
    """Data sets simulated from `model`, in which each `observe` draws a value of its own.

    The options and the result are those of `posteriorPredictive`.
    """
    count, statistics = _read_options("priorPredictive", options, at)
    function = require_function(model, "priorPredictive")
    replicas = predictive.prior_replicas(current(), at, function, count)
    return _check("prior", at, replicas, statistics)


@control("posteriorPredictive", pure=True)
def posterior_predictive(
    at: Address, posterior: Value = None, options: Value = None, *_: Value
) -> Value:
    """A marginal over data sets that replicate what `observe` saw, one for each posterior draw.

    `options.samples` is the most replicas to make (1000). `options.statistics` is an object of
    functions from a data set to a number; the mean, sd, min and max serve if it is left out.
    The result has `observed`, `replicas` and `statistics`, in which each has `observed`,
    `replicated` (a marginal) and `p`, the share of replicas that reach the observed value.
    """
    count, statistics = _read_options("posteriorPredictive", options, at)
    current().effect("simulates data")
    return _check("posterior", at, predictive.posterior_replicas(posterior, count, at), statistics)


def _read_options(who: str, given: Value, at: Address) -> tuple[int, dict[str, Function]]:
    options = Options(who, given, ("samples", "statistics"), at)
    named = require_object(options.given.get("statistics", {}), "statistics")
    statistics = {name: require_function(fn, f"the statistic {name}") for name, fn in named.items()}
    return options.count("samples", REPLICAS), statistics


def _check(label: str, at: Address, replicas: Replicas, own: dict[str, Function]) -> Predictive:
    found = {k: predictive.own_statistic(current(), at, k, fn, replicas) for k, fn in own.items()}
    return Predictive(label, replicas, found or predictive.usual_statistics(replicas))
