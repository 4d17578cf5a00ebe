"""Tempering on the graph, where a replica is a tape and its move is a sweep."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ppl.inference.mcmc.chain import ChainSettings
from ppl.inference.mcmc.graph_chains import GraphChain, GraphSampler
from ppl.inference.mcmc.moves import Moves
from ppl.inference.mcmc.sweep import (
    FACTOR_TERM,
    TUNED,
    TUNING,
    Sweep,
    decide,
    iterate,
    rerun,
    total_of,
)
from ppl.inference.mcmc.walk import Recorder, record
from ppl.inference.planner.costs import AFFORDABLE_STATEMENTS
from ppl.inference.tempering.graph_moves import ModeMixture, jump, mixture_of, slide
from ppl.inference.tempering.graph_terrain import GraphTerrain
from ppl.inference.tempering.ladder import BUDGET, Ladder, Scans, scan, tours_of
from ppl.inference.tempering.modes import Mode, start_of
from ppl.native.code.kernel import Floats, Struct, kernel
from ppl.native.code.launch import call
from ppl.native.graph.tracer import Graph
from ppl.source import Address


class Tapes(Struct):
    sweep: Sweep
    mixture: ModeMixture
    recorder: Recorder
    # A row of values for each replica, and of tuning for each rung.
    values: Floats
    width: int
    tunings: Floats
    slides: int
    jumps: int
    records: int
    # For each draw, the two ratios of its last jump. They give the evidence.
    ratios: Floats
    jumped: int
    redrawn: int
    redraws: int


@kernel
def explore(tapes: Tapes, replica: int, rung: int, power: float) -> float:
    sweep, mixture = tapes.sweep, tapes.mixture
    sweep.tape.values = tapes.values[replica * tapes.width :]
    sweep.tuning = tapes.tunings[rung * sweep.site_count * TUNING :]
    sweep.power, sweep.tempered = power, power < 1.0
    if power == 0.0:
        tapes.redrawn += int(decide(sweep, rerun(sweep, sweep.everything)))
        tapes.redraws += 1
        return total_of(sweep, FACTOR_TERM)
    iterate(sweep)
    for _ in range(tapes.slides):
        slide(sweep, mixture)
    if power == 1.0:
        for _ in range(tapes.jumps):
            tapes.jumped += int(jump(sweep, mixture))
        if tapes.records:
            ratios = tapes.ratios[2 * tapes.recorder.done :]
            ratios[0], ratios[1] = mixture.proposed, mixture.held
            record(tapes.recorder, sweep.tape.values)
    return total_of(sweep, FACTOR_TERM)


ENTRIES = [explore]


class GraphLadder(GraphChain):
    """A ladder, as a chain whose draws are those of its top rung. It is also its own replicas."""

    warm_up_length = 500

    def __init__(
        self,
        terrain: GraphTerrain,
        modes: Sequence[Mode],
        heats: bool,
        sampler: GraphSampler,
        seed: int,
    ) -> None:
        super().__init__(sampler, seed)
        self.heats, self.number = heats, sampler.seeds.index(seed)
        self.terrain, self.modes, sweep = terrain, modes, self.sweep
        sweep.moves_per_iteration = sweep.site_count
        self.tapes = Tapes(
            sweep=sweep,
            mixture=mixture_of(modes, terrain.slots),
            recorder=self.recorder(0, sampler.state_slots),
            width=len(sweep.tape.values),
            tunings=sweep.tuning[None].copy(),
            slides=terrain.slides * bool(modes),
            ratios=np.empty(0),
        )
        self._ratios: list[np.ndarray] = []

    def warm_up(self) -> Iterator[int]:
        sweep, tapes = self.sweep, self.tapes
        if self.modes:
            sweep.tape.values[:] = self.terrain.tape_at(start_of(self.number, self.modes))
        else:
            yield from self.start()
        tapes.values = sweep.tape.values[None].copy()
        self.ladder = Ladder(self, self.heats)
        sweep.tunes = 1
        yield from self.ladder.tune()
        sweep.tunes = sweep.proposed = sweep.accepted = 0
        tapes.jumped = tapes.redrawn = tapes.redraws = 0

    def advance(self, iterations: int, recorder: Recorder, period: int) -> Iterator[int]:
        tapes = self.tapes
        tapes.recorder, tapes.records, tapes.ratios = recorder, 1, np.empty((iterations, 2))
        yield from self.ladder.advance(iterations)
        self._ratios.append(tapes.ratios)

    def rearrange(self, order: list[int], rungs: list[int]) -> None:
        tapes = self.tapes
        tapes.values = tapes.values[order]
        tapes.tunings = tapes.tunings[rungs]
        # The rungs have moved, so earlier tuning must not outweigh what comes next.
        tapes.tunings[:, :, TUNED] = tapes.tunings[:, :, TUNED].clip(max=10.0)

    def run(self, job: Scans) -> None:
        job.explore, job.replicas, job.rng = explore, self.tapes, self.sweep.tape.rng
        self.tapes.jumps = self.ladder.jumps if self.modes else 0
        call(scan, job)
        self.sampler.moves.check(self.sweep)

    def ratios(self) -> np.ndarray:
        return np.vstack(self._ratios)

    def sweep_cost(self) -> float:
        return self.terrain.sweep_cost

    def possible_share(self) -> tuple[int, int]:
        return self.tapes.redrawn, self.tapes.redraws

    def cost(self) -> float:
        return self.ladder.cost() * AFFORDABLE_STATEMENTS / BUDGET

    def counts(self) -> dict[str, float]:
        return super().counts() | {"jumps": self.tapes.jumped}


class GraphTempering(GraphSampler):
    """Without `heats`, each ladder has its top rung alone, and relies on jumps."""

    chains: Sequence[GraphLadder]

    def __init__(
        self,
        graph: Graph,
        terrain: GraphTerrain,
        modes: Sequence[Mode],
        settings: ChainSettings,
        heats: bool,
    ) -> None:
        kind = partial(GraphLadder, terrain, modes, heats)
        super().__init__(graph, list(terrain.moves.sites), terrain.moves, kind, settings)

    def families(self) -> np.ndarray | None:
        return tours_of([chain.ladder for chain in self.chains])

    def watched(self) -> list[tuple[Address, np.ndarray]]:
        return []


def terrain_of(graph: Graph, moves: Moves | None = None) -> GraphTerrain:
    """`moves` are any that were made for the graph's weighed choices."""
    kept = graph.weighed_choices()
    rng = np.random.default_rng(graph.tracer.run.rng.spawn())
    return GraphTerrain(moves.of_sites(kept) if moves else Moves(graph, kept, kept), rng)
