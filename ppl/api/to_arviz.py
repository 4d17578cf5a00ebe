"""A sampler's draws as ArviZ's groups. ArviZ 0 has a class for them, and ArviZ 1 a tree."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import arviz
import numpy as np
import xarray

from ppl.analysis.predictive import observations_of
from ppl.analysis.regression.design import level_name
from ppl.analysis.regression.fit import Fit
from ppl.distributions.draws import evenly
from ppl.distributions.marginal import SampledMarginal
from ppl.distributions.observations import Observations
from ppl.errors import Error
from ppl.runtime.values import Value

# Beyond this many log likelihoods, they and the replicas are for an even selection of the draws.
MOST_POINTWISE = 25_000_000

# A variable's draws along its first axis, and the name and the coordinates of each other axis.
Variable = tuple[np.ndarray, dict[str, Sequence[Value]]]


def convert(
    marginal: SampledMarginal, arrays: dict[str, np.ndarray]
) -> arviz.InferenceData | xarray.DataTree:
    """`arrays` has the numbers that the model returned."""
    draws = marginal.draws
    if taken := sorted(arrays.keys() & {"chain", "draw"}):
        raise Error(f"ArviZ keeps the name {taken[0]} for itself", hint="rename that field")
    posterior = _of_fit(marginal) if isinstance(marginal, Fit) else _numbered(arrays)
    per_draw = {
        "lp": draws.scores,
        "diverging": draws.divergent,
        **getattr(draws, "sample_stats", {}),
    }
    statistics: dict[str, Variable] = {
        name: (np.asarray(x), {}) for name, x in per_draw.items() if x is not None
    }
    length = draws.count // draws.chains
    groups = {
        "posterior": _dataset(posterior, draws.chains, length),
        "sample_stats": _dataset(statistics, draws.chains, length, keeps_booleans=True),
    }
    # A model may observe nothing, or not the same things every time.
    with suppress(Error):
        if marginal.observations and (count := len(marginal.observations(1).values)):
            most = min(draws.count, MOST_POINTWISE // count)
            groups |= _observed(marginal, observations_of(marginal, most, "to_arviz", None), length)
    groups = {name: group for name, group in groups.items() if group.data_vars}
    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**groups)  # type: ignore[arg-type]
    return xarray.DataTree.from_dict(groups)


def _dataset(
    variables: dict[str, Variable], chains: int, length: int, keeps_booleans: bool = False
) -> xarray.Dataset:
    """ArviZ's statistics fail on booleans, and its trees read a slash as a path."""
    found = {}
    for name, (values, axes) in variables.items():
        shaped = values.reshape(chains, -1, *values.shape[1:])
        if shaped.dtype == bool and not keeps_booleans:
            shaped = shaped.astype(int)
        places = {"chain": range(chains), "draw": evenly(length, shaped.shape[1])}
        coordinates = places | {_without_slashes(axis): list(x) for axis, x in axes.items()}
        found[_without_slashes(name)] = xarray.DataArray(shaped, coordinates, list(coordinates))
    if len(found) < len(variables):
        raise Error("ArviZ needs _ for each / in a name, which would give two fields the same name")
    return xarray.Dataset(found, attrs={"inference_library": "ppl"})


def _without_slashes(name: str) -> str:
    return name.replace("/", "_")


def _numbered(arrays: dict[str, np.ndarray]) -> dict[str, Variable]:
    return {
        name: (x, {f"{name}_dim_{i}": range(size) for i, size in enumerate(x.shape[1:])})
        for name, x in arrays.items()
    }


def _of_fit(fit: Fit) -> dict[str, Variable]:
    """Each number under its own name, but for thresholds, wiggles and effects, which are arrays."""
    columns, arrays = dict(fit.draws.columns), dict[str, Variable]()

    def gathered(names: list[str]) -> np.ndarray:
        return np.column_stack([columns.pop(name) for name in names])

    for design in fit.regression.designs.values():
        if names := design.thresholds:
            arrays["b_Intercept"] = gathered(names), {"threshold": range(1, len(names) + 1)}
        for smooth in design.smooths:
            names, name = [wiggle.name for wiggle in smooth.wiggles], f"s_{smooth.name}"
            arrays[name] = gathered(names), {f"{name}_curve": range(1, len(names) + 1)}
        # `(1 | g) + (0 + x | g)` has two sets of effects under one name.
        for name in dict.fromkeys(effects.name for effects in design.effects):
            shared = [effects for effects in design.effects if effects.name == name]
            own = [(each, coefficient) for each in shared for coefficient in each.coefficients]
            group, levels = shared[0].group, sorted(shared[0].levels)
            table = [gathered([each.effect_name(level, c) for level in levels]) for each, c in own]
            is_taken = group in ("chain", "draw", "threshold", *columns)
            axes: dict[str, Sequence[Value]] = {
                f"{group}_level" if is_taken else group: list(map(level_name, levels)),
                f"{name}_coefficient": [each.short_name(c) for each, c in own],
            }
            arrays[name] = np.stack(table, axis=-1), axes
    return {name: (column, {}) for name, column in columns.items()} | arrays


def _observed(
    marginal: SampledMarginal, observations: Observations, length: int
) -> dict[str, xarray.Dataset]:
    name = str(marginal.regression.formula.response) if isinstance(marginal, Fit) else "y"
    axis = "observation" if name != "observation" else "row"
    name = f"{name}_observed" if name in ("chain", "draw") else _without_slashes(name)
    places = range(len(observations.values))

    def by_draw(table: np.ndarray) -> xarray.Dataset:
        return _dataset({name: (table, {axis: places})}, observations.chains, length)

    groups = {"log_likelihood": by_draw(observations.log_likelihood)}
    data, replicas, notes = observations.values, observations.replicas, {}
    if set(map(type, data)) == {str} and set(map(type, replicas.flat)) == {str}:
        # ArviZ can chart only numbers, so text becomes its position among the levels.
        own = marginal.regression.response.levels if isinstance(marginal, Fit) else []
        levels = own or sorted({*data, *replicas.flat})
        position = np.vectorize({level: i for i, level in enumerate(levels)}.get)
        data, replicas, notes = position(data), position(replicas), {"levels": levels}
    if replicas.dtype == object or any(isinstance(x, list | dict | str) for x in data):
        return groups
    observed = np.array(data, float)
    # ArviZ tells counts from measurements by their type.
    if all(np.all((x == np.floor(x)) & (abs(x) < 2**53)) for x in (observed, replicas)):
        observed, replicas = observed.astype(int), replicas.astype(int)
    seen = xarray.DataArray(observed, {axis: list(places)}, [axis], attrs=notes)
    return groups | {
        "posterior_predictive": by_draw(replicas),
        "observed_data": xarray.Dataset({name: seen}),
    }
