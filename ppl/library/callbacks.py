"""Built-ins that call a function once for each item, and then work on the results in Python."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import compress

from ppl.library.registry import ITEM_ONLY, REGISTRY, Builtin, topic_of
from ppl.library.symbolic.adapters import by_cases, put_off
from ppl.maths.symbolic import Undecided
from ppl.runtime.calls import Capture, Step, each
from ppl.runtime.run import current
from ppl.runtime.values import Function, Value, truth
from ppl.source import Address

# The collection, the function to call, and a column for each argument that the function gets.
Visit = tuple[Value, Function, tuple[Sequence[Value], ...]]
Finish = Callable[[Value, list[Value]], Value]
_TRUTHS = frozenset([bool])


def visiting(
    parameters: str, plan: Callable[[Value, Value, str], Visit]
) -> Callable[..., Callable[[Finish], Finish]]:
    """A decorator for a family of built-ins whose two arguments `plan` turns into calls.

    The decorated function gets the collection and the calls' results, and gives the final value.
    It must be generic, as `symbolic/table.py` explains. It may run many times, since inference can
    suspend the calls and resume them more than once.
    """

    def named(*names: str) -> Callable[[Finish], Finish]:
        def declare(finish: Finish) -> Finish:
            call = _visit_then(finish, plan, names[0].rpartition("#")[2])
            topic = topic_of(finish)
            for name in names:
                signature = f"{name}({parameters})"
                REGISTRY[name] = Builtin(
                    name, call, signature, finish.__doc__ or "", topic, pure=False
                )
            return finish

        return declare

    return named


def _visit_then(finish: Finish, plan: Callable[[Value, Value, str], Visit], who: str) -> Function:
    def conclude(at: Address, results: list[Value], collection: Value) -> Value:
        try:
            return finish(collection, results)
        except Undecided as undecided:
            if (later := put_off(finish, [collection, results])) is not None:
                return later
            return by_cases(at, conclude, [results, collection], undecided.value)

    def call(at: Address, first: Value = None, second: Value = None, *_: Value) -> Value:
        try:
            collection, function, columns = plan(first, second, who)
        except Undecided as undecided:
            return by_cases(at, call, [first, second], undecided.value)
        if len(columns) == 3 and function in ITEM_ONLY:
            columns = columns[:1]
        try:
            results = each(at, function, len(columns[0]), columns)
        except Capture as capture:
            capture.frames.append((step, at, (collection,)))
            raise
        return conclude(at, results, collection)

    step = Step(conclude, ignores_result=who == "forEach")
    return call


def as_callback(function: Function) -> Function:
    if function not in ITEM_ONLY:
        return function
    return lambda at, item=None, *_: function(at, item)


def passing(items: Sequence[Value], tests: Sequence[Value]) -> Value:
    if not _TRUTHS.issuperset(map(type, tests)):
        tests, tracer = [truth(test) for test in tests], current().tracer
        if tracer is not None and (unknown := tracer.filtered(items, tests)) is not None:
            return unknown
    return list(compress(items, tests))


def failing(items: Sequence[Value], tests: Sequence[Value]) -> list[Value]:
    return [x for x, test in zip(items, tests, strict=False) if not truth(test)]
