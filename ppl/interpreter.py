"""Runs programs, and keeps their definitions. Every front end is a layer over this."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from errno import EBADF, ENOSPC, EPIPE
from typing import TYPE_CHECKING

from ppl.compiler.core import Block, global_name
from ppl.compiler.emit import compile_program
from ppl.compiler.faults import explain
from ppl.compiler.heat import ticker
from ppl.compiler.lower import lower
from ppl.compiler.misuse import misuses
from ppl.compiler.room import room_to_recurse, with_deep_stack
from ppl.compiler.support import support
from ppl.errors import Error
from ppl.library import LIBRARY
from ppl.library.registry import Builtin
from ppl.runtime.console import Console
from ppl.runtime.files import read_source, resolve
from ppl.runtime.run import ACTIVE, Run
from ppl.runtime.values import Value
from ppl.source import Source
from ppl.syntax import Tree, parse
from ppl.syntax.literals import string_value

if TYPE_CHECKING:
    from ppl.machine.process import Machine


class Interpreter:
    def __init__(
        self,
        console: Console | None = None,
        *,
        seed: int | None = None,
        native: bool = True,
        files: bool = True,
    ) -> None:
        self.namespace = support()
        self.run = Run(LIBRARY, console or Console(), 0)
        self.run.native, self.run.files = native, files
        self.run.machine = self._machine
        self.run.work.report_heat_soon = lambda: self.namespace.update(tick=ticker(at_once=True))
        self._started: Machine | None = None
        self.reseed(seed)
        self._included: set[str] = set()

    def reseed(self, seed: int | None) -> None:
        self._seed_given = seed is not None
        self.seed = int.from_bytes(os.urandom(4)) if seed is None else seed
        self.run.reseed(self.seed)
        self.namespace["tick"] = ticker()
        # A program may set a seed of its own, which would not repeat what came before.
        self._first_rng = self.run.rng

    def execute(self, source: Source) -> Value:
        """Run a program, and give its last value."""
        with self.active():
            self.run.forget_warnings()
            self.run.missed = None
            program = parse(source)
            block, _ = self._lower(program)
            for message, span in misuses(program, self.is_builtin):
                self.run.warn(message, (None, span))
            try:
                return with_deep_stack(compile_program(block, self.namespace))
            finally:
                if self._started:
                    self._started.forget()

    def check(self, source: Source) -> list[Error]:
        """The syntax error or the unknown names in a program, found without running it."""
        try:
            with self.active():
                return self._lower(parse(source))[1]
        except Error as error:
            return [error]

    def define(self, name: str, value: Value) -> None:
        self.namespace[global_name(name)] = value

    def definitions(self) -> dict[str, Value]:
        defined = {key: value for key, value in self.namespace.items() if key.startswith("g_")}
        return {bytes.fromhex(key[2:]).decode(): value for key, value in defined.items()}

    @contextmanager
    def active(self) -> Iterator[None]:
        """Make this the current run, as anything that works on its values needs."""
        token = ACTIVE.set(self.run)
        try:
            with room_to_recurse():
                yield
        except Exception as exception:
            # Output that cannot be written is no fault of the program's.
            if isinstance(exception, OSError) and exception.errno in (EPIPE, EBADF, ENOSPC):
                raise
            error = explain(exception)
            if error.hint is None and ("NaN" in error.message or "undefined" in error.message):
                error.hint = self.run.explain_miss()
            if self._first_rng.used and not self._seed_given:
                error.seed = self.seed
            raise error from error.__cause__
        finally:
            ACTIVE.reset(token)

    def _machine(self) -> Machine | None:
        """None on a system that cannot reserve its memory or its stack."""
        if self._started is None and os.name == "posix" and sys.maxsize > 2**32:
            from ppl.machine.process import Machine

            with suppress(OSError, RuntimeError):
                self._started = Machine(self.run)
        return self._started

    def _lower(self, program: Tree) -> tuple[Block, list[Error]]:
        self._included = set()
        return lower(program, self)

    # The compiler's view of the session.

    def is_defined(self, name: str) -> bool:
        return global_name(name) in self.namespace

    def builtin(self, name: str) -> Builtin | None:
        return LIBRARY.builtin(name) if self.is_builtin(name.split(".")[0]) else None

    def value(self, name: str) -> Value:
        return LIBRARY.value(name)

    def is_builtin(self, name: str) -> bool:
        return LIBRARY.is_builtin(name) and not name.startswith("$")

    def names(self) -> Iterable[str]:
        return [*self.definitions(), *LIBRARY.names()]

    def include(self, path: Tree) -> Tree:
        """The statements of another file, or none if this program has them already."""
        try:
            file = resolve(string_value(path), "include", path.span.source.folder)
            if os.path.realpath(file) in self._included:
                return parse(Source(""))
            self._included.add(os.path.realpath(file))
            source = read_source(file)
        except Error as error:
            error.span = error.span or path.span
            raise
        return parse(source)
