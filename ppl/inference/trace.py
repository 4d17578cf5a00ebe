"""Runs a model and records its choices by address, reusing those of an earlier execution."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from math import inf
from typing import Any, NamedTuple

from ppl.distributions.base import Compound, Distribution, Scalar
from ppl.errors import Error
from ppl.inference.collect import Chosen
from ppl.inference.weighing import NEVER, Weighing, refuse_score
from ppl.maths.symbolic import Real
from ppl.runtime.calls import Capture
from ppl.runtime.places import Places
from ppl.runtime.run import Impossible, Run
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import PRIMITIVES, Value, describe
from ppl.source import Address

# One scalar choice: its distribution, value, interned address, coordinate, log density, drift
# kernel and full address. A choice with a drift kernel may be of any kind, and its coordinate is
# its value. A chain makes millions, so it is a plain tuple, which the hottest code reads by number.
Site = tuple[Any, ...]
DIST, _, PLACE, COORDINATE, DENSITY, KERNEL, AT = range(7)


class OffSupport(Impossible):
    """A choice cannot take the value that was proposed or kept for it."""


class _Whole(NamedTuple):
    """A compound choice."""

    dist: Compound
    value: Value
    parts: dict[int, Site]


class Trace:
    value: Value = None
    score: Real = 0.0
    # How many of the sites come before the last factor.
    weighed = 0
    # Once a chain has worked them out: the sites that it may move, and the choices' total score.
    movable: list[int] | None = None
    prior: float | None = None

    def __init__(self) -> None:
        # Continuations from some of its sites, by position.
        self.bookmarks: dict[int, Any] = {}
        self.sites: list[Site] = []
        self.by_place: dict[int, Site] = {}
        self.wholes: dict[int, _Whole] = {}
        self.chosen: Chosen = []
        # The score of each factor, and the result of each sampler that ran inside.
        self.terms: list[Real] = []
        self.nested: list[Value] = []


class Tracing(Weighing):
    """After `begin`, an execution repeats a trace up to a site, changes that, and goes on."""

    addressed = True

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._places = Places()
        # Places whose choices are drawn afresh in every execution.
        self.idle: set[int] = set()
        self.begin_afresh()

    def begin_afresh(self, honours_init: bool = True) -> None:
        self.begin(Trace(), -1, None)
        self._honours_init = honours_init

    def begin(self, old: Trace, target: int, coordinate: Value, redraw: bool = False) -> None:
        """`redraw` draws the choices after the target afresh. A target of -1 changes none."""
        self.old, self.new = old, Trace()
        self.repeating, self._coordinate, self._redraw = target, coordinate, redraw
        self.score, self.factors = 0.0, 0
        self._honours_init = False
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
        if dist.is_compound and not kernel:
            return self._assemble(at, dist, options)
        if self.repeating >= 0:
            if self.pauses and not self.repeating and not is_part:
                raise Capture((at, dist, options))
            site = self.old.sites[len(new.sites)]
            # A random function under `cache` chooses only the first time, which puts a replay out.
            if site[6][1] != at[1]:
                raise OffSupport(at)
            self.repeating -= 1
            place = site[2]
            if self.repeating < 0:
                site = _site(place, dist, self._coordinate, kernel, at)
            elif type(site[1]) not in PRIMITIVES and not kernel:
                # The value may be an object or function of the earlier execution.
                site = _site(place, dist, site[3], kernel, at)
        else:
            place = self._places.of(at)
            while place in new.by_place:
                place = self._places.again(place)
            before = self.old.by_place.get(place)
            if before is None or not self.reuses(before, dist, kernel, self._redraw):
                if options is None and dist.proper and place not in self.drawn:
                    coordinate = dist.draw_coordinate(self.run.rng)
                else:
                    coordinate = self._fresh(at, place, dist, options or {})
                site = _site(place, dist, coordinate, kernel, at)
            elif before[0] is dist and before[1] is not None and not kernel:
                site = before
            else:
                site = _site(place, dist, before[3], kernel, at)
                self.reused += site[4] - before[4]
        new.sites.append(site)
        new.by_place[place] = site
        if not is_part:
            new.chosen.append(site)
        return site[1]

    def reuses(self, before: Site, dist: Scalar, kernel: Value, redraw: bool) -> bool:
        """It must give the same answer for the reverse move."""
        if type(before[0]) is not type(dist):
            return False
        if kernel or before[5]:
            return _same_kernel_site(before, dist, kernel)
        return not (redraw or before[2] in self.idle) or not dist.proper

    def _fresh(self, at: Address, place: int, dist: Any, options: Value) -> Value:
        if not dist.proper and self.old.by_place and not self._redraw:
            hint = "it has no total, so the branch has no probability; use a wide proper prior"
            raise Error("a flat prior cannot be in a random branch", hint=hint, at=at)
        if place in self.drawn:
            return self.drawn[place]
        return self.draw(dist, options.get("driftKernel"), options.get("init"))

    def _assemble(self, at: Address, dist: Compound, options: Value) -> Value:
        if options is not None and options.get("init") is not None:
            raise Error(f"init needs a driftKernel too, for a {dist.name}")
        new, place = self.new, self._places.of(at)
        first, whole = len(new.sites), self.old.wholes.get(place)
        if self.pauses and whole and 0 <= self.repeating < len(whole.parts):
            raise Capture((at, dist, options))
        if whole is None or not self._carry_over(whole, dist):
            parts, choose = count(), Tracing.sample
            value = dist.assemble(lambda part: choose(self, (at, next(parts)), part, None, True))
            whole = _Whole(dist, value, {site[2]: site for site in new.sites[first:]})
        new.wholes[place] = whole
        new.chosen.append(whole)
        return whole.value

    def _carry_over(self, whole: _Whole, dist: Compound) -> bool:
        """Keep all of a tensor's sites as they are, if nothing about it changes."""
        (before, value, parts), new = whole, self.new
        if type(value) is not Tensor or self.run.symbolic or not parts:
            return False
        if next(iter(parts)) in new.by_place:
            return False
        if self.repeating >= len(parts):
            self.repeating -= len(parts)
        elif (
            self.repeating >= 0
            or self._redraw
            or not self.idle.isdisjoint(parts)
            or type(dist) is not type(before)
            or not (vars(dist) is vars(before) or dist.key() == before.key())
        ):
            return False
        new.sites += parts.values()
        new.by_place |= parts
        return True

    def draw(self, dist: Scalar, kernel: Value, init: Value = None) -> Value:
        if init is not None and self._honours_init:
            if dist.score(init) == -inf:
                raise Error(f"init is {describe(init)}, which is impossible under {dist}")
            return init if kernel else dist.coordinate_of(init)
        rng = self.run.rng
        if not kernel:
            return dist.draw_coordinate(rng)
        return dist.sample(rng) if dist.proper else dist.value_at(dist.draw_coordinate(rng))

    def factor(self, at: Address, score: Real) -> None:
        if score == NEVER:
            raise Impossible(at)
        self.score += score
        self.factors += 1
        new = self.new
        new.terms.append(score)
        new.weighed = len(new.sites)

    def observe(self, at: Address, dist: Distribution, value: Value) -> None:
        if self.repeating >= 0 and len(self.new.terms) < len(self.old.terms):
            score = self.old.terms[len(self.new.terms)]
        elif not NEVER < (score := dist.log_likelihood(value)) < inf:
            refuse_score(at, dist, value, score)
        self.factor(at, score)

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


def _site(place: int, dist: Any, coordinate: Value, kernel: Value, at: Address) -> Site:
    density = dist.score(coordinate) if kernel else dist.coordinate_density(coordinate)
    if density == NEVER:
        raise OffSupport(at)
    value = coordinate if kernel else dist.value_at(coordinate)
    return dist, value, place, coordinate, density, kernel, at


def _same_kernel_site(before: Site, dist: Distribution, kernel: Value) -> bool:
    def shapes(dist: Distribution) -> list[object]:
        return [len(x) if isinstance(x, list) else getattr(x, "shape", ()) for x in dist.contents()]

    both = bool(kernel) and bool(before[KERNEL])
    plain = dist is before[DIST] or getattr(dist, "numeric", False) or not dist.continuous
    return both and (plain or shapes(before[DIST]) == shapes(dist))
