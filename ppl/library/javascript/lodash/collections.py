"""lodash's functions on collections: arrays, strings and objects."""

from __future__ import annotations

from ppl.library.arguments import flattened
from ppl.library.callbacks import failing, passing
from ppl.library.javascript import arrays, strings
from ppl.library.javascript.lodash.arrays import flatten_deep
from ppl.library.javascript.lodash.iteratees import for_entries, for_values, values_of
from ppl.library.javascript.ordering import sorted_by
from ppl.library.registry import builtin
from ppl.runtime.calls import apply
from ppl.runtime.run import current
from ppl.runtime.values import Function, Host, Value, to_string
from ppl.source import Address

Items = list[Value]


@builtin("_.toArray")
def to_array(collection: Value) -> Items:
    """A new array of the items of an array or string, or of the values of an object."""
    return list(values_of(collection))


@builtin("_.size")
def size(collection: Value) -> float:
    """The number of items or fields."""
    return float(len(collection if isinstance(collection, dict) else values_of(collection)))


@builtin("_.includes")
def includes(collection: Value, item: Value, start: Value) -> bool:
    """Whether `item` is among the items or values or, for a string, occurs in it."""
    if type(collection) is str:
        return strings.includes(collection, item, start)
    return arrays.includes(values_of(collection), item, start)


@for_entries("_.map")
def map_(items: Items, results: Items) -> Items:
    """The array of `fn(item, key)` for each item."""
    return results


@for_values("$_.apply")
def apply_to_each(items: Items, results: Items) -> Items:
    return results


@for_entries("_.flatMap")
def flat_map(items: Items, results: Items) -> Items:
    """Like `_.map`, followed by `_.flatten`."""
    return flattened(results)


@for_entries("_.flatMapDeep")
def flat_map_deep(items: Items, results: Items) -> Items:
    """Like `_.map`, followed by `_.flattenDeep`."""
    return flatten_deep(results)


@for_entries("_.filter")
def filter_(items: Items, tests: Items) -> Items:
    """The items for which `fn(item, key)` holds."""
    return passing(items, tests)


@for_entries("_.reject")
def reject(items: Items, tests: Items) -> Items:
    """The items for which `fn(item, key)` does not hold."""
    return failing(items, tests)


@for_values("_.partition")
def partition(items: Items, tests: Items) -> Items:
    """Two arrays: the items for which `fn(item)` holds, and the others."""
    return [passing(items, tests), failing(items, tests)]


@for_values("_.groupBy")
def group_by(items: Items, keys: Items) -> dict[str, Items]:
    """An object from each result of `fn(item)` to the array of the items that gave it."""
    groups: dict[str, Items] = {}
    for item, key in zip(items, keys, strict=True):
        groups.setdefault(key if type(key) is str else to_string(key), []).append(item)
    return groups


@for_values("_.countBy")
def count_by(items: Items, keys: Items) -> dict[str, float]:
    """An object from each result of `fn(item)` to the number of items that gave it."""
    counts: dict[str, float] = {}
    for key in keys:
        name = key if type(key) is str else to_string(key)
        counts[name] = counts.get(name, 0.0) + 1.0
    return counts


@for_values("_.keyBy")
def key_by(items: Items, keys: Items) -> dict[str, Value]:
    """An object from each result of `fn(item)` to the last item that gave it."""
    return dict(zip(map(to_string, keys), items, strict=True))


@builtin("$_.order")
def order(items: Items, columns: list[Items], directions: Items) -> Items:
    if len(columns) == 1:
        return sorted_by(items, columns[0], directions[:1] == ["desc"])
    places = list(range(len(items)))
    for n, keys in reversed(list(enumerate(columns))):
        descending = directions[n : n + 1] == ["desc"]
        places = sorted_by(places, [keys[i] for i in places], descending)
    return [items[i] for i in places]


class Chain(Host):
    kind = "Chain"

    def __init__(self, value: Value) -> None:
        self.value = value

    def field(self, name: str) -> Function | None:
        if name == "value":
            return lambda at, *_: self.value
        library = current().library
        if (function := library.value(f"_.{name}")) is None:
            return None

        def step(at: Address, *args: Value) -> Value:
            return apply(at, library.value("$_.step"), (function, [self.value, *args]))

        return step

    def contents(self) -> Items:
        return [self.value]

    def describe(self) -> str:
        return "a lodash chain"

    def __str__(self) -> str:
        return "[a lodash chain; .value() gives its result]"


@builtin("_.chain")
def chain(value: Value) -> Chain:
    """Wraps a value, so that lodash's functions are its methods, until `.value()` unwraps it."""
    return Chain(value)
