"""Keeps deep programs within the C stack, which is 2 MB on Windows. Python 3.11 overruns it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from contextvars import copy_context
from typing import TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

# This many levels of nested data, or of nested inference, fit on any stack.
SAFE_LEVELS = 250
LARGE_STACK = 128 * 2**20


class _Token:
    def __init__(self, key: Hashable) -> None:
        self.key = key

    def __reduce__(self) -> tuple[object, ...]:
        return token_for, (self.key,)


_TOKENS: WeakValueDictionary[Hashable, _Token] = WeakValueDictionary()


def token_for(key: Hashable) -> Hashable:
    """The one object that stands for a nested key, so that comparing goes no deeper."""
    return _TOKENS.setdefault(key, _Token(key))


def on_large_stack(job: Callable[[], T]) -> T:
    """Do a job on a thread of its own, while this one waits."""
    import ctypes
    from concurrent.futures import Future

    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(job())
        except BaseException as problem:
            outcome.set_exception(problem)

    usual = threading.stack_size(LARGE_STACK)
    try:
        (thread := threading.Thread(target=copy_context().run, args=(work,), daemon=True)).start()
    finally:
        threading.stack_size(usual)
    while not outcome.done():
        try:
            thread.join(0.1)
        except BaseException as interruption:
            # Ctrl-C reaches only the main thread, so it is passed on.
            ident, kind = ctypes.c_ulong(thread.ident or 0), ctypes.py_object(type(interruption))
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, kind)
    return outcome.result()
