"""JavaScript's Array, and the methods of arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from ppl.library.arguments import changing, flattened, is_nil, is_real, known, position, typed
from ppl.library.callbacks import Visit, as_callback, passing, visiting
from ppl.library.registry import builtin, computed
from ppl.runtime.calls import positions
from ppl.runtime.operators import strict_equal
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import (
    Function,
    Value,
    check_length,
    mismatch,
    require_count,
    require_function,
    to_integer,
    to_string,
)

Items = list[Value]
Sliced = TypeVar("Sliced", Items, str)


@builtin("Array")
def array(*items: Value) -> Items:
    """An array of the arguments. For one number, an array of that many undefined items."""
    if len(items) == 1 and is_real(typed(items[0])):
        return [None] * require_count(items[0], "Array")
    return list(items)


@computed("Array.prototype")
def prototype() -> Items:
    """An empty array, for borrowing a method: `Array.prototype.slice.call(xs)`."""
    return []


@builtin("Array.of")
def of(*items: Value) -> Items:
    """An array of the arguments."""
    return list(items)


@builtin("Array.isArray")
def is_array(value: Value) -> bool:
    """Whether `value` is an array."""
    return type(typed(value)) is list


@builtin("$arrayFrom")
def array_from(source: Value) -> Items:
    if is_nil(source):
        raise mismatch("Array.from", "an array, a string or {length}", source)
    if isinstance(source, list | str | Tensor):
        return list(source.entries if isinstance(source, Tensor) else source)
    if not isinstance(source, dict):
        return []
    length = check_length(to_integer(source.get("length")))
    return [source.get(str(i)) for i in range(length)]


@builtin("Array#concat")
def concat(items: Items, *more: Value) -> Items:
    """A new array of the items, followed by each argument or, for an array, its items."""
    if len(more) == 1 and type(more[0]) is list:
        check_length(len(items) + len(more[0]))
        return items + more[0]
    return flattened((items, *more))


@builtin("Array#slice")
def slice_(items: Sliced, start: Value, end: Value) -> Sliced:
    """The items from `start` up to `end`. A negative position counts from the end."""
    return items[to_integer(start) : None if end is None else to_integer(end)]


@builtin("Array#at")
def at(items: Sequence[Value], place: Value) -> Value:
    """The item at a position. A negative one counts from the end."""
    i = to_integer(place)
    return items[i] if -len(items) <= i < len(items) else None


@builtin("Array#with")
def with_(items: Items, place: Value, item: Value) -> Items:
    """A new array with `item` at one position."""
    if not -len(items) <= (i := to_integer(place)) < len(items):
        raise mismatch("with", f"a position in an array of length {len(items)}", place)
    copy = list(items)
    copy[i] = item
    return copy


@builtin("Array#flat")
def flat(items: Items, depth: Value) -> Items:
    """A new array with inner arrays replaced by their items, `depth` levels down, or one."""
    return flattened(items, to_integer(depth, 1))


@builtin("Array#join")
def join(items: Items, separator: Value) -> str:
    """The items as one string, with `separator` or a comma between them."""
    glue = "," if separator is None else to_string(separator)
    parts = [x if type(x) is str else "" if is_nil(x) else to_string(x) for x in items]
    check_length(sum(map(len, parts)) + len(glue) * len(parts))
    return glue.join(parts)


def _first_match(items: Items, wanted: Value, places: range) -> float:
    for i in places:
        if strict_equal(items[i], wanted):
            return float(i)
    return -1.0


@builtin("Array#indexOf")
def index_of(items: Items, item: Value, start: Value) -> float:
    """The first position from `start` whose item is `===` to `item`, or -1."""
    if type(item) is str and start is None:
        return float(items.index(item)) if item in items else -1.0
    return _first_match(items, item, range(position(start, len(items)), len(items)))


def places_down_from(start: Value, length: int) -> range:
    i = to_integer(start, -1)
    return range(i + length if i < 0 else min(i, length - 1), -1, -1)


@builtin("Array#lastIndexOf")
def last_index_of(items: Items, item: Value, start: Value) -> float:
    """The last position up to `start` whose item is `===` to `item`, or -1."""
    return _first_match(items, item, places_down_from(start, len(items)))


@builtin("Array#includes")
def includes(items: Items, item: Value, start: Value) -> bool:
    """Whether some item is `===` to `item`. NaN matches NaN."""
    searched = items if start is None else items[to_integer(start) :]
    if type(item) is str:
        return item in searched
    wants_nan = item != item
    for x in searched:  # noqa: SIM110
        if x != x if wants_nan else strict_equal(x, item):
            return True
    return False


@builtin("Array#keys")
def keys(items: Items) -> Items:
    """The array of positions."""
    return positions(len(items))


@builtin("Array#values")
def values(items: Items) -> Items:
    """A copy of the array."""
    return list(items)


@builtin("Array#entries")
def entries(items: Items) -> Items:
    """The array of `[position, item]` pairs."""
    return [[float(i), item] for i, item in enumerate(items)]


@builtin("Array#toReversed")
def to_reversed(items: Items) -> Items:
    """A new array of the items, last first."""
    return items[::-1]


@builtin("Array#toSpliced")
def to_spliced(items: Items, *edit: Value) -> Items:
    """A new array, changed as `splice` would change this one."""
    copy = list(items)
    start, stop = _spliced(items, edit)
    copy[start:stop] = edit[2:]
    return copy


def _spliced(items: Items, edit: tuple[Value, ...]) -> tuple[int, int]:
    start = position(edit[0], len(items)) if edit else len(items)
    return start, start + max(to_integer(edit[1]), 0) if len(edit) > 1 else len(items)


@builtin("Array#splice")
def splice(items: Items, *edit: Value) -> Items:
    """`splice(start, count, ...added)` replaces items in place, and gives those that it removed."""
    start, stop = _spliced(items, edit)
    removed = items[start:stop]
    changing(items)[start:stop] = edit[2:]
    return removed


@builtin("Array#push")
def push(items: Items, *added: Value) -> float:
    """Adds items at the end, in place, and gives the new length."""
    check_length(len(items) + len(added))
    changing(items).extend(added)
    return float(len(items))


@builtin("Array#unshift")
def unshift(items: Items, *added: Value) -> float:
    """Adds items at the start, in place, and gives the new length."""
    check_length(len(items) + len(added))
    changing(items)[:0] = added
    return float(len(items))


@builtin("Array#pop")
def pop(items: Items) -> Value:
    """Removes the last item, in place, and gives it."""
    return changing(items).pop() if items else None


@builtin("Array#shift")
def shift(items: Items) -> Value:
    """Removes the first item, in place, and gives it."""
    return changing(items).pop(0) if items else None


@builtin("Array#reverse")
def reverse(items: Items) -> Items:
    """Reverses the array in place, and gives it."""
    changing(items).reverse()
    return items


@builtin("Array#fill")
def fill(items: Items, item: Value, start: Value, end: Value) -> Items:
    """Puts `item` at every position from `start` up to `end`, in place, and gives the array."""
    low, high = position(start, len(items)), position(end, len(items), len(items))
    changing(items)[low:high] = [item] * (high - low)
    return items


@builtin("$refill")
def refill(items: Items, contents: Value) -> Items:
    changing(typed(items))[:] = typed(contents)
    return items


@builtin("$sortAsText")
def sort_as_text(items: Items) -> Items:
    return sorted(known(items), key=lambda item: (item is None, to_string(item)))


@builtin("$callback")
def callback(fn: Value, who: str) -> Function:
    return as_callback(require_function(fn, who))


def _plan(items: Items, fn: Value, who: str) -> Visit:
    # A copy, since the function may change the array.
    copy = list(items)
    return copy, require_function(fn, who), (copy, positions(len(copy)), [items] * len(copy))


_method = visiting("fn", _plan)


@_method("Array#map")
def map_(items: Items, results: Items) -> Items:
    """The array of `fn(item, i, items)` for each item."""
    return results


@_method("Array#flatMap")
def flat_map(items: Items, results: Items) -> Items:
    """Like `map`, with the items of each array that `fn` gives put in its place."""
    return flattened(results)


@_method("Array#filter")
def filter_(items: Items, tests: Items) -> Items:
    """The items for which `fn(item, i, items)` holds."""
    return passing(items, tests)


@_method("Array#forEach")
def for_each(items: Items, results: Items) -> None:
    """Calls `fn(item, i, items)` for each item."""
