"""A progress bar on one line of a terminal."""

from __future__ import annotations

import os
from time import monotonic
from typing import TextIO

# In seconds: how long a job runs before its bar appears, and how often the bar changes.
DELAY = 1.0
INTERVAL = 0.1
BAR_WIDTH = 24


def width_of(stream: TextIO) -> int | None:
    """None unless it is a real terminal. Spyder's and IDLE's streams only say that they are."""
    try:
        return os.get_terminal_size(stream.fileno()).columns
    except (AttributeError, OSError, ValueError):
        return None


class ProgressBar:
    """A `total` of 0 means that the size of the job is unknown."""

    def __init__(self, stream: TextIO, label: str, total: int) -> None:
        self.stream = stream
        self.label = label
        self.total = total
        self.done = 0
        self.started = monotonic()
        self.due = self.started + DELAY
        self.width_drawn = 0

    def update(self, done: int) -> None:
        self.done = done
        self.refresh()

    def refresh(self) -> None:
        now = monotonic()
        if now >= self.due:
            self.due = now + INTERVAL
            columns = width_of(self.stream) or 80
            self._draw(self.text(now - self.started)[: columns - 1])

    def clear(self) -> None:
        if self.width_drawn:
            self._draw("")

    def text(self, elapsed: float) -> str:
        if not 0 < self.done <= self.total:
            return f"{self.label}  {_duration(elapsed)} so far"
        share = self.done / self.total
        bar = ("█" * int(share * BAR_WIDTH)).ljust(BAR_WIDTH, "░")
        return (
            f"{self.label} {bar} {int(share * 100):3}%  {_duration(elapsed / share - elapsed)} left"
        )

    def _draw(self, text: str) -> None:
        self.stream.write(f"\r{text.ljust(self.width_drawn)}\r")
        self.stream.flush()
        self.width_drawn = len(text)


def _duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
