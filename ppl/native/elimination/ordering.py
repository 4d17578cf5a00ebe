"""Finds an order in which to sum variables out, and its cost, from the tables' scopes alone."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Iterable, Iterator
from heapq import heapify, heappop, heappush
from itertools import chain
from math import prod
from typing import NamedTuple

from ppl.native.elimination.tables import Limits, Scope, Table, TooCostly, Variables

# A plan with less work than this is not worth trying to better.
CHEAP = 1_000_000
# With more neighbours than this a variable's table is out of reach, so their links are not counted.
MOST_NEIGHBOURS = 32


class _Plan(NamedTuple):
    # The entries of all the tables that it works through, and of the largest.
    work: int
    widest: int
    order: list[int]


def plan(
    variables: Variables, tables: Iterable[Table], limits: Limits, last: Container[int] = ()
) -> list[int]:
    """An order that ends with the variables in `last`. It looks harder while that could pay."""
    scopes = {table.scope for table in tables}
    graph = _Graph(variables, scopes)
    cheap = limits.cheap * len(graph.neighbours)
    best = graph.follow(graph.greedily(graph.left_over, last), cheap)
    if best.work > cheap:
        graph = _Graph(variables, scopes)
        best = graph.follow(graph.greedily(graph.fill, last), limits.work)
    for direction in (1, -1) if best.work > CHEAP else ():
        graph = _Graph(variables, scopes)
        # A derived variable goes just before the first of those that define it.
        places = {v: direction * v for v in graph.neighbours}
        for v, scope in graph.definitions.items():
            places[v] = min([places[other] for other in scope], default=0)
        order = sorted(places, key=lambda v: (v in last, places[v], -v))
        best = min(best, graph.follow(order, min(best.work, limits.work)))
    if best.widest > limits.widest or best.work > limits.work:
        raise TooCostly(best.widest, best.work if best.widest <= limits.widest else None)
    return best.order


class _Graph:
    """Variables are neighbours if some table has both."""

    def __init__(self, variables: Variables, scopes: Collection[Scope]) -> None:
        self.sizes = variables.sizes
        self.neighbours: dict[int, set[int]] = {}
        # The definitions that no step has used yet.
        self.definitions = {v: table.scope for v, table in variables.definitions.items()}
        for scope in chain(scopes, [(*scope, v) for v, scope in self.definitions.items()]):
            for variable in scope:
                self.neighbours.setdefault(variable, set()).update(scope)
        for variable, others in self.neighbours.items():
            others.remove(variable)

    def follow(self, order: Iterable[int], most: float) -> _Plan:
        """Removes each variable in turn. It stops early once the work is past `most`."""
        sizes, taken, work, widest = self.sizes, [], 0, 1
        for variable in order:
            others = self.neighbours.pop(variable)
            # A variable whose definition is used here is looked up, and not ranged over.
            defined = {v for v in others if variable in self.definitions.get(v, ())}
            defined |= {variable} & self.definitions.keys()
            for v in defined:
                del self.definitions[v]
            size = prod(map(sizes.__getitem__, others))
            size = max(size, size * sizes[variable] // prod([sizes[v] for v in defined]))
            work, widest = work + size, max(widest, size)
            if work > most:
                break
            for other in others:
                linked = self.neighbours[other]
                linked |= others
                linked.remove(variable)
                linked.remove(other)
            taken.append(variable)
        return _Plan(work, widest, taken)

    def greedily(
        self, cost: Callable[[int], tuple[int, int]], last: Container[int]
    ) -> Iterator[int]:
        """Always the one that costs least. Each must be removed before the next is asked for."""
        ranks = {v: (v in last, *cost(v), v) for v in self.neighbours}
        heapify(heap := list(ranks.values()))
        while heap:
            rank = heappop(heap)
            if ranks.get(variable := rank[-1]) is not rank:
                continue
            others = self.neighbours[variable]
            del ranks[variable]
            yield variable
            changed = set(others)
            if rank[1] and len(others) <= MOST_NEIGHBOURS:
                # A new link between two variables lessens the fill of any that is next to both.
                once = set[int]()
                for other in others:
                    changed |= once & self.neighbours[other]
                    once |= self.neighbours[other]
            for v in changed:
                ranks[v] = v in last, *cost(v), v
                heappush(heap, ranks[v])

    def left_over(self, variable: int) -> tuple[int, int]:
        """As `fill`, without counting the links, which takes most of its time."""
        others = self.neighbours[variable]
        if len(others) > MOST_NEIGHBOURS:
            return 1 << 62, len(others)
        return 0, prod(map(self.sizes.__getitem__, others))

    def fill(self, variable: int) -> tuple[int, int]:
        """The links that removing it would add, weighted by size, and the table it would leave."""
        sizes, others = self.sizes, self.neighbours[variable]
        if len(others) > MOST_NEIGHBOURS:
            return 1 << 62, len(others)
        fill = 0
        for other in others:
            unlinked = others - self.neighbours[other]
            if len(unlinked) > 1:
                fill += sizes[other] * (sum([sizes[v] for v in unlinked]) - sizes[other])
        return fill, prod([sizes[v] for v in others])
