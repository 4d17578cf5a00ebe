"""Moves of traces that use sketches of modes: a slide along one, and a jump to any.

Each site has a column, as in `modes.py`. A sketch gives some columns, and the prior the rest.
"""

from __future__ import annotations

from math import inf
from typing import Any, final

from ppl.distributions.base import Distribution
from ppl.errors import Error
from ppl.inference.tempering.modes import SLIDE_SPREAD, SLIDE_WIDTH
from ppl.inference.tempering.scouts import MOST_BRANCHES
from ppl.inference.trace import Choice, Site, Trace, Traces
from ppl.maths.functions import LOG_SQRT_2PI, exp, log, log_add_exp
from ppl.runtime.engine import stays_in_python
from ppl.runtime.handlers import Impossible
from ppl.runtime.places import Places
from ppl.runtime.run import Run
from ppl.runtime.values import Function, Value
from ppl.source import Address

# Continuous sites have the columns below the first, and discrete ones the rest. Others have -1.
CONTINUOUS_COLUMNS, COLUMNS = 100, 400


@stays_in_python
def _highest_to_try(dist: Any) -> float:
    """A count with no bound is tried for as far as its prior leaves any hope."""
    if dist.support.high < inf:
        return dist.support.high
    likely = [k for k in range(MOST_BRANCHES + 1) if dist.coordinate_density(float(k)) > -10.0]
    return float(max(likely, default=MOST_BRANCHES))


@final
class Columns:
    """Numbers the sites in the order that they are first met."""

    def __init__(self) -> None:
        self.places = Places()
        self._known: dict[int, dict[int, int]] = {}
        self._next = [CONTINUOUS_COLUMNS, 0]
        # For each column of a discrete choice, the greatest coordinate that is worth a scout.
        self.highest: dict[int, float] = {}
        self.flat_prior: Address = None

    def of(self, choice: Choice, position: int, dist: Any) -> int:
        known, kind = self._known.setdefault(choice.place, {}), int(dist.continuous)
        if 2 * position + kind not in known:
            column = self._next[kind]
            if column == (CONTINUOUS_COLUMNS if kind else COLUMNS):
                return -1
            known[2 * position + kind], self._next[kind] = column, column + 1
            if not kind:
                self.highest[column] = _highest_to_try(dist)
        return known[2 * position + kind]

    def sites(self, trace: Trace) -> dict[int, Site]:
        """In order. Where two sites have one column, it is the first's."""
        found: dict[int, Site] = {}
        for choice in trace.choices():
            for position, site in enumerate(choice.sites):
                column = self.of(choice, position, site.dist)
                if column >= 0 and column not in found:
                    found[column] = site
                if not site.dist.proper:
                    self.flat_prior = choice.at
        return found


@final
class Sketch:
    """Each continuous column is Gaussian given those that came before it in the execution."""

    def __init__(
        self,
        share: float,
        columns: list[int],
        centre: list[float],
        root: list[list[float]],
        examples: dict[int, list[float]],
    ) -> None:
        self.share, self.columns, self.centre, self.root = share, columns, centre, root
        self.examples = examples
        self.rows = {column: row for row, column in enumerate(columns)}

    def mean(self, row: int, noise: list[float]) -> float:
        total, weights = self.centre[row], self.root[row]
        for i in range(row):
            total += weights[i] * noise[i]
        return total

    def log_gain(self, sites: dict[int, Site]) -> float:
        """The log of its share times its density, over the prior's density."""
        total, noise = log(self.share), [0.0] * len(self.columns)
        for column, site in sites.items():
            if column in self.examples:
                examples = self.examples[column]
                matches = examples.count(site.coordinate)
                if matches == 0:
                    return -inf
                total += log(matches / len(examples)) - site.density
            elif column in self.rows:
                row = self.rows[column]
                scale = self.root[row][row]
                z = noise[row] = (site.coordinate - self.mean(row, noise)) / scale
                total -= 0.5 * z * z + log(scale) + LOG_SQRT_2PI + site.density
        return total


