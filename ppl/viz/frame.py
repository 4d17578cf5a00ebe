"""The data behind a chart, as columns.

Small or weighted columns are lists, so that charting them needs no numpy. Long columns of
equally likely numbers are arrays.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from heapq import nlargest
from itertools import accumulate, compress, product, repeat
from math import fsum, log, nan
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from ppl.distributions.base import Scalar
from ppl.errors import Error, suggestion
from ppl.runtime.keys import key_of
from ppl.runtime.printing import to_json_text
from ppl.runtime.values import Null, Value, is_function
from ppl.viz.chart import HUGE, Range, drawable, extent
from ppl.viz.labels import significant

if TYPE_CHECKING:
    import numpy as np

Values: TypeAlias = "list[Value] | np.ndarray"

LONG = 3000
# A column with more distinct numbers than these is treated as continuous.
_EXACT_LEVELS = 400
_SAMPLED_LEVELS = 60
_MISSING = {type(None), Null}


def label_of(value: Value) -> str:
    if isinstance(value, str):
        return value or '""'
    if isinstance(value, float):
        return significant(value, 6)
    return "function" if is_function(value) else to_json_text(value)


def _rank(value: Value) -> tuple[int, float | str]:
    """Numbers ascend, and then come the rest by their labels."""
    return (0, value) if type(value) is float and value == value else (1, label_of(value))


class Column:
    """One part of each value. Its probabilities are `weights`, or 1 each, over `total`."""

    def __init__(
        self, name: str, values: Values, weights: list[float] | None, total: float
    ) -> None:
        self.name, self.weights, self.total = name, weights, total
        # The distribution that the values and weights stand in for, if it has a formula.
        self.law: Scalar | None = None
        self._words = False
        if isinstance(values, list):
            kinds = set(map(type, values))
            self._words = kinds == {str}
            self.numeric, self.truths = kinds - _MISSING == {float}, kinds == {bool}
            if weights is None and len(values) > LONG and kinds in ({float}, {bool}):
                import numpy as np

                values = np.array(values)
        else:
            self.numeric, self.truths = values.dtype != bool, values.dtype == bool
        self.values = values

    @cached_property
    def coded(self) -> tuple[list[Value], Values]:
        """The distinct values in order, and the position of each value among them."""
        if not isinstance(self.values, list):
            import numpy as np

            codes: Values
            if len(np.unique(self.values[::100])) > 100:
                distinct, codes = np.unique(self.values, return_inverse=True)
            else:
                # Looking up a few levels is much quicker than sorting every position.
                codes = np.searchsorted(distinct := np.unique(self.values), self.values)
            return distinct.tolist(), codes
        keys = self.values if self._words else list(map(key_of, self.values))
        found = dict(zip(keys, self.values, strict=True))
        ordered = sorted(found, key=lambda key: _rank(found[key]))
        places = map({key: place for place, key in enumerate(ordered)}.__getitem__, keys)
        if self.weights is None and len(keys) > LONG:
            import numpy as np

            return [found[key] for key in ordered], np.fromiter(places, int, len(keys))
        return [found[key] for key in ordered], list(places)

    @property
    def levels(self) -> list[Value]:
        return self.coded[0]

    @cached_property
    def labels(self) -> list[str]:
        labels = [label_of(level) for level in self.levels]
        # 1 and '1', or numbers that round alike, need telling apart.
        return labels if len(set(labels)) == len(labels) else list(map(to_json_text, self.levels))

    def label(self, code: int) -> str:
        return self.labels[code] if len(self.levels) <= LONG else label_of(self.levels[code])

    @cached_property
    def on_a_line(self) -> bool:
        """Whether every level has a place on an axis of numbers."""
        return self.numeric and all(type(x) is float and drawable(x) for x in self.levels)

    @cached_property
    def whole(self) -> bool:
        """Whether the drawable values are all whole numbers."""
        numbers, _ = self.ascending
        if isinstance(numbers, list):
            return self.numeric and all(x % 1 == 0 for x in numbers)
        return self.numeric and bool((numbers.round() == numbers).all())

    @cached_property
    def discrete(self) -> bool:
        """Whether the probability of each value means more than a density would."""
        if not self.numeric or len(self.ascending[0]) == 0:
            return True
        if self.law is not None and self.law.continuous:
            return False
        numbers = self.ascending[0]
        if isinstance(numbers, list):
            distinct = len(set(numbers))
        else:
            distinct = 1 + int((numbers[1:] != numbers[:-1]).sum())
        if self.weights is not None:
            return distinct <= _EXACT_LEVELS
        return distinct <= _SAMPLED_LEVELS and (self.whole or distinct <= max(len(numbers) / 3, 1))

    @cached_property
    def numbers(self) -> Values:
        """The values as floats, with NaN for what is neither a number nor a boolean."""
        if isinstance(self.values, list):
            return [float(x) if isinstance(x, float | bool) else nan for x in self.values]
        return self.values.astype(float, copy=False)

    @cached_property
    def ascending(self) -> tuple[Values, list[float] | None]:
        """The drawable numbers in order, with their weights."""
        numbers = self.numbers
        if not isinstance(numbers, list):
            kept = numbers[abs(numbers) < HUGE]
            kept.sort()
            return kept, None
        if self.weights is None:
            return sorted(filter(drawable, numbers)), None
        pairs = sorted(
            pair for pair in zip(numbers, self.weights, strict=True) if drawable(pair[0])
        )
        return [x for x, _ in pairs], [weight for _, weight in pairs]

    @property
    def mass(self) -> float:
        return (len(self.values) if self.weights is None else fsum(self.weights)) / self.total

    def mass_within(self, span: Range) -> float:
        numbers, weights = self.ascending
        start, end = bisect_left(numbers, span[0]), bisect_left(numbers, True, key=span[1].__lt__)
        return (end - start if weights is None else fsum(weights[start:end])) / self.total

    def quantiles(self, shares: Iterable[float]) -> list[float]:
        """Of the drawable numbers, of which there must be some."""
        numbers, weights = self.ascending
        last = len(numbers) - 1
        if weights is None:
            places = [divmod(share * last, 1) for share in shares]
            pairs = [(numbers[int(i)], numbers[min(int(i) + 1, last)], t) for i, t in places]
            return [float(low + t * (high - low)) for low, high, t in pairs]
        totals = list(accumulate(weights))
        return [numbers[min(bisect_left(totals, share * totals[-1]), last)] for share in shares]

    def mean(self) -> float:
        numbers, weights = self.ascending
        if weights is not None:
            return fsum(x * w for x, w in zip(numbers, weights, strict=True)) / (fsum(weights) or 1)
        return float(fsum(numbers) / len(numbers) if isinstance(numbers, list) else numbers.mean())

    def window(self) -> Range:
        """The range of the numbers, less any tail so long that it would squash the rest."""
        numbers, _ = self.ascending
        if len(numbers) == 0:
            return extent([])
        least, most = float(numbers[0]), float(numbers[-1])
        low, high = self.quantiles([0.01, 0.99])
        if (width := high - low) > 0 and len(numbers) >= 200:
            slack = width / 4 if self.law else 2 * width
            least = least if low - least <= slack else low - width / 4
            most = most if most - high <= slack else high + width / 4
        return extent([least, most])

    def take(self, mask: Values, conditional: bool) -> Column:
        """Some rows, which keep the whole column's levels and kind so that facets agree."""
        weights = self.weights and list(compress(self.weights, mask))
        values = _masked(self.values, mask)
        part = Column(self.name, [], weights, self.total)
        part.values, part.numeric, part.truths = values, self.numeric, self.truths
        part.discrete = self.discrete
        if conditional:
            part.total = len(values) if weights is None else fsum(weights) or 1.0
        if self.discrete:
            part.coded = self.levels, _masked(self.coded[1], mask)
        return part


