"""Finds the parts of a graph that differ only in what they read, as a mixture's points do."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Mapping, Sequence

from ppl.maths.symbolic import Op, Real
from ppl.native.graph.nodes import CHOICE, INPUT, Node
from ppl.native.graph.walking import in_order


class Pattern:
    """The nodes `within` some roots, with a hole for each of their `inputs`.

    Patterns with equal keys are alike, and `kind` says what must be alike in their inputs.
    """

    def __init__(
        self,
        roots: Sequence[Real],
        within: Container[Node],
        kind: Callable[[Real], Hashable],
    ) -> None:
        self.inputs: list[Real] = []
        # Each step is an operation and its arguments, or None and the kind of an input.
        steps: list[tuple[Op | None, Hashable]] = []
        places: dict[Node, int] = {}

        def place(x: Real, is_measurement: bool = False) -> object:
            """A step's number, or a constant with its type, since True and 1.0 are equal."""
            if type(x) is not Node and not is_measurement:
                return x, type(x)
            if x not in places:
                places[x] = len(steps)
                steps.append((None, kind(x)))
                self.inputs.append(x)
            return places[x]

        for node in in_order(roots, within):
            is_density = node.op.compound and not node.op.partials
            args = [
                # A whole number may rule a value out, which is worth knowing before the sum.
                place(x, is_density and type(x) is float and not x.is_integer())
                for x in (() if node.op is CHOICE else node.args)
            ]
            places[node] = len(steps)
            steps.append((node.op, tuple(args)))
        ends = tuple(map(place, roots))
        self.key = tuple(steps), ends

    def blank(self) -> tuple[list[Real], set[Node], list[Node]]:
        """A copy's roots, the nodes within it, and the holes in place of its inputs."""
        made: list[Node] = []

        def at(place: Real) -> Real:
            return made[place] if type(place) is int else place[0]

        for op, args in self.key[0]:
            made.append(Node(INPUT, ()) if op is None else Node(op, tuple(map(at, args))))  # type: ignore[call-overload]
        holes = [node for node, (op, _) in zip(made, self.key[0], strict=True) if op is None]
        return list(map(at, self.key[1])), set(made).difference(holes), holes


def filled(
    nodes: Sequence[Node], inputs: Mapping[Node, Real], make: Callable[..., Real]
) -> dict[Real, Real]:
    """What each of some nodes, given in order, becomes when the holes have these inputs."""
    copies: dict[Real, Real] = dict(inputs)
    for node in nodes:
        if node not in inputs:
            args = [copies[x] if type(x) is Node else x for x in node.args]
            is_unique = node.op.random or node.op is CHOICE
            copies[node] = Node(node.op, tuple(args)) if is_unique else make(node.op, *args)
    return copies
