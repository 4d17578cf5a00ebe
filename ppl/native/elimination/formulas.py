"""The graph's operations, applied to arrays whose entries are nodes."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import partial
from math import inf

import numpy as np

from ppl.maths.functions import log_add_exp
from ppl.maths.symbolic import ADD, MULTIPLY, SELECT, Op, Real
from ppl.native.elimination.arrays import on_arrays
from ppl.native.graph.nodes import INPUT, STORED, Node
from ppl.native.graph.rewrites import is_truth
from ppl.runtime.handlers import GiveUp

# The constant that leaves the other argument as it is, and the one that decides the result alone.
# A choice that is off often appears as a factor of 0, and an impossible one as a term of -inf.
_NEUTRAL = {ADD: 0.0, MULTIPLY: 1.0, log_add_exp: -inf}
_ABSORBING = {ADD: -inf, MULTIPLY: 0.0}
_HELD = STORED, INPUT


class Formulas:
    """Equal entries are one node, so a table costs only as much as its distinct entries."""

    def __init__(self) -> None:
        self._made: dict[Hashable, Real] = {}
        # How many more nodes it may make.
        self.allowance: float = 0

    def apply(self, op: Op, args: Sequence[Real]) -> np.ndarray:
        if not any(type(x) is Node or getattr(x, "dtype", None) == "O" for x in args):
            return on_arrays(op, args)
        entries = np.asarray(np.frompyfunc(partial(self.make, op), len(args), 1)(*args))
        if entries.dtype != object or Node in set(map(type, entries.flat)):
            return entries
        return np.array(entries.tolist())

    def make(self, op: Op, *args: Real) -> Real:
        # As keys, True and 1.0 are equal.
        key: tuple[object, ...] = op, type(args[-1]), args
        if key not in self._made:
            self._made[key] = self._simplest(op, args)
        return self._made[key]

    def _simplest(self, op: Op, args: tuple[Real, ...]) -> Real:
        if op is SELECT and type(args[0]) is not Node:
            return args[1] if args[0] else args[2]
        if op is STORED:
            return Node(op, args) if type(args[0]) is Node and args[0].op not in _HELD else args[0]
        if Node not in map(type, args):
            return on_arrays(op, args).item()
        for this, other in (args, args[::-1]) if op in _NEUTRAL else ():
            if this == _NEUTRAL[op] and not is_truth(other):
                return other
            if this == _ABSORBING.get(op):
                return _ABSORBING[op]
        if (left := self.allowance) <= 0:
            raise GiveUp("summing its finite choices out would not pay")
        self.allowance = left - 1
        return op(*args)
