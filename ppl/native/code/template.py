"""One shape of statement as an expression over placeholders, expanded and differentiated."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from ppl.maths.functions import OPS, chain_rule
from ppl.maths.symbolic import ADD, DIVIDE, MULTIPLY, SELECT, Formula, Op, Real
from ppl.native.graph.nodes import SymbolicRng
from ppl.native.graph.rewrites import REWRITES, Operation, is_truth

# A shape is a tree in prefix order: an Op, its number of arguments, and for each a tree or a leaf.
Shape = tuple[Any, ...]
# The leaves: another statement's result (one that gradients reach, any other number, a boolean),
# and a constant (a number, a boolean, the place of a table).
ACTIVE, PASSIVE, TEST, NUMBER, FLAG, TABLE = "xptnfa"
OPERANDS = (ACTIVE, PASSIVE, TEST)
# A whole number in a shape repeats an earlier tree or leaf, counting them in the order they end.
LEAF = Op("leaf", float)
# Their rules could turn an expansion back into the operation that it came from.
_RAISING = OPS["log"], OPS["log1p"], DIVIDE


class Expr(Operation):
    __slots__ = ("active", "data", "template")

    def __init__(self, template: Template, op: Op, args: tuple[Real, ...]) -> None:
        super().__init__(op, args)
        self.template = template
        parts = [arg for arg in args if isinstance(arg, Expr)]
        self.active: bool = not self.boolean and any(part.active for part in parts)
        # Whether it follows from constants alone, and so can be worked out beforehand.
        self.data: bool = not op.random and all(part.data for part in parts)

    def apply(self, op: Op, args: tuple[Real, ...]) -> Real:
        return self.template.make(op, args)


class Template:
    """Equal expressions are one object, so a value and its derivative share their work."""

    def __init__(self, shape: Shape) -> None:
        self.operands: list[Expr] = []
        self.constants: list[Expr] = []
        self._interned: dict[Hashable, Expr] = {}
        self._lowered: dict[Expr, Real] = {}
        self._lowering = False
        self._rng = SymbolicRng(lambda op, args: Expr(self, op, args))
        self._parsed: list[Real] = []
        self.root = self._parse(iter(shape))

    def _parse(self, tokens: Iterator[Any]) -> Real:
        if type(token := next(tokens)) is int:
            return self._parsed[token]
        self._parsed.append(self._parse_new(token, tokens))
        return self._parsed[-1]

    def _parse_new(self, token: Any, tokens: Iterator[Any]) -> Real:
        if isinstance(token, Op):
            args = tuple([self._parse(tokens) for _ in range(next(tokens))])
            if token.random:
                return (
                    token.evaluate(*args, self._rng) if token.compound else Expr(self, token, args)
                )
            return self.make(token, args)
        leaf = self.leaf(token)
        (self.operands if token in OPERANDS else self.constants).append(leaf)
        return leaf

    def leaf(self, kind: str) -> Expr:
        leaf = Expr(self, LEAF, ())
        leaf.boolean, leaf.active, leaf.data = (
            kind in (TEST, FLAG),
            kind == ACTIVE,
            kind not in OPERANDS,
        )
        return leaf

    def make(self, op: Op, args: tuple[Real, ...]) -> Real:
        if not any(isinstance(arg, Formula) for arg in args) or (op.compound and not op.partials):
            return op.evaluate(*args)
        if op is ADD or op is MULTIPLY:
            for this, other in (args, args[::-1]):
                if this == float(op is MULTIPLY) and not is_truth(other):
                    return other
        rewrites = op in REWRITES and (not self._lowering or op not in _RAISING)
        if rewrites and (simpler := REWRITES[op](*args)) is not None:
            return simpler
        key = op, *[arg if isinstance(arg, Expr) else repr(arg) for arg in args]
        if key not in self._interned:
            self._interned[key] = Expr(self, op, args)
        return self._interned[key]

    def gradient(self, seed: Real, root: Real, finite_data: bool = False) -> dict[Expr, Real]:
        """What each active operand's adjoint gains, when the root's adjoint is `seed`."""
        adjoints: dict[Expr, Real] = {root: seed} if isinstance(root, Expr) else {}
        for expr in reversed(in_order([root])):
            if expr not in adjoints or not expr.active or expr.op.partials is None:
                continue
            for arg, gain in zip(expr.args, _gains(expr, adjoints[expr], finite_data), strict=True):
                if gain is not None and isinstance(arg, Expr) and arg.active:
                    adjoints[arg] = adjoints.get(arg, 0.0) + gain
        return {leaf: adjoints[leaf] for leaf in self.operands if leaf.active and leaf in adjoints}

    def lowered(self, expr: Real) -> Real:
        """The same in primitive operations alone."""
        if not isinstance(expr, Expr) or expr.op is LEAF:
            return expr
        self._lowering = True
        if expr not in self._lowered:
            args = tuple([self.lowered(arg) for arg in expr.args])
            if expr.op.compound:
                result = self.lowered(expr.op.evaluate(*args))
            elif expr.op.random:
                result = Expr(self, expr.op, args)
            else:
                result = self.make(expr.op, args)
            self._lowered[expr] = result
            if isinstance(result, Expr):
                self._lowered[result] = result
        return self._lowered[expr]


def _gains(expr: Expr, adjoint: Real, finite_data: bool) -> list[Real | None]:
    """What the adjoint of each argument gains from that of an expression."""
    if expr.op is SELECT:
        return [None, SELECT(expr.args[0], adjoint, 0.0), SELECT(expr.args[0], 0.0, adjoint)]
    assert expr.op.partials is not None

    def gain(slope: Real) -> Real:
        is_finite = finite_data and isinstance(slope, Expr) and slope.data
        return adjoint * slope if is_finite else chain_rule(adjoint, slope)

    return [None if x is None else gain(x) for x in expr.op.partials(expr, *expr.args)]


def in_order(roots: Iterable[Real]) -> list[Expr]:
    """The expressions under some roots, each after its arguments."""
    seen: dict[Expr, None] = {}

    def visit(expr: Real) -> None:
        if isinstance(expr, Expr) and expr not in seen:
            for arg in expr.args:
                visit(arg)
            seen[expr] = None

    for root in roots:
        visit(root)
    return list(seen)
