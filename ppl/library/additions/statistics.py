"""The statistics of a distribution, and of paired data."""

from __future__ import annotations

from ppl.analysis.summary import Quantity, quantities, summarise
from ppl.errors import Error
from ppl.library.arguments import NUMERIC, typed
from ppl.library.registry import builtin
from ppl.library.webppl.marginals import require_distribution
from ppl.maths import Real
from ppl.maths.functions import clamp, divide, sqrt
from ppl.maths.linear import inner, total
from ppl.runtime.values import Value, describe, mismatch, require_array, to_number


@builtin("summary")
def summary(dist: Value) -> dict[str, Value]:
    """A table with a row for each number in the values, as in `summary(d).sigma.mean`.

    A nested field has a path such as `'b.0'`, and a bare number is called `value`. A row holds
    `mean`, `sd`, the quantiles `q025`, `q50` and `q975`, and the Monte Carlo error of the mean,
    `mcse`. For samples it also holds the effective sample sizes `ess` and `essTail`, and `rhat`.
    """
    return summarise(require_distribution(dist, "summary"))


def _quantity(value: Value, who: str) -> Quantity:
    dist = require_distribution(value, who)
    found = quantities(dist, who)
    if list(found) == ["value"]:
        return found["value"]
    what = f"have the parts {', '.join(list(found)[:8])}" if found else "are not all numbers"
    hint = f"pick one out: {who}(marginalize(d, x => x.field), ...)"
    raise Error(f"{who} needs a distribution over numbers, but its values {what}", hint=hint)


def _probability(value: Value, who: str) -> float:
    if type(value) is float and 0 <= value <= 1:
        return value
    raise mismatch(who, "a probability, from 0 to 1, after the distribution", value)


@builtin("quantile")
def quantile(dist: Value, q: Value) -> float | list[float]:
    """The value below which a share `q` of the probability lies. An array of `q` gives an array.

    Between samples it interpolates. Otherwise it is the least value that reaches the share.
    """
    quantity = _quantity(dist, "quantile")
    if type(q) is list:
        return [quantity.quantile(_probability(each, "quantile")) for each in q]
    return quantity.quantile(_probability(q, "quantile"))


@builtin("hdi")
def hdi(dist: Value, mass: Value) -> list[float]:
    """The narrowest `[lower, upper]` that holds `mass` of the probability, or 0.95 if left out."""
    return list(_quantity(dist, "hdi").hdi(0.95 if mass is None else _probability(mass, "hdi")))


def _centred(items: Value) -> list[Real]:
    numbers = []
    for place, item in enumerate(require_array(typed(items), "correlation")):
        if not isinstance(typed(item), NUMERIC):
            raise Error(f"correlation needs numbers, but item {place} is {describe(item)}")
        numbers.append(to_number(item))
    # Subtract the first number, so that constant data gives exactly 0 and not a rounding error.
    shifted = [x - numbers[0] for x in numbers]
    mean = divide(total(shifted), float(len(shifted)))
    return [x - mean for x in shifted]


@builtin("correlation")
def correlation(xs: Value, ys: Value) -> Real:
    """Pearson's correlation of two arrays of numbers. It is NaN if either never varies."""
    x, y = _centred(xs), _centred(ys)
    if len(x) != len(y) or len(x) < 2:
        raise Error(
            f"correlation needs two arrays of one length, 2 or more, but got {len(x)} and {len(y)}"
        )
    return clamp(divide(inner(x, y), sqrt(inner(x, x)) * sqrt(inner(y, y))), -1.0, 1.0)
