"""The settings of Python's that compiled code needs, wherever it runs."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import TypeVar

from ppl.compiler.faults import MAX_RECURSION
from ppl.compiler.watchdog import Watchdog

T = TypeVar("T")


class _Settings:
    """Python's recursion limit and collector belong to the process, so runs share one change."""

    lock = Lock()
    runs = 0
    watchdog = Watchdog()
    before: tuple[int, tuple[int, int, int]]


@contextmanager
def room_to_recurse() -> Iterator[None]:
    with _Settings.lock:
        if _Settings.runs == 0:
            _Settings.before = sys.getrecursionlimit(), gc.get_threshold()
            sys.setrecursionlimit(MAX_RECURSION)
            gc.set_threshold(200_000, 20, 20)
        _Settings.runs += 1
    try:
        _Settings.watchdog.add()
        yield
    finally:
        _Settings.watchdog.remove()
        with _Settings.lock:
            _Settings.runs -= 1
            if _Settings.runs == 0:
                sys.setrecursionlimit(_Settings.before[0])
                gc.set_threshold(*_Settings.before[1])


def with_deep_stack(program: Callable[[None], T]) -> T:
    """Run a program with megabytes of Python's frame stack already mapped.

    Python maps that stack 16 KB at a time, and unmaps a piece as soon as it is left, so recursion
    across an edge makes two system calls each time. A piece is the least power of two that holds
    the frame that needs it: one oversized frame leaves room for tens of thousands more.
    """
    return program(None)


with_deep_stack.__code__ = with_deep_stack.__code__.replace(co_stacksize=1 << 19)
