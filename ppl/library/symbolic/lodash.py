"""The rules for searching and sorting, under lodash's names."""

from __future__ import annotations

from ppl.library.arguments import known, typed
from ppl.library.javascript import strings
from ppl.library.javascript.lodash import collections
from ppl.library.javascript.lodash.iteratees import listed, values_of
from ppl.library.symbolic import searching, sorting
from ppl.maths import Real, Truth
from ppl.runtime.values import Value


def index_of(items: Value, item: Value, start: Value) -> Real:
    return searching.index_of(listed(items), item, start)


def last_index_of(items: Value, item: Value, start: Value) -> Real:
    return searching.last_index_of(listed(items), item, start)


def includes(collection: Value, item: Value, start: Value) -> Truth:
    if type(typed(collection)) is str:
        return strings.includes(collection, item, start)
    return searching.includes(values_of(collection), item, start)


def order(items: list[Value], columns: list[list[Value]], directions: list[Value]) -> list[Value]:
    if len(columns) == 1:
        return sorting.sorted_by(items, columns[0], known(directions)[:1] == ["desc"])
    return collections.order(items, known(columns), known(directions))
