"""A thread with a stack of a chosen size, which does jobs while their caller waits."""

from __future__ import annotations

import ctypes
import threading
from _thread import LockType
from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

# The size of a new thread's stack belongs to the whole process.
_STARTING = threading.Lock()
_NAME = "ppl worker"


def on_worker() -> bool:
    return threading.current_thread().name == _NAME


class Worker:
    def __init__(self, stack_bytes: int) -> None:
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        # The thread must not hold this object, which ends it by going away.
        thread = threading.Thread(target=_serve, args=(self._jobs,), name=_NAME, daemon=True)
        with _STARTING:
            usual = threading.stack_size(stack_bytes)
            try:
                thread.start()
            finally:
                threading.stack_size(usual)
        self._ident = thread.ident

    def __del__(self) -> None:
        self._jobs.put(None)

    def run(self, job: Callable[[], T], interrupt: Callable[[], bool]) -> T:
        """On Ctrl-C, `interrupt` tells native code to stop, and says whether Python is running."""
        if threading.get_ident() == self._ident:
            return job()
        outcome: list[Any] = []
        done = threading.Lock()
        done.acquire()
        self._jobs.put(partial(copy_context().run, _attempt, job, outcome, done))
        try:
            while not done.acquire(timeout=0.1):
                pass  # Ctrl-C cannot break a longer wait on Windows, or outside the main thread.
        except BaseException:
            while not outcome:
                if interrupt():
                    stop = ctypes.py_object(KeyboardInterrupt)
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(
                        ctypes.c_ulong(self._ident or 0), stop
                    )
                done.acquire(timeout=0.2)
            raise
        result, failure = outcome.pop()
        if failure is not None:
            raise failure
        return result


def _attempt(job: Callable[[], object], outcome: list[Any], done: LockType) -> None:
    try:
        outcome.append((job(), None))
    except BaseException as failure:
        outcome.append((None, failure))
    done.release()


def _serve(jobs: SimpleQueue[Callable[[], None] | None]) -> None:
    while (job := jobs.get()) is not None:
        job()
        del job
