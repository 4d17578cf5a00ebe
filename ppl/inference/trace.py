"""Traces: the record of an execution, and the operations that make one trace from another."""

from __future__ import annotations

from math import inf
from typing import Any, final

from ppl.distributions.base import Distribution
from ppl.errors import Error
from ppl.inference.weighing import Weighing
from ppl.maths.symbolic import Real
from ppl.runtime.calls import Capture, Stack, resume, starting
from ppl.runtime.execution import State
from ppl.runtime.handlers import Impossible
from ppl.runtime.places import Places
from ppl.runtime.run import Run
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Function, Value, describe
from ppl.source import Address

# More factors than any execution has.
END = 1 << 46
# What it costs to add a choice or a pause to a trace, in function calls.
RECORDING = 30


@final
class Site:
    """One random number, held as a coordinate: its value, mapped to the real line if continuous.

    So a uniform site keeps its share of the way between its bounds when those move. A choice with
    a drift kernel is one site, of any kind, whose coordinate is its value.
    """

    __slots__ = ("coordinate", "density", "dist", "kernel", "value")

    def __init__(self, dist: Any, coordinate: Value, kernel: Function | None) -> None:
        self.dist = dist
        self.coordinate = coordinate
        self.kernel = kernel
        self.density: Real = (
            dist.score(coordinate) if kernel else dist.coordinate_density(coordinate)
        )
        self.value: Value = None


@final
class Choice:
    """One call of `sample`. A scalar has one site, and a vector has one for each of its parts."""

    __slots__ = ("at", "before", "dist", "earlier", "options", "place", "score", "sites", "value")
    value: Value
    # The same number in every execution that makes a choice at this address.
    place: int

    def __init__(
        self, earlier: Choice | None, before: Trace, at: Address, dist: Any, options: Value
    ) -> None:
        self.earlier = earlier
        # The execution, paused just ahead of this choice.
        self.before = before
        self.at, self.dist, self.options = at, dist, options
        self.sites: list[Site] = []
        # The log prior of its value and all earlier ones, once that has been asked for.
        self.score: float | None = None


@final
class Trace:
    """An execution, ended or paused. It never changes, so traces share what they have in common."""

    factors: int
    movable: int
    ended: bool

    def __init__(self, so_far: Traces, stack: Stack, state: State) -> None:
        # Its latest choice, which links to those before, and the latest that has a factor after it.
        self.last: Choice | None = so_far.last
        self.weighed: Choice | None = so_far.weighed
        # The total of its factors.
        self.likelihood: Real = so_far.score
        # How many factors it has passed, and how many sites a chain may move.
        self.factors, self.movable = so_far.factors, so_far.movable
        self.stack, self.state = stack, state
        self.ended = False
        self.value: Value = None

    def choices(self) -> list[Choice]:
        choices, choice = [], self.last
        while choice is not None:
            choices.append(choice)
            choice = choice.earlier
        return choices[::-1]

    def prior_score(self) -> float:
        """The log prior of its values. That of its coordinates differs by their Jacobians."""
        unscored, choice = [], self.last
        while choice is not None and choice.score is None:
            unscored.append(choice)
            choice = choice.earlier
        total = 0.0 if choice is None else choice.score or 0.0
        for choice in reversed(unscored):
            choice.score = total = total + choice.dist.score(choice.value)
        return total


