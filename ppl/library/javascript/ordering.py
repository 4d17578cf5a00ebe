"""Sorting: in Python by keys that are already computed, and step by step with a function."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import cmp_to_key, lru_cache, partial
from typing import Any

from ppl.library.arguments import known, typed
from ppl.library.registry import builtin, by_cases, control
from ppl.maths import functions as maths
from ppl.maths.symbolic import Formula, Real, Symbolic, Truth
from ppl.runtime.calls import Capture, Step, positions
from ppl.runtime.members import index
from ppl.runtime.operators import less
from ppl.runtime.run import builtin_named, current
from ppl.runtime.values import NULL, Function, Value, truth
from ppl.source import Address

# The graph sorts n random numbers with about n² comparisons, so only short arrays go on it.
LONGEST_NETWORK, MOST_RANKED = 32, 16


def sorted_by(items: Sequence[Value], keys: list[Value], descending: bool = False) -> list[Value]:
    """A stable sort by `<`. Going up, null, undefined and NaN come last."""
    if current().tracer and len(keys) <= MOST_RANKED and _are_random_numbers(keys):
        return _by_rank(list(items), keys, operator.gt if descending else operator.lt)
    kinds = set(map(type, known(keys)))
    is_plain = kinds == {str} or (kinds <= {float, bool} and all(key == key for key in keys))
    ranks = keys if is_plain else [_RANK(key) for key in keys]
    order = sorted(range(len(items)), key=lambda i: ranks[i], reverse=descending)
    return [items[i] for i in order]


def _by_rank(items: list[Value], keys: list[Real], before: Callable[..., Truth]) -> list[Value]:
    """Sort without branching: count the keys before each item, and select by that rank."""
    tracer: Any = current().tracer
    ranks: list[Real] = [0.0] * len(keys)
    for j, key in enumerate(keys):
        tracer.fail_if(maths.is_nan(key))
        for i in range(j):
            overtakes = maths.where(before(key, keys[i]), 1.0, 0.0)
            ranks[i], ranks[j] = ranks[i] + overtakes, ranks[j] + (1.0 - overtakes)
    row = []
    for place in positions(len(keys)):
        chosen: Real = 0.0
        for i in range(1, len(keys)):
            chosen = maths.where(maths.equal(ranks[i], place), float(i), chosen)
        row.append(index(items, chosen))
    return row


def _lateness(key: Value) -> int:
    return 1 if key is NULL else 2 if key is None else 3 if key != key else 0


def _compare(a: Value, b: Value) -> int:
    return _lateness(a) - _lateness(b) or less(b, a) - less(a, b)


_RANK = cmp_to_key(_compare)


@builtin("$tieOrder", symbolic=True)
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


@builtin("$sortQuickly", symbolic=True)
def sort_quickly(items: list[Value], keys: Value, before: Value) -> Value:
    """Sorts without calling `before` if that is `lt` or `gt`, and otherwise gives undefined."""
    descending = typed(before) is builtin_named("gt")
    if not (descending or before is None or before is builtin_named("lt")):
        return None
    if keys is None and type(items) is list and {str}.issuperset(map(type, items)):
        return sorted(items, reverse=descending)
    if keys is None and len(items) <= LONGEST_NETWORK and _are_random_numbers(items):
        return _sorting_network(items, operator.gt if descending else operator.lt)
    return sorted_by(tie_order(items), tie_order(items if keys is None else keys), descending)


def _are_random_numbers(items: list[Value]) -> bool:
    others = [x for x in items if type(x) is not float]
    return bool(others) and all(isinstance(x, Formula) and not x.boolean for x in others)


def _sorting_network(numbers: list[Real], before: Callable[[Real, Real], Truth]) -> list[Real]:
    row = list(numbers)
    for end in range(1, len(row)):
        for i in range(end, 0, -1):
            a, b = row[i - 1], row[i]
            swap = before(b, a)
            row[i - 1], row[i] = maths.where(swap, b, a), maths.where(swap, a, b)
    return row


@control("$merge")
def merge(at: Address, xs: Value, ys: Value, before: Function) -> Value:
    """One sorted array from two. The next of `ys` goes first only if `before(y, x)`."""
    for part in (xs, ys):
        if isinstance(part, Symbolic):
            return by_cases(at, merge, [xs, ys, before], part)
    return _merge_on(at, xs, ys, before, [], 0)


def _merge_on(at: Address, xs: Value, ys: Value, before: Function, done: Value, i: int) -> Value:
    j = len(done) - i
    while i < len(xs) and j < len(ys):
        try:
            test = before((at, i + j), ys[j], xs[i])
        except Capture as capture:
            capture.frames.append((_REST_OF_MERGE, at, (xs, ys, before, done, i)))
            raise
        if type(test) is not bool and isinstance(test := truth(test), Symbolic):
            return test.split(partial(_take, at, state=(xs, ys, before, done, i)))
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
