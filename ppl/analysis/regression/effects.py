"""How a fit's expected response changes with one predictor, as in brms's `conditional_effects`.

The other numeric predictors are at their means, and the other factors at their baselines. No
group's effects are included.
"""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

import numpy as np

from ppl.analysis.regression.fit import Fit
from ppl.analysis.regression.model import Regression
from ppl.analysis.regression.table import Table
from ppl.analysis.regression.variables import COLUMN, FACTORS, Variable
from ppl.errors import Error, suggestion
from ppl.runtime.values import Value

POINTS = 60
DRAWS = 1000
MAX_LEVELS = 40


class Predictor(NamedTuple):
    name: str
    is_factor: bool
    # The values at which the effect is worked out.
    values: list[Value]
    # Its value in each row of the data.
    data: list[Value]


class Effect(NamedTuple):
    x: Predictor
    by: Predictor | None
    response: str
    # What the quantiles are of.
    label: str
    # The 2.5%, 50% and 97.5% quantiles, by level of the response (or just one), by `by`, by `x`.
    quantiles: np.ndarray
    # The responses on the same scale, if they have a place on it.
    data: np.ndarray | None
    held: dict[str, Value]


def effect(fit: Fit, names: list[str], at: dict[str, Value], parameter: str | None) -> Effect:
    regression, response = fit.regression, fit.regression.response
    known = regression.predictor_columns()
    for name in [name for name in [*names, *at] if name not in known]:
        hint = suggestion(name, known) or f"they are {', '.join(known) or 'none'}"
        raise Error(f"{name} is not one of this fit's population-level predictors", hint=hint)
    if len(set(names)) != len(names) or len(names) > 2:
        raise Error(f"an effect is of one predictor or two, but got {':'.join(names)}")
    x = _predictor(regression, names[0], at, is_first=True)
    by = _predictor(regression, names[1], at, is_first=False) if names[1:] else None
    held = {name: at.get(name, _typical(regression, name)) for name in known if name not in names}

    # Trials and bounds come from one row of the data: the one with the most trials.
    trials = response.given_values(regression.table).get("trials")
    base = regression.table.rows[0 if trials is None else int(trials.argmax())] | held
    grid = product(by.values if by else [None], x.values)
    rows = [base | {x.name: value} | ({by.name: other} if by else {}) for other, value in grid]
    prediction = fit.prediction(rows, DRAWS, groups=False)
    label, data = str(response.variable), None
    if parameter is not None:
        label, tables = parameter, [prediction.parameter(parameter)]
    elif response.has_many_levels:
        label, tables = "probability", prediction.chances()
    elif trials is None:
        tables, data = [prediction.means()], response.y
    else:
        own = response.given_values(Table(rows, fitted=regression.table))["trials"]
        with np.errstate(all="ignore"):
            tables, data = [prediction.means() / own[:, None]], response.y / trials
        label = f"{label} / {response.given['trials']}"
    with np.errstate(invalid="ignore"):
        quantiles = np.quantile(tables, [0.025, 0.5, 0.975], axis=-1)
    quantiles = quantiles.reshape(3, len(tables), -1, len(x.values))
    return Effect(x, by, str(response.variable), label, quantiles, data, held)


def _predictor(
    regression: Regression, name: str, at: dict[str, Value], is_first: bool
) -> Predictor:
    """A second predictor that is numeric takes three values: its mean, and an sd either side."""
    data, levels = regression.table.values(Variable(COLUMN, (name,))), _levels(regression, name)
    if name in at:
        values = at[name] if type(at[name]) is list else [at[name]]
    elif levels is not None:
        values = levels
    elif is_first:
        values = np.linspace(data.min(), data.max(), POINTS).tolist()
    elif len(distinct := set(data.tolist())) <= 3:
        values = sorted(distinct)
    else:
        around = data.mean() + data.std(ddof=1) * np.array([-1, 0, 1])
        values = around.clip(data.min(), data.max()).tolist()
    if not 0 < len(values) <= (1000 if is_first and levels is None else MAX_LEVELS):
        raise Error(
            f"an effect cannot be drawn at {len(values):,} values of {name}",
            hint=f"choose some, with {{at: {{{name}: [...]}}}}",
        )
    return Predictor(name, levels is not None, values, data.tolist())


def _levels(regression: Regression, name: str) -> list[Value] | None:
    """A column's levels, if any formula takes it as a factor."""
    column = Variable(COLUMN, (name,))
    coefficients = [
        c for design in regression.designs.values() for c in design.population().values()
    ]
    used = [part.variable for coefficient in coefficients for part in coefficient.parts]
    marked = [v for v in used if v.kind in FACTORS and v.subject == column]
    return regression.table.levels([*marked, column][0])


def _typical(regression: Regression, name: str) -> Value:
    levels = _levels(regression, name)
    return (
        levels[0] if levels else float(regression.table.numbers(Variable(COLUMN, (name,))).mean())
    )
