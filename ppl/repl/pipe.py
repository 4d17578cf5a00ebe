"""Cuts a stream into inputs."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from queue import Empty, SimpleQueue
from threading import Thread

from ppl.repl.boundaries import code_in, continues, is_unfinished
from ppl.source import Source

# Seconds to wait for a line that might continue a statement. Its writer may be waiting for us.
PATIENCE = 0.25


def inputs(descriptor: int) -> Iterator[Source]:
    lines, text, lines_before = _Lines(descriptor), "", 0
    while line := lines.take():
        text += line
        if not continues(text, lines.upcoming()) and not is_unfinished(text):
            # Padded, so that an error gives its line in the whole stream.
            if code_in(text):
                yield Source("\n" * lines_before + text, "<stdin>")
            text, lines_before = "", lines_before + text.count("\n")
    if text:
        yield Source("\n" * lines_before + text, "<stdin>")


class _Lines:
    """A stream's lines, and '' at its end. A thread reads them, so that a wait can time out."""

    def __init__(self, descriptor: int) -> None:
        self.arriving = SimpleQueue[str]()
        self.seen = deque[str]()
        Thread(target=self._read, args=[descriptor], daemon=True).start()

    def take(self) -> str:
        return self.seen.popleft() if self.seen else self.arriving.get()

    def upcoming(self) -> str:
        """The lines ahead, as far as the first that has code, if they come promptly."""
        while not code_in(ahead := "".join(self.seen)) and "" not in self.seen:
            try:
                self.seen.append(self.arriving.get(timeout=PATIENCE))
            except Empty:
                break
        return ahead

    def _read(self, descriptor: int) -> None:
        try:
            with open(
                descriptor, encoding="utf-8-sig", errors="surrogateescape", closefd=False
            ) as file:
                for line in file:
                    self.arriving.put(line)
        finally:
            self.arriving.put("")
