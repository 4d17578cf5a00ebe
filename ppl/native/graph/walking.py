"""Visits a graph's nodes without recursion, since a long chain makes a deep graph."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator

from ppl.maths.symbolic import Real
from ppl.native.graph.nodes import CHOICE, Node


def in_order(
    roots: Iterable[Real], within: Container[Node] | None = None, *, draws: bool = False
) -> list[Node]:
    """The nodes under some roots, each after its arguments. `draws` adds those of choices."""
    found: list[Node] = []
    seen: set[Node] = set()
    path: list[tuple[Node | None, Iterator[Real]]] = [(None, iter(roots))]
    while path:
        for arg in path[-1][1]:
            if type(arg) is Node and arg not in seen and (within is None or arg in within):
                seen.add(arg)
                path.append((arg, iter(() if arg.op is CHOICE and not draws else arg.args)))
                break
        else:
            if (node := path.pop()[0]) is not None:
                found.append(node)
    return found
