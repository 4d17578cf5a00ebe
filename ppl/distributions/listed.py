"""Distributions given by a list of weights."""

from collections.abc import Hashable, Sequence
from itertools import accumulate
from math import inf
from typing import Annotated, Any

from ppl.distributions.base import Choose, Compound, Counting, Outcomes
from ppl.distributions.constraints import (
    WEIGHTS,
    Anything,
    Instance,
    Omissible,
    Weights,
    entries_of,
)
from ppl.distributions.ordered import Ordered
from ppl.distributions.supports import Integers
from ppl.maths.functions import log, log_add_exp, log_sum_exp, where
from ppl.maths.symbolic import Opaque, Real, Truth
from ppl.maths.tables import lookup, search
from ppl.runtime.handlers import GiveUp
from ppl.runtime.keys import find_symbolic, key_of, same_value
from ppl.runtime.members import index
from ppl.runtime.rng import Primitives
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value

_STRINGS = frozenset([str])


class Positions(Counting):
    """A position in a list, chosen by weight."""

    can_drift = False
    ps: Any = None
    _cumulative: list[Real] | None = None

    def weights(self) -> Sequence[Real]:
        return entries_of(self.ps)

    def cumulative(self) -> list[Real]:
        if self._cumulative is None:
            # Many choices share one vector of weights, and so can share its sums.
            shared = isinstance(self.ps, Tensor)
            self._cumulative = self.ps.running_totals() if shared else [*accumulate(self.weights())]
        return self._cumulative

    @property
    def support(self) -> Integers:
        return Integers(len(self.weights()) - 1.0)

    def draw(self, rng: Primitives) -> Real:
        cumulative = self._cumulative or self.cumulative()
        return search(cumulative, rng.uniform() * cumulative[-1])

    def log_density(self, x: Real) -> Real:
        weights, total = self.weights(), (self._cumulative or self.cumulative())[-1]
        return log((weights[int(x)] if type(x) is float else lookup(weights, x)) / total)

    def checked_density(self, x: Real) -> Real:
        if type(x) is not float:
            return super().checked_density(x)
        inside = x.is_integer() and 0 <= x < len(self._cumulative or self.weights())
        return self.log_density(x) if inside else -inf

    draw_coordinate = draw
    coordinate_density = checked_density  # type: ignore[assignment]


class Discrete(Ordered, Positions):
    """One of 0, 1, ..., with probabilities in proportion to `ps`."""

    ps: Weights
    requirement = "a weight above zero"

    def consistent(self) -> Truth:
        return self.cumulative()[-1] > 0.0

    mean = Positions.mean
    variance = Positions.variance


class Listed(Positions):
    """One of a list of values, among which equal ones count as one."""

    _places: dict[Hashable, list[int]] | None = None

    def values(self) -> list[Value]:
        raise NotImplementedError

    def sample(self, rng: Primitives) -> Value:
        return self.value_at(self.draw(rng))

    def value_at(self, coordinate: Real) -> Value:
        values = self.values()
        return values[int(coordinate)] if type(coordinate) is float else index(values, coordinate)

    def coordinate_of(self, value: Value) -> Real:
        return float(self.places()[key_of(value)][0])

    def places(self) -> dict[Hashable, list[int]]:
        """Where each distinct value is in the list. Empty if the values are symbolic."""
        if self._places is None:
            self._places = {}
            if find_symbolic(self.values()) is None:
                for place, value in enumerate(self.values()):
                    self._places.setdefault(key_of(value), []).append(place)
        return self._places

    def require_known_support(self) -> None:
        """While tracing, make sure that `outcomes` is the support in every execution."""
        if not self.places():
            raise GiveUp("it asks for the support of a distribution over random values")

    def _score_of(self, places: Sequence[int]) -> Real:
        if len(places) == 1:
            return self.log_density(float(places[0]))
        return log_sum_exp([self.log_density(float(place)) for place in places])

    def score(self, value: Value) -> Real:
        values = self.values()
        if type(value) is str and len(values) < 20 and _STRINGS.issuperset(map(type, values)):
            found = values.count(value)
            if found < 2:
                return self.log_density(float(values.index(value))) if found else -inf
        places = self.places()
        if places and (type(value) is str or find_symbolic((value,)) is None):
            return self._score_of(places.get(key_of(value), ()))
        if places and isinstance(value, Opaque):
            return value.split(self.score)
        total: Real = -inf
        for place, candidate in enumerate(self.values()):
            if (same := same_value(candidate, value)) is not False:
                share = where(same, self.log_density(float(place)), -inf)
                total = share if total == -inf else log_add_exp(total, share)
        return total

    def log_likelihood(self, datum: Value) -> Real:
        return self.score(datum)

    def list_outcomes(self) -> Outcomes:
        values = self.values()
        groups = self.places().values() or [[place] for place in range(len(values))]
        return integers_first([(values[group[0]], self._score_of(group)) for group in groups])


def integers_first(outcomes: Outcomes) -> Outcomes:
    """WebPPL keeps values as an object's keys, which puts whole numbers first, ascending."""
    if not any(type(value) is float for value, _ in outcomes):
        return outcomes

    def rank(outcome: tuple[Value, Real]) -> float:
        value = outcome[0]
        return value if type(value) is float and 0 <= value < 2**32 and value.is_integer() else inf

    return sorted(outcomes, key=rank)


class Categorical(Listed):
    """One of `vs`, with probabilities in proportion to `ps`, or equal if `ps` is left out."""

    ps: Annotated[Any, Omissible(WEIGHTS)]
    vs: Annotated[Any, Instance("an array", list)]
    requirement = "one weight in ps for each value in vs, and one of them above zero"

    def consistent(self) -> Truth:
        if self.ps is None:
            self.ps = [1.0] * len(self.vs)
        return len(self.weights()) == len(self.vs) > 0 and self.cumulative()[-1] > 0.0

    def values(self) -> list[Value]:
        return self.vs


class Delta(Compound):
    """Always `v`."""

    v: Anything
    continuous = False

    def assemble(self, choose: Choose) -> Value:
        return self.v

    def score(self, value: Value) -> Real:
        return where(same_value(self.v, value), 0.0, -inf)

    def outcomes(self) -> Outcomes:
        return [(self.v, 0.0)]
