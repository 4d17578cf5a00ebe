"""Remembering results, for one execution or for all of them."""

from __future__ import annotations

from collections.abc import Hashable
from math import inf

from ppl.library.registry import builtin, computed, control
from ppl.library.symbolic.adapters import by_cases
from ppl.runtime.cache import Cache, Memo
from ppl.runtime.calls import Capture, Step, apply
from ppl.runtime.dependencies import WHOLE_STORE
from ppl.runtime.keys import find_symbolic, key_of
from ppl.runtime.late import UNSET
from ppl.runtime.run import current
from ppl.runtime.values import Function, Value, require_count, require_function, to_string
from ppl.source import Address


def _key(args: tuple[Value, ...]) -> Hashable:
    for arg in args:
        # Strings and ordinary numbers are their own keys.
        if type(arg) is not str and (type(arg) is not float or arg != arg):
            break
    else:
        return args
    run, parts = current(), []
    for arg in args:
        # Keys of arrays and objects are cached, unless late variables exist (see runtime/late.py).
        # A function that refers to one may have a different key in each execution.
        if (type(arg) is not dict and type(arg) is not list) or run.execution.detach:
            parts.append(arg if type(arg) is str else key_of(arg))
            continue
        if (known := run.dependencies.derived.get(id(arg))) is None:
            run.dependencies.derive(id(arg), known := (key_of(arg), arg), len(arg))
        parts.append(known[0])
    return tuple(parts)


@control("mem")
def mem(origin: Address, fn: Value = None, *_: Value) -> Function:
    """A function that, within one execution, gives the same result for the same arguments."""
    function, table, depth = require_function(fn, "mem"), Memo(), current().depth

    def memoized(at: Address, *args: Value) -> Value:
        run = current()
        if run.symbolic and (unknown := find_symbolic(args)) is not None:
            if run.tracer is not None and unknown.is_countless():
                entry = table, key_of(args)
                return run.tracer.deterministic(entry, lambda: apply(at, function, args))
            return by_cases(at, memoized, list(args), unknown)
        key = table, (label := _key(args))
        if run.dependencies.reads is not None and depth < run.depth:
            run.dependencies.reads.add(key)
        value = run.execution.memory.get(key, UNSET)
        if value is not UNSET:
            return value
        # Address the call by its arguments, not its caller, so that its choices keep their
        # addresses whichever caller comes first.
        inner = (origin, label) if run.handler.addressed else at
        if run.tracer is not None:
            value = run.tracer.memoized(key, lambda: apply(inner, function, args))
            if value is not NotImplemented:
                return value
        try:
            value = function(inner, args[0]) if len(args) == 1 else apply(inner, function, args)
        except Capture as capture:
            capture.frames.append((_REMEMBER, at, (key,)))
            raise
        run.execution.remember(key, value)
        return value

    return memoized


def _remember(at: Address, value: Value, key: Hashable) -> Value:
    current().execution.remember(key, value)
    return value


_REMEMBER = Step(_remember)


_STORE = Step(lambda at, value, table, key: table.store(key, value))


@control("cache", "dp.cache")
def cache(at: Address, fn: Value = None, size: Value = None, *_: Value) -> Function:
    """Keeps a deterministic function's results across executions: the latest `size`, or all."""
    function = require_function(fn, "cache")
    current().has_caches = True
    table = Cache(None if size is None or size == inf else require_count(size, "cache"))

    def cached(at: Address, *args: Value) -> Value:
        key = _key(args)
        if (value := table.find(key)) is not UNSET:
            return value
        run = current()
        if run.tracer is not None:
            random = find_symbolic(args) is not None
            return run.tracer.cached(table, key, lambda: apply(at, function, args), random)
        if run.symbolic and find_symbolic(args) is not None:
            return apply(at, function, args)
        try:
            value = function(at, args[0]) if len(args) == 1 else apply(at, function, args)
        except Capture as capture:
            capture.frames.append((_STORE, at, (table, key)))
            raise
        return table.store(key, value)

    return cached


# The lone surrogate keeps this key from clashing with a field of the program's `globalStore`.
_QUERY = "\ud800query"


@computed("globalStore")
def global_store() -> dict[str, Value]:
    """The one object whose fields can be assigned. Each execution has its own copy."""
    run = current()
    run.execution.read_store(WHOLE_STORE)
    return {name: value for name, value in run.execution.store.items() if name[:1] != "\ud800"}


@computed("query")
def query() -> dict[str, Value]:
    """The values that `query.add` has named in this execution."""
    return current().execution.read_store(_QUERY) or {}


@builtin("query.add")
def query_add(name: Value, value: Value) -> None:
    """Adds a named value to `query`, which a model can return."""
    current().execution.write_store(_QUERY, {**query(), to_string(name): value})
