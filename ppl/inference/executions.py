"""Remembers how a model of discrete choices has run, so that a chain can move without running it.

Such a chain proposes the same few executions over and over. They form a tree, with a branch for
each value of each choice, and following it is far quicker than executing the model.
"""

from __future__ import annotations

from math import inf
from typing import Any

from ppl.inference.trace import COORDINATE, DENSITY, DIST, KERNEL, PLACE, Trace, Tracing

MOST_BRANCHES = 300_000
# An execution adds at most this many, since most long ones are never proposed again.
GROWTH = 8


class Ending:
    """Where an execution ends. The whole trace is kept only once a chain has accepted it."""

    __slots__ = ("density", "score", "trace")

    def __init__(self, density: float, score: float) -> None:
        self.density, self.score = density, score
        self.trace: Trace | None = None


class _Fork(dict[float, Any]):
    """A choice, with what follows each value. `density` is that of the value that led here."""

    __slots__ = ("density", "dist", "place")
    density: float
    dist: Any
    place: int


_IMPOSSIBLE = Ending(0.0, -inf)


class Executions:
    def __init__(self, handler: Tracing) -> None:
        self.handler = handler
        self.usable = True
        self._root: dict[float, Any] = {}
        self._room = MOST_BRANCHES
        self._effects = handler.run.effects
        self._latest: Trace | None = None
        self._forks: list[_Fork] = []

    @property
    def has_room(self) -> bool:
        return self._room > 0

    def add(self, trace: Trace, score: float) -> Ending | None:
        """`score` is -inf if the execution ended at an impossible factor."""
        self.usable &= self.handler.run.effects == self._effects
        if self._room <= 0:
            return None
        if self._room > MOST_BRANCHES - 100 * GROWTH:
            self.usable &= not any(site[DIST].continuous for site in trace.sites)
        fork, value, density = self._root, 0.0, 0.0
        least_room = self._room - GROWTH
        for site in trace.sites:
            following = fork.get(value)
            if following is None and self._room <= least_room:
                return None
            if following is None and not (site[DIST].continuous or site[KERNEL]):
                following = fork[value] = _Fork()
                following.density, following.place, following.dist = (
                    density,
                    site[PLACE],
                    site[DIST],
                )
                self._room -= 1
            elif type(following) is not _Fork:
                self.usable = False
                return None
            fork, value, density = following, site[COORDINATE], site[DENSITY]
        ending = fork.setdefault(value, Ending(density, score))
        self.usable &= type(ending) is Ending
        return ending if self.usable else None

    def keep(self, ending: Ending, trace: Trace) -> None:
        if self._room > 0:
            ending.trace = trace
            self._room -= len(trace.sites)

    def foresee(
        self, old: Trace, target: int, value: float, redraw: bool, drawn: dict[int, float]
    ) -> tuple[Ending, float, int] | None:
        """If the move is known: its end, its gain in log weight, and how many sites can then move.

        Fresh choices go into `drawn`, and an execution of the move must use them.
        """
        if old is not self._latest or target >= len(self._forks):
            self._latest, self._forks = old, self._path_of(old)
            if target >= len(self._forks):
                return None
        handler, earlier, idle = self.handler, old.by_place, self.handler.idle
        fork, before, gain = self._forks[target], None, -old.score
        count = sum([f.place not in idle for f in self._forks[:target]]) if idle else target
        while (following := fork.get(value)) is not None:
            count += fork.place not in idle
            if before is not None:
                gain += following.density - before[DENSITY]
            if type(following) is Ending:
                return following, gain + following.score, count
            fork, before = following, earlier.get(following.place)
            if before is not None and handler.reuses(before, fork.dist, None, redraw):
                value = before[COORDINATE]
            else:
                before, value = None, fork.dist.draw_coordinate(handler.run.rng)
                drawn[fork.place] = value
        return (_IMPOSSIBLE, -inf, 1) if fork.dist.coordinate_density(value) == -inf else None

    def _path_of(self, trace: Trace) -> list[_Fork]:
        forks, fork = [], self._root.get(0.0)
        for site in trace.sites:
            if type(fork) is not _Fork:
                break
            forks.append(fork)
            fork = fork.get(site[COORDINATE])
        return forks
