"""On the graph, a system of differential equations is one node, and not a node for each step."""

from __future__ import annotations

from collections.abc import Sequence

from ppl.library.additions.equations import Problem
from ppl.maths import Real
from ppl.native.graph.equations import traced_solution
from ppl.runtime.run import current
from ppl.runtime.values import Function, Value
from ppl.source import Address


class _TracedProblem(Problem):
    def order_of(self, times: list[Real]) -> Sequence[int]:
        """Random times cannot be sorted here. If they are out of order, the graph gives NaN."""
        are_known = all(type(t) is float for t in times)
        return super().order_of(times) if are_known else range(len(times))

    def solved(self, times: list[Real]) -> list[Real]:
        return traced_solution(self.slopes, self.y0, times, self.tolerance) or super().solved(times)


def ode(
    at: Address, f: Function, y0: list[Real], times: list[Real], options: Value
) -> list[list[Real]]:
    kind = Problem if current().tracer is None else _TracedProblem
    return kind(at, f, y0, options).states_at(times)
