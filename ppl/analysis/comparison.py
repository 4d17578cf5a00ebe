"""Compares models by how well each predicts the same observations."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ppl.analysis.loo import total_error
from ppl.analysis.summary import Summary
from ppl.errors import Error
from ppl.runtime.keys import key_of
from ppl.runtime.printing import inspect
from ppl.runtime.values import Value


def require_same_observations(observed: dict[str, list[Value]]) -> None:
    (first, own), *others = observed.items()
    hint = "fit each model to the same rows, in the same order, with the response on the same scale"
    for name, values in others:
        if len(values) != len(own):
            counts = f"{first} has {len(own):,} and {name} has {len(values):,}"
            raise Error(f"compare needs fits of the same observations, but {counts}", hint=hint)
        for place, (a, b) in enumerate(zip(own, values, strict=True)):
            # Python's equality lets true be 1, as `observe` does.
            if a != b and key_of(a) != key_of(b):
                raise Error(
                    f"compare needs fits of the same observations, but observation {place} is "
                    f"{inspect(a)[:40]} in {first} and {inspect(b)[:40]} in {name}",
                    hint=hint,
                )


def compare(pointwise: dict[str, Iterable[float]]) -> Summary:
    """A row for each model, the best first."""
    table = np.array(list(pointwise.values()))
    totals, weights = table.sum(axis=1), stacking_weights(table)
    best = table[totals.argmax()]
    rows = {
        name: {
            "elpd": float(total),
            "difference": float((own - best).sum()),
            "se": total_error(own - best),
            "weight": float(weight),
        }
        for name, own, total, weight in zip(pointwise, table, totals, weights, strict=True)
    }
    return Summary(sorted(rows.items(), key=lambda row: -row[1]["elpd"]))


def stacking_weights(elpds: np.ndarray) -> np.ndarray:
    """The mixture of the models that predicts held-out data best (Yao et al., 2018)."""
    from scipy.optimize import minimize

    densities = np.exp(elpds - elpds.max(axis=0))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        # The first term makes the weights sum to 1 at the minimum, with no constraint.
        mixed = weights @ densities
        return weights.sum() - np.log(mixed).mean(), 1 - (densities / mixed).mean(axis=1)

    even, bounds = np.full(len(elpds), 1 / len(elpds)), [(1e-12, None)] * len(elpds)
    strict = {"ftol": 1e-15, "gtol": 1e-10}
    weights = minimize(loss, even, jac=True, method="L-BFGS-B", bounds=bounds, options=strict).x
    weights[weights < 1e-9] = 0.0
    return weights / weights.sum()
