"""NUTS chains on the graph. Discrete choices take Gibbs or MH moves between trajectories."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from ppl.inference.gradients import starting, tuning
from ppl.inference.gradients.centring import Hierarchy, choose_centring, sharp_precisions
from ppl.inference.gradients.compiled import Differentiated, gradients_at
from ppl.inference.gradients.nuts import DEPTH, DIVERGED, NOTES, Nuts
from ppl.inference.gradients.review import Retuning
from ppl.inference.gradients.trajectory import Trajectories, log_density, run_trajectories
from ppl.inference.gradients.tuning import Schedule
from ppl.inference.mcmc.graph_chains import GraphChain, GraphSampler
from ppl.inference.mcmc.moves import Moves
from ppl.inference.mcmc.walk import Recorder
from ppl.native.code.launch import call
from ppl.native.code.program import STATEMENTS_PER_CALL, as_node, evaluate_rows
from ppl.native.graph.choices import Choice
from ppl.native.graph.tracer import Graph
from ppl.native.readout import fault
from ppl.runtime.handlers import GiveUp
from ppl.source import calls_at

# How many of a window's last gradients show the curvature.
SLOPES_SEEN = 40
# The shortest windows whose draws can show a coordinate crawling, and how to centre the choices.
SHOWS_CRAWLING, SHOWS_CENTRING = 50, 25


class Posterior:
    """What the chains of one model share."""

    def __init__(self, graph: Graph, kept: Sequence[Choice]) -> None:
        continuous = [choice for choice in kept if choice.dist.continuous]
        discrete = [choice for choice in kept if not choice.dist.continuous]
        self.discrete_count, self.has_walls = len(discrete), graph.tracer.has_walls
        self.continuous = continuous
        self.retunings: list[Retuning] = []
        self.free = np.array([choice.init is None for choice in continuous])
        # The choices whose centring warm-up may tune, and their places in the position.
        formed = [(i, c, c.centring) for i, c in enumerate(continuous) if c.centring]
        self.formed = np.array([i for i, *_ in formed], dtype=np.int64)
        calls: dict[object, int] = {}
        self.families = np.array(
            [calls.setdefault(next(calls_at(c.at), None), len(calls)) for _, c, _ in formed]
        )
        forms = [form for *_, form in formed]
        spreads = [as_node(x.location) for x in forms] + [as_node(x.scale) for x in forms]
        active = [choice.held[0] for choice in continuous]
        # Finding a start under conditions may take moves of every choice.
        sites = discrete + continuous * self.has_walls
        self.moves = Moves(graph, kept, sites, spreads, active)
        program, statements = self.moves.program, self.moves.statements
        self.shares = program.slots(form.share for form in forms)
        self.precisions = program.slots(form.precision for form in forms)
        self.anchors = program.slots(form.anchor for form in forms)
        coordinates = [choice.coordinates[0] for _, choice, *_ in formed]
        self.surveyed = program.slots([*active, *coordinates, *spreads])
        self.density = Differentiated(program, statements, active)
        following = self.density.following
        # Sums are most of such a graph, and the gradient has compiled their vector code already.
        strips = program.vector_strips if graph.summed and not discrete else program.strips
        self.update = strips([s.slot for s in following if discrete or not s.is_term])
        computed = [s.slot for s in statements if not (s.noisy or s.is_choice)]
        self.recompute = program.strips(computed, seldom=True)
        held = {*program.slots(c.held[0] for c in discrete).tolist(), *self.moves.initial}
        self.redraw = program.strips(
            [s.slot for s in statements if s.slot not in held], seldom=True
        )


class NutsChain(GraphChain):
    def __init__(self, posterior: Posterior, sampler: GraphSampler, seed: int) -> None:
        super().__init__(sampler, seed)
        self.posterior, self.retunings = posterior, posterior.retunings
        self.tape = self.sweep.tape
        self.target = posterior.density.target(self.tape)
        self.nuts = Nuts(density=log_density, target=self.target, rng=self.tape.rng)
        self.nuts.resize(self.target.size, self.settings.max_depth)
        self.nuts.has_walls = int(posterior.has_walls)
        tuning.configure(self.nuts, self.settings)
        if self.settings.step_size:
            self.nuts.scale[:] = [tuning.value_scale(c.dist) for c in posterior.continuous]
        burn = self.settings.burn
        self.warm_up_length = tuning.USUAL_LENGTH if burn is None else burn
        self.tunes = bool(self.warm_up_length) and not self.settings.step_size
        self.target_accept, self._retuned = 0.0, 0
        # A table for each call of `sample`, and that of the latest iterations.
        self.notes: list[np.ndarray] = []
        self._noted = np.zeros((0, NOTES))

    def warm_up(self) -> Iterator[int]:
        """The first call starts the chain. Any call then makes the retunings that are still due."""
        nuts, settings = self.nuts, self.settings
        if not nuts.gradients:
            self.tape.values[self.posterior.shares] = float(self.tunes)
            yield from self._find_start()
            self.sweep.site_count = self.sweep.moves_per_iteration = self.posterior.discrete_count
            yield from self._tune(Schedule.of_length(nuts, settings, self.warm_up_length))
        for retuning in self.retunings[self._retuned :]:
            # A chain that is being replayed has yet to make the draws that were thrown away.
            nothing = self.recorder(0, self.target.slots)
            yield from self.advance(retuning.discarded - nuts.iterations, nothing, 0)
            self.rows, self.states, self.notes = [], [], []
            self._retuned += 1
            yield from self._tune(Schedule.again(nuts, settings, retuning.target_accept))

    def _tune(self, schedule: Schedule) -> Iterator[int]:
        self.sweep.tunes, has_crawled = 1, False
        for length, remaining in schedule:
            recorder = self.recorder(length, self.posterior.surveyed[: None if remaining else 0])
            yield from self.advance(length, recorder, 1)
            # Discrete choices can hold a coordinate back, which no metric would cure.
            is_telling = length >= SHOWS_CRAWLING and not self.posterior.discrete_count
            positions = recorder.rows[:, : self.nuts.size]
            crawls = remaining > 0 and is_telling and tuning.is_crawling(positions)
            schedule.review(self._noted[:length], crawls)
            has_crawled |= crawls
            if remaining and length > 3:
                self._learn(recorder.rows, length >= SHOWS_CENTRING and remaining > 1, has_crawled)
        self.target_accept = schedule.target_accept
        self.sweep.tunes = self.nuts.iterations = 0
        self.nuts.acceptance_total = 0.0

    def _find_start(self) -> Iterator[int]:
        posterior, slots = self.posterior, self.target.slots
        if not self.warm_up_length:
            yield from self.start()
            point = self.tape.values[slots]
        else:
            # Discrete choices and conditions need a search. If it fails, a point near zero may do.
            with suppress(GiveUp):
                yield from self.start() if posterior.moves.sites else ()
            if (point := self._best_of_a_few()) is None:
                yield from self.start()
                point = self.tape.values[slots]
        if not np.isfinite(self._move_to(point)):
            raise fault()
        if self.tunes:
            probes = starting.affordable(starting.PROBES, posterior.density.cost, 1)
            self.nuts.scale = starting.first_scale(self.target, point, probes)

    def _best_of_a_few(self) -> np.ndarray | None:
        """The best start among draws from the prior and, in case that is vague, points near 0."""
        posterior, tape, target = self.posterior, self.tape, self.target
        slots, cost = target.slots, posterior.density.cost
        found = [tape.values[slots]] if posterior.moves.sites else []
        none = np.empty((starting.affordable(starting.PRIOR_DRAWS, cost, 2), 0))
        drawn, totals = evaluate_rows(tape, posterior.redraw, slots[:0], none, slots)
        if starting.is_often_out_of_range(target, drawn, totals):
            raise fault()
        small = np.where(
            posterior.free, starting.points_around_zero(tape.rng, len(slots)), drawn[0]
        )
        few = starting.affordable(len(small), cost, 2)
        best_drawn = drawn[np.nan_to_num(totals, nan=-np.inf).argmax()]
        best = starting.best_point(target, np.vstack([*found, best_drawn, small[:few]]))
        return starting.best_point(target, small) if best is None else best

    def _move_to(self, position: np.ndarray) -> float:
        """Returns the log density there, with the terms that cannot vary."""
        slots, strips = self.target.slots, self.posterior.recompute
        self.nuts.point[: len(slots)], self.nuts.stale = position, 1
        return evaluate_rows(self.tape, strips, slots, position[None], slots[:0])[1][0]

    def _learn(self, rows: np.ndarray, reform: bool, has_crawled: bool) -> None:
        posterior, values = self.posterior, self.tape.values
        positions = rows[:, : self.nuts.size].copy()
        if reform and len(posterior.formed):
            draws = Hierarchy(*np.hsplit(rows[:, self.nuts.size :], 3))
            slopes = gradients_at(self.target, positions[-SLOPES_SEEN:])[1][:, posterior.formed]
            recent = Hierarchy(*[table[-SLOPES_SEEN:] for table in draws])
            sharp = sharp_precisions(recent, values[posterior.precisions], slopes)
            precisions, anchors, held = choose_centring(draws, posterior.families, sharp)
            if np.isfinite(held).all():
                values[posterior.precisions], values[posterior.anchors] = precisions, anchors
                positions[:, posterior.formed] = held
        self._move_to(positions[-1])
        if not posterior.discrete_count:
            is_slow = has_crawled or self._noted[: len(rows), DEPTH].mean() > tuning.SLOW_DEPTH
            tuning.fit_metric(
                self.nuts, positions, gradients_at(self.target, positions)[1], is_slow
            )
        else:
            # Earlier gradients depended on discrete choices that have since moved.
            latest = positions[-max(10, len(positions) // 4) :]
            gradients = gradients_at(self.target, latest)[1]
            self.nuts.scale = tuning.diagonal_scale(latest, gradients, self.nuts.scale)
        self._move_to(positions[-1])

    def advance(self, iterations: int, recorder: Recorder, period: int) -> Iterator[int]:
        self._noted = np.zeros((len(recorder.rows) + 1, NOTES))
        job = Trajectories(
            nuts=self.nuts,
            target=self.target,
            sweep=self.sweep,
            update=self.posterior.update,
            update_count=len(self.posterior.update),
            recorder=recorder,
            notes=self._noted,
            period=period,
            iterations=iterations,
        )
        while before := job.iterations:
            job.until = self.nuts.gradients + 1 + STATEMENTS_PER_CALL // self.posterior.density.cost
            call(run_trajectories, job)
            if self.sweep.faulty:
                raise fault()
            yield before - job.iterations

    def sample(self, count: int) -> Iterator[int]:
        yield from super().sample(count)
        self.notes.append(self._noted[:count])

    def cost(self) -> float:
        steps = self.nuts.gradients / (self.warm_up_length + self.nuts.iterations)
        return super().cost() + steps * self.posterior.density.cost

    def counts(self) -> dict[str, float]:
        return {
            "proposed": self.nuts.iterations,
            "accepted": self.nuts.acceptance_total,
            "divergences": sum(int(piece[:, DIVERGED].sum()) for piece in self.notes),
            "gradients": self.nuts.gradients,
        }