def _masked(values: Values, mask: Values) -> Values:
    if not isinstance(values, list):
        return values[mask]
    return list(compress(values, mask if isinstance(mask, list) else mask.tobytes()))


def tally(columns: Sequence[Column]) -> dict[tuple[int, ...], float]:
    """The probability of each combination of levels that occurs."""
    return likeliest(columns, len(columns[0].values))[0]


def likeliest(columns: Sequence[Column], most: int) -> tuple[dict[tuple[int, ...], float], int]:
    """The likeliest combinations of levels, in order, and how many combinations occur in all."""
    first = columns[0]
    if first.weights is None and len(first.values) > LONG:
        return _commonest(columns, most)
    sums: defaultdict[tuple[int, ...], float] = defaultdict(float)
    keys = zip(*[column.coded[1] for column in columns], strict=True)
    for key, weight in zip(keys, first.weights or repeat(1.0), strict=False):
        sums[key] += weight
    # Rounding keeps equal probabilities in the order of their values.
    ranked = nlargest(most, sorted(sums), key=lambda key: round(log(sums[key] or 5e-324), 9))
    return {key: sums[key] / first.total for key in ranked}, len(sums)


def _commonest(columns: Sequence[Column], most: int) -> tuple[dict[tuple[int, ...], float], int]:
    import numpy as np

    codes = [np.asarray(column.coded[1]) for column in columns]
    cells = np.zeros(len(codes[0]), np.int64)
    for column, own in zip(columns, codes, strict=True):
        cells = cells * len(column.levels) + own
        if cells.max() >= len(cells):
            cells = np.unique(cells, return_inverse=True)[1]
    counts = np.bincount(cells)
    examples = np.zeros(len(counts), np.int64)
    examples[cells] = np.arange(len(cells))
    occurring = np.flatnonzero(counts)
    ranked = occurring[np.argsort(-counts[occurring], kind="stable")[:most]]
    keys = zip(*[own[examples[ranked]].tolist() for own in codes], strict=True)
    shares = (counts[ranked] / columns[0].total).tolist()
    return dict(zip(keys, shares, strict=True)), len(occurring)


