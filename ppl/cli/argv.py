"""Turns the arguments after `--` into the object `argv`, by the rules of npm's minimist."""

from __future__ import annotations

import re

from ppl.runtime.values import Value, to_number

_NUMBER = re.compile(r"0[xX][0-9a-fA-F]+|[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?")
_FLAG = re.compile(r"--?[^-]")
_ENDS_IN_NUMBER = re.compile(r"[0-9]\.?$")


def parse_argv(arguments: list[str]) -> dict[str, Value]:
    argv: dict[str, Value] = {"_": []}
    end = arguments.index("--") if "--" in arguments else len(arguments)
    waiting = arguments[:end][::-1]
    while waiting:
        for name, value in _options(waiting.pop()):
            if value is None:
                value = waiting.pop() if waiting and not _FLAG.match(waiting[-1]) else True
            is_number = isinstance(value, str) and _NUMBER.fullmatch(value)
            _store(argv, name.split("."), to_number(value) if is_number else value)
    for argument in arguments[end + 1 :]:
        _store(argv, ["_"], argument)
    return argv


def _options(argument: str) -> list[tuple[str, str | bool | None]]:
    """The names that an argument sets, with their values. None takes the next argument."""
    if match := re.fullmatch(r"--([^=]+)=(.*)", argument, re.DOTALL):
        return [(match[1], match[2])]
    if match := re.fullmatch(r"--(no-)?(.+)", argument):
        return [(match[2], False if match[1] else None)]
    if not _FLAG.match(argument):
        return [("_", argument)]
    letters: list[tuple[str, str | bool | None]] = []
    for place, letter in enumerate(argument[1:-1], 2):
        rest = argument[place:]
        if letter.isalpha() and rest[0] == "=":
            return [*letters, (letter, rest[1:])]
        is_number = letter.isalpha() and _ENDS_IN_NUMBER.search(rest)
        if is_number or rest == "-" or re.match(r"\W.", rest):
            return [*letters, (letter, rest)]
        letters.append((letter, True))
    return [*letters, (argument[-1], None)]


def _store(record: dict[str, Value], path: list[str], value: Value) -> None:
    """`--a.b` sets a nested field, and an option that is repeated collects an array."""
    *outer, name = path
    for key in outer:
        record = record.setdefault(key, {})
        if not isinstance(record, dict):
            return
    earlier = record.get(name)
    if earlier is None or isinstance(earlier, bool):
        record[name] = value
    else:
        record[name] = [*earlier, value] if isinstance(earlier, list) else [earlier, value]
