"""An even spread of the chains' draws, when fewer were asked for than were made."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from ppl.distributions.draws import Draws, evenly
from ppl.runtime.values import Value

if TYPE_CHECKING:
    import numpy as np


def thinned(draws: Draws, count: int | None) -> Draws:
    return draws if count in (None, draws.count) else _Thinned(draws, count or 0)


class _Thinned(Draws):
    def __init__(self, whole: Draws, count: int) -> None:
        self.whole, self.places, self.count = whole, evenly(whole.count, count), count
        self.chains = 1 if count % whole.chains else whole.chains
        self.statistics, self.observations = whole.statistics, whole.observations
        noted = getattr(whole, "sample_stats", {})
        self.sample_stats = {name: column[self.places] for name, column in noted.items()}
        self.divergent = None if whole.divergent is None else whole.divergent[self.places]

    @cached_property
    def values(self) -> list[Value]:  # type: ignore[override]
        return [self.whole.at(place) for place in self.places]

    @cached_property
    def scores(self) -> Sequence[float] | None:  # type: ignore[override]
        scores = self.whole.scores
        return scores and [scores[place] for place in self.places]

    @cached_property
    def columns(self) -> dict[str, np.ndarray]:
        return {name: column[self.places] for name, column in self.whole.columns.items()}
