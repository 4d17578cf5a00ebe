"""What a sampler produced."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING

from ppl.distributions.constraints import entries_of
from ppl.distributions.observations import Observations
from ppl.errors import Error
from ppl.maths.symbolic import Formula
from ppl.runtime.keys import key_of
from ppl.runtime.late import UNSET
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value, check_depth, keys_of

if TYPE_CHECKING:
    import numpy as np


def require_equal_counts(counts: Iterable[int]) -> None:
    if len(set(counts)) > 1:
        raise Error("the model makes a different number of observations in different executions")


def replica_table(rows: Sequence[Sequence[Value]]) -> np.ndarray:
    import numpy as np

    numeric = all(set(map(type, row)) <= {float, bool} for row in rows)
    table = np.empty((len(rows), len(rows[0])), dtype=float if numeric else object)
    for target, row in zip(table, rows, strict=True):
        target[:] = np.fromiter(row, table.dtype)
    return table


class Draws:
    """Values in order, chain after chain. The graph has a subclass that keeps columns."""

    def __init__(
        self, values: list[Value], scores: Sequence[float] | None = None, chains: int = 1
    ) -> None:
        self.values = values
        self.scores = scores
        self.count = len(values)
        self.chains = chains

    # Figures that the sampler reports, such as acceptance.
    statistics: dict[str, Value] = {}  # noqa: RUF012
    # For each draw, whether its trajectory diverged.
    divergent: np.ndarray | None = None
    # Takes the most draws wanted. None if the draws did not come from a model.
    observations: Callable[[int], Observations] | None = None

    @cached_property
    def columns(self) -> dict[str, np.ndarray]:
        """Each number or boolean that every value has, by path: 'value', 'sigma', 'b.0'."""
        import numpy as np

        if set(map(type, self.values)) in ({float}, {bool}, {float, bool}):
            return {"value": np.array(self.values)}
        rows, previous = list[dict[str, Value]](), object()
        for value in self.values:
            rows.append(rows[-1] if value is previous else numbers_in(value))
            previous = value
        shared = [name for name in rows[0] if all(name in row for row in rows)]
        return {name: np.array([row[name] for row in rows]) for name in shared}

    def signals(self) -> dict[str, np.ndarray]:
        """Numbers to judge mixing by: the columns, or else whether each value is the first."""
        import numpy as np

        if self.columns:
            return self.columns
        first = key_of(self.values[0])
        same = [key_of(next(run)) == first for _, run in groupby(self.values, id)]
        lengths = [len(list(run)) for _, run in groupby(self.values, id)]
        return {"value": np.repeat(same, lengths)}

    def at(self, place: int) -> Value:
        return self.values[place]

    def tally(self) -> list[tuple[Value, int]]:
        """Each distinct value with its count, in order of first appearance."""
        found: dict[Hashable, list[Value]] = {}
        previous, entry = UNSET, list[Value]()
        for value in self.values:
            if value is not previous:
                previous, entry = value, found.setdefault(key_of(value), [value, 0])
            entry[1] += 1
        return [(value, count) for value, count in found.values()]

    def most_probable(self) -> Draws:
        """Only the draw with the highest score."""
        assert self.scores is not None
        best = max(range(self.count), key=self.scores.__getitem__)
        return Draws([self.values[best]], [self.scores[best]])

    def field(self, name: str) -> Draws | None:
        """The draws of one field of the values, if there is a quicker way than reading each."""
        return None


def numbers_in(value: Value, path: str = "", depth: int = 0) -> dict[str, Value]:
    """The numbers and booleans inside a value, by path."""
    if isinstance(value, float | bool | Formula):
        return {path or "value": value}
    check_depth(depth)
    if isinstance(value, dict):
        parts = [(key, value[key]) for key in keys_of(value)]
    elif isinstance(value, Tensor) and value.shape[1:] not in ((), (1,)):
        parts = [(str(i), row) for i, row in enumerate(value.array.tolist())]
    elif isinstance(value, list | Tensor):
        parts = [(str(i), x) for i, x in enumerate(entries_of(value))]
    else:
        return {}
    found: dict[str, Value] = {}
    for key, part in parts:
        found |= numbers_in(part, f"{path}.{key}" if path else key, depth + 1)
    return found


def evenly(count: int, most: int) -> list[int]:
    """Up to `most` positions, spread evenly over `count`."""
    taken = min(count, most)
    return [i * count // taken for i in range(taken)]
