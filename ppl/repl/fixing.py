"""Says so when an input fixes the value of a `mem` function for the rest of the session."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import fill, shorten

from ppl.runtime.handlers import Handler
from ppl.runtime.run import Run
from ppl.runtime.values import Value
from ppl.source import Address, Span, calls_at


class _Watcher(Handler):
    """The top level's handler. It finds a call that drew just before `mem` kept a result."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._fixed: Span | None = None
        self._latest: tuple[Address, int] | None = None

    def sample(self, at: Address, dist: Value, options: dict[str, Value] | None) -> Value:
        self.fixed()
        self._latest = at, len(self.run.execution.memory)
        return super().sample(at, dist, options)

    def fixed(self) -> Span | None:
        if (
            self._fixed is None
            and self._latest
            and len(self.run.execution.memory) > self._latest[1]
        ):
            self._fixed = [None, *calls_at(self._latest[0])][-1]
        return self._fixed


@contextmanager
def noting_fixed_values(run: Run) -> Iterator[None]:
    watcher = _Watcher(run)
    usual, run.handler = run.handler, watcher
    try:
        yield
    finally:
        run.handler = usual
        if call := watcher.fixed():
            note = (
                f"note: {shorten(call.text, 50)} drew a mem value outside any model, so it is "
                "now fixed: every later Infer will see that one value. To draw it afresh, define "
                "the mem function again."
            )
            run.console.warn(fill(note, 80))
