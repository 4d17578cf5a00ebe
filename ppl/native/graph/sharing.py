"""Lets alternative branches share a choice that they make at the same address.

In `repeat(k, f)` with a random k, the first call of f is then one choice whatever k is, as it is on
the interpreter. With a copy for each k, a chain could hardly ever change k.
"""

from __future__ import annotations

from typing import Any

from ppl.distributions.base import Scalar
from ppl.maths.symbolic import Truth
from ppl.native.graph.branching import Guard
from ppl.native.graph.choices import Choice
from ppl.runtime.places import Places

# For each split that a guard lies inside, the guard of the way taken.
Ways = dict[int, Guard]


class Alternatives:
    def __init__(self) -> None:
        self._places = Places()
        self._made: dict[object, tuple[Choice, Ways]] = {}

    def twin(self, at: Any, dist: Scalar, guard: Guard) -> Choice | None:
        """A choice that was made here only in branches which cannot happen along with this one."""
        found = self._made.get(key := (self._places.of(at), type(dist)))
        # Branches are traced depth first, so excluding the latest excludes those that it did.
        if found is None or not are_exclusive(ways := ways_to(guard), found[1]):
            return None
        self._made[key] = found[0], ways
        return found[0]

    def offer(self, choice: Choice, guard: Guard) -> None:
        self._made[self._places.of(choice.at), type(choice.dist)] = choice, ways_to(guard)


def ways_to(guard: Guard | None) -> Ways:
    """The way taken at each branch above a guard, as far up as any entry of `mem`."""
    ways: Ways = {}
    while guard is not None and guard.split is not None:
        ways[guard.split], guard = guard, guard.callers[0]
    return ways


def are_exclusive(a: Ways, b: Ways) -> bool:
    return any(b.get(split, way) is not way for split, way in a.items())


def taken(guard: Guard) -> Truth:
    """Whether a branch is the one taken, given that its entry of `mem`, if any, exists."""
    test: Truth = True
    for way in ways_to(guard).values():
        test = test & way.test
    return test
