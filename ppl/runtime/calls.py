"""Calling the language's functions from Python, and suspending them.

Only plain Python-to-Python calls can recurse a million deep. One made through C, which includes
`f(*args)`, `map` and generators, uses the machine's stack.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol, final

from ppl.errors import Error
from ppl.runtime.engine import ON_MACHINE
from ppl.runtime.run import current
from ppl.runtime.values import Function, Value
from ppl.source import Address

MAX_WIDE_CALLS = 2_000
# A handler is asked whether it has a quicker way through a loop of this many rows.
MANY_ROWS = 32
# What it costs to suspend an execution and resume it, in function calls.
RESUMING = 15


class Resumable(Protocol):
    @property
    def ignores_result(self) -> bool: ...
    @property
    def run(self) -> Function:
        """Takes an address, the result of the call that was suspended, and the saved values."""


@final
class Step:
    """The rest of a built-in, after a call that it made."""

    def __init__(self, run: Function, *, ignores_result: bool = False) -> None:
        self.run = run
        self.ignores_result = ignores_result


# What is left to do: (resumable, address, saved values, the stack beneath), or None.
Stack = tuple[Resumable, Address, tuple[Value, ...], Any] | None


@final
class Capture(Exception):
    """Raised by a handler to suspend an execution. Each caller adds what it had left to do."""

    __slots__ = ("frames", "request", "stack")

    def __init__(self, request: Any) -> None:
        self.request = request
        self.frames: list[tuple[Resumable, Address, tuple[Value, ...]]] = []
        self.stack: Stack = None


def starting(model: Function, at: Address) -> Stack:
    """A stack that, when resumed, calls `model`."""
    return _START, at, (model,), None


_START = Step(lambda at, _, model: model(at))


def resume(stack: Stack, value: Value) -> Value | Capture:
    """Carry on with `value`, to the final result or the next Capture. A stack can be reused."""
    current().work.spend(RESUMING)
    try:
        while stack is not None:
            step, at, saved, stack = stack
            value = step.run(at, value, *saved)
    except Capture as capture:
        capture.stack = stacked(capture.frames, stack)
        return capture.with_traceback(None)
    return value


def stacked(frames: list[tuple[Resumable, Address, tuple[Value, ...]]], stack: Stack) -> Stack:
    for i in range(len(frames) - 1, -1, -1):
        step, at, saved = frames[i]
        stack = step, at, saved, stack
    return stack


def apply(at: Address, function: Function, args: Sequence[Value]) -> Value:
    """function(at, *args), without using the machine's stack for the usual numbers of arguments."""
    count = len(args)
    if count == 1:
        return function(at, args[0])
    if count == 2:
        return function(at, args[0], args[1])
    if count == 0:
        return function(at)
    if count == 3:
        return function(at, args[0], args[1], args[2])
    if count == 4:
        return function(at, args[0], args[1], args[2], args[3])
    if count == 5:
        return function(at, args[0], args[1], args[2], args[3], args[4])
    run = current()
    if not ON_MACHINE and run.wide_calls >= MAX_WIDE_CALLS:
        raise Error(
            f"recursion is too deep: calls with over five arguments that go through apply, mem or "
            f"cache can nest {MAX_WIDE_CALLS:,} deep",
            hint="pass the arguments in one array or object",
        )
    run.wide_calls += 1
    try:
        return function(at, *args)
    finally:
        run.wide_calls -= 1


@final
class Results:
    """What a suspended loop has collected, shared between the executions that fork from it."""

    __slots__ = ("earlier", "items")

    def __init__(self, earlier: Results | None, items: list[Value]) -> None:
        self.earlier = earlier
        self.items = items


def each(
    at: Address,
    function: Function,
    count: int,
    columns: tuple[Sequence[Value], ...],
    start: int = 0,
    earlier: Results | None = None,
) -> list[Value]:
    """The results of calling `function` on each row of up to three columns.

    This is the loop that higher-order built-ins share, because it can be suspended.
    """
    if not ON_MACHINE and count >= MANY_ROWS and not start:
        whole = current().handler.over_rows(at, function, count, columns)
        if whole is not None:
            return whole
    results: list[Value] = []
    width = len(columns)
    try:
        if width == 1:
            first = columns[0]
            for i in range(start, count):
                results.append(function((at, i), first[i]))
        elif width == 0:
            for i in range(start, count):
                results.append(function((at, i)))
        elif width == 2:
            first, second = columns
            for i in range(start, count):
                results.append(function((at, i), first[i], second[i]))
        else:
            first, second, third = columns
            for i in range(start, count):
                results.append(function((at, i), first[i], second[i], third[i]))
    except Capture as capture:
        done = Results(earlier, results) if results else earlier
        capture.frames.append((REST_OF_LOOP, at, (function, count, columns, i + 1, done)))
        raise
    if count - start > 4:
        current().work.spend(count - start)
    return results if earlier is None else _all_results(earlier, results)


def _all_results(earlier: Results | None, latest: list[Value]) -> list[Value]:
    parts = [latest]
    while earlier is not None:
        parts.append(earlier.items)
        earlier = earlier.earlier
    results: list[Value] = []
    while parts:
        results += parts.pop()
    return results


def _rest_of_loop(
    at: Address,
    result: Value,
    function: Function,
    count: int,
    columns: Any,
    start: int,
    earlier: Any,
) -> list[Value]:
    if start == count:
        return [result] if earlier is None else _all_results(earlier, [result])
    return each(at, function, count, columns, start, Results(earlier, [result]))


REST_OF_LOOP = Step(_rest_of_loop)


def positions(count: int) -> list[float]:
    return _POSITIONS[:count] if 0 <= count <= 256 else list(map(float, range(count)))


_POSITIONS = list(map(float, range(256)))
