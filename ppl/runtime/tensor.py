"""Vectors, matrices and higher tensors."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import accumulate
from math import prod
from typing import TYPE_CHECKING

from ppl.maths.symbolic import Real
from ppl.runtime.engine import ON_MACHINE, stays_in_python
from ppl.runtime.values import Host, Value, format_number

if TYPE_CHECKING:
    import numpy as np

# Up to this many entries, lists are quicker than numpy's cost for each call.
SMALL = 32
# The machine's own loops are quicker than a call to numpy, except on matrices with longer sides.
SMALL_SIDE_ON_MACHINE = 64


class Tensor(Host):
    """An immutable array of floats, or of objects when some entries are symbolic.

    It is made from a numpy array or from a flat list, and converts only on demand, because
    small vectors are quicker as lists. A vector has the shape (n, 1).
    """

    kind = "Tensor"
    packed: Real | None = None
    # A matrix's factorisations, by the function that made each.
    factors: dict[object, Value] | None = None
    _totals: list[Real] | None = None

    def __init__(self, entries: list[Real], shape: Sequence[int] | None = None) -> None:
        self.entries = entries
        self.shape = (len(entries), 1) if shape is None else tuple(shape)

    @classmethod
    @stays_in_python
    def of(cls, array: np.ndarray) -> Tensor:
        tensor = cls.__new__(cls)
        tensor.array, tensor.shape = array, array.shape
        if array.dtype == float:
            tensor.known = True
        return tensor

    @classmethod
    @stays_in_python
    def of_packed(cls, packed: Real, shape: Sequence[int]) -> Tensor:
        """`packed` is one symbolic value that stands for all the entries."""
        tensor = cls.__new__(cls)
        tensor.packed, tensor.shape, tensor.known = packed, tuple(shape), False
        return tensor

    @classmethod
    def of_rows(cls, rows: list[list[Real]]) -> Tensor:
        return cls([x for row in rows for x in row], (len(rows), len(rows[0]) if rows else 0))

    @property
    def size(self) -> int:
        return prod(self.shape)

    @cached_property
    def known(self) -> bool:
        """Whether no entry is symbolic."""
        return ON_MACHINE or set(map(type, self.entries)) <= {float}

    @property
    def bulky(self) -> bool:
        """Whether numpy can work on it, and would be the quicker way."""
        if ON_MACHINE:
            return len(self.shape) > 1 and min(self.shape) > SMALL_SIDE_ON_MACHINE
        return prod(self.shape) > SMALL and self.known

    def rows(self) -> list[list[Real]]:
        height, width = self.shape
        return [self.entries[i * width : (i + 1) * width] for i in range(height)]

    def reshaped(self, shape: Sequence[int]) -> Tensor:
        if self.packed is not None:
            return Tensor.of_packed(self.packed, shape)
        return Tensor.of(self.array.reshape(shape)) if self.bulky else Tensor(self.entries, shape)

    @cached_property
    def entries(self) -> list[Real]:
        return self.array.ravel().tolist() if self.packed is None else self.packed.unpack()

    @cached_property
    def array(self) -> np.ndarray:
        import numpy as np

        return np.array(self.entries, dtype=float if self.known else object).reshape(self.shape)

    def running_totals(self) -> list[Real]:
        if self._totals is None:
            self._totals = list(accumulate(self.entries))
        return self._totals

    def field(self, name: str) -> Value:
        if name == "dims":
            return [float(size) for size in self.shape]
        if name == "rank":
            return float(len(self.shape))
        if name == "length":
            return float(self.size)
        return list(self.entries) if name == "data" else None

    def key(self) -> Hashable:
        return Tensor, self.shape, tuple(self.entries)

    def contents(self) -> list[Value]:
        return self.entries

    def as_number(self) -> Real | None:
        return self.entries[0] if self.size == 1 else None

    def to_json(self) -> Value:
        data = {str(i): x for i, x in enumerate(self.entries)}
        return {"dims": self.field("dims"), "length": self.field("length"), "data": data}

    def describe(self) -> str:
        return f"a tensor with dims {list(self.shape)}"

    def __str__(self) -> str:
        entries = f"[{', '.join(format_number(float(x)) for x in self.entries)}]"
        if self.shape[1:] == (1,):
            return f"Vector({entries})"
        return f"Tensor({list(self.shape)}, {entries})"
