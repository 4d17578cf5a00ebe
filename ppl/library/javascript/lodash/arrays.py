"""lodash's functions on arrays."""

from __future__ import annotations

from bisect import bisect_left

from ppl.library.arguments import changing, flattened, is_nil, typed
from ppl.library.callbacks import passing
from ppl.library.javascript import arrays
from ppl.library.javascript.lodash.iteratees import listed
from ppl.library.javascript.objects import from_entries
from ppl.library.registry import builtin
from ppl.runtime.operators import less
from ppl.runtime.values import MAX_DATA_DEPTH, Value, check_length, to_integer, to_string

Items = list[Value]


def _count(n: Value) -> int:
    return max(to_integer(n, 1), 0)


@builtin("_.head", "_.first")
def head(items: Value) -> Value:
    """The first item."""
    return arrays.at(listed(items), 0.0)


@builtin("_.last")
def last(items: Value) -> Value:
    """The last item."""
    return arrays.at(listed(items), -1.0)


@builtin("_.nth")
def nth(items: Value, n: Value) -> Value:
    """The item at position `n`. A negative one counts from the end."""
    return arrays.at(listed(items), n)


@builtin("_.tail")
def tail(items: Value) -> Items:
    """All the items but the first."""
    return listed(items)[1:]


@builtin("_.initial")
def initial(items: Value) -> Items:
    """All the items but the last."""
    return listed(items)[:-1]


@builtin("_.take")
def take(items: Value, n: Value) -> Items:
    """The first `n` items, or the first one."""
    return listed(items)[: _count(n)]


@builtin("_.takeRight")
def take_right(items: Value, n: Value) -> Items:
    """The last `n` items, or the last one."""
    return listed(items)[-count:] if (count := _count(n)) else []


@builtin("_.drop")
def drop(items: Value, n: Value) -> Items:
    """All the items but the first `n`, or the first one."""
    return listed(items)[_count(n) :]


@builtin("_.dropRight")
def drop_right(items: Value, n: Value) -> Items:
    """All the items but the last `n`, or the last one."""
    return listed(items)[: -_count(n) or None]


@builtin("_.slice")
def slice_(items: Value, start: Value, end: Value) -> Items:
    """The items from `start` up to `end`."""
    return arrays.slice_(listed(items), start, end)


@builtin("_.chunk")
def chunk(items: Value, size: Value) -> Items:
    """The items in arrays of `size`. The last may be shorter."""
    array, step = listed(items), _count(size)
    return [array[i : i + step] for i in range(0, len(array), step)] if step else []


@builtin("_.compact")
def compact(items: Value) -> Items:
    """The items that count as true."""
    return passing(listed(items), listed(items))


@builtin("_.concat")
def concat(*parts: Value) -> Items:
    """One array of the arguments, with the items of each array in its place."""
    return flattened(parts)


@builtin("_.flatten")
def flatten(items: Value) -> Items:
    """The items, with inner arrays replaced by their own items."""
    return flattened(listed(items))


@builtin("_.flattenDepth")
def flatten_depth(items: Value, depth: Value) -> Items:
    """Like `_.flatten`, `depth` levels down."""
    return arrays.flat(listed(items), depth)


@builtin("_.flattenDeep")
def flatten_deep(items: Value) -> Items:
    """Like `_.flatten`, until no inner array is left."""
    return flattened(listed(items), 2 * MAX_DATA_DEPTH)


@builtin("_.zip")
def zip_(*columns: Value) -> Items:
    """An array of the arrays' first items, then one of their second items, and so on."""
    return unzip(list(columns))


@builtin("_.unzip")
def unzip(rows: Value) -> Items:
    """The columns of an array of rows."""
    table = [row for row in listed(rows) if type(typed(row)) is list]
    check_length(len(table) * (width := max(map(len, table), default=0)))
    return [[row[i] if i < len(row) else None for row in table] for i in range(width)]


@builtin("_.zipObject")
def zip_object(keys: Value, values: Value) -> dict[str, Value]:
    """An object from an array of keys and an array of values."""
    row = listed(values)
    return {to_string(key): row[i] if i < len(row) else None for i, key in enumerate(listed(keys))}


@builtin("_.fromPairs")
def from_pairs(pairs: Value) -> dict[str, Value]:
    """An object from an array of `[key, value]` pairs."""
    return from_entries(listed(pairs))


@builtin("_.indexOf")
def index_of(items: Value, item: Value, start: Value) -> float:
    """The first position of `item` from `start`, or -1."""
    return arrays.index_of(listed(items), item, start)


@builtin("_.lastIndexOf")
def last_index_of(items: Value, item: Value, start: Value) -> float:
    """The last position of `item` up to `start`, or -1."""
    return arrays.last_index_of(listed(items), item, start)


@builtin("_.sortedIndex")
def sorted_index(items: Value, item: Value) -> float:
    """The first position at which `item` could go, and keep the items in order."""
    return float(bisect_left(listed(items), True, key=lambda x: not less(x, item)))


@builtin("_.join")
def join(items: Value, separator: Value) -> str:
    """The items as one string, with `separator` or a comma between them."""
    return arrays.join(listed(items), separator)


@builtin("_.reverse")
def reverse(items: Value) -> Value:
    """Reverses the array in place, and gives it."""
    return items if is_nil(items) else arrays.reverse(listed(items))


@builtin("_.fill")
def fill(items: Value, item: Value, start: Value, end: Value) -> Items:
    """Puts `item` at every position from `start` up to `end`, in place, and gives the array."""
    return arrays.fill(listed(items), item, start, end)


@builtin("_.castArray")
def cast_array(*value: Value) -> Items:
    """The value if it is an array, and otherwise an array that holds it."""
    return value[0] if value and type(typed(value[0])) is list else list(value[:1])


@builtin("_.pullAt")
def pull_at(items: Value, *places: Value) -> Items:
    """Removes the items at these positions, in place, and gives them."""
    array, chosen = listed(items), [to_integer(place) for place in flattened(places)]
    removed = [array[i] if 0 <= i < len(array) else None for i in chosen]
    gone = set(chosen)
    changing(array)[:] = [item for i, item in enumerate(array) if i not in gone]
    return removed


@builtin("$_.draw")
def draw(items: Items, picks: Items) -> Items:
    """Fisher and Yates's shuffle, where pick i is among the items from position i on."""
    pool = list(items)
    for i, pick in enumerate(picks):
        j = i + to_integer(pick)
        pool[i], pool[j] = pool[j], pool[i]
    return pool[: len(picks)]
