"""A random choice as nodes: how to draw it, its log density, and its value."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from math import inf, nan
from typing import Any

from ppl.distributions.base import Compound, Counting, Distribution, Scalar
from ppl.distributions.continuous import Gaussian
from ppl.distributions.counts import Poisson, RandomInteger
from ppl.maths.functions import where
from ppl.maths.symbolic import ADD, Formula, Op, Real, Truth
from ppl.native.graph.branching import Guard
from ppl.native.graph.centring import Centring
from ppl.native.graph.nodes import CHOICE, MOST_LISTED, Node, SymbolicRng, possible_values
from ppl.native.graph.rewrites import is_truth
from ppl.runtime.handlers import GiveUp
from ppl.runtime.rng import Primitives
from ppl.runtime.run import current
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value
from ppl.source import Address

# An unbounded count that decides the structure is traced once for each value, up to this cap.
# The cap is lower where every greater count has a log probability below the second number.
MOST_COUNTED, UNLIKELY = 32, -18.0
RNG = SymbolicRng(Node)


class Choice:
    """What a chain moves as one: a scalar, or a whole value that has a drift kernel."""

    # The log density of `held`, for a chain.
    density: Real = None
    # NaN if the parameters are out of range, where nothing else would show it.
    check: Real = None
    # The value that `held` starts from.
    init: list[float] | None = None
    # With a drift kernel: what it proposes for `held`, and log q(back) - log q(forth).
    proposal: tuple[list[Real], Real] | None = None
    # Under NUTS: how `held` is standardised.
    centring: Centring | None = None

    def __init__(self, at: Address, dist: Any, guard: Guard | None, draws: list[Real]) -> None:
        self.at = at
        self.dist = dist
        self.guard = guard
        # The nodes that a chain sets, and those from which the rest of the model follows.
        self.held = [Node(CHOICE, (draw,)) for draw in draws]
        self.coordinates = self.held

    @property
    def redrawable(self) -> bool:
        return self.proposal is None and self.dist.proper


def scalar_choice(
    at: Address, dist: Scalar, guard: Guard | None, mode: str, init: Value
) -> tuple[Choice, Value]:
    """`mode` is "draws" for independent ones, "MH" or "NUTS"."""
    direct = mode == "draws"
    draw = _call(dist, _draw if direct else _draw_coordinate, random=True)
    standardises = mode == "NUTS" and dist.continuous and init is None
    spread = (dist if guard is None else _tamed(dist)).spread() if standardises else None
    usable = True if direct else _usable(dist, guard)
    if usable is not True:
        draw = where(usable, draw, _call(_stand_in(dist), _draw_coordinate, random=True))
        spread = spread and (where(usable, spread[0], 0.0), where(usable, spread[1], 1.0))
    if spread and any(isinstance(part, Formula) for part in spread):
        centring = Centring(*spread)
        choice, log_stretch = Choice(at, dist, guard, [centring.held(draw)]), centring.log_stretch
        choice.centring, choice.coordinates = centring, [centring.coordinate(choice.held[0])]
    else:
        choice, log_stretch = Choice(at, dist, guard, [draw]), None
    u = choice.coordinates[0]
    if isinstance(dist, Counting):
        u.possible = _counts_up_to(dist.support.high)
    choice.check = parameter_check(dist)
    if not direct:
        density = _call(dist, _strict_density if guard is None else _lenient_density, u)
        if usable is not True:
            density = where(usable, density, _call(_stand_in(dist), _strict_density, u))
        choice.density = density if log_stretch is None else density + log_stretch
        if init is not None and dist.score(init) == -inf:
            raise GiveUp("init is impossible")
        choice.init = None if init is None else _known([dist.coordinate_of(init)])
    return choice, u if direct and dist.continuous else dist.value_at(u)


def join(choice: Choice, dist: Scalar, guard: Guard, test: Truth, mode: str) -> Value:
    """Make `choice` a draw from `dist` where `test` holds, and give its value there."""
    held, direct = choice.held[0], mode == "draws"
    # A node of its own, because the values that it can take differ from one branch to the next.
    u = Node(ADD, (held, 0.0))
    if isinstance(dist, Counting):
        u.possible = _counts_up_to(dist.support.high)
        held.possible = held.possible and u.possible and max(held.possible, u.possible, key=len)
    if not _same_parameters(dist, choice.dist):
        # Where `dist` is not usable, the choice's earlier distribution stands in.
        test = test if direct else test & _usable(dist, guard)
        draw = _call(dist, _draw if direct else _draw_coordinate, random=True)
        held.args = (where(test, draw, held.args[0]),)
        if not direct:
            choice.density = where(test, _call(dist, _lenient_density, held), choice.density)
    return u if direct and dist.continuous else dist.value_at(u)


def _same_parameters(a: Scalar, b: Scalar) -> bool:
    pairs = zip(a.contents(), b.contents(), strict=False)
    return a is b or (a.numeric and all(x == y for x, y in pairs))


def parameter_check(dist: Scalar) -> Real | None:
    is_random = dist.numeric and any(isinstance(part, Formula) for part in dist.contents())
    return _call(dist, _check) if is_random else None


def truncated(count: Node, dist: Scalar) -> tuple[Node, float]:
    """An unbounded count, capped where it is most unlikely to go, and the cap."""
    cap = float(MOST_COUNTED)
    if all(type(part) is float for part in dist.contents()) and dist.numeric:
        likely = [k for k in range(MOST_COUNTED) if dist.score(float(k)) > UNLIKELY]
        cap = max(likely, default=0) + 1.0
    capped = Node(ADD, (where(count < cap, count, cap), 0.0))
    capped.possible = _counts(int(cap))
    return capped, cap


def _usable(dist: Scalar, guard: Guard | None) -> Truth:
    """Whether a choice that `_tamed` cannot mend has a proper density. If not, it needs a stand-in.

    Otherwise its term would rule out executions that never make the choice, or hide their error.
    """
    if guard is not None and not dist.proper:
        raise GiveUp("it has a flat prior in a random branch")
    if isinstance(evidence := getattr(dist, "log_evidence", None), Formula):
        return evidence > -inf
    return guard is None or dist.numeric or validity(dist)


def validity(dist: Distribution) -> Truth:
    """`dist.valid()`, once for the many distributions that may share one vector of weights."""
    tracer: Any = current().tracer
    key = type(dist), *map(id, contents := dist.contents())
    if key not in tracer.validities:
        tracer.validities[key] = contents, dist.valid()
    return tracer.validities[key][1]


def _stand_in(dist: Scalar) -> Scalar:
    if dist.continuous:
        return Gaussian(0.0, 1.0)
    high = max(possible_values(dist.support.high) or [inf])
    return RandomInteger(max(high, 0.0) + 1.0) if high < inf else Poisson(1.0)


def drifting_choice(
    at: Address,
    dist: Distribution,
    guard: Guard | None,
    kernel: Callable[[Value], Distribution],
    init: Value,
) -> tuple[Choice, Value]:
    first = symbolic_draw(dist)
    choice = Choice(at, dist, guard, _entries(first))
    if isinstance(first, Tensor):
        value: Value = Tensor(list(choice.held), first.shape)
    else:
        value = choice.held[0] > 0.5 if is_truth(first) else choice.held[0]
    choice.density = dist.score(value)
    forth = kernel(value)
    proposal = symbolic_draw(forth)
    if len(_entries(proposal)) != len(choice.held) or is_truth(proposal) != is_truth(first):
        raise GiveUp("a drift kernel proposes values of another kind")
    back = kernel(proposal)
    ratio = back.score(value) - forth.score(proposal)
    choice.proposal = _entries(proposal), where(forth.valid() & back.valid(), ratio, nan)
    choice.init = None if init is None else _known(_entries(init))
    if choice.init is not None and len(choice.init) != len(choice.held):
        raise GiveUp("init has the wrong size")
    return choice, value


def symbolic_draw(dist: Distribution) -> Value:
    if isinstance(dist, Compound):
        return dist.assemble(symbolic_draw)
    assert isinstance(dist, Scalar)
    if dist.proper and dist.continuous:
        return _call(dist, _draw, random=True)
    u = _call(dist, _draw_coordinate, random=True)
    if isinstance(dist, Counting) and isinstance(u, Node):
        u.possible = _counts_up_to(dist.support.high)
    return dist.value_at(u)


def _entries(value: Value) -> list[Real]:
    entries = value.entries if isinstance(value, Tensor) else [value]
    if not all(isinstance(x, float | bool | Formula) for x in entries):
        raise GiveUp("a choice with a drift kernel is not a number or tensor")
    return entries


def _known(numbers: list[Real]) -> list[float]:
    if any(isinstance(x, Formula) for x in numbers):
        raise GiveUp("init depends on another choice")
    return [float(x) for x in numbers]


def _counts_up_to(high: Real) -> tuple[float, ...] | None:
    highs = possible_values(high)
    return _counts(int(max(highs))) if highs and 0 <= max(highs) < MOST_LISTED else None


@cache
def _counts(high: int) -> tuple[float, ...]:
    return tuple(map(float, range(high + 1)))


def _call(dist: Any, function: Callable[..., Real], *args: Real, random: bool = False) -> Real:
    """function(dist, *args), as a single node if the parameters are all numbers."""
    if dist.numeric:
        return Node(_fused(dist.__class__, function, random), (*dist.contents(), *args))
    return function(dist, RNG) if random else function(dist, *args)


@cache
def _fused(cls: type[Scalar], function: Callable[..., Real], random: bool) -> Op:
    """A random one gets the generator as its last argument."""

    def expand(*args: Real) -> Real:
        return function(cls.unchecked(*args), *args[len(cls.parameters) :])

    return Op(f"{cls.__name__}{function.__name__}", expand, compound=True, random=random)


def _tamed(dist: Any) -> Scalar:
    """The distribution, or one with harmless parameters if its own are out of range."""
    if not dist.numeric:
        return dist
    valid = dist.valid()
    # The least count adds no outcome to those that the choice could have had.
    harmless = [
        rule.low if rule.whole else i + 1.0 if i + 1 < rule.high else 0.5
        for i, rule in enumerate(dist.parameters.values())
    ]
    return dist.unchecked(*map(lambda a, b: where(valid, a, b), dist.contents(), harmless))


def _draw(dist: Scalar, rng: Primitives) -> Real:
    return _tamed(dist).draw(rng) if dist.continuous else _draw_coordinate(dist, rng)


def _draw_coordinate(dist: Scalar, rng: Primitives) -> Real:
    return _tamed(dist).draw_coordinate(rng)


def _check(dist: Scalar) -> Real:
    return where(dist.valid(), 0.0, nan)


def _strict_density(dist: Scalar, u: Real) -> Real:
    density = dist.coordinate_density(u)
    return where(dist.valid(), density, nan) if dist.numeric else density


def _lenient_density(dist: Scalar, u: Real) -> Real:
    """A choice in a branch not taken stays in the chain, and needs a proper density there."""
    return _tamed(dist).coordinate_density(u)
