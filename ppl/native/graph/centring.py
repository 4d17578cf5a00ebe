"""How NUTS holds a choice whose location or scale is random, so that it meets no funnel.

Suppose that the rest of the model observed the choice at `anchor`, with some `precision`. What the
chain holds is the choice standardised by the mean and the scale that it would then have. That is
the non-centred form wherever the prior is much the narrower, and the centred form wherever it is
much the wider. Warm-up learns the two numbers. Any values give the same posterior.
"""

from __future__ import annotations

from ppl.maths.functions import log, sqrt
from ppl.maths.symbolic import Real
from ppl.native.graph.nodes import INPUT, Node


class Centring:
    """While `share` is 0 the prior is ignored, and the chain holds the choice as it is."""

    def __init__(self, location: Real, scale: Real) -> None:
        self.location, self.scale = location, scale
        self.share, self.precision, self.anchor = (Node(INPUT, ()) for _ in range(3))
        whole = self.share + (1.0 - self.share + self.precision) * scale * scale
        self._weight_of_prior = self.share / whole
        self._stretch = scale / sqrt(whole)
        self.log_stretch = log(self._stretch)

    def _shift(self) -> Real:
        return self.anchor + self._weight_of_prior * (self.location - self.anchor)

    def coordinate(self, held: Real) -> Real:
        return self._shift() + self._stretch * held

    def held(self, coordinate: Real) -> Real:
        return (coordinate - self._shift()) / self._stretch
