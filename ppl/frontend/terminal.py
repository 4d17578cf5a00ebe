"""The console of a process: output on one stream, and everything else on standard error."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TextIO

from ppl.frontend.progress import ProgressBar, width_of
from ppl.runtime.console import Console
from ppl.runtime.printing import harmless


class Terminal(Console):
    def __init__(self, *, verbose: bool = False, output: TextIO | None = None) -> None:
        self.verbose = verbose
        self.output = output
        self._has_bars = width_of(sys.stderr) is not None and sys.stderr.isatty()
        self._bar: ProgressBar | None = None

    def write(self, line: str) -> None:
        self._print(line, self.output or sys.stdout)

    def warn(self, message: str) -> None:
        # Keeps the two streams in order when they go to one file.
        sys.stdout.flush()
        self._print(message, sys.stderr)

    def explain(self, message: str) -> None:
        if self.verbose:
            self.warn(message)

    def progress(self, label: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
        if outermost := self._bar:
            return nullcontext(lambda done: outermost.refresh())
        return self._showing(label, total) if self._has_bars else super().progress(label, total)

    @contextmanager
    def _showing(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        bar = self._bar = ProgressBar(sys.stderr, harmless(label), total)
        try:
            yield bar.update
        finally:
            self._bar = None
            bar.clear()

    def _print(self, text: str, stream: TextIO) -> None:
        if self._bar:
            self._bar.clear()
        stream.write((harmless(text) if stream.isatty() else text) + "\n")
