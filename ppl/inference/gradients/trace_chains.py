"""NUTS for a model that has no graph, by differentiating each execution as it runs.

A trajectory moves the continuous sites of the present trace, and stops at any point where the
model would make other choices. Steps of Metropolis-Hastings move the rest, and cross those edges.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from math import inf

import numpy as np

from ppl.errors import Error
from ppl.inference.callbacks import Hooks
from ppl.inference.collect import Collector
from ppl.inference.gradients import tuning
from ppl.inference.gradients.autodiff import Tracked, slopes
from ppl.inference.gradients.nuts import DIVERGED, NOTES, Nuts, note, transition
from ppl.inference.gradients.review import Retuning
from ppl.inference.gradients.tuning import Schedule
from ppl.inference.mcmc.chain import ChainSettings
from ppl.inference.mcmc.trace_chains import TraceChain, TraceSampler, Walker
from ppl.inference.trace import ScalarTraces, Site, Trace
from ppl.runtime.handlers import Impossible
from ppl.runtime.run import Run
from ppl.runtime.values import Function, Value
from ppl.source import Address

# The warm-up's iterations. It is shorter than on the graph, since gradients are so dear here.
WARM_UP = 300
# A gradient costs about this many plain executions.
GRADIENT_COST = 10


def _sites(trace: Trace) -> dict[Hashable, Site]:
    """Each site, under a name that it has in every trace."""
    sites: dict[Hashable, Site] = {}
    for choice in trace.choices():
        for position, site in enumerate(choice.sites):
            name: Hashable = choice.place, position, site.dist.name
            while name in sites:
                name = name, "again"
            sites[name] = site
    return sites


class GradientWalker(Walker):
    traces: ScalarTraces

    def __init__(
        self, run: Run, at: Address, model: Function, settings: ChainSettings, hooks: Hooks
    ) -> None:
        super().__init__(run, ScalarTraces(run, at, model), settings, hooks, at)
        self.nuts = Nuts(density=self._density, target=None, rng=run.rng.generator, has_walls=1)
        tuning.configure(self.nuts, settings)
        self.noted = np.zeros(NOTES)
        self.scales: dict[Hashable, float] = {}
        # In warm-up, each site's coordinates and gradients.
        self.seen: dict[Hashable, list[tuple[float, float]]] | None = None
        self._names: list[Hashable] = []
        self._moving: list[Site] = []

    def _moved(self, coordinates: list[Value]) -> Trace | None:
        """The trace with new continuous coordinates, or None if its choices are then others."""
        try:
            new = self.traces.move(self.trace, dict(zip(self._moving, coordinates, strict=True)))
        except Impossible:
            return None
        return new if list(_sites(new)) == self._names else None

    def _density(self, _: None, position: np.ndarray, gradient: np.ndarray) -> float:
        size = len(self._moving)
        inputs = [Tracked(x) for x in position[:size].tolist()]
        gradient[:size] = 0.0
        try:
            with self.run.differentiating():
                trace = self._moved(inputs) if np.isfinite(position[:size]).all() else None
        except Error:
            # A wild step can leave a parameter's range. An error that matters shows in a draw.
            return float("nan")
        if trace is None:
            return -inf
        total = sum([site.density for site in _sites(trace).values()], trace.likelihood)
        gradient[:size] = slopes(total, inputs)
        return float(total)

    def step(self) -> None:
        super().step()
        nuts, every = self.nuts, _sites(self.trace)
        sites = {name: site for name, site in every.items() if site.dist.continuous}
        self._names, self._moving = list(every), list(sites.values())
        if not sites:
            return
        nuts.resize(len(sites), self.settings.max_depth)
        for name, site in sites.items() if self.settings.step_size else ():
            if name not in self.scales:
                self.scales[name] = tuning.value_scale(site.dist)
        nuts.scale[:] = [self.scales.get(name, 1.0) for name in sites]
        nuts.point[: len(sites)] = [site.coordinate for site in self._moving]
        with np.errstate(all="ignore"):
            transition(nuts)
        note(nuts, self.noted)
        position = nuts.point[: len(sites)].tolist()
        self.trace = self._moved(position) or self.trace
        if self.seen is not None:
            gradient = nuts.point[len(sites) : -1] / nuts.scale
            for name, *pair in zip(sites, position, gradient, strict=True):
                self.seen.setdefault(name, []).append(tuple(pair))


class GradientChain(TraceChain):
    walker: GradientWalker

    def __init__(
        self, walker: GradientWalker, settings: ChainSettings, retunings: list[Retuning]
    ) -> None:
        super().__init__(walker, 1, settings, WARM_UP if settings.burn is None else settings.burn)
        self.notes: list[np.ndarray] = []
        self.target_accept, self.retunings = 0.0, retunings

    def warm_up(self) -> Iterator[int]:
        walker, nuts, settings = self.walker, self.walker.nuts, self.settings
        if self.retunings:
            walker.collector, self.notes = Collector(), []
            schedule = Schedule.again(nuts, settings, self.retunings[-1].target_accept)
        else:
            walker.begin()
            schedule = Schedule.of_length(nuts, settings, self.warm_up_length)
        # Callbacks have already been given the draws, so those cannot be thrown away.
        self.target_accept = 0.0 if walker.hooks else schedule.target_accept
        for length, remaining in schedule:
            walker.seen = seen = dict[Hashable, list[tuple[float, float]]]()
            for _ in range(length):
                walker.warm(1)
                yield 1
            for name, pairs in seen.items() if remaining else ():
                table, before = np.array(pairs), np.array([walker.scales.get(name, 1.0)])
                walker.scales[name] = tuning.diagonal_scale(table[:, :1], table[:, 1:], before)[0]
        # Trajectories move every continuous site, so none is left idle.
        walker.end_warm_up(0)
        walker.seen, walker.noted = None, np.zeros(NOTES)
        walker.nuts.iterations, walker.nuts.acceptance_total = 0, 0.0

    def sample(self, count: int) -> Iterator[int]:
        for _ in range(count):
            self.walker.sample(1)
            self.notes.append(self.walker.noted)
            self.walker.noted = np.zeros(NOTES)
            yield self.settings.lag + 1

    def counts(self) -> dict[str, float]:
        nuts = self.walker.nuts
        if not nuts.iterations:
            return super().counts()
        return {
            "proposed": nuts.iterations,
            "accepted": nuts.acceptance_total,
            "divergences": sum(notes[DIVERGED] for notes in self.notes),
            "gradients": nuts.gradients,
        }

    def cost(self) -> float:
        gradients = self.walker.nuts.gradients / max(1, len(self.notes))
        return super().cost() * (1 + GRADIENT_COST * gradients)


class GradientSampler(TraceSampler):
    chains: list[GradientChain]

    def __init__(
        self, run: Run, at: Address, model: Function, settings: ChainSettings, hooks: Hooks
    ) -> None:
        walkers = [GradientWalker(run, at, model, settings, hooks) for _ in range(settings.chains)]
        retunings: list[Retuning] = []
        chains: list[TraceChain] = [
            GradientChain(walker, settings, retunings) for walker in walkers
        ]
        super().__init__(run, at, model, chains, False)
