"""Looks for the modes of a posterior with short chains: from many starts, and down every branch."""

from __future__ import annotations

from collections.abc import Sequence
from math import exp, inf
from typing import Protocol

import numpy as np

from ppl.inference.tempering.modes import Mode

# A scout climbs in legs of this many sweeps, and then looks around for this many.
LEG, MOST_LEGS = 36, 40
LOOK, LONGEST_LOOK = 150, 4_000
# Full covariances are kept, so in more dimensions than the first, scouts are sent only for the
# sake of branches, and in more than the second not at all.
MOST_CONTINUOUS, MOST_WITH_BRANCHES = 200, 1_000
# A mode is of no account if its log mass is this far below the greatest.
NEGLIGIBLE = 7.0
FEW_DISCRETE, MOST_MINOR = 8, 12
# The statements that each stage of a thorough search may run.
STAGE = 40_000_000
MOST_MODES, MOST_BRANCHES, FEW_BRANCHES, FEW_SCOUTS = 48, 32, 4, 6


class Terrain(Protocol):
    """What scouts need of an engine. It has one scout at a time."""

    rng: np.random.Generator
    # How many of a state's columns are for continuous choices, which come first.
    size: int

    @property
    def sweep_cost(self) -> float:
        """In statements of the graph."""

    @property
    def switches(self) -> dict[int, Sequence[float]]:
        """The columns of the choices that pick branches, with the values to try."""

    def draw(self, tries: int) -> np.ndarray:
        """A state from the prior: a possible one, if this many tries can find it."""

    def begin(self, state: np.ndarray) -> bool:
        """Put a new scout at a state, if it can start there."""

    def travel(
        self, pins: Sequence[int], sweeps: int, local: bool, guide: Mode | None
    ) -> Mode | None:
        """Move all but the pinned columns, sliding along the guide, and sketch the later states.

        A `local` scout only drifts, so that it stays in the mode where it is.
        """


def extremes(draws: np.ndarray) -> tuple[float, float]:
    """Coordinates far out on each side of some draws from the prior."""
    low, high = draws.min(), draws.max()
    return low - 4 * (high - low), high + 4 * (high - low)


