"""Runs a model and records its choices by address, reusing those of an earlier execution."""

from __future__ import annotations

from collections.abc import Callable
from math import inf

from ppl.distributions.base import Compound, Distribution, Scalar
from ppl.errors import Error
from ppl.inference.collect import Chosen
from ppl.inference.weighing import Weighing
from ppl.maths.symbolic import Real
from ppl.runtime.run import Impossible, Run
from ppl.runtime.values import Function, Value, describe
from ppl.source import Address

# One scalar choice: its interned address, distribution, coordinate, log density, value, drift
# kernel, full address, and the total of the factors before it. A choice with a drift kernel may be
# of any kind, and its coordinate is its value. It is a plain tuple because a chain makes millions.
Site = tuple[int, Scalar, Value, Real, Value, Function | None, Address, Real]
PLACE, DIST, COORDINATE, DENSITY, VALUE, KERNEL, AT, SCORE_BEFORE = range(8)


class Trace:
    __slots__ = ("by_place", "chosen", "factors", "nested", "score", "sites", "value", "weighed")

    def __init__(self) -> None:
        self.sites: list[Site] = []
        self.by_place: dict[int, Site] = {}
        self.chosen: Chosen = []
        self.nested: list[Value] = []
        self.value: Value = None
        self.score: Real = 0.0
        self.factors = 0
        # How many of the sites come before the last factor.
        self.weighed = 0


class Tracing(Weighing):
    """After `begin`, an execution repeats a trace up to a site, changes that, and goes on."""

    addressed = True

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._places: dict[tuple[int, object], int] = {}
        # Places whose choices are drawn afresh in every execution.
        self.idle: set[int] = set()
        self.begin(Trace(), -1, None)

    def begin(self, old: Trace, target: int, coordinate: Value, redraw: bool = False) -> None:
        """`redraw` draws the choices after the target afresh. A target of -1 changes none."""
        self.old, self.new = old, Trace()
        self._repeating, self._coordinate, self._redraw = target, coordinate, redraw
        self.score, self.factors = 0.0, 0
        # The change in log density of the choices that were reused.
        self.reused: Real = 0.0
        self._resolved: dict[int, tuple[int, Address]] = {id(None): (-1, None)}

    def finish(self, value: Value) -> Trace:
        self.new.value, self.new.score, self.new.factors = value, self.score, self.factors
        return self.new

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        if options is None and isinstance(dist, Scalar):
            value = self.choose(at, dist)
        elif options is not None and (options.get("driftKernel") or isinstance(dist, Scalar)):
            value = self.choose(at, dist, options.get("driftKernel"), options.get("init"))
        else:
            assert isinstance(dist, Compound)
            if options is not None and options.get("init") is not None:
                raise Error(f"init needs a driftKernel too, for a {dist.name}")
            parts = iter(range(1 << 62))
            value = dist.assemble(lambda part: self.choose((at, next(parts)), part))
        self.new.chosen.append((dist, value))
        return value

    def choose(self, at: Value, dist: Value, kernel: Value = None, init: Value = None) -> Value:
        new = self.new
        sites = new.sites
        if self._repeating >= 0:
            site = self.old.sites[len(sites)]
            # A random function under `cache` chooses only the first time, which puts a replay out.
            if site[AT][1] != at[1]:  # type: ignore[index]
                raise Impossible(at)
            self._repeating -= 1
            if self._repeating >= 0:
                sites.append(site)
                new.by_place[site[0]] = site
                value = site[4]
                plain = type(value) is float or type(value) is bool or kernel
                return value if plain else dist.value_at(site[2])
            self.score = site[SCORE_BEFORE]
            place, coordinate, before = site[0], self._coordinate, None
        else:
            parent = self._resolved.get(id(at[0])) or self._resolve(at[0])
            place = self._places.setdefault((parent[0], at[1]), len(self._places))
            while place in new.by_place:
                place = self._places.setdefault((place, None), len(self._places))
            before = self.old.by_place.get(place)
            if before is not None and self._may_reuse(before, dist, kernel):
                coordinate = before[2]
            else:
                before, coordinate = None, self.draw(dist, kernel, init)
        if kernel:
            value, density = coordinate, dist.score(coordinate)
        else:
            density = dist.coordinate_density(coordinate)
            value = dist.value_at(coordinate) if density != -inf else None
        if density == -inf:
            raise Impossible(at)
        if before is not None:
            self.reused += density - before[3]
        site = place, dist, coordinate, density, value, kernel, at, self.score
        sites.append(site)
        new.by_place[place] = site
        return value

    def _may_reuse(self, before: Site, dist: Scalar, kernel: Value) -> bool:
        """It must give the same answer for the reverse move."""
        if type(before[1]) is not type(dist) or (before[5] is None) != (kernel is None):
            return False
        if kernel is not None:
            return _same_shape(before[1], dist)
        return not (self._redraw or before[0] in self.idle) or not dist.proper

    def draw(self, dist: Scalar, kernel: Value, init: Value = None) -> Value:
        if init is not None and not self.old.sites:
            if dist.score(init) == -inf:
                raise Error(f"init is {describe(init)}, which is impossible under {dist}")
            return init if kernel else dist.coordinate_of(init)
        if kernel is None:
            return dist.draw_coordinate(self.run.rng)
        flat = isinstance(dist, Scalar) and not dist.proper
        rng = self.run.rng
        return dist.value_at(dist.draw_coordinate(rng)) if flat else dist.sample(rng)

    def _resolve(self, at: Value) -> tuple[int, Address]:
        parent = self._resolved.get(id(at[0])) or self._resolve(at[0])
        place = self._places.setdefault((parent[0], at[1]), len(self._places))
        # Keeping the address keeps its id from being reused.
        resolved = self._resolved[id(at)] = place, at
        return resolved

    def factor(self, at: Address, score: Real) -> None:
        super().factor(at, score)
        self.new.weighed = len(self.new.sites)

    def observe(self, at: Address, dist: Distribution, value: Value) -> None:
        if self._repeating < 0:
            super().observe(at, dist, value)
        else:
            self.factor(at, 0.0)  # The target site has the total so far.

    def nested(self, sampler: Callable[[], Value]) -> Value:
        results = self.new.nested
        repeats = self._repeating >= 0 and len(results) < len(self.old.nested)
        results.append(self.old.nested[len(results)] if repeats else sampler())
        return results[-1]


def _same_shape(a: Distribution, b: Distribution) -> bool:
    def shapes(dist: Distribution) -> list[object]:
        return [len(x) if isinstance(x, list) else getattr(x, "shape", ()) for x in dist.contents()]

    return not a.continuous or shapes(a) == shapes(b)
