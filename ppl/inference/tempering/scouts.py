"""Looks for a graph's modes with short chains: from many starts, and down every branch."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ppl.distributions.draws import evenly
from ppl.inference.mcmc import sweep as tuning
from ppl.inference.mcmc.moves import Moves
from ppl.inference.mcmc.sweep import FLOOR, Sweep, move, rerun, total_of_terms
from ppl.inference.mcmc.walk import Start, find_start
from ppl.inference.tempering.modes import Mixture, Mode, mixture_of, slide
from ppl.native.code.kernel import Floats, Ints, Struct, kernel
from ppl.native.code.launch import call
from ppl.native.code.tape import gather, scatter

# A scout climbs in legs of this many sweeps, and then looks around for this many.
LEG, MOST_LEGS = 36, 40
LOOK, LONGEST_LOOK = 150, 4_000
# Full covariances are kept, so there is no scouting in more dimensions than this.
MOST_CONTINUOUS = 200
# A mode is of no account if its log mass is this far below the greatest.
NEGLIGIBLE = 7.0
MOST_MODES, MOST_BRANCHES, FEW_BRANCHES = 48, 32, 4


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
def visit_states(job: Journey) -> None:
    """Give the log density at each state, and stay at the last."""
    sweep, mixture = job.sweep, job.mixture
    for row in range(job.count):
        scatter(sweep.tape.values, mixture.slots, mixture.width, job.states[row * mixture.width :])
        rerun(sweep, sweep.following)
        sweep.logged = 0
        job.heights[row] = total_of_terms(sweep)


ENTRIES = [travel, visit_states]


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
        # The statements that scouts have run.
        self.spent = 0
        self._tried: set[tuple[float, ...]] = set()

    def _switches(self) -> dict[int, Sequence[float]]:
        """The choices that pick a branch for much of the model: for each column, values to try.

        They are finite choices, or continuous ones that are compared with something.
        """
        sites, reach, tested = self.moves.sites, self.moves.reach, self.moves.tested()
        draws = np.array([self._journey().states[0] for _ in range(8 * bool(tested))])
        found, room = dict[int, Sequence[float]](), 2 * MOST_BRANCHES
        for column, i in sorted(enumerate(self.columns), key=lambda pair: -reach[pair[1]]):
            values = getattr(sites[i].held[0], "possible", None) or ()
            if column < self.size and sites[i].held[0] in tested:
                low, high = draws[:, column].min(), draws[:, column].max()
                values = low - 4 * (high - low), high + 4 * (high - low)
            if 1 < len(values) <= min(room, MOST_BRANCHES) and reach[i] * 10 >= max(reach):
                found[column], room = values, room - len(values)
        return found

    def find_rival(self, chains: Sequence[np.ndarray], statements: float) -> bool:
        """Whether there is a mode that matters, and that some chains never came to.

        `chains` hold their states with a column for each site, in the sites' own order.
        """
        tables = [states[evenly(len(states), 500)][:, self.columns] for states in chains]
        states = np.vstack(tables)
        visited = Mode(states, self._visit(self._journey(), states), self.size)
        # Masses are measured against that of a scout, whose estimate errs as theirs do.
        for table in tables[:2]:
            self.send(table[-1])
        least = max([mode.log_mass for mode in self.modes], default=-np.inf) - NEGLIGIBLE
        self._branch_from(visited, self.spent + 5 * statements)
        self._scatter(24, self.spent + statements)
        return any(mode.log_mass > least and not visited.covers(mode) for mode in self.modes)

    def explore(self, statements: float) -> list[Mode]:
        """More scouts, then the branches of each good mode, then a closer look at each."""
        if self.size > MOST_CONTINUOUS or not self.columns:
            return []
        self._scatter(96, self.spent + statements / 3)
        limit, explored = self.spent + statements / 3, set[Mode]()
        while new := [mode for mode in self._distinct(NEGLIGIBLE) if mode not in explored]:
            explored.add(new[0])
            self._branch_from(new[0], limit)
            if self.spent > limit or len(explored) == MOST_MODES:
                break
        modes, self.modes = self._distinct(2 * NEGLIGIBLE), []
        sweeps = int(min(LONGEST_LOOK, statements / 3 / self.sweep_cost / (1 + len(modes))))
        for mode in modes:
            if sweeps < 2 * LOOK or not self.send(mode.states[-1], mode.pins, sweeps):
                self.modes.append(mode)
        return self._distinct(2 * NEGLIGIBLE)

    def send(self, start: np.ndarray, pins: Sequence[int] = (), look: int = LOOK) -> bool:
        """A scout climbs with some columns pinned, and then looks around. It may find nothing."""
        job = self._journey()
        self._visit(job, start[None])
        mode = self._climb(job, pins)
        if mode and any(column < self.size for column in pins):
            mode = self._climb(job, pins := [column for column in pins if column >= self.size])
        if mode is None:
            return False
        # A rare change of branch would blur two modes into one sketch.
        changes = (np.diff(mode.states, axis=0) != 0).sum(axis=0)
        pins = [column for column in self.switches if column >= self.size and changes[column] < 3]
        if look > LOOK:
            self._travel(job, pins, look // 4)
        mode = self._travel(job, pins, look)
        if mode is None or mode.heights.min() < FLOOR / 2:
            return False
        mode.pins = pins
        self.modes.append(mode)
        return True

    def tape_at(self, state: np.ndarray) -> np.ndarray:
        self._visit(job := self._journey(), state[None])
        return job.sweep.tape.values

    def _scatter(self, most: int, limit: float) -> None:
        """Send scouts by turns from the prior, from its tails, and down random branches."""
        tries = 1 + int((limit - self.spent) / most / self.sweep_cost)
        for number in range(most):
            if self.spent + LOOK * self.sweep_cost > limit:
                return
            start, pins = self._journey(tries).states[0], []
            if number % 3 == 1:
                start[: self.size] += 2 * (start - self._journey().states[0])[: self.size]
            elif number % 3 == 2:
                pins = [column for column in self.switches if column >= self.size]
                start[pins] = [self.rng.choice(self.switches[column]) for column in pins]
            self.send(start, pins)

    def _branch_from(self, mode: Mode, limit: float) -> None:
        """Send a scout down each branch that a mode never takes: a few, whatever they cost."""
        sent, finite = 0, [column for column in self.switches if column >= self.size]
        for column, values in self.switches.items():
            for value in sorted(set(values) - set(mode.states[:, column].tolist())):
                start = mode.states[-1].copy()
                start[column] = value
                key = *start[finite].tolist(), *([] if column in finite else [column, value])
                if (sent < FEW_BRANCHES or self.spent < limit) and key not in self._tried:
                    self._tried.add(key)
                    self.send(start, [column])
                    sent += 1

    def _distinct(self, slack: float) -> list[Mode]:
        """The modes whose log mass is within `slack` of the greatest, the heaviest first."""
        found: list[Mode] = []
        for mode in sorted(self.modes, key=lambda mode: -mode.log_mass):
            if found and (mode.log_mass < found[0].log_mass - slack or len(found) == MOST_MODES):
                break
            if not any(other.covers(mode) for other in found):
                found.append(mode)
        return found

    def _climb(self, job: Journey, pins: Sequence[int]) -> Mode | None:
        """Travel until two legs in a row have gone no higher."""
        best, level = -np.inf, 0
        for _ in range(MOST_LEGS):
            if (mode := self._travel(job, pins, LEG)) is None:
                break
            level = 0 if mode.heights.mean() > best + 1 else level + 1
            best = max(best, mode.heights.mean())
            if level == 2:
                break
        return mode

    def _travel(self, job: Journey, pins: Sequence[int], sweeps: int) -> Mode | None:
        """Each leg ends with a sketch, along whose axes the next one slides."""
        job.pinned[:] = 0
        job.pinned[[self.columns[column] for column in pins]] = 1
        job.count, job.heights = sweeps, np.empty(sweeps)
        job.states = np.empty((sweeps, len(self.slots)))
        # The scout may be somewhere new, so earlier tuning must not outweigh what comes next.
        job.sweep.tuning[:, tuning.TUNED] = 0
        call(travel, job)
        self.spent += sweeps * self.sweep_cost
        if not (np.isfinite(job.heights[-1]) and (abs(job.states) < 1e100).all()):
            return None
        mode = Mode(job.states[sweeps // 4 :], job.heights[sweeps // 4 :], self.size)
        job.mixture = mixture_of([mode], self.slots)
        return mode

    def _journey(self, tries: int = 1) -> Journey:
        """A new scout. Its only state so far is from the prior, and possible if it had luck."""
        sweep = self.moves.sweep(self.rng)
        call(find_start, Start(sweep=sweep, tries=tries))
        sweep.tempered = sweep.tunes = 1
        # A block move would redraw a pinned choice.
        sweep.tuning[:, tuning.BLOCK_ODDS] = 0
        job = Journey(sweep=sweep, mixture=mixture_of([], self.slots), slides=self.slides)
        job.pinned = np.zeros(len(self.slots), dtype=np.int64)
        job.states = sweep.tape.values[self.slots][None]
        return job

    def _visit(self, job: Journey, states: np.ndarray) -> np.ndarray:
        job.states, job.count = np.ascontiguousarray(states), len(states)
        job.heights = np.empty(len(states))
        call(visit_states, job)
        return job.heights
