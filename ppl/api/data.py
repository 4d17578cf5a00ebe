"""Python data as the language's values."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import repeat
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from ppl.api.handle import Handle
from ppl.data.categoricals import Categoricals
from ppl.errors import Error
from ppl.runtime.run import current
from ppl.runtime.values import NULL, Row, Value, check_depth, check_length, to_string

if TYPE_CHECKING:
    import pandas as pd


def to_value(data: object, name: str, depth: int = 0) -> Value:
    """A copy of `data`, which errors call `name`."""
    if type(data) in (float, bool, str):
        return data
    if data is None:
        return NULL
    if isinstance(data, Handle):
        return data._value
    check_depth(depth)
    # There can be no data frame unless the caller has imported pandas.
    if pandas := sys.modules.get("pandas"):
        if isinstance(data, pandas.DataFrame):
            return _rows(data, name, depth)
        if isinstance(data, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray):
            return _cells(pandas.Series(data), name, depth)
        if data is pandas.NA or data is pandas.NaT:
            return NULL
    if isinstance(data, np.ndarray | np.generic):
        return _from_numpy(data, name, depth)
    if isinstance(data, Mapping):
        items = [to_value(item, name, depth + 1) for item in data.values()]
        return dict(zip(_keys(list(data), name), items, strict=True))
    if isinstance(data, Sequence) and not isinstance(data, str | bytes | bytearray):
        check_length(len(data))
        return [to_value(item, name, depth + 1) for item in data]
    return _scalar(data, name)


def _scalar(data: object, name: str) -> float | str:
    if isinstance(data, Integral) and abs(int(data)) > 2**53:
        message = f"{name} has an integer beyond 2**53, which a number cannot hold exactly"
        raise Error(message, hint="pass it as a string if it is a label, and as a float if not")
    if isinstance(data, Real | Decimal):
        return float(data)
    if isinstance(data, str):
        return str.__str__(data)
    if isinstance(data, date | time):
        return data.isoformat()
    raise Error(
        f"{name} has a value of type {type(data).__name__}, which a program cannot use",
        hint="data can hold numbers, strings, booleans, None, lists, dicts, arrays and data frames",
    )


def _from_numpy(array: Any, name: str, depth: int) -> Value:
    check_length(array.size)
    if array.dtype.names:
        if array.ndim:
            return [_from_numpy(row, name, depth + 1) for row in array]
        return Row({field: to_value(array[field], name, depth + 1) for field in array.dtype.names})
    if array.dtype.kind in "mM":
        array = np.ma.masked_array(array.astype(str), np.isnat(array))
    items = (array.astype(float) if array.dtype.kind == "f" else array).tolist()
    is_ready = array.dtype.kind in "fb" and not np.ma.is_masked(array)
    return items if is_ready else to_value(items, name, depth + 1)


def with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """A named index, such as groupby leaves, is data too."""
    labels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(labels) if labels else frame


def _rows(frame: pd.DataFrame, name: str, depth: int) -> list[Row]:
    frame = with_index(frame)
    names = _keys(list(frame.columns), name)
    columns = {n: frame.iloc[:, i] for i, n in enumerate(names)}
    cells = [_cells(column, f"{name}.{n}", depth) for n, column in columns.items()]
    by_row = zip(*cells, strict=True) if cells else [()] * len(frame)
    rows = list(map(Row, map(zip, repeat(names), by_row)))
    factors = {
        n: (_levels(column, f"{name}.{n}", depth), bool(column.cat.ordered))
        for n, column in columns.items()
        if column.dtype.name == "category"
    }
    for row in rows if factors else ():
        row.factors = factors
    known = current().part(Categoricals)
    for n in names:
        known.pop(n, None)
    known.update(factors)
    return rows


def _levels(column: pd.Series, name: str, depth: int) -> list[Value]:
    """A Categorical's levels. The intervals that `pandas.cut` makes become their text."""
    levels = column.cat.categories
    is_cut = isinstance(levels, sys.modules["pandas"].IntervalIndex)
    return [to_value(str(level) if is_cut else level, name, depth + 1) for level in levels.tolist()]


def _cells(column: pd.Series, name: str, depth: int) -> list[Value]:
    if column.dtype.name == "category":
        # A missing value has the code -1.
        return list(
            map([*_levels(column, name, depth), NULL].__getitem__, column.cat.codes.tolist())
        )
    is_numeric = isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf"
    if is_numeric and (abs(numbers := column.to_numpy(float)) < 2**53).all():
        return numbers.tolist()
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    return [NULL if missing else to_value(cell, name, depth + 1) for cell, missing in cells]


def _keys(labels: Iterable[object], name: str) -> list[str]:
    """Each label as the string that the language would make of it."""
    keys: dict[str, None] = {}
    for label in labels:
        key = str(label) if type(label) is int else to_string(to_value(label, name))
        if key in keys:
            raise Error(f"{name} has two fields named {key!r}")
        keys[key] = None
    return list(keys)
