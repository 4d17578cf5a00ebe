"""Keeps what is compiled from ppl's own source on disk, until any of that source changes."""

from __future__ import annotations

import marshal
import os
import sys
import zlib
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar

import ppl
from ppl.disk_cache import cached
from ppl.native.code import jit

T = TypeVar("T", bound=Any)


@cache
def _version() -> str:
    files = []
    for folder, inner, names in os.walk(os.path.dirname(ppl.__file__)):
        inner[:] = sorted(set(inner) - {"__pycache__"})
        for name in sorted(names):
            status = os.stat(os.path.join(folder, name))
            files.append((name, status.st_mtime_ns, status.st_size))
    with jit.LOCK:
        whole = repr((files, jit.host(), sys.version)).encode()
    return f"{zlib.crc32(whole):08x}{zlib.adler32(whole):08x}"


def stored(key: object, build: Callable[[], T]) -> T:
    name, recipe = f"machine/{_version()}/part", ascii(key).encode()
    return marshal.loads(cached(name, recipe, lambda: marshal.dumps(build())))


def compile_unit(key: tuple[Any, ...]) -> tuple[bytes, dict[str, tuple[Any, ...]]]:
    """A unit's object file, and the symbols that it refers to."""
    from hashlib import sha256

    from ppl.machine.subset.units import unit

    # LLVM takes most of the time, and a change to ppl leaves most units with the same text.
    text, symbols = unit(key)
    recipe = sha256(f"{jit.host()}{text}".encode()).digest()
    return cached("machine/code", recipe, partial(jit.assemble, text, optimise=True)), symbols
