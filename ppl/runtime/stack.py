"""Keeps deep programs within the C stack, which is 2 MB on Windows. Python 3.11 overruns it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

# This many levels of nested data, or of nested inference, fit on any stack.
SAFE_LEVELS = 250
LARGE_STACK = 128 * 2**20


class _Token:
    def __init__(self, key: Hashable) -> None:
        self.key = key

    def __reduce__(self) -> tuple[object, ...]:
        return token_for, (self.key,)


_TOKENS: WeakValueDictionary[Hashable, _Token] = WeakValueDictionary()


def token_for(key: Hashable) -> Hashable:
    """The one object that stands for a nested key, so that comparing goes no deeper."""
    return _TOKENS.setdefault(key, _Token(key))


def on_large_stack(job: Callable[[], T]) -> T:
    from ppl.runtime.worker import Worker, on_worker

    return job() if on_worker() else Worker(LARGE_STACK).run(job, lambda: True)
