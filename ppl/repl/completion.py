"""Completes names, fields, commands and paths. It reads values, but runs no user's code."""

from __future__ import annotations

import re
from collections.abc import Iterable

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from ppl.errors import Error
from ppl.interpreter import Interpreter
from ppl.library import LIBRARY
from ppl.repl.shell import USAGE, Shell
from ppl.runtime.members import kind_of, member
from ppl.runtime.values import Value
from ppl.syntax.scanner import KEYWORDS

_PATH = re.compile(r"(?<![\w$.)\]])((?:[\w$]+(?:\[[0-9]+\])*\.)*)([\w$]*)\Z")
_NAME = re.compile(r"(?![0-9])[\w$]+")
_FILE_COMMAND = re.compile(r"\s*:(?:load|save!?)\s+")
_FIELDS = {
    "Array": ["length"],
    "String": ["length"],
    "Tensor": ["data", "dims", "length", "rank"],
    "Distribution": ["params"],
}


class PplCompleter(Completer):
    def __init__(self, shell: Shell) -> None:
        self.shell = shell

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterable[Completion]:
        text = document.text_before_cursor
        if command := _FILE_COMMAND.match(text):
            path = Document(text[command.end() :])
            return PathCompleter(expanduser=True).get_completions(path, event)
        match = _PATH.search(document.current_line_before_cursor)
        if match is None:
            return []
        owner, start = match.groups()
        is_command = text.lstrip() == f":{start}"
        names = (
            USAGE if is_command else _names(self.shell.interpreter, re.findall(r"[\w$]+", owner))
        )
        return [Completion(name, -len(start)) for name in sorted(names) if name.startswith(start)]


def _names(interpreter: Interpreter, path: list[str]) -> set[str]:
    """What can follow a path such as ['fit', 'samples', '0']."""
    if not path:
        return {*interpreter.names(), *KEYWORDS}
    if not interpreter.is_defined(path[0]) and path[0] not in ("globalStore", "argv"):
        return _under(".".join(path) + ".")
    run = interpreter.run
    value = {"globalStore": run.store, "argv": run.argv, **interpreter.definitions()}
    try:
        with interpreter.active():
            for name in path:
                value = member(value, name)
            return {name for name in _fields(value) if _NAME.fullmatch(name)}
    except Error:
        return set()


def _fields(value: Value) -> Iterable[str]:
    if isinstance(value, dict):
        return value
    if value is None:
        return ()
    sampled = ["samples", "diagnostics"] if hasattr(value, "draws") else []
    return [*sampled, *_FIELDS.get(kind_of(value), ()), *_under(f"{kind_of(value)}#")]


def _under(prefix: str) -> set[str]:
    return {name.removeprefix(prefix).split(".")[0] for name in LIBRARY.members(prefix)}
