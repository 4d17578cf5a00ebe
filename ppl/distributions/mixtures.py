"""Distributions that pick one of several others."""

from collections.abc import Callable
from functools import cached_property, reduce
from math import inf
from typing import Annotated, Any

from ppl.distributions.base import Choose, Compound, Distribution, Outcomes, Scalar
from ppl.distributions.constraints import (
    REFUSED,
    Instance,
    Weights,
    entries_of,
)
from ppl.distributions.listed import Discrete
from ppl.distributions.ordered import Ordered
from ppl.distributions.supports import REALS, Integers, Support, interval
from ppl.errors import Error
from ppl.maths import functions as maths
from ppl.maths.functions import all_of, log_sum_exp
from ppl.maths.linear import total
from ppl.maths.special import Tails
from ppl.maths.symbolic import Real, Truth, Undecided
from ppl.runtime.algebra import elementwise
from ppl.runtime.keys import find_symbolic, key_of
from ppl.runtime.members import index
from ppl.runtime.rng import Primitives, Rng
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value

_COMPONENT = Instance("a distribution", Distribution)


class _Components(Instance):
    def accept(self, value: Value) -> Value:
        if super().accept(value) is REFUSED or REFUSED in map(_COMPONENT.accept, value):
            return REFUSED
        return value if all(dist.proper for dist in value) else REFUSED

    def holds(self, value: Value) -> Truth:
        return all_of([dist.valid() for dist in value])


class Mixture(Ordered, Compound):
    """A draw from one of `dists`, picked with probabilities in proportion to `ps`."""

    dists: Annotated[Any, _Components("an array of proper distributions", list)]
    ps: Weights
    requirement = (
        "one weight in ps for each of dists, one of them above zero, "
        "and dists that are all discrete or all continuous"
    )

    def consistent(self) -> Truth:
        weights, kinds = entries_of(self.ps), {dist.continuous for dist in self.dists}
        return len(weights) == len(self.dists) and len(kinds) == 1 and total(weights) > 0.0

    @property
    def continuous(self) -> bool:  # type: ignore[override]
        return self.dists[0].continuous

    @cached_property
    def _picker(self) -> Discrete:
        return Discrete.unchecked(self.ps)

    @cached_property
    def _log_weights(self) -> list[Real]:
        return [self._picker.log_density(float(i)) for i in range(len(self.dists))]

    def _blend(self, scores: list[Real]) -> Real:
        pairs = zip(self._log_weights, scores, strict=True)
        return log_sum_exp([weight + score for weight, score in pairs if weight != -inf])

    def assemble(self, choose: Choose) -> Value:
        """Every component is drawn, so that the choices are the same whichever is picked."""
        position = choose(self._picker)
        values = [choose(d) if isinstance(d, Scalar) else d.assemble(choose) for d in self.dists]
        return index(values, position)

    def sample(self, rng: Primitives) -> Value:
        if isinstance(rng, Rng) and Tensor(entries_of(self.ps)).known:
            return self.dists[int(self._picker.draw(rng))].sample(rng)
        return super().sample(rng)

    def score(self, value: Value) -> Real:
        return self._blend([dist.score(value) for dist in self.dists])

    log_density = score

    def log_likelihood(self, datum: Value) -> Real:
        """A datum of the wrong type is a mistake only if it is so for every component."""
        scores, refusals = [], []
        for dist in self.dists:
            try:
                scores.append(dist.log_likelihood(datum))
            except Error as refusal:
                scores.append(-inf)
                refusals.append(refusal)
        if len(refusals) == len(self.dists):
            raise refusals[0]
        return self._blend(scores)

    def outcomes(self) -> Outcomes | None:
        tables = [dist.outcomes() for dist in self.dists]
        if None in tables:
            return None
        values = [value for table in tables for value, _ in table]
        if (unknown := find_symbolic(values)) is not None:
            raise Undecided(unknown)
        distinct = {key_of(value): value for value in values}
        return [(value, self.score(value)) for value in distinct.values()]

    @property
    def has_tails(self) -> bool:
        return all(isinstance(dist, Ordered) and dist.has_tails for dist in self.dists)

    @property
    def is_mixed(self) -> bool:  # type: ignore[override]
        return any(isinstance(dist, Ordered) and dist.is_mixed for dist in self.dists)

    @property
    def support(self) -> Support:
        supports = [dist.support if self.has_tails else REALS for dist in self.dists]
        lows, highs = [each.low for each in supports], [each.high for each in supports]
        high = inf if inf in highs else reduce(maths.maximum, highs)
        low = -inf if -inf in lows else reduce(maths.minimum, lows)
        return interval(low, high) if self.continuous else Integers(high)

    def log_mass_at(self, x: Real) -> Real:
        return self._blend([dist.log_mass_at(x) for dist in self.dists])

    def inner_tails(self, x: Real) -> Tails:
        below, above = zip(*[dist.tails(x) for dist in self.dists], strict=True)
        return self._blend(list(below)), self._blend(list(above))

    def expected(self, function: Callable[[Distribution], Value]) -> Value:
        """The weighted sum of a number, or a tensor, for each component."""
        result: Value = 0.0
        for log_weight, dist in zip(self._log_weights, self.dists, strict=True):
            if log_weight != -inf:
                terms = result, maths.exp(log_weight), _as_operand(function(dist))
                result = elementwise(lambda sum_, weight, x: sum_ + weight * x, None, *terms)
        return result

    def mean(self) -> Value:
        return self.expected(lambda dist: dist.mean())

    def variance(self) -> Value:
        mean = self.mean()

        def about_mean(dist: Distribution) -> Value:
            terms = _as_operand(dist.variance()), _as_operand(dist.mean()), mean
            return elementwise(lambda v, own, mean: v + maths.square(own - mean), None, *terms)

        return self.expected(about_mean)


def _as_operand(moment: Value) -> Value:
    return Tensor(moment) if isinstance(moment, list) else moment
