"""The shape of a symbolic value: which numbers vary, and how to rebuild values from them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from ppl.distributions.base import Distribution
from ppl.maths.functions import where
from ppl.maths.symbolic import Symbolic
from ppl.native.graph.deferred import Deferred
from ppl.native.graph.nodes import Node, Union
from ppl.runtime.handlers import GiveUp
from ppl.runtime.keys import find_symbolic
from ppl.runtime.members import index
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Host, Value, check_depth, is_function

# From a table with a row for each of `nodes`, and a column for each draw, to the draws' values.
Builder = Callable[[np.ndarray], list[Value]]


class Layout:
    """Make one while the tracer is active."""

    def __init__(self, value: Value) -> None:
        self.rows: dict[Node, int] = {}
        # Whether some parts are computed by built-ins, and so are in no row.
        self.has_calls = False
        self.value = _simplified(value, 0)
        self.build = self._builder(self.value)

    @property
    def nodes(self) -> list[Node]:
        return list(self.rows)

    def column(self, table: np.ndarray, number: Value) -> np.ndarray:
        if not isinstance(number, Node):
            return np.full(table.shape[1], number)
        column = table[self.rows[number]]
        return column != 0 if number.boolean else column

    def _builder(self, value: Value) -> Builder:
        if isinstance(value, Node):
            self.rows.setdefault(value, len(self.rows))
            return lambda table: self.column(table, value).tolist()
        if isinstance(value, Union):
            return self._alternatives(value)
        if isinstance(value, Deferred):
            value.is_read = self.has_calls = True
            return self._assembled(value.args, lambda args: value.function(*args))
        if isinstance(value, list | dict):
            parts = list(value.values()) if isinstance(value, dict) else value
            if any(isinstance(part, Symbolic | list | dict | Host) for part in parts):
                return self._assembled(parts, partial(_like, value))
        elif find_symbolic([value]) is not None:
            if isinstance(value, Tensor):
                return self._assembled(value.entries, lambda xs: Tensor(list(xs), value.shape))
            if isinstance(value, Distribution) and value.parameters:
                return self._assembled(value.contents(), lambda xs: type(value)(*xs))
            raise GiveUp("it returns a distribution that is itself random")
        return lambda table: [value] * table.shape[1]

    def _assembled(self, parts: list[Value], make: Callable[[tuple[Value, ...]], Value]) -> Builder:
        builders = [self._builder(part) for part in parts]
        return lambda table: [make(row) for row in zip(*[b(table) for b in builders], strict=True)]

    def _alternatives(self, union: Union) -> Builder:
        selector: Value = 0.0
        for place, (test, _) in enumerate(union.cases()):
            selector = where(test, float(place), selector)
        self._builder(selector)
        builders = [self._builder(_simplified(case, 0)) for _, case in union.cases()]

        def build(table: np.ndarray) -> list[Value]:
            chosen = self.column(table, selector).astype(int)
            supplies = [iter(b(table[:, chosen == place])) for place, b in enumerate(builders)]
            return [next(supplies[place]) for place in chosen.tolist()]

        return build


def _like(model: Value, parts: tuple[Value, ...]) -> Value:
    return dict(zip(model, parts, strict=True)) if isinstance(model, dict) else list(parts)


def _simplified(value: Value, depth: int) -> Value:
    """The value, with alternatives of one shape merged part by part, so that they give columns."""
    check_depth(depth)
    if isinstance(value, Union):
        first, *others = [case for _, case in value.cases()]
        if isinstance(first, dict) and all(
            isinstance(x, dict) and [*x] == [*first] for x in others
        ):
            value = {key: index(value, key) for key in first}
        elif type(first) is list and all(type(x) is list and len(x) == len(first) for x in others):
            value = [index(value, float(i)) for i in range(len(first))]
    if is_function(value) and value.__closure__:
        raise GiveUp("it returns a function")
    if not isinstance(value, list | dict):
        return value
    parts = list(value.values()) if isinstance(value, dict) else value
    simpler = tuple([_simplified(part, depth + 1) for part in parts])
    return (
        value if all(a is b for a, b in zip(parts, simpler, strict=True)) else _like(value, simpler)
    )
