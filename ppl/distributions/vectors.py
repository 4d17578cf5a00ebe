"""What distributions over tensors share, and the everyday one, the Dirichlet."""

from itertools import accumulate
from math import inf, prod
from typing import Annotated, Any

from ppl.distributions.base import Choose, Compound, Distribution, Scalar
from ppl.distributions.constraints import EXTENDED, POSITIVE, REFUSED, AsTensor, Positive
from ppl.distributions.continuous import Beta, log_gamma_draw
from ppl.distributions.listed import Delta
from ppl.errors import Error
from ppl.maths.functions import TINY, absolute, all_of, lgamma, log, times, to_unit, where
from ppl.maths.linear import total
from ppl.maths.saddle import dirichlet_kernel, unless_huge
from ppl.maths.symbolic import Opaque, Real, Truth
from ppl.runtime.algebra import softmax
from ppl.runtime.printing import inspect
from ppl.runtime.rng import Primitives, Rng
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value

_NUMBERS = AsTensor("a tensor of numbers", EXTENDED, vector=False)


class OverTensors(Compound):
    """A subclass gives `shape`, `assemble` and `log_density`. Arrays are scored as tensors."""

    @property
    def shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    def log_density(self, x: Tensor) -> Real:
        """For any numbers in the right shape."""
        raise NotImplementedError

    def margins(self) -> list[Distribution] | None:
        """The distribution of each entry, if those have names."""
        return None

    def pack(self, entries: list[Real]) -> Value:
        return Tensor(entries, self.shape)

    def _read(self, value: Value) -> Tensor | None:
        x: Value = _NUMBERS.accept(value) if isinstance(value, Tensor | list) else REFUSED
        return x if x is not REFUSED and same_shape(x.shape, self.shape) else None

    def score(self, value: Value) -> Real:
        if isinstance(value, Opaque):
            return value.split(self.score)
        x = self._read(value)
        return -inf if x is None else self.log_density(x)

    def log_likelihood(self, datum: Value) -> Real:
        if isinstance(datum, Opaque):
            return datum.split(self.log_likelihood)
        if (x := self._read(datum)) is None:
            shown = " ".join(inspect(datum).split())[:120]
            raise Error(
                f"an observation of this {self.name} must be {prod(self.shape)} numbers, "
                f"with dims {list(self.shape)}, but got {shown}"
            )
        return self.log_density(x)

    def mean(self) -> Value:
        margins = self.margins()
        return self.pack([margin.mean() for margin in margins]) if margins else super().mean()

    def variance(self) -> Value:
        margins = self.margins()
        return self.pack([each.variance() for each in margins]) if margins else super().variance()


def same_shape(a: tuple[int, ...], b: tuple[int, ...]) -> bool:
    """Whether two shapes are equal, if [n] counts as [n, 1]."""
    return a == b or (*a, 1) == b or a == (*b, 1)


def on_simplex(xs: list[Real]) -> Truth:
    return all_of([absolute(total(xs) - 1.0) < 1e-8, *[x >= 0.0 for x in xs]])


def suffix_totals(xs: list[Real]) -> list[Real]:
    """For each position, the sum from there to the end."""
    return list(accumulate(reversed(xs)))[::-1]


class LogitBeta(Scalar):
    """The logit of a Beta draw, from which both the draw and its complement follow exactly."""

    a: Positive
    b: Positive

    def _beta(self) -> Beta:
        return Beta.unchecked(self.a, self.b)

    def draw(self, rng: Primitives) -> Real:
        return self._beta().draw_coordinate(rng)

    def log_density(self, x: Real) -> Real:
        return self._beta().coordinate_density(x)

    def spread(self) -> tuple[Real, Real]:
        return self._beta().spread()


class Dirichlet(OverTensors):
    """A vector of probabilities, as known after `alpha[i]` sightings of each outcome."""

    alpha: Annotated[Any, AsTensor("a vector of numbers above 0", POSITIVE)]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.alpha.size, 1

    def assemble(self, choose: Choose) -> Tensor:
        """Break a stick: each entry takes a Beta share of what is left."""
        alpha, entries, left = self.alpha.entries, [], 1.0
        for a, rest in zip(alpha, suffix_totals(alpha[1:]), strict=False):
            share = choose(LogitBeta(a, rest))
            entries.append(left * to_unit(share))
            left = left * to_unit(-share)
        return Tensor([*entries, left])

    def sample(self, rng: Primitives) -> Value:
        alpha = self.alpha.entries
        if not isinstance(rng, Rng) or set(map(type, alpha)) != {float}:
            return super().sample(rng)
        shares = softmax(Tensor([log_gamma_draw(rng, a) for a in alpha]))
        return Tensor([share if share > TINY else TINY for share in shares.entries])

    def log_density(self, x: Tensor) -> Real:
        alpha, xs = self.alpha.entries, x.entries
        terms = [times(a - 1.0, log(x)) - lgamma(a) for a, x in zip(alpha, xs, strict=True)]

        def accurate() -> Real:
            logs = [log(share) for share in xs]
            return dirichlet_kernel(alpha, xs, logs) - total(logs)

        density = unless_huge(total(alpha), lgamma(total(alpha)) + total(terms), accurate)
        return where(on_simplex(xs), density, -inf)

    def margins(self) -> list[Distribution]:
        alpha = self.alpha.entries
        if len(alpha) == 1:
            return [Delta(1.0)]
        before, after = accumulate(alpha[:-1], initial=0.0), [*suffix_totals(alpha[1:]), 0.0]
        return [Beta.unchecked(a, b + c) for a, b, c in zip(alpha, before, after, strict=True)]
