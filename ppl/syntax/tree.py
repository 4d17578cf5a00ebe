"""The syntax tree."""

from __future__ import annotations

from collections.abc import Sequence

from ppl.source import Span


class Tree:
    """A rule of the grammar and its parts, or a token, which has none."""

    __slots__ = ("children", "kind", "span")
    __match_args__ = ("kind", "children")

    def __init__(self, kind: str, children: Sequence[Tree], span: Span) -> None:
        self.kind = kind
        self.children = children
        self.span = span

    @property
    def text(self) -> str:
        return self.span.text

    @property
    def name(self) -> str:
        return variable_name(self.span.text)


def variable_name(text: str) -> str:
    """One spelling for an accent, which editors save as part of its letter or after it."""
    if text.isascii():
        return text
    from unicodedata import normalize

    return normalize("NFC", text)
