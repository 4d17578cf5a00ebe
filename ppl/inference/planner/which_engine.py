"""Which engine runs each method. A rule lists the engines in order, and the first that can, does.

`on_trial` runs a job on the interpreter, which starts at once, but gives up if the job proves long.
`on_graph` is the fastest, but gives up unless the model has a fixed structure. `on_machine` takes
any job. Where nothing can be compiled, every rule ends on the interpreter.

A job that starts on the machine, and is small, stays there without asking: see `small_jobs.py`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from ppl.inference.planner.costs import COMPILING, EXECUTIONS_WORTH_TRACING, STEPS_PER_EXECUTION
from ppl.inference.planner.engines import SMALL_JOB, Job, try_graph
from ppl.runtime.run import Run

T = TypeVar("T")

# A filter with fewer particles ends before it could be traced. A move costs as much as two.
FEW_PARTICLES = 300


def by_trial(job: Job[T]) -> T:
    """For forward, rejection and any other job whose length only a trial can show."""
    return job.on_trial() or job.on_graph() or job.on_machine()


def for_mcmc(job: Job[T], kernel: str, iterations: int, *, has_callbacks: bool) -> T:
    """The graph comes first even for a short chain, because it also mixes better."""
    if kernel != "MH":
        return job.on_graph() or job.on_interpreter("the machine has no gradients")
    if has_callbacks:
        # What a callback does cannot be taken back, so there is no trial.
        is_small = iterations * STEPS_PER_EXECUTION < COMPILING
        return job.on_graph() or (job.on_interpreter(SMALL_JOB) if is_small else job.on_machine())
    is_small = job.run.depth > 0 and iterations <= EXECUTIONS_WORTH_TRACING
    return job.on_graph(is_small=is_small) or job.on_trial() or job.on_machine()


def for_smc(job: Job[T], particles: int, rejuvenations: int) -> T:
    """The graph comes first, as for chains. A lone particle is a chain of traces."""
    is_small = particles == 1 or particles * (1 + 2 * rejuvenations) < FEW_PARTICLES
    return job.on_graph(is_small=is_small) or job.on_trial() or job.on_machine()


def for_tempering(job: Job[T]) -> T:
    """It is always long, so a trial would be wasted."""
    return job.on_graph() or job.on_machine()


def for_optimising(run: Run, method: str, steps: float, compiled: Callable[[], T]) -> T | None:
    """The `compiled` objective of `laplace` or `optimize`, or None to use the interpreter's."""
    return try_graph(run, method, compiled, SMALL_JOB if steps < COMPILING else None)
