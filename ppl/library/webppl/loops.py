"""Calling a function for each item. The function may make choices."""

from __future__ import annotations

from ppl.errors import Error
from ppl.library.registry import by_cases, control
from ppl.maths.symbolic import Opaque, Undecided
from ppl.runtime import calls
from ppl.runtime.calls import Capture, Step, each, positions
from ppl.runtime.run import current
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Function, Value, mismatch, require_count, require_function
from ppl.source import Address


def _items(value: Value, who: str) -> list[Value]:
    if type(value) is list:
        return value
    if type(value) is str:
        return list(value)
    if isinstance(value, Tensor):
        return value.entries
    hint = f"the function comes first: {who}(fn, array)" if callable(value) else None
    raise mismatch(who, "an array", value, hint)


@control("map")
def map_(at: Address, fn: Value = None, items: Value = None, *_: Value) -> Value:
    """The array of `fn(item)` for each item."""
    if type(items) is list and callable(fn):
        return each(at, fn, len(items), (items,))
    try:
        xs = _items(items, "map")
    except Undecided as undecided:
        return by_cases(at, map_, [fn, items], undecided.value)
    return each(at, require_function(fn, "map"), len(xs), (xs,))


@control("map2")
def map2(at: Address, fn: Value = None, xs: Value = None, ys: Value = None, *_: Value) -> Value:
    """The array of `fn(xs[i], ys[i])` for each position in `xs`."""
    try:
        first, second = _items(xs, "map2"), _items(ys, "map2")
    except Undecided as undecided:
        return by_cases(at, map2, [fn, xs, ys], undecided.value)
    if len(second) < len(first):
        second = second + [None] * (len(first) - len(second))
    return each(at, require_function(fn, "map2"), len(first), (first, second))


@control("mapIndexed")
def map_indexed(at: Address, fn: Value = None, items: Value = None, *_: Value) -> Value:
    """The array of `fn(i, item)` for each item and its position."""
    try:
        xs = _items(items, "mapIndexed")
    except Undecided as undecided:
        return by_cases(at, map_indexed, [fn, items], undecided.value)
    return each(at, require_function(fn, "mapIndexed"), len(xs), (positions(len(xs)), xs))


@control("mapN")
def map_n(at: Address, fn: Value = None, n: Value = None, *_: Value) -> Value:
    """The array of `fn(0)`, ..., `fn(n - 1)`."""
    try:
        count = require_count(n, "mapN")
    except Undecided as undecided:
        return by_cases(at, map_n, [fn, n], undecided.value)
    return each(at, require_function(fn, "mapN"), count, (positions(count),))


@control("repeat")
def repeat(at: Address, n: Value = None, fn: Value = None, *_: Value) -> Value:
    """The array of the results of calling `fn` `n` times."""
    try:
        count = require_count(n, "repeat")
    except Undecided as undecided:
        return by_cases(at, repeat, [n, fn], undecided.value)
    return each(at, require_function(fn, "repeat"), count, ())


@control("mapData")
def map_data(at: Address, options: Value = None, fn: Value = None, *_: Value) -> Value:
    """The array of `fn(item, i)` for each item of `options.data`, taken as independent.

    `options.batchSize` lets optimisation work on part of the data at each step.
    """
    if not isinstance(options, dict) or options.get("data") is None:
        hint = current().explain_miss() or "write mapData({data: rows}, function(row) { ... })"
        raise Error("mapData needs an object with a data array", hint=hint)
    try:
        data, batch = _items(options["data"], "mapData"), options.get("batchSize")
    except Undecided as undecided:
        return by_cases(at, map_data, [options, fn], undecided.value)
    function = require_function(fn, "mapData")
    size = None if batch is None else require_count(batch, "batchSize")
    own_way = current().handler.map_data(at, data, size, function)
    if own_way is not NotImplemented:
        return own_way
    return each(at, function, len(data), (data, positions(len(data))))


@control("apply")
def apply(at: Address, fn: Value = None, args: Value = None, *_: Value) -> Value:
    """Calls `fn` with the items of `args` as its arguments, or with `args` if it is no array."""
    if isinstance(args, Opaque):
        return by_cases(at, apply, [fn, args], args)
    arguments = args if type(args) is list else [] if args is None else [args]
    return calls.apply(at, require_function(fn, "apply"), arguments)


@control("$fold")
def fold(at: Address, fn: Function, total: Value, n: Value, start: int = 0) -> Value:
    """Threads `total` through `fn(total, i)` for each i below n."""
    try:
        count = require_count(n, "reduce")
    except Undecided as undecided:
        return by_cases(at, fold, [fn, total, n], undecided.value)
    try:
        for i in range(start, count):
            total = fn((at, i), total, float(i))
    except Capture as capture:
        capture.frames.append((_REST_OF_FOLD, at, (fn, n, i + 1)))
        raise
    return total


_REST_OF_FOLD = Step(lambda at, total, fn, n, start: fold(at, fn, total, n, start))
