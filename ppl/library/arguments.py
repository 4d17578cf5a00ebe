"""Reading the arguments of built-ins that take symbolic values as they are.

Where a function here needs to know more than a symbolic value can tell, it raises Undecided. The
built-in is then called again for each value that the argument could have.
"""

from __future__ import annotations

from ppl.maths.symbolic import Opaque, Real, Undecided
from ppl.runtime.keys import find_symbolic
from ppl.runtime.run import current
from ppl.runtime.values import NULL, Value, check_depth, check_length, to_integer, to_number


def typed(value: Value) -> Value:
    """The value, if its type is known. It may still be a random number, or hold random parts."""
    if isinstance(value, Opaque):
        raise Undecided(value)
    return value


def known(value: Value) -> Value:
    """The value, if nothing in it is random."""
    if current().symbolic and (found := find_symbolic((value,))) is not None:
        raise Undecided(found)
    return value


def changing(container: Value) -> Value:
    """Announce a change in place to an array or object, so that inference can undo it."""
    current().will_change(container)
    return container


def is_nil(value: Value) -> bool:
    return typed(value) is None or value is NULL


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
            flat.append(item if type(item) is float else typed(item))
    return flat
