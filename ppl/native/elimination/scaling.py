"""Sums a variable out of tables of nodes with few exponentials and logarithms.

log sum(x exp(r)) = top + log sum(x exp(r - top)), where top is the greatest r. Each x is a
probability that the model had before it took a logarithm, and is known to be above 0. So the sum is
at least the x beside the top, and only terms that are negligible beside that can underflow.

Along a chain this is the forward algorithm with scaling, whose steps need only products and sums.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from math import exp, inf

import numpy as np

from ppl.maths.functions import OPS, log_add_exp
from ppl.maths.symbolic import ADD, DIVIDE, MULTIPLY, SELECT, SUBTRACT, Op, Real
from ppl.native.elimination.buckets import Semiring
from ppl.native.elimination.formulas import Formulas
from ppl.native.graph.nodes import LARGER, STORED, Node
from ppl.native.graph.rewrites import EXPONENTIALS, LOGISTICS

# A long sum is stored this many terms at a time, so that its statements have few shapes.
GROUP = 8
# A table of known log weights is taken out of logarithms if none is further from 0 than this.
MODERATE = 100.0
# Floors for the scales, which keep an impossible sum from becoming NaN.
LEAST_LOG, LEAST = -1e300, 1e-300
EXP, LOG = OPS["exp"], OPS["log"]


class Scaling(Semiring):
    """Log weights that are nodes. `scales` collects the terms that it takes out of them."""

    def __init__(self, formulas: Formulas) -> None:
        plus = np.frompyfunc(partial(formulas.make, log_add_exp), 2, 1)
        super().__init__(self._times, plus, dtype=object)
        self._apply, self._make = formulas.apply, formulas.make
        self.scales: list[Real] = []
        self.positive: dict[Node, bool] = {}

    def _times(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        product = self._apply(ADD, (a, b))
        return self._apply(STORED, (product,)) if product.size > GROUP**2 else product

    def by_group(self, weights: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
        return self._apply(STORED, (super().by_group(weights, groups, count),))

    def is_positive(self, x: Real) -> bool:
        """Whether its form shows that it is above 0."""
        if type(x) is not Node:
            return type(x) is float and 0.0 < x < inf
        if x not in self.positive:
            args = [arg for arg in x.args if arg != 0.0 or x.op is not ADD]
            is_arithmetic = x.op in (ADD, MULTIPLY, DIVIDE)
            combines = is_arithmetic and {self.is_positive(arg) for arg in args} == {True}
            self.positive[x] = combines or x.op in EXPONENTIALS or x.op in LOGISTICS
        return self.positive[x]

    def contracted(self, arrays: Sequence[np.ndarray], shape: list[int], axis: int) -> np.ndarray:
        pairs = [self._parted(array) for array in arrays]
        factors = [x for x, _ in pairs if (x != 1.0).any()]
        # A short sum in logs is one statement, which is quickest unless others must wait for it.
        if shape[axis] <= (GROUP if len(shape) == 1 else 1 if factors and len(shape) == 2 else 2):
            total = super().contracted(arrays, shape, axis)
            return self._apply(STORED, (total,)) if total.ndim else total
        logs = [r for _, r in pairs if (r != 0.0).any()]
        rest = reduce(self.times, sorted(logs, key=np.size) or [np.zeros(())])
        rest = np.broadcast_to(rest, np.broadcast_shapes(rest.shape, _along(shape, axis)))
        top = self._apply(LARGER, (self._folded(LARGER, rest, axis), LEAST_LOG))
        shares = self._apply(EXP, (self._apply(SUBTRACT, (rest, top)),))
        shares = np.where(rest == -inf, 0.0, self._apply(STORED, (shares,)))
        for factor in sorted(factors, key=np.size):
            shares = self._apply(MULTIPLY, (shares, factor))
        sums = self._folded(ADD, np.broadcast_to(shares, shape), axis)
        if len(shape) == 2 and top.size == 1:
            return self._rescaled(sums.ravel(), top.item())
        # These may be too far apart to serve as a later sum's x, and STORED hides their form.
        total = self._apply(ADD, (self._apply(STORED, (self._apply(LOG, (sums,)),)), top))
        return total.squeeze(axis)

    def _rescaled(self, sums: np.ndarray, top: Real) -> np.ndarray:
        """The logs of one step of a chain, less what keeps the greatest of them at 0."""
        scale = self._make(LARGER, self._folded(LARGER, sums, 0).item(), LEAST)
        self.scales += top, self._make(LOG, scale)
        shares = self._apply(DIVIDE, (sums, scale))
        self.positive |= {x: True for x in shares.tolist() if type(x) is Node}
        return self._apply(LOG, (shares,))

    def _folded(self, op: Op, entries: np.ndarray, axis: int) -> np.ndarray:
        """They are combined along an axis, which is left with a length of 1."""
        parts = np.split(entries, entries.shape[axis], axis)
        while len(parts) > 1:
            groups = [parts[i : i + GROUP] for i in range(0, len(parts), GROUP)]
            parts = [reduce(lambda a, b: self._apply(op, (a, b)), group) for group in groups]
            parts = [self._apply(STORED, (x,)) for x in parts] if len(parts) > 1 else parts
        return parts[0]

    def _parted(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """x and r, such that each weight is log(x) + r."""
        if weights.dtype != object and (abs(weights) < MODERATE).all():
            return np.exp(weights), np.zeros(())
        parts = np.frompyfunc(self._part, 1, 2)(weights)
        return np.asarray(parts[0]), np.asarray(parts[1])

    def _part(self, weight: Real) -> tuple[Real, Real]:
        is_sum = type(weight) is Node and weight.op is ADD
        for this, other in (weight.args, weight.args[::-1]) if is_sum else [(weight, 0.0)]:
            if type(this) is Node and (x := self._unlogged(this)) is not None:
                return x, other
        return 1.0, weight

    def _unlogged(self, weight: Real) -> Real | None:
        """The positive number that this is the log of, if that is at hand."""
        if type(weight) is not Node:
            return exp(weight) if abs(weight) < MODERATE else None
        if weight.op is SELECT:
            ways = [self._unlogged(way) for way in weight.args[1:]]
            return None if None in ways else self._make(SELECT, weight.args[0], *ways)
        return weight.args[0] if weight.op is LOG and self.is_positive(weight.args[0]) else None


def _along(shape: list[int], axis: int) -> list[int]:
    return [length if place == axis else 1 for place, length in enumerate(shape)]
