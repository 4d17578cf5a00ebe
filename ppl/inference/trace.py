"""Runs a model and records its choices by address, reusing those of an earlier execution."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from math import inf
from typing import Any, NamedTuple

from ppl.distributions.base import Compound, Distribution, Scalar
from ppl.errors import Error
from ppl.inference.collect import Chosen
from ppl.inference.weighing import Weighing, refuse_score
from ppl.maths.symbolic import Real
from ppl.runtime.calls import Capture
from ppl.runtime.places import Places
from ppl.runtime.run import Impossible, Run
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value, describe
from ppl.source import Address

# One scalar choice: its interned address, distribution, coordinate, log density, value, drift
# kernel, full address, and the total of the factors before it. A choice with a drift kernel may be
# of any kind, and its coordinate is its value. It is a plain tuple because a chain makes millions.
Site = tuple[Any, ...]
PLACE, DIST, COORDINATE, DENSITY, VALUE, KERNEL, AT, SCORE_BEFORE = range(8)


class OffSupport(Impossible):
    """A choice cannot take the value that was proposed or kept for it."""


class _Whole(NamedTuple):
    """A compound choice."""

    dist: Compound
    value: Value
    sites: list[Site]


class Trace:
    # The positions of the sites that a chain may move, once it has worked them out.
    movable: list[int] | None = None

    def __init__(self) -> None:
        # Continuations from some of its sites, by position.
        self.bookmarks: dict[int, Any] = {}
        self.sites: list[Site] = []
        self.by_place: dict[int, Site] = {}
        self.wholes: dict[int, _Whole] = {}
        self.chosen: Chosen = []
        self.nested: list[Value] = []
        self.value: Value = None
        self.score: Real = 0.0
        # How many of the sites come before the last factor.
        self.weighed = 0


class Tracing(Weighing):
    """After `begin`, an execution repeats a trace up to a site, changes that, and goes on."""

    addressed = True

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._places = Places()
        # Places whose choices are drawn afresh in every execution.
        self.idle: set[int] = set()
        self.begin(Trace(), -1, None)

    def begin(self, old: Trace, target: int, coordinate: Value, redraw: bool = False) -> None:
        """`redraw` draws the choices after the target afresh. A target of -1 changes none."""
        self.old, self.new = old, Trace()
        self.repeating, self._coordinate, self._redraw = target, coordinate, redraw
        self.score, self.factors = 0.0, 0
        # Whether to capture the continuation on reaching the target.
        self.pauses = False
        # Fresh choices that have been drawn ahead, by place.
        self.drawn: dict[int, float] = {}
        # The change in log density of the choices that were reused.
        self.reused: Real = 0.0
        self._places.forget_addresses()

    def finish(self, value: Value) -> Trace:
        self.new.value, self.new.score = value, self.score
        return self.new

    def sample(self, at: Any, dist: Any, options: Value, is_part: bool = False) -> Value:
        new, kernel = self.new, options.get("driftKernel") if options else None
        if not kernel and isinstance(dist, Compound):
            return self._assemble(at, dist, options)
        if self.repeating >= 0:
            if self.pauses and not self.repeating and not is_part:
                raise Capture((at, dist, options))
            site = self.old.sites[len(new.sites)]
            # A random function under `cache` chooses only the first time, which puts a replay out.
            if site[6][1] != at[1]:
                raise OffSupport(at)
            self.repeating -= 1
            if self.repeating < 0:
                self.score = site[7]
                site = self._site(site[0], dist, self._coordinate, kernel, at)
            elif type(site[4]) is not float and type(site[4]) is not bool and not kernel:
                # The value may be an object or function of the earlier execution.
                site = self._site(site[0], dist, site[2], kernel, at)[:7] + site[7:]
        else:
            place = self._places.of(at)
            while place in new.by_place:
                place = self._places.again(place)
            before = self.old.by_place.get(place)
            if before is not None and self.reuses(before, dist, kernel, self._redraw):
                site = self._site(place, dist, before[2], kernel, at)
                self.reused += site[3] - before[3]
            elif self.old.by_place and not self._redraw and not getattr(dist, "proper", True):
                hint = "it has no total, so the branch has no probability; use a wide proper prior"
                raise Error("a flat prior cannot be in a random branch", hint=hint, at=at)
            elif place in self.drawn:
                site = self._site(place, dist, self.drawn[place], None, at)
            elif options is None:
                site = self._site(place, dist, dist.draw_coordinate(self.run.rng), None, at)
            else:
                site = self._site(
                    place, dist, self.draw(dist, kernel, options.get("init")), kernel, at
                )
        new.sites.append(site)
        new.by_place[site[0]] = site
        if not is_part:
            new.chosen.append((dist, site[4]))
        return site[4]

    def reuses(self, before: Site, dist: Scalar, kernel: Value, redraw: bool) -> bool:
        """It must give the same answer for the reverse move."""
        if type(before[1]) is not type(dist):
            return False
        if kernel or before[5]:
            return _same_kernel_site(before, dist, kernel)
        return not (redraw or before[0] in self.idle) or not dist.proper

    def _site(self, place: int, dist: Any, coordinate: Value, kernel: Value, at: Address) -> Site:
        density = dist.score(coordinate) if kernel else dist.coordinate_density(coordinate)
        if density == -inf:
            raise OffSupport(at)
        value = coordinate if kernel else dist.value_at(coordinate)
        return place, dist, coordinate, density, value, kernel, at, self.score

    def _assemble(self, at: Address, dist: Compound, options: Value) -> Value:
        if options is not None and options.get("init") is not None:
            raise Error(f"init needs a driftKernel too, for a {dist.name}")
        new, place = self.new, self._places.of(at)
        first, whole = len(new.sites), self.old.wholes.get(place)
        if self.pauses and whole and 0 <= self.repeating < len(whole.sites):
            raise Capture((at, dist, options))
        if whole is None or not self._carry_over(whole, dist):
            parts, choose = count(), Tracing.sample
            value = dist.assemble(lambda part: choose(self, (at, next(parts)), part, None, True))
        else:
            dist, value = whole.dist, whole.value
        new.wholes[place] = _Whole(dist, value, new.sites[first:])
        new.chosen.append((dist, value))
        return value

    def _carry_over(self, whole: _Whole, dist: Compound) -> bool:
        """Keep all of a tensor's sites as they are, if nothing about it changes."""
        (before, value, sites), new = whole, self.new
        if (
            type(value) is not Tensor
            or self.run.symbolic
            or not sites
            or sites[0][0] in new.by_place
        ):
            return False
        if self.repeating >= len(sites):
            self.repeating -= len(sites)
        elif (
            self.repeating >= 0
            or self._redraw
            or not self.idle.isdisjoint([s[0] for s in sites])
            or type(dist) is not type(before)
            or dist.key() != before.key()
        ):
            return False
        else:
            sites = [(*site[:SCORE_BEFORE], self.score) for site in sites]
        new.sites += sites
        new.by_place.update([(site[0], site) for site in sites])
        return True

    def draw(self, dist: Scalar, kernel: Value, init: Value = None) -> Value:
        if init is not None and not self.old.sites:
            if dist.score(init) == -inf:
                raise Error(f"init is {describe(init)}, which is impossible under {dist}")
            return init if kernel else dist.coordinate_of(init)
        rng = self.run.rng
        if kernel is None:
            return dist.draw_coordinate(rng)
        flat = isinstance(dist, Scalar) and not dist.proper
        return dist.value_at(dist.draw_coordinate(rng)) if flat else dist.sample(rng)

    def factor(self, at: Address, score: Real) -> None:
        super().factor(at, score)
        self.new.weighed = len(self.new.sites)

    def observe(self, at: Address, dist: Distribution, value: Value) -> None:
        # While repeating, the target site has the total so far.
        if self.repeating < 0:
            score = dist.log_likelihood(value)
            if not -inf < score < inf:
                refuse_score(at, dist, value, score)
            self.score += score
        self.factors += 1
        self.new.weighed = len(self.new.sites)

    def nested(self, sampler: Callable[[], Value]) -> Value:
        results = self.new.nested
        repeats = self.repeating >= 0 and len(results) < len(self.old.nested)
        results.append(self.old.nested[len(results)] if repeats else sampler())
        return results[-1]


class WithoutKernels(Tracing):
    """For gradient methods, to which every choice is a scalar with a coordinate."""

    def sample(self, at: Any, dist: Any, options: Value, is_part: bool = False) -> Value:
        init = options.get("init") if options and isinstance(dist, Scalar) else None
        return super().sample(at, dist, None if init is None else {"init": init}, is_part)


def _same_kernel_site(before: Site, dist: Distribution, kernel: Value) -> bool:
    def shapes(dist: Distribution) -> list[object]:
        return [len(x) if isinstance(x, list) else getattr(x, "shape", ()) for x in dist.contents()]

    both = bool(kernel) and bool(before[KERNEL])
    plain = getattr(dist, "numeric", False) or not dist.continuous
    return both and (plain or shapes(before[DIST]) == shapes(dist))
