"""Puts off a built-in that has no symbolic form, if only the model's result depends on it.

A model may end with `_.uniq(clusters).length` or `x.toFixed(1)`. The graph gives the arguments,
and Python calls the function for each draw.
"""

from __future__ import annotations

from collections.abc import Callable
from math import inf, prod

from ppl.errors import Error
from ppl.maths.symbolic import Opaque, Symbolic
from ppl.native.graph.nodes import Node, Union, possible_values
from ppl.runtime.handlers import GiveUp
from ppl.runtime.keys import find_symbolic
from ppl.runtime.values import Null, Value, check_depth

# With more combinations of arguments than this, a call is put off, since trying each is slow.
MANY_COMBINATIONS = 2_000
_PLAIN = (float, bool, str, Node, Null, type(None))


class Needed(GiveUp):
    """A call that was put off matters to more than the result."""


class Deferred(Opaque):
    __slots__ = ("args", "example", "function", "is_read")

    def __init__(self, function: Callable[..., Value], args: list[Value], example: Value) -> None:
        self.function = function
        self.args = args
        # The result for some arguments that it could have.
        self.example = example
        self.is_read = False

    def split(self, then: Callable[[Value], Value]) -> Value:
        raise Needed

    def weighted_cases(self) -> list[tuple[Value, Value]]:
        return self.split(list)

    def project(self, part: Callable[[Value], Value]) -> Value:
        return Deferred(part, [self], part(self.example))


def defer(function: Callable[..., Value], args: list[Value]) -> Deferred | None:
    """None if the arguments have few enough combinations to try them all."""
    counts: dict[Symbolic, float] = {}
    examples = _example(args, counts, 0)
    combinations = prod(counts.values())
    if find_symbolic(examples) is not None:
        return None
    if combinations <= MANY_COMBINATIONS:
        return None
    try:
        # One trial shows whether the function has effects, which could not be put off.
        return Deferred(function, args, function(*examples))
    except Error:
        return None


def _example(value: Value, counts: dict[Symbolic, float], depth: int) -> Value:
    """One value that this could be. `counts` gets how many each symbolic part has."""
    check_depth(depth)
    if isinstance(value, Deferred):
        counts[value] = inf
        return value.example
    if isinstance(value, Union):
        counts[value] = float(len(value.cases()))
        # An object is preferred as the example, to show whether the function compares objects.
        example = max([case for _, case in value.cases()], key=lambda x: type(x) not in _PLAIN)
        return _example(example, counts, depth + 1)
    if isinstance(value, Node):
        values = possible_values(value)
        counts[value] = float(len(values)) if values else inf
        return values[0] if values else 0.5
    if isinstance(value, dict):
        return {key: _example(part, counts, depth + 1) for key, part in value.items()}
    return [_example(part, counts, depth + 1) for part in value] if type(value) is list else value
