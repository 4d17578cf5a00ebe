"""Explains how to get an optional dependency."""

from collections.abc import Iterator
from contextlib import contextmanager

from ppl.errors import Error


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around the imports of a command that needs an extra."""
    try:
        yield
    except ImportError as problem:
        hint = f"pip install 'ppl-lang[{extra}]'"
        raise Error(f"this command needs {problem.name}, which is missing", hint=hint) from None
