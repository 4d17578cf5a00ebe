"""Runs programs in other processes, which can be stopped whatever they are doing."""

from __future__ import annotations

import multiprocessing
import os
import signal
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from threading import Event, Thread
from time import monotonic
from typing import NamedTuple, TypeVar

import psutil

from ppl.errors import Error

T = TypeVar("T")
R = TypeVar("R")

# Seconds between looks at the clock and the memory.
_POLL = 0.05


class Limits(NamedTuple):
    """For each run of a program."""

    seconds: float | None = None
    megabytes: int | None = None


class _Ended(NamedTuple):
    problem: str | None


class Worker:
    """A process that starts when it is needed, and again after it has been stopped."""

    def __init__(self, limits: Limits, cancelled: Event) -> None:
        self.limits = limits
        self.cancelled = cancelled
        self._process: psutil.Process | None = None

    def stream(self, job: Callable[[Callable[[T], None]], None]) -> Generator[T]:
        """Whatever `job` sends, as it comes. To leave the loop early stops the job."""
        message = None
        try:
            if self._process is None:
                self._start()
            self._pipe.send(job)
            started = monotonic()
            while not isinstance(message := self._receive(started), _Ended):
                yield message  # type: ignore[misc]
        except (EOFError, ConnectionError, psutil.NoSuchProcess):
            raise Error("the program's process died", hint="it may be out of memory") from None
        finally:
            if not isinstance(message, _Ended):
                self.stop()
        if message.problem is not None:
            raise Error(message.problem)

    def call(self, function: Callable[[], T]) -> T:
        results: list[T] = list(self.stream(partial(_send_result, function)))
        return results[0]

    def stop(self) -> None:
        if self._process is None:
            return
        with suppress(psutil.NoSuchProcess):
            for process in [*self._process.children(recursive=True), self._process]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self._child.join()
        self._pipe.close()
        self._process = None

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._child = context.Process(target=_serve, args=[far_end])
        self._child.start()
        far_end.close()
        self._process = psutil.Process(self._child.pid)
        # The clock starts only once Python has.
        self._pipe.recv()

    def _receive(self, started: float) -> object:
        assert self._process is not None
        seconds, megabytes = self.limits
        while True:
            if self.cancelled.is_set():
                raise CancelledError
            if seconds and monotonic() - started > seconds:
                raise Error(f"timed out after {seconds:g} s")
            if megabytes and self._process.memory_info().rss > megabytes << 20:
                raise Error(f"used more than {megabytes:,} MB of memory")
            if self._pipe.poll(_POLL):
                return self._pipe.recv()


def in_workers(
    task: Callable[[Worker, T], R], items: Iterable[T], limits: Limits, at_once: int | None = None
) -> Generator[R]:
    """The result of `task` for each item, in order. Each item has a process to itself."""
    cancelled = Event()

    def perform(item: T) -> R:
        worker = Worker(limits, cancelled)
        try:
            return task(worker, item)
        finally:
            worker.stop()

    with ThreadPoolExecutor(at_once or _cores()) as threads:
        try:
            yield from threads.map(perform, items)
        finally:
            cancelled.set()


def _cores() -> int:
    from loky import cpu_count

    return cpu_count()


def _send_result(function: Callable[[], T], send: Callable[[T], None]) -> None:
    send(function())


def _serve(pipe: Connection) -> None:
    # Ctrl-C reaches every process on the terminal, and the parent deals with it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        pipe.send("ready")
        while True:
            try:
                pipe.recv()(pipe.send)
            except Error as error:
                pipe.send(_Ended(str(error)))
            else:
                pipe.send(_Ended(None))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
