"""A system of differential equations, solved as one wide node."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ppl.maths.functions import where
from ppl.maths.symbolic import Formula, Real
from ppl.maths.whole import WholeOp
from ppl.native.graph.nodes import INPUT, Node
from ppl.native.graph.rewrites import is_truth
from ppl.native.graph.wide import is_packable, packed
from ppl.runtime.handlers import GiveUp
from ppl.runtime.run import current


class System(NamedTuple):
    """The first argument of SOLUTION. The other packs `y0`, the parameters, and the times."""

    width: int
    time: Node
    states: list[Node]
    slopes: list[Real]
    # What the slopes read that depends on neither the time nor the states.
    parameters: list[Node]
    # Those of the packed numbers, other than the times, that are random.
    varied: list[int]
    tolerance: float


def _slots_needed(system: System) -> int:
    from ppl.native.code.integration import ROWS

    columns = 1 + len(system.varied)
    return system.width * (columns + 2) + ROWS * len(system.states) * columns + 1


SOLUTION = WholeOp("solution", _slots_needed)


def traced_solution(
    slopes_at: Callable[[Real, list[Real]], list[Real]],
    y0: list[Real],
    times: list[Real],
    tolerance: float,
) -> list[Real] | None:
    """The states at each time, end to end, or None if they depend on nothing random."""
    tracer: Any = current().tracer
    time, states, checks = Node(INPUT, ()), [Node(INPUT, ()) for _ in y0], len(tracer.checks)
    slopes = slopes_at(time, list(states))
    if len(tracer.checks) > checks:
        raise GiveUp("the slopes of its ode can end in an error")
    parameters = _parameters(slopes, {time, *states})
    inputs = [*y0, *(where(x, 1.0, 0.0) if is_truth(x) else x for x in parameters)]
    if not any(isinstance(x, Formula) for x in [*inputs, *times]):
        return None
    if not is_packable([*inputs, *times]):
        raise GiveUp("its ode differs from row to row")
    varied = [place for place, x in enumerate(inputs) if isinstance(x, Node)]
    system = System(len(times) * len(y0), time, states, slopes, parameters, varied, tolerance)
    return Node(SOLUTION, (system, packed([*inputs, *times]))).unpack()


def _parameters(slopes: list[Real], arguments: set[Node]) -> list[Node]:
    changes: dict[Real, bool] = dict.fromkeys(arguments, True)

    def is_changing(value: Real) -> bool:
        if isinstance(value, Node) and value not in changes:
            changes[value] = any([is_changing(arg) for arg in value.args])  # noqa: C419
        return isinstance(value, Node) and changes[value]

    read = [x for x in slopes if not is_changing(x)]
    read += [x for node, does in list(changes.items()) if does for x in node.args]
    fixed = [x for x in read if type(x) not in (float, bool) and not is_changing(x)]
    if not all(isinstance(x, Node) for x in fixed):
        raise GiveUp("the slopes of its ode read a table")
    return list(dict.fromkeys(fixed))
