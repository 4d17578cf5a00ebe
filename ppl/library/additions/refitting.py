"""Fits a model again without one observation, to see how well the others predict it."""

from __future__ import annotations

from functools import partial

import numpy as np

from ppl.analysis.regression.fit import Fit
from ppl.analysis.regression.model import Regression
from ppl.distributions.marginal import Marginal, SampledMarginal
from ppl.errors import Error
from ppl.inference import methods
from ppl.library.additions.regression import compile_expression, sample_regression
from ppl.library.registry import builtin
from ppl.library.webppl.choices import HELD_OUT, hold_out
from ppl.maths.functions import log_sum_exp
from ppl.runtime.run import current
from ppl.runtime.values import Function, Value
from ppl.source import Address

_SCORING = "(model, place) => function() { $holdOut(place); model(); return $heldOut(); }"


def held_out_function(posterior: Marginal) -> Function:
    """A function that refits without the observation at a position, and scores it by each draw."""
    if isinstance(posterior, Fit):
        return partial(_without_row, posterior.regression, posterior.settings)
    if posterior.origin is None:
        raise Error("loo can refit only a posterior that comes straight from Infer or regress")
    return partial(_without_observation, *posterior.origin)


def _without_observation(
    model: Function, options: dict[str, Value], at: Address, place: float
) -> list[float]:
    scoring = compile_expression(_SCORING)(at, model, place)
    posterior = methods.infer(at, scoring, options)
    if isinstance(posterior, SampledMarginal):
        return posterior.draws.values
    # The caller averages the likelihoods of the draws. An exact posterior gives that average
    # directly, so return it as a single draw.
    return [log_sum_exp([value + score for value, score in posterior.outcomes()])]


@builtin("$holdOut")
def start_holding_out(place: float) -> None:
    hold_out(place)


@builtin("$heldOut")
def held_out_score() -> Value:
    return current().execution.read_store(HELD_OUT)


def _without_row(
    regression: Regression, settings: dict[str, Value], at: Address, place: float
) -> list[float]:
    fit = sample_regression(at, regression, regression.model(left_out=int(place)), settings)
    return fit.prediction(None).log_likelihoods(np.array([int(place)]))[0].tolist()
