"""WebPPL's functions on arrays and objects."""

from __future__ import annotations

import operator
from functools import reduce
from math import inf, prod

from ppl.library.arguments import either, flattened, is_random, numbers_in, typed
from ppl.library.callbacks import Visit, failing, passing, visiting
from ppl.library.registry import builtin
from ppl.maths import Real, Truth
from ppl.maths import functions as maths
from ppl.runtime import operators
from ppl.runtime.members import index, spread_object
from ppl.runtime.values import (
    Function,
    Host,
    Value,
    keys_of,
    mismatch,
    require_array,
    require_function,
    to_number,
    to_string,
)

_PLAIN_NUMBERS = frozenset([float, bool])


def _sequence(value: Value, who: str) -> list[Value] | str:
    """An array or a string, as it is."""
    return value if type(value) is str else require_array(value, who)


def _item(name: str, place: int, doc: str) -> None:
    def pick(items: Value) -> Value:
        if isinstance(items, dict | float | bool):
            return index(items, float(place)) if place >= 0 else None
        sequence = _sequence(items, name)
        return sequence[place] if -len(sequence) <= place < len(sequence) else None

    builtin(name, doc=doc)(pick)


def _part(name: str, part: slice, doc: str) -> None:
    builtin(name, doc=doc)(lambda items: _sequence(items, name)[part])


_item("first", 0, "The first item.")
_item("second", 1, "The second item.")
_item("third", 2, "The third item.")
_item("fourth", 3, "The fourth item.")
_item("last", -1, "The last item.")
_item("secondLast", -2, "The item before the last.")
_part("rest", slice(1, None), "All the items but the first.")
_part("most", slice(-1), "All the items but the last.")
_part("everyOther", slice(None, None, 2), "The first item, the third, and so on.")


@builtin("cons")
def cons(item: Value, items: Value) -> list[Value]:
    """An array of `item` followed by the items."""
    return flattened([[item], items])


@builtin("snoc")
def snoc(items: Value, item: Value) -> Value:
    """An array of the items followed by `item`."""
    return append(_sequence(items, "snoc"), [item])


@builtin("append")
def append(items: Value, more: Value) -> Value:
    """Two arrays, or two strings, joined."""
    if type(_sequence(items, "append")) is str:
        return operators.add(items, to_string(more))
    return flattened([items, more])


@builtin("zip")
def zip_(xs: Value, ys: Value) -> list[list[Value]]:
    """The array of `[xs[i], ys[i]]` for each position in `xs`."""
    others = require_array(ys, "zip")
    pairs = enumerate(require_array(xs, "zip"))
    return [[x, others[i] if i < len(others) else None] for i, x in pairs]


@builtin("remove")
def remove(item: Value, items: Value) -> list[Value]:
    """The items that are not `==` to `item`."""
    return [x for x in require_array(items, "remove") if not operators.loose_equal(item, x)]


@builtin("sum")
def sum_(items: Value) -> Value:
    """The sum of the items. `true` counts as 1."""
    terms = require_array(items, "sum")[::-1]
    if _PLAIN_NUMBERS.issuperset(map(type, terms)):
        return reduce(operator.add, terms, 0.0)
    return reduce(lambda total, term: operators.add(term, total), terms, 0.0)


@builtin("product", "numeric.product")
def product(items: Value) -> Real:
    """The product of the items."""
    return prod(reversed(numbers_in(require_array(items, "product"))), start=1.0)


@builtin("listMean")
def list_mean(items: Value) -> Real:
    """The mean of the items."""
    numbers = numbers_in(require_array(items, "listMean"))
    return maths.divide(sum_(numbers), float(len(numbers)))


@builtin("listVar")
def list_variance(items: Value, mean: Value) -> Real:
    """The mean squared distance of the items from `mean`, which is their own if left out."""
    numbers = numbers_in(require_array(items, "listVar"))
    centre = list_mean(numbers) if mean is None else to_number(mean)
    return list_mean([(x - centre) * (x - centre) for x in numbers])


@builtin("listStdev")
def list_deviation(items: Value, mean: Value) -> Real:
    """The square root of `listVar`."""
    return maths.sqrt(list_variance(require_array(items, "listStdev"), mean))


