"""Finds the table in a CSV file: its delimiter, its header and its records."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, starmap
from typing import NamedTuple

from ppl.data.cells import looks_numeric
from ppl.errors import Error

DELIMITERS = ",;\t|"
# How many records decide the layout.
SAMPLE = 200
# A file of one column is split by a character that it cannot hold.
_ONE_COLUMN = "\0"

# Excel's way for a file to name its own delimiter.
_DECLARATION = re.compile(r'"?sep=(.)"?(?=[\r\n])')

_SPACED_NUMBERS = re.compile(r"^ *+[-0-9.]++(?: ++[-0-9.]++)++ *+\r?$", re.MULTILINE)


class Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[int]:
        return [place for place, cell in enumerate(self.cells) if cell.strip()]

    @property
    def numbers(self) -> int:
        return sum(map(looks_numeric, self.cells))


class Sheet:
    """A file's text, split by one delimiter."""

    def __init__(self, text: str, name: str, delimiter: str) -> None:
        self.text = text
        self.name = name
        self.delimiter = delimiter

    def error(self, line: int, message: str, hint: str | None = None) -> Error:
        return Error(f"{self.name}, line {line}: {message}", hint=hint)

    def records(self, first_line: int = 1) -> Iterator[Record]:
        return starmap(Record, self.numbered(first_line))

    def numbered(self, first_line: int) -> Iterator[tuple[int, list[str]]]:
        """The cells of each record that is not empty, with the line that it starts on."""
        lines = islice(io.StringIO(self.text, newline=""), first_line - 1, None)
        several = self.delimiter != _ONE_COLUMN
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=several, strict=True)
        line = first_line
        try:
            for cells in reader:
                # A lone column's missing value is written "", to tell it from an empty line.
                if "".join(cells).strip() or (not several and cells == [""]):
                    yield line, cells
                line = first_line + reader.line_num
        except csv.Error as problem:
            hint = 'a quoted cell must end with a quote, and a quote inside it is written ""'
            raise self.error(line, f"this row cannot be read ({problem})", hint) from None

    def sample(self) -> list[Record]:
        """The first records, as far as they can be read."""
        records: list[Record] = []
        with suppress(Error):
            records.extend(islice(self.records(), SAMPLE))
        return records

    def header(self) -> Record:
        """The first record that spans the table. Any above it are a title or notes."""
        records = [record for record in islice(self.records(), SAMPLE) if record.filled]
        if not records:
            raise Error(f"{self.name} is empty: it has not even a header")
        place = _header_place(records)
        header, hint = records[place], "give the header's line number, as in {header: 3}"
        if header.numbers == len(header.filled):
            if place and not records[0].numbers:
                return records[0]  # The rows that are wider than it will be refused.
            hint = "name the columns with {columns: ['x', 'y']}, or insist with {header: 1}"
            raise self.error(header.line, "the header should be here, but these are numbers", hint)
        above = records[place - 1]
        if place and above.line + 1 == header.line and not _is_title(above, records[place:]):
            raise self.error(above.line, "this row may be a title or a short header", hint)
        return header


def _usual(sizes: list[int]) -> int:
    return max(Counter(sizes).items(), key=lambda pair: (pair[1], pair[0]))[0]


def _header_place(records: list[Record]) -> int:
    first = _usual([record.filled[0] for record in records])
    last = _usual([record.filled[-1] for record in records])
    if first < last:
        return next(place for place, record in enumerate(records) if record.filled[-1] >= last)
    # With one full column, only a gap above the name of some numbers shows where a title ends.
    name = next((place for place, record in enumerate(records) if record.numbers), 0) - 1
    return name if name > 0 and records[name - 1].line + 1 < records[name].line else 0


def _is_title(above: Record, table: list[Record]) -> bool:
    """Whether the row just above a table is surely no part of it."""
    header, *body = table
    is_padded = len(above.filled) == 1 and len(above.cells) == len(header.cells)
    return not header.numbers and (is_padded or any(row.numbers for row in body))


def _fit(sheet: Sheet) -> tuple[int, int]:
    """How many records agree on two columns or more, and then how many numbers they hold."""
    records = sheet.sample()
    table = records[_header_place(records) :] if records else []
    widths = [len(record.cells) for record in table]
    # Below a lone name, '1,5' is one number with a decimal comma.
    if not table or widths[0] < 2 or (table[0].numbers == widths[0] and len(records[0].cells) < 2):
        return 0, 0
    return widths.count(widths[0]), sum(record.numbers for record in table)


def open_sheet(text: str, name: str, delimiter: str | None) -> Sheet:
    if "\0" in text:
        hint = "save it as CSV in UTF-8, or give its encoding, as in {encoding: 'utf-16'}"
        raise Error(f"{name} is not text: it holds zero bytes", hint=hint)
    if declared := _DECLARATION.match(text):
        text, delimiter = text[declared.end() :], delimiter or declared[1]
    if delimiter is not None:
        if len(delimiter) != 1 or delimiter in '"\r\n':
            raise Error(f"a delimiter must be one character, and no quote, but got {delimiter!r}")
        return Sheet(text, name, delimiter)
    start = text[: 2**18]
    fits = {mark: _fit(Sheet(start, name, mark)) for mark in DELIMITERS if mark in start}
    best = [mark for mark, fit in fits.items() if fit == max(fits.values()) > (0, 0)]
    if len(best) > 1:
        raise Error(
            f"{name}, line 1: the columns could be divided by {' or '.join(map(repr, best))}",
            hint=f"say which, as in {{delimiter: {best[-1]!r}}}",
        )
    if not best and _SPACED_NUMBERS.search(start):
        message = f"{name} seems to have spaces between its columns, or within its numbers"
        raise Error(message, hint="say {delimiter: ' '}, or for one column {delimiter: ';'}")
    return Sheet(text, name, best[0] if best else _ONE_COLUMN)
