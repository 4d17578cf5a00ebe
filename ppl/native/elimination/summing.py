"""Sums finite choices out of a graph, which leaves the density of the other choices alone.

Each choice that is summed out gets a new draw: from its exact distribution given the rest. So
whatever reads it, such as the model's result, needs no change.
"""

from __future__ import annotations

from collections import ChainMap, Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from math import inf

import numpy as np

from ppl.maths.functions import equal, log, where
from ppl.maths.symbolic import Real
from ppl.maths.tables import lookup
from ppl.native.elimination.buckets import Bucket, eliminate
from ppl.native.elimination.formulas import Formulas
from ppl.native.elimination.ordering import plan
from ppl.native.elimination.patterns import Pattern, filled
from ppl.native.elimination.scaling import Scaling
from ppl.native.elimination.tables import Limits, Table, Variables
from ppl.native.elimination.tabulating import Tabulator
from ppl.native.elimination.terms import Splitter
from ppl.native.graph.choices import RNG, Choice
from ppl.native.graph.nodes import CHOICE, FACTOR, Node, possible_values
from ppl.native.graph.rewrites import is_truth
from ppl.native.graph.tracer import Graph
from ppl.native.graph.walking import in_order
from ppl.runtime.handlers import GiveUp

# Summing pays if it makes the part of the graph that it touches at most this many times larger.
MOST_GROWTH = 64
# The documented limit on the nodes that all the sums may add, since each must be compiled.
MOST_NODES = 1_000_000
LIMITS = Limits(widest=100_000, work=20_000_000, cheap=0)


def summed_out(graph: Graph, most_growth: float = MOST_GROWTH) -> Graph:
    """Changes the graph, and gives it. Linked choices are summed out together or not at all."""
    finite = _summable(graph.weighed_choices())
    if not finite:
        return graph
    factors = [factor.args[0] for factor in graph.factors]
    splitter = Splitter(_groups(finite, factors).keys())
    terms = [part for factor in factors for part in splitter.summands(factor)]
    group_of = _groups(finite, [*(choice.density for choice in finite.values()), *terms])
    parts: dict[Node | None, _Part] = {}
    for node, group in group_of.items():
        parts.setdefault(group, _Part()).nodes.add(node)
    for node, choice in finite.items():
        part = parts.setdefault(group_of.get(node, node), _Part())
        part.choices.append(choice)
        part.sizes.append(len(possible_values(node) or ()))
        part.nodes.add(node)
    for term in terms:
        parts.setdefault(group_of.get(term), _Part()).terms.append(term)
    summer = _Summer(most_growth)
    alike: dict[Hashable, list[_Part]] = {}
    sizes, terms = Counter(len(part.nodes) for part in parts.values()), []
    for part in parts.values():
        if part.choices:
            key = summer.key_of(part) if sizes[len(part.nodes)] > 1 else part
            alike.setdefault(key, []).append(part)
        else:
            terms += part.terms
    for twins in alike.values():
        try:
            with np.errstate(all="ignore"):
                terms += summer.summed(twins)
            graph.summed.update(choice for part in twins for choice in part.choices)
        except GiveUp:
            terms += [term for part in twins for term in part.terms]
    if graph.summed:
        graph.factors = [Node(FACTOR, (term,)) for term in terms if term != 0.0]
    return graph


def _summable(choices: Sequence[Choice]) -> dict[Node, Choice]:
    """The finite choices, save those that the prior of a choice which stays depends on.

    A chain can move such a pair together, as it could not between the modes of their mixture.
    """
    finite = {c.held[0]: c for c in choices if c.redrawable and possible_values(c.held[0])}
    staying = [choice for choice in choices if choice.held[0] not in finite] if finite else []
    while staying:
        priors = [x for choice in staying for x in (choice.density, *choice.held[0].args)]
        staying = [finite.pop(node) for node in in_order(priors) if node in finite]
    return finite


def _groups(finite: Mapping[Node, Choice], roots: Iterable[Real]) -> dict[Node, Node]:
    """For each node that depends on a finite choice, one choice of the group that it links."""
    leaders: dict[Node, Node] = {}

    def leader(node: Node) -> Node:
        while leaders[node] is not node:
            leaders[node] = leaders[leaders[node]]
            node = leaders[node]
        return node

    def link(node: Node, args: Iterable[Real]) -> None:
        for other in args:
            if type(other) is Node and other in leaders:
                leaders[leader(leaders.setdefault(node, node))] = leader(other)

    for node in in_order(roots):
        if node in finite:
            leaders[node] = node
        elif node.op is not CHOICE:
            link(node, node.args)
    for node, choice in finite.items():
        link(node, [choice.density])
    return {node: leader(node) for node in leaders}


class _Part:
    """Some linked choices, with the nodes and terms that depend on them."""

    pattern: Pattern

    def __init__(self) -> None:
        self.choices: list[Choice] = []
        # How many values each choice has.
        self.sizes: list[int] = []
        self.nodes: set[Node] = set()
        self.terms: list[Real] = []

    @property
    def roots(self) -> list[Real]:
        """The choices' priors, the terms, and then the choices."""
        return [*(c.density for c in self.choices), *self.terms, *(c.held[0] for c in self.choices)]

    def draw_by(self, draws: list[Real]) -> None:
        for choice, draw in zip(self.choices, draws, strict=True):
            choice.held[0].args, choice.init = (draw,), None


