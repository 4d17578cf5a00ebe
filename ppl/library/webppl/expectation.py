"""What the prelude's `expectation`, `variance` and `marginalize` are built from, and `kl`."""

from __future__ import annotations

from functools import reduce
from itertools import compress
from math import inf
from operator import add, mul
from typing import NoReturn

from ppl.distributions.base import Distribution
from ppl.distributions.draws import Draws
from ppl.distributions.marginal import Marginal, SampledMarginal
from ppl.distributions.ordered import Ordered
from ppl.distributions.quadrature import points_and_weights
from ppl.errors import Error
from ppl.library.arguments import NUMERIC, in_each_case, is_random, known
from ppl.library.registry import builtin, control
from ppl.library.webppl.marginals import finite_outcomes, require_distribution
from ppl.maths import Real
from ppl.maths.functions import exp, square, times
from ppl.runtime import algebra
from ppl.runtime.calls import each
from ppl.runtime.engine import ON_MACHINE
from ppl.runtime.handlers import Handler
from ppl.runtime.run import current
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value, describe, to_number
from ppl.source import Address


def _numbers_drawn(dist: Distribution) -> Tensor | None:
    """The draws of a sampler, if each is a number or a boolean."""
    if not isinstance(dist, SampledMarginal) or not isinstance(dist.draws.at(0), float | bool):
        return None
    if ON_MACHINE and type(dist.draws) is Draws:
        numbers = [float(x) for x in dist.draws.values if isinstance(x, float | bool)]
        return Tensor(numbers) if len(numbers) == dist.draws.count else None
    column = dist.draws.columns.get("value")
    return None if column is None else Tensor.of(column.astype(float, copy=False))


def _average(numbers: Tensor) -> Real:
    return algebra.total(numbers) / numbers.size


@builtin("$variance")
def variance(value: Value) -> Value:
    dist = require_distribution(value, "variance")
    if (numbers := _numbers_drawn(dist)) is None:
        return dist.variance()
    squares = algebra.elementwise(
        lambda x, mean: square(x - mean),
        lambda np, x, mean: (x - mean) ** 2,
        numbers,
        _average(numbers),
    )
    return _average(squares)


@builtin("$mean")
def quick_mean(value: Value) -> Value:
    """The mean, if it can be found without going through the support."""
    dist = require_distribution(value, "expectation")
    if isinstance(dist, Marginal):
        numbers = _numbers_drawn(dist)
        return None if numbers is None else _average(numbers)
    return dist.mean() if dist.has_mean_formula or dist.outcomes() is None else None


@builtin("$table")
def table(dist: Value, who: str) -> dict[str, Value]:
    """Kept with the distribution, since programs take many expectations under one."""
    found = require_distribution(dist, who).table
    if found is None and isinstance(dist, Ordered) and dist.has_tails and dist.outcomes() is None:
        grid = points_and_weights(known(dist))
        found = grid and {"values": grid[0], "probs": grid[1], "unbounded": True}
    if found is None:
        outcomes = [(v, s) for v, s in finite_outcomes(dist, who) if s != -inf]
        found = {"values": [v for v, _ in outcomes], "probs": [exp(s) for _, s in outcomes]}
    dist.table = found
    return found


@builtin("$converges")
def converges(weights: list[float], values: list[Value]) -> None:
    """Refuse an expectation by quadrature if the outermost terms still affect the sum."""
    sizes = [
        abs(w * (v if type(v) is float else _as_quantity(v)))
        for w, v in zip(weights, values, strict=True)
    ]
    # The first or last point counts as a tail only if its weight is tiny, since a distribution of
    # counts may have most of its mass at 0.
    ends = [size for size, w in ((sizes[0], weights[0]), (sizes[-1], weights[-1])) if w < 1e-14]
    if not sum(ends) <= 1e-9 * sum(sizes) < inf:
        raise Error("this expectation is infinite, or lies too far out in the tails to compute")


@builtin("$weightedSum")
def weighted_sum(weights: list[Real], values: list[Value]) -> Value:
    if all(isinstance(v, Tensor) and v.shape == values[0].shape for v in values):
        columns = zip(*[value.entries for value in values], strict=True)
        return Tensor([weighted_sum(weights, list(column)) for column in columns], values[0].shape)
    if not ON_MACHINE and {*map(type, weights), *map(type, values)} <= {float, bool}:
        # Python's own `sum` rounds differently from one version to the next.
        return reduce(add, map(mul, filter(None, weights), compress(values, weights)), 0.0)
    total: Real = 0.0
    for weight, value in zip(weights, values, strict=True):
        number = value if type(value) is float else _as_quantity(value)
        total += times(weight, number)
    return total


@builtin("kl")
def kl(p: Value, q: Value) -> Real:
    """The Kullback-Leibler divergence, in nats: the mean under `p` of `p.score(x) - q.score(x)`.

    It is Infinity if `q` rules out a value that `p` allows. Without a finite support, it is found
    by quadrature.
    """
    first, second = require_distribution(p, "kl"), require_distribution(q, "kl")
    if first.continuous != second.continuous:
        raise Error(
            "kl needs two distributions of one kind, but one is continuous and the other is not",
            hint="the result of a sampler counts as discrete",
        )
    found = table(first, "kl")
    gaps = [first.score(value) - second.score(value) for value in found["values"]]
    divergence = weighted_sum(found["probs"], gaps)
    if found.get("unbounded") and type(divergence) is float and divergence < inf:
        converges(found["probs"], gaps)
    return divergence


def _as_quantity(value: Value) -> Real:
    if isinstance(value, NUMERIC):
        return to_number(value)
    if is_random(value):
        return in_each_case(value, _as_quantity)
    number = to_number(value) if isinstance(value, str | list) else None
    if number is None or number != number:
        hint = "pick a number out of each value: expectation(dist, x => x.field)"
        raise Error(f"expectation needs numbers, but one value is {describe(value)}", hint=hint)
    return number


class _Chose(Exception):
    pass


class _Deterministic(Handler):
    def sample(self, at: Address, dist: Distribution, options: Value) -> NoReturn:
        raise _Chose

    def factor(self, at: Address, score: Real) -> None:
        raise _Chose


@control("$project")
def project(
    at: Address, dist: Value = None, field: Value = None, pick: Value = None
) -> SampledMarginal | None:
    """A function of a sampled marginal, draw by draw, unless the function is random."""
    if not isinstance(require_distribution(dist, "marginalize"), SampledMarginal):
        return None
    run, draws = current(), dist.draws
    projected = draws.field(field) if isinstance(field, str) else None
    if projected is None:
        try:
            with run.inference(_Deterministic(run)):
                values = run.execution.outliving(each(at, pick, draws.count, (draws.values,)))
        except _Chose:
            return None
        projected = Draws(values, None, draws.chains)
    projected.statistics, projected.divergent = draws.statistics, draws.divergent
    return SampledMarginal(projected)
