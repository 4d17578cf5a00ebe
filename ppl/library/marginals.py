"""Asking a distribution about itself."""

from __future__ import annotations

from itertools import compress
from math import inf
from operator import mul
from typing import Any

from ppl.distributions.base import Distribution, Outcomes, no_finite_support
from ppl.distributions.draws import Draws
from ppl.distributions.listed import Listed
from ppl.distributions.marginal import SampledMarginal
from ppl.distributions.ordered import Ordered
from ppl.distributions.quadrature import points_and_weights
from ppl.errors import Error
from ppl.library.choices import not_a_distribution
from ppl.library.registry import builtin, control
from ppl.maths.functions import exp, times
from ppl.maths.symbolic import Formula, Real, Symbolic, Undecided
from ppl.runtime.algebra import with_numpy
from ppl.runtime.calls import each
from ppl.runtime.keys import find_symbolic
from ppl.runtime.printing import to_json_text
from ppl.runtime.run import Handler, current
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value, check_length, describe, mismatch, require_object, to_number
from ppl.source import Address

PROVIDES = """
    Distribution# MAP entropy Empirical dists
    $mean $variance $converges $table $asTable $weightedSum $project
"""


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
    peak = require_distribution(dist, "MAP").peak()
    value, best = peak or max(finite_outcomes(dist, "MAP"), key=lambda outcome: outcome[1])
    return {"val": value, "score": best}


@builtin("entropy", "Distribution#entropy", symbolic=True)
def entropy(dist: Value) -> Real:
    """The entropy, in nats, of a distribution with a finite support."""
    return 0.0 - sum([times(exp(s), s) for _, s in finite_outcomes(dist, "entropy")])


@builtin("Distribution#getDist")
def get_dist(dist: Value) -> Value:
    """An object from each value's JSON to {val, prob}."""
    outcomes = finite_outcomes(dist, "getDist")
    return {to_json_text(value): {"val": value, "prob": exp(score)} for value, score in outcomes}


@builtin("Distribution#print")
def as_text(dist: Distribution) -> str:
    """The text that `display` shows."""
    return str(dist)


@builtin("Distribution#toJSON", "$asTable")
def as_table(dist: Value) -> Value:
    """A finite support with its probabilities, as {probs, support}."""
    finite_outcomes(dist, "serialising a distribution")
    return dist.to_json()


@builtin("dists.isDist", symbolic=True)
def is_distribution(value: Value) -> Value:
    """Whether a value is a distribution."""
    if isinstance(value, Symbolic) and not isinstance(value, Formula):
        return value.split(is_distribution)
    return isinstance(value, Distribution)


@builtin("Empirical")
def empirical(options: Value) -> Value:
    """The marginal of your own sampler's draws: `Empirical({chains: [[value, ...], ...]})`."""
    chains = require_object(options, "Empirical").get("chains")
    if type(chains) is not list or not chains or any(type(c) is not list for c in chains):
        hint = "one chain of draws is written Empirical({chains: [draws]})"
        raise mismatch("Empirical", "chains to be an array of arrays of draws", chains, hint)
    lengths = sorted(set(map(len, chains)))
    if len(lengths) > 1 or lengths == [0]:
        found = " and ".join(map(str, lengths[:4]))
        raise Error(f"Empirical needs chains of one length, above 0, but got {found} draws")
    check_length(len(chains) * lengths[0])
    return SampledMarginal(Draws([draw for chain in chains for draw in chain], None, len(chains)))


def _numbers_drawn(dist: SampledMarginal) -> Any:
    """The column of draws, if each is a number or a boolean."""
    is_number = isinstance(dist.draws.at(0), float | bool)
    return dist.draws.columns.get("value") if is_number else None


@builtin("$variance", symbolic=True)
def variance(value: Value) -> Value:
    dist = require_distribution(value, "variance")
    if isinstance(dist, SampledMarginal) and (column := _numbers_drawn(dist)) is not None:
        return with_numpy(lambda np: column.var())
    return dist.variance()


@builtin("$mean", symbolic=True)
def quick_mean(value: Value) -> Value:
    """The mean, if it can be found without going through the support."""
    dist = require_distribution(value, "expectation")
    if isinstance(dist, SampledMarginal):
        column = _numbers_drawn(dist)
        return None if column is None else with_numpy(lambda np: column.mean())
    has_formula = type(dist).mean is not Distribution.mean
    return dist.mean() if has_formula or dist.outcomes() is None else None


@builtin("$table", symbolic=True)
def table(dist: Value, who: str) -> Value:
    """Kept with the distribution, since programs take many expectations under one."""
    found = vars(require_distribution(dist, who)).get("table")
    if found is None and isinstance(dist, Ordered) and dist.has_tails and dist.outcomes() is None:
        if (unknown := find_symbolic(dist.contents())) is not None:
            raise Undecided(unknown)
        grid = points_and_weights(dist)
        found = grid and {"values": grid[0], "probs": grid[1], "unbounded": True}
    if found is None:
        outcomes = [(v, s) for v, s in finite_outcomes(dist, who) if s != -inf]
        found = {"values": [v for v, _ in outcomes], "probs": [exp(s) for _, s in outcomes]}
    dist.table = found
    return found


@builtin("$converges")
def converges(weights: list[float], values: list[Value]) -> None:
    """An expectation by quadrature means nothing if its far tail still counts."""
    sizes = [
        abs(w * (v if type(v) is float else _as_quantity(v)))
        for w, v in zip(weights, values, strict=True)
    ]
    # A count's lower end may be where its mass is.
    ends = [size for size, w in ((sizes[0], weights[0]), (sizes[-1], weights[-1])) if w < 1e-14]
    if not sum(ends) <= 1e-9 * sum(sizes) < inf:
        raise Error("this expectation is infinite, or lies too far out in the tails to compute")


@builtin("$weightedSum", symbolic=True)
def weighted_sum(weights: list[Real], values: list[Value]) -> Value:
    if all(isinstance(v, Tensor) and v.shape == values[0].shape for v in values):
        columns = zip(*[value.entries for value in values], strict=True)
        return Tensor([weighted_sum(weights, list(column)) for column in columns], values[0].shape)
    if {*map(type, weights), *map(type, values)} <= {float, bool}:
        return sum(map(mul, filter(None, weights), compress(values, weights)), 0.0)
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
