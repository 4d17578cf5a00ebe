"""Judges chains that run inside another inference. There may be millions, so it has to be cheap."""

from __future__ import annotations

from ppl.distributions.draws import Draws
from ppl.runtime.run import Run
from ppl.source import Address

# A chain is cut into this many batches, whose means are compared.
BATCHES = 5
# The share of the variance that lies between batches. Independent draws give next to none, and a
# walk that has not begun to mix gives about 0.8. Above this, under ten draws are effective.
UNMIXED = 0.6


class Tallies:
    """For each call of a nested `Infer`, how many of its runs were sound, and how many not."""

    def __init__(self) -> None:
        self.by_call: dict[object, list[int]] = {}


def is_news(run: Run, at: Address, failed: bool) -> bool:
    """Count a run. Gives whether those that failed have just become the most."""
    if at is None:
        return False
    tally = run.part(Tallies).by_call.setdefault(at[1], [0, 0])
    tally[int(failed)] += 1
    return tally[1] == tally[0] + 1


def judge_nested(run: Run, at: Address, draws: Draws) -> None:
    """Warn once, if most of the chains from one call have not mixed."""
    numbers = [float(x) for x in draws.values if type(x) is float or type(x) is bool]
    series = numbers if len(numbers) == draws.count else list(draws.scores or [])
    if len(series) < 4 * BATCHES:
        return
    stuck = draws.statistics["acceptance"] * draws.statistics["proposals"] < BATCHES
    if is_news(run, at, stuck or _share_between_batches(series) > UNMIXED):
        problem = "the chains that run inside another inference have not mixed"
        run.warn(f"{problem}, so the answer may be wrong; give them more samples", at)


def _share_between_batches(series: list[float]) -> float:
    size = len(series) // BATCHES
    means = [sum(series[i * size : (i + 1) * size], 0.0) / size for i in range(BATCHES)]
    whole = _variance(series[: size * BATCHES])
    return _variance(means) / whole if whole > 0.0 else 0.0


def _variance(numbers: list[float]) -> float:
    # Measured from the first, so that equal numbers give exactly 0.
    shifted = [x - numbers[0] for x in numbers]
    mean = sum(shifted, 0.0) / len(numbers)
    return sum([(x - mean) * (x - mean) for x in shifted], 0.0) / len(numbers)
