"""Known values that differ from row to row of a loop that is traced once for all its rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from ppl.maths.symbolic import SELECT, Formula, Op, Opaque, Real, Symbolic
from ppl.runtime.run import current
from ppl.runtime.values import Value

# numpy rounds these exactly as Python does. Others may differ in the last digit.
_ARITHMETIC: dict[str, Callable[..., np.ndarray]] = {
    **{name: getattr(np, name) for name in ("add", "subtract", "multiply", "divide", "equal")},
    **{name: getattr(np, name) for name in ("less", "sqrt", "fabs", "floor", "ceil", "trunc")},
    "negate": np.negative,
    "at_most": np.less_equal,
}
_LOGIC: dict[str, Callable[..., np.ndarray]] = {
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "select": np.where,
}


class RowsDiffer(Exception):
    """Rows cannot be traced together unless they have the same code in this array."""

    def __init__(self, codes: np.ndarray) -> None:
        self.codes = codes


def evaluate_each(op: Op, args: Sequence[np.ndarray | Value]) -> np.ndarray | Real:
    """A primitive operation on each row. An argument that is no array is the same in all rows."""
    if not any(isinstance(arg, np.ndarray) for arg in args):
        return op.evaluate(*args)
    if op.name in _LOGIC:
        return _LOGIC[op.name](*args)
    if op.name in _ARITHMETIC:
        with np.errstate(all="ignore"):
            return _ARITHMETIC[op.name](*[np.asarray(arg, dtype=float) for arg in args])
    rows = [x.astype(float).tolist() if isinstance(x, np.ndarray) else repeat(x) for x in args]
    return np.array(list(map(op.evaluate, *rows)), dtype=float)


def collapsed(values: np.ndarray) -> np.ndarray | Real:
    """A plain number or boolean, if every row has the same."""
    bits = values.view(np.int64) if values.dtype == float else values
    return values[0].item() if bits[0] == bits[-1] and (bits == bits[0]).all() else values


class ByRow(Symbolic):
    """A value that the data decide, so that trying each of its cases needs no guard."""

    __slots__ = ()
    width: int

    def codes(self) -> np.ndarray:
        """Whole numbers that are equal where the rows' values are."""
        raise NotImplementedError

    def at(self, row: int) -> Value:
        raise NotImplementedError

    def split(self, then: Callable[[Value], Value]) -> Value:
        tracer: Any = current().tracer
        return tracer.by_row(self, then)

    def weighted_cases(self) -> list[tuple[Value, Real]]:
        raise RowsDiffer(self.codes())


class Column(ByRow, Formula):
    """A number or a boolean for each row."""

    __slots__ = ("boolean", "values", "width")

    def __init__(self, values: np.ndarray) -> None:
        self.values, self.width, self.boolean = values, len(values), values.dtype == bool

    def apply(self, op: Op, args: tuple[Real, ...]) -> Real:
        for arg in args:
            if isinstance(arg, Formula) and type(arg) is not Column:
                return arg.apply(op, args)
        if op.compound:
            return op.evaluate(*args)
        if op is SELECT and type(args[0]) is bool:
            return args[1] if args[0] else args[2]
        return column_of(evaluate_each(op, [x.values if type(x) is Column else x for x in args]))

    def take(self, positions: np.ndarray) -> Column:
        return Column(self.values[positions])

    def codes(self) -> np.ndarray:
        return self.values.astype(np.int64) if self.boolean else self.values.view(np.int64)

    def at(self, row: int) -> Value:
        return self.values[row].item()

    def pick(self, items: list[Value]) -> Value:
        tracer: Any = current().tracer
        return NotImplemented if self.boolean else tracer.pick(items, self)


def column_of(values: np.ndarray) -> Real:
    """Rows whose data are not finite are traced separately, since much code tests for those."""
    if not isinstance(found := collapsed(values), np.ndarray):
        return found
    if not np.isfinite(values).all():
        raise RowsDiffer(finiteness_of(values))
    return Column(values)


def finiteness_of(values: np.ndarray) -> np.ndarray:
    """A code for each of finite, NaN, Infinity and -Infinity."""
    return np.where(np.isfinite(values), 0, 1 + (values > 0) + 2 * (values < 0))


class Varying(ByRow, Opaque):
    """For each row, one of some values of any kind, such as strings."""

    __slots__ = ("_codes", "alternatives", "width")

    def __init__(self, values: Sequence[Value], codes: np.ndarray) -> None:
        self.alternatives, self._codes, self.width = values, codes, len(codes)

    def codes(self) -> np.ndarray:
        return self._codes

    def at(self, row: int) -> Value:
        return self.alternatives[self._codes[row]]


class Mixed(ByRow, Opaque):
    """Values of different types or shapes. To use it, the rows must be parted by those."""

    __slots__ = ("_kinds", "_positions", "alternatives", "width")

    def __init__(self, values: Sequence[Value], positions: np.ndarray, kinds: np.ndarray) -> None:
        self.alternatives, self._positions, self._kinds = values, positions, kinds
        self.width = len(positions)

    def codes(self) -> np.ndarray:
        return self._kinds

    def at(self, row: int) -> Value:
        return self.alternatives[self._positions[row]]

    def split(self, then: Callable[[Value], Value]) -> Value:
        raise RowsDiffer(self._kinds)
