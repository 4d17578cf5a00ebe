"""lodash's arrays as sets. Arrays and objects among the items are compared by identity."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from ppl.library.arguments import changing, flattened, known
from ppl.library.javascript.lodash.iteratees import for_values, listed
from ppl.library.registry import builtin
from ppl.runtime.keys import key_of
from ppl.runtime.run import current
from ppl.runtime.values import NULL, Value

Items = list[Value]


def _identities(items: Sequence[Value]) -> list[Hashable]:
    return [item if type(item) is str else _identity(item) for item in items]


def _identity(item: Value) -> Hashable:
    if isinstance(item, float | bool) or item is None or item is NULL:
        return key_of(item)
    current().dependencies.compares_identity = True
    return "object", id(item)


def _arrays(arguments: Sequence[Value]) -> list[Items]:
    return [argument for argument in arguments if type(argument) is list]


@for_values("_.uniqBy")
def unique_by(items: Items, keys: Items) -> Items:
    """The first item for each result of `fn(item)`."""
    firsts: dict[Hashable, Value] = {}
    for item, key in zip(items, _identities(known(keys)), strict=True):
        firsts.setdefault(key, item)
    return list(firsts.values())


@builtin("_.uniq", "_.sortedUniq")
def unique(items: Value) -> Items:
    """The items without repeats. For arrays and objects, use `_.uniqWith` and `_.isEqual`."""
    if type(items) is list and {str}.issuperset(map(type, items)):
        return list(dict.fromkeys(items))
    return unique_by(listed(items), listed(items))


@builtin("$_.uniqueData")
def unique_data(items: Items) -> Items:
    firsts = {key_of(item): i for i, item in reversed(list(enumerate(items)))}
    return [items[i] for i in sorted(firsts.values())]


@builtin("_.union")
def union(*arrays: Value) -> Items:
    """The items that are in any of the arrays, without repeats."""
    return unique(flattened(_arrays(arrays)))


@builtin("_.intersection")
def intersection(items: Value, *others: Value) -> Items:
    """The items that are in all of the arrays, without repeats."""
    common = unique(items)
    for other in others:
        common = among(common, common, listed(other), True)
    return common


@builtin("$_.among")
def among(items: Items, keys: Items, others: Items, present: bool) -> Items:
    """The items whose keys are among the others, or those whose keys are not."""
    pool = set(_identities(others))
    return [x for x, key in zip(items, _identities(keys), strict=True) if (key in pool) is present]


@builtin("_.difference")
def difference(items: Value, *others: Value) -> Items:
    """The items of the first array that are in none of the others."""
    return among(listed(items), listed(items), flattened(_arrays(others)), False)


@builtin("_.without")
def without(items: Value, *unwanted: Value) -> Items:
    """The items that are not among the other arguments."""
    return difference(items, list(unwanted))


@builtin("_.xor")
def xor(*arrays: Value) -> Items:
    """The items that are in exactly one of the arrays."""
    items = flattened([unique(array) for array in _arrays(arrays)])
    counts = dict.fromkeys(keys := _identities(items), 0)
    for key in keys:
        counts[key] += 1
    return [item for item, key in zip(items, keys, strict=True) if counts[key] == 1]


@builtin("_.pull")
def pull(items: Value, *unwanted: Value) -> Value:
    """Removes the other arguments from the array, in place, and gives it."""
    return pull_all(items, list(unwanted))


@builtin("_.pullAll")
def pull_all(items: Value, unwanted: Value) -> Value:
    """Removes the items of `unwanted` from the array, in place, and gives it."""
    changing(listed(items))[:] = difference(items, unwanted)
    return items
