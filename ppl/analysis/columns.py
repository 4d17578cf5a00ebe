"""Draws of objects whose fields are all numbers, kept as a column for each field."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ppl.distributions.draws import Draws
from ppl.runtime.values import Value


class Columns(Draws):
    def __init__(self, columns: dict[str, np.ndarray], chains: int) -> None:
        self.columns = columns
        self.scores, self.count, self.chains = None, len(next(iter(columns.values()))), chains

    @cached_property
    def values(self) -> list[Value]:  # type: ignore[override]
        rows = zip(*[column.tolist() for column in self.columns.values()], strict=True)
        return [dict(zip(self.columns, row, strict=True)) for row in rows]

    def at(self, place: int) -> Value:
        return {name: column.item(place) for name, column in self.columns.items()}
