"""Looks for the modes of a posterior with short chains: from many starts, and down every branch."""

from __future__ import annotations

from collections.abc import Sequence
from math import exp, inf, sqrt
from typing import Protocol

import numpy as np

from ppl.inference.tempering.modes import Mode, leading

# A scout climbs in legs of this many sweeps, up to so many legs, and then looks around. If it rose
# meanwhile it climbs again, up to so many rounds.
LEG, MOST_LEGS, MOST_ROUNDS = 36, 40, 6
# The sweeps of a look around, which gives the sketch, and the most in a closer look at a good mode.
LOOK, LONGEST_LOOK = 150, 4_000
# With more continuous choices than this, no scouts are sent.
MOST_SCOUTED = 3_000
# A mode is of no account if its log mass is this far below the greatest.
NEGLIGIBLE = 7.0
# A sketch with more free discrete choices than this is too rough to rely on jumps alone.
FEW_DISCRETE = 8
# Each sketch adds work to every jump, so only this many good modes, and minor ones, are kept.
MOST_MODES, MOST_MINOR = 48, 12
# The statements that each stage of a thorough search may run.
STAGE = 40_000_000
# The most values of one switch to try, and how many branches get a scout whatever that costs.
MOST_BRANCHES, FEW_BRANCHES = 32, 4
# The most scouts in a quick check of some chains, and the least and most in a thorough search.
FIRST_SCOUTS, FEW_SCOUTS, MOST_SCOUTS = 21, 6, 96
# Two sketches are of one mode if more than this share of one's states is like the other.
SAME_MODE = 0.1
# Chains that spent less than this share of their time somewhere have not weighed it.
SELDOM = 0.02
# One scout takes a few legs with the likelihood at this power, so that it ignores the prior.
CREDULOUS, CREDULOUS_LEGS = 1e6, 3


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
        self, pins: Sequence[int], sweeps: int, local: bool, guide: Mode | None, power: float
    ) -> Mode | None:
        """Move all but the pinned columns, sliding along the guide, and sketch the later states.

        A `local` scout only drifts, so that it stays in the mode where it is. The likelihood is
        raised to `power`. Drifts start wider by its square root, since they narrow faster than they
        widen.
        """


def extremes(draws: np.ndarray) -> tuple[float, float]:
    """Coordinates far out on each side of some draws from the prior."""
    low, high = draws.min(), draws.max()
    return low - 4 * (high - low), high + 4 * (high - low)


def counts_to_try(draws: np.ndarray, marks: set[float]) -> list[float]:
    """For a count with many values: those around its prior's draws, if that spans few.

    Otherwise, or if there is room, those beside the numbers that it is compared with.
    """
    low, high = max(0, int(draws.min()) - 3), int(draws.max()) + 6
    around = range(low, high)[:MOST_BRANCHES] if high - low < 2 * MOST_BRANCHES else ()
    beside = [int(x) + step for x in sorted(marks) if 0 <= x < inf for step in (0, 1, -1)]
    return [float(x) for x in dict.fromkeys([*around, *beside]) if x >= 0][:MOST_BRANCHES]