class _Summer:
    def __init__(self, most_growth: float) -> None:
        self._most_growth, self._room = most_growth, float(MOST_NODES)
        self._formulas = Formulas()
        self._scaling = Scaling(self._formulas)

    def key_of(self, part: _Part) -> Hashable:
        """Equal for parts that are alike."""
        part.pattern = Pattern(part.roots, part.nodes, self._kind)
        return part.pattern.key, *part.sizes

    def _kind(self, x: Real) -> tuple[bool, int, bool]:
        return is_truth(x), getattr(x, "width", 0), self._scaling.is_positive(x)

    def summed(self, group: list[_Part]) -> list[Real]:
        """Terms to take the place of those of some parts that are alike, and of their priors."""
        first = group[0]
        if len(group) == 1:
            totals, draws = self._affordably(first.roots, first.nodes, first.sizes, 1)
            first.draw_by(draws)
            return totals
        roots, nodes, holes = first.pattern.blank()
        for hole, given in zip(holes, first.pattern.inputs, strict=True):
            hole.boolean, hole.width, self._scaling.positive[hole] = self._kind(given)
        totals, draws = self._affordably(roots, nodes, first.sizes, len(group))
        steps, terms = in_order([*totals, *draws], draws=True), []
        for part in group:
            inputs = dict(zip(holes, part.pattern.inputs, strict=True))
            copies = filled(steps, inputs, self._formulas.make)
            terms += [copies.get(total, total) for total in totals]
            part.draw_by([copies.get(draw, draw) for draw in draws])
        return terms

    def _affordably(
        self, roots: list[Real], nodes: set[Node], sizes: list[int], copies: int
    ) -> tuple[list[Real], list[Real]]:
        formulas = self._formulas
        formulas.allowance = allowed = min(self._room / copies, self._most_growth * len(nodes))
        try:
            return self._solved(roots, nodes, sizes)
        finally:
            self._room -= (allowed - formulas.allowance) * copies
            formulas.allowance = inf

    def _solved(
        self, roots: list[Real], nodes: set[Node], sizes: list[int]
    ) -> tuple[list[Real], list[Real]]:
        """Terms that add up to the log of the sum, and a draw of each choice."""
        count = len(roots) - len(sizes)
        held, scaling = roots[count:], self._scaling
        tabulator = Tabulator(
            dict(zip(held, sizes, strict=True)), self._formulas.apply, LIMITS, nodes
        )
        variables, scaling.scales = tabulator.variables, []
        # The choices go first. While one is still wanted, nothing made from it can take its place.
        made = list(tabulator.tables([*held, *roots[:count]]))
        # A uniform prior may be a constant, yet its variable must be in some table.
        own = [Table(scope, np.zeros(x.shape)) for scope, x in made[: len(held)]]
        tables = made[len(held) :] + own
        order = plan(variables, tables, LIMITS)
        totals, buckets = eliminate(variables, tables, order, scaling, set(order))
        drawn: dict[int, Real] = {}
        for bucket in reversed(buckets):
            drawn[bucket.variable] = _draw(bucket, drawn, variables)
        draws = [drawn.get(tabulator.variable_of.get(node, -1), 0.0) for node in held]
        return [*scaling.scales, *(total.item() for total in totals)], draws


def _draw(bucket: Bucket, drawn: Mapping[int, Real], variables: Variables) -> Real:
    """The variable's value, given the later ones: the greatest log weight plus Gumbel noise."""
    if bucket.variable in bucket.definitions:
        return _entry(bucket.definitions[bucket.variable], drawn)
    candidates: dict[float, list[Real]] = {}
    for value in map(float, range(variables.sizes[bucket.variable])):
        known = ChainMap({bucket.variable: value}, drawn)  # type: ignore[arg-type]
        entries = [_entry(table, known) for table in bucket.tables]
        for variable, definition in bucket.definitions.items():
            entries.append(where(equal(_entry(definition, known), drawn[variable]), 0.0, -inf))
        if -inf not in entries:
            candidates[value] = entries
    choice: Real = next(iter(candidates), 0.0)
    best: Real = None
    for value, entries in candidates.items():
        weight = sum([x for x in entries if x != 0.0], -log(RNG.exponential()))
        wins = best is None or weight > best
        best, choice = where(wins, weight, best), where(wins, value, choice)
    return Node(CHOICE, (choice,)) if type(choice) is Node else choice


def _entry(table: Table, drawn: Mapping[int, Real]) -> Real:
    def within(entries: Real, positions: list[Real]) -> Real:
        if not positions:
            return entries if type(entries) is Node else float(entries)
        if type(positions[0]) is float:
            return within(entries[int(positions[0])], positions[1:])
        return lookup([within(part, positions[1:]) for part in entries], positions[0])

    return within(table.entries[()], [drawn[variable] for variable in table.scope])
