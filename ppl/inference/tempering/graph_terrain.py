"""Scouts on the graph, where a state has a column for each site."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ppl.distributions.draws import evenly
from ppl.inference.mcmc import sweep as tuning
from ppl.inference.mcmc.moves import Moves
from ppl.inference.mcmc.sweep import FLOOR, Sweep, move, rerun, total_of_terms
from ppl.inference.mcmc.walk import Start, find_start
from ppl.inference.tempering.graph_moves import ModeMixture, mixture_of, slide
from ppl.inference.tempering.modes import RUNAWAY, Mode, leading
from ppl.inference.tempering.scouts import MOST_BRANCHES, counts_to_try, extremes
from ppl.native.code.kernel import Floats, Ints, Struct, kernel
from ppl.native.code.launch import call
from ppl.native.code.tape import gather, scatter


class Journey(Struct):
    sweep: Sweep
    mixture: ModeMixture
    # Whether each site must keep its value.
    pinned: Ints
    slides: int
    count: int
    states: Floats
    heights: Floats


@kernel
def travel(job: Journey) -> None:
    sweep, mixture = job.sweep, job.mixture
    # A new scout has been given its choices, but nothing that follows from them.
    rerun(sweep, sweep.following)
    sweep.logged = 0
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


class GraphTerrain:
    def __init__(self, moves: Moves, rng: np.random.Generator) -> None:
        self.moves, self.rng, sites = moves, rng, moves.sites
        self.size = sum(site.dist.continuous for site in sites)
        # The site that each column holds. If only a few lead, they are those that bear on most.
        self.columns, lead = list(range(len(sites))), leading(self.size)
        if lead < self.size:
            self.columns.sort(key=lambda i: -moves.reach[i])
        self.columns.sort(key=lambda i: not sites[i].dist.continuous)
        self.slots = moves.program.slots(sites[i].held[0] for i in self.columns)
        # Sliding at most doubles the work of a sweep.
        self.slides = min(lead, max(1, moves.cost // moves.full_cost)) * (self.size > 1)
        self.sweep_cost = moves.cost + (self.slides + 1) * moves.full_cost + self.size * lead / 8
        self._unguided = mixture_of([], self.slots)
        self._scout, self._prior = self._journey(), moves.sweep(rng)
        self._untuned = self._scout.sweep.tuning.copy()

    @cached_property
    def switches(self) -> dict[int, Sequence[float]]:
        """They bear on much of the model, and are finite or else compared with something."""
        sites, reach, tested = self.moves.sites, self.moves.reach, self.moves.tested()
        draws = np.array([self.draw(1) for _ in range(8 * bool(tested))])
        found, room = dict[int, Sequence[float]](), 2 * MOST_BRANCHES
        for column, i in sorted(enumerate(self.columns), key=lambda pair: -reach[pair[1]]):
            values = getattr(sites[i].held[0], "possible", None) or ()
            if not 0 < len(values) <= MOST_BRANCHES and sites[i].held[0] in tested:
                seen, marks = draws[:, column], tested[sites[i].held[0]]
                values = extremes(seen) if column < self.size else counts_to_try(seen, marks)
            if 1 < len(values) <= min(room, MOST_BRANCHES) and reach[i] * 10 >= max(reach):
                found[column], room = values, room - len(values)
        return found

    def draw(self, tries: int) -> np.ndarray:
        call(find_start, Start(sweep=self._prior, tries=tries))
        return self._prior.tape.values[self.slots]

    def begin(self, state: np.ndarray) -> bool:
        self._scout.sweep.tuning[:] = self._untuned
        self._scout.sweep.tape.values[self.slots] = state
        return True

    def travel(
        self, pins: Sequence[int], sweeps: int, local: bool, guide: Mode | None, power: float
    ) -> Mode | None:
        job = self._scout
        job.sweep.power = power
        job.mixture = mixture_of([guide], self.slots) if guide else self._unguided
        job.pinned[:] = 0
        job.pinned[[self.columns[column] for column in pins]] = 1
        job.count, job.heights = sweeps, np.empty(sweeps)
        job.states = np.empty((sweeps, len(self.slots)))
        job.sweep.tuning[:, tuning.TUNED] = 0
        job.sweep.tuning[self.columns[: self.size], tuning.WIDTH] *= power**0.5
        if local:
            job.sweep.tuning[self.columns[: self.size], tuning.PRIOR_ODDS] = 0
        call(travel, job)
        job.sweep.power = 1.0
        if not (np.isfinite(job.heights[-1]) and (abs(job.states) < RUNAWAY).all()):
            return None
        mode = Mode(job.states[sweeps // 4 :], job.heights[sweeps // 4 :], self.size)
        mode.possible = mode.heights.min() > FLOOR / 2
        return mode

    def sketch(self, chains: Sequence[np.ndarray]) -> Mode:
        """Of the states of some chains, which have the sites in their own order."""
        states = np.vstack([x[evenly(len(x), 300)][:, self.columns] for x in chains])
        return Mode(states, self._visit(self._scout, states), self.size)

    def tape_at(self, state: np.ndarray) -> np.ndarray:
        self._visit(job := self._journey(), state[None])
        return job.sweep.tape.values

    def _journey(self) -> Journey:
        sweep = self.moves.sweep(self.rng)
        call(find_start, Start(sweep=sweep, tries=1))
        sweep.tempered = sweep.tunes = 1
        # A block move would redraw a pinned choice.
        sweep.tuning[:, tuning.BLOCK_ODDS] = 0
        job = Journey(sweep=sweep, mixture=self._unguided, slides=self.slides)
        job.pinned = np.zeros(len(self.slots), dtype=np.int64)
        return job

    def _visit(self, job: Journey, states: np.ndarray) -> np.ndarray:
        job.states, job.count = np.ascontiguousarray(states), len(states)
        job.heights = np.empty(len(states))
        call(visit_states, job)
        return job.heights
