"""Holds draws to known expectations, in units of Monte Carlo error."""

from math import sqrt

import numpy as np
from helpers import Recorder, evaluate

GROUPS = 20
# With 19 degrees of freedom, a right sampler passes this once in about 100,000 comparisons.
LIMIT = 6.0


def mean_and_error(column):
    """By batch means, which allow for autocorrelation and use none of the product's diagnostics."""
    means = np.array([group.mean() for group in np.array_split(np.asarray(column, float), GROUPS)])
    return means.mean(), means.std(ddof=1) / sqrt(GROUPS)


def assert_means(marginal, truth, sharpness=0.1):
    """The error must also be under `sharpness` standard deviations, so that a fault can show."""
    for name, expected in truth.items():
        column = marginal.draws.columns[name].astype(float)
        mean, error = mean_and_error(column)
        assert abs(mean - expected) < LIMIT * error, f"{name}: {mean} ± {error}, not {expected}"
        assert error < sharpness * column.std(), f"{name} has not mixed"


def infer(options, body, engine, seed=1, console=None, **data):
    """With the engine "auto", it is a failure for the model not to run natively."""
    console = console or Recorder()
    text = f"Infer({{{options}}}, function() {{ {body} }})"
    marginal = evaluate(text, seed=seed, engine=engine, console=console, **data)
    assert any("ran on the graph" in note for note in console.notes) == (engine == "auto"), (
        console.notes
    )
    return marginal