class Frame(NamedTuple):
    columns: list[Column]
    chains: int = 1
    # For each draw, whether its trajectory diverged.
    divergent: np.ndarray | None = None

    def named(self, name: str) -> Column:
        return min(self.only([name]).columns, key=lambda column: column.name != name)

    def only(self, names: Sequence[str], classes: bool = False) -> Frame:
        """The columns with these names, or inside the fields with these names.

        With `classes`, a name that fits no other may stand for a regression's, as b for b_x.
        """
        chosen = []
        for name in names:
            inside = f"{name}.", f"{name}["
            found = [c for c in self.columns if c.name == name or c.name.startswith(inside)]
            if classes and not found:
                found = [c for c in self.columns if c.name.startswith(f"{name}_")]
            if not found:
                known = [column.name for column in self.columns]
                hint = suggestion(name, known) or f"the fields are {', '.join(known[:12])}"
                raise Error(f"the values to chart have no field named {name!r}", hint=hint)
            chosen += found
        return self._replace(columns=list(dict.fromkeys(chosen)))

    def without(self, others: Sequence[Column | None]) -> list[Column]:
        excluded = set(others)
        return [column for column in self.columns if column not in excluded]

    def split(self, by: Sequence[Column], conditional: bool = False) -> list[tuple[str, Frame]]:
        """The rows for each combination of levels. Their probabilities stay joint unless asked."""
        parts = []
        for key in product(*[range(len(column.levels)) for column in by]):
            mask = _matching(by, key)
            if any(mask) if isinstance(mask, list) else mask.any():
                name = ", ".join(c.labels[code] for c, code in zip(by, key, strict=True))
                parts.append((name, Frame([c.take(mask, conditional) for c in self.columns])))
        return parts


def _matching(columns: Sequence[Column], key: tuple[int, ...]) -> Values:
    codes = [column.coded[1] for column in columns]
    if len(codes[0]) <= LONG and all(isinstance(each, list) for each in codes):
        return [row == key for row in zip(*codes, strict=True)]
    import numpy as np

    return np.all([np.equal(each, code) for each, code in zip(codes, key, strict=True)], axis=0)
