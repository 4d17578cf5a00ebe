"""What a model observed, and what a posterior's draws make of it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ppl.runtime.values import Value
from ppl.source import Address

if TYPE_CHECKING:
    import numpy as np


class Observations:
    """What `observe` saw, in order. A subclass may work out its tables only when they are read.

    Each table has a row for each draw, and a column for each observation. The draws are evenly
    spaced within each of `chains` chains, and come chain after chain.
    """

    # Whether the model also weighs its executions by `factor`, through which data may enter.
    has_factors = False

    def __init__(
        self,
        values: list[Value],
        places: list[Address],
        log_likelihood: np.ndarray,
        replicas: np.ndarray,
        chains: int,
        has_factors: bool = False,
    ) -> None:
        self.values = values
        self.places = places
        self.log_likelihood = log_likelihood
        # A fresh draw in place of each observation: floats for numbers and booleans, else objects.
        self.replicas = replicas
        self.chains = chains
        self.has_factors = has_factors

    def log_likelihood_of(self, part: slice) -> np.ndarray:
        """A row for each of some observations, with a column for each draw."""
        return self.log_likelihood[:, part].T
