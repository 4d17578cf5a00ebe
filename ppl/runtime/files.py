"""The one door through which a program reaches files."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar

from ppl.errors import Error
from ppl.runtime.run import current
from ppl.source import Source

MAX_BYTES = 256 * 2**20

# Set by `ppl grade`. Given a file and the built-in that asks, it gives the file to use, or refuses.
GATE: ContextVar[Callable[[str, str], str] | None] = ContextVar("gate", default=None)


def resolve(path: str, who: str, folder: str | None = None) -> str:
    """The file that a program means by `path`, which is relative to its script."""
    run = current()
    if not run.files:
        raise Error(f"{who} is not allowed here: this program is run with file access turned off")
    if not path or any(c == "\0" or "\ud800" <= c <= "\udfff" for c in path):
        raise Error(f"{who} needs the name of a file, but got {path[:80]!r}")
    file = os.path.normpath(os.path.join(run.directory if folder is None else folder, path))
    gate = GATE.get()
    return file if gate is None else gate(file, who)


def read_text(path: str, encoding: str = "utf-8", hint: str | None = None) -> str:
    """A file's text, less any byte order mark. `hint` is for a file in another encoding."""
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as problem:
        raise Error(f"cannot read {path}: {problem.strerror}") from None
    if len(content) > MAX_BYTES:
        raise Error(f"cannot read {path}: the limit is {MAX_BYTES >> 20} MB")
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as problem:
        line = content.count(b"\n", 0, problem.start) + 1
        message = f"{path}:{line}:1: this file is not {encoding.upper()} text"
        raise Error(message, hint=hint or "save it with the encoding UTF-8") from None


def read_source(path: str) -> Source:
    return Source(read_text(path), path, folder=os.path.dirname(path))


def write_text(path: str, text: str) -> None:
    """Replace a file in one step, so that a failure leaves the old one whole."""
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".ppl-{os.urandom(8).hex()}")
    try:
        mode = os.stat(target).st_mode if os.path.exists(target) else None
        if mode is not None and not (stat.S_ISREG(mode) and os.access(target, os.W_OK)):
            raise Error(f"cannot write {path}: it is read-only, or not an ordinary file")
        with open(draft, "x", encoding="utf-8", newline="") as file:
            if mode is not None:
                os.chmod(draft, stat.S_IMODE(mode))
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as problem:
        raise Error(f"cannot write {path}: {problem.strerror}") from None
    except UnicodeEncodeError as problem:
        character = problem.object[problem.start]
        raise Error(f"cannot write {path}: {character!r} is half of a character") from None
    finally:
        with suppress(OSError):
            os.remove(draft)
