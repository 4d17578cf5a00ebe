"""The statements of one shape, as columns of operands and constants and the code that runs them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import compress, repeat

import numpy as np

from ppl.maths.symbolic import Real
from ppl.native.code import jit
from ppl.native.code.statements import Statement
from ppl.native.code.template import LEAF, NUMBER, PASSIVE, Expr, Shape, Template, in_order
from ppl.native.code.text import LoopWriter, is_instruction
from ppl.native.graph.nodes import TERMS

# A column that changes less often than this is treated as steady, and runs break where it does.
STEADY_RUN = 8
# In machine instructions: a function such as `exp`, and a plain statement with its bookkeeping.
CALL_COST, STATEMENT_COST = 25, 40
# Machine code by its text, which holds no data: refitting a model compiles nothing.
_compiled: dict[str, int] = {}


class Form:
    """What follows from a shape alone. It holds no data, so a refit works nothing out again."""

    def __init__(self, shape: Shape, weighted: bool, differentiate: bool) -> None:
        self.is_term = shape[0] in TERMS
        template = self.template = Template(shape)
        result = template.root
        seed: Real = 1.0
        self.leaves = list(template.constants)
        if weighted:
            self.leaves.append(seed := template.leaf(NUMBER))
            result = result * seed
        self.adjoint = None if self.is_term else template.leaf(PASSIVE)
        gains = template.gradient(seed if self.is_term else self.adjoint) if differentiate else {}
        self.result = template.lowered(result)
        self.gains = {operand: template.lowered(gain) for operand, gain in gains.items()}
        self.columns = _data_frontier([self.result, *self.gains.values()])
        self.data = [expr for expr in in_order(self.columns) if expr.op is not LEAF]
        # By which leaves are steady and, for a text, whether it runs backward.
        self._texts: dict[tuple[frozenset[Expr], bool], tuple[str, set[str]]] = {}
        self._costs: dict[frozenset[Expr], float] = {}

    def evaluate(self, given: list[list[float]]) -> list[list[float]]:
        """The columns, from a list of values for each leaf."""
        known: dict[Expr, list[float]] = {
            leaf: list(map(bool, values)) if leaf.boolean else values
            for leaf, values in zip(self.leaves, given, strict=True)
        }
        for expr in self.data:
            args = [known[x] if isinstance(x, Expr) else repeat(x) for x in expr.args]
            known[expr] = list(map(expr.op.evaluate, *args))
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

    def text(self, steady: frozenset[Expr], backward: bool) -> tuple[str, set[str]]:
        if (steady, backward) not in self._texts:
            writer = LoopWriter(self.template.operands, self.columns, steady)
            if backward:
                text = writer.backward(self.result, self.adjoint, self.gains)
            else:
                text = writer.forward(self.result, self.is_term)
            self._texts[steady, backward] = text, writer.imports
        return self._texts[steady, backward]


_form = lru_cache(1_024)(Form)


class Loop:
    def __init__(self, rows: Sequence[Statement], differentiate: bool) -> None:
        first = rows[0]
        self.is_term = first.is_term
        self.slots = np.array([row.slot for row in rows])
        self.operands = np.array([[x.slot for x in row.operands] for row in rows], dtype=np.int64)
        given = np.array([row.constants for row in rows]).T.tolist()
        if weighted := self.is_term and any(row.weight > 1 for row in rows):
            given.append([row.weight for row in rows])
        wanted = differentiate and (first.active or self.is_term) and not first.is_choice
        self.form = _form(first.shape, weighted, wanted)
        table = self.form.evaluate(given)
        self.constants = np.array(table, dtype=float).reshape(len(table), len(rows)).T
        self._find_steady()

    def _find_steady(self) -> None:
        leaves = [*self.form.template.operands, *self.form.columns]
        # Whether each row must start a new run.
        self.breaks = np.ones(len(self.slots), dtype=bool)
        if len(self.slots) == 1:
            self.steady = frozenset(leaves)
            return
        table = np.hstack([self.operands, self.constants.view(np.int64)])
        changes = table[1:] != table[:-1]
        steady = changes.sum(axis=0) * STEADY_RUN < len(table)
        self.steady = frozenset(compress(leaves, steady))
        self.breaks[1:] = changes[:, steady].any(axis=1)

    @property
    def cost(self) -> float:
        return self.form.cost(self.steady if len(self.slots) >= STEADY_RUN else frozenset())


def machine_code(loops: Iterable[Loop], backward: bool) -> list[int]:
    """The address of each loop's function. Those not seen before are compiled together."""
    texts = [loop.form.text(loop.steady, backward) for loop in loops]
    with jit.LOCK:
        if new := {text: imports for text, imports in texts if text not in _compiled}:
            names = [f"loop{len(_compiled) + i}" for i in range(len(new))]
            functions = [
                text.replace("@(", f"@{name}(") for text, name in zip(new, names, strict=True)
            ]
            module = "\n".join([*sorted(set().union(*new.values())), *functions])
            addresses = jit.load(jit.assemble(module, optimise=False), names)
            _compiled.update(zip(new, addresses, strict=True))
    return [_compiled[text] for text, _ in texts]


def _data_frontier(roots: list[Real]) -> list[Expr]:
    """The largest expressions of constants alone, each of which becomes a column."""
    used = [arg for expr in in_order(roots) if not expr.data for arg in expr.args]
    return list(dict.fromkeys(x for x in [*roots, *used] if isinstance(x, Expr) and x.data))
