"""Traces the body of a long loop once, on columns, in place of once for each row.

An attempt makes no choices, so it can be taken back. Where the rows must go different ways they
are parted, and each part is tried again. Whatever is left over is traced row by row.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ppl.distributions.base import Distribution
from ppl.errors import Error
from ppl.maths.symbolic import Real, Truth, Undecided
from ppl.native.graph.branching import Guard
from ppl.native.graph.columns import ByRow, Column, RowsDiffer
from ppl.native.graph.stacking import (
    FEW_ALTERNATIVES,
    Stack,
    Stacker,
    Unfit,
    copies_of,
    holds_rows,
    is_rebuildable,
)
from ppl.native.graph.tracer import Graph, Tracer
from ppl.native.graph.wide import width_of
from ppl.runtime.calls import MANY_ROWS, apply
from ppl.runtime.handlers import GiveUp, Impossible
from ppl.runtime.run import Run
from ppl.runtime.values import Function, Value
from ppl.source import Address

Observation = tuple[Guard | None, Distribution, Value, Address]
# After this many failed attempts, a loop goes row by row. Of two nested loops the outer is
# vectorised, unless the inner is this many times longer.
MOST_FAILURES, LONGER = 40, 4


class OutOfOrder(GiveUp):
    """One row changed something that others may read, after the rows had been reordered."""


class _NotYetRemembered(Exception):
    """These rows call a `mem` function with new arguments, so they must go first, one by one."""

    def __init__(self, rows: list[int]) -> None:
        self.rows = rows


class _Part(NamedTuple):
    """Some rows of a loop, and the observations that were made for all of them at once."""

    rows: np.ndarray
    observed: list[Observation | list[_Part]]


class RowTracer(Tracer):
    """For samplers that move every choice at once. A local move would rerun the whole loop."""

    def __init__(self, run: Run, mode: str, refuse_guides: bool = False) -> None:
        self._traced = self._has_discrete = False
        super().__init__(run, mode, refuse_guides)
        # In an attempt: its number of rows, and those for which a case of a column is running.
        self._width = 0
        self._case: np.ndarray | None = None
        self._stacker = Stacker()
        self._stacks: dict[int, tuple[Sequence[Value], Stack]] = {}

    def trace_once(self, at: Address, model: Function) -> Graph:
        graph = super().trace_once(at, model)
        self._traced, self._stacker, self._stacks = True, Stacker(), {}
        return graph

    @property
    def observed(self) -> list[Observation]:
        """The observations one by one, with those made for many rows at once taken apart."""
        return self._each_observed if self._traced else self._observed  # type: ignore[return-value]

    @observed.setter
    def observed(self, entries: list[Observation]) -> None:
        self._observed: list[Observation | list[_Part]] = list(entries)

    @property
    def observed_by_rows(self) -> list[Observation | list[_Part]]:
        """As they were traced: a loop's parts each have one observation for many rows."""
        return self._observed

    @cached_property
    def _each_observed(self) -> list[Observation]:
        with self.active():
            return _one_by_one(self._observed)

    def over_rows(
        self, at: Address, f: Function, count: int, columns: Sequence[Sequence[Value]]
    ) -> list[Value] | None:
        # A square table is best made a row at a time, since that is how a matrix lies in memory.
        if self._width and (count > LONGER * self._width or count == self._width):
            raise Unfit
        if self._width or self.guard is not None or self._has_discrete or not columns:
            return None
        results: list[Value] = [None] * count
        waiting, parts, failures = [np.arange(count)], list[_Part](), 0
        while waiting:
            rows, start = waiting.pop(), len(self._observed)
            if len(rows) < MANY_ROWS or failures > MOST_FAILURES or self._has_discrete:
                parts += self._singly(at, f, columns, rows, results)
                continue
            try:
                found = self._at_once(at, f, columns, rows)
            except Unfit:
                if not failures:
                    return None
                parts += self._singly(at, f, columns, rows, results)
            except RowsDiffer as difference:
                waiting += [rows[group] for group in _groups(difference.codes)][::-1]
            except _NotYetRemembered as new:
                parts += self._singly(at, f, columns, rows[sorted(new.rows)], results)
                waiting.append(np.delete(rows, new.rows))
            else:
                results = found if len(rows) == count else _put(results, rows, found)
                parts.append(self._part(rows, start))
                continue
            failures += 1
        self._observed.append(parts)
        return results

    def _part(self, rows: np.ndarray, start: int) -> _Part:
        observed, self._observed[start:] = self._observed[start:], []
        return _Part(rows, observed)

    def _singly(
        self,
        at: Address,
        f: Function,
        columns: Sequence[Sequence[Value]],
        rows: np.ndarray,
        results: list[Value],
    ) -> Iterator[_Part]:
        store, changes = self.run.execution.store, self.changes
        self.run.execution.replace_store(store)
        for i, row in enumerate(rows.tolist()):
            start = len(self._observed)
            results[row] = apply((at, row), f, [column[row] for column in columns])
            if self.run.execution.store is not store or self.changes != changes:
                raise OutOfOrder
            yield self._part(rows[i : i + 1], start)

    def _at_once(
        self, at: Address, f: Function, columns: Sequence[Sequence[Value]], rows: np.ndarray
    ) -> list[Value]:
        run, store = self.run, self.run.execution.store
        compared, run.dependencies.compares_identity = run.dependencies.compares_identity, False
        self._width = len(rows)
        try:
            with self._tentatively():
                result = apply((at, int(rows[0])), f, [self._stack(x)(rows) for x in columns])
                if run.execution.store is not store or run.dependencies.compares_identity:
                    raise Unfit
                return self._stacker.rows_of(result, len(rows))
        except (RowsDiffer, _NotYetRemembered):
            raise
        except Exception as exception:
            if isinstance(exception, Undecided) and isinstance(exception.value, ByRow):
                raise RowsDiffer(exception.value.codes()) from None
            # If this is a real error, it comes up again.
            raise Unfit from None
        finally:
            self._width, run.dependencies.compares_identity = 0, compared

    @contextmanager
    def _tentatively(self) -> Iterator[None]:
        """Forgets whatever was recorded, if an exception comes."""
        before, store = dict(vars(self)), self.run.execution.store
        lengths = [(x, len(x)) for x in before.values() if isinstance(x, list | dict)]
        self.run.execution.replace_store(store)
        try:
            yield
        except Exception:
            for record, length in lengths:
                while len(record) > length and record is not self._stacks:
                    record.pop() if isinstance(record, list) else record.popitem()
            vars(self).update(before)
            self.run.execution.replace_store(store)
            raise

    def _stack(self, values: Sequence[Value]) -> Stack:
        if id(values) not in self._stacks:
            self._stacks[id(values)] = values, self._stacker.stack(values)
        return self._stacks[id(values)][1]

    def pick(self, items: list[Value], column: Column) -> Value:
        """items[column]. Rows that read past the ends are parted from the rest."""
        positions = column.values.clip(0, max(0, len(items) - 1)).astype(np.int64)
        fits = positions == column.values
        if not items or not (fits if self._case is None else fits[self._case]).all():
            raise RowsDiffer(np.where(fits, -1, column.codes()))
        return self._stack(items)(positions)

    def by_row(self, unknown: ByRow, then: Callable[[Value], Value]) -> Value:
        """`then` of each row's value. It is called once for each case, and may have no effects."""
        codes = unknown.codes()
        if self._case is not None:
            if (codes[self._case] != codes[self._case[0]]).any():
                raise RowsDiffer(codes)
            return then(unknown.at(self._case[0]))
        if self.run.handler is not self:
            raise RowsDiffer(codes)
        groups = _groups(codes)
        while True:
            try:
                values = self._each_case(groups, lambda row: then(unknown.at(row)))
                break
            except RowsDiffer as inner:
                finer = _groups(_joint(codes, inner.codes))
                if len(finer) == len(groups):
                    raise RowsDiffer(codes) from None
                groups, codes = finer, _joint(codes, inner.codes)
        places = np.empty(len(codes), dtype=np.int64)
        for place, group in enumerate(groups):
            places[group] = place
        return self._stacker.stack(values)(places)

    def _each_case(self, groups: list[np.ndarray], value_at: Callable[[int], Value]) -> list[Value]:
        values, new, store = list[Value](), list[int](), self.run.execution.store
        try:
            for self._case in groups:
                try:
                    values.append(value_at(self._case[0]))
                except _NotYetRemembered as first:
                    new += first.rows
                    continue
                except (Error, Impossible):
                    self._require_all_rows()
                costly = len(groups) > FEW_ALTERNATIVES and holds_rows(values[-1])
                if costly or self.run.execution.store is not store:
                    self._require_all_rows()
        finally:
            self._case = None
        if new:
            raise _NotYetRemembered(new)
        return values

    def _require_all_rows(self) -> None:
        """What comes next cannot be done for some rows and not for others."""
        if self._case is not None:
            raise RowsDiffer(np.zeros(self._width, dtype=np.int64))

    def branch(self, test: Truth, yes: Callable[[], Value], no: Callable[[], Value]) -> Value:
        if isinstance(test, Column):
            return self.by_row(test, lambda holds: yes() if holds else no())
        return super().branch(test, yes, no)

    def memoized(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if self._width:
            raise _NotYetRemembered([0 if self._case is None else int(self._case[0])])
        return super().memoized(key, compute)

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        if self._width:
            self._require_all_rows()
            raise Unfit
        start = len(self.choices)
        value = super().sample(at, dist, options)
        self._has_discrete |= not all(choice.dist.continuous for choice in self.choices[start:])
        return value

    def observe(self, at: Address, dist: Distribution, value: Value) -> None:
        self._require_all_rows()
        if self._width and (self.guard is not None or not is_rebuildable([dist, value])):
            raise Unfit
        super().observe(at, dist, value)

    def factor(self, at: Address, score: Real) -> None:
        self._require_all_rows()
        start = len(self.weights)
        super().factor(at, score)
        if self._width and len(self.weights) > start and not width_of(score):
            self.weights[-1] = self.guard, Column(np.zeros(self._width)) + score

    def fail_if(self, test: Truth) -> None:
        if test is not False:
            self._require_all_rows()
        super().fail_if(test)

    def require_unguarded(self, action: str) -> None:
        if self._width:
            raise Unfit
        self._stacks = {}
        super().require_unguarded(action)

    def put_off(self, function: Function, args: list[Value]) -> Value | None:
        return None if self._width else super().put_off(function, args)


def _put(results: list[Value], rows: np.ndarray, values: list[Value]) -> list[Value]:
    for row, value in zip(rows.tolist(), values, strict=True):
        results[row] = value
    return results


def _groups(codes: np.ndarray) -> list[np.ndarray]:
    """The rows that have each code, in the order in which the codes first come."""
    order = np.argsort(codes, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    return sorted(groups, key=lambda group: group[0])


def _joint(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    first, second = (np.unique(codes, return_inverse=True)[1] for codes in (a, b))
    return first * len(second) + second


def _one_by_one(entries: Sequence[Observation | list[_Part]]) -> list[Observation]:
    found: list[Observation] = []
    for entry in entries:
        if isinstance(entry, tuple):
            found.append(entry)
            continue
        by_row: dict[int, list[Observation]] = {}
        for rows, observed in entry:
            by_row |= {row: [] for row in rows.tolist()}
            for guard, dist, value, at in _one_by_one(observed):
                copies = copies_of([dist, value], len(rows))
                for row, (own_dist, own_value) in zip(rows.tolist(), copies, strict=True):
                    by_row[row].append((guard, own_dist, own_value, at))
        found += [observation for row in sorted(by_row) for observation in by_row[row]]
    return found
