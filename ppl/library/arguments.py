"""Reading the arguments of built-ins.

Like the functions of `ppl.maths`, these take plain and symbolic values alike, so a built-in that is
written with them need not tell the two apart. See `symbolic/table.py`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from ppl.maths import Real, Truth
from ppl.maths.symbolic import Formula, Opaque, Symbolic, Undecided
from ppl.runtime.keys import find_symbolic
from ppl.runtime.operators import negation
from ppl.runtime.run import current
from ppl.runtime.values import NULL, Value, check_depth, check_length, to_integer, to_number

# The types of numbers and booleans.
NUMERIC = float | bool | Formula


def is_real(value: Value) -> bool:
    """Whether the value is a number, and not a boolean."""
    return type(value) is float or (isinstance(value, Formula) and not value.boolean)


def is_random(value: Value) -> bool:
    """Whether the value itself is not known yet, as opposed to some part of it."""
    return isinstance(value, Symbolic)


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


def in_each_case(value: Value, then: Callable[[Value], Value]) -> Value:
    """`then(value)`. For a random value, `then` is called on each value that it could be."""
    return value.split(then) if isinstance(value, Symbolic) else then(value)


def either(test: Truth, yes: Value, no: Value) -> Value:
    """`test ? yes : no`, for values of any type."""
    if isinstance(test, Symbolic):
        return test.split(lambda holds: yes if holds else no)
    return yes if test else no


def is_refuted(claim: Truth) -> bool:
    """Whether a claim is false. The graph checks a random one later, in each execution."""
    if isinstance(claim, Symbolic) and (tracer := current().tracer) is not None:
        tracer.fail_if(negation(claim))
        return False
    return not claim


def computed_now(compute: Callable[[], Value]) -> Value:
    """The result of a computation that is no part of the model, so is never traced."""
    run = current()
    tracer, run.tracer = run.tracer, None
    try:
        return compute()
    finally:
        run.tracer = tracer


def changing(container: Value) -> Value:
    """Announce a change in place to an array or object, so that inference can undo it."""
    current().will_change(container)
    return container


def is_nil(value: Value) -> bool:
    return typed(value) is None or value is NULL


def numbers_in(items: Iterable[Value]) -> list[Real]:
    return [x if type(x) is float else to_number(x) for x in items]


def position(value: Value, length: int, default: int = 0) -> int:
    """A position from 0 to `length`. A negative one counts from the end."""
    place = to_integer(value, default)
    return max(place + length, 0) if place < 0 else min(place, length)


def flattened(items: Iterable[Value], levels: int = 1, depth: int = 0) -> list[Value]:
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
