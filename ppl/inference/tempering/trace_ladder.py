"""Scouting and tempering off the graph: drives the chains of `trace_chains.py` from Python."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ppl.distributions.draws import Draws
from ppl.inference.collect import gather
from ppl.inference.mcmc.chain import ChainSettings
from ppl.inference.mcmc.trace_chains import TraceChain, TraceSampler, warm_up_length
from ppl.inference.planner.costs import STATEMENTS_PER_STEP
from ppl.inference.planner.engines import Engine
from ppl.inference.tempering.ladder import BUDGET, Ladder, Scans, scan, tours_of
from ppl.inference.tempering.modes import RUNAWAY, Mode, shares_of, start_of
from ppl.inference.tempering.scouts import MOST_BRANCHES, SELDOM
from ppl.inference.tempering.trace_chains import Party, SketchData
from ppl.inference.tempering.trace_moves import COLUMNS, CONTINUOUS_COLUMNS
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

# Each value of a switch takes a scout, so only this many switches are tried.
SWITCHES_TRIED = 8
# A local move is at most this many standard deviations long.
LOCAL = 20


class TraceTerrain:
    size = CONTINUOUS_COLUMNS

    def __init__(self, engine: Engine, run: Run, at: Address, model: Function) -> None:
        self.engine, self.run, self.at, self.model = engine, run, at, model
        self.party = engine.call(Party, run, at, model)
        self.rng = np.random.default_rng(run.rng.spawn())
        # How often the plain chains made each choice, and whether some scout always did.
        self._made, self._scouted = np.ones(COLUMNS), np.zeros(COLUMNS, bool)

    @property
    def sweep_cost(self) -> float:
        # Sketches and their bookkeeping gain far less from the machine than a plain chain does.
        return self.party.sweep_size() * STATEMENTS_PER_STEP / self.engine.speed**0.5

    @property
    def switches(self) -> dict[int, Sequence[float]]:
        """With no graph to say which bear on most, they are the first with few values.

        A recursion's could crowd out the rest. So those that every execution makes go first, and
        then those that a scout met down a rare branch.
        """
        few = [(x, high) for x, high in self.party.columns.highest.items() if high < MOST_BRANCHES]
        always, rare = self._made == 1, self._scouted & (self._made < SELDOM)
        few.sort(key=lambda switch: (not always[switch[0]], not rare[switch[0]]))
        return {column: np.arange(high + 1).tolist() for column, high in few[:SWITCHES_TRIED]}

    def flat_prior(self) -> Address:
        return self.party.columns.flat_prior

    def sampler(self, settings: ChainSettings) -> TraceSampler:
        """Plain chains, whose states `visited` then gives."""
        speed, warm_up = self.engine.speed, warm_up_length(settings)
        walkers = [self.party.walker(settings) for _ in range(settings.chains)]
        chains = [TraceChain(walker, speed, settings, warm_up) for walker in walkers]
        return TraceSampler(self.run, self.at, self.model, chains, threaded=False)

    def visited(self) -> Mode:
        states, heights = _tabulate(self.party.visited())
        self._made = 1 - np.isnan(states).mean(axis=0)
        return Mode(states, heights, self.size)

    def draw(self, tries: int) -> np.ndarray:
        return _tabulate([self.party.draw()])[0][0]

    def begin(self, state: np.ndarray) -> bool:
        return self.party.begin(_coordinates(state))

    def travel(
        self, pins: Sequence[int], sweeps: int, local: bool, guide: Mode | None, power: float
    ) -> Mode | None:
        reach = {}
        if local and guide:
            spreads = np.linalg.norm(guide.root, axis=1)
            reach = dict(zip(guide.continuous.tolist(), (LOCAL * spreads).tolist(), strict=True))
        guides = _as_data([guide] if guide else [])
        rows = self.party.travel(list(pins), sweeps, guides, reach, power)
        states, heights = _tabulate(rows[sweeps // 4 :])
        if not rows or (abs(states) > RUNAWAY).any():
            return None
        mode = Mode(states, heights, self.size)
        self._scouted |= mode.sketched
        return mode


def _tabulate(rows: list[list[float]]) -> tuple[np.ndarray, np.ndarray]:
    """States and heights. A choice that is not always made is taken to follow its prior."""
    states, densities = np.full((2, len(rows), COLUMNS), np.nan)
    for state, density, row in zip(states, densities, rows, strict=True):
        columns = np.array(row[1::3], dtype=np.int64)
        state[columns], density[columns] = row[2::3], row[3::3]
    always = ~np.isnan(states).any(axis=0)
    return states, densities[:, always].sum(axis=1) + [row[0] for row in rows]


def _coordinates(state: np.ndarray) -> dict[int, float]:
    return {column: x for column, x in enumerate(state.tolist()) if x == x}


def _as_data(modes: Sequence[Mode]) -> list[SketchData]:
    return [
        (
            share,
            mode.continuous.tolist(),
            mode.centre.tolist(),
            mode.root.tolist(),
            _examples(mode),
        )
        for mode, share in zip(modes, shares_of(modes).tolist(), strict=True)
    ]


def _examples(mode: Mode) -> dict[int, list[float]]:
    """A choice with too many values for examples is left to its prior."""
    few = mode.spans[:, 1] == 0
    return dict(zip(mode.discrete[few].tolist(), mode.examples[few].tolist(), strict=True))


def _explore(chain: TraceLadder, replica: int, rung: int, power: float) -> float:
    """Each call to the machine is dear, so the first rung's call moves every rung."""
    if rung == 0:
        job, jumps = chain.ladder.job, chain.ladder.jumps
        chain.scores = chain.replicas.explore_all(job.order.tolist(), job.powers.tolist(), jumps)
    return chain.scores[rung]


