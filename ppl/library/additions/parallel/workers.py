"""Where jobs run: here, in a pool of processes, or on a Dask cluster."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Protocol, TypeVar

from ppl.errors import Error

J = TypeVar("J")

MAX_PROCESSES = 256
CONNECT_SECONDS = 10
WATCH_SECONDS = 0.25


class _Pending(Protocol):
    """A future, of either the pool or Dask."""

    def result(self) -> bytes: ...


def results_of(
    perform: Callable[[J], bytes], jobs: Iterable[J], cores: int, cluster: str | None
) -> Generator[bytes]:
    """Each job's result, in order. Jobs are made only a little ahead of the workers."""
    if cluster is None and cores <= 1:
        yield from map(perform, jobs)
        return
    with _processes(cores) if cluster is None else _cluster(cluster) as (submit, width):
        waiting: deque[_Pending] = deque()
        for job in jobs:
            waiting.append(submit(perform, job))
            if len(waiting) > 4 * width:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


@contextmanager
def _processes(cores: int) -> Iterator[tuple[Callable[..., _Pending], int]]:
    from loky import BrokenProcessPool, get_reusable_executor

    if cores > MAX_PROCESSES:
        raise Error(f"{cores} jobs at once are too many: the limit is {MAX_PROCESSES}")
    pool = get_reusable_executor(cores, initializer=_end_with, initargs=(os.getpid(),))
    try:
        yield pool.submit, cores
    except BrokenProcessPool:
        raise _worker_died() from None
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise


def _end_with(parent: int) -> None:
    """A parent that is ended by a signal has no chance to stop its workers, so they watch it."""
    from threading import Thread
    from time import sleep

    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                sleep(WATCH_SECONDS)
        os._exit(1)

    Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Callable[..., _Pending], int]]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise Error("a cluster needs Dask", hint="pip install 'ppl-lang[dask]'") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as problem:
        raise Error(f"cannot reach a Dask scheduler at {address}: {problem}") from None
    with client:
        try:
            threads = max(8, sum(client.nthreads().values()))
            yield (lambda perform, job: client.submit(perform, job, pure=False)), threads
        except KilledWorker:
            raise _worker_died() from None


def _worker_died() -> Error:
    return Error("a worker process died during a job", hint="it may have run out of memory")
