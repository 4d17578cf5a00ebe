"""The families of response and their links, as tables that follow brms.

Distributions and inverse links are written once, as source. It goes into the model, and is also
run on arrays of draws for predictions and log likelihoods.
"""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import NamedTuple

import numpy as np

from ppl.runtime.rng import MAX_COUNT


class Link(NamedTuple):
    """In its source, `$eta` is the linear predictor."""

    inverse: str
    # The link itself, for those on whose scale brms fits its default priors to the data.
    apply: Callable[[np.ndarray], np.ndarray] | None = None
    # Whether the mean approaches a limit as the linear predictor goes to minus infinity.
    levels_off: bool = True
    # Source for the mean's log odds, if computing it from the mean would lose accuracy near 0 or 1.
    logit: str = ""
    # The end of the ordinal distribution's name, such as the `Probit` of `OrderedProbit`.
    ordinal: str = ""


def _off_zero(y: np.ndarray) -> np.ndarray:
    return np.where(y == 0, 0.1, y)


_NORMAL_CDF = "cdf(Gaussian({mu: 0, sigma: 1}), %s)"
LINKS = {
    "identity": Link("$eta", np.asarray, levels_off=False),
    "log": Link("Math.exp($eta)", lambda y: np.log(_off_zero(y))),
    "inverse": Link("(1 / $eta)", lambda y: 1 / _off_zero(y), levels_off=False),
    "sqrt": Link("($eta * $eta)", np.sqrt, levels_off=False),
    "softplus": Link("(Math.max($eta, 0) + Math.log1p(Math.exp(-Math.abs($eta))))"),
    "logm1": Link("(1 + Math.exp($eta))"),
    "logit": Link("Math.sigmoid($eta)", logit="$eta", ordinal="Logistic"),
    "probit": Link(
        _NORMAL_CDF % "$eta",
        logit=f"Math.log({_NORMAL_CDF % '$eta'} / {_NORMAL_CDF % '-$eta'})",
        ordinal="Probit",
    ),
    "cloglog": Link(
        "(-Math.expm1(-Math.exp($eta)))",
        logit="Math.exp($eta) + Math.log(-Math.expm1(-Math.exp($eta)))",
    ),
    "cauchit": Link("cdf(Cauchy({location: 0, scale: 1}), $eta)"),
}


class Parameter(NamedTuple):
    """One of a family's parameters beyond the mean. An empty prior is scaled to the data."""

    name: str
    prior: str
    # These two are used only if the parameter has a formula of its own.
    link: str
    intercept_prior: str
    low: float = 0.0
    high: float = inf


_SIGMA = Parameter("sigma", "", "log", "")
_NU = Parameter("nu", "gamma(2, 0.1)", "logm1", "normal(2.7, 0.8)", low=1.0)
_SHAPE = Parameter("shape", "gamma(0.01, 0.01)", "log", "student_t(3, 0, 2.5)")
_COUNT_SHAPE = _SHAPE._replace(prior="inv_gamma(0.4, 0.3)")
_PRECISION = _SHAPE._replace(name="phi")
_ZI = Parameter("zi", "beta(1, 1)", "logit", "logistic(0, 1)", high=1.0)
_HU = _ZI._replace(name="hu")


class Outcome(NamedTuple):
    """What a family's responses must be. Without a test, they are levels."""

    description: str
    test: Callable[[np.ndarray], np.ndarray] | None = None
    is_count: bool = False


def is_count(values: np.ndarray) -> np.ndarray:
    return (values >= 0) & (values < MAX_COUNT) & (values == np.floor(values))


REAL = Outcome("a number", np.isfinite)
POSITIVE = Outcome("above 0", lambda y: y > 0)
NOT_NEGATIVE = Outcome("0 or more", lambda y: y >= 0)
SHARE = Outcome("above 0 and below 1", lambda y: (y > 0) & (y < 1))
SHARE_OR_ZERO = Outcome("0 or more, and below 1", lambda y: (y >= 0) & (y < 1))
COUNT = Outcome("a count", is_count, is_count=True)
BINARY = Outcome("0 or 1, or have just two values")
RANKS = Outcome("whole numbers, or levels in a declared order")
CATEGORIES = Outcome("levels")


