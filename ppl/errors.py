"""The one kind of failure that users see."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby, islice

from ppl.source import Address, Span, calls_at

CALLS_SHOWN = 6


class Error(Exception):
    """A fault in a program or its data.

    Raise it with no place, and the session adds the one where the program was running.
    """

    def __init__(
        self, message: str, span: Span | None = None, *, hint: str | None = None, at: Address = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.span = span
        self.calls: list[Span] = []
        self.seed: int | None = None
        if at is not None:
            self.place(at)

    def place(self, at: Address) -> None:
        """Point at the innermost call along `at`, and list the calls that led there."""
        distinct = (span for span, _ in groupby(calls_at(at)))
        spans = list(islice(distinct, CALLS_SHOWN + 1))
        if spans:
            self.span, *self.calls = spans

    def __str__(self) -> str:
        lines = (
            [f"{self.span}: {self.message}", self.span.excerpt()] if self.span else [self.message]
        )
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        lines += [f"  called from {call}: {_brief(call.text)}" for call in self.calls]
        if self.seed is not None:
            lines.append(f"  to repeat this run, use seed {self.seed}")
        return "\n".join(lines)


class Unfinished(Error):
    """A syntax error that more text could mend."""


def nearest(name: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    """The known name that `name` is most likely a misspelling of."""
    from difflib import get_close_matches

    by_lower_case = {candidate.lower(): candidate for candidate in known}
    matches = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=cutoff)
    return by_lower_case[matches[0]] if matches else None


def suggestion(name: str, known: Iterable[str]) -> str | None:
    """A hint that offers the nearest known name, if one is near."""
    match = nearest(name, known)
    return None if match is None else f"did you mean {match}?"


def _brief(text: str) -> str:
    words = "".join(c if c.isprintable() else " " for c in text[:200]).split()
    line = " ".join(words)
    return line if len(line) <= 50 else line[:47] + "..."
