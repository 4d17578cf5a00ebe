"""Reads the text of a CSV file as rows."""

from __future__ import annotations

import gc
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import islice, repeat
from operator import countOf, indexOf
from typing import NamedTuple

from ppl.data.cells import BadCell, Column, content, is_quoted, looks_numeric, unguarded
from ppl.data.layout import Notes, find_header, has_row_names, open_sheet, quotes_numbers, sample
from ppl.data.records import Record, Sheet
from ppl.data.writing import TOTAL, needs_quotes
from ppl.errors import Error, suggestion
from ppl.runtime.values import Row, Value, check_length

BATCH, MANY_OBJECTS = 500, 200_000


class CsvOptions(NamedTuple):
    """What the user says about a file. Whatever is None is found from the file itself."""

    delimiter: str | None = None
    decimal: str | None = None
    header: int | None = None
    footer: int | None = None
    comments: bool | None = None
    columns: list[str] | None = None
    missing: list[str] | None = None
    text: Collection[str] = ()
    numbers: Collection[str] = ()


def parse_rows(
    text: str, name: str, settings: CsvOptions, warn: Callable[[str], None] = lambda message: None
) -> list[Value]:
    values = _Table(open_sheet(text, name, settings.delimiter), settings).values(warn)
    blank, count = dict.fromkeys(values), len(next(iter(values.values())))
    rows: list[Value] = []
    with _making_no_garbage():
        # A batch of rows stays in the processor's cache while each column is filled in.
        for start in range(0, count, BATCH):
            rows += (batch := list(map(Row, repeat(blank, min(BATCH, count - start)))))
            for heading, column in values.items():
                for row, value in zip(batch, column[start : start + BATCH], strict=True):
                    row[heading] = value
    return rows


