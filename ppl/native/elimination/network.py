"""A traced model of finite choices, as tables of numbers whose product is its joint weight."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from math import inf

import numpy as np

from ppl.maths.functions import where
from ppl.maths.symbolic import Real
from ppl.native.elimination.arrays import on_arrays
from ppl.native.elimination.buckets import LOG_WEIGHTS, Product, Semiring, eliminate
from ppl.native.elimination.finite import Event, FiniteChoice, FiniteTracer
from ppl.native.elimination.ordering import plan
from ppl.native.elimination.tables import Limits, Table, joint_scope
from ppl.native.elimination.tabulating import Tabulator
from ppl.native.elimination.terms import Splitter
from ppl.native.graph.branching import holds
from ppl.native.graph.nodes import Node
from ppl.runtime.handlers import GiveUp


class Network:
    """`tables` hold log weights, and `results` the values of the nodes that were asked for."""

    def __init__(self, tracer: FiniteTracer, results: Sequence[Node], limits: Limits) -> None:
        self._tracer, self._limits = tracer, limits
        splitter, tabulator = Splitter(), self._tabulator()
        self.variables = tabulator.variables
        terms = [where(holds(guard), term, 0.0) for guard, term in tracer.weights]
        terms = [part for term in terms for part in splitter.summands(term)]
        # Their guards may be wide, and matter only if some check can fail.
        checks = [check for _, check in tracer.checks]
        finite = _ancestral(tracer.finite, [*terms, *results])
        densities = [choice.density for choice in finite]
        made = tabulator.tables([*densities, *checks, *terms, *results])
        priors = list(islice(made, len(densities)))
        for choice, prior in zip(finite, priors, strict=True):
            choice.prior = prior.entries
        may_fail = sum(_is_faulty(table) for table in islice(made, len(checks))) > 0
        product = Product(LOG_WEIGHTS)
        with tracer.run.console.progress("tabulate", len(terms)) as report:
            for done, table in enumerate(islice(made, len(terms))):
                product.include(table)
                report(done)
        weights = product.tables()
        self.results = self._fewest_outcomes(list(made), tabulator)
        if may_fail or any(map(_is_faulty, weights)):
            self.last_obstacle()
            weights = [Table(scope, np.where(x < inf, x, -inf)) for scope, x in weights]
        numbers = [tabulator.variable_of.get(choice.node) for choice in finite]
        self.choices = {v: c for v, c in zip(numbers, finite, strict=True) if v is not None}
        self.tables = self._relevant(dict(zip(numbers, priors, strict=True)), weights)
        self._substitute(_determined(self.tables))

    def _tabulator(self) -> Tabulator:
        sizes = {choice.node: choice.size for choice in self._tracer.finite}
        return Tabulator(sizes, on_arrays, self._limits)

    def _fewest_outcomes(self, results: list[Table], tabulator: Tabulator) -> list[Table]:
        """The same, each over a variable of its own if that leaves fewer combinations to list."""
        derived = [tabulator.derived(table, 1.001) for table in results]
        return min(results, derived, key=lambda x: self.variables.combinations(joint_scope(x)))

    def _relevant(self, priors: Mapping[int | None, Table], weights: list[Table]) -> list[Table]:
        """Drops the variables that no weight or result depends on, whose sum is 1."""
        definitions = self.variables.definitions
        needed = set(waiting := list(joint_scope([*weights, *self.results])))
        while waiting:
            variable = waiting.pop()
            new = set((definitions.get(variable) or priors[variable]).scope) - needed
            needed |= new
            waiting += new
        self.variables.definitions = {v: table for v, table in definitions.items() if v in needed}
        # A uniform prior may be a constant, yet its variable must be in some table.
        flat = [Table((v,), np.zeros(self.variables.sizes[v])) for v in joint_scope(self.results)]
        return [*(table for v, table in priors.items() if v in needed), *weights, *flat]

    def _substitute(self, known: Mapping[int, int]) -> None:
        definitions = self.variables.definitions
        for variable in sorted(known.keys() & definitions.keys()):
            scope, values = definitions.pop(variable)
            self.tables.append(Table(scope, np.where(values == known[variable], 0.0, -inf)))
        self.variables.definitions = {v: table.given(known) for v, table in definitions.items()}
        self.tables = [table.given(known) for table in self.tables]
        self.results = [table.given(known) for table in self.results]

    def last_obstacle(self) -> Event | None:
        """The event that nothing gets past, if every execution is ruled out.

        It gives up if some execution meets an error before anything has ruled it out.
        """
        history, tabulator = self._tracer.history, self._tabulator()
        terms = [where(holds(event.guard), event.term, 0.0) for event in history]
        product = Product(_FIRST_EVENT)
        for time, (scope, weights) in enumerate(tabulator.tables(terms)):
            urgency = float(len(history) - time)
            events = np.where(weights < inf, np.where(weights > -inf, 0.0, -urgency), urgency)
            if events.any():
                product.include(Table(scope, events))
        tables = product.tables()
        order = plan(tabulator.variables, tables, self._limits)
        totals, _ = eliminate(tabulator.variables, tables, order, _FIRST_EVENT)
        first = int(max(totals, key=abs, default=0))
        if first > 0:
            raise GiveUp("an execution meets an error")
        return history[first] if first else None


# An error counts up, and being ruled out counts down, by more the earlier it happens. An execution
# ends with its earliest event, and the maximum over executions is an error if any ends with one.
_FIRST_EVENT = Semiring(lambda a, b: np.where(abs(a) > abs(b), a, b), np.maximum)


def _ancestral(choices: Sequence[FiniteChoice], roots: list[Real]) -> list[FiniteChoice]:
    """The choices that the roots depend on. The others sum to 1, and need no tables."""
    densities = {choice.node: (choice.density,) for choice in choices}
    seen = set(waiting := [root for root in roots if type(root) is Node])
    while waiting:
        for arg in (node := waiting.pop()).args or densities.get(node, ()):
            if type(arg) is Node and arg not in seen:
                seen.add(arg)
                waiting.append(arg)
    return [choice for choice in choices if choice.node in seen]


def _is_faulty(table: Table) -> bool:
    return not table.entries.max() < inf


def _determined(tables: Iterable[Table]) -> dict[int, int]:
    """The variables that have one possible value, as an observed one does, with those values."""
    known = {}
    for scope, weights in tables:
        if len(scope) == 1 and len(possible := (weights > -inf).nonzero()[0]) == 1:
            known[scope[0]] = int(possible[0])
    return known
