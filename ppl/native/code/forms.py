"""What follows from the shape of a statement: its value, its derivatives and their code."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ppl.maths.symbolic import Real
from ppl.native.code.template import LEAF, NUMBER, PASSIVE, Expr, Shape, Template, in_order
from ppl.native.code.text import LoopWriter, is_instruction
from ppl.native.code.vector_text import VectorWriter
from ppl.native.graph.columns import evaluate_each
from ppl.native.graph.nodes import TERMS

# In machine instructions: a function such as `exp`, and a plain statement with its bookkeeping.
CALL_COST, STATEMENT_COST = 25, 40
# A function's LLVM text, and what it needs declared beside it.
Text = tuple[str, set[str]]


class Form:
    """What follows from a shape alone. It holds no data, so a refit works nothing out again."""

    def __init__(
        self, shape: Shape, weighted: bool, differentiate: bool, finite_data: bool
    ) -> None:
        self.is_term = shape[0] in TERMS
        template = self.template = Template(shape)
        result = template.root
        seed: Real = 1.0
        self.leaves = list(template.constants)
        if weighted:
            self.leaves.append(seed := template.leaf(NUMBER))
            result = result * seed
        self.adjoint = None if self.is_term else template.leaf(PASSIVE)
        gains = (
            template.gradient(seed if self.is_term else self.adjoint, template.root, finite_data)
            if differentiate
            else {}
        )
        self.result = template.lowered(result)
        self.gains = {operand: template.lowered(gain) for operand, gain in gains.items()}
        self.columns = _data_frontier([self.result, *self.gains.values()])
        self.data = [expr for expr in in_order(self.columns) if expr.op is not LEAF]
        # By which leaves are steady and, for a text, whether it runs backward.
        self._texts: dict[tuple[frozenset[Expr] | tuple[int, ...], bool], Text] = {}
        self._costs: dict[frozenset[Expr], float] = {}

    def evaluate(self, given: Sequence[np.ndarray | float]) -> list[np.ndarray | Real]:
        """The columns, from each leaf's values. One number stands for the same in every row."""
        known: dict[Expr, np.ndarray | Real] = {
            leaf: values != 0 if leaf.boolean else values
            for leaf, values in zip(self.leaves, given, strict=True)
        }
        for expr in self.data:
            args = [known[x] if isinstance(x, Expr) else x for x in expr.args]
            known[expr] = evaluate_each(expr.op, args)
        return [known[column] for column in self.columns]

    def cost(self, steady: frozenset[Expr]) -> float:
        """Roughly the time of one row, where a plain statement takes 1."""
        if steady not in self._costs:
            varying, work = set(self.template.operands) - steady, 0
            for expr in in_order([self.result]):
                if not varying.isdisjoint(expr.args):
                    varying.add(expr)
                    work += 1 if is_instruction(expr.op.name) else CALL_COST
            self._costs[steady] = max(1.0, work / STATEMENT_COST)
        return self._costs[steady]

    def text(self, steady: frozenset[Expr], backward: bool) -> Text:
        if (steady, backward) not in self._texts:
            writer = LoopWriter(self.template.operands, self.columns, steady)
            self._texts[steady, backward] = self._written(writer, backward)
        return self._texts[steady, backward]

    def vector_text(self, kinds: tuple[int, ...], backward: bool) -> Text:
        if (kinds, backward) not in self._texts:
            writer = VectorWriter(self.template.operands, self.columns, kinds)
            self._texts[kinds, backward] = self._written(writer, backward)
        return self._texts[kinds, backward]

    def _written(self, writer: LoopWriter, backward: bool) -> Text:
        if backward:
            return writer.backward(self.result, self.adjoint, self.gains), writer.imports
        return writer.forward(self.result, self.is_term), writer.imports


_form = lru_cache(1_024)(Form)


def form_and_columns(
    shape: Shape, given: Sequence[np.ndarray | float], differentiate: bool, weighted: bool = False
) -> tuple[Form, list[np.ndarray | Real]]:
    """Derivatives take less care, and so less time, if every column is finite."""
    form = _form(shape, weighted, differentiate, True)
    columns = form.evaluate(given)
    if differentiate and not all(np.isfinite(column).all() for column in columns):
        form = _form(shape, weighted, differentiate, False)
        columns = form.evaluate(given)
    return form, columns


def _data_frontier(roots: list[Real]) -> list[Expr]:
    """The largest expressions of constants alone, each of which becomes a column."""
    used = [arg for expr in in_order(roots) if not expr.data for arg in expr.args]
    return list(dict.fromkeys(x for x in [*roots, *used] if isinstance(x, Expr) and x.data))
