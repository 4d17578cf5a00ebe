"""Checking that inference recovers what was simulated."""

from __future__ import annotations

from functools import partial

from ppl.analysis.calibration import compare, report
from ppl.analysis.simulation import simulate
from ppl.errors import Error
from ppl.inference import methods
from ppl.inference.options import EVERY_OPTION, Options
from ppl.library.additions.parallel.jobs import run_jobs
from ppl.library.registry import control
from ppl.library.webppl.choices import with_data
from ppl.runtime.run import current
from ppl.runtime.values import Function, Value, require_function
from ppl.source import Address

# The chance that a model whose inference is right gets a warning all the same.
FALSE_ALARMS = 0.01


@control("calibrate", pure=True)
def calibrate(
    at: Address, model: Value = None, options: Value = None, *_: Value
) -> dict[str, Value]:
    """Simulates data from `model`'s prior, refits it to each data set, and ranks the true values.

    `options.simulations` is the number of fits (100), which run as `parallelMap`'s jobs do. Other
    options go to `Infer`. For each number that the model returns, the result has `coverage50` and
    `coverage90`, `contraction`, `p` for the hypothesis that the ranks are uniform, and the arrays
    `ranks`, `truth`, `mean` and `sd`.
    """
    run, function = current(), require_function(model, "calibrate")
    given = Options("calibrate", options, ("simulations", "method", *sorted(EVERY_OPTION)), at)
    count = given.count("simulations", 100, least=2, most=100_000)
    settings = {name: value for name, value in given.given.items() if name != "simulations"}
    cases = [(s.result, s.replicas) for s in simulate(run, at, function, count, "calibrate")]
    warnings: dict[int, str] = {}
    job = partial(_refit, function, settings)
    result = report(run_jobs(run, at, "calibrate", job, cases, warnings.setdefault))
    if not result:
        raise Error("calibrate needs a model that returns the numbers to check, as in {mu, sigma}")
    if warnings:
        first = next(iter(warnings.values())).partition("warning: ")[2]
        run.warn(f"{len(warnings)} of the {count} fits gave a warning, such as: {first}", at)
    if failed := [name for name, row in result.items() if row["p"] < FALSE_ALARMS / len(result)]:
        names = ", ".join(failed[:8])
        run.warn(f"the ranks of {names} are not uniform, so this inference is miscalibrated", at)
    return result


def _refit(
    model: Function, settings: dict[str, Value], at: Address, case: Value
) -> dict[str, list[float]]:
    truth, data = case
    return compare(truth, methods.infer(at, with_data(model, data), settings), current().rng)
