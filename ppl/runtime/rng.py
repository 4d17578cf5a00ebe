"""The random primitives that every distribution draws with."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Protocol

from ppl.maths.symbolic import Real

if TYPE_CHECKING:
    import numpy as np

# numpy's counting samplers return 64-bit integers.
MAX_COUNT = 1e18


class Primitives(Protocol):
    """Rng gives floats; the native tier has a twin that gives symbolic draws."""

    @property
    def uniform(self) -> Callable[[], Real]: ...
    @property
    def normal(self) -> Callable[[], Real]: ...
    @property
    def exponential(self) -> Callable[[], Real]: ...
    def gamma(self, shape: Real) -> Real: ...
    def poisson(self, mean: Real) -> Real: ...
    def binomial(self, trials: Real, p: Real) -> Real: ...


class Rng:
    """A seeded stream. Draws come in blocks, since one call into numpy costs as much as fifty."""

    concrete = True

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.uniform = self._stream("random")
        self.normal = self._stream("standard_normal")
        self.exponential = self._stream("standard_exponential")

    @cached_property
    def generator(self) -> np.random.Generator:
        import numpy as np

        return np.random.default_rng(self.seed)

    @property
    def used(self) -> bool:
        return "generator" in vars(self)

    def spawn(self) -> int:
        """A seed for an independent stream."""
        return int(self.generator.integers(2**63))

    def gamma(self, shape: float) -> float:
        return self.generator.standard_gamma(shape)

    def poisson(self, mean: float) -> float:
        return float(self.generator.poisson(mean))

    def binomial(self, trials: float, p: float) -> float:
        return float(self.generator.binomial(int(trials), p))

    def _stream(self, method: str) -> Callable[[], float]:
        def blocks() -> Iterator[list[float]]:
            while True:
                yield getattr(self.generator, method)(1024).tolist()

        return chain.from_iterable(blocks()).__next__