def _is_rising(heights: np.ndarray, earlier: float) -> bool:
    last = heights[len(heights) // 2 :]
    return bool(last.mean() - earlier > 1 + last.std())


class Scouts:
    def __init__(self, terrain: Terrain) -> None:
        self.terrain, self.size = terrain, terrain.size
        self.modes: list[Mode] = []
        # In many dimensions a sketch's mass is rough.
        self.negligible = NEGLIGIBLE + sqrt(self.size - leading(self.size))
        # How many scouts have gone, and the statements that they have run.
        self.sent, self.spent = 0, 0.0
        self._tried: set[frozenset[tuple[int, float]]] = set()
        # While a rival is sought, a scout stops as soon as it comes to where the chains were.
        self._home: Mode | None = None
        self._returned = 0
        # Scouts that never find the chains' own mode cannot be trusted to find another.
        self.are_lost = False

    def find_rival(self, visited: Mode, statements: float) -> bool:
        """Whether there is a mode that matters, and that some chains came to too seldom."""
        self._home = visited
        self._branch_deeply(visited, statements)
        sent, returned = self.sent, self._returned
        self._scatter(0, FIRST_SCOUTS, self.spent + statements)
        # Sketches err in their log mass by far less than this.
        least = visited.log_mass - 10 * (self.negligible + self.size / 10)
        # Even in an easy model a few scouts stick far below, as in the neck of a funnel.
        most_returned = 2 * (self._returned - returned) > self.sent - sent
        if any(mode.log_mass > least or not most_returned for mode in self.modes):
            self._scatter(0, FIRST_SCOUTS, self.spent + 3 * min(statements, STAGE / 2))
        self._home = None
        self.are_lost = self._returned == returned and self.sent - sent >= FEW_SCOUTS
        shares = {mode: visited.share_in(mode) for mode in self.modes if mode.log_mass > least}
        if all(share > SELDOM for share in shares.values()):
            return False
        # Masses are measured against those of scouts, whose estimates err in the same way.
        known = self.survey(visited)
        top = max([mode.log_mass for mode in known], default=-inf)
        return any(
            mode.log_mass > top - self.negligible
            and share < SELDOM * exp(min(0, mode.log_mass - top))
            for mode, share in shares.items()
        )

    def survey(self, visited: Mode) -> list[Mode]:
        """Sketch where the first and the last of some chains were."""
        found = [self._send(visited.states[row], local=True) for row in (0, -1)]
        return [mode for mode in found if mode]

    def explore(self) -> list[Mode]:
        """More scouts, then the branches of each good mode, then a closer look at each."""
        if self.size > MOST_SCOUTED:
            return []
        self._scatter(FEW_SCOUTS, MOST_SCOUTS, self.spent + STAGE)
        limit, explored = self.spent + STAGE, set[Mode]()
        while new := [mode for mode in self._distinct(self.negligible) if mode not in explored]:
            explored.add(new[0])
            self._branch_from(new[0], limit)
            if self.spent > limit or len(explored) == MOST_MODES:
                break
        found = self._distinct(inf)
        modes = [mode for mode in found if mode.log_mass > found[0].log_mass - 2 * self.negligible]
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
            if number >= least and self.spent + 2 * LEG * terrain.sweep_cost > limit:
                return
            start, pins = terrain.draw(tries), []
            if number % 3 == 1:
                pins = self._finite_switches(start)
                start[pins] = [terrain.rng.choice(terrain.switches[column]) for column in pins]
            elif number % 3 == 2:
                start[: self.size] += 2 * (start - terrain.draw(1))[: self.size]
            elif number == 3:
                start = self._where_the_data_lead(start)
            self._send(start, pins, local=number % 3 == 2)

    def _where_the_data_lead(self, start: np.ndarray) -> np.ndarray:
        """Data that conflict with the prior may have a mode of their own, beyond all its draws."""
        for _ in range(CREDULOUS_LEGS if self.terrain.begin(start) else 0):
            if (reached := self._travel((), LEG, True, None, CREDULOUS)) is None:
                break
            start = reached.states[-1].copy()
        return start

    def _branch_deeply(self, visited: Mode, statements: float) -> None:
        """A rare branch that changed nothing may lead to another, as in `flip(p) && flip(p)`."""
        found = self._branch_from(visited, max(STAGE, 5 * statements))
        limit = self.spent + statements
        while found and self.spent < limit:
            mode, held = found.pop(0)
            if visited.surrounds(mode):
                found += self._branch_from(mode, limit, held)

    def _branch_from(
        self, mode: Mode, limit: float, held: Sequence[int] = ()
    ) -> list[tuple[Mode, list[int]]]:
        """Send a scout down each branch that a mode seldom takes: a few, whatever they cost.

        Gives the modes that they found, each with the columns that were pinned on the way.
        """
        sent, last, found = 0, mode.states[-1], []
        for column, values in list(self.terrain.switches.items()):
            for value in values if mode.sketched[column] and column not in held else ():
                start = last.copy()
                start[column] = value
                pins = {column, *self._finite_switches(last)}
                branch = frozenset((pin, start[pin]) for pin in pins)
                if branch in self._tried or (mode.states[:, column] == value).mean() > SELDOM:
                    continue
                if sent < FEW_BRANCHES or self.spent < limit:
                    self._tried.add(branch)
                    if reached := self._send(start, path := [*held, column]):
                        found.append((reached, path))
                    sent += 1
        return found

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
            if not any(other.share_in(mode) > SAME_MODE for other in sharp):
                found.append(mode)
        return found

    def _send(
        self, start: np.ndarray, pins: Sequence[int] = (), local: bool = False, look: int = LOOK
    ) -> Mode | None:
        """A scout climbs with some columns pinned, and then looks around. It may find nothing."""
        self.sent += 1
        if not self.terrain.begin(start):
            return None
        if any(column < self.size for column in pins):
            if self._climb(pins, local, None, stops_at_home=False) is None:
                return None
            pins, local = [column for column in pins if column >= self.size], True
        mode = None
        for _ in range(MOST_ROUNDS):
            if (summit := self._climb(pins, local, mode)) is None:
                return None
            mode, held = summit, self._steady_switches(summit)
            for sweeps in (look // 4, look) if look > LOOK else (look,):
                mode = mode and self._travel(held, sweeps, True, mode)
            # On a narrow ridge the gain is too slow for a leg to show.
            if mode is None or not _is_rising(mode.heights, summit.heights.mean()):
                break
        if mode is None or not mode.possible:
            return None
        mode.pins = held
        self.modes.append(mode)
        return mode

    def _steady_switches(self, mode: Mode) -> list[int]:
        """A rare change of branch would blur two modes into one sketch, so these are pinned."""
        columns = self._finite_switches(mode.states[-1])
        return [x for x in columns if np.count_nonzero(np.diff(mode.states[:, x])) < 3]

    def _climb(
        self, pins: Sequence[int], local: bool, mode: Mode | None, stops_at_home: bool = True
    ) -> Mode | None:
        """Travel until two legs in a row have gone neither higher nor wider."""
        best, level = np.full(2, -inf), 0
        for _ in range(MOST_LEGS):
            if (mode := self._travel(pins, LEG, local, mode)) is None:
                break
            if stops_at_home and self._is_home(mode):
                self._returned += 1
                return None
            reached = mode.heights.mean() + np.array([0.0, mode.log_volume])
            level = 0 if (reached > best + 1).any() else level + 1
            best = np.maximum(best, reached)
            if level == 2:
                break
        return mode

    def _is_home(self, mode: Mode) -> bool:
        if self._home is None:
            return False
        mode.pins = self._steady_switches(mode)
        return self._home.share_in(mode) > SELDOM

    def _travel(
        self, pins: Sequence[int], sweeps: int, local: bool, guide: Mode | None, power: float = 1.0
    ) -> Mode | None:
        self.spent += sweeps * self.terrain.sweep_cost
        return self.terrain.travel(pins, sweeps, local, guide, power)
