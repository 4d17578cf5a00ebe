"""Exact inference by variable elimination, whose cost follows the model's width.

The result's variables are summed out last. Going back through their buckets then lists each
possible outcome, and going back through every bucket gives exact draws.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import suppress
from math import fsum, inf, prod
from time import perf_counter

import numpy as np

from ppl.distributions.base import Outcomes
from ppl.distributions.counts import Bernoulli
from ppl.distributions.listed import Categorical
from ppl.distributions.marginal import Marginal, SampledMarginal
from ppl.inference.weighing import Failures
from ppl.maths.functions import log_add_exp
from ppl.native.draws import NativeDraws, distinct_columns
from ppl.native.elimination.buckets import LOG_WEIGHTS, Bucket, Semiring, eliminate
from ppl.native.elimination.finite import FiniteChoice, FiniteTracer
from ppl.native.elimination.network import Network
from ppl.native.elimination.ordering import plan
from ppl.native.elimination.tables import Limits, Table, TooCostly, joint_scope
from ppl.native.graph.tracer import Graph
from ppl.runtime.handlers import GiveUp, Impossible
from ppl.runtime.keys import key_of
from ppl.runtime.run import Run
from ppl.runtime.values import Function, Value
from ppl.source import Address

# When enumeration was asked for, and when sampling may take its place.
GENEROUS, FEASIBLE = Limits(70_000_000, 20_000_000_000), Limits(20_000_000, 500_000_000)
# The documented most outcomes to list, for 'enumerate' and for Infer(model). The last bounds the
# memory that they take, in numbers.
MOST_OUTCOMES, FEASIBLE_OUTCOMES, MOST_NUMBERS = 5_000_000, 600_000, 50_000_000
# Each variable's value in each of some outcomes or draws.
Assignments = dict[int, np.ndarray]
_BEST = Semiring(np.add, np.maximum)


class TooManyOutcomes(TooCostly):
    def __init__(self, most: int) -> None:
        GiveUp.__init__(self, f"its result has too many outcomes to list: over {most:,}")


def by_elimination(run: Run, at: Address, model: Function, draws: int | None = None) -> Marginal:
    """Given a number of `draws`, it makes those of a result that has too many outcomes to list."""
    graph = (tracer := FiniteTracer(run)).trace_once(at, model)
    try:
        with np.errstate(all="ignore"):
            if draws is None:
                return _Elimination(graph, GENEROUS).listed(MOST_OUTCOMES)
            elimination = _Elimination(graph, FEASIBLE)
            with suppress(TooCostly):
                return elimination.listed(FEASIBLE_OUTCOMES)
            return elimination.drawn(draws, np.random.default_rng(run.rng.spawn()))
    except TooCostly as cost:
        cost.executions = tracer.least_executions()
        raise


class _Elimination:
    def __init__(self, graph: Graph, limits: Limits) -> None:
        assert isinstance(graph.tracer, FiniteTracer)
        self.run, self.layout, self.limits = graph.tracer.run, graph.result, limits
        self.network = Network(graph.tracer, self.layout.nodes, limits)
        self.variables = self.network.variables

    def listed(self, most: int) -> Marginal:
        wanted = set(joint_scope(self.network.results))
        # A variable derived from wanted ones adds no outcomes, and may be all that links them.
        for variable, definition in self.variables.definitions.items():
            if wanted.issuperset(definition.scope):
                wanted.add(variable)
        order = plan(self.variables, self.network.tables, self.limits, last=wanted)
        evidence, buckets = self._eliminate(order, wanted)
        outcomes, count = self._possible(buckets, min(most, MOST_NUMBERS // (1 + len(wanted))))
        scores = self._conditionals(buckets, outcomes, count, LOG_WEIGHTS)
        ranking = self._as_searched(order, wanted, outcomes, count)
        results = self._results(outcomes, count)[:, ranking]
        marginal = Marginal(self._merged(results, scores[ranking]))
        marginal.log_evidence = evidence
        return marginal

    def drawn(self, count: int, rng: np.random.Generator) -> SampledMarginal:
        started, order = perf_counter(), plan(self.variables, self.network.tables, self.limits)
        evidence, buckets = self._eliminate(order, set(order))
        draws = Assignments()
        for bucket in reversed(buckets):
            if (value := bucket.defined(draws, count)) is None:
                weights = bucket.weights(draws, count, self.variables)
                chances = np.exp(weights - weights.max(axis=0)).cumsum(axis=0)
                value = (chances <= rng.random(count) * chances[-1]).sum(axis=0)
            draws[bucket.variable] = value.astype(np.min_scalar_type(value.max()))

        def scores() -> np.ndarray:
            return sum([table.at(draws) for table in self.network.tables], np.zeros(count))

        made = NativeDraws(self.layout, self._results(draws, count), scores)
        made.statistics = {"acceptance": 1.0, "divergences": 0.0, "gradients": 0.0}
        made.statistics["seconds"] = perf_counter() - started
        return SampledMarginal(made, evidence)

    def _eliminate(self, order: list[int], keep: set[int]) -> tuple[float, list[Bucket]]:
        with self.run.console.progress("enumerate", len(order)) as report:
            tables = self.network.tables
            totals, buckets = eliminate(self.variables, tables, order, LOG_WEIGHTS, keep, report)
        if (evidence := fsum(totals)) == -inf:
            failures, obstacle = Failures(), self.network.last_obstacle()
            failures.add(Impossible(obstacle and obstacle.at), 0)
            raise failures.error("every execution has probability zero")
        return evidence, buckets

    def _possible(self, buckets: Sequence[Bucket], most: int) -> tuple[Assignments, int]:
        """Every assignment that has some weight. The buckets already rule out any dead end."""
        found, count = Assignments(), 1
        for bucket in reversed(buckets):
            if (values := bucket.defined(found, count)) is None:
                if count * self.variables.sizes[bucket.variable] > MOST_NUMBERS:
                    raise TooManyOutcomes(count)
                rows, values = np.nonzero(-inf < bucket.weights(found, count, self.variables).T)
                if len(rows) > most:
                    raise TooManyOutcomes(most)
                if len(rows) > count:
                    found, count = {v: column[rows] for v, column in found.items()}, len(rows)
            found[bucket.variable] = values
        return found, count

    def _conditionals(
        self, buckets: Sequence[Bucket], outcomes: Assignments, count: int, semiring: Semiring
    ) -> np.ndarray:
        """Each outcome's weight, relative to the total: the chain rule, over the buckets."""
        total = np.zeros(count)
        for bucket in buckets:
            if bucket.variable not in bucket.definitions:
                cases, size, which = self._cases(bucket, outcomes, count)
                weights = bucket.weights(cases, size, self.variables)
                sums = semiring.along(weights, 0)
                total += weights[outcomes[bucket.variable], which] - sums[which]
        return total

    def _cases(
        self, bucket: Bucket, outcomes: Assignments, count: int
    ) -> tuple[Assignments, int, np.ndarray]:
        """Assignments of a bucket's other variables, their number, and each outcome's place."""
        others = [variable for variable in bucket.scope() if variable != bucket.variable]
        shape = [self.variables.sizes[variable] for variable in others]
        if (size := prod(shape)) >= count:
            return outcomes, count, np.arange(count)
        which = np.zeros(count, dtype=int)
        for variable, length in zip(others, shape, strict=True):
            which = which * length + outcomes[variable]
        return dict(zip(others, map(np.ravel, np.indices(shape)), strict=True)), size, which

    def _as_searched(
        self, order: list[int], wanted: set[int], outcomes: Assignments, count: int
    ) -> np.ndarray:
        """The outcomes in the order that WebPPL's search finds them, if a search could finish.

        An execution's rank has a digit for each choice, and an outcome takes its least rank.
        """
        choices = {v: self.network.choices[v] for v in order if v in self.network.choices}
        if count == 1 or prod([choice.size for choice in choices.values()]) > 2**53:
            return np.arange(count)[::-1]
        tables = [Table(s, np.where(x > -inf, 0.0, -inf)) for s, x in self.network.tables]
        unit = 1
        for variable in reversed([v for v in self.network.choices if v in choices]):
            tables.append(Table((variable,), -unit * _turns(choices[variable])))
            unit *= choices[variable].size
        buckets = eliminate(self.variables, tables, order, _BEST, wanted)[1]
        return np.argsort(-self._conditionals(buckets, outcomes, count, _BEST), kind="stable")

    def _results(self, assignments: Assignments, count: int) -> np.ndarray:
        table = np.empty((len(self.network.results), count))
        for row, result in zip(table, self.network.results, strict=True):
            row[:] = result.at(assignments)
        return table

    def _merged(self, results: np.ndarray, scores: np.ndarray) -> Outcomes:
        """Different assignments may give equal numbers, and different numbers an equal value."""
        firsts, codes = distinct_columns(results)
        totals = LOG_WEIGHTS.by_group(scores, codes, codes.max() + 1)[codes[firsts]].tolist()
        found: dict[Hashable, tuple[Value, float]] = {}
        for value, score in zip(self.layout.build(results[:, firsts]), totals, strict=True):
            if (key := key_of(value)) in found:
                value, score = found[key][0], log_add_exp(found[key][1], score)
            found[key] = value, score
        return list(found.values())


def _turns(choice: FiniteChoice) -> np.ndarray:
    """When a search comes to each coordinate. It takes a distribution's last outcome first."""
    dist, coordinates = choice.dist, np.arange(choice.size, dtype=float)
    if isinstance(dist, Categorical) and dist.places():
        for turn, (value, _) in enumerate(dist.list_outcomes()):
            coordinates[dist.places()[key_of(value)]] = turn
    return coordinates if isinstance(dist, Bernoulli) else coordinates.max() - coordinates
