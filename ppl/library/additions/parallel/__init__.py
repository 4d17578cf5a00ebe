"""Independent jobs, on one core, on several, or on a cluster."""

from __future__ import annotations

from ppl.library.additions.parallel.jobs import run_jobs
from ppl.library.registry import control
from ppl.runtime.run import current
from ppl.runtime.values import Value, mismatch, require_function
from ppl.source import Address


@control("parallelMap", pure=True)
def parallel_map(at: Address, fn: Value = None, items: Value = None, *_: Value) -> list[Value]:
    """Like `map`, but each call is a job with its own seed and its own copy of the program's state.

    Jobs share out over `--jobs N` cores, or the Dask cluster at `--dask ADDRESS`. The results, and
    the order of the output, are the same wherever they run. It cannot be used inside a model.
    """
    if type(items) is not list:
        hint = "the function comes first: parallelMap(fn, array)" if callable(items) else None
        raise mismatch("parallelMap", "an array", items, hint)
    return run_jobs(current(), at, "parallelMap", require_function(fn, "parallelMap"), items)
