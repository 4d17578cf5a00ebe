"""Evaluates one input at a time: a program, or a command such as `:help`."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from textwrap import fill
from time import perf_counter

from ppl.compiler.scope import bound_names
from ppl.errors import Error, suggestion
from ppl.frontend.settings import execute_file
from ppl.frontend.showing import echo
from ppl.interpreter import Interpreter
from ppl.repl.boundaries import COMMAND, HELP_CALL, QUESTION, code_in
from ppl.repl.fixing import noting_fixed_values
from ppl.runtime.files import read_source
from ppl.runtime.printing import to_json_text
from ppl.runtime.values import Value, describe
from ppl.source import Source
from ppl.syntax import parse

USAGE = {
    "help": ("[NAME]", "describe a built-in or a topic, as ?NAME and help(NAME) do"),
    "load": ("FILE", "run a file, and keep its definitions"),
    "save": ("FILE", "write what has run so far as a program"),
    "save!": ("FILE", "the same, replacing a file that is there"),
    "seed": ("[N]", "restart the random numbers from a seed, or show the seed"),
    "time": ("[CODE]", "time some code, or turn timing on or off for every input"),
    "reset": ("", "forget every definition"),
    "quit": ("", "leave, as Ctrl-D does"),
}


class Shell:
    """The core of the REPL and of the Jupyter kernel."""

    keys = "Tab completes. Alt-Enter starts a new line. Ctrl-R searches history. Ctrl-C interrupts."

    def __init__(self, start: Callable[[], Interpreter]) -> None:
        self.start = start
        self.interpreter = start()
        self.console = self.interpreter.run.console
        self.finished = False
        self.timing = False
        # The inputs that have run, and the files that they have been saved in.
        self.transcript: list[str] = []
        self.saved: set[Path] = set()

    def handle(self, source: Source) -> bool:
        """Act on an input, and tell whether it succeeded."""
        try:
            self._perform(source)
        except Error as error:
            error.seed = None  # The seed alone would not repeat an input, and :seed shows it.
            self.report(error)
            return False
        return True

    def report(self, error: Error) -> None:
        self.console.warn(str(error))

    def show(self, value: Value) -> None:
        self.console.write(echo(value))

    def help_on(self, name: str) -> str:
        from ppl.frontend.reference import help_on

        own = self.interpreter.definitions()
        with self.interpreter.active():
            if name not in own:
                return help_on(name)
            text = f"{name} is defined in this session, as {describe(own[name])}."
            if self.interpreter.is_builtin(name):
                return f"{text} It hides this built-in:\n\n{help_on(name)}"
            return text

    def _perform(self, source: Source) -> None:
        call = None if self.interpreter.is_defined("help") else HELP_CALL.match(source.text)
        if question := call or QUESTION.match(source.text):
            self._obey("help", question[1] or "")
        elif command := COMMAND.match(source.text):
            self._obey(*command.groups())
        else:
            self._evaluate(source, timed=self.timing)

    def _obey(self, name: str, argument: str) -> None:
        match name, argument:
            case "help", "":
                self._list_commands()
            case "help", _:
                self.console.write(self.help_on(argument))
            case "load", path if path:
                self._load(_path(path))
            case "save" | "save!", path if path:
                self._save(_path(path), replacing=name == "save!")
            case "seed", "":
                self.console.write(str(self.interpreter.run.rng.seed))
            case "seed", seed if seed.isdecimal() and len(seed) < 100:
                self.interpreter.reseed(int(seed))
            case "time", "":
                self.timing = not self.timing
                self.console.warn(f"timing is {'on' if self.timing else 'off'}")
            case "time", code:
                self._evaluate(Source(code, "<time>"), timed=True)
            case "reset", "":
                self.interpreter, self.transcript, self.saved = self.start(), [], set()
            case "quit" | "q" | "exit", "":
                self.finished = True
            case _ if name in USAGE:
                raise Error(f"usage: :{name} {USAGE[name][0]}".strip())
            case _:
                hint = suggestion(f":{name}", [f":{known}" for known in USAGE])
                raise Error(f"there is no command :{name}", hint=hint or ":help lists them")

    def _evaluate(self, source: Source, *, timed: bool) -> None:
        if not code_in(source.text) and "/*" not in source.text:
            return
        before, started = self.interpreter.definitions(), perf_counter()
        try:
            with noting_fixed_values(self.interpreter.run):
                value = self.interpreter.execute(source)
        except (Error, KeyboardInterrupt):
            self._record(self._part_that_defined(source, before))
            raise
        seconds = perf_counter() - started
        self._record(source.text)
        self._show(value)
        if timed:
            self.console.warn(f"{seconds:.3f} s")

    def _part_that_defined(self, source: Source, before: dict[str, Value]) -> str:
        """The start of a failed input, as far as its last definition that took effect."""
        now = self.interpreter.definitions()
        changed = {name for name in now if name not in before or before[name] is not now[name]}
        end = 0
        for statement in parse(source).children if changed else ():
            if statement.kind == "declaration":
                names = {n for part in statement.children for n in bound_names(part.children[0])}
                if names and names <= changed:
                    end, changed = statement.span.end, changed - names
        return source.text[:end]

    def _record(self, text: str) -> None:
        if text := text.strip():
            # In a file, such a line would carry on the one before.
            self.transcript.append(f";{text}" if code_in(text)[:1] in list("([`+-/") else text)

    def _show(self, value: Value) -> None:
        if value is not None:
            with self.interpreter.active():
                self.show(value)

    def _list_commands(self) -> None:
        from ppl.frontend.reference import topics

        for command, (argument, purpose) in USAGE.items():
            self.console.write(f"{f':{command} {argument}':14}{purpose}")
        for paragraph in (self.keys, f"Topics: {', '.join(topics())}"):
            self.console.write(f"\n{fill(paragraph)}")

    def _load(self, path: Path) -> None:
        value = execute_file(self.interpreter, read_source(str(path)))
        self._record(f"include({to_json_text(str(path.absolute()))})")
        self._show(value)

    def _save(self, path: Path, *, replacing: bool) -> None:
        mode = "w" if replacing or path.absolute() in self.saved else "x"
        try:
            with open(path, mode, encoding="utf-8", errors="backslashreplace") as file:
                file.writelines(f"{text}\n" for text in self.transcript)
        except FileExistsError:
            raise Error(f"{path} exists already", hint=f":save! {path} replaces it") from None
        except OSError as problem:
            raise Error(f"cannot write {path}: {problem.strerror}") from None
        self.saved.add(path.absolute())
        self.console.warn(f"wrote {path}")


def _path(argument: str) -> Path:
    return Path(os.path.expanduser(argument.strip("'\"")))
