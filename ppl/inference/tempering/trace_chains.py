"""The scouts and replicas of a model off the graph. This runs on the interpreter or the machine."""

from __future__ import annotations

from math import inf
from typing import final

from ppl.errors import Error
from ppl.inference.collect import Collector
from ppl.inference.mcmc.chain import ChainSettings
from ppl.inference.mcmc.trace_chains import Walker
from ppl.inference.metropolis import Metropolis, first_possible
from ppl.inference.proposals import Drift
from ppl.inference.tempering.trace_moves import Columns, Sketch, SketchedTraces
from ppl.inference.trace import Trace
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

# A sweep has a step for each site, up to this many, and a slide for every few steps.
MOST_STEPS, STEPS_PER_SLIDE = 24, 3
# How many of a chain's traces are kept to show where it has been, which bounds memory.
MOST_VISITS = 400
# A sketch as plain data: the arguments of Sketch.
SketchData = tuple[float, list[int], list[float], list[list[float]], dict[int, list[float]]]


def _retuning(old: Metropolis) -> Metropolis:
    """A kernel that starts from another's widths, and is as quick to change them as a new one."""
    new = Metropolis(old.traces)
    new.proposals.tuning = True
    new.proposals.drifts = {key: Drift(x.width) for key, x in old.proposals.drifts.items()}
    return new


@final
class Party:
    """All of one model's chains. They agree on the columns, so they share an engine."""

    scout: Trace

    def __init__(self, run: Run, at: Address, model: Function) -> None:
        self.run, self.at, self.model, self.columns = run, at, model, Columns()
        self.traces = SketchedTraces(run, at, model, self.columns)
        self.kernel = Metropolis(self.traces)
        self.walkers: list[WatchedWalker] = []
        # Running means of an execution's sites and factors, and the steps in a sweep.
        self._sites = self._factors = self._seen = 0.0
        self.steps = 1

    def walker(self, settings: ChainSettings) -> WatchedWalker:
        traces = SketchedTraces(self.run, self.at, self.model, self.columns)
        self.walkers.append(WatchedWalker(self.run, traces, settings, self.at))
        return self.walkers[-1]

    def visited(self) -> list[list[float]]:
        return [self.row(trace) for walker in self.walkers for trace in walker.visits]

    def draw(self) -> list[float]:
        with self.run.inference(self.traces):
            return self.row(first_possible(self.traces))

    def sweep_size(self) -> float:
        """Roughly the choices and factors that a sweep runs."""
        return self.steps * (20.0 + self._sites + self._factors)

    def row(self, trace: Trace) -> list[float]:
        """The likelihood, and then each site's column, coordinate and density."""
        self._seen += 1.0
        self._sites += (trace.movable - self._sites) / self._seen
        self._factors += (trace.factors - self._factors) / self._seen
        self.steps = max(1, min(int(self._sites + 0.5), MOST_STEPS))
        row = [trace.likelihood]
        for column, site in self.columns.sites(trace).items():
            row += [float(column), site.coordinate, site.density]
        return row

    def begin(self, given: dict[int, float]) -> bool:
        self.kernel = Metropolis(self.traces)
        with self.run.inference(self.traces):
            # Any other choices are random, and may fail a condition.
            for _ in range(20):
                trace = self.traces.afresh(given, None)
                if trace is not None:
                    self.scout = trace
                    return True
        return False

    def travel(
        self,
        pins: list[int],
        sweeps: int,
        guides: list[SketchData],
        reach: dict[int, float],
        power: float,
    ) -> list[list[float]]:
        """The scout's row after each sweep, or nothing if it meets an error.

        No move changes a pinned column, or takes another further than its `reach`.
        """
        sketches, rows = [Sketch(*data) for data in guides], []
        self.kernel = _retuning(self.kernel)
        self.kernel.power = power
        for drift in self.kernel.proposals.drifts.values():
            drift.width *= power**0.5
        with self.run.inference(self.traces):
            try:
                for _ in range(sweeps):
                    for step in range(self.steps):
                        new = self.advance(self.kernel, self.scout, step, sketches)
                        if new is not self.scout and self._is_within(new, pins, reach):
                            self.scout = new
                    rows.append(self.row(self.scout))
            except Error:
                return []
        return rows

    def advance(self, kernel: Metropolis, trace: Trace, step: int, sketches: list[Sketch]) -> Trace:
        self.run.work.spend(1)
        if sketches and kernel.power > 0.0 and step % STEPS_PER_SLIDE == 1:
            trace = self.traces.slide(trace, sketches, kernel.power)
        return kernel.step(trace)

    def replicas(self, sketches: list[SketchData], start: dict[int, float]) -> TraceReplicas:
        with self.run.inference(self.traces):
            trace = self.traces.afresh(start, None) or first_possible(self.traces)
        return TraceReplicas(self, [Sketch(*data) for data in sketches], trace)

    def _is_within(self, new: Trace, pins: list[int], reach: dict[int, float]) -> bool:
        if not (pins or reach):
            return True
        before, after = self.columns.sites(self.scout), self.columns.sites(new)
        for column, site in before.items():
            moved = abs(after[column].coordinate - site.coordinate) if column in after else inf
            if moved > 0.0 if column in pins else reach.get(column, inf) < moved < inf:
                return False
        return True


