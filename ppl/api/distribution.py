"""A distribution, seen from Python."""

from __future__ import annotations

import os
from collections.abc import Hashable
from functools import cached_property
from importlib import import_module
from math import inf
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from ppl.api.arrays import average, flattened, from_columns, from_values, variables
from ppl.api.data import to_value
from ppl.api.handle import Handle
from ppl.distributions import base
from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.errors import Error
from ppl.frontend.showing import echo
from ppl.maths.functions import exp, log_add_exp
from ppl.runtime.keys import key_of
from ppl.runtime.members import member
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value

if TYPE_CHECKING:
    import pandas as pd


class Distribution(Handle):
    """A marginal that `Infer` returned, or a distribution such as `Gaussian({...})`."""

    _value: base.Distribution

    def support(self) -> Any:
        """A list of the possible values, or {'lower', 'upper'} for a continuous distribution."""
        return self._origin.call("Distribution#support", self)

    def prob(self, value: object) -> float:
        """The probability of a value, or its density under a continuous distribution."""
        return float(exp(self.score(value)))

    def score(self, value: object) -> float:
        """The log of `prob`."""
        with self._origin.active():
            if self._value.continuous and isinstance(value, np.ndarray) and value.ndim:
                entries = value.reshape(len(value), 1) if value.ndim == 1 else value
                return float(self._value.score(Tensor.of(entries.astype(float))))
            wanted = to_value(value, "the value")
            if isinstance(wanted, float | bool | str):
                return float(self._value.score(wanted))
            score = self._scores_as_seen.get(key_of(wanted))
            return float(self._value.score(wanted) if score is None else score)

    def mean(self) -> Any:
        """The expectation, shaped like a value. Fields that are not numbers are left out."""
        with self._origin.active():
            if isinstance(self._value, SampledMarginal):
                mean = average(self.draws, None)
            elif self._value.outcomes() is None:
                mean = self._origin.to_python(self._value.mean())
            else:
                mean = average(*self._table)
        if mean is None:
            raise Error("mean needs numbers, or arrays or objects that all have one shape")
        return mean

    def summary(self) -> dict[str, dict[str, float]]:
        """For each number in the value, its mean, quantiles, ESS and R-hat."""
        return self._origin.call("summary", self)

    @property
    def diagnostics(self) -> dict[str, Any]:
        """A sampler's figures, such as `acceptance`, `divergences`, `rhat` and `ess`."""
        self._draws("diagnostics")
        with self._origin.active():
            return self._origin.to_python(member(self._value, "diagnostics"))

    @cached_property
    def draws(self) -> np.ndarray:
        """The draws, chain after chain. Objects give a structured array, as in `draws['mu']`."""
        draws = self._draws("draws")
        with self._origin.active():
            first = self._origin.to_python(draws.at(0))
            if isinstance(first, float | bool) and "value" in draws.columns:
                return draws.columns["value"].copy()
            # Native code leaves columns, from which it would be slow to build every value.
            quick = None if "values" in vars(draws) else from_columns(first, draws.columns)
            return from_values(self._origin.to_python(draws.values)) if quick is None else quick

    def to_pandas(self) -> pd.DataFrame:
        """A data frame with a row for each draw, or for each value of an exact distribution.

        Draws are indexed by chain and draw. Exact values have their probability in `prob`.
        """
        pandas = optional("pandas")
        if isinstance(self._value, SampledMarginal):
            ranges = map(range, self._chains_by_draws())
            index = pandas.MultiIndex.from_product([*ranges], names=["chain", "draw"])
            return pandas.DataFrame(dict(flattened(self.draws)), index=index)
        values, probabilities = self._table
        columns, name = dict(flattened(values)), "prob"
        while name in columns:
            name += "_"
        return pandas.DataFrame({**columns, name: probabilities})

    def to_arviz(self) -> Any:
        """The draws, the sampler's statistics and the observations, as ArviZ's groups."""
        self._draws("to_arviz")
        optional("arviz")
        from ppl.api.to_arviz import convert

        arrays = {name: part for name, part in variables(self.draws) if part.dtype != object}
        if not arrays:
            raise Error("to_arviz needs numbers, but the model returned none")
        assert isinstance(self._value, SampledMarginal)
        with self._origin.active():
            return convert(self._value, arrays)

    def loo(self, *, refit: bool = False, samples: int | None = None) -> dict[str, Any]:
        """How well the model predicts each observation from the rest: `elpd`, `se` and more.

        refit: fits the model again without each observation whose Pareto k is high.
        samples: the most draws to use.
        """
        options = {"refit": refit} | ({} if samples is None else {"samples": samples})
        return self._origin.call("loo", self, options)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save a sampler's result as plain data, for `ppl.read_fit` or `readFit`."""
        self._origin.call("writeFit", os.fspath(path), self)

    def __repr__(self) -> str:
        with self._origin.active():
            return echo(self._value)

    def _draws(self, who: str) -> Draws:
        if isinstance(self._value, SampledMarginal):
            return self._value.draws
        raise Error(
            f"{who} needs the result of a sampler, but this distribution is exact",
            hint="use support() and prob(), or Infer({method: 'forward'}, () => sample(d))",
        )

    def _chains_by_draws(self) -> tuple[int, int]:
        draws = self._draws("chains")
        return draws.chains, draws.count // draws.chains

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        """The possible values, stacked, and their probabilities."""
        with self._origin.active():
            outcomes = self._value.outcomes()
            if outcomes is None:
                raise base.no_finite_support(self._value, "to_pandas")
            values, scores = zip(*[pair for pair in outcomes if pair[1] > -inf], strict=True)
            return from_values(self._origin.to_python(list(values))), np.exp(scores)

    @cached_property
    def _scores_as_seen(self) -> dict[Hashable, Value]:
        """Python cannot tell a tensor from an array, or undefined from null, so nor does this."""
        scores: dict[Hashable, Value] = {}
        for value, score in self._value.outcomes() or ():
            key = key_of(to_value(self._origin.to_python(value), "the value"))
            scores[key] = log_add_exp(scores.get(key, -inf), score)
        return scores


def optional(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ModuleNotFoundError as problem:
        raise Error(f"to_{name} needs {problem.name}", hint=f"pip install {name}") from None