class SketchedTraces(Traces):
    """Every site is a number here, so drift kernels are left out."""

    def __init__(self, run: Run, at: Address, model: Function, columns: Columns) -> None:
        super().__init__(run, at, model)
        self.columns, self.places = columns, columns.places
        # Where fresh sites come from, if not the prior, and how far kept ones move.
        self._given: dict[int, float] = {}
        self._sketch: Sketch | None = None
        self._noise: list[float] = []
        self._drawn: set[int] = set()
        self._shifts: dict[Site, float] = {}

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        init = options.get("init") if options and not dist.is_compound else None
        return super().sample(at, dist, None if init is None else {"init": init})

    def fresh_coordinate(self, choice: Choice, dist: Any, kernel: Value) -> Value:
        sketch, rng = self._sketch, self.run.rng
        if sketch is None and not self._given:
            return super().fresh_coordinate(choice, dist, kernel)
        column = self.columns.of(choice, len(choice.sites), dist)
        if column not in self._drawn:
            self._drawn.add(column)
            if column in self._given:
                return self._given[column]
            if sketch is not None and column in sketch.examples:
                examples = sketch.examples[column]
                return examples[int(rng.uniform() * len(examples))]
            if sketch is not None and column in sketch.rows:
                row = sketch.rows[column]
                self._noise[row] = rng.normal()
                return sketch.mean(row, self._noise) + sketch.root[row][row] * self._noise[row]
        return super().fresh_coordinate(choice, dist, kernel)

    def kept_coordinate(self, before: Site) -> Value:
        if before in self._shifts:
            return before.coordinate + self._shifts[before]
        return super().kept_coordinate(before)

    def afresh(self, given: dict[int, float], sketch: Sketch | None) -> Trace | None:
        """An execution that has the given coordinates, or draws them from a sketch."""
        self._given, self._sketch, self._drawn = given, sketch, set()
        self._noise = [0.0] * (0 if sketch is None else len(sketch.columns))
        try:
            return self.extend(self.empty)
        except (Impossible, Error):
            # A far tail can leave a parameter's range. A mistake shows in the ordinary moves.
            return None
        finally:
            self._given, self._sketch = {}, None

    def slide(self, old: Trace, sketches: list[Sketch], power: float) -> Trace:
        """Drift along one axis of a mode, so that correlated choices move together."""
        rng, sketch = self.run.rng, self._pick(sketches)
        if len(sketch.columns) < 2:
            return old
        axis, sites = int(rng.uniform() * len(sketch.columns)), self.columns.sites(old)
        # Heat widens a mode by up to 1 / sqrt(power).
        log_stretch = SLIDE_SPREAD * rng.normal() - 0.5 * rng.uniform() * log(power)
        step = SLIDE_WIDTH * exp(log_stretch) * rng.normal()
        for row, column in enumerate(sketch.columns):
            if column in sites:
                self._shifts[sites[column]] = step * sketch.root[row][axis]
        self.keeps_vectors = False
        try:
            new = self.rerun(old)
        except (Impossible, Error):
            return old
        finally:
            self._shifts, self.keeps_vectors = {}, True
        log_ratio = self.density_change + power * (new.likelihood - old.likelihood)
        return new if -rng.exponential() < log_ratio else old

    def jump(self, old: Trace, sketches: list[Sketch]) -> tuple[Trace, float, float]:
        """Propose a whole trace from the mixture q. Accept by the ratio of p / q, new over old.

        It gives the next trace, and log(p / q) at the proposal and at the old trace.
        """
        new, held = self.afresh({}, self._pick(sketches)), self._log_ratio(old, sketches)
        if new is None:
            return old, -inf, held
        proposed = self._log_ratio(new, sketches)
        return new if -self.run.rng.exponential() < proposed - held else old, proposed, held

    def _log_ratio(self, trace: Trace, sketches: list[Sketch]) -> float:
        sites, total = self.columns.sites(trace), -inf
        for sketch in sketches:
            gain = sketch.log_gain(sites)
            if gain > -inf:
                total = log_add_exp(total, gain)
        return trace.likelihood - total

    def _pick(self, sketches: list[Sketch]) -> Sketch:
        lot = self.run.rng.uniform()
        for sketch in sketches:
            lot -= sketch.share
            if lot < 0.0:
                return sketch
        return sketches[-1]
