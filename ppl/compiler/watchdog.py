"""Stops a recursion that would fill the memory long before it met the limit on depth.

Each call of `f(xs.concat([x]))` holds its own array. Watching from another thread costs compiled
code nothing.
"""

from __future__ import annotations

import sys
import threading
import time
from types import FrameType

from ppl.runtime.footprint import resident_bytes

MAX_RECURSION_BYTES = 2 * 2**30
# A stack with more frames than this counts as a recursion.
DEEP = 1_000
INTERVAL = 0.05


class HeavyRecursion(RecursionError):
    pass


class Watchdog:
    def __init__(self) -> None:
        # The thread of each run in progress.
        self.threads: list[int] = []
        self._watching = False
        self._lock = threading.Lock()

    def add(self) -> None:
        with self._lock:
            self.threads.append(threading.get_ident())
            if not self._watching:
                threading.Thread(target=self._watch, name="ppl watchdog", daemon=True).start()
                self._watching = True

    def remove(self) -> None:
        with self._lock:
            self.threads.remove(threading.get_ident())

    def _watch(self) -> None:
        before_recursion = resident_bytes()
        while True:
            time.sleep(INTERVAL)
            with self._lock:
                if not self.threads:
                    self._watching = False
                    return
                now = resident_bytes()
                deep = [thread for thread in set(self.threads) if _is_deep(thread)]
                if not deep:
                    before_recursion = now
                elif now - before_recursion > MAX_RECURSION_BYTES:
                    before_recursion = now
                    for thread in deep:
                        _interrupt(thread)


def _is_deep(thread: int) -> bool:
    frame: FrameType | None = sys._current_frames().get(thread)
    for _ in range(DEEP):
        if frame is None:
            return False
        frame = frame.f_back
    return True


def _interrupt(thread: int) -> None:
    from ctypes import c_ulong, py_object, pythonapi

    pythonapi.PyThreadState_SetAsyncExc(c_ulong(thread), py_object(HeavyRecursion))