class Family(NamedTuple):
    """In `code`, `$mu` is the mean, `$logit` its log odds, and `$eta` its linear predictor."""

    code: str
    outcome: Outcome
    # The first is the default.
    links: tuple[str, ...]
    parameters: tuple[Parameter, ...] = ()
    # Whether `mu` is on the scale of the response's log.
    is_of_logs: bool = False
    takes_se: bool = False

    def requirement(self, link: str) -> str:
        """Source for a test of `$eta`, if the link can give a mean that the family cannot have."""
        return _REQUIREMENTS.get(self.links, {}).get(link, "")

    def takes(self, addition: str) -> bool:
        if addition in ("cens", "trunc"):
            return self.outcome.test is not None
        return {"se": self.takes_se, "trials": "$trials" in self.code}.get(addition, True)


def _with_zeros(family: Family, share: Parameter) -> Family:
    """Add a chance of zero. A hurdle also truncates a count at 1, and zero inflation does not."""
    dist = family.code
    if share is _HU and family.outcome is COUNT:
        dist = f"Truncated({{dist: {dist}, lower: 1}})"
    return family._replace(
        code=f"ZeroInflated({{p: ${share.name}, dist: {dist}}})",
        outcome={POSITIVE: NOT_NEGATIVE, SHARE: SHARE_OR_ZERO, COUNT: COUNT}[family.outcome],
        parameters=(*family.parameters, share),
    )


_OF_CHANCES = ("logit", "probit", "cloglog", "cauchit", "identity", "log")
_OF_REALS = ("identity", "log", "inverse", "softplus", "logit", "probit", "cloglog", "cauchit")
_OF_SIZES = ("log", "identity", "inverse", "softplus")
_OF_COUNTS = ("log", "identity", "sqrt", "softplus")
_REQUIREMENTS = {
    _OF_CHANCES: {"identity": "Math.abs($eta - 0.5) < 0.5", "log": "$eta < 0"},
    _OF_SIZES: {"identity": "$eta > 0", "inverse": "$eta > 0"},
    _OF_COUNTS: {"identity": "$eta > 0"},
}

FAMILIES = {
    "gaussian": Family(
        "Gaussian({mu: $mu, sigma: $sigma})", REAL, _OF_REALS, (_SIGMA,), takes_se=True
    ),
    "student": Family(
        "StudentT({df: $nu, location: $mu, scale: $sigma})",
        REAL,
        _OF_REALS,
        (_SIGMA, _NU),
        takes_se=True,
    ),
    "lognormal": Family(
        "LogNormal({mu: $mu, sigma: $sigma})",
        POSITIVE,
        ("identity", "inverse"),
        (_SIGMA,),
        is_of_logs=True,
    ),
    "gamma": Family("Gamma({shape: $shape, scale: $mu / $shape})", POSITIVE, _OF_SIZES, (_SHAPE,)),
    "weibull": Family(
        "Weibull({shape: $shape, scale: $mu / Math.exp(Math.logGamma(1 + 1 / $shape))})",
        POSITIVE,
        _OF_SIZES,
        (_SHAPE,),
    ),
    "exponential": Family("Exponential({a: 1 / $mu})", POSITIVE, _OF_SIZES),
    "beta": Family("Beta({a: $mu * $phi, b: (1 - $mu) * $phi})", SHARE, _OF_CHANCES, (_PRECISION,)),
    "bernoulli": Family("Bernoulli({logit: $logit})", BINARY, _OF_CHANCES),
    "binomial": Family("Binomial({logit: $logit, n: $trials})", COUNT, _OF_CHANCES),
    "beta_binomial": Family(
        "BetaBinomial({n: $trials, a: $mu * $phi, b: (1 - $mu) * $phi})",
        COUNT,
        _OF_CHANCES,
        (_PRECISION,),
    ),
    "poisson": Family("Poisson({mu: $mu})", COUNT, _OF_COUNTS),
    "negbinomial": Family(
        "NegativeBinomial({mu: $mu, phi: $shape})", COUNT, _OF_COUNTS, (_COUNT_SHAPE,)
    ),
    "geometric": Family("NegativeBinomial({mu: $mu, phi: 1})", COUNT, _OF_COUNTS),
    "cumulative": Family(
        "Ordered$ordinal({eta: $eta, cutpoints: b_Intercept})", RANKS, ("logit", "probit")
    ),
    # Each level but the first has a linear predictor of its own, for its odds against the first.
    "categorical": Family("Categorical({vs: $levels, ps: [1, $odds]})", CATEGORIES, ("logit",)),
}
FAMILIES |= {
    f"zero_inflated_{name}": _with_zeros(FAMILIES[name], _ZI)
    for name in ("poisson", "negbinomial", "binomial", "beta_binomial", "beta")
}
FAMILIES |= {
    f"hurdle_{name}": _with_zeros(FAMILIES[name], _HU)
    for name in ("poisson", "negbinomial", "gamma", "lognormal")
}