class WatchedWalker(Walker):
    """Keeps an even spread of the traces that it comes to after warm-up."""

    def __init__(
        self, run: Run, traces: SketchedTraces, settings: ChainSettings, at: Address
    ) -> None:
        super().__init__(run, traces, settings, {}, at)
        self.visits: list[Trace] = []
        self._stride = 1

    def step(self) -> None:
        super().step()
        if not self.kernel.proposals.tuning and self.kernel.proposed % self._stride == 0:
            self.visits.append(self.trace)
            if len(self.visits) == MOST_VISITS:
                self.visits, self._stride = self.visits[1::2], 2 * self._stride


@final
class TraceReplicas:
    """A trace for each replica, and a kernel for each rung."""

    def __init__(self, party: Party, sketches: list[Sketch], start: Trace) -> None:
        self.party, self.sketches, self.states = party, sketches, [start]
        self.kernels = [Metropolis(party.traces)]
        self.collector = Collector()
        self.records = False
        # For each draw, the two ratios of its last jump.
        self.ratios: list[float] = []
        self.jumped = self.redrawn = self.redraws = 0

    def rearrange(self, order: list[int], rungs: list[int]) -> None:
        self.states = [self.states[replica] for replica in order]
        self.kernels = [_retuning(self.kernels[rung]) for rung in rungs]

    def end_tuning(self) -> None:
        self.records, self.jumped, self.redrawn, self.redraws = True, 0, 0, 0
        for kernel in self.kernels:
            kernel.proposals.tuning = False

    def explore_all(self, order: list[int], powers: list[float], jumps: int) -> list[float]:
        scores: list[float] = []
        for rung in range(len(order)):
            tries = jumps if powers[rung] == 1.0 else 0
            scores.append(self.explore(order[rung], rung, powers[rung], tries))
        return scores

    def explore(self, replica: int, rung: int, power: float, jumps: int) -> float:
        party, kernel, trace = self.party, self.kernels[rung], self.states[replica]
        kernel.power = power
        with party.run.inference(party.traces):
            fresh = party.traces.afresh({}, None) if power == 0.0 else None
            self.redraws += power == 0.0
            self.redrawn += fresh is not None
            for step in range(party.steps if fresh is None else 0):
                trace = party.advance(kernel, trace, step, self.sketches)
            proposed = held = 0.0
            for _ in range(jumps if self.sketches else 0):
                new, proposed, held = party.traces.jump(trace, self.sketches)
                self.jumped += new is not trace
                trace = new
            if power == 1.0 and self.records:
                self.ratios += [proposed, held]
                self.collector.add_trace(trace)
        self.states[replica] = fresh or trace
        return self.states[replica].likelihood

    def counts(self) -> dict[str, float]:
        kernel = self.kernels[-1]
        return {"proposed": kernel.proposed, "accepted": kernel.accepted, "jumps": self.jumped}
