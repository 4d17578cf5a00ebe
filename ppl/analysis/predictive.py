"""Data sets that a model could have produced, beside the one that it was given."""

from __future__ import annotations

from functools import cached_property
from math import nan

import numpy as np

from ppl.analysis.simulation import require_observations, simulate
from ppl.analysis.summary import Summary
from ppl.distributions.draws import Draws, replica_table
from ppl.distributions.marginal import Marginal, SampledMarginal
from ppl.distributions.observations import Observations
from ppl.errors import Error
from ppl.runtime.handlers import Handler
from ppl.runtime.run import Run, current
from ppl.runtime.values import Function, Value, describe, mismatch
from ppl.source import Address


class Replicas(Draws):
    """Each draw is a data set: a row of `table`, made into an array only when asked for."""

    def __init__(self, observed: list[Value], table: np.ndarray, chains: int) -> None:
        self.observed = observed
        self.table = table
        self.numeric = table.dtype != object
        self.scores, self.count, self.chains = None, len(table), chains

    @cached_property
    def values(self) -> list[Value]:  # type: ignore[override]
        truths = [place for place, value in enumerate(self.observed) if type(value) is bool]
        if not (self.numeric and truths):
            return self.table.tolist()
        table = self.table.astype(object)
        table[:, truths] = self.table[:, truths] > 0.5
        return table.tolist()

    @cached_property
    def columns(self) -> dict[str, np.ndarray]:
        if not self.numeric:
            return super().columns
        return {str(place): column for place, column in enumerate(self.table.T)}


class Statistic:
    """One number computed from the real data, and from each replica."""

    def __init__(self, observed: float, replicated: np.ndarray) -> None:
        self.observed = observed
        self.replicated = replicated

    @property
    def p(self) -> float:
        """The share of replicas in which the statistic is at least what was observed."""
        if np.isnan(self.observed) or np.isnan(self.replicated).any():
            return nan
        return float(np.mean(self.replicated >= self.observed))

    def row(self) -> dict[str, float]:
        low, median, high = np.quantile(self.replicated, [0.025, 0.5, 0.975], method="nearest")
        figures = {"observed": self.observed, "q025": low, "q50": median, "q975": high, "p": self.p}
        return {name: float(figure) for name, figure in figures.items()}


class Predictive(SampledMarginal):
    """A marginal over replicated data sets, each an array in the order of `observed`.

    `replicas` has a row for each: floats if every observation is a number or boolean.
    """

    def __init__(self, label: str, draws: Replicas, statistics: dict[str, Statistic]) -> None:
        super().__init__(draws)
        self.label = label
        self.observed = draws.observed
        self.replicas = draws.table
        self.statistics = statistics

    def field(self, name: str) -> Value:
        if name == "observed":
            return list(self.observed)
        if name == "replicas":
            return self.draws.values
        if name != "statistics":
            return super().field(name)
        return {
            label: {
                "observed": statistic.observed,
                "replicated": SampledMarginal(
                    Draws(statistic.replicated.tolist(), None, self.draws.chains)
                ),
                "p": statistic.p,
            }
            for label, statistic in self.statistics.items()
        }

    def describe(self) -> str:
        return f"a {self.label} predictive check"

    def __str__(self) -> str:
        count, size = self.replicas.shape
        title = f"{self.label.capitalize()} predictive: {count} replicas of {size} observations"
        rows = Summary({name: statistic.row() for name, statistic in self.statistics.items()})
        return f"{title}\n{rows}" if rows else title


def observations_of(posterior: Value, limit: int, who: str, at: Address) -> Observations:
    if not isinstance(posterior, Marginal):
        hint = "fit the model with Infer(model); an approximation by laplace is not enough"
        raise mismatch(who, "a sampled or enumerated posterior", posterior, hint)
    if posterior.observations is None:
        raise Error(
            f"{who} needs a posterior straight from Infer or regress, which remembers its model",
            hint=f"call {who} before marginalize or writeFit, in the same parallelMap job as "
            "the fit, and with a method other than laplace",
        )
    observations = posterior.observations(limit)
    require_observations(len(observations.values), who)
    if observations.has_factors:
        current().warn(
            f"{who} covers only the {len(observations.values):,} calls of observe, and leaves out "
            "any data that enter by factor. For censored data, observe a Censored distribution",
            at,
        )
    return observations


def prior_replicas(run: Run, at: Address, model: Function, count: int) -> Replicas:
    simulations = simulate(run, at, model, count, "priorPredictive")
    table = replica_table([simulation.replicas for simulation in simulations])
    return Replicas(simulations[0].observed, table, 1)


def posterior_replicas(posterior: Value, count: int, at: Address) -> Replicas:
    observations = observations_of(posterior, count, "posteriorPredictive", at)
    return Replicas(observations.values, observations.replicas, observations.chains)


def usual_statistics(replicas: Replicas) -> dict[str, Statistic]:
    if not replicas.numeric:
        return {}
    table = np.vstack([np.array(replicas.observed, dtype=float), replicas.table])
    with np.errstate(all="ignore"):
        found = {"mean": table.mean(axis=1)}
        if table.shape[1] > 1:
            found |= {"sd": table.std(axis=1, ddof=1), "min": table.min(1), "max": table.max(1)}
    return {name: Statistic(float(values[0]), values[1:]) for name, values in found.items()}


def own_statistic(run: Run, at: Address, name: str, fn: Function, replicas: Replicas) -> Statistic:
    values = []
    with run.inference(Handler(run)) as start:
        for data in [replicas.observed, *replicas.values]:
            run.execution.enter(start)
            value = fn(at, list(data))
            if not isinstance(value, float | bool):
                raise Error(f"the statistic {name} must give a number, but gave {describe(value)}")
            values.append(float(value))
    return Statistic(values[0], np.array(values[1:]))