@builtin("normalize")
def normalize(items: Value) -> list[Real]:
    """The items, each divided by their sum."""
    numbers = numbers_in(require_array(items, "normalize"))
    total = sum_(numbers)
    if type(total) is float and total:
        return [x / total for x in numbers]
    return [maths.divide(x, total) for x in numbers]


@builtin("extend")
def extend(*objects: Value) -> Value:
    """A new object with the fields of all the objects. A later field replaces an earlier one."""
    return spread_object(*objects)


@builtin("$array")
def checked_array(value: Value, who: str) -> list[Value]:
    if callable(value):
        raise mismatch(who, "an array", value, "check the order of the arguments")
    return require_array(value, who)


@builtin("$function")
def checked_function(value: Value, who: str) -> Function:
    return require_function(value, who)


def _on_items(fn: Value, items: Value, who: str) -> Visit:
    array = items if type(items) is list else checked_array(items, who)
    return array, fn if callable(fn) else require_function(fn, who), (array,)


def _on_fields(fn: Value, record: Value, who: str) -> Visit:
    if type(record) is not dict and (
        callable(record) or isinstance(record, Host) or is_random(record)
    ):
        raise mismatch(who, "an object", record)
    fields = spread_object(record)
    keys = keys_of(fields)
    return keys, require_function(fn, who), (keys, [fields[key] for key in keys])


_for_items = visiting("fn, items", _on_items)


@_for_items("filter")
def filter_(items: list[Value], tests: list[Value]) -> Value:
    """The items for which `fn(item)` holds."""
    return passing(items, tests)


@_for_items("span")
def span(items: list[Value], tests: list[Value]) -> list[Value]:
    """Two arrays: the items for which `fn(item)` holds, and the others."""
    return [passing(items, tests), failing(items, tests)]


@_for_items("maxWith")
def max_with(items: list[Value], scores: list[Value]) -> list[Value]:
    """`[item, fn(item)]` for the first item with the largest `fn(item)`."""
    return best(items, scores, operators.greater, -inf)


@_for_items("minWith")
def min_with(items: list[Value], scores: list[Value]) -> list[Value]:
    """`[item, fn(item)]` for the first item with the smallest `fn(item)`."""
    return best(items, scores, operators.less, inf)


def best(
    items: list[Value], scores: list[Value], beats: operators.Binary, worst: float
) -> list[Value]:
    """The first item whose score no other beats, with that score."""
    scored = zip(items, scores, strict=False)
    pairs = [[x, score] for x, score in scored if score == score and score is not None]
    if set(map(type, scores)) == {float} and pairs:
        return max(pairs, key=lambda pair: -pair[1] if worst > 0 else pair[1])
    leader = pairs[0] if pairs else [worst, worst]
    for pair in pairs[1:]:
        wins = beats(pair[1], leader[1])
        leader = [either(wins, new, old) for new, old in zip(pair, leader, strict=True)]
    return leader


@visiting("fn, object", _on_fields)("mapObject")
def map_object(keys: list[str], values: list[Value]) -> dict[str, Value]:
    """An object with the same keys, and `fn(key, value)` for each value."""
    return dict(zip(keys, values, strict=True))


@builtin("idF")
def identity(x: Value) -> Value:
    """Its argument."""
    return x


builtin("trueF", doc="Always `true`.")(lambda: True)
builtin("falseF", doc="Always `false`.")(lambda: False)


@builtin("isEven")
def is_even(n: Value) -> Truth:
    """Whether `n` is even."""
    return maths.equal(operators.remainder(n, 2.0), 0.0)


@builtin("isOdd")
def is_odd(n: Value) -> Truth:
    """Whether `n` is not even."""
    return operators.negation(is_even(n))


@builtin("lt")
def less(a: Value, b: Value) -> Truth:
    """a < b, for sorting upwards."""
    return operators.less(a, b)


@builtin("gt")
def greater(a: Value, b: Value) -> Truth:
    """a > b, for sorting downwards."""
    return operators.greater(a, b)


@builtin("$unlink")
def unlink(chain: Value) -> list[Value]:
    """The array of a chain of [earlier, item] pairs, which the prelude grows without copying."""
    items = []
    while typed(chain) is not None:
        chain, item = chain
        items.append(item)
    return items[::-1]
