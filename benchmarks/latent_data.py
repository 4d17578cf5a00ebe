"""Simulated data for the models in latent/, which have finite choices among continuous ones."""

from typing import Any

import numpy as np
from scipy.special import expit

MEANS = np.array([-3.5, 0.0, 4.0])


def _mixture(rng: np.random.Generator) -> dict[str, Any]:
    return {"N": 500, "y": rng.normal(rng.choice(MEANS, 500, p=[0.3, 0.45, 0.25]), 1.0)}


def _hidden_markov(rng: np.random.Generator) -> dict[str, Any]:
    states = [0]
    for _ in range(500):
        states.append(states[-1] if rng.random() < 0.75 else int(rng.integers(3)))
    return {"N": 500, "y": rng.normal(MEANS[states[1:]], 1.5)}


def _change_point(rng: np.random.Generator) -> dict[str, Any]:
    return {"N": 112, "counts": rng.poisson(np.where(np.arange(112) < 40, 3.0, 1.0))}


def _occupancy(rng: np.random.Generator) -> dict[str, Any]:
    forest, wind = rng.normal(size=300), rng.normal(size=(300, 4))
    present = rng.random(300) < expit(0.3 + forest)
    seen = present[:, None] * (rng.random((300, 4)) < expit(-0.5 - wind))
    return {"N": 300, "J": 4, "forest": forest, "wind": wind, "seen": seen.astype(int)}


def _capture_recapture(rng: np.random.Generator) -> dict[str, Any]:
    caught = rng.binomial(6, expit(rng.normal(-1.0, 1.0, 385))) * (np.arange(385) < 140)
    return {"N": 385, "occasions": 6, "caught": np.sort(caught)[::-1]}


def _survival(rng: np.random.Generator) -> dict[str, Any]:
    alive = np.cumprod(rng.random((300, 6)) < 0.8, axis=1)
    return {"N": 300, "T": 6, "histories": alive * (rng.random((300, 6)) < 0.5)}


MODELS = {
    simulate.__name__.lstrip("_"): simulate
    for simulate in (
        _mixture,
        _hidden_markov,
        _change_point,
        _occupancy,
        _capture_recapture,
        _survival,
    )
}


def data_for(name: str) -> dict[str, Any]:
    data = MODELS[name](np.random.default_rng(1))
    return {key: np.asarray(value).tolist() for key, value in data.items()}
