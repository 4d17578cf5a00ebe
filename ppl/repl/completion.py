"""Completes names, fields, commands and paths. It reads values, but runs no user's code."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from ppl.errors import Error
from ppl.frontend.cursor import is_prose
from ppl.interpreter import Interpreter
from ppl.library import LIBRARY
from ppl.repl.shell import USAGE
from ppl.runtime.members import kind_of, member
from ppl.runtime.values import Value
from ppl.syntax.scanner import KEYWORDS

_PATH = re.compile(r"(?:(?<![\w$.)\]])|(?<=\.\.\.))((?:[\w$]+(?:\[[0-9]+\])*\.)*)([\w$]*)\Z")
_LONGEST_PATH = 300
_NAME = re.compile(r"(?![0-9])[\w$]+")
_FILE_COMMAND = re.compile(r"\s*:(?:load|save!?)\s+")
_FIELDS = {
    "Array": ["length"],
    "String": ["length"],
    "Tensor": ["data", "dims", "length", "rank"],
    "Distribution": ["params"],
}


class Completions(NamedTuple):
    # What has been typed of the word, and each whole word that could replace it.
    typed: str
    words: list[str]


def complete(interpreter: Interpreter, before: str) -> Completions:
    """For the text before the cursor, in the REPL or a notebook."""
    if command := _FILE_COMMAND.match(before):
        folder, typed = os.path.split(before[command.end() :])
        return _starting(typed, _files(os.path.expanduser(folder) or "."))
    if command := re.fullmatch(r"\s*:(\w*)", before):
        return _starting(command[1], USAGE)
    found = path_before(before)
    return _starting(found[1], names_after(interpreter, found[0])) if found else Completions("", [])


def _starting(typed: str, words: Iterable[str]) -> Completions:
    return Completions(typed, sorted(word for word in words if word.startswith(typed)))


def _files(folder: str) -> list[str]:
    try:
        return [entry.name + os.sep * entry.is_dir() for entry in os.scandir(folder)]
    except (OSError, ValueError):
        return []


def path_before(before: str) -> tuple[list[str], str] | None:
    """For `fit.samples[0].va`, ['fit', 'samples', '0'] and 'va'. None where no name can go."""
    match = _PATH.search(before.rpartition("\n")[2][-_LONGEST_PATH:])
    if match is None or is_prose(before):
        return None
    return re.findall(r"[\w$]+", match[1]), match[2]


def names_after(interpreter: Interpreter, path: list[str]) -> set[str]:
    """What can follow a path such as ['fit', 'samples', '0']."""
    if not path:
        return {*interpreter.names(), *KEYWORDS}
    if not interpreter.is_defined(path[0]) and path[0] not in ("globalStore", "argv"):
        return _under(".".join(path) + ".")
    run = interpreter.run
    value = {"globalStore": run.execution.store, "argv": run.argv, **interpreter.definitions()}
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
    return [*sampled, *members_of(kind_of(value))]


def members_of(kind: str) -> list[str]:
    """The fields and methods of an 'Array', say."""
    return [*_FIELDS.get(kind, ()), *_under(f"{kind}#")]


def _under(prefix: str) -> set[str]:
    return {name.removeprefix(prefix).split(".")[0] for name in LIBRARY.members(prefix)}
