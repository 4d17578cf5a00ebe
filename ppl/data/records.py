"""Splits a CSV file's text into records and cells.

Python's csv module cannot say which cells were quoted, which is what tells the text "NA" from a
missing value. So a cell here is as it was written, with its quotes, until `content` reads it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from ppl.data.cells import SEPARATOR, content, is_quoted, looks_numeric
from ppl.errors import Error

# A file of one column is split by a character that it cannot hold.
ONE_COLUMN = SEPARATOR

_BREAK = r"(?:\r\n?+|\n)"
_LINE = re.compile(rf"[^\r\n]*+{_BREAK}")
_QUOTED = r' *+"[^"]*+(?:""[^"]*+)*+"'
_HASH = re.compile(r" *+#(?P<spaced>#*+\s)?")


class Record:
    """The cells between two offsets of the text."""

    def __init__(self, start: int, end: int, cells: list[str]) -> None:
        self.start = start
        self.end = end
        self.cells = cells

    @cached_property
    def filled(self) -> list[int]:
        return [place for place, cell in enumerate(self.cells) if content(cell)]

    @cached_property
    def numbers(self) -> int:
        return sum(map(looks_numeric, self.cells))

    @property
    def has_hash(self) -> bool:
        """Whether it starts as a comment does. So does a row with a colour or a rank first."""
        return bool(_HASH.match(self.cells[0]))

    @property
    def has_spaced_hash(self) -> bool:
        return bool((start := _HASH.match(self.cells[0] + " ")) and start["spaced"])

    @property
    def all_quoted(self) -> bool:
        return all(is_quoted(self.cells[place]) for place in self.filled)


class Sheet:
    """A file's text, split by one delimiter."""

    def __init__(self, text: str, name: str, delimiter: str) -> None:
        self.text = text if text.endswith(("\n", "\r")) else text + "\n"
        self.name = name
        self.delimiter = delimiter
        self._mark = mark = re.escape(delimiter)
        # Where spaces divide the cells, several in a row count as one.
        before, after = (" *+", "") if delimiter == " " else ("", rf"(?:(?!{mark})[ \t])*+")
        cell = rf'(?:{before}(?! *+")[^{mark}\r\n]*+|{_QUOTED}{after})'
        self._regular_cell = rf'(?:{before}[^{mark}"\r\n]*+|{_QUOTED}{after})'
        self._ordinary = bytes(set(range(256)) - set(f'{delimiter}"# \t\r\n'.encode()))
        self._cells = re.compile(rf"({cell})(?:{mark}|{_BREAK})")
        self._record = re.compile(rf"{cell}(?:{mark}{cell})*+{_BREAK}")

    def line_at(self, offset: int) -> int:
        feeds, returns, both = (self.text.count(end, 0, offset) for end in ("\n", "\r", "\r\n"))
        return 1 + feeds + returns - both

    def start_of_line(self, line: int) -> int:
        found = next(islice(_LINE.finditer(self.text), line - 1, None), None)
        return found.start() if found else len(self.text)

    def lines_to_number(self, start: int) -> int:
        """How many lines it takes to reach a cell that holds a number, or 0 if none does."""
        number = re.compile(rf"[{self._mark}\n]-?[0-9][0-9.,]*+(?:{self._mark}|{_BREAK})")
        found = number.search(self.text, start)
        return 1 + self.line_at(found.start()) - self.line_at(start) if found else 0

    def error(self, offset: int, message: str, hint: str | None = None) -> Error:
        return Error(f"{self.name}, line {self.line_at(offset)}: {message}", hint=hint)

    def record_at(self, start: int) -> Record:
        found, comment = self._record.match(self.text, start), _HASH.match(self.text, start)
        if comment and (line := _LINE.match(self.text, start)):
            # A stray quote in a comment must not swallow the lines below it.
            runs_on = found and found.end() > line.end() and comment["spaced"]
            if runs_on or not found:
                return Record(start, line.end(), [line[0].rstrip()])
        if not found:
            hint = 'a quoted cell must end with a quote, and a quote inside it is written ""'
            raise self.error(start, "this row cannot be read, because of its quotes", hint)
        return Record(start, found.end(), self._cells.findall(found[0]))

    def records(self, start: int = 0) -> Iterator[Record]:
        """Those that are not empty."""
        while start < len(self.text):
            if (record := self.record_at(start)).filled:
                yield record
            start = record.end

    def blocks(
        self, start: int, end: int, width: int, is_spaced: bool
    ) -> Iterator[tuple[Record, bool]]:
        """Every record, with runs of regular rows joined into one, and whether it is such a run.

        A regular row has `width` cells and no stray quote, and cannot be a note or a comment.
        `is_spaced` says that rows have a space after each delimiter, as sentences do.
        """
        cell, mark = self._regular_cell, self._mark
        phrase = rf'(?:"[^"]*+"|[^{mark}\r\n ]*+ [^{mark}\r\n]*+)'
        suspects = [" *+#", rf'[{mark} \t"]*+[\r\n]', rf"{phrase}{mark}[{mark} \t]*+[\r\n]"]
        suspects += [f"{phrase}{mark} "] * (not is_spaced)
        row = f"(?!{'|'.join(suspects)}){mark.join([cell] * width)}{_BREAK}"
        regular = re.compile(rf"(?:{row}){{1,1000}}+")
        is_tidy = False
        while start < end:
            run = self._bare_rows(start, end, width) if is_tidy else ""
            run = run or ((found := regular.match(self.text, start, end)) and found[0]) or ""
            stop = start + len(run)
            block = Record(start, stop, self._split(run)) if run else self.record_at(start)
            yield block, bool(run)
            start, is_tidy = block.end, len(run) > 1000

    def _bare_rows(self, start: int, end: int, width: int) -> str:
        """The next rows, if they have no quote, space or `#`. Then counting delimiters will do."""
        rows = self.text[start : self.text.rfind("\n", start, min(end, start + 2**15)) + 1]
        skeleton = rows.encode().translate(None, self._ordinary)
        ending = "\r\n" if rows.endswith("\r\n") else "\n"
        empty = self.delimiter * (width - 1) + ending
        is_square = skeleton == empty.encode() * rows.count(ending)
        is_bare = is_square and self.delimiter != " " and f"\n{empty}" not in f"\n{rows}"
        return rows if is_bare else ""

    def _split(self, records: str) -> list[str]:
        in_quotes = "".join(records.split('"')[1::2])
        if self.delimiter == " " or any(end in in_quotes for end in (self.delimiter, "\r", "\n")):
            return self._cells.findall(records)
        for line_break in ("\r\n", "\n", "\r"):
            records = records.replace(line_break, self.delimiter)
        return records.split(self.delimiter)[:-1]
