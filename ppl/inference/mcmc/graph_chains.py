"""Chains on the graph, where an iteration is a sweep over the choices if that is cheap."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ppl.distributions.draws import Draws, evenly
from ppl.inference.collect import MOST_CHOICES_KEPT, MOST_KEPT
from ppl.inference.mcmc.chain import ChainSettings
from ppl.inference.mcmc.moves import Moves
from ppl.inference.mcmc.walk import Recorder, Start, Walk, find_start, walk
from ppl.inference.planner.costs import AFFORDABLE_STATEMENTS, SPARE_STATEMENTS
from ppl.native.code.launch import call, prepare
from ppl.native.code.program import STATEMENTS_PER_CALL
from ppl.native.graph.choices import Choice
from ppl.native.graph.tracer import Graph
from ppl.native.readout import CHUNK, Readout
from ppl.runtime.handlers import GiveUp
from ppl.source import Address

# An iteration may run this many statements, or more if the whole job fits in SPARE_STATEMENTS.
PER_ITERATION = 400
# Each choice that is watched costs an estimate of its effective sample size for every chain.
MOST_WATCHED = 6


class GraphChain:
    """What Metropolis-Hastings and NUTS chains share: a start, and the recording of draws."""

    warm_up_length: int

    def __init__(self, sampler: GraphSampler, seed: int) -> None:
        self.sampler, self.settings = sampler, sampler.settings
        self.sweep = sampler.moves.sweep(np.random.default_rng(seed))
        self.keeps_every_state = False
        # One piece for each call of `sample`.
        self.rows: list[np.ndarray] = []
        self.states: list[np.ndarray] = []

    def start(self) -> Iterator[int]:
        cost = self.sampler.moves.cost + self.sampler.moves.program.size
        job = Start(sweep=self.sweep, tries=2 + STATEMENTS_PER_CALL // cost)
        for _ in range(SPARE_STATEMENTS // STATEMENTS_PER_CALL):
            call(find_start, job)
            if job.found:
                return
            yield 0
        raise GiveUp("no execution was found to start from")

    def recorder(self, count: int, slots: np.ndarray, with_states: bool = False) -> Recorder:
        """Keeps `slots` from each of `count` draws, and whole states from an even spread."""
        state_slots = self.sampler.state_slots[: None if with_states else 0]
        most = min(MOST_KEPT, 1 + MOST_CHOICES_KEPT // (1 + len(state_slots)))
        stride = 1 if self.keeps_every_state else max(1, -(-count // most))
        return Recorder(
            slots=slots,
            width=len(slots),
            rows=np.empty((count, len(slots))),
            state_slots=state_slots,
            state_width=len(state_slots),
            states=np.empty((-(-count // stride), len(state_slots))),
            stride=stride,
        )

    def warm_up(self) -> Iterator[int]:
        raise NotImplementedError

    def advance(self, iterations: int, recorder: Recorder, period: int) -> Iterator[int]:
        raise NotImplementedError

    def sample(self, count: int) -> Iterator[int]:
        sampler, period = self.sampler, self.settings.lag + 1
        recorder = self.recorder(count, sampler.state_slots[sampler.readout.used], with_states=True)
        yield from self.advance(count * period, recorder, period)
        self.rows.append(recorder.rows)
        self.states.append(recorder.states)

    def cost(self) -> float:
        """The statements that an iteration runs."""
        moves = self.sampler.moves
        return 1 + moves.cost * self.sweep.moves_per_iteration / max(1, len(moves.sites))

    def counts(self) -> dict[str, float]:
        return {"proposed": self.sweep.proposed, "accepted": self.sweep.accepted}


class SweepChain(GraphChain):
    def __init__(self, sampler: GraphSampler, seed: int) -> None:
        super().__init__(sampler, seed)
        settings, moves = self.settings, sampler.moves
        # A chain that runs until it converges typically doubles twice.
        length = (settings.samples or 4_000) * (settings.lag + 1)
        self.allowance = max(PER_ITERATION, SPARE_STATEMENTS // (length + (settings.burn or 0)))
        sites = len(moves.sites)
        self.sweep.moves_per_iteration = each = moves.affordable(self.sweep, self.allowance)
        # Warm-up is as many sweeps as can be spared, and at least a twentieth of the chain.
        sweeps = min(2_000, max(100, SPARE_STATEMENTS // 2 // moves.cost))
        usual = max(sweeps * sites // max(1, each), length // 20)
        self.warm_up_length = usual if settings.burn is None else settings.burn
        prepare(walk)

    def warm_up(self) -> Iterator[int]:
        yield from self.start()
        self.sweep.tunes = 1
        yield from self.advance(self.warm_up_length, self.recorder(0, self.sampler.state_slots), 0)
        self.sweep.tunes = self.sweep.proposed = self.sweep.accepted = 0
        self.sweep.moves_per_iteration = self.sampler.moves.affordable(self.sweep, self.allowance)

    def advance(self, iterations: int, recorder: Recorder, period: int) -> Iterator[int]:
        job = Walk(sweep=self.sweep, recorder=recorder, period=period)
        while iterations:
            job.iterations = min(iterations, 1 + int(STATEMENTS_PER_CALL / self.cost()))
            call(walk, job)
            self.sampler.moves.check(self.sweep)
            iterations -= job.iterations
            yield job.iterations


class GraphSampler:
    threaded = True

    def __init__(
        self,
        graph: Graph,
        kept: list[Choice],
        moves: Moves,
        kind: Callable[[GraphSampler, int], GraphChain],
        settings: ChainSettings,
    ) -> None:
        self.graph, self.kept, self.moves = graph, kept, moves
        self._kind, self.settings = kind, settings
        nodes = self.moves.program.of.items()
        computed = {
            node for node, s in nodes if not (s.section or s.noisy or s.is_term or s.is_choice)
        }
        self.readout = Readout(graph, self.kept, computed=computed)
        self.state_slots = self.moves.program.slots(self.readout.state)
        self.seeds = [graph.tracer.run.rng.spawn() for _ in range(settings.chains)]
        self.chains: Sequence[GraphChain] = [self._kind(self, seed) for seed in self.seeds]

    def affordable(self) -> float:
        return AFFORDABLE_STATEMENTS / sum(chain.cost() for chain in self.chains)

    def draws(self) -> Draws:
        rows = np.vstack([piece for chain in self.chains for piece in chain.rows])
        states = [np.vstack(chain.states) for chain in self.chains]
        complete = sum(map(len, states)) == len(rows)
        length = len(rows) // len(states)
        return self.readout.draws(rows, states, lambda: states if complete else self._again(length))

    def _again(self, length: int) -> Iterator[np.ndarray]:
        """Every state, from replaying the chains. Few programs want them, so they are not kept."""
        piece = 1 + CHUNK // (1 + len(self.state_slots))
        for seed in self.seeds:
            chain = self._kind(self, seed)
            chain.keeps_every_state = True
            sum(chain.warm_up())
            for done in range(0, length, piece):
                sum(chain.sample(min(piece, length - done)))
                yield chain.states.pop()

    def watched(self) -> list[tuple[Address, np.ndarray]]:
        """The first continuous choices, which in a hierarchy are the ones at the top."""
        columns: list[tuple[Choice, int]] = []
        place = 0
        for choice in self.kept[:200]:
            if choice.dist.continuous and choice.guard is None and len(columns) < MOST_WATCHED:
                columns.append((choice, place))
            place += len(choice.coordinates)
        states = np.array([c.states[-1][evenly(len(c.states[-1]), 2_000)] for c in self.chains])
        return [(choice.at, states[:, :, column]) for choice, column in columns]
