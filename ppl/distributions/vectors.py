"""Distributions over vectors."""

from math import inf
from typing import Annotated, Any

from ppl.distributions.base import Choose, Compound
from ppl.distributions.constraints import POSITIVE, Entries, all_of, entries_of
from ppl.distributions.continuous import Beta
from ppl.maths.functions import absolute, lgamma, log, times, to_unit, where
from ppl.maths.symbolic import Real
from ppl.runtime.rng import Primitives
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value


class _LogitBeta(Beta):
    """The logit of a Beta draw, from which both the draw and its complement follow exactly."""

    def sample(self, rng: Primitives) -> Real:
        return self.draw_coordinate(rng)

    def value_at(self, coordinate: Real) -> Real:
        return coordinate


class Dirichlet(Compound):
    """A vector of probabilities, as known after `alpha[i]` sightings of each outcome."""

    alpha: Annotated[Any, Entries("a vector of numbers above 0", POSITIVE)]

    def assemble(self, choose: Choose) -> Tensor:
        """Break a stick: each entry takes a Beta share of what is left."""
        alpha = entries_of(self.alpha)
        later = [alpha[-1]]
        for a in alpha[-2:0:-1]:
            later.append(later[-1] + a)
        entries, left = [], 1.0
        for a, rest in zip(alpha[:-1], reversed(later), strict=False):
            share = choose(_LogitBeta(a, rest))
            entries.append(left * to_unit(share))
            left = left * to_unit(-share)
        return Tensor([*entries, left])

    def score(self, value: Value) -> Real:
        alpha = entries_of(self.alpha)
        if not isinstance(value, Tensor | list) or len(xs := entries_of(value)) != len(alpha):
            return -inf
        on_simplex = all_of([absolute(sum(xs) - 1.0) < 1e-8, *[x >= 0.0 for x in xs]])
        terms = [times(a - 1.0, log(x)) - lgamma(a) for a, x in zip(alpha, xs, strict=True)]
        return where(on_simplex, lgamma(sum(alpha)) + sum(terms), -inf)

    def mean(self) -> Tensor:
        total = sum(entries_of(self.alpha))
        return Tensor([a / total for a in entries_of(self.alpha)])
