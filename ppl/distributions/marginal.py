"""The distributions that inference returns."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from math import inf

from ppl.distributions.base import Outcomes
from ppl.distributions.draws import Draws, Observations
from ppl.distributions.listed import Listed, integers_first
from ppl.maths.functions import exp, log, log_sum_exp, where
from ppl.maths.symbolic import Real
from ppl.maths.tables import lookup
from ppl.runtime.keys import key_of
from ppl.runtime.printing import to_json_text
from ppl.runtime.rng import Primitives
from ppl.runtime.run import current
from ppl.runtime.values import Function, Value, format_number


class Marginal(Listed):
    """Distinct values with their log probabilities, which are kept however small they are."""

    # The log of the total weight before normalising: the model's evidence, where it is known.
    log_evidence: Real | None = None
    # Takes the most draws wanted. None if the distribution did not come from a model.
    observations: Callable[[int], Observations] | None = None
    # The model and the options that `Infer` was given, with which it can be fitted again.
    origin: tuple[Function, dict[str, Value]] | None = None
    _values: list[Value] | None = None
    _weights: list[Real] | None = None
    _scores: list[Real] | None = None

    def __init__(self, weighted: Outcomes) -> None:
        total = self.log_evidence = log_sum_exp([score for _, score in weighted])
        # A symbolic total may be -inf in an execution that never uses the result.
        shift = where(total > -inf, total, 0.0)
        self._outcomes = integers_first([(value, score - shift) for value, score in weighted])

    def outcomes(self) -> Outcomes:
        return self._outcomes

    def values(self) -> list[Value]:
        if self._values is None:
            self._values = [value for value, _ in self.outcomes()]
        return self._values

    def weights(self) -> Sequence[Real]:
        if self._weights is None:
            self._weights = [exp(score) for _, score in self.outcomes()]
        return self._weights

    def log_density(self, x: Real) -> Real:
        if type(x) is float:
            return self._outcomes[int(x)][1]
        if self._scores is None:
            self._scores = [score for _, score in self.outcomes()]
        return lookup(self._scores, x)

    def require_known_support(self) -> None:
        super().require_known_support()
        tracer = current().tracer
        for _, score in self.outcomes():
            if tracer is not None and type(score) is not float:
                # An impossible value would be left out, so another engine must take over.
                tracer.fail_if(score <= -inf)

    def contents(self) -> list[Value]:
        return [part for outcome in self.outcomes() for part in outcome]

    def key(self) -> Hashable:
        return Marginal, frozenset([(key_of(value), score) for value, score in self.outcomes()])

    def field(self, name: str) -> Value:
        if name == "normalizationConstant":
            return self.log_evidence
        if name == "params":
            table = {to_json_text(v): {"val": v, "prob": exp(s)} for v, s in self.outcomes()}
            return {"dist": table}
        return super().field(name)

    def describe(self) -> str:
        return "a marginal distribution"

    def __str__(self) -> str:
        ranked = sorted(self.outcomes(), key=lambda outcome: -float(outcome[1]))
        rows = [f"    {to_json_text(v)} : {format_number(exp(score))}" for v, score in ranked]
        return "\n".join(["Marginal:", *rows])


class SampledMarginal(Marginal):
    """The empirical distribution of some draws. Its table is made only if something needs it."""

    name = "SampleBasedMarginal"

    def __init__(self, draws: Draws, log_evidence: float | None = None) -> None:
        self.draws = draws
        self.log_evidence = log_evidence

    @cached_property
    def observations(self) -> Callable[[int], Observations] | None:  # type: ignore[override]
        return self.draws.observations

    @cached_property
    def _outcomes(self) -> Outcomes:  # type: ignore[override]
        total = self.draws.count
        return integers_first([(value, log(n / total)) for value, n in self.draws.tally()])

    def contents(self) -> list[Value]:
        return []

    def sample(self, rng: Primitives) -> Value:
        return self.draws.at(int(rng.uniform() * self.draws.count))

    @cached_property
    def samples(self) -> list[Value]:
        values, scores = self.draws.values, self.draws.scores
        if scores is None:
            return [{"value": value} for value in values]
        return [{"value": v, "score": float(s)} for v, s in zip(values, scores, strict=True)]

    @cached_property
    def diagnostics(self) -> dict[str, Value]:
        """The sampler's own figures, and the worst R-hat and bulk ESS of the numbers returned."""
        from ppl.maths.convergence import worst_rhat_and_ess

        tables = [c.reshape(self.draws.chains, -1) for c in self.draws.columns.values()]
        rhat, ess = worst_rhat_and_ess(tables)
        return {**self.draws.statistics, "rhat": rhat, "ess": ess}

    def field(self, name: str) -> Value:
        if name == "samples":
            return self.samples
        return self.diagnostics if name == "diagnostics" else super().field(name)
