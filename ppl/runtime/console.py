"""Where a run's output goes. Front ends subclass this."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any


class Console:
    def write(self, line: str) -> None:
        """A line of the program's own output."""
        print(line)

    def warn(self, message: str) -> None:
        print(message, file=sys.stderr)

    def explain(self, message: str) -> None:
        """Which method and engine ran, and why. Shown only on request."""

    def draw(self, chart: Any, as_text: Callable[[], str]) -> None:
        """Show a chart from `ppl.viz`."""
        self.write(as_text())

    def progress(self, label: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
        """Around a long job, which reports how much of `total` is done."""
        return _UNSEEN


_UNSEEN = nullcontext(lambda done: None)
