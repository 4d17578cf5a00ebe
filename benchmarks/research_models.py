"""The models in research/: the parameters that each reports, and its simulated data."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp
from scipy.interpolate import BSpline
from scipy.special import expit

Rng = np.random.Generator
# Columns of equal length, and whatever else the model needs.
Simulated = tuple[dict[str, np.ndarray], dict[str, Any]]

PARAMETERS: dict[str, list[str]] = {}
_SIMULATORS: dict[str, Callable[[Rng], Simulated]] = {}
# These were first run after the sampler had been tuned on the others.
HELD_OUT = ("survival", "overdispersed")


def data_for(name: str) -> dict[str, Any]:
    """Stan reads the columns, and ppl the same numbers as `rows`."""
    arrays, rest = _SIMULATORS[name](np.random.default_rng(1))
    columns = {key: array.tolist() for key, array in arrays.items()}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return {"stan": {"N": len(rows), **columns, **rest}, "ppl": {"rows": rows, **rest}}


def _reports(parameters: str) -> Callable[[Callable[[Rng], Simulated]], None]:
    def declare(simulate: Callable[[Rng], Simulated]) -> None:
        PARAMETERS[simulate.__name__] = parameters.split()
        _SIMULATORS[simulate.__name__] = simulate

    return declare


@_reports("rho alpha first")
def latent_process(rng: Rng) -> Simulated:
    x = np.linspace(-10, 10, 11)
    return {"x": x, "y": rng.poisson(np.exp(2.8 + 1.4 * np.sin(x / 3)))}, {}


@_reports("rho alpha sigma")
def exact_process(rng: Rng) -> Simulated:
    x = np.sort(rng.uniform(0, 10, 200))
    return {"x": x, "y": rng.normal(np.sin(x) + 0.5 * np.cos(2.3 * x), 0.3)}, {}


@_reports("intercept first last")
def logistic(rng: Rng) -> Simulated:
    x = rng.normal(size=(3000, 10)) + rng.normal(0.5, 1, size=(3000, 1))
    return {"x": x, "y": rng.binomial(1, expit(x @ rng.normal(0, 0.4, 10) - 0.5))}, {"K": 10}


def _answers(rng: Rng, students: int, slopes: np.ndarray) -> Simulated:
    student, item = np.divmod(np.arange(students * len(slopes)), len(slopes))
    gap = rng.normal(size=students)[student] - rng.normal(size=len(slopes))[item]
    y = rng.binomial(1, expit(slopes[item] * gap))
    return {"student": student, "item": item, "y": y}, {"J": students, "K": len(slopes)}


@_reports("spread able hard")
def rasch(rng: Rng) -> Simulated:
    return _answers(rng, 1000, np.full(20, 1.2))


@_reports("sdSlope sdDifficulty sharp hard")
def item_response(rng: Rng) -> Simulated:
    return _answers(rng, 300, rng.lognormal(0, 0.4, 20))


@_reports("intercept slope sigma sdSubject sdItem")
def crossed(rng: Rng) -> Simulated:
    subject, item = rng.integers(200, size=10_000), rng.integers(50, size=10_000)
    x = rng.normal(size=10_000)
    mu = 1 + 0.5 * x + rng.normal(0, 0.7, 200)[subject] + rng.normal(0, 0.4, 50)[item]
    return {"subject": subject, "item": item, "x": x, "y": rng.normal(mu)}, {"J": 200, "K": 50}


@_reports("sigma tau first last")
def horseshoe(rng: Rng) -> Simulated:
    x = rng.normal(size=(100, 150))
    return {"x": x, "y": rng.normal(x[:, :5] @ [2, -1.5, 1, 1, -0.7])}, {"K": 150}


@_reports("sigma tau first middle")
def splines(rng: Rng) -> Simulated:
    t = rng.uniform(0, 1, 1000)
    basis = BSpline.design_matrix(t, np.arange(-3, 31) / 27, 3).toarray()
    return {"x": basis, "y": rng.normal(np.sin(9 * t) + t, 0.4)}, {"K": 30}


@_reports("mu phi sigma")
def volatility(rng: Rng) -> Simulated:
    h = np.zeros(500)
    for t in range(1, len(h)):
        h[t] = rng.normal(0.95 * h[t - 1], 0.25)
    return {"y": rng.normal(0, np.exp((h - 1) / 2))}, {}


@_reports("intercept slope sigma first")
def spatial(rng: Rng) -> Simulated:
    grid = np.arange(400).reshape(20, 20)
    pairs = [np.c_[g[:-1].ravel(), g[1:].ravel()] for g in (grid, grid.T)]
    north, east = np.divmod(grid.ravel(), 20)
    field = 0.4 * np.sin(north / 3) * np.cos(east / 4) + rng.normal(0, 0.1, 400)
    x, expected = rng.normal(size=400), rng.uniform(5, 30, 400)
    y = rng.poisson(expected * np.exp(0.2 * x + field))
    edges = np.vstack(pairs).tolist()
    return {"x": x, "expected": expected, "y": y}, {"E": len(edges), "edges": edges}


@_reports("birth predation death growth sigma")
def predation(rng: Rng) -> Simulated:
    def slopes(_: float, y: np.ndarray) -> list[float]:
        return [(0.55 - 0.028 * y[1]) * y[0], (0.024 * y[0] - 0.8) * y[1]]

    t = np.arange(1.0, 21.0)
    states = solve_ivp(slopes, (0, 20), [33, 6], t_eval=t, rtol=1e-9).y
    prey, predators = rng.lognormal(np.log(states), 0.25)
    return {"t": t, "prey": prey, "predators": predators}, {}


@_reports("intercept treatment shape sdHospital")
def survival(rng: Rng) -> Simulated:
    hospital, treated = rng.integers(40, size=2000), rng.integers(2, size=2000)
    scale = np.exp(1 + 0.4 * treated + rng.normal(0, 0.3, 40)[hospital])
    time, end = scale * rng.weibull(1.4, 2000), rng.uniform(1, 8, 2000)
    seen = {"time": np.minimum(time, end), "censored": (time > end).astype(int)}
    return {"hospital": hospital, "treated": treated, **seen}, {"J": 40}


@_reports("intercept slope phi sdIntercept sdSlope")
def overdispersed(rng: Rng) -> Simulated:
    site, x = rng.integers(60, size=2000), rng.normal(size=2000)
    mu = np.exp(rng.normal(1.5, 0.5, 60)[site] + rng.normal(0.3, 0.15, 60)[site] * x)
    return {"site": site, "x": x, "y": rng.poisson(rng.gamma(4, mu / 4))}, {"J": 60}
