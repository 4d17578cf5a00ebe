"""Calls into an interpreter from Python, and gives the language's values as Python data."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any

import numpy as np

from ppl.api.data import to_value
from ppl.api.distribution import Distribution
from ppl.api.fit import Fit
from ppl.api.handle import Handle, Reduced
from ppl.distributions import base
from ppl.frontend.settings import Settings
from ppl.frontend.terminal import Terminal
from ppl.interpreter import Interpreter
from ppl.library import LIBRARY
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import NULL, Tabular, Value, check_depth, is_function, keys_of

# Each value converted so far, by its id, with the result.
_Seen = dict[int, tuple[Value, object]]


class Connection:
    """Python's way into one interpreter, which it lets one thread use at a time."""

    def __init__(self, interpreter: Interpreter) -> None:
        self.interpreter = interpreter
        self._lock = RLock()

    @contextmanager
    def active(self) -> Iterator[None]:
        with self._lock, self.interpreter.active():
            yield

    def call(self, builtin: str, *arguments: object) -> Any:
        """Call a built-in with Python data. None leaves an argument out."""
        with self.active():
            values = [None if x is None else to_value(x, "the data") for x in arguments]
            return self.to_python(LIBRARY.value(builtin)(None, *values))

    def reduced(self, value: Value) -> Reduced:
        """The value will be unpickled in a session of its own."""
        from ppl.library.additions.parallel.packing import pack

        with self.active():
            return _unpickled, (pack(value),)

    def to_python(self, value: Value) -> Any:
        return self._convert(value, {}, 0)

    def _convert(self, value: Value, seen: _Seen, depth: int) -> object:
        if type(value) in (float, bool, str):
            return value
        if value is None or value is NULL:
            return None
        # A part that is shared stays shared: copying it each time could take exponential space.
        if id(value) not in seen:
            check_depth(depth)
            seen[id(value)] = value, self._compound(value, seen, depth + 1)
        return seen[id(value)][1]

    def _compound(self, value: Value, seen: _Seen, depth: int) -> object:
        if isinstance(value, list):
            return [self._convert(item, seen, depth) for item in value]
        if isinstance(value, dict):
            fields = {key: self._convert(value[key], seen, depth) for key in keys_of(value)}
            return _Table(fields, str(value)) if isinstance(value, Tabular) else fields
        if isinstance(value, Tensor):
            return np.array(value.array[:, 0] if value.shape[1:] == (1,) else value.array)
        if isinstance(value, base.Distribution):
            return (Fit if hasattr(value, "regression") else Distribution)(value, self)
        if is_function(value):
            return Function(value, self)
        return self._convert(value.to_json(), seen, depth)


def _unpickled(packed: bytes) -> object:
    from ppl.library.additions.parallel.packing import unpack

    connection = Connection(Settings().start(Terminal()))
    with connection.active():
        return connection.to_python(unpack(packed))


class _Table(dict[str, Any]):
    """An object that prints as a table in the language, as `summary` does, and so does here."""

    def __init__(self, fields: dict[str, object], text: str) -> None:
        super().__init__(fields)
        self._text = text

    def __repr__(self) -> str:
        return self._text


class Function(Handle):
    """One of a program's functions. Call it with Python data, and it gives Python data."""

    def __call__(self, *arguments: object) -> Any:
        with self._origin.active():
            values = [to_value(argument, "an argument") for argument in arguments]
            return self._origin.to_python(self._value(None, *values))

    def __repr__(self) -> str:
        return "<ppl function>"
