"""Checking a model against its data."""

from __future__ import annotations

from ppl.analysis import predictive
from ppl.analysis.loo import cross_validate
from ppl.analysis.predictive import Predictive, Replicas
from ppl.inference.options import Options
from ppl.library.registry import control
from ppl.runtime.run import current
from ppl.runtime.values import Function, Value, require_function, require_object
from ppl.source import Address

PROVIDES = "priorPredictive posteriorPredictive loo"

REPLICAS = 1000
LOO_DRAWS = 4000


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
    return _check("posterior", at, predictive.posterior_replicas(posterior, count), statistics)


@control("loo", pure=True)
def loo(at: Address, posterior: Value = None, options: Value = None, *_: Value) -> Value:
    """How well the model predicts each observation from the rest, by PSIS-LOO.

    The result has `elpd` (higher is better), its standard error `se`, the effective number of
    parameters `pLoo`, and the arrays `pointwise` and `paretoK`. An estimate is unreliable where k
    is above `threshold`; `maxK` is the worst. `options.samples` is the most draws to use (4000).
    """
    run, count = current(), Options("loo", options, ("samples",), at).count("samples", LOO_DRAWS)
    run.effect("cross-validates")
    result = cross_validate(predictive.observations_of(posterior, count, "loo"))
    if high := [i for i, k in enumerate(result["paretoK"]) if k > result["threshold"]]:
        listed = ", ".join(map(str, high[:8])) + ", ..." * (len(high) > 8)
        run.warn(
            f"Pareto k is above {result['threshold']:.2f} for {len(high)} of "
            f"{len(result['paretoK'])} observations (at {listed}), so elpd is unreliable",
            at,
        )
    return result


def _read_options(who: str, given: Value, at: Address) -> tuple[int, dict[str, Function]]:
    options = Options(who, given, ("samples", "statistics"), at)
    named = require_object(options.given.get("statistics", {}), "statistics")
    statistics = {name: require_function(fn, f"the statistic {name}") for name, fn in named.items()}
    return options.count("samples", REPLICAS), statistics


def _check(label: str, at: Address, replicas: Replicas, own: dict[str, Function]) -> Predictive:
    found = {k: predictive.own_statistic(current(), at, k, fn, replicas) for k, fn in own.items()}
    return Predictive(label, replicas, found or predictive.usual_statistics(replicas))
