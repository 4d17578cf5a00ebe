"""Python's stand-ins for values that are not plain data: distributions, fits and functions."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol

from ppl.runtime.values import Value

# What pickle needs to make a value again: a function, and its arguments.
Reduced = tuple[Callable[[bytes], object], tuple[bytes]]


class Origin(Protocol):
    """What a handle needs from the session that made its value. `Connection` provides it."""

    def active(self) -> AbstractContextManager[None]: ...
    def call(self, builtin: str, *arguments: object) -> Any: ...
    def to_python(self, value: Value) -> Any: ...
    def reduced(self, value: Value) -> Reduced: ...


class Handle:
    """Holds one of a program's values, and can be passed back to a program as that value."""

    def __init__(self, value: Value, origin: Origin) -> None:
        self._value = value
        self._origin = origin

    def __reduce__(self) -> Reduced:
        return self._origin.reduced(self._value)
