"""Looks for a graph's modes with short chains: from many starts, and down every branch."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ppl.distributions.draws import evenly
from ppl.inference.mcmc import sweep as tuning
from ppl.inference.mcmc.moves import Moves
from ppl.inference.mcmc.sweep import FLOOR, Sweep, move, rerun, total_of_terms
from ppl.inference.tempering.modes import Mixture, Mode, mixture_of, slide
from ppl.native.code.kernel import Floats, Ints, Struct, kernel
from ppl.native.code.launch import call
from ppl.native.code.tape import gather, scatter

# The sweeps in each leg of a scout's journey. After each it sketches where it is.
LEGS = (40, 30, 30, 50, 150)
# Full covariances are kept, so there is no scouting in more dimensions than this.
MOST_CONTINUOUS = 200
# A mode is of no account if its log mass is this far below the greatest.
NEGLIGIBLE = 7.0
MOST_MODES, MOST_BRANCHES = 48, 32


class Journey(Struct):
    sweep: Sweep
    mixture: Mixture
    # Whether each site must keep its value.
    pinned: Ints
    slides: int
    count: int
    states: Floats
    heights: Floats


@kernel
def travel(job: Journey) -> None:
    sweep, mixture = job.sweep, job.mixture
    for row in range(job.count):
        for i in range(sweep.site_count):
            if not job.pinned[i]:
                move(sweep, i)
        for _ in range(job.slides * mixture.count):
            slide(sweep, mixture)
        gather(sweep.tape.values, mixture.slots, mixture.width, job.states[row * mixture.width :])
        job.heights[row] = total_of_terms(sweep)


@kernel
def begin(job: Journey) -> None:
    """Draw from the prior, and give that state."""
    rerun(job.sweep, job.sweep.beginning)
    job.sweep.logged = 0
    gather(job.sweep.tape.values, job.mixture.slots, job.mixture.width, job.states)


@kernel
def visit_states(job: Journey) -> None:
    """Give the log density at each state, and stay at the last."""
    sweep, mixture = job.sweep, job.mixture
    for row in range(job.count):
        scatter(sweep.tape.values, mixture.slots, mixture.width, job.states[row * mixture.width :])
        rerun(sweep, sweep.following)
        sweep.logged = 0
        job.heights[row] = total_of_terms(sweep)


ENTRIES = [travel, begin, visit_states]


class Scouts:
    """A state is a row of the sites' values, with the continuous ones first."""

    def __init__(self, moves: Moves, rng: np.random.Generator) -> None:
        self.moves, self.rng, sites = moves, rng, moves.sites
        # The site that each column holds.
        self.columns = sorted(range(len(sites)), key=lambda i: not sites[i].dist.continuous)
        self.size = sum(site.dist.continuous for site in sites)
        self.slots = moves.program.slots(sites[i].held[0] for i in self.columns)
        # Sliding at most doubles the work of a sweep.
        self.slides = min(self.size, max(1, moves.cost // moves.full_cost)) * (self.size > 1)
        self.sweep_cost = moves.cost + (self.slides + 1) * moves.full_cost
        self.switches = self._switches()
        self.modes: list[Mode] = []
        self._tried: set[tuple[float, ...]] = set()

    def _switches(self) -> dict[int, Sequence[float]]:
        """The columns of the finite choices that bear on much of the model, with their values."""
        reach, found, room = self.moves.reach, {}, 2 * MOST_BRANCHES
        for column, i in sorted(enumerate(self.columns), key=lambda pair: -reach[pair[1]]):
            values = getattr(self.moves.sites[i].held[0], "possible", None) or ()
            if 1 < len(values) <= min(room, MOST_BRANCHES) and reach[i] * 10 >= max(reach):
                found[column], room = values, room - len(values)
        return found

    def affordable(self, statements: float) -> int:
        """How many scouts this much work pays for."""
        return int(statements / (sum(LEGS) * self.sweep_cost))

    def scatter(self, count: int) -> None:
        """Send scouts from the prior. Some keep to a random branch, however poor at first."""
        for number in range(count):
            start, pins = self._journey().states[0], self.switches if number % 3 == 2 else {}
            for column, values in pins.items():
                start[column] = self.rng.choice(values)
            self.send(start, list(pins))

    def branch_from(self, mode: Mode, most: int) -> int:
        """Send a scout down each branch that a mode never takes. Returns how many went."""
        sent, switches = 0, list(self.switches)
        for column, values in self.switches.items():
            for value in set(values) - set(mode.states[:, column].tolist()):
                start = mode.states[-1].copy()
                start[column] = value
                if sent < most and (key := tuple(start[switches].tolist())) not in self._tried:
                    self._tried.add(key)
                    self.send(start, [column])
                    sent += 1
        return sent

    def send(self, start: np.ndarray, pins: Sequence[int] = (), legs: Sequence[int] = LEGS) -> None:
        job = self._journey()
        job.pinned[[self.columns[column] for column in pins]] = 1
        self._visit(job, start[None])
        for job.count in legs:
            job.states, job.heights = np.empty((job.count, len(start))), np.empty(job.count)
            # The scout is somewhere new, so its earlier tuning must not outweigh what comes next.
            job.sweep.tuning[:, tuning.TUNED] = 0
            call(travel, job)
            if not np.isfinite(job.heights[-1]) or not (abs(job.states) < 1e100).all():
                return
            settled = job.count // 4
            mode = Mode(job.states[settled:], job.heights[settled:], self.size)
            job.mixture = mixture_of([mode], self.slots)
        if mode.heights.min() > FLOOR / 2:
            mode.pins = pins
            self.modes.append(mode)

    def sketch(self, states: np.ndarray) -> Mode:
        """Of states that some other chain visited."""
        return Mode(states, self._visit(self._journey(), states), self.size)

    def tape_at(self, state: np.ndarray) -> np.ndarray:
        self._visit(job := self._journey(), state[None])
        return job.sweep.tape.values

    def find_rival(self, chains: Sequence[np.ndarray], statements: float) -> bool:
        """Whether there is a mode that matters, and that some chains never came to.

        `chains` hold their states with a column for each site, in the sites' own order.
        """
        tables = [states[:, self.columns] for states in chains]
        visited = self.sketch(np.vstack([t[evenly(len(t), 500)] for t in tables]))
        # Masses are measured against that of a scout, whose estimate errs as theirs do.
        self.send(visited.states[-1])
        least = max([mode.log_mass for mode in self.modes], default=-np.inf) - NEGLIGIBLE
        self.branch_from(visited, max(8, self.affordable(5 * statements)))
        self.scatter(min(24, self.affordable(statements)))
        return any(mode.log_mass > least and not visited.covers(mode) for mode in self.modes)

    def distinct(self, slack: float = NEGLIGIBLE) -> list[Mode]:
        """The modes that matter, the heaviest first."""
        found: list[Mode] = []
        for mode in sorted(self.modes, key=lambda mode: -mode.log_mass):
            if found and (mode.log_mass < found[0].log_mass - slack or len(found) == MOST_MODES):
                break
            if not any(other.covers(mode) for other in found):
                found.append(mode)
        return found

    def explore(self, statements: float) -> list[Mode]:
        """More scouts, then the branches of each good mode, then a closer look at each."""
        if self.size > MOST_CONTINUOUS or not self.columns:
            return []
        count = min(96, max(4, self.affordable(statements / 3)))
        self.scatter(count)
        count, explored = max(count, MOST_BRANCHES), set[Mode]()
        while count and (new := [mode for mode in self.distinct() if mode not in explored]):
            explored.add(new[0])
            count -= self.branch_from(new[0], count)
        modes, self.modes = self.distinct(2 * NEGLIGIBLE), []
        sweeps = int(np.clip(statements / 3 / self.sweep_cost / (1 + len(modes)), 300, 4_000))
        for mode in modes:
            self.send(mode.states[-1], mode.pins, (*LEGS[:2], sweeps // 10, sweeps // 4, sweeps))
        return self.distinct(2 * NEGLIGIBLE)

    def _journey(self) -> Journey:
        """A new scout, whose only state so far is a draw from the prior."""
        sweep = self.moves.sweep(self.rng)
        sweep.tempered = sweep.tunes = 1
        # A block move would redraw a pinned choice.
        sweep.tuning[:, tuning.BLOCK_ODDS] = 0
        job = Journey(sweep=sweep, mixture=mixture_of([], self.slots), slides=self.slides)
        job.pinned = np.zeros(len(self.slots), dtype=np.int64)
        job.states, job.heights = np.empty((1, len(self.slots))), np.empty(1)
        call(begin, job)
        return job

    def _visit(self, job: Journey, states: np.ndarray) -> np.ndarray:
        job.states, job.count = np.ascontiguousarray(states), len(states)
        job.heights = np.empty(len(states))
        call(visit_states, job)
        return job.heights
