"""Warns when the answer of a particle method rests on only a few particles."""

from __future__ import annotations

from math import inf, sqrt

from ppl.distributions.draws import Draws
from ppl.inference.mcmc.nested_health import is_news
from ppl.inference.smc.variety import Variety, effective_count
from ppl.runtime.engine import stays_in_python
from ppl.runtime.run import Run
from ppl.source import Address

# Fewer distinct histories than this cannot be trusted to show a posterior.
FEW_SURVIVORS = 5


def behind_result(variety: Variety, draws: Draws) -> float:
    """How many independent particles the result rests on.

    Early choices always come to share ancestors, which matters only if a returned number repeats.
    """
    ancestors = variety.ancestors()
    return ancestors if ancestors >= FEW_SURVIVORS else max(ancestors, _fewest_distinct(draws))


@stays_in_python
def _fewest_distinct(draws: Draws) -> float:
    import numpy as np

    distinct = [
        effective_count(np.unique(column, return_counts=True)[1].tolist())
        for column in draws.columns.values()
        if column.dtype == float and np.isfinite(column).all() and (column % 1).any()
    ]
    return min(distinct, default=inf)


def warn_of_collapse(run: Run, at: Address, survivors: float, count: int, remedy: str) -> None:
    """The filters of one call inside another inference share a single warning."""
    # A program that asks for only a few particles expects fewer to survive.
    collapsed = survivors < min(FEW_SURVIVORS, sqrt(count) / 2)
    if is_news(run, at, collapsed) if run.depth else collapsed:
        how = "inside another inference" if run.depth else f"to about {survivors:.0f}"
        problem = f"the particles collapsed {how}, so the answer may be wrong"
        run.warn(f"{problem}; use more particles, or more {remedy}, or method: 'MCMC'", at)
