"""A distribution as plain values with weights, and figures that describe it."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from math import fsum, sqrt
from typing import TypeAlias

from ppl.viz.chart import drawable

Plain: TypeAlias = "float | bool | str | list[Plain] | dict[str, Plain] | None"
# Numbers, each with its weight.
Weighted = list[tuple[float, float]]

# Correlations are taken among this many of a value's numbers.
MOST_PAIRED = 5
_STRING_OR_UNDEFINED = re.compile(r'("(?:\\.|[^"\\])*")|undefined|\[Function[^\]]*\]|function\b')


def parse(text: str) -> Plain:
    """A value from its JSON text, which may have NaN, Infinity and undefined. Else the text."""
    strict = _STRING_OR_UNDEFINED.sub(lambda match: match[1] or "null", text)
    try:
        return json.loads(strict, parse_int=float, object_hook=_tensor_as_array)
    except (ValueError, RecursionError):
        return text


def _tensor_as_array(fields: dict[str, Plain]) -> Plain:
    if fields.keys() == {"dims", "length", "data"} and isinstance(data := fields["data"], dict):
        return list(data.values())
    return fields


def label(value: Plain) -> str:
    """The same text for equal values, whatever the order of their fields or their last digits."""
    if isinstance(value, float):
        return digits(value)
    if isinstance(value, list):
        return f"[{','.join(map(label, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{label(key)}:{label(value[key])}" for key in sorted(value)) + "}"
    return json.dumps(value, ensure_ascii=False)


def digits(x: float) -> str:
    return f"{x:.0f}" if x and x.is_integer() and abs(x) < 2**53 else f"{x + 0.0:.12g}"


def leaves(value: Plain, path: str = "") -> Iterator[tuple[str, Plain]]:
    """Each number, boolean and string in a value, by its path: 'sigma', 'b.0'."""
    if isinstance(value, list | dict) and value:
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(part, f"{path}.{key}" if path else str(key))
    else:
        yield path, value


def is_number(value: Plain) -> bool:
    return type(value) is float and drawable(value)


def merged(points: Iterable[tuple[float, float]]) -> Weighted:
    """The distinct finite numbers in order, with weights that add up to 1."""
    weights = defaultdict[float, float](float)
    for x, weight in points:
        if drawable(x) and drawable(weight) and weight > 0:
            weights[float(f"{x:.14g}")] += weight
    total = fsum(weights.values())
    return [(x, weights[x] / total) for x in sorted(weights)]


def moments(points: Weighted) -> tuple[float, float]:
    """The mean and standard deviation, for weights that add up to 1."""
    mean = fsum(x * weight for x, weight in points)
    return mean, sqrt(fsum((x - mean) ** 2 * weight for x, weight in points))


def mid_ranks(points: Weighted) -> list[float]:
    """The weight below each of some merged points, with half of its own.

    Joined by straight lines, these make a CDF that is the same for a fine grid as for draws.
    """
    totals = accumulate(weight for _, weight in points)
    return [total - weight / 2 for total, (_, weight) in zip(totals, points, strict=True)]


def quantiles(points: Weighted, shares: Sequence[float]) -> list[float]:
    import numpy as np

    return np.interp(shares, mid_ranks(points), [x for x, _ in points]).tolist()


def correlation(rows: Iterable[tuple[float, float, float]]) -> float:
    """Of some x and y, each pair with a weight. It is 0 if either is constant."""
    kept = [row for row in rows if all(map(drawable, row)) and row[2] > 0]
    total = fsum(weight for *_, weight in kept)
    x_mean, x_sd = moments([(x, weight / total) for x, _, weight in kept])
    y_mean, y_sd = moments([(y, weight / total) for _, y, weight in kept])
    if x_sd <= 1e-12 * abs(x_mean) or y_sd <= 1e-12 * abs(y_mean):
        return 0.0
    return fsum((x - x_mean) / x_sd * (y - y_mean) / y_sd * w / total for x, y, w in kept)
