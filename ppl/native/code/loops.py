"""The statements of one shape, as columns of operands and constants and the code that runs them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import repeat

import numpy as np

from ppl.maths.symbolic import Real
from ppl.native.code import jit
from ppl.native.code.statements import Statement
from ppl.native.code.template import LEAF, NUMBER, PASSIVE, Expr, Template, in_order
from ppl.native.code.text import LoopWriter, is_instruction

# A column that changes less often than this is treated as steady, and runs break where it does.
STEADY_RUN = 8
# In machine instructions: a function such as `exp`, and a plain statement with its bookkeeping.
CALL_COST, STATEMENT_COST = 25, 40
# Machine code by its text, which holds no data: refitting a model compiles nothing.
_compiled: dict[str, int] = {}


class Loop:
    def __init__(self, rows: Sequence[Statement], differentiate: bool) -> None:
        self.is_term = rows[0].is_term
        self.slots = np.array([row.slot for row in rows])
        self.operands = np.array([[x.slot for x in row.operands] for row in rows], dtype=np.int64)
        template = self.template = Template(rows[0].shape)
        given = np.array([row.constants for row in rows]).T.tolist()
        known: dict[Expr, list[float]] = dict(zip(template.constants, given, strict=True))
        result = template.root
        seed: Real = 1.0
        if self.is_term and any(row.weight > 1 for row in rows):
            known[seed := template.leaf(NUMBER)] = [row.weight for row in rows]
            result = result * seed
        self.adjoint = None if self.is_term else template.leaf(PASSIVE)
        wanted = differentiate and (rows[0].active or self.is_term) and not rows[0].is_choice
        gains = (
            template.gradient(self.adjoint if self.adjoint is not None else seed) if wanted else {}
        )
        self.result = template.lowered(result)
        self.gains = {operand: template.lowered(gain) for operand, gain in gains.items()}
        self.columns = _data_frontier([self.result, *self.gains.values()])
        table = [_evaluate(column, known) for column in self.columns]
        self.constants = np.array(table, dtype=float).reshape(len(table), len(rows)).T
        self._find_steady()

    def _find_steady(self) -> None:
        table = np.hstack([self.operands, self.constants.view(np.int64)])
        changes = table[1:] != table[:-1]
        steady = changes.sum(axis=0) * STEADY_RUN < len(table)
        leaves = [*self.template.operands, *self.columns]
        self.steady = {leaf for leaf, fixed in zip(leaves, steady, strict=True) if fixed}
        # Whether each row must start a new run.
        self.breaks = np.concatenate([[True], changes[:, steady].any(axis=1)])

    @property
    def cost(self) -> float:
        """Roughly the time of one row, where a plain statement takes 1."""
        varying, work = set[Expr](), 0
        for expr in in_order([self.result]):
            if expr.op is LEAF:
                if not expr.data and (expr not in self.steady or len(self.slots) < STEADY_RUN):
                    varying.add(expr)
            elif not varying.isdisjoint(expr.args):
                varying.add(expr)
                work += 1 if is_instruction(expr.op.name) else CALL_COST
        return max(1.0, work / STATEMENT_COST)

    def text(self, backward: bool) -> tuple[str, set[str]]:
        writer = LoopWriter(self.template.operands, self.columns, self.steady)
        if backward:
            return writer.backward(self.result, self.adjoint, self.gains), writer.imports
        return writer.forward(self.result, self.is_term), writer.imports


def machine_code(loops: Iterable[Loop], backward: bool) -> list[int]:
    """The address of each loop's function. Those not seen before are compiled together."""
    texts = [loop.text(backward) for loop in loops]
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


def _evaluate(expr: Expr, known: dict[Expr, list[float]]) -> list[float]:
    for part in in_order([expr]):
        if part.op is LEAF:
            if part.boolean:
                known[part] = list(map(bool, known[part]))
        elif part not in known:
            args = [known[x] if isinstance(x, Expr) else repeat(x) for x in part.args]
            known[part] = list(map(part.op.evaluate, *args))
    return known[expr]
