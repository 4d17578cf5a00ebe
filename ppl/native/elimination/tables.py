"""Functions of a few finite variables, as arrays with an axis for each."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from math import prod
from typing import NamedTuple

import numpy as np

from ppl.runtime.handlers import GiveUp

# A variable is a number. Its values are 0, 1, ..., and a scope lists variables in ascending order.
Scope = tuple[int, ...]


class Table(NamedTuple):
    scope: Scope
    entries: np.ndarray

    def over(self, scope: Scope) -> np.ndarray:
        """The entries, shaped to broadcast over a scope that includes this one."""
        if len(scope) == len(self.scope):
            return self.entries
        lengths = dict(zip(self.scope, self.entries.shape, strict=True))
        return self.entries.reshape([lengths.get(variable, 1) for variable in scope])

    def at(self, values: Mapping[int, np.ndarray]) -> np.ndarray:
        """The entries where each variable has the values given, which broadcast together."""
        return self.entries[tuple([values[variable] for variable in self.scope])]

    def given(self, known: Mapping[int, int]) -> Table:
        if known.keys().isdisjoint(self.scope):
            return self
        places = [known.get(variable, slice(None)) for variable in self.scope]
        scope = tuple([variable for variable in self.scope if variable not in known])
        return Table(scope, self.entries[(*places, ...)])


class Variables:
    """Each is a choice, or is derived from earlier ones, as a partial sum is."""

    def __init__(self) -> None:
        self.sizes: list[int] = []
        # For a derived variable, the table of its values.
        self.definitions: dict[int, Table] = {}

    def add(self, size: int, definition: Table | None = None) -> int:
        if definition is not None:
            self.definitions[len(self.sizes)] = definition
        self.sizes.append(size)
        return len(self.sizes) - 1

    def shape(self, scope: Iterable[int]) -> list[int]:
        return [self.sizes[variable] for variable in scope]

    def combinations(self, scope: Iterable[int]) -> int:
        return prod(map(self.sizes.__getitem__, scope))


def joint_scope(tables: Iterable[Table]) -> Scope:
    return tuple(sorted({variable for table in tables for variable in table.scope}))


class Limits(NamedTuple):
    """The most entries in one table, and in all the tables that elimination works through."""

    widest: int
    work: int
    # It takes longer to find a better order than to work through this many entries a variable.
    cheap: int = 2_000


class TooCostly(GiveUp):
    """Elimination would need a table with too many entries, or too many tables that are large."""

    # About how many executions a search of the model would have to go through, at the least.
    executions = 1

    def __init__(self, widest: int, work: int | None = None) -> None:
        total = "" if work is None else f", and {_rounded(work)} entries in all"
        super().__init__(f"its widest table would have {_rounded(widest)} entries or more{total}")


def _rounded(count: int) -> str:
    return f"{count:,}" if count < 10**12 else f"about 10^{int(count.bit_length() * 0.30103)}"
