"""Optimises for `Infer`: until the bound stops rising, unless the user says how long."""

from __future__ import annotations

from itertools import pairwise
from math import hypot, sqrt
from statistics import fmean

from ppl.inference.options import Options
from ppl.inference.variational.optimisers import make_scale_free
from ppl.inference.variational.parameters import parameters_of
from ppl.inference.variational.training import Training, optimize
from ppl.maths.functions import softplus
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

# The steps of a run that has callbacks, and the first of one that doubles until it converges.
FIXED_STEPS, FIRST_STEPS = 6_000, 4_000
# It stops doubling at this many steps, or arithmetic operations: on the graph, and off it.
MOST_STEPS, NATIVE_OPERATIONS, TAPED_OPERATIONS = 4_000_000, 2e9, 5e6
# Steps shrink by this much at the end, which takes the noise out of the parameters.
FINAL_SHRINKAGE = 100
# A default guide starts this narrow, since a wide one could overflow. It widens in a few steps.
NARROW = -15.0
# Independent guides that are this many times narrower than the posterior get a warning.
TOO_NARROW = 4.0
# A centre is adrift if its mean squared step is under this share of its variance. About a fixed
# point the share is 2.
ADRIFT = 0.3


def fit_guide(run: Run, at: Address, model: Function, options: Options) -> None:
    if any(name in options for name in ("steps", "onStep", "onFinish")):
        given = {"steps": float(FIXED_STEPS)} | options.given
        history = optimize(run, at, model, Options(options.who, given, given, at))
        unfinished = len(history) >= 200 and _rises(history, parts=10, least=0.1, errors=5)
        advice = "leave out steps, so that it runs until it converges"
    else:
        unfinished = not _converge(Training(run, at, model, options), "optMethod" not in options)
        advice = "centre the predictors, or use method: 'MCMC'"
    if unfinished:
        message = "optimisation stopped before it had converged, so the fit may be wrong"
        run.warn(f"{message}; {advice}", at)


def _converge(training: Training, is_ours: bool) -> bool:
    """The default optimiser also finds each parameter's scale, and ends with shrinking steps."""
    optimiser, history = training.optimiser, training.history
    parameters = parameters_of(training.run)
    if is_ours:
        make_scale_free(optimiser)
        parameters.first_stretch = NARROW
    try:
        path = training.advance(FIRST_STEPS)
    finally:
        parameters.first_stretch = 0.0
    operations = NATIVE_OPERATIONS if training.compiled else TAPED_OPERATIONS
    most = min(MOST_STEPS, operations / (training.samples * (10 + training.operations)))
    # The first half was spent getting near the optimum.
    path = path[len(path) // 2 :]
    if is_ours and training.compiled and _finishes(training):
        _shrink_steps(training)
        return True
    while 2 * len(history) <= most and _is_unfinished(training, path):
        path = training.advance(len(history))
    converged = not (_rises(history, parts=3, least=0.5, errors=3) or _wanders(training, path))
    if is_ours:
        _shrink_steps(training)
    return converged


def _finishes(training: Training) -> bool:
    from ppl.inference.variational.finishing import finish

    if (spreads := finish(training, NATIVE_OPERATIONS)) is None:
        return False
    values = training.optimiser.values
    ratios = [
        spreads[x] / float(softplus(values[x + 1])) for x in _centres(training) if x in spreads
    ]
    if (times := max(ratios, default=1.0)) > TOO_NARROW:
        training.run.warn(
            "the choices are strongly correlated, but their guides are independent, so the spread "
            f"is about {times:.0f} times too small; centre the predictors, or use method: 'MCMC'",
            training.at,
        )
    return True


def _centres(training: Training) -> list[int]:
    """The places of the default guides' centres. Each guide's width is in the next."""
    names = parameters_of(training.run).continuous
    return [x[0] for name, x in training.unknowns.places.items() if name in names]


def _shrink_steps(training: Training) -> None:
    steps, optimiser = len(training.history) // 2, training.optimiser
    optimiser.adapts, optimiser.rate_decay = 0, FINAL_SHRINKAGE ** (-1 / steps)
    training.advance(steps)


def _is_unfinished(training: Training, path: list[list[float]]) -> bool:
    return _rises(training.history, parts=3, least=0.01, errors=1) or _wanders(training, path)


def _wanders(training: Training, path: list[list[float]]) -> bool:
    """Whether the centre of a default guide is still adrift. On a ridge, the bound hides that."""
    import numpy as np

    width = len(path[0])
    places = [place for place in _centres(training) if place < width]
    centres = np.array([row[:width] for row in path])[:, places]
    return bool(
        (np.square(np.diff(centres, axis=0)).mean(axis=0) < ADRIFT * centres.var(axis=0)).any()
    )


def _rises(history: list[float], parts: int, least: float, errors: float) -> bool:
    """Whether the last part's mean is above the one before, by `least` and by standard errors."""
    size = len(history) // parts // 10
    edges = range(len(history) - 20 * size, len(history) + 1, size)
    means = [fmean(history[start:end]) for start, end in pairwise(edges)]
    # Differences between neighbours show the noise, whatever the trend.
    steps = [after - before for before, after in pairwise(means)]
    trend = fmean(steps)
    error = hypot(*[step - trend for step in steps]) / sqrt(len(steps) * 10)
    return fmean(means[10:]) - fmean(means[:10]) > max(least, errors * error)
