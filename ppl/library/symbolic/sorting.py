"""Sorting symbolic numbers without branching."""

from __future__ import annotations

import operator
from collections.abc import Callable

from ppl.library.arguments import is_real, known, typed
from ppl.library.javascript import ordering
from ppl.maths import Real, Truth
from ppl.maths import functions as maths
from ppl.runtime.calls import positions
from ppl.runtime.members import index
from ppl.runtime.run import builtin_named, current
from ppl.runtime.values import Value

# Sorting n numbers this way takes about n² comparisons, so it is only for short arrays.
LONGEST_NETWORK, MOST_RANKED = 32, 16


def sort_quickly(items: list[Value], keys: Value, before: Value) -> list[Value] | None:
    descending = typed(before) is builtin_named("gt")
    if not (descending or before is None or before is builtin_named("lt")):
        return None
    if keys is None and len(items) <= LONGEST_NETWORK and _are_random_numbers(items):
        return _sorting_network(items, operator.gt if descending else operator.lt)
    tied_keys = ordering.tie_order(items if keys is None else keys)
    return sorted_by(ordering.tie_order(items), tied_keys, descending)


def sorted_by(items: list[Value], keys: list[Value], descending: bool) -> list[Value]:
    tracer = current().tracer
    if tracer is None or len(keys) > MOST_RANKED or not _are_random_numbers(keys):
        return ordering.sorted_by(items, known(keys), descending)
    for key in keys:
        tracer.fail_if(maths.is_nan(key))
    return _by_rank(list(items), keys, operator.gt if descending else operator.lt)


def _are_random_numbers(items: list[Value]) -> bool:
    others = [x for x in items if type(x) is not float]
    return bool(others) and all(map(is_real, others))


def _by_rank(items: list[Value], keys: list[Real], before: Callable[..., Truth]) -> list[Value]:
    """Count the keys that come before each item, and select the items by those ranks."""
    ranks: list[Real] = [0.0] * len(keys)
    for j, key in enumerate(keys):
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


def _sorting_network(numbers: list[Real], before: Callable[[Real, Real], Truth]) -> list[Real]:
    row = list(numbers)
    for end in range(1, len(row)):
        for i in range(end, 0, -1):
            a, b = row[i - 1], row[i]
            swap = before(b, a)
            row[i - 1], row[i] = maths.where(swap, b, a), maths.where(swap, a, b)
    return row
