"""Rows of one shape that do not read each other, laid out for vector code."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ppl.maths.symbolic import Real
from ppl.native.code.forms import Form, Text
from ppl.native.code.lanes import LANES
from ppl.native.code.vector_text import CONSECUTIVE, LISTED, STEADY
from ppl.native.graph.columns import collapsed

# A row of vector code takes about this share of the time of a row of scalar code.
SPEED_UP = 0.15


class VectorLoop:
    """Each operand's slots, and each column's values: an array, or one number for all rows."""

    def __init__(
        self,
        form: Form,
        count: int,
        operands: Sequence[np.ndarray | int],
        columns: Sequence[np.ndarray | Real],
    ) -> None:
        self.form, self.count = form, count
        leaves = [collapsed(x) if isinstance(x, np.ndarray) else x for x in [*operands, *columns]]
        self.kinds = tuple(_kind(x, is_operand=i < len(operands)) for i, x in enumerate(leaves))
        listed = [
            np.asarray(x) for x, kind in zip(leaves, self.kinds, strict=True) if kind == LISTED
        ]
        # The machine code reads this by its address.
        self._table = _in_blocks(listed, count)
        firsts = [x[0] if isinstance(x, np.ndarray) else x for x in leaves]
        self.operands = np.array([*firsts[: len(operands)], count, self._table.ctypes.data])
        self.constants = np.array(firsts[len(operands) :], dtype=float)

    @property
    def cost(self) -> float:
        return 1 + SPEED_UP * self.count * self.form.cost(frozenset())

    def code(self, backward: bool) -> Text:
        return self.form.vector_text(self.kinds, backward)


def _kind(leaf: np.ndarray | Real, is_operand: bool) -> int:
    if not isinstance(leaf, np.ndarray):
        return STEADY
    return CONSECUTIVE if is_operand and (np.diff(leaf) == 1).all() else LISTED


def _in_blocks(lines: list[np.ndarray], count: int) -> np.ndarray:
    """Aligned to the size of a vector. The last row fills the last block."""
    blocks = -(-count // LANES)
    room = np.empty((blocks * len(lines) + 1) * LANES, dtype=np.int64)
    start = -room.ctypes.data // 8 % LANES
    table = room[start : start + len(room) - LANES].reshape(blocks, len(lines), LANES)
    padded = np.empty(blocks * LANES, dtype=np.int64)
    for i, line in enumerate(lines):
        padded[:count] = line if line.dtype == np.int64 else line.astype(float).view(np.int64)
        padded[count:] = padded[count - 1]
        table[:, i] = padded.reshape(blocks, LANES)
    return table