class TraceLadder:
    """A ladder, as a chain whose draws are those of its top rung."""

    warm_up_length = 150
    # The log likelihood on each rung, in the present scan.
    scores: list[float]

    def __init__(self, terrain: TraceTerrain, modes: Sequence[Mode], heats: bool, number: int):
        self.terrain = terrain
        start = start_of(number, modes) if modes else terrain.draw(1)
        self.replicas = terrain.party.replicas(_as_data(modes), _coordinates(start))
        self.ladder = Ladder(self, heats)

    def warm_up(self) -> Iterator[int]:
        yield from self.ladder.tune()
        self.replicas.end_tuning()

    def sample(self, count: int) -> Iterator[int]:
        return self.ladder.advance(count)

    def counts(self) -> dict[str, float]:
        return self.replicas.counts()

    def rearrange(self, order: list[int], rungs: list[int]) -> None:
        self.replicas.rearrange(order, rungs)

    def run(self, job: Scans) -> None:
        job.explore, job.replicas, job.rng = _explore, self, self.terrain.rng
        scan(job)

    def sweep_cost(self) -> float:
        return self.terrain.sweep_cost

    def ratios(self) -> np.ndarray:
        return np.reshape(self.replicas.ratios, (-1, 2))

    def possible_share(self) -> tuple[int, int]:
        return self.replicas.redrawn, self.replicas.redraws


class TraceTempering:
    threaded = False

    def __init__(
        self, terrain: TraceTerrain, modes: Sequence[Mode], settings: ChainSettings, heats: bool
    ) -> None:
        self.terrain, self.settings, self.start = terrain, settings, terrain.run.execution.start()
        self.chains = [TraceLadder(terrain, modes, heats, i) for i in range(settings.chains)]

    def affordable(self) -> float:
        return BUDGET / sum(chain.ladder.cost() for chain in self.chains)

    def draws(self) -> Draws:
        terrain, collectors = self.terrain, [chain.replicas.collector for chain in self.chains]
        return gather(terrain.run, terrain.at, terrain.model, collectors, self.start)

    def families(self) -> np.ndarray | None:
        return tours_of([chain.ladder for chain in self.chains])

    def watched(self) -> list[tuple[Address, np.ndarray]]:
        return []
