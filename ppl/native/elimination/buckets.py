"""Bucket elimination: each variable in turn is summed out of the tables that mention it."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import reduce
from math import inf
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ppl.native.elimination.arrays import LARGE
from ppl.native.elimination.tables import Scope, Table, Variables, joint_scope

_SIZE = attrgetter("size")


class Semiring:
    """How weights combine: `times` along an execution, and `plus` across executions.

    In every one that we use, 0 is the weight that changes nothing, and -inf is impossible.
    """

    def __init__(
        self,
        times: Callable[[np.ndarray, np.ndarray], np.ndarray],
        plus: np.ufunc,
        dtype: type = float,
    ) -> None:
        self.times, self.plus, self.dtype = times, plus, dtype

    def along(self, weights: np.ndarray, axis: int) -> np.ndarray:
        return np.asarray(self.plus.reduce(weights, axis=axis, dtype=self.dtype))

    def contracted(self, arrays: Sequence[np.ndarray], shape: list[int], axis: int) -> np.ndarray:
        """The product of some arrays, summed along an axis."""
        return self.along(self.product(arrays, shape), axis)

    def product(self, arrays: Sequence[np.ndarray], shape: list[int]) -> np.ndarray:
        weights = np.asarray(reduce(self.times, sorted(arrays, key=_SIZE) or [np.zeros(())]))
        return weights if list(weights.shape) == shape else np.broadcast_to(weights, shape)

    def by_group(self, weights: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
        totals: np.ndarray = np.full(count, -inf, dtype=self.dtype)
        self.plus.at(totals, groups, weights)
        return totals


class _LogWeights(Semiring):
    """Logs, so that nothing underflows. A large table takes one logarithm for each total."""

    def along(self, weights: np.ndarray, axis: int) -> np.ndarray:
        if weights.size <= LARGE:
            return super().along(weights, axis)
        slices = np.moveaxis(weights, axis, 0)
        if len(slices) ** 2 > weights.size:
            top = np.nan_to_num(slices.max(axis=0), neginf=0.0)
            return np.asarray(np.log(np.exp(slices - top).sum(axis=0)) + top)
        # numpy is slow to reduce along a short axis.
        top = np.nan_to_num(reduce(np.maximum, slices), neginf=0.0)
        return np.log(sum(np.exp(piece - top) for piece in slices)) + top


LOG_WEIGHTS = _LogWeights(np.add, np.logaddexp)


class Product:
    """A product of many tables, held as a few for each scope.

    Those of one scope are multiplied in pairs, then pairs of pairs. That bounds both memory and
    rounding error, and lets equal entries share their work for as long as possible.
    """

    def __init__(self, semiring: Semiring) -> None:
        self._times = semiring.times
        self._partial: dict[Scope, list[tuple[int, np.ndarray]]] = {}

    def include(self, table: Table) -> None:
        stack, count, entries = self._partial.setdefault(table.scope, []), 1, table.entries
        while stack and stack[-1][0] == count:
            count, entries = 2 * count, self._times(stack.pop()[1], entries)
        stack.append((count, entries))

    def tables(self) -> list[Table]:
        return [
            Table(scope, np.asarray(reduce(self._times, [entries for _, entries in stack[::-1]])))
            for scope, stack in self._partial.items()
        ]


class Bucket(NamedTuple):
    """All that mentions a variable when its turn comes. The rest of their variables go later."""

    variable: int
    tables: list[Table]
    definitions: dict[int, Table]

    def defined(self, later: Mapping[int, np.ndarray], count: int) -> np.ndarray | None:
        """Its value in each of some assignments of the later variables, if they determine it."""
        definition = self.definitions.get(self.variable)
        return None if definition is None else np.broadcast_to(definition.at(later), count)

    def weights(
        self, later: Mapping[int, np.ndarray], count: int, variables: Variables
    ) -> np.ndarray:
        """A row for each of its values, and a column for each assignment of the later variables."""
        size = variables.sizes[self.variable]
        known = ChainMap({self.variable: np.arange(size)[:, None]}, later)  # type: ignore[arg-type]
        total = sum([table.at(known) for table in self.tables], np.zeros((size, count)))
        for variable, definition in self.definitions.items():
            total = np.where(definition.at(known) == known[variable], total, -inf)
        return total

    def scope(self) -> Scope:
        return tuple(
            sorted({*joint_scope([*self.tables, *self.definitions.values()]), *self.definitions})
        )


def eliminate(
    variables: Variables,
    tables: Iterable[Table],
    order: Sequence[int],
    semiring: Semiring,
    keep: Container[int] = (),
    report: Callable[[int], None] = lambda done: None,
) -> tuple[list[np.ndarray], list[Bucket]]:
    """Weights whose product is the total over all values, and the buckets of those to `keep`."""
    turn = {variable: place for place, variable in enumerate(order)}
    products = [Product(semiring) for _ in order]
    definitions: list[dict[int, Table]] = [{} for _ in order]
    totals, kept = list[np.ndarray](), list[Bucket]()

    def file(table: Table) -> None:
        if table.scope:
            products[min([turn[v] for v in table.scope])].include(table)
        else:
            totals.append(table.entries)

    for table in tables:
        file(table)
    for variable, table in variables.definitions.items():
        definitions[min([turn[v] for v in (variable, *table.scope)])][variable] = table
    for place, variable in enumerate(order):
        bucket = Bucket(variable, products[place].tables(), definitions[place])
        products[place] = Product(semiring)
        file(_summed(variables, bucket, semiring))
        if variable in keep:
            kept.append(bucket)
        report(place)
    return totals, kept


def _summed(variables: Variables, bucket: Bucket, semiring: Semiring) -> Table:
    """A derived variable is looked up from its definition, and so adds no axis to the work."""
    variable, tables, definitions = bucket
    scope = bucket.scope()
    ranged = tuple([v for v in scope if v not in definitions])
    left = tuple([v for v in scope if v != variable])
    shape = variables.shape(ranged)
    values = dict(zip(ranged, np.indices(shape, sparse=True), strict=True)) if definitions else {}
    for derived in sorted(definitions):
        values[derived] = definitions[derived].at(values)
    arrays = [
        table.over(ranged) if definitions.keys().isdisjoint(table.scope) else table.at(values)
        for table in tables
    ]
    if not definitions:
        return Table(left, semiring.contracted(arrays, shape, ranged.index(variable)))
    weights = semiring.product(arrays, shape)
    if left == ranged:
        return Table(left, weights)
    groups = np.ravel_multi_index([values[v] for v in left], variables.shape(left))
    totals = semiring.by_group(
        weights.ravel(), np.broadcast_to(groups, shape).ravel(), variables.combinations(left)
    )
    return Table(left, totals.reshape(variables.shape(left)))
