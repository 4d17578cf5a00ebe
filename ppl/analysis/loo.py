"""Leave-one-out cross-validation by Pareto-smoothed importance sampling, on ArviZ's statistics."""

from __future__ import annotations

from contextlib import suppress
from math import inf, log10, nan, sqrt

import numpy as np

from ppl.analysis.summary import Summary
from ppl.distributions.draws import Observations
from ppl.errors import Error
from ppl.runtime.values import Tabular

FEWEST_DRAWS = 100


class Loo(Tabular):
    """An object that prints its totals, and leaves out its arrays."""

    __slots__ = ()

    def __str__(self) -> str:
        return str(Summary(loo={name: x for name, x in self.items() if type(x) is float}))


def cross_validate(observations: Observations) -> Loo:
    draws, count = observations.log_likelihood.shape
    if draws < FEWEST_DRAWS:
        raise Error(f"loo needs {FEWEST_DRAWS} draws or more, but the posterior has {draws}")
    if not np.isfinite(observations.log_likelihood).all():
        raise Error("loo needs every draw to make every observation possible, but some do not")
    tables = observations.log_likelihood.T.reshape(count, observations.chains, -1)
    elpd, pareto_k, penalty = np.array([_leave_out(table) for table in tables]).T
    return Loo(
        elpd=float(elpd.sum()),
        se=sqrt(count * elpd.var()),
        pLoo=float(penalty.sum()),
        maxK=float(np.fmax.reduce(pareto_k)),
        threshold=min(0.7, 1 - 1 / log10(draws)),
        pointwise=elpd.tolist(),
        paretoK=pareto_k.tolist(),
    )


def _leave_out(table: np.ndarray) -> tuple[float, float, float]:
    """One observation's elpd, Pareto k and effective parameters, from its table of chains."""
    from arviz_stats.base import array_stats

    if np.ptp(table) < 1e-12:
        return table.mean(), nan, 0.0
    with np.errstate(all="ignore"):
        ess = array_stats.ess(np.exp(table - table.max()), method="mean", relative=True)
        pareto_k = nan
        # ArviZ refuses a tail of equal weights, as a discrete model has. It needs no smoothing.
        with suppress(ValueError):
            # Below this efficiency, the tail could be longer than the draws.
            estimate = array_stats.loo(table, r_eff=max(float(ess), 0.01))
            if np.isfinite(estimate[0]):
                return estimate
            pareto_k = inf
        weights = -table - np.logaddexp.reduce(-table, axis=None)
        return array_stats.loo(table, log_weights=weights, pareto_k=pareto_k)
