"""Reading the arguments of built-ins that take symbolic values as they are."""

from __future__ import annotations

from ppl.maths.symbolic import Opaque, Real, Undecided
from ppl.runtime.keys import find_symbolic
from ppl.runtime.run import current
from ppl.runtime.values import NULL, Value, check_depth, check_length, to_integer, to_number


def settled(value: Value) -> Value:
    """A value whose type is known, although it may be a random number or hold random parts."""
    if isinstance(value, Opaque):
        raise Undecided(value)
    return value


def known(value: Value) -> Value:
    """A value with nothing random in it."""
    if current().symbolic and (found := find_symbolic((value,))) is not None:
        raise Undecided(found)
    return value


def changing(container: Value) -> Value:
    """An array or object that is about to be changed in place."""
    current().will_change(container)
    return container


def is_nil(value: Value) -> bool:
    return settled(value) is None or value is NULL


def numbers_in(items: Value) -> list[Real]:
    return [x if type(x) is float else to_number(x) for x in items]


def position(value: Value, length: int, default: int = 0) -> int:
    """A position from 0 to `length`. A negative one counts from the end."""
    place = to_integer(value, default)
    return max(place + length, 0) if place < 0 else min(place, length)


def flattened(items: Value, levels: int = 1, depth: int = 0) -> list[Value]:
    """The items, with each array among them replaced by its own items, `levels` deep."""
    check_depth(depth)
    flat: list[Value] = []
    for item in items:
        if type(item) is list and levels > 0:
            flat += item if levels == 1 else flattened(item, levels - 1, depth + 1)
            check_length(len(flat))
        else:
            flat.append(item if type(item) is float else settled(item))
    return flat