@contextmanager
def _making_no_garbage() -> Iterator[None]:
    """Spare the collector from going through a million new rows again and again."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if gc.get_count()[0] > MANY_OBJECTS and not gc.get_freeze_count():
            # Move the new objects to the oldest generation, which is seldom collected.
            gc.freeze()
            gc.unfreeze()
        if was_collecting:
            gc.enable()


class _Table:
    def __init__(self, sheet: Sheet, settings: CsvOptions) -> None:
        self.sheet = sheet
        self.settings = settings
        self.header = header = _header(sheet, settings)
        first = sample(sheet, header.end)
        rows = [row for row in first if len(row.filled) > 1 and not row.has_hash]
        headings = [""] * has_row_names(header, rows) + header.cells
        self.names = settings.columns or [unguarded(content(cell)) for cell in headings]
        self.width = len(self.names)
        self.named = max(place for place, name in enumerate(self.names) if name.strip()) + 1
        self.notes = Notes(sheet, header, self.named, first, settings.comments)
        self.end = self._start_of_footer() if settings.footer else len(sheet.text)
        # Some programs put quotes around every cell, and others around all text, names included.
        self.quotes_mark_text = not (self.width > 1 and quotes_numbers(first)) and not any(
            is_quoted(cell) and not needs_quotes(content(cell)) for cell in header.cells
        )

    def _start_of_footer(self) -> int:
        starts = [record.start for record in self.sheet.records(self.header.end)]
        return min(starts[-(self.settings.footer or 0) :], default=self.header.end)

    def blocks(self) -> Iterator[Record]:
        """The rows, many to a record, each with as many cells as there are names."""
        blocks = self.sheet.blocks(self.header.end, self.end, self.width, self.notes.is_spaced)
        for block, is_regular in blocks:
            if is_regular:
                yield block
            elif self._is_row(block):
                yield self._squared(block)

    def _is_row(self, record: Record) -> bool:
        if record.filled:
            return record not in self.notes
        # A lone column's missing value is written "", to tell it from an empty line.
        return all(map(is_quoted, record.cells)) and (self.width == 1 or self.quotes_mark_text)

    def _squared(self, row: Record) -> Record:
        """The row at the header's width. Only empty cells after the last name may differ."""
        if len(row.cells) < self.named or any(place >= self.width for place in row.filled):
            hint = "quote a cell that holds the delimiter; {footer: 1} leaves out a last note"
            message = f"this row has {len(row.cells)} cells, but the header has {self.width}"
            raise self.sheet.error(row.start, message, hint)
        return Record(row.start, row.end, (row.cells + [""] * self.width)[: self.width])

    def error(self, row: int, message: str, hint: str) -> Error:
        for block in self.blocks():
            if row < (count := len(block.cells) // self.width):
                break
            row -= count
        start = next(islice(self.sheet.records(block.start), row, None)).start
        return self.sheet.error(start, message, hint)

    def _read(self) -> list[Column]:
        columns = []
        for place, given in enumerate(self.names):
            name = given.strip() or f"column{place + 1}"
            by_quotes = self.quotes_mark_text and name not in self.settings.numbers
            columns.append(Column(name, self.settings.missing, by_quotes))
        count, last = 0, list[str]()
        for block in self.blocks():
            count, last = check_length(count + len(block.cells) // self.width), block.cells
            for place, column in enumerate(columns):
                column.add(block.cells[place :: self.width])
        if self.settings.footer is None and count >= 3:
            self._refuse_totals(last[-self.width :], count - 1, columns)
        return columns

    def _refuse_totals(self, last: list[str], row: int, columns: list[Column]) -> None:
        label = next(filter(content, last), "")
        if not TOTAL.fullmatch(content(label)) or not any(map(looks_numeric, last)):
            return
        is_unique = sum(countOf(column.written(), label) for column in columns) == last.count(label)
        if is_unique and not (self.quotes_mark_text and is_quoted(label)):
            hint = "leave it out with {footer: 1}, or keep it with {footer: 0}"
            message = f"the last row, {content(label)!r}, looks like a summary of the rest"
            raise self.error(row, message, hint)

    def _columns(self) -> dict[str, Column]:
        settings, columns = self.settings, dict[str, Column]()
        for given, column in zip(self.names, self._read(), strict=True):
            if column.name in columns:
                hint = "rename one, or name them all: {header: 1, columns: ['x', 'y']}"
                message = f"two columns are named {column.name!r}"
                raise self.sheet.error(self.header.start, message, hint)
            if given.strip() or any(map(content, column.written())):
                columns[column.name] = column
        for name in (*settings.text, *settings.numbers):
            if name not in columns:
                message = f"{self.sheet.name} has no column {name!r}"
                raise Error(message, hint=suggestion(name, columns))
        return columns

    def values(self, warn: Callable[[str], None]) -> dict[str, list[Value]]:
        settings, columns, values = self.settings, self._columns(), dict[str, list[Value]]()
        likely = _decimal_mark(self.sheet, list(columns.values()))
        for name, column in columns.items():
            wanted = str if name in settings.text else float if name in settings.numbers else None
            try:
                values[name] = column.values(wanted, settings.decimal, likely)
            except BadCell as bad:
                row = indexOf(map(content, column.written()), bad.cell)
                message = f"{bad.cell[:40]!r} in the column {name!r} {bad.problem}"
                raise self.error(row, message, bad.hint) from None
            if not wanted and column.is_in_doubt:
                warn(
                    f"{self.sheet.name}: the column {name!r} is read as text, because of the "
                    f"leading zero in {column.padded_cell!r}; "
                    f"say {{numbers: [{name!r}]}} or {{text: [{name!r}]}}"
                )
        return values


def _header(sheet: Sheet, settings: CsvOptions) -> Record:
    if settings.header is None:
        return find_header(sheet) if settings.columns is None else Record(0, 0, settings.columns)
    start = sheet.start_of_line(settings.header)
    header = next(sheet.records(start), None)
    if header is None or header.start != start:
        raise Error(f"{sheet.name}, line {settings.header}: there is no header on this line")
    return header


def _decimal_mark(sheet: Sheet, columns: list[Column]) -> str | None:
    """The mark by which to read a column whose every cell, like 1.234, allows either."""
    # Assume a decimal point, unless a semicolon delimiter or a number with a comma suggests
    # otherwise.
    if sheet.delimiter != ";" and not any(c.holds(",") and c.decimal_marks for c in columns):
        return "."
    evident = {min(column.decimal_marks) for column in columns if len(column.decimal_marks) == 1}
    return min(evident) if len(evident) == 1 else None
