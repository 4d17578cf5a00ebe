"""Runs a distribution's own definition on many sets of parameters at once, in numpy."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count

import numpy as np

from ppl.distributions.base import Compound, Distribution, Scalar
from ppl.distributions.truncated import Truncated
from ppl.errors import Error
from ppl.maths.functions import all_of
from ppl.maths.special import FROM_SCIPY
from ppl.maths.symbolic import Formula, Op, Real, Truth

Shape = tuple[int, ...]

_IN_NUMPY: dict[str, Callable[..., np.ndarray]] = {
    "negate": np.negative,
    "at_most": np.less_equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "select": np.where,
}
_IN_SCIPY = {"lgamma": "gammaln", "erfc": "erfc"}
# For up to this many numbers, a Python loop takes less time than importing scipy.
_FEW = 1_000
_REDRAWS = 20
_MOST_COUNTED = 10_000


class Batch(Formula):
    """An array that stands for a number, as a node of a graph does."""

    __slots__ = ("array", "boolean")

    def __init__(self, array: np.ndarray) -> None:
        self.array = array
        self.boolean = array.dtype == bool

    def apply(self, op: Op, args: tuple[Real, ...]) -> Real:
        if op.compound:
            return op.evaluate(*args)
        arrays = list(map(array_of, args))
        function = _in_numpy(op) or _special(op, np.broadcast(*arrays).size > _FEW)
        result = function(*arrays)
        # If a test is the same for the whole batch, give a plain bool, so that the distribution
        # computes only one side of its branch.
        if op.boolean and (result.all() or not result.any()):
            return bool(result.flat[0])
        return Batch(result)


def _in_numpy(op: Op) -> Callable[..., np.ndarray] | None:
    same_name = vars(np).get(op.name)
    return same_name if isinstance(same_name, np.ufunc) else _IN_NUMPY.get(op.name)


def _special(op: Op, is_large: bool) -> Callable[..., np.ndarray]:
    if is_large and (op.name in _IN_SCIPY or op.name in FROM_SCIPY):
        import scipy.special

        return getattr(scipy.special, _IN_SCIPY.get(op.name, op.name))
    return np.vectorize(op.evaluate, otypes=[bool if op.boolean else float])


def array_of(value: Real) -> np.ndarray:
    return value.array if isinstance(value, Batch) else value


def filled(value: Real, shape: Shape) -> np.ndarray:
    """A result at full size, though it may not have varied along every axis."""
    return np.broadcast_to(array_of(value), shape).astype(float, copy=False)


def is_valid(dist: Distribution) -> Truth:
    inner = [is_valid(part) for part in dist.contents() if isinstance(part, Distribution)]
    return all_of([dist.valid(), *inner])


class _Primitives:
    def __init__(self, rng: np.random.Generator, shape: Shape) -> None:
        self.rng, self.shape = rng, shape
        self.uniform = lambda: Batch(rng.random(shape))
        self.normal = lambda: Batch(rng.standard_normal(shape))
        self.exponential = lambda: Batch(rng.standard_exponential(shape))

    def gamma(self, shape: Batch | float) -> Batch:
        return Batch(self.rng.standard_gamma(array_of(shape), self.shape))

    def poisson(self, mean: Batch | float) -> Batch:
        return Batch(self.rng.poisson(array_of(mean), self.shape).astype(float))

    def binomial(self, trials: Batch | float, p: Batch | float) -> Batch:
        whole = np.asarray(array_of(trials), np.int64)
        return Batch(self.rng.binomial(whole, array_of(p), self.shape).astype(float))


def draws(
    dist: Distribution, rng: np.random.Generator, shape: Shape, tries: int = _REDRAWS
) -> np.ndarray:
    """One draw for each set of parameters. A Categorical gives positions."""
    if isinstance(dist, Compound):
        return filled(dist.assemble(lambda part: Batch(draws(part, rng, shape))), shape)
    assert isinstance(dist, Scalar)
    if not (isinstance(dist, Truncated) and tries):
        return filled(dist.draw(_Primitives(rng, shape)), shape)
    # Drawing again where a draw falls outside is far quicker than inverting the tails.
    found = draws(dist.dist, rng, shape).copy()
    low, high = map(array_of, dist.range)
    if (outside := (found < low) | (found > high)).any():
        found[outside] = draws(_where(dist, outside), rng, (int(outside.sum()),), tries - 1)
    return found


def _where(part: Real, chosen: np.ndarray) -> Real:
    """A distribution, or one of its parameters, for only some entries of the batch."""
    if isinstance(part, Distribution):
        return type(part)(*[_where(each, chosen) for each in part.contents()])
    return Batch(filled(part, chosen.shape)[chosen]) if isinstance(part, Batch) else part


def mean(dist: Distribution) -> Real:
    if not isinstance(dist, Truncated):
        return dist.mean()
    if dist.continuous:
        return dist.quadrature(lambda x: x, step=0.25, reach=3.25)
    total, left = np.zeros(()), np.ones(())
    least = float(np.min(array_of(dist.range[0])))
    for k in count(least):
        if left.max() < 1e-9 or k > np.max(array_of(dist.range[1])):
            break
        if k > least + _MOST_COUNTED:
            raise Error(
                f"the mean of a truncated count is summed over at most {_MOST_COUNTED:,} values"
            )
        chance = np.exp(array_of(dist.checked_density(k)))
        total, left = total + k * chance, left - chance
    return Batch(total)
