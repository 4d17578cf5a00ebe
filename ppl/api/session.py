"""Running programs from Python."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, Literal, TextIO, TypedDict, Unpack

from ppl.api.connection import Connection
from ppl.api.data import to_value
from ppl.errors import Error, suggestion
from ppl.frontend.settings import Settings, checked_seed, execute_file
from ppl.frontend.terminal import Terminal
from ppl.runtime.files import read_source
from ppl.source import Source
from ppl.syntax.mistakes import UNSUPPORTED
from ppl.syntax.scanner import KEYWORDS, TOKEN

Data = Mapping[str, object]
Engine = Literal["auto", "general"]
FilePath = str | os.PathLike[str]


class Session:
    """Runs programs one after another, and keeps their definitions.

    seed: makes the session repeatable.
    engine: 'general' turns native code off.
    files: False stops programs from reading, writing or including any file.
    jobs, dask: a number of cores, or a Dask scheduler's address, for `parallelMap`.
    verbose: says on standard error which method and engine ran, and why.
    output: where `display` and text charts go, in place of standard output.
    """

    _console_type = Terminal

    def __init__(
        self,
        data: Data | None = None,
        *,
        seed: int | None = None,
        engine: Engine = "auto",
        files: bool = True,
        jobs: int | None = None,
        dask: str | None = None,
        verbose: bool = False,
        output: TextIO | None = None,
    ) -> None:
        console = self._console_type(verbose=verbose, output=output)
        self._interpreter = Settings(seed, engine, jobs, dask, files).start(console)
        self._connection = Connection(self._interpreter)
        self._define(data)

    def run(self, source: str, data: Data | None = None, *, seed: int | None = None) -> Any:
        """Run a program, and give its last value as Python data.

        Each key of `data` becomes a variable first, and `seed` restarts the random numbers.
        """
        if not isinstance(source, str):
            message = f"run expects a program's text, but got a {type(source).__name__}"
            raise Error(message, hint="run_file takes a path")
        return self._execute(Source(source), data, seed)

    def run_file(self, path: FilePath, data: Data | None = None, *, seed: int | None = None) -> Any:
        """Like `run`, for a file. The paths in it are relative to its folder."""
        return self._execute(read_source(os.fspath(path)), data, seed)

    def __getitem__(self, name: str) -> Any:
        """A variable's value, as Python data."""
        with self._connection.active():
            defined = self._interpreter.definitions()
            if name not in defined:
                raise Error(f"{name} is not defined", hint=suggestion(name, defined))
            return self._connection.to_python(defined[name])

    def __setitem__(self, name: str, value: object) -> None:
        self._define({name: value})

    def __contains__(self, name: str) -> bool:
        return self._interpreter.is_defined(name)

    def _execute(self, source: Source, data: Data | None, seed: int | None) -> Any:
        with self._connection.active():
            self._define(data)
            if seed is not None:
                self._interpreter.reseed(checked_seed(seed))
            return self._connection.to_python(execute_file(self._interpreter, source))

    def _define(self, data: Data | None) -> None:
        if data is None:
            return
        if not isinstance(data, Mapping):
            message = f"data must be a dict of variables, but is a {type(data).__name__}"
            raise Error(message, hint="give it a name: data={'rows': ...}")
        with self._connection.active():
            values = {_checked_name(name): to_value(value, name) for name, value in data.items()}
            for name, value in values.items():
                self._interpreter.define(name, value)


def _checked_name(name: str) -> str:
    token = TOKEN.fullmatch(name) if isinstance(name, str) else None
    if token is None or token.lastgroup != "NAME" or name in KEYWORDS or name in UNSUPPORTED:
        raise Error(f"{name!r} cannot be the name of a variable")
    return name


class Options(TypedDict, total=False):
    """The keywords of `Session`."""

    seed: int | None
    engine: Engine
    files: bool
    jobs: int | None
    dask: str | None
    verbose: bool
    output: TextIO | None


def run(source: str, data: Data | None = None, **options: Unpack[Options]) -> Any:
    """Run a program in a new `Session`, and give its last value as Python data."""
    return Session(data, **options).run(source)


def run_file(path: FilePath, data: Data | None = None, **options: Unpack[Options]) -> Any:
    """Like `run`, for a file. The paths in it are relative to its folder."""
    return Session(data, **options).run_file(path)
