"""Program text, and places in it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

LINE_BREAK = re.compile("\r\n|[\n\r\u2028\u2029]")
EXCERPT_WIDTH = 100


class Source:
    """A program's text. Errors never point into an `internal` one, which is library code."""

    def __init__(
        self,
        text: str,
        name: str = "<program>",
        *,
        folder: str | None = None,
        internal: bool = False,
    ) -> None:
        self.folder = folder
        self.text = text.removeprefix("\ufeff")
        self.name = name
        self.internal = internal


class Span:
    """A stretch of a source. Spans compare by identity, so each names one site in a program."""

    __slots__ = ("end", "source", "start")

    def __init__(self, source: Source, start: int, end: int) -> None:
        self.source = source
        self.start = start
        self.end = end

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def position(self) -> tuple[int, int]:
        """The line and column where the span starts, counted from 1."""
        before = LINE_BREAK.split(self.source.text[: self.start])
        return len(before), len(before[-1]) + 1

    def __str__(self) -> str:
        line, column = self.position
        return f"{self.source.name}:{line}:{column}"

    def excerpt(self) -> str:
        """The span's first line, with the span underlined."""
        line, column = self.position
        skipped = max(0, column - 1 - EXCERPT_WIDTH // 2) if column > EXCERPT_WIDTH - 20 else 0
        text = LINE_BREAK.split(self.source.text)[line - 1][skipped : skipped + EXCERPT_WIDTH]
        text = "".join(c if c.isprintable() else " " for c in text)
        indent = column - 1 - skipped
        width = max(1, min(self.end - self.start, len(text) - indent))
        margin = " " * len(str(line))
        return f"  {line} | {text}\n  {margin} | {' ' * indent}{'^' * width}"


# The path of calls that leads to a point of a run: None at the top, otherwise (caller's address,
# step). A step is the Span of a call, or any other hashable label, such as a loop's index.
Address = tuple[Any, Any] | None


def calls_at(at: Address) -> Iterator[Span]:
    """The calls in users' code along an address, innermost first."""
    while at is not None:
        at, step = at
        if type(step) is Span and not step.source.internal:
            yield step
