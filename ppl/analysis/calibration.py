"""Simulation-based calibration: where each true value ranks among the draws fitted to its data.

If the model's data come from its own prior, and inference is right, every rank is as likely as the
next (Talts et al., 2018).
"""

from __future__ import annotations

from math import exp

import numpy as np

from ppl.analysis.summary import Summary
from ppl.distributions.base import Distribution
from ppl.distributions.draws import Draws, evenly, numbers_in
from ppl.distributions.marginal import SampledMarginal
from ppl.runtime.rng import Rng
from ppl.runtime.values import Tabular, Value, keys_of

# A rank is among this many draws, spread out so that they are nearly independent.
RANKED_DRAWS = 99
EXACT_DRAWS = 400

_BARS = "_▁▂▃▄▅▆▇█"


class Calibration(Tabular):
    """An object of rows that prints as a table, with a small histogram of each one's ranks."""

    __slots__ = ()

    def __str__(self) -> str:
        rows = {name: row for name, row in self.items() if isinstance(row, dict)}
        figures = {n: {k: x for k, x in row.items() if type(x) is float} for n, row in rows.items()}
        heading, *lines = str(Summary(figures)).split("\n")
        plots = [_histogram(rows[name].get("ranks", [])) for name in keys_of(rows)]
        return "\n".join([f"{heading}  ranks", *map("{}  {}".format, lines, plots)])


def _histogram(ranks: list[float]) -> str:
    """Uniform ranks fill each bar half way."""
    counts, _ = np.histogram(ranks, bins=10, range=(0, 1))
    return "".join(_BARS[min(8, round(40 * count / max(1, len(ranks))))] for count in counts)


def compare(truth: Value, posterior: Distribution, rng: Rng) -> dict[str, list[float]]:
    """For each number in the model's result: its true value, rank, posterior mean and sd.

    The rank is a fraction, with ties and the step between whole ranks filled in at random.
    """
    if isinstance(posterior, SampledMarginal):
        columns = posterior.draws.columns
    else:
        columns = Draws([posterior.sample(rng) for _ in range(EXACT_DRAWS)]).columns
    found = {}
    for name, true in numbers_in(truth).items():
        if name in columns:
            draws = columns[name].astype(float)
            ranked = draws[evenly(len(draws), RANKED_DRAWS)]
            rank = np.sum(ranked < true) + rng.uniform() * (np.sum(ranked == true) + 1)
            with np.errstate(all="ignore"):
                figures = true, rank / (len(ranked) + 1), draws.mean(), draws.std()
            found[name] = list(map(float, figures))
    return found


def uniformity(ranks: np.ndarray) -> float:
    """The p-value of Neyman's smooth test, whose four terms see bias, spread, skew and tails."""
    means = np.polynomial.legendre.legvander(2 * ranks - 1, 4).mean(axis=0)[1:]
    half = len(ranks) * float(np.sum([3, 5, 7, 9] * means**2)) / 2
    return exp(-half) * (1 + half)


def report(comparisons: list[dict[str, list[float]]]) -> Calibration:
    """What the fits show, for each number that all of them have."""
    rows = Calibration()
    for name in comparisons[0]:
        if all(name in comparison for comparison in comparisons):
            truth, ranks, mean, sd = np.array([comparison[name] for comparison in comparisons]).T
            with np.errstate(all="ignore"):
                contraction = 1 - np.mean(sd**2) / np.var(truth)
            rows[name] = {
                "coverage50": float(np.mean(abs(ranks - 0.5) < 0.25)),
                "coverage90": float(np.mean(abs(ranks - 0.5) < 0.45)),
                "contraction": float(contraction),
                "p": uniformity(ranks),
                "ranks": ranks.tolist(),
                "truth": truth.tolist(),
                "mean": mean.tolist(),
                "sd": sd.tolist(),
            }
    return rows
