"""The graph's operations, applied to whole arrays of numbers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ppl.maths import symbolic
from ppl.maths.functions import OPS
from ppl.maths.symbolic import Formula, Op, Real
from ppl.maths.tables import LOOKUP, SEARCH, Table
from ppl.native.elimination.indexed import CELL, Grid


def _look_up(table: Table, last: float, positions: np.ndarray) -> np.ndarray:
    """A position may be out of range in a branch that is not taken."""
    return np.array(table.entries).take(np.asarray(positions).astype(np.intp), mode="clip")


def _search(table: Table, last: float, x: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.array(table.entries[: int(last)]), x, side="right").astype(float)


# These give just what the interpreter does. `dtype` makes booleans count as numbers.
_EXACT: dict[Op, Callable[..., np.ndarray]] = {
    symbolic.ADD: partial(np.add, dtype=float),
    symbolic.SUBTRACT: partial(np.subtract, dtype=float),
    symbolic.MULTIPLY: partial(np.multiply, dtype=float),
    symbolic.DIVIDE: partial(np.divide, dtype=float),
    symbolic.NEGATE: partial(np.negative, dtype=float),
    symbolic.LESS: np.less,
    symbolic.AT_MOST: np.less_equal,
    symbolic.EQUAL: np.equal,
    symbolic.AND: np.logical_and,
    symbolic.OR: np.logical_or,
    symbolic.NOT: np.logical_not,
    symbolic.SELECT: np.where,
    LOOKUP: _look_up,
    SEARCH: _search,
    CELL: Grid.at,
}
for _name in ("floor", "ceil", "trunc", "fabs", "fmod", "sqrt"):
    _EXACT[OPS[_name]] = partial(getattr(np, _name), dtype=float)
# These may differ in the last digit, which a program can notice, so only large tables use them.
_CLOSE = {OPS[name]: getattr(np, name) for name in ("exp", "expm1", "log", "log1p")}
LARGE = 4_096  # Entries.


class _Array(Formula):
    """Lets a compound operation, such as a density, run its definition on an array."""

    __slots__ = ("boolean", "entries")

    def __init__(self, entries: np.ndarray) -> None:
        self.entries, self.boolean = entries, entries.dtype == bool

    def apply(self, op: Op, args: tuple[Real, ...]) -> Real:
        return _Array(on_arrays(op, [x.entries if type(x) is _Array else x for x in args]))


def on_arrays(op: Op, args: Sequence[Real]) -> np.ndarray:
    """Each argument is an array or a constant. Call it with numpy's warnings turned off."""
    if op in _EXACT:
        return np.asarray(_EXACT[op](*args))
    if op.compound:
        result = op.evaluate(*[_Array(x) if type(x) is np.ndarray else x for x in args])
        return result.entries if type(result) is _Array else np.asarray(result)
    if op in _CLOSE and np.size(args[0]) > LARGE:
        return _CLOSE[op](args[0], dtype=float)
    return np.asarray(
        np.frompyfunc(op.evaluate, len(args), 1)(*args), bool if op.boolean else float
    )
