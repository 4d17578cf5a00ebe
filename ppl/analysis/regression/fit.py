"""A fitted regression."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from ppl.analysis.regression.families import BINARY
from ppl.analysis.regression.model import Regression
from ppl.analysis.regression.prediction import Prediction
from ppl.analysis.regression.table import Table
from ppl.analysis.regression.variables import literal
from ppl.analysis.summary import Summary, quantities
from ppl.distributions.draws import Draws, evenly
from ppl.distributions.marginal import SampledMarginal
from ppl.distributions.observations import Observations
from ppl.errors import Error
from ppl.runtime.printing import harmless
from ppl.runtime.run import current
from ppl.runtime.values import Function, Value

MAX_REPLICATED = 200_000_000


class Fit(SampledMarginal):
    """A regression's posterior. It predicts from its draws and data alone, so it can be stored."""

    def __init__(self, draws: Draws, regression: Regression, settings: dict[str, Value]) -> None:
        super().__init__(draws)
        self.regression = regression
        # The options that went to `Infer`.
        self.settings = settings

    @property
    def source(self) -> str:
        return self.regression.source

    @cached_property
    def model(self) -> Function:
        return self.regression.model()

    @property
    def observations(self) -> Callable[[int], Observations]:  # type: ignore[override]
        return partial(RowObservations, self)

    def field(self, name: str) -> Value:
        return getattr(self, name) if name in ("source", "model") else super().field(name)

    def describe(self) -> str:
        return "a fitted regression"

    def __str__(self) -> str:
        """As in brms, the table leaves out the effects of single groups, and a smooth's wiggles."""
        found, response = quantities(self, "regress"), self.regression.response
        shown = [name for name in found if not name.startswith(("r_", "s_"))]
        table = str(Summary({name: found[name].row() for name in shown}))
        if response.family.outcome is not BINARY or response.levels == [0, 1]:
            return table
        return harmless(
            f"{response.variable} is 1 where it is {literal(response.levels[1])}\n{table}"
        )

    def prediction(
        self, rows: list[Value] | None, most: int | None = None, groups: bool = True
    ) -> Prediction:
        """For some rows, or the fit's own. It uses at most so many draws, evenly spread."""
        draws, fitted = self.draws, self.regression.table
        length = draws.count // draws.chains
        within = evenly(length, max(1, (most or draws.count) // draws.chains))
        picked = np.add.outer(np.arange(draws.chains) * length, within).ravel()

        def lookup(names: list[str]) -> np.ndarray:
            found = [draws.columns[name][picked] for name in names]
            return np.array(found, float).reshape(len(names), len(picked))

        table = fitted if rows is None else Table(rows, fitted=fitted)
        return Prediction(self.regression, table, lookup, groups)


class RowObservations(Observations):
    """One observation for each row. Replicas ignore censoring and weights, as in brms."""

    def __init__(self, fit: Fit, limit: int) -> None:
        self.response = fit.regression.response
        self.prediction = fit.prediction(None, limit)
        self.values = self.response.observed()
        self.places = [None] * len(self.values)
        self.chains = fit.draws.chains

    def log_likelihood_of(self, part: slice) -> np.ndarray:
        return self.prediction.log_likelihoods(np.arange(*part.indices(len(self.values))))

    @cached_property
    def log_likelihood(self) -> np.ndarray:  # type: ignore[override]
        return self.log_likelihood_of(slice(None)).T

    @cached_property
    def replicas(self) -> np.ndarray:  # type: ignore[override]
        if (size := self.prediction.count * self.prediction.width) > MAX_REPLICATED:
            message = f"these replicas have {size:,} values, and the limit is {MAX_REPLICATED:,}"
            raise Error(message, hint="ask for fewer, with the option samples")
        if censored := np.count_nonzero(self.response.censoring):
            current().warn(
                f"{censored:,} of the {len(self.values):,} responses are censored, but their "
                "replicas are not, so the two will differ even if the model is right"
            )
        return self.prediction.responses(current().rng.generator).T
