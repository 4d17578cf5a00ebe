"""Asking a distribution about itself."""

from __future__ import annotations

from math import inf

from ppl.distributions.base import Distribution, Outcomes, no_finite_support
from ppl.distributions.draws import Draws
from ppl.distributions.listed import Listed
from ppl.distributions.marginal import SampledMarginal
from ppl.errors import Error
from ppl.library.choices import not_a_distribution
from ppl.library.registry import builtin, control
from ppl.maths.functions import exp, times
from ppl.maths.symbolic import Formula, Real, Symbolic
from ppl.runtime.calls import each
from ppl.runtime.run import Handler, current
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value, describe, to_number
from ppl.source import Address

PROVIDES = "Distribution# MAP entropy $mean $table $weightedSum $project"


def require_distribution(value: Value, who: str) -> Distribution:
    if isinstance(value, Distribution):
        return value
    raise not_a_distribution(who, value)


def finite_outcomes(value: Value, who: str) -> Outcomes:
    dist = require_distribution(value, who)
    if (outcomes := dist.outcomes()) is None:
        raise no_finite_support(dist, who)
    return outcomes


@builtin("Distribution#score", symbolic=True)
def score(dist: Distribution, value: Value) -> Real:
    """The log probability of `value`, or its log density."""
    return dist.score(value)


@builtin("Distribution#support", symbolic=True)
def support(dist: Distribution) -> Value:
    """The values that it can take, or {lower, upper} for a continuous distribution."""
    if dist.continuous and (bounds := getattr(dist, "support", None)):
        return {"lower": bounds.low, "upper": bounds.high}
    outcomes = finite_outcomes(dist, "support")
    if current().tracer is not None and isinstance(dist, Listed):
        dist.require_known_support()
    return [value for value, _ in outcomes]


@builtin("MAP", "Distribution#MAP")
def most_probable(dist: Value) -> Value:
    """The most probable value and its log probability, as {val, score}."""
    value, best = max(finite_outcomes(dist, "MAP"), key=lambda outcome: outcome[1])
    return {"val": value, "score": best}


@builtin("entropy", "Distribution#entropy", symbolic=True)
def entropy(dist: Value) -> Real:
    """The entropy, in nats, of a distribution with a finite support."""
    return 0.0 - sum([times(exp(s), s) for _, s in finite_outcomes(dist, "entropy")])


@builtin("Distribution#getDist")
def get_dist(dist: Value) -> Value:
    """An object from each value's JSON to {val, prob}."""
    return require_distribution(dist, "getDist").field("params").get("dist")


@builtin("$mean", symbolic=True)
def quick_mean(value: Value) -> Value:
    """The mean, if it can be found without going through the support."""
    dist = require_distribution(value, "expectation")
    if isinstance(dist, SampledMarginal):
        draws = dist.draws
        is_number = isinstance(draws.first(), float | bool) and "value" in draws.columns
        return float(draws.columns["value"].mean()) if is_number else None
    has_formula = type(dist).mean is not Distribution.mean
    return dist.mean() if has_formula or dist.outcomes() is None else None


@builtin("$table", symbolic=True)
def table(dist: Value, who: str) -> Value:
    outcomes = [(v, s) for v, s in finite_outcomes(dist, who) if s != -inf]
    return {"values": [v for v, _ in outcomes], "probs": [exp(s) for _, s in outcomes]}


@builtin("$weightedSum", symbolic=True)
def weighted_sum(weights: list[Real], values: list[Value]) -> Value:
    if all(isinstance(v, Tensor) and v.shape == values[0].shape for v in values):
        return Tensor.of(sum(v.array * w for w, v in zip(weights, values, strict=True)))
    total: Real = 0.0
    for weight, value in zip(weights, values, strict=True):
        number = value if type(value) is float else _as_quantity(value)
        total += times(weight, number)
    return total


def _as_quantity(value: Value) -> Real:
    if isinstance(value, Symbolic) and not isinstance(value, Formula):
        return value.split(_as_quantity)
    number = to_number(value) if isinstance(value, bool | str | list | Formula) else None
    if number is None or number != number:
        hint = "pick a number out of each value: expectation(dist, x => x.field)"
        raise Error(f"expectation needs numbers, but one value is {describe(value)}", hint=hint)
    return number


class _Chose(Exception):
    pass


class _Deterministic(Handler):
    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        raise _Chose

    def factor(self, at: Address, score: Real) -> None:
        raise _Chose


@control("$project")
def project(at: Address, dist: Value = None, field: Value = None, pick: Value = None) -> Value:
    """A function of a sampled marginal, draw by draw, unless the function is random."""
    if not isinstance(require_distribution(dist, "marginalize"), SampledMarginal):
        return None
    run, draws = current(), dist.draws
    if run.symbolic:
        return None
    projected = draws.field(field) if isinstance(field, str) else None
    if projected is None:
        try:
            with run.inference(_Deterministic(run)):
                values = run.outliving(each(at, pick, draws.count, (draws.values,)))
        except _Chose:
            return None
        projected = Draws(values, None, draws.chains)
    projected.statistics, projected.divergent = draws.statistics, draws.divergent
    return SampledMarginal(projected)
