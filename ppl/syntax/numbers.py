"""Reads a table of numbers, such as [[0.2, 0.8], [0.5, 0.5]], as one token, which is far faster."""

import re
from typing import Any

from ppl.source import Source, Span
from ppl.syntax.tree import Tree

DEEPEST = 12
# The brackets that open before a row, its numbers, those that close after it, and any comma.
_ROW = re.compile(r"(\[[\[ \t\r\n]*+)([-+0-9.eE, \t\r\n]++)(\][\] \t\r\n]*+)(,[ \t\r\n]*+)?")


class Numbers(Tree):
    """`value` is a list of floats, or a list of such values."""

    __slots__ = ("value",)

    def __init__(self, value: list[Any], span: Span) -> None:
        super().__init__("NUMBERS", (), span)
        self.value = value


def numbers_at(source: Source, start: int) -> Numbers | None:
    """The table that starts here, if one does."""
    found: list[Any] = []
    inner: list[Any]
    unclosed, place = [found], start
    while row := _ROW.match(source.text, place):
        opening, numbers, closing, comma = row.groups()
        for _ in range(opening.count("[")):
            unclosed[-1].append(inner := [])
            unclosed.append(inner)
        try:
            inner += map(float, numbers.split(","))
        except ValueError:
            return None
        if len(unclosed) > DEEPEST:
            return None
        if (closed := closing.count("]")) >= len(unclosed) - 1:
            # Any further brackets close what the table stands in.
            beyond = closing.split("]", len(unclosed) - 1)[-1]
            return Numbers(found[0], Span(source, start, row.end(3) - len(beyond)))
        if not comma:
            return None
        del unclosed[-closed:]
        place = row.end()
    return None
