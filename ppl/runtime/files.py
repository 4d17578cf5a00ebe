"""The one door through which a program reaches files."""

from __future__ import annotations

import os

from ppl.errors import Error
from ppl.runtime.run import current
from ppl.source import Source


def resolve(path: str, who: str, folder: str | None = None) -> str:
    """The file that a program means by `path`, which is relative to its script."""
    run = current()
    if not run.files:
        raise Error(f"{who} is not allowed here: this program is run with file access turned off")
    return os.path.normpath(os.path.join(run.directory if folder is None else folder, path))


def read_text(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", newline="") as file:
            return file.read()
    except OSError as problem:
        raise Error(f"cannot read {path}: {problem.strerror}") from None
    except UnicodeDecodeError as problem:
        line = problem.object.count(b"\n", 0, problem.start) + 1
        message = f"{path}:{line}:1: this file is not UTF-8 text"
        raise Error(message, hint="save it with the encoding UTF-8") from None


def read_source(path: str) -> Source:
    return Source(read_text(path), path, folder=os.path.dirname(path))