class Scouts:
    def __init__(self, terrain: Terrain) -> None:
        self.terrain, self.size = terrain, terrain.size
        self.modes: list[Mode] = []
        # How many scouts have gone, and the statements that they have run.
        self.sent, self.spent = 0, 0.0
        self._tried: set[frozenset[tuple[int, float]]] = set()

    def find_rival(self, visited: Mode, statements: float) -> bool:
        """Whether there is a mode that matters, and that some chains came to too seldom."""
        self._branch_from(visited, 5 * statements)
        self._scatter(0, 21, self.spent + statements)
        shares = {mode: visited.share_in(mode) for mode in self.modes}
        if all(share > 0.02 for share in shares.values()):
            return False
        # Masses are measured against those of scouts, whose estimates err in the same way.
        known = [self._send(visited.states[row], local=True) for row in (0, -1)]
        top = max([mode.log_mass for mode in known if mode], default=-inf)
        return any(
            mode.log_mass > top - NEGLIGIBLE and share < 0.02 * exp(min(0, mode.log_mass - top))
            for mode, share in shares.items()
        )

    def explore(self) -> list[Mode]:
        """More scouts, then the branches of each good mode, then a closer look at each."""
        if self.size > MOST_WITH_BRANCHES:
            return []
        self._scatter(FEW_SCOUTS, 96, self.spent + STAGE)
        limit, explored = self.spent + STAGE, set[Mode]()
        while new := [mode for mode in self._distinct(NEGLIGIBLE) if mode not in explored]:
            explored.add(new[0])
            self._branch_from(new[0], limit)
            if self.spent > limit or len(explored) == MOST_MODES:
                break
        found = self._distinct(inf)
        modes = [mode for mode in found if mode.log_mass > found[0].log_mass - 2 * NEGLIGIBLE]
        minor, self.modes = found[len(modes) :][:MOST_MINOR], []
        for mode in minor:
            mode.minor = True
        look = int(min(LONGEST_LOOK, STAGE / self.terrain.sweep_cost / (1 + len(modes))))
        for mode in modes:
            closer = look > 2 * LOOK and self._send(mode.states[-1], mode.pins, True, look)
            if not (closer and closer.share_in(mode)):
                self.modes.append(mode)
        return self._distinct(inf) + minor

    def differ_by_branch(self, modes: Sequence[Mode]) -> bool:
        """Whether jumps alone will do. If two modes share a branch, others may be unfound, and a
        sketch of many discrete choices is too rough to jump to.
        """
        if any(len(mode.discrete) - len(mode.pins) > FEW_DISCRETE for mode in modes):
            return False
        states = [mode.states[-1] for mode in modes]
        branches = {tuple(state[self._finite_switches(state)]) for state in states}
        return 0 < len(branches) == len(modes) < MOST_MODES

    def _scatter(self, least: int, most: int, limit: float) -> None:
        """Send scouts by turns from the prior, down random branches, and from the prior's tails."""
        terrain = self.terrain
        tries = 1 + int((limit - self.spent) / most / terrain.sweep_cost)
        for number in range(most):
            if number >= least and self.spent + LOOK * terrain.sweep_cost > limit:
                return
            start, pins = terrain.draw(tries), []
            if number % 3 == 1:
                pins = self._finite_switches(start)
                start[pins] = [terrain.rng.choice(terrain.switches[column]) for column in pins]
            elif number % 3 == 2:
                start[: self.size] += 2 * (start - terrain.draw(1))[: self.size]
            self._send(start, pins, local=number % 3 == 2)

    def _branch_from(self, mode: Mode, limit: float) -> None:
        """Send a scout down each branch that a mode seldom takes: a few, whatever they cost."""
        sent, last = 0, mode.states[-1]
        for column, values in list(self.terrain.switches.items()):
            for value in values if mode.sketched[column] else ():
                start = last.copy()
                start[column] = value
                pins = {column, *self._finite_switches(last)}
                branch = frozenset((pin, start[pin]) for pin in pins)
                if branch in self._tried or (mode.states[:, column] == value).mean() > 0.02:
                    continue
                if sent < FEW_BRANCHES or self.spent < limit:
                    self._tried.add(branch)
                    self._send(start, [column])
                    sent += 1

    def _finite_switches(self, state: np.ndarray) -> list[int]:
        return [x for x in self.terrain.switches if x >= self.size and not np.isnan(state[x])]

    def _distinct(self, slack: float) -> list[Mode]:
        """The modes whose log mass is within `slack` of the greatest, the heaviest first."""
        found: list[Mode] = []
        for mode in sorted(self.modes, key=lambda mode: -mode.log_mass):
            if found and (mode.log_mass < found[0].log_mass - slack or len(found) == MOST_MODES):
                break
            # A sketch that spans several branches cannot stand in for a sketch of one.
            sharp = [other for other in found if len(other.pins) >= len(mode.pins)]
            if not any(other.share_in(mode) > 0.1 for other in sharp):
                found.append(mode)
        return found

    def _send(
        self, start: np.ndarray, pins: Sequence[int] = (), local: bool = False, look: int = LOOK
    ) -> Mode | None:
        """A scout climbs with some columns pinned, and then looks around. It may find nothing."""
        self.sent += 1
        mode = self._climb(pins, local) if self.terrain.begin(start) else None
        if mode and any(column < self.size for column in pins):
            mode = self._climb([column for column in pins if column >= self.size], local=True)
        if mode is None:
            return None
        # A rare change of branch would blur two modes into one sketch.
        changes = (np.diff(mode.states, axis=0) != 0).sum(axis=0)
        pins = [column for column in self._finite_switches(mode.states[-1]) if changes[column] < 3]
        for sweeps in (look // 4, look) if look > LOOK else (look,):
            mode = mode and self._travel(pins, sweeps, True, mode)
        if mode is None or not mode.possible:
            return None
        mode.pins = pins
        self.modes.append(mode)
        return mode

    def _climb(self, pins: Sequence[int], local: bool) -> Mode | None:
        """Travel until two legs in a row have gone no higher."""
        mode, best, level = None, -inf, 0
        for _ in range(MOST_LEGS):
            if (mode := self._travel(pins, LEG, local, mode)) is None:
                break
            level = 0 if mode.heights.mean() > best + 1 else level + 1
            best = max(best, mode.heights.mean())
            if level == 2:
                break
        return mode

    def _travel(
        self, pins: Sequence[int], sweeps: int, local: bool, guide: Mode | None
    ) -> Mode | None:
        self.spent += sweeps * self.terrain.sweep_cost
        return self.terrain.travel(pins, sweeps, local, guide)
