"""Keeps what is slow to derive, such as parse tables and machine code, between processes."""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress


def cached(name: str, recipe: bytes, build: Callable[[], bytes]) -> bytes:
    """What `build` returns, reused for as long as `recipe` stays the same.

    The cache is only a shortcut: a missing, damaged or read-only one is built around.
    """
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    path = os.path.join(home, "ppl", f"{name}-{zlib.crc32(recipe):08x}")
    with suppress(OSError), open(path, "rb") as file:
        checksum, content = file.read(4), file.read()
        if checksum == _checksum(content) and content.startswith(recipe):
            return content[len(recipe) :]
    product = build()
    draft = f"{path}.{os.urandom(6).hex()}"
    try:
        with suppress(OSError):
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            with open(draft, "wb") as file:
                file.write(_checksum(recipe + product) + recipe + product)
            os.replace(draft, path)
    finally:
        with suppress(OSError):
            os.remove(draft)
    return product


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)
