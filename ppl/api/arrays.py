"""Many values as one numpy array, with a row for each.

Numbers make a vector, arrays of one length add an axis, objects with the same keys make a
structured array, and anything else is kept as Python objects.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

_BLOCK = 8192


def from_values(values: list[Any]) -> np.ndarray:
    """Stack Python data."""
    kinds, first = set(map(type, values)), values[0]
    if kinds <= {float, bool}:
        return np.array(values)
    if (
        all(issubclass(kind, dict) for kind in kinds)
        and first
        and all(value.keys() == first.keys() for value in values)
    ):
        return _structured({key: from_values([value[key] for value in values]) for key in first})
    if kinds == {np.ndarray} and len({value.shape for value in values}) == 1:
        return np.stack(values)
    if kinds == {list} and first and len(set(map(len, values))) == 1:
        stacked = _side_by_side([from_values(list(column)) for column in zip(*values, strict=True)])
        if stacked is not None:
            return stacked
    return np.fromiter(values, object, len(values))


def from_columns(
    like: object, columns: Mapping[str, np.ndarray], path: str = ""
) -> np.ndarray | None:
    """Stack a sampler's columns into the shape of one value, if they hold every part of it."""
    if not isinstance(like, dict | list | np.ndarray):
        return columns.get(path or "value")
    parts = {}
    for key in like if isinstance(like, dict) else range(len(like)):
        part = from_columns(like[key], columns, f"{path}.{key}" if path else str(key))
        if part is None:
            return None
        parts[str(key)] = part
    if not parts:
        return None
    return _structured(parts) if isinstance(like, dict) else _side_by_side(list(parts.values()))


def _structured(fields: dict[str, np.ndarray]) -> np.ndarray:
    formats = [(part.dtype, part.shape[1:]) for part in fields.values()]
    layout: Any = {"names": list(fields), "formats": formats, "aligned": True}
    array = np.empty(len(next(iter(fields.values()))), layout)
    # A block at a time, so that its rows stay in the cache while each field is written.
    for start in range(0, len(array), _BLOCK):
        for name, part in fields.items():
            array[name][start : start + _BLOCK] = part[start : start + _BLOCK]
    return array


def _side_by_side(parts: list[np.ndarray]) -> np.ndarray | None:
    if len({(part.shape, part.dtype.names and part.dtype) for part in parts}) > 1:
        return None
    # Each part stays contiguous, which makes this several times quicker than stacking on axis 1.
    return np.stack(parts).swapaxes(0, 1)


def variables(array: np.ndarray, path: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """The plain arrays inside a structured one, by path."""
    if array.dtype.names is None:
        yield path or "value", array
    for name in array.dtype.names or ():
        yield from variables(array[name], f"{path}.{name}" if path else name)


def flattened(array: np.ndarray, path: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """Every column, by the path that `summary` gives it."""
    if array.ndim > 1:
        parts = [(str(place), array[:, place]) for place in range(array.shape[1])]
    elif array.dtype.names:
        parts = [(name, array[name]) for name in array.dtype.names]
    else:
        parts = []
        yield path or "value", array
    for name, part in parts:
        yield from flattened(part, f"{path}.{name}" if path else name)


def average(
    array: np.ndarray, weights: np.ndarray | None
) -> float | np.ndarray | Mapping[str, object] | None:
    """The mean row, without the fields that are not numbers. None if nothing is left."""
    if array.dtype.names:
        means = {name: average(array[name], weights) for name in array.dtype.names}
        return {name: mean for name, mean in means.items() if mean is not None} or None
    if array.dtype == object:
        return None
    mean = np.average(array, axis=0, weights=weights)
    return mean if mean.ndim else float(mean)
