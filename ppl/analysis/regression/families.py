"""The families of response, each with brms's default link."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ppl.analysis.regression.formula import Formula
from ppl.errors import Error
from ppl.runtime.rng import MAX_COUNT
from ppl.runtime.values import Value

Arrays = dict[str, np.ndarray]


class Family(NamedTuple):
    link: str
    # The distribution, as source: `eta` is the linear predictor.
    code: str
    # Its parameters beyond the mean.
    parameters: tuple[str, ...]
    # What may follow the response's bar.
    takes: str | None
    # Draws responses, given their means and the other parameters.
    draw: Callable[[np.random.Generator, np.ndarray, Arrays], np.ndarray]

    def inverse_link(self, eta: np.ndarray) -> np.ndarray:
        if self.link == "identity":
            return eta
        return np.exp(eta if self.link == "log" else -np.logaddexp(0, -eta))


def _counts(rng: np.random.Generator, mean: np.ndarray) -> np.ndarray:
    return np.where(mean < MAX_COUNT, rng.poisson(np.fmin(mean, MAX_COUNT)), mean)


FAMILIES = {
    "gaussian": Family(
        "identity",
        "Gaussian({{mu: eta, sigma: {scale}}})",
        ("sigma",),
        "se",
        lambda rng, mean, given: rng.normal(mean, given["scale"]),
    ),
    "student": Family(
        "identity",
        "StudentT({{df: nu, location: eta, scale: {scale}}})",
        ("sigma", "nu"),
        "se",
        lambda rng, mean, given: mean + given["scale"] * rng.standard_t(given["nu"], mean.shape),
    ),
    "bernoulli": Family(
        "logit",
        "Bernoulli({{logit: eta}})",
        (),
        None,
        lambda rng, mean, given: rng.binomial(1, mean),
    ),
    "binomial": Family(
        "logit",
        "Binomial({{logit: eta, n: {trials}}})",
        (),
        "trials",
        lambda rng, mean, given: rng.binomial(given["trials"].astype(np.int64), mean),
    ),
    "poisson": Family(
        "log",
        "Poisson({{mu: Math.exp(eta)}})",
        (),
        None,
        lambda rng, mean, given: _counts(rng, mean),
    ),
    "negbinomial": Family(
        "log",
        "NegativeBinomial({{mu: Math.exp(eta), phi: shape}})",
        ("shape",),
        None,
        lambda rng, mean, given: _counts(rng, rng.gamma(given["shape"], mean / given["shape"])),
    ),
}


def parameters_of(family: Family, formula: Formula) -> list[str]:
    """Known standard errors take the place of sigma."""
    known = "se" in formula.given and not formula.adds_sigma
    return [name for name in family.parameters if not (known and name == "sigma")]


def given_values(formula: Formula, rows: list[Value]) -> Arrays:
    """The standard errors or the numbers of trials."""
    found = {}
    for name, variable in formula.given.items():
        values = found[name] = variable.numbers(rows)
        if name == "se":
            variable.require(values, values > 0, "above zero, as a standard error")
        else:
            variable.require(values, _is_count(values), "a whole number of trials")
    return found


def checked_response(name: str, formula: Formula, rows: list[Value]) -> np.ndarray:
    family, response = FAMILIES[name], formula.response
    for addition in formula.given.keys() - {family.takes}:
        suited = " or ".join(key for key, other in FAMILIES.items() if other.takes == addition)
        raise Error(f"{addition}() needs the family {suited}, but the family is {name}")
    if family.takes == "trials" and not formula.given:
        raise Error(f"the binomial family needs the number of trials: {response} | trials(n) ~ ...")
    y, most = response.numbers(rows), given_values(formula, rows).get("trials", 1.0)
    if family.link == "log":
        response.require(y, _is_count(y), f"a count for the family {name}")
    elif family.link == "logit":
        wanted = "a count, and at most the number of trials" if formula.given else "0 or 1"
        response.require(y, _is_count(y) & (y <= most), wanted)
    return y


def _is_count(values: np.ndarray) -> np.ndarray:
    return (values >= 0) & (values < MAX_COUNT) & (values == np.floor(values))
