"""Making tensors, taking them apart and changing their shapes."""

from __future__ import annotations

from functools import lru_cache
from itertools import accumulate, pairwise
from math import prod

from ppl.errors import Error
from ppl.library.registry import builtin
from ppl.library.webppl.tensors.arguments import (
    require_entries,
    require_list,
    require_shape,
    require_tensor,
)
from ppl.maths import Real
from ppl.runtime.members import index
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value, check_length, mismatch, require_count


@builtin("Vector")
def vector(items: Value) -> Tensor:
    """A tensor with dims `[n, 1]`, from an array of n numbers."""
    return Tensor(require_entries(items, "Vector"))


@builtin("Matrix")
def matrix(rows: Value) -> Tensor:
    """A tensor with dims `[m, n]`, from an array of m rows of n numbers."""
    rows = require_list(rows, "Matrix")
    widths = sorted({len(require_list(row, "each row of Matrix")) for row in rows})
    if len(widths) > 1:
        raise Error(f"Matrix needs rows of one length, but got {widths[0]} and {widths[-1]}")
    check_length(len(rows) * sum(widths))
    return Tensor.of_rows([require_entries(row, "Matrix") for row in rows])


@builtin("Tensor")
def tensor(dims: Value, items: Value) -> Tensor:
    """A tensor with the given dims, from a flat array of its entries, row after row."""
    return _reshape(Tensor(require_entries(items, "Tensor")), dims, "Tensor")


def _filled(dims: Value, entry: float, who: str) -> Tensor:
    shape = require_shape(dims, who)
    size = prod(shape)
    return Tensor(_few_copies(entry, size) if size <= 1_000 else [entry] * size, shape)


@lru_cache(64)
def _few_copies(entry: float, size: int) -> list[float]:
    """One shared list, so that a distribution built from it can reuse its earlier checks."""
    return [entry] * size


@builtin("zeros")
def zeros(dims: Value) -> Tensor:
    """A tensor of zeros, such as `zeros([3, 1])`."""
    return _filled(dims, 0.0, "zeros")


@builtin("ones")
def ones(dims: Value) -> Tensor:
    """A tensor of ones, such as `ones([3, 1])`."""
    return _filled(dims, 1.0, "ones")


@builtin("oneHot")
def one_hot(k: Value, n: Value) -> Tensor:
    """A vector of length `n`, with 1 at position `k` and 0 elsewhere."""
    position, length = require_count(k, "oneHot"), require_count(n, "oneHot")
    if position >= length:
        raise mismatch("oneHot", f"a position below its length, {length}", k)
    return Tensor([float(i == position) for i in range(length)])


@builtin("dims")
def dims_of(t: Value) -> list[float]:
    """The array of a tensor's sizes."""
    return require_tensor(t, "dims").field("dims")


def _joined(tensors: list[Value], who: str) -> list[Real]:
    check_length(sum(require_tensor(t, who).size for t in tensors))
    return [x for t in tensors for x in t.entries]


@builtin("concat")
def concat(vectors: Value) -> Tensor:
    """The vector that joins an array of vectors end to end."""
    return Tensor(_joined(require_list(vectors, "concat"), "concat"))


def _flat(entries: list[Real]) -> Tensor:
    return Tensor(entries, (len(entries),))


def _listed(args: tuple[Value, ...]) -> list[Value]:
    return args[0] if len(args) == 1 and type(args[0]) is list else list(args)


@builtin("T.concat")
def concat_flat(*tensors: Value) -> Tensor:
    """All the entries of the tensors, which may come in an array, with dims `[n]`."""
    return _flat(_joined(_listed(tensors), "T.concat"))


@builtin("T.fromScalars")
def from_scalars(*numbers: Value) -> Tensor:
    """A tensor with dims `[n]`, from n numbers or an array of them."""
    return _flat(require_entries(_listed(numbers), "T.fromScalars"))


@builtin("T.toScalars", "Tensor#toFlatArray")
def to_scalars(t: Value) -> list[Real]:
    """A flat array of the entries, row after row."""
    return list(require_tensor(t, "T.toScalars").entries)


@builtin("Tensor#toArray")
def to_array(t: Tensor) -> list[Value]:
    """The entries in nested arrays, one level for each dimension."""
    parts: list[Value] = list(t.entries)
    for level in range(len(t.shape) - 1, 0, -1):
        size = t.shape[level]
        parts = [parts[i * size : (i + 1) * size] for i in range(prod(t.shape[:level]))]
    return parts


@builtin("T.get")
def get(t: Value, i: Value) -> Value:
    """Entry `i`, counting row after row."""
    return index(require_tensor(t, "T.get").entries, i)


@builtin("Tensor#get")
def get_at(t: Tensor, coordinates: Value) -> Real:
    """The entry at an array of coordinates, such as `[row, column]`."""
    places = [require_count(place, "get") for place in require_list(coordinates, "get")]
    if len(places) != len(t.shape) or any(p >= n for p, n in zip(places, t.shape, strict=True)):
        raise Error(f"{t.describe()} has no entry at {places}")
    return t.entries[sum(place * prod(t.shape[i + 1 :]) for i, place in enumerate(places))]


def _slice(t: Tensor, start: int, end: int) -> Tensor:
    if not start <= end <= t.size:
        raise Error(f"{t.describe()} has no entries from {start} up to {end}")
    return _flat(t.entries[start:end])


@builtin("T.range")
def range_(t: Value, start: Value, end: Value) -> Tensor:
    """The entries from `start` up to, but without, `end`, with dims `[n]`."""
    bounds = [require_count(bound, "T.range") for bound in (start, end)]
    return _slice(require_tensor(t, "T.range"), *bounds)


@builtin("T.split")
def split(t: Value, lengths: Value) -> list[Tensor]:
    """An array of consecutive ranges of the entries, with the given lengths."""
    sizes = [require_count(length, "T.split") for length in require_list(lengths, "T.split")]
    ends = accumulate(sizes, initial=0)
    return [_slice(require_tensor(t, "T.split"), start, end) for start, end in pairwise(ends)]


def _reshape(t: Tensor, dims: Value, who: str) -> Tensor:
    shape = require_shape(dims, who)
    if prod(shape) != t.size:
        raise Error(f"{who} needs {prod(shape)} entries for dims {list(shape)}, but got {t.size}")
    return t.reshaped(shape)


@builtin("T.reshape", "Tensor#reshape")
def reshape(t: Value, dims: Value) -> Tensor:
    """The same entries, with other dims."""
    return _reshape(require_tensor(t, "T.reshape"), dims, "T.reshape")


@builtin("Tensor#clone")
def clone(t: Tensor) -> Tensor:
    """An equal tensor."""
    return t.reshaped(t.shape)
