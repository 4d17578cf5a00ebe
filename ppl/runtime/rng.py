"""The random primitives that every distribution draws with."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Protocol, final

from ppl.maths.symbolic import Real
from ppl.runtime.engine import stays_in_python

if TYPE_CHECKING:
    import numpy as np

# numpy's counting samplers return 64-bit integers.
MAX_COUNT = 1e18


class Primitives(Protocol):
    """Rng gives floats; the graph has a twin that gives symbolic draws."""

    @property
    def uniform(self) -> Callable[[], Real]: ...
    @property
    def normal(self) -> Callable[[], Real]: ...
    @property
    def exponential(self) -> Callable[[], Real]: ...
    def gamma(self, shape: Real) -> Real: ...
    def poisson(self, mean: Real) -> Real: ...
    def binomial(self, trials: Real, p: Real) -> Real: ...


@final
class Rng:
    """A seeded stream. Native code calls the same samplers of numpy's, so it draws alike."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    @cached_property
    def generator(self) -> np.random.Generator:
        import numpy as np

        return np.random.default_rng(self.seed)

    @cached_property
    @stays_in_python
    def address(self) -> int:
        """Where native code finds the stream, which must be Python's own and not a copy."""
        return self.generator.bit_generator.ctypes.bit_generator.value

    @property
    def used(self) -> bool:
        return "generator" in vars(self)

    def bookmark(self) -> Callable[[], None]:
        """A function that winds the stream back to where it is now."""
        state = self.generator.bit_generator.state if self.used else None

        def rewind() -> None:
            if self.used:
                self.generator.bit_generator.state = (
                    state or Rng(self.seed).generator.bit_generator.state
                )

        return rewind

    def spawn(self) -> int:
        """A seed for an independent stream."""
        return int(self.generator.integers(2**63))

    def uniform(self) -> float:
        return self.generator.random()

    def normal(self) -> float:
        return self.generator.standard_normal()

    def exponential(self) -> float:
        return self.generator.standard_exponential()

    def gamma(self, shape: float) -> float:
        return self.generator.standard_gamma(shape)

    def poisson(self, mean: float) -> float:
        return float(self.generator.poisson(mean))

    def binomial(self, trials: float, p: float) -> float:
        return float(self.generator.binomial(int(trials), p))
