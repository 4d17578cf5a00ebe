"""Compiles the slopes of a system of differential equations, with those of its derivatives.

The derivative S of the states by an input p follows S' = (df/dy) S + df/dp.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ppl.maths.functions import chain_rule
from ppl.maths.linear import total
from ppl.maths.symbolic import Real
from ppl.native.code import integration
from ppl.native.code.launch import address_of
from ppl.native.code.loops import machine_code
from ppl.native.code.template import ACTIVE, PASSIVE, TEST, Expr, Template
from ppl.native.code.text import LoopWriter
from ppl.native.graph.equations import System
from ppl.native.graph.nodes import Node

# About how many times a solution evaluates its slopes.
EVALUATIONS = 300


class SolverCall:
    def __init__(self, system: System, slot: int, active: bool) -> None:
        varied, states = system.varied * active, len(system.states)
        writer = _SlopesWriter(system, varied)
        [function] = machine_code([(writer.function(), writer.imports)])
        first_time = states + len(system.parameters)
        # In the order of the fields of `SolverCells`.
        cells = [function, slot, states, first_time, system.width // states, len(varied)]
        self._places = np.array(varied, dtype=np.int64)
        self.operands, self.constants = (
            np.array([*cells, self._places.ctypes.data]),
            np.array([system.tolerance]),
        )
        self.cost = EVALUATIONS * states * (1 + len(varied)) / 4

    def code(self, backward: bool) -> int:
        return address_of(integration.solution_backward if backward else integration.solution)


class _SlopesWriter(LoopWriter):
    def __init__(self, system: System, varied: Sequence[int]) -> None:
        super().__init__((), (), ())
        self.system, self.varied, self.template = system, varied, Template((PASSIVE,))
        self._exprs: dict[Node, Real] = {system.time: self.template.root}
        self._names[self.template.root, "double"] = "%time", False
        for place, node in enumerate(system.states):
            self._exprs[node] = self._loaded("%y", place, ACTIVE)
        for place, node in enumerate(system.parameters, len(system.states)):
            self._exprs[node] = self._loaded("%inputs", place, TEST if node.boolean else ACTIVE)

    def _loaded(self, array: str, place: int, kind: str) -> Expr:
        self.template.operands.append(leaf := self.template.leaf(kind))
        self._names[leaf, "double"] = (
            self._add(f"load double, ptr {self._element(array, place)}"),
            False,
        )
        return leaf

    def _expr(self, value: Real) -> Real:
        if isinstance(value, Node) and value not in self._exprs:
            self._exprs[value] = self.template.make(value.op, tuple(map(self._expr, value.args)))
        return self._exprs[value] if isinstance(value, Node) else value

    def _results(self) -> list[Real]:
        system, size = self.system, len(self.system.states)
        slopes = list(map(self._expr, system.slopes))
        gradients = [self.template.gradient(1.0, slope) for slope in slopes if self.varied]
        leaves = [self._exprs[node] for node in [*system.states, *system.parameters]]
        for column, place in enumerate(self.varied, 1):
            own = [self._loaded("%y", column * size + i, PASSIVE) for i in range(size)]
            for by in gradients:
                terms = [chain_rule(by[y], s) for y, s in zip(leaves, own, strict=False) if y in by]
                direct = place >= size and leaves[place] in by
                slopes.append(total([*terms, by[leaves[place]]] if direct else terms))
        return slopes

    def function(self) -> str:
        for place, result in enumerate(self._results()):
            value = self._number(self.template.lowered(result))[0]
            self.body.append(f"store double {value}, ptr {self._element('%dy', place)}")
        lines = [
            "define double @(ptr %inputs, double %time, ptr %w, i64 %state, i64 %into) nounwind {",
            "%y = getelementptr double, ptr %w, i64 %state",
            "%dy = getelementptr double, ptr %w, i64 %into",
            *self.before,
            *self.body,
            "ret double 0.0\n}",
        ]
        return "\n".join(lines)
