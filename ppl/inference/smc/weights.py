"""The weights of a population of particles on the graph."""

from __future__ import annotations

import numpy as np

from ppl.inference.smc.population import UNEVEN, UNEVEN_IF_MOVING


class Weights:
    def __init__(self, count: int, generator: np.random.Generator) -> None:
        self.generator = generator
        # Logs, kept so that the weights sum to 1.
        self.logs = np.full(count, -np.log(count))
        self.log_evidence = 0.0

    def multiply(self, log_factors: np.ndarray) -> bool:
        """Returns whether any particle is still possible."""
        logs = self.logs + log_factors
        if not (top := logs.max()) > -np.inf:
            return False
        total = top + np.log(np.exp(logs - top).sum())
        self.logs, self.log_evidence = logs - total, self.log_evidence + float(total)
        return True

    @property
    def effective(self) -> float:
        return float(1 / np.exp(2 * self.logs).sum())

    @property
    def uneven(self) -> bool:
        """The usual test for resampling."""
        return self.effective < UNEVEN * len(self.logs)

    @property
    def wants_moving(self) -> bool:
        return self.effective < UNEVEN_IF_MOVING * len(self.logs)

    def resample(self) -> np.ndarray:
        """Systematic resampling: the parent of each particle of a new, equally weighted set."""
        count = len(self.logs)
        parents = self.pick((self.generator.random() + np.arange(count)) / count)
        self.logs = np.full(count, -np.log(count))
        return parents

    def pick(self, shares: np.ndarray) -> np.ndarray:
        cumulative = np.cumsum(np.exp(self.logs))
        # Rounding must not carry a share past the last particle.
        return np.searchsorted(cumulative, shares * cumulative[-1] * (1 - 1e-15), side="right")
