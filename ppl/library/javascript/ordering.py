"""Sorting: in Python by keys that are already computed, and step by step with a function."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cmp_to_key, lru_cache, partial

from ppl.library.arguments import in_each_case
from ppl.library.registry import builtin, control
from ppl.runtime.calls import Capture, Step
from ppl.runtime.operators import less
from ppl.runtime.run import builtin_named
from ppl.runtime.values import NULL, Function, Value, require_array, to_string, truth
from ppl.source import Address

Items = list[Value]


def sorted_by(items: Sequence[Value], keys: list[Value], descending: bool = False) -> list[Value]:
    """A stable sort by `<`. Going up, null, undefined and NaN come last."""
    # `<` compares arrays by their text, so that is made once for each.
    keys = [to_string(key) if type(key) is list else key for key in keys]
    kinds = set(map(type, keys))
    is_plain = kinds == {str} or (kinds <= {float, bool} and all(key == key for key in keys))
    ranks = keys if is_plain else [_RANK(key) for key in keys]
    order = sorted(range(len(items)), key=lambda i: ranks[i], reverse=descending)
    return [items[i] for i in order]


def _lateness(key: Value) -> int:
    return 1 if key is NULL else 2 if key is None else 3 if key != key else 0


def _compare(a: Value, b: Value) -> int:
    return _lateness(a) - _lateness(b) or less(b, a) - less(a, b)


_RANK = cmp_to_key(_compare)


@builtin("$tieOrder")
def tie_order(items: list[Value]) -> list[Value]:
    """The order in which WebPPL's sort leaves ties: odd positions, then even ones, recursively."""
    return [items[i] for i in _tie_places(len(items))]


@lru_cache(16)
def _tie_places(count: int) -> list[int]:
    order, step = [0] if count else [], 1
    while 2 * step <= count:
        step *= 2
    while step:
        order = [i + step for i in order if i + step < count] + order
        step //= 2
    return order


@builtin("$sortQuickly")
def sort_quickly(items: list[Value], keys: Value, before: Value) -> Items | None:
    """Sorts without calling `before` if that is `lt` or `gt`, and otherwise gives undefined."""
    descending = before is builtin_named("gt")
    if not (descending or before is None or before is builtin_named("lt")):
        return None
    if keys is None and type(items) is list and {str}.issuperset(map(type, items)):
        return sorted(items, reverse=descending)
    return sorted_by(tie_order(items), tie_order(items if keys is None else keys), descending)


@control("$merge", xs=require_array, ys=require_array)
def merge(at: Address, xs: Items, ys: Items, before: Function) -> Value:
    """One sorted array from two. The next of `ys` goes first only if `before(y, x)`."""
    return _merge_on(at, xs, ys, before, [], 0)


def _merge_on(at: Address, xs: Items, ys: Items, before: Function, done: Items, i: int) -> Value:
    j = len(done) - i
    while i < len(xs) and j < len(ys):
        try:
            test = before((at, i + j), ys[j], xs[i])
        except Capture as capture:
            capture.frames.append((_REST_OF_MERGE, at, (xs, ys, before, done, i)))
            raise
        if type(test) is not bool and type(test := truth(test)) is not bool:
            return in_each_case(test, partial(_take, at, state=(xs, ys, before, done, i)))
        done.append(ys[j] if test else xs[i])
        i, j = i + (not test), j + test
    return done + xs[i:] + ys[j:]


def _take(at: Address, test: Value, state: tuple[Value, ...]) -> Value:
    """Carry on from one comparison, with a copy of the results, which other executions share."""
    xs, ys, before, done, i = state
    if truth(test):
        return _merge_on(at, xs, ys, before, [*done, ys[len(done) - i]], i)
    return _merge_on(at, xs, ys, before, [*done, xs[i]], i + 1)


_REST_OF_MERGE = Step(lambda at, test, *state: _take(at, test, state))
