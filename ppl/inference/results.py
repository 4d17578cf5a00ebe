"""Notices results that point to a slip in the model."""

from __future__ import annotations

from collections.abc import Iterator
from math import isnan

from ppl.distributions.draws import evenly, numbers_in
from ppl.distributions.marginal import Marginal, SampledMarginal
from ppl.runtime.run import Run
from ppl.runtime.values import Value
from ppl.source import Address

# A number that is NaN in this many draws, evenly spread, is taken to be NaN in all.
MOST_CHECKED = 200


def warn_if_always_nan(run: Run, at: Address, result: Value) -> None:
    values: Iterator[Value]
    if isinstance(result, SampledMarginal):
        values = map(result.draws.at, evenly(result.draws.count, MOST_CHECKED))
    elif type(result) is Marginal:
        values = (value for value, _ in result.outcomes())
    else:
        return
    paths = _nans_in(next(values))
    for value in values:
        if not paths:
            return
        paths = [path for path in _nans_in(value) if path in paths]
    if paths:
        what = "the model's result" if paths[0] == "value" else f"{paths[0]} in the model's result"
        cause = run.explain_miss() or "look for a misspelt field, or a missing argument or return"
        run.warn(f"{what} is always NaN; {cause}", at)


def _nans_in(value: Value) -> list[str]:
    return [path for path, x in numbers_in(value).items() if type(x) is float and isnan(x)]
