"""The choices that every front end offers, and the interpreter that they make."""

from __future__ import annotations

from typing import NamedTuple

from ppl.errors import Error
from ppl.interpreter import Interpreter
from ppl.runtime.console import Console
from ppl.runtime.printing import show
from ppl.runtime.values import Value
from ppl.source import Source


class Settings(NamedTuple):
    seed: int | None = None
    engine: str = "auto"
    jobs: int | None = None
    dask: str | None = None
    files: bool = True

    def start(self, console: Console) -> Interpreter:
        if self.engine not in ("auto", "general"):
            raise Error(f"engine must be 'auto' or 'general', but is {self.engine!r}")
        interpreter = Interpreter(
            console, seed=checked_seed(self.seed), native=self.engine == "auto", files=self.files
        )
        if self.jobs is not None:
            interpreter.run.processes = _whole_number("jobs", self.jobs, 1)
        interpreter.run.cluster = self.dask
        return interpreter


def checked_seed(seed: int | None) -> int | None:
    return None if seed is None else _whole_number("seed", seed, 0)


def _whole_number(name: str, value: int, least: int) -> int:
    if not hasattr(value, "__index__") or value < least:
        raise Error(f"{name} must be a whole number, {least} or more, but is {value!r}")
    return int(value)


def execute_file(interpreter: Interpreter, source: Source) -> Value:
    """Run a program whose paths are relative to its own folder."""
    run = interpreter.run
    before, run.directory = run.directory, source.folder or "."
    try:
        return interpreter.execute(source)
    finally:
        run.directory = before


def run_script(interpreter: Interpreter, source: Source) -> None:
    """Run a file, and print its last value unless that is undefined."""
    value = execute_file(interpreter, source)
    if value is not None:
        with interpreter.active():
            interpreter.run.console.write(show(value))
