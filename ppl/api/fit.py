"""A fitted regression, seen from Python."""

from __future__ import annotations

import sys
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ppl.api.data import with_index
from ppl.api.distribution import Distribution, optional
from ppl.errors import Error

if TYPE_CHECKING:
    import pandas as pd

    from ppl.analysis.regression import fit


class Fit(Distribution):
    """What `regress` gives: a distribution over the parameters, which can also predict."""

    _value: fit.Fit

    @property
    def source(self) -> str:
        """The model, as a program over `rows`."""
        return self._value.source

    def predict(
        self,
        data: object = None,
        *,
        mean: bool = False,
        groups: bool = True,
        parameter: str | None = None,
    ) -> Predictions:
        """For each row of `data`, or of the fitted data, the distribution of a new response.

        mean: of the expected response instead, or of each level's probability.
        groups: False leaves out the groups' effects.
        parameter: of one of the family's parameters instead, such as 'sigma'.
        """
        options = {"mean": mean, "groups": groups} | ({"parameter": parameter} if parameter else {})
        rows = None if data is None else as_rows(data, self._value.regression.columns)
        found = Predictions(self._origin.call("predict", self, rows, options))
        found.labels = data.index if is_frame(data) else None  # type: ignore[attr-defined]
        return found


class Predictions(list[Distribution]):
    """A distribution for each row."""

    # The index of the data frame that the rows came from.
    labels: pd.Index | None = None

    @property
    def draws(self) -> np.ndarray:
        """A row of draws for each row."""
        return np.stack([each.draws for each in self])

    def mean(self) -> np.ndarray:
        """For each row, a number, or a row of each level's probability."""
        means = [each.mean() for each in self]
        return np.array([[*mean.values()] if isinstance(mean, dict) else mean for mean in means])

    def to_pandas(self) -> pd.DataFrame:
        """For each row: `mean`, `sd`, `q025`, `q50` and `q975`, or each level's probability."""
        pandas, draws = optional("pandas"), self.draws
        if draws.dtype.names:
            columns = {name: draws[name].mean(axis=1) for name in draws.dtype.names}
        elif draws.dtype == object:
            columns = {level: (draws == level).mean(axis=1) for level in sorted(set(draws.flat))}
        else:
            quantiles = np.quantile(draws, [0.025, 0.5, 0.975], axis=1)
            columns = {"mean": draws.mean(axis=1), "sd": draws.std(axis=1, ddof=1)}
            columns |= zip(("q025", "q50", "q975"), quantiles, strict=True)
        return pandas.DataFrame(columns, index=self.labels)


def is_frame(data: object) -> bool:
    # There can be no data frame unless the caller has imported pandas.
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def as_rows(data: Any, wanted: Collection[str]) -> object:
    """Rows, from a data frame, a dict of columns, or rows.

    A frame's other columns are left out, since they may be large or hold what a program cannot use.
    """
    if isinstance(data, Mapping):
        if not all(np.ndim(column) == 1 for column in data.values()):
            raise Error("a dict of data needs a list for each column", hint="one row is [{...}]")
        if len(set(map(len, data.values()))) > 1:
            raise Error("the columns of the data have different lengths")
        if "pandas" not in sys.modules:
            return [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]
        # A column may be a Categorical. Its `array` keeps that, and drops its index.
        data = sys.modules["pandas"].DataFrame({k: getattr(x, "array", x) for k, x in data.items()})
    if not is_frame(data):
        return data
    frame = with_index(data)
    used = np.array([str(name) in wanted for name in frame.columns], bool)
    if set(wanted) <= {*map(str, frame.columns), "Intercept", "Inf"}:
        return frame.loc[:, used]
    # A wanted column is missing. Keep the others' names, so that the error can suggest one.
    return frame.assign(**{name: None for name in frame.columns[~used] if type(name) is str})
