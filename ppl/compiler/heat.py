"""Notices when code outside any inference has run long enough to be worth compiling.

Every few hundred calls, a function reports here. If the present call at the top level has run for
long, it is suspended, and the machine finishes it from that very point.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from itertools import cycle, islice
from types import FrameType

from ppl.runtime.calls import REST_OF_LOOP, Capture, Results, Resumable, Stack, resume, stacked
from ppl.runtime.engine import native_obstacle
from ppl.runtime.run import current
from ppl.runtime.values import COMPILED_FILE, Value
from ppl.source import Address

# A prime, so that the reports of a loop come from every function in it.
CALLS_PER_REPORT = 251
# How many suspended calls move at once, and how much of the innermost one's address.
FRAMES_MOVED, CALLS_KEPT = 200, 20
# How the name of a program's top level starts.
TOP_LEVEL = "top"
# The library's modules that call a program's functions in a way that can be suspended.
_SUSPENDABLE = (
    "calls",
    "members",
    "adapters",
    "callbacks",
    "loops",
    "memory",
    "objects",
    "ordering",
)


def ticker(at_once: bool = False) -> Callable[[], bool]:
    ticks = [False] * (CALLS_PER_REPORT - 1) + [True]
    return cycle(ticks[::-1] if at_once else ticks).__next__


def begin_call() -> None:
    work = current().work
    work.call_began, work.call_allowed = work.done, work.worth_compiling()


def heat(body: Resumable, at: Address, *variables: Value) -> None:
    run = current()
    work = run.work
    work.spend(CALLS_PER_REPORT)
    if run.depth == 0 and work.done - work.call_began > work.call_allowed:
        work.call_allowed *= 2
        most_frames = (work.done - work.call_began) // 4
        if _can_suspend(sys._getframe(1), most_frames) and not native_obstacle(run):
            capture = Capture(None)
            capture.frames.append((body, at, variables))
            raise capture


def _can_suspend(frame: FrameType | None, most_frames: int) -> bool:
    """Recursion that has done little but descend will soon end, or reach the limit."""
    for _ in range(max(most_frames, FRAMES_MOVED)):
        if frame is None:
            break
        if frame.f_code.co_filename.startswith(COMPILED_FILE):
            if frame.f_code.co_name.startswith(TOP_LEVEL):
                return True
        elif frame.f_code is finish.__code__:
            return True
        elif frame.f_globals.get("__name__", "").rpartition(".")[2] not in _SUSPENDABLE:
            return False
        frame = frame.f_back
    return False


def finish(capture: Capture, namespace: dict[str, Value]) -> Value:
    """The result of the suspended call. It stays here while moving its data would cost more."""
    run = current()
    capture.__traceback__ = None
    result: Value = capture
    result.stack = stacked(capture.frames, None)
    while type(result) is Capture:
        inner, outer = _split(result.stack)
        pays = run.work.done - run.work.call_began > _cost_of_moving(inner, namespace)
        if pays and (machine := run.machine()):
            if not run.work.has_compiled:
                run.console.explain("code outside inference ran on the machine")
            run.work.has_compiled = True
            value = machine.call_keeping_twins(resume, inner, None)
            begin_call()
            result = resume(outer, value)
        else:
            result = resume(result.stack, None)
    return result


def _split(stack: Stack) -> tuple[Stack, Stack]:
    """The innermost frames, which are all that moves, and the stack beneath them."""
    frames: list[tuple[Resumable, Address, tuple[Value, ...]]] = []
    while stack is not None and len(frames) < FRAMES_MOVED:
        step, at, saved, stack = stack
        frames.append((step, _shortened(at, max(1, CALLS_KEPT - len(frames))), saved))
    return stacked(frames, None), stack


def _shortened(address: Address, kept: int) -> Address:
    """A loop of tail calls has a long address, whose far end no error would show."""
    at, calls = address, list[object]()
    while at is not None and len(calls) < kept:
        at, call = at
        calls.append(call)
    if at is None:
        return address
    short: Address = None
    for call in reversed(calls):
        short = short, call
    return short


def _cost_of_moving(stack: Stack, namespace: dict[str, Value]) -> float:
    """Roughly, in function calls: of the variables there, and of a loop's results back."""
    cost = _total_size(value for name, value in namespace.items() if name.startswith("g_"))
    seen = set[int]()
    while stack is not None:
        step, _, saved, stack = stack
        cost += _total_size(value for value in saved if id(value) not in seen)
        seen.update(map(id, saved))
        if step is REST_OF_LOOP and isinstance(done := saved[-1], Results):
            cost += saved[1] * _size(done.items[0])
    return cost


def _total_size(values: Iterable[Value]) -> float:
    return sum(map(_size, values))


def _size(value: Value, depth: int = 0) -> float:
    if not isinstance(value, list | tuple | dict) or not value or depth > 3:
        return 0.2 if type(value) is float else 3.0
    sample = list(islice(value.values() if isinstance(value, dict) else value, 4))
    return 10.0 + len(value) * sum(_size(item, depth + 1) for item in sample) / len(sample)
