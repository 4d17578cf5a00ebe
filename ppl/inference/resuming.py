"""Reruns a model from the choice that changes, or the nearest one before it that has a bookmark.

A bookmark is a continuation, captured the first time that its choice is changed. It holds for every
later trace with the same choices before it.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from ppl.inference.trace import Trace, Tracing
from ppl.runtime.calls import Capture, Stack, resume, starting
from ppl.runtime.run import State
from ppl.runtime.values import Function, Value
from ppl.source import Address

# Repeating fewer choices than this is quicker than capturing a continuation.
SHORTEST_SKIP = 3


class Bookmark(NamedTuple):
    stack: Stack
    state: State
    # The call of `sample` that is about to be made.
    request: tuple[Address, Any, Value]
    # What the execution had recorded until then.
    so_far: Trace


def execute(handler: Tracing, at: Address, model: Function, start: State) -> Value:
    """Call this after `handler.begin`."""
    run, old, new, target = handler.run, handler.old, handler.new, handler.repeating
    if target < SHORTEST_SKIP:
        run.enter(start)
        return model(at)
    new.bookmarks = {place: mark for place, mark in old.bookmarks.items() if place <= target}
    nearest = max(new.bookmarks, default=0)
    # Each bookmark copies the records before it, so they thin out along a long trace.
    handler.pauses = target - nearest >= SHORTEST_SKIP + target // 16
    if nearest:
        mark = new.bookmarks[nearest]
        _copy_records(mark.so_far, new)
        handler.repeating, handler.score = target - nearest, mark.so_far.score
        handler.factors = len(new.terms)
        run.enter(mark.state)
        pauses, handler.pauses = handler.pauses, False
        value, handler.pauses = handler.sample(*mark.request), pauses
        result = resume(mark.stack, value)
    else:
        run.enter(start)
        result = resume(starting(model, at), None)
    if type(result) is not Capture:
        return result
    handler.pauses = False
    mark = Bookmark(result.stack, run.fork(), result.request, _copy_records(new, Trace()))
    mark.so_far.score = handler.score
    old.bookmarks[len(new.sites)] = new.bookmarks[len(new.sites)] = mark
    return resume(mark.stack, handler.sample(*mark.request))


def _copy_records(source: Trace, into: Trace) -> Trace:
    into.sites, into.chosen, into.nested = source.sites[:], source.chosen[:], source.nested[:]
    into.by_place, into.wholes = source.by_place.copy(), source.wholes.copy()
    into.terms, into.weighed = source.terms[:], source.weighed
    return into
