"""Asking a distribution about itself."""

from __future__ import annotations

from ppl.distributions.base import Distribution, Outcomes, no_finite_support
from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.errors import Error
from ppl.library.arguments import typed
from ppl.library.registry import builtin
from ppl.library.webppl.choices import not_a_distribution
from ppl.maths import Real
from ppl.maths.functions import exp, times
from ppl.maths.linear import total
from ppl.runtime.printing import to_json_text
from ppl.runtime.values import Value, check_length, mismatch, require_object


def require_distribution(value: Value, who: str) -> Distribution:
    if isinstance(value, Distribution):
        return value
    raise not_a_distribution(who, value)


def finite_outcomes(value: Value, who: str) -> Outcomes:
    dist = require_distribution(value, who)
    if (outcomes := dist.outcomes()) is None:
        raise no_finite_support(dist, who)
    return outcomes


@builtin("Distribution#score")
def score(dist: Distribution, value: Value) -> Real:
    """The log probability of `value`, or its log density."""
    return dist.score(value)


@builtin("Distribution#support")
def support(dist: Distribution) -> list[Value] | dict[str, Real]:
    """The values that it can take, or {lower, upper} for a continuous distribution."""
    if dist.continuous and (bounds := getattr(dist, "support", None)):
        return {"lower": bounds.low, "upper": bounds.high}
    return [value for value, _ in finite_outcomes(dist, "support")]


@builtin("MAP", "Distribution#MAP")
def most_probable(dist: Value) -> dict[str, Value]:
    """The most probable value and its log probability, as {val, score}."""
    peak = require_distribution(dist, "MAP").peak()
    value, best = peak or max(finite_outcomes(dist, "MAP"), key=lambda outcome: outcome[1])
    return {"val": value, "score": best}


@builtin("entropy", "Distribution#entropy")
def entropy(dist: Value) -> Real:
    """The entropy, in nats, of a distribution with a finite support."""
    return 0.0 - total([times(exp(s), s) for _, s in finite_outcomes(dist, "entropy")])


@builtin("Distribution#getDist")
def get_dist(dist: Value) -> dict[str, Value]:
    """An object from each value's JSON to {val, prob}."""
    outcomes = finite_outcomes(dist, "getDist")
    return {to_json_text(value): {"val": value, "prob": exp(score)} for value, score in outcomes}


@builtin("Distribution#print")
def as_text(dist: Distribution) -> str:
    """The text that `display` shows."""
    return str(dist)


@builtin("Distribution#toJSON", "$asTable")
def as_table(dist: Value) -> dict[str, Value]:
    """A finite support with its probabilities, as {probs, support}."""
    finite_outcomes(dist, "serialising a distribution")
    return dist.to_json()


@builtin("dists.isDist")
def is_distribution(value: Value) -> bool:
    """Whether a value is a distribution."""
    return isinstance(typed(value), Distribution)


@builtin("Empirical")
def empirical(options: Value) -> SampledMarginal:
    """The marginal of your own sampler's draws: `Empirical({chains: [[value, ...], ...]})`."""
    chains = require_object(options, "Empirical").get("chains")
    if type(chains) is not list or not chains or any(type(c) is not list for c in chains):
        hint = "one chain of draws is written Empirical({chains: [draws]})"
        raise mismatch("Empirical", "chains to be an array of arrays of draws", chains, hint)
    lengths = sorted(set(map(len, chains)))
    if len(lengths) > 1 or lengths == [0]:
        found = " and ".join(map(str, lengths[:4]))
        raise Error(f"Empirical needs chains of one length, above 0, but got {found} draws")
    check_length(len(chains) * lengths[0])
    return SampledMarginal(Draws([draw for chain in chains for draw in chain], None, len(chains)))
