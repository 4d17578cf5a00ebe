"""Cumulative probabilities."""

from __future__ import annotations

from math import nan

from ppl.distributions.marginal import SampledMarginal
from ppl.distributions.mixtures import Mixture
from ppl.distributions.ordered import Ordered
from ppl.errors import Error
from ppl.library.arguments import NUMERIC, is_real
from ppl.library.registry import builtin
from ppl.library.webppl.marginals import require_distribution
from ppl.maths import Real
from ppl.maths.functions import exp, minimum, where
from ppl.runtime.values import Value, describe, mismatch, to_number


@builtin("cdf")
def cdf(dist: Value, x: Value) -> Real | list[Real]:
    """The probability that a draw from `dist` is `x` or less. An array of `x` gives an array.

    It can be differentiated, so `cdf(Gaussian({mu: 0, sigma: 1}), eta)` is the probit's inverse.
    """
    dist = require_distribution(dist, "cdf")
    if type(x) is list:
        return [cdf(dist, each) for each in x]
    if not is_real(x) or x != x:
        raise mismatch("cdf", "a number after the distribution", x)
    if isinstance(dist, Ordered) and dist.has_tails:
        return exp(dist.log_at_most(x))
    if isinstance(dist, Mixture):
        return dist.expected(lambda component: cdf(component, x))
    is_sampled = isinstance(dist, SampledMarginal) and type(dist.draws.at(0)) is float
    if is_sampled and type(x) is float and "value" in dist.draws.columns:
        return float((dist.draws.columns["value"] <= x).mean())
    if (outcomes := dist.outcomes()) is None:
        raise mismatch("cdf", "a distribution over numbers", dist)
    total: Real = 0.0
    for value, score in outcomes:
        if not isinstance(value, NUMERIC):
            message = f"cdf needs a distribution over numbers, but one value is {describe(value)}"
            raise Error(message, hint="marginalize(d, x => x.field) picks out a number")
        total += where(to_number(value) <= x, exp(score), 0.0)
    return where(dist.valid(), minimum(total, 1.0), nan)
