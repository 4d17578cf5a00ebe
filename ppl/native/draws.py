"""Draws kept as a table of numbers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from ppl.distributions.draws import Draws, numbers_in
from ppl.native.graph.layout import Layout
from ppl.native.graph.nodes import Node
from ppl.runtime.keys import key_of
from ppl.runtime.values import Value


class NativeDraws(Draws):
    """Draws as a table of numbers, from which values are built only if they are asked for."""

    def __init__(self, layout: Layout, table: np.ndarray, score: Callable[[], np.ndarray]) -> None:
        self.layout, self.table, self._score = layout, table, score
        self.count, self.chains, self._asked = table.shape[1], 1, 0

    @cached_property
    def values(self) -> list[Value]:  # type: ignore[override]
        return self.layout.build(self.table)

    @cached_property
    def scores(self) -> Sequence[float]:  # type: ignore[override]
        return self._score().tolist()

    @cached_property
    def columns(self) -> dict[str, np.ndarray]:
        if self.layout.has_calls:
            return super().columns
        numbers = numbers_in(self.layout.value)
        return {name: self.layout.column(self.table, number) for name, number in numbers.items()}

    def signals(self) -> dict[str, np.ndarray]:
        return self.columns or ({"value": self.table[0]} if len(self.table) else {})

    def at(self, place: int) -> Value:
        """The first few are built one by one, which spares building all for a single draw."""
        self._asked += 1
        if self._asked * 100 > self.count:
            return self.values[place]
        return self.layout.build(self.table[:, place : place + 1])[0]

    def field(self, name: str) -> Draws | None:
        whole = self.layout.value
        if not isinstance(whole, dict) or not isinstance(whole.get(name), Node):
            return None
        part = NativeDraws(
            Layout(whole[name]), self.table[[self.layout.rows[whole[name]]]], self._score
        )
        part.chains = self.chains
        return part

    def tally(self) -> list[tuple[Value, int]]:
        firsts, codes = distinct_columns(self.table)
        counts = np.bincount(codes)
        # Different rows give one value if they differ only in an alternative that is not taken.
        found: dict[object, list[Value]] = {}
        values = self.layout.build(self.table[:, firsts])
        for value, count in zip(values, counts[codes[firsts]].tolist(), strict=True):
            found.setdefault(key_of(value), [value, 0])[1] += count
        return [(value, count) for value, count in found.values()]


def distinct_columns(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct column first stands, and for every column a small code of its own."""
    count = table.shape[1]
    codes = np.zeros(count, dtype=np.int64)
    for row in table:
        own = _dense(row)
        codes = _dense(codes * (own.max() + 1) + own)
    firsts = np.full(codes.max() + 1, -1)
    firsts[codes[::-1]] = np.arange(count)[::-1]
    return np.sort(firsts[firsts >= 0]), codes


def _dense(column: np.ndarray) -> np.ndarray:
    """Small whole numbers that are equal where the column's entries are."""
    if column.min() >= 0 and column.max() <= len(column):
        whole = column.astype(np.int64)
        if (whole == column).all():
            return whole
    return np.unique(column, return_inverse=True)[1]
