"""Reading the values of a distribution that may differ from one execution to the next."""

from __future__ import annotations

from ppl.distributions.base import Distribution
from ppl.distributions.listed import Listed
from ppl.library.webppl import marginals
from ppl.maths import Real
from ppl.runtime.run import current
from ppl.runtime.values import Value
from ppl.source import Address


def support(dist: Distribution) -> list[Value] | dict[str, Real]:
    values = marginals.support(dist)
    if current().tracer is not None and isinstance(dist, Listed):
        dist.require_known_support()
    return values


def project(at: Address, dist: Value, field: Value, pick: Value) -> None:
    """Draws cannot hold symbolic values, so leave `marginalize` to enumerate."""
    marginals.require_distribution(dist, "marginalize")
