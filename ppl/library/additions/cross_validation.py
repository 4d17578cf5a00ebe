"""How well models predict data that they have not seen."""

from __future__ import annotations

from math import isfinite

import numpy as np

from ppl.analysis import comparison
from ppl.analysis.loo import Pointwise
from ppl.analysis.predictive import observations_of
from ppl.distributions.marginal import Marginal
from ppl.distributions.observations import Observations
from ppl.errors import Error
from ppl.inference.options import Options
from ppl.library.registry import control
from ppl.runtime.run import current
from ppl.runtime.values import Value, keys_of, mismatch
from ppl.source import Address

DRAWS = 4000
# With many observations, leaving one out barely moves the posterior, so fewer draws are enough.
MANY_OBSERVATIONS, FEWER_DRAWS = 500, 1000


@control("loo", pure=True)
def loo(at: Address, posterior: Value = None, options: Value = None, *_: Value) -> dict[str, Value]:
    """How well the model predicts each observation from the rest, by PSIS-LOO.

    The result has `elpd` (higher is better), its standard error `se`, the effective number of
    parameters `pLoo`, and the arrays `pointwise`, `paretoK` and `observed`. An estimate is
    unreliable where k is above `threshold`; `maxK` is the worst. With `refit: true`, the model is
    fitted again without each such observation, and `refitted` lists them. `options.samples` is the
    most draws to use. It is 4000, or over 500 observations 1000 if no k is then too high.
    """
    given = Options("loo", options, ("samples", "refit"), at)
    current().effect("cross-validates")
    observations = observations_of(posterior, given.count("samples", FEWER_DRAWS), "loo", at)
    return _cross_validate(at, posterior, observations, given)


@control("compare", pure=True)
def compare(at: Address, fits: Value = None, options: Value = None, *_: Value) -> dict[str, Value]:
    """Ranks an object of fits, or of results of `loo`, by how well they predict the same data.

    For each name, the best first, it gives `elpd`, the `difference` from the best, that
    difference's standard error `se`, and the stacking `weight`: the model's share in the mixture
    that predicts best. The options are those of `loo`.
    """
    if not isinstance(fits, dict) or len(fits) < 2 or _is_result(fits):
        hint = "name them: compare({narrow: fit1, wide: fit2})"
        raise mismatch("compare", "an object of two fits or more", fits, hint)
    given = Options("compare", options, ("samples", "refit"), at)
    current().effect("cross-validates")
    names, count = keys_of(fits), given.count("samples", FEWER_DRAWS)
    seen = {
        name: observations_of(fits[name], count, f"compare, for {name},", at)
        for name in names
        if not _is_result(fits[name])
    }
    comparison.require_same_observations(
        {name: seen[name].values if name in seen else fits[name]["observed"] for name in names}
    )
    results = dict(fits)
    for name, observations in seen.items():
        results[name] = _cross_validate(at, fits[name], observations, given, name)
    for name in names:
        if not all(type(x) is float and isfinite(x) for x in results[name]["pointwise"]):
            raise Error(f"compare needs a finite elpd for every observation, but {name} lacks one")
    return comparison.compare({name: results[name]["pointwise"] for name in names})


def _is_result(value: Value) -> bool:
    if not isinstance(value, dict):
        return False
    pointwise, observed = value.get("pointwise"), value.get("observed")
    return type(pointwise) is type(observed) is list and len(pointwise) == len(observed) > 0


def _pointwise(posterior: Marginal, first: Observations, is_final: bool) -> Pointwise:
    if is_final or len(first.values) > MANY_OBSERVATIONS:
        pointwise = Pointwise(first)
        if is_final or not pointwise.unreliable():
            return pointwise
    assert posterior.observations is not None
    return Pointwise(posterior.observations(DRAWS))


def _cross_validate(
    at: Address, posterior: Marginal, observations: Observations, given: Options, name: str = ""
) -> dict[str, Value]:
    run, pointwise = current(), _pointwise(posterior, observations, is_final="samples" in given)
    if (high := pointwise.unreliable()) and given.flag("refit"):
        from ppl.library.additions.parallel.jobs import run_jobs
        from ppl.library.additions.refitting import held_out_function

        warnings: dict[int, str] = {}
        job = held_out_function(posterior)
        found = run_jobs(run, at, "loo", job, list(map(float, high)), warnings.setdefault)
        for place, held_out in zip(high, found, strict=True):
            pointwise.replace(place, np.array(held_out))
        if warnings:
            first = next(iter(warnings.values())).partition("warning: ")[2]
            run.warn(
                f"{len(warnings)} of the {len(high)} refits gave a warning, such as: {first}", at
            )
    elif high:
        listed = ", ".join(map(str, high[:8])) + ", ..." * (len(high) > 8)
        run.warn(
            f"{name and f'in {name}, '}Pareto k is above {pointwise.threshold:.2f} for {len(high)} "
            f"of {len(pointwise.observed)} observations (at {listed}), so elpd is unreliable. "
            "{refit: true} fits the model again without each",
            at,
        )
    return pointwise.result()
