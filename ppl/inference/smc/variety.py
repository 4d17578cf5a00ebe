"""How many particles an answer rests on, where no graph shows what the result depends on."""

from __future__ import annotations

from math import inf
from typing import final

from ppl.inference.trace import Choice, Trace
from ppl.runtime.tensor import Tensor


@final
class Variety:
    """A continuous choice has the same value in two particles only if they share an ancestor."""

    def __init__(self) -> None:
        # How many particles have each value of their first and last weighed continuous choice.
        self._earliest: dict[float, float] = {}
        self._latest: dict[float, float] = {}
        # Where no such choice was made: how many particles share each last discrete one.
        self._discrete: dict[Choice, float] = {}

    def add(self, trace: Trace) -> None:
        choice, latest = trace.weighed, None
        earliest: Choice | None = None
        while choice is not None:
            if choice.dist.continuous:
                earliest, latest = choice, latest or choice
            choice = choice.earlier
        if latest is None and trace.weighed is not None:
            self._discrete[trace.weighed] = self._discrete.get(trace.weighed, 0.0) + 1.0
        _tally(self._earliest, earliest)
        _tally(self._latest, latest)

    def ancestors(self) -> float:
        return effective_count(list(self._earliest.values()))

    def survivors(self) -> float:
        counts, shared = list(self._latest.values()), list(self._discrete.values())
        return effective_count(shared if sum(shared, 0.0) == sum(counts, 0.0) else counts)


def _tally(counts: dict[float, float], choice: Choice | None) -> None:
    value = None if choice is None else choice.value
    number = value.entries[-1] if type(value) is Tensor else value
    # A particle with no such choice is one of a kind.
    key = number if type(number) is float else float(len(counts))
    counts[key] = counts.get(key, 0.0) + 1.0


def effective_count(counts: list[float]) -> float:
    """The number of equally common values that would repeat as often as these."""
    total = sum(counts, 0.0)
    return total * total / sum([count * count for count in counts], 0.0) if counts else inf
