"""The program's surroundings, and the parts of WebPPL's `util` that programs use."""

from __future__ import annotations

from itertools import count
from time import time

from ppl.library.arguments import typed
from ppl.library.registry import builtin, computed
from ppl.runtime.engine import stays_in_python
from ppl.runtime.run import current
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value, mismatch, require_object, to_string


@builtin("Date.now")
def now() -> float:
    """The number of milliseconds since the start of 1970."""
    current().effect("reads the clock")
    return float(int(1000 * time()))


@computed("argv")
def argv() -> dict[str, Value]:
    """The arguments after `--` on the command line: options by name, and the others in `argv._`."""
    return current().argv


@builtin("util.seedRNG")
@stays_in_python
def seed(number: Value) -> None:
    """Restarts the random numbers from a seed, so that what follows can be repeated."""
    if type(number) is not float or not (0 <= number < 2**63 and number.is_integer()):
        raise mismatch("util.seedRNG", "a whole number that is not negative", number)
    run = current()
    run.effect("sets the seed")
    run.reseed(int(number))


class _Serials(count):
    """The numbers that `util.gensym` has yet to use."""


@builtin("util.gensym")
@stays_in_python
def gensym(prefix: Value) -> str:
    """`prefix` followed by a number that no earlier call has used."""
    run = current()
    run.effect("makes a new name")
    number = next(run.part(_Serials))
    return ("" if prefix is None else to_string(prefix)) + str(number)


@builtin("util.isObject")
def is_object(value: Value) -> bool:
    """Whether the value is a plain object, as `{...}` makes."""
    return isinstance(typed(value), dict)


@builtin("util.isTensor")
def is_tensor(value: Value) -> bool:
    """Whether the value is a tensor."""
    return isinstance(typed(value), Tensor)


@builtin("util.isMatrix")
def is_matrix(value: Value) -> bool:
    """Whether the value is a tensor with two dimensions."""
    return is_tensor(value) and len(value.shape) == 2


@builtin("util.isVector")
def is_vector(value: Value) -> bool:
    """Whether the value is a tensor with one column."""
    return is_matrix(value) and value.shape[1] == 1


@builtin("util.mergeDefaults")
def merge_defaults(options: Value, defaults: Value) -> dict[str, Value]:
    """A copy of `options`, with `defaults` for the fields that it lacks."""
    given = {} if options is None else require_object(options, "util.mergeDefaults")
    fallback = require_object(defaults, "util.mergeDefaults")
    return given | {key: value for key, value in fallback.items() if given.get(key) is None}