class Traces(Weighing):
    """Makes a model's traces. As a handler, it pauses an execution at every choice."""

    addressed = True
    # Whether a vector may be taken over whole from the old trace, if its distribution is the same.
    keeps_vectors = True
    movable: int
    until: int
    # The site that is being moved, until the execution reaches it, and where to.
    _target: Site | None
    _coordinate: Value

    def __init__(self, run: Run, at: Address, model: Function) -> None:
        super().__init__(run)
        self.last: Choice | None = None
        self.weighed: Choice | None = None
        self.factors = self.movable = 0
        self.empty = Trace(self, starting(model, at), run.execution.start())
        # Executions pause on passing this many factors.
        self.until = END
        # Places with no factor after them, such as predictions. Every execution draws them afresh.
        self.idle: set[int] = set()
        # Whether the next execution starts a chain, and so honours the option `init`.
        self.starting = False
        # What that execution's continuous coordinates are multiplied by.
        self.shrinkage = 1.0
        self.places = Places()
        self._begin(self.empty, None)

    def extend(self, trace: Trace) -> Trace:
        """Run on from where a trace paused, drawing each choice from its prior."""
        self._begin(trace, None)
        return self._run_on(trace.stack, None)

    def regenerate(
        self, old: Trace, choice: Choice, site: Site, coordinate: Value, redraw: bool
    ) -> tuple[Trace, Real]:
        """Move one site of a trace to a new coordinate, and run the model on from there.

        A later site keeps its coordinate if the old trace has one at the same place, from the same
        family of distributions. Otherwise, or with `redraw`, it is *fresh*: drawn from its prior.
        The old sites that are not kept are *dropped*. Returns the new trace, and its log weight

            log w = log [ p(new) q(dropped sites) / (p(old) q(fresh sites)) ],

        where p is prior times likelihood, and q is the prior. Fresh and dropped sites cancel, which
        leaves the change in the likelihood, and in the density of the moved and the kept sites.
        The densities are those of coordinates, so they include the Jacobians.
        """
        self._begin(choice.before, old)
        self._target, self._coordinate, self._redraws_later = site, coordinate, redraw
        value = self._choose(choice.before, choice.at, choice.dist, choice.options)
        new = self._run_on(choice.before.stack, value)
        return new, self.density_change + new.likelihood - old.likelihood

    def rerun(self, old: Trace) -> Trace:
        """Run the model from its start, keeping every site that it meets again."""
        self._begin(self.empty, old)
        return self._run_on(self.empty.stack, None)

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        raise Capture((at, dist, options))

    def factor(self, at: Address, score: Real) -> None:
        super().factor(at, score)
        self.weighed = self.last
        if self.factors >= self.until:
            raise Capture(None)

    def _begin(self, start: Trace, old: Trace | None) -> None:
        self.run.execution.enter(start.state)
        self.last, self.weighed = start.last, start.weighed
        self.score, self.factors, self.movable = start.likelihood, start.factors, start.movable
        self.places.forget_addresses()
        self._target = self._coordinate = None
        self._is_move = old is not None
        self._redraws_later = self._redraws = False
        self.density_change: Real = 0.0
        # The old trace's choices from `start` on, the next one last. See `_counterpart`.
        self._later: list[Choice] = []
        self._later_by_place: dict[int, Choice] | None = None
        choice = None if old is None else old.last
        while choice is not None and choice is not start.last:
            self._later.append(choice)
            choice = choice.earlier

    def _run_on(self, stack: Stack, value: Value) -> Trace:
        run = self.run
        while True:
            run.work.spend(RECORDING)
            result = resume(stack, value)
            if type(result) is not Capture:
                trace = Trace(self, None, self.empty.state)
                trace.ended, trace.value = True, run.execution.outliving(result)
                return trace
            stack = result.stack
            paused = Trace(self, stack, run.execution.fork())
            if result.request is None:
                return paused
            at, dist, options = result.request
            value = self._choose(paused, at, dist, options)

    def _choose(self, before: Trace, at: Address, dist: Any, options: Value) -> Value:
        choice = Choice(self.last, before, at, dist, options)
        choice.place = self.places.of(at)
        old, is_idle = self._counterpart(choice.place), choice.place in self.idle
        if old is not None and is_idle and dist.proper:
            old = None
        kernel = options.get("driftKernel") if options else None
        if kernel or not dist.is_compound:
            choice.value = self._add_site(choice, old, dist, kernel)
        elif options and options.get("init") is not None:
            raise Error(f"init needs a driftKernel too, for a {dist.name}", at=at)
        elif old is not None and self._is_unchanged(old, dist):
            choice.value, choice.sites = old.value, old.sites
        else:
            choice.value = self._assemble(choice, old)
        self.last = choice
        if not is_idle:
            self.movable += len(choice.sites)
        return choice.value

    def _assemble(self, choice: Choice, old: Choice | None) -> Value:
        return choice.dist.assemble(lambda part: self._add_site(choice, old, part, None))

    def _counterpart(self, place: int) -> Choice | None:
        """The old trace's choice at a place. Each is matched once, as it would be in reverse."""
        later = self._later
        if later and later[-1].place == place:
            return later.pop()
        # The executions have parted ways, so the order of the choices no longer helps.
        if later:
            self._later_by_place = {choice.place: choice for choice in later}
            self._later = []
        return None if self._later_by_place is None else self._later_by_place.pop(place, None)

    def _is_unchanged(self, old: Choice, dist: Distribution) -> bool:
        if not self.keeps_vectors or self._redraws or self._target is not None:
            return False
        is_vector = type(old.value) is Tensor and len(old.sites) > 0 and not old.sites[0].kernel
        return is_vector and (dist is old.dist or dist.key() == old.dist.key())

    def _add_site(self, choice: Choice, old: Choice | None, dist: Any, kernel: Value) -> Value:
        position = len(choice.sites)
        before = old.sites[position] if old is not None and position < len(old.sites) else None
        if before is not None and self._can_keep(before, dist, kernel):
            site = Site(dist, self.kept_coordinate(before), kernel)
            self.density_change += site.density - before.density
        else:
            site = Site(dist, self.fresh_coordinate(choice, dist, kernel), kernel)
        if site.density == -inf:
            raise Impossible(choice.at)
        site.value = site.coordinate if kernel else dist.value_at(site.coordinate)
        choice.sites.append(site)
        return site.value

    def _can_keep(self, before: Site, dist: Distribution, kernel: Value) -> bool:
        """Whether the old coordinate carries over. The reverse move must get the same answer."""
        if type(before.dist) is not type(dist) or bool(kernel) != bool(before.kernel):
            return False
        if kernel:
            return not dist.is_compound or _shapes(before.dist) == _shapes(dist)
        return not self._redraws or not dist.proper

    def kept_coordinate(self, before: Site) -> Value:
        if before is not self._target:
            return before.coordinate
        self._target, self._redraws = None, self._redraws_later
        return self._coordinate

    def fresh_coordinate(self, choice: Choice, dist: Any, kernel: Value) -> Value:
        if self._is_move and not dist.proper and not self._redraws:
            hint = "it has no total, so the branch has no probability; use a wide proper prior"
            raise Error("a flat prior cannot be in a random branch", hint=hint, at=choice.at)
        init = choice.options.get("init") if self.starting and choice.options else None
        if init is None:
            drawn = self.draw(dist, kernel)
            shrinks = self.starting and dist.continuous and not kernel
            return drawn * self.shrinkage if shrinks else drawn
        if dist.score(init) == -inf:
            message = f"init is {describe(init)}, which is impossible under {dist}"
            raise Error(message, at=choice.at)
        return init if kernel else dist.coordinate_of(init)

    def draw(self, dist: Any, kernel: Value) -> Value:
        """A coordinate from a site's prior."""
        rng = self.run.rng
        if not kernel:
            return dist.draw_coordinate(rng)
        return dist.sample(rng) if dist.proper else dist.value_at(dist.draw_coordinate(rng))

    def so_far(self) -> Trace:
        """What the latest execution had done when it failed."""
        return Trace(self, None, self.empty.state)


class ScalarTraces(Traces):
    """For gradient methods, to which every site is a number, and which move many at once."""

    keeps_vectors = False

    def __init__(self, run: Run, at: Address, model: Function) -> None:
        super().__init__(run, at, model)
        self._moves: dict[Site, Real] = {}

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        init = options.get("init") if options and not dist.is_compound else None
        return super().sample(at, dist, None if init is None else {"init": init})

    def move(self, old: Trace, coordinates: dict[Site, Real]) -> Trace:
        self._moves = coordinates
        try:
            return self.rerun(old)
        finally:
            self._moves = {}

    def kept_coordinate(self, before: Site) -> Value:
        return self._moves[before] if before in self._moves else super().kept_coordinate(before)


def _shapes(dist: Distribution) -> list[object]:
    if not dist.continuous:
        return []
    sized = [x for x in dist.contents() if type(x) is list or type(x) is Tensor]
    return [len(x) if isinstance(x, list) else x.shape for x in sized]
