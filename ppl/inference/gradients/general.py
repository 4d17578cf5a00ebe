"""NUTS for a model that cannot be compiled, by differentiating each execution as it runs.

A trajectory moves the continuous choices of the present trace, and stops at any point where the
model would make other choices. Steps of Metropolis-Hastings move the rest, and cross those edges.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

import numpy as np

from ppl.distributions.base import Scalar
from ppl.errors import Error
from ppl.inference.gradients import tuning
from ppl.inference.gradients.nuts import Nuts, transition
from ppl.inference.gradients.tape import Taped, slopes
from ppl.inference.mcmc.general import GeneralSampler, TraceChain
from ppl.inference.trace import COORDINATE, DENSITY, DIST, PLACE, Trace, WithoutKernels
from ppl.runtime.run import Impossible
from ppl.runtime.values import Value

USUAL_LENGTH = 300


class GradientChain(TraceChain):
    def __init__(self, sampler: GeneralSampler) -> None:
        super().__init__(sampler)
        self.handler = self.kernel.handler = WithoutKernels(sampler.run)
        self.settings = sampler.settings
        burn = self.settings.burn
        self.warm_up_length = USUAL_LENGTH if burn is None else burn
        self.nuts = Nuts(
            density=self._density, target=None, rng=sampler.run.rng.generator, has_walls=1
        )
        tuning.configure(self.nuts, self.settings)
        self.divergent: list[bool] = []
        self._diverged = False
        self._places: list[int] = []
        self._scales: dict[int, float] = {}
        # In warm-up, each place's coordinates and gradients.
        self._seen: dict[int, list[tuple[float, float]]] | None = None

    def _rerun(self, coordinates: list[Value]) -> Trace | None:
        """The trace with new continuous coordinates, or None if its choices are then others."""
        old, changed = self.trace, Trace()
        changed.sites, changed.by_place = old.sites, dict(old.by_place)
        for place, coordinate in zip(self._places, coordinates, strict=True):
            site = old.by_place[place]
            changed.by_place[place] = site[DIST], None, place, coordinate, *site[DENSITY:]
        self.handler.begin(changed, -1, None)
        try:
            new = self.handler.finish(self.execute())
        except Impossible:
            return None
        same = [(site[PLACE], type(site[DIST])) for site in new.sites]
        return new if same == [(site[PLACE], type(site[DIST])) for site in old.sites] else None

    def _density(self, _: None, position: np.ndarray, gradient: np.ndarray) -> float:
        run, size = self.sampler.run, len(self._places)
        inputs = [Taped(x) for x in position[:size].tolist()]
        gradient[:size] = 0.0
        try:
            with run.differentiating():
                trace = self._rerun(inputs) if np.isfinite(position[:size]).all() else None
        except Error:
            # A wild step can leave a parameter's range. An error that matters shows in a draw.
            return float("nan")
        if trace is None:
            return -inf
        total = sum([site[DENSITY] for site in trace.sites], trace.score)
        gradient[:size] = slopes(total, inputs)
        return float(total)

    def step(self) -> None:
        self.trace = self.kernel.step(self.trace)
        sites = [s for s in self.trace.sites if isinstance(s[DIST], Scalar) and s[DIST].continuous]
        nuts, self._places = self.nuts, [site[PLACE] for site in sites]
        if not sites:
            return
        nuts.resize(len(sites), self.settings.max_depth)
        for site in sites if self.settings.step_size else ():
            if site[PLACE] not in self._scales:
                self._scales[site[PLACE]] = tuning.value_scale(site[DIST])
        nuts.scale[:] = [self._scales.get(place, 1.0) for place in self._places]
        nuts.point[: len(sites)] = [site[COORDINATE] for site in sites]
        with np.errstate(all="ignore"):
            transition(nuts)
        self._diverged |= bool(nuts.diverged)
        position = nuts.point[: len(sites)].tolist()
        self.trace = self._rerun(position) or self.trace
        if self._seen is not None:
            gradient = nuts.point[len(sites) : -1] / nuts.scale
            for place, *pair in zip(self._places, position, gradient, strict=True):
                self._seen.setdefault(place, []).append(tuple(pair))

    def warm_up(self) -> Iterator[int]:
        self.begin()
        self.kernel.tuning = True
        for length, remaining in tuning.windows(self.nuts, self.settings, self.warm_up_length):
            self._seen = seen = dict[int, list[tuple[float, float]]]()
            for _ in range(length):
                self.iterate(1)
                yield 1
            for place, pairs in seen.items() if remaining else ():
                table, before = np.array(pairs), np.array([self._scales.get(place, 1.0)])
                self._scales[place] = tuning.diagonal_scale(table[:, :1], table[:, 1:], before)[0]
        self.kernel.tuning, self._seen, self._diverged = False, None, False
        self.nuts.clear_totals()

    def sample(self, count: int) -> Iterator[int]:
        for _ in range(count):
            sum(super().sample(1))
            self.divergent.append(self._diverged)
            self._diverged = False
            yield self.settings.lag + 1

    def counts(self) -> dict[str, float]:
        nuts = self.nuts
        if not nuts.iterations:
            return super().counts()
        return {
            "proposed": nuts.iterations,
            "accepted": nuts.acceptance_total,
            "divergences": sum(self.divergent),
            "gradients": nuts.gradients,
        }
