"""Runs jobs in order. Each works on a packed copy of its inputs, even on one core, so that where
it runs makes no difference."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import NamedTuple

from ppl import __version__
from ppl.compiler.faults import explain
from ppl.compiler.room import room_to_recurse
from ppl.errors import CALLS_SHOWN, Error
from ppl.inference.variational.parameters import Parameters
from ppl.library import LIBRARY
from ppl.library.additions.parallel.packing import pack, unpack
from ppl.library.additions.parallel.workers import results_of
from ppl.library.webppl.editor import EditorStore
from ppl.runtime.console import Console
from ppl.runtime.run import ACTIVE, Run
from ppl.runtime.values import Function, Value
from ppl.source import Address, calls_at

VERSIONS = f"ppl {__version__} on Python {sys.version_info.major}.{sys.version_info.minor}"

# The session's state that a job gets a copy of: optimised parameters, and what `editor.put` holds.
INHERITED = (Parameters, EditorStore)


class Job(NamedTuple):
    versions: str
    seed: int
    # The run's attributes that a job inherits.
    settings: Mapping[str, object]
    packed: bytes


class _Transcript(Console):
    """Keeps a job's output, as the console's methods and their arguments."""

    def __init__(self) -> None:
        self.events: list[tuple[str, tuple[object, ...]]] = []

    def write(self, line: str) -> None:
        self.events.append(("write", (line,)))

    def warn(self, message: str) -> None:
        self.events.append(("warn", (message,)))

    def explain(self, message: str) -> None:
        self.events.append(("explain", (message,)))

    def draw(self, chart: object, as_text: Callable[[], str]) -> None:
        self.events.append(("draw", (chart, as_text)))


def run_jobs(
    run: Run,
    at: Address,
    who: str,
    function: Function,
    items: list[Value],
    warn: Callable[[int, str], object] | None = None,
) -> list[Value]:
    """`function` of each item. `warn` takes a job's position and warning, to handle it itself."""
    if run.depth:
        raise Error(
            f"{who} cannot be used inside a model, since inference would not see its choices",
            hint="use map here, and put whole calls of Infer in the jobs",
        )
    settings = {"native": run.native, "files": run.files, "argv": run.argv}
    settings["directory"] = os.path.abspath(run.directory)
    seeds = [run.rng.spawn() for _ in items]
    # The innermost calls are enough for a warning or an error to name its place.
    origin: Address = None
    for _, span in reversed(list(zip(range(CALLS_SHOWN), calls_at(at), strict=False))):
        origin = origin, span
    state = run.execution.store, run.execution.memory, {kind: run.part(kind) for kind in INHERITED}
    jobs = (
        Job(VERSIONS, seed, settings, pack((origin, function, item, state)))
        for seed, item in zip(seeds, items, strict=True)
    )
    cores = min(run.processes, len(items))
    values: list[Value] = []
    warned: set[str] = set()
    with (
        run.console.progress(who, len(items)) as report,
        closing(results_of(perform, jobs, cores, run.cluster)) as results,
    ):
        for place, result in enumerate(results):
            value, error, events = unpack(result)
            for method, args in events:
                if method != "warn":
                    getattr(run.console, method)(*args)
                elif warn is not None:
                    warn(place, args[0])
                elif args[0] not in warned:
                    warned.add(args[0])
                    run.console.warn(args[0])
            if error is not None:
                error.message += f" (in job {place + 1} of {len(items)})"
                raise error
            values.append(value)
            report(len(values))
    return values


def perform(job: Job) -> bytes:
    """Run one job, in any process. Gives its value or its error, and its output, packed."""
    if job.versions != VERSIONS:
        raise Error(f"this is {job.versions}, but a worker has {VERSIONS}")
    transcript = _Transcript()
    run = Run(LIBRARY, transcript, job.seed)
    vars(run).update(job.settings)
    token = ACTIVE.set(run)
    try:
        with room_to_recurse():
            try:
                at, function, item, (run.execution.store, run.execution.memory, run.parts) = unpack(
                    job.packed
                )
                return pack((function(at, item), None, transcript.events))
            except Exception as exception:
                return pack((None, explain(exception), transcript.events))
    finally:
        ACTIVE.reset(token)
