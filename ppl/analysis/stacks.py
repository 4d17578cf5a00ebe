"""Many values as plain JSON data, a column at a time, so that numbers stay exact and compact.

A stack is an object with one key, which says what all its values are:

    numbers, booleans   base64 of little-endian doubles, or of a byte each
    plain               an array of strings and nulls
    undefined           an array of nulls
    objects             an array of [field, stack]
    arrays              a stack for each position
    tensors             [shape, stack of their entries as arrays]
    each                a stack for each value, where they differ in shape
"""

from __future__ import annotations

from base64 import b64decode, b64encode
from math import prod

import numpy as np

from ppl.errors import Error
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import NULL, Null, Value, describe

# What `json` reads and writes.
Json = Value

MAX_DEPTH = 100
_LAYOUTS = {"numbers": "<f8", "booleans": "u1"}


def stack_of_column(column: np.ndarray) -> Json:
    kind = "booleans" if column.dtype == bool else "numbers"
    return {kind: b64encode(column.astype(_LAYOUTS[kind]).tobytes()).decode()}


def stack(values: list[Value], depth: int = 0) -> Json:
    if depth > MAX_DEPTH:
        raise Error(f"a stored value can nest at most {MAX_DEPTH} deep")
    kinds, first = set(map(type, values)), values[0]
    if kinds in ({float}, {bool}):
        return stack_of_column(np.array(values))
    if kinds <= {str, Null}:
        return {"plain": [None if value is NULL else value for value in values]}
    if kinds == {type(None)}:
        return {"undefined": values}
    # Empty objects and arrays go one by one, so that a small file cannot stand for a huge value.
    is_sized = len(values) == 1 or not isinstance(first, dict | list) or len(first) > 0
    if is_sized and all(issubclass(kind, dict) for kind in kinds):
        if len(set(map(tuple, values))) == 1:
            return {"objects": [[k, stack([v[k] for v in values], depth + 1)] for k in first]}
    elif is_sized and kinds == {list} and len(set(map(len, values))) == 1:
        return {"arrays": [stack(list(part), depth + 1) for part in zip(*values, strict=True)]}
    elif kinds == {Tensor} and len({value.shape for value in values}) == 1:
        return {"tensors": [first.shape, stack([list(v.entries) for v in values], depth + 1)]}
    if len(values) == 1:
        hint = "return numbers, booleans, strings, tensors, and arrays and objects of these"
        raise Error(f"only data can be stored, but there is {describe(first)}", hint=hint)
    return {"each": [stack([value], depth + 1) for value in values]}


def column_of(stacked: Json, count: int) -> np.ndarray | None:
    """None unless it is of numbers or booleans."""
    ((kind, content),) = stacked.items()
    if kind not in _LAYOUTS:
        return None
    column = np.frombuffer(b64decode(content, validate=True), _LAYOUTS[kind]).reshape(count)
    return column.astype(bool if kind == "booleans" else float)


def unstack(stacked: Json, count: int) -> list[Value]:
    """Raises ValueError, or the like, for anything that `stack` could not have made."""
    if (column := column_of(stacked, count)) is not None:
        return column.tolist()
    values: list[Value]
    match stacked:
        case {"plain": list(texts)} if set(map(type, texts)) <= {str, type(None)}:
            values = [NULL if text is None else text for text in texts]
        case {"undefined": list(nulls)}:
            values = [None] * len(nulls)
        case {"objects": list(fields)} if all(type(name) is str for name, _ in fields):
            names = [name for name, _ in fields]
            rows = _side_by_side([part for _, part in fields], count)
            values = [dict(zip(names, row, strict=True)) for row in rows]
        case {"arrays": list(parts)}:
            values = _side_by_side(parts, count)
        case {"tensors": [list(shape), entries]} if all(type(n) is int and n >= 0 for n in shape):
            values = [_tensor(each, tuple(shape)) for each in unstack(entries, count)]
        case {"each": list(parts)}:
            values = [unstack(part, 1)[0] for part in parts]
        case _:
            raise ValueError("not a stack")
    if len(values) != count:
        raise ValueError("a stack of the wrong length")
    return values


def _side_by_side(parts: list[Json], count: int) -> list[Value]:
    return list(map(list, zip(*[unstack(part, count) for part in parts], strict=True))) or [[]]


def _tensor(entries: Value, shape: tuple[int, ...]) -> Tensor:
    is_numeric = type(entries) is list and set(map(type, entries)) <= {float}
    if not (is_numeric and shape and len(entries) == prod(shape)):
        raise ValueError("not a tensor")
    return Tensor(entries, shape)
