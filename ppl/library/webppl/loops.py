"""Calling a function for each item. The function may make choices."""

from __future__ import annotations

from ppl.errors import Error
from ppl.library.arguments import typed
from ppl.library.registry import checked, control
from ppl.runtime import calls
from ppl.runtime.calls import Capture, Step, each, positions
from ppl.runtime.run import current
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Function, Value, mismatch, require_count, require_function
from ppl.source import Address

Items = list[Value]


def _items(value: Value, who: str) -> Items:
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
    return _checked_map(at, fn, items)


# `map` is called so often that only unusual arguments go through the checks.
_checked_map = checked(map_, "map", {"items": _items, "fn": require_function})


@control("map2", xs=_items, ys=_items, fn=require_function)
def map2(at: Address, fn: Function, xs: Items, ys: Items) -> Items:
    """The array of `fn(xs[i], ys[i])` for each position in `xs`."""
    if len(ys) < len(xs):
        ys = ys + [None] * (len(xs) - len(ys))
    return each(at, fn, len(xs), (xs, ys))


@control("mapIndexed", items=_items, fn=require_function)
def map_indexed(at: Address, fn: Function, items: Items) -> Items:
    """The array of `fn(i, item)` for each item and its position."""
    return each(at, fn, len(items), (positions(len(items)), items))


@control("mapN", n=require_count, fn=require_function)
def map_n(at: Address, fn: Function, n: int) -> Items:
    """The array of `fn(0)`, ..., `fn(n - 1)`."""
    return each(at, fn, n, (positions(n),))


@control("repeat", n=require_count, fn=require_function)
def repeat(at: Address, n: int, fn: Function) -> Items:
    """The array of the results of calling `fn` `n` times."""
    return each(at, fn, n, ())


def _with_data(options: Value, who: str) -> dict[str, Value]:
    if not isinstance(options, dict) or (data := options.get("data")) is None:
        hint = current().explain_miss() or "write mapData({data: rows}, function(row) { ... })"
        raise Error("mapData needs an object with a data array", hint=hint)
    return options if type(data) is list else {**options, "data": _items(data, who)}


@control("mapData", options=_with_data, fn=require_function)
def map_data(at: Address, options: dict[str, Value], fn: Function) -> Value:
    """The array of `fn(item, i)` for each item of `options.data`, taken as independent.

    `options.batchSize` lets optimisation work on part of the data at each step.
    """
    data, batch = options["data"], options.get("batchSize")
    size = None if batch is None else require_count(batch, "batchSize")
    own_way = current().handler.map_data(at, data, size, fn)
    if own_way is not NotImplemented:
        return own_way
    return each(at, fn, len(data), (data, positions(len(data))))


def _arguments(args: Value, who: str) -> Items:
    return args if type(typed(args)) is list else [] if args is None else [args]


@control("apply", args=_arguments, fn=require_function)
def apply(at: Address, fn: Function, args: Items) -> Value:
    """Calls `fn` with the items of `args` as its arguments, or with `args` if it is no array."""
    return calls.apply(at, fn, args)


@control("$fold", n=require_count)
def fold(at: Address, fn: Function, total: Value, n: int, start: int | None) -> Value:
    """Threads `total` through `fn(total, i)` for each i below n."""
    try:
        for i in range(start or 0, n):
            total = fn((at, i), total, float(i))
    except Capture as capture:
        capture.frames.append((_REST_OF_FOLD, at, (fn, n, i + 1)))
        raise
    return total


_REST_OF_FOLD = Step(lambda at, total, fn, n, start: fold(at, fn, total, n, start))
