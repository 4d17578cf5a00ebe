"""Rows to and from the text of a CSV file."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice, repeat
from operator import itemgetter
from typing import NamedTuple

from ppl.data.cells import BadCell, Column, guarded, looks_numeric, unguarded
from ppl.data.layout import Record, Sheet, open_sheet
from ppl.errors import Error, suggestion
from ppl.runtime.values import NULL, Row, Value, check_length, describe, format_number, keys_of

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe|gesamt|average:?|mean:?", re.IGNORECASE)


class Settings(NamedTuple):
    """What the user says about a file. Whatever is None is found from the file itself."""

    delimiter: str | None = None
    decimal: str | None = None
    header: int | None = None
    footer: int | None = None
    columns: list[str] | None = None
    missing: list[str] | None = None
    text: Collection[str] = ()


def parse_rows(text: str, name: str, settings: Settings) -> list[Value]:
    sheet = open_sheet(text, name, settings.delimiter)
    header = _header(sheet, settings)
    body = [cells for _, cells in _body(sheet, header)]
    del body[max(0, check_length(len(body)) - (settings.footer or 0)) :]
    if settings.footer is None and (label := _label_of_totals(body)):
        hint = "leave it out with {footer: 1}, or keep it with {footer: 0}"
        line = _line(sheet, header, len(body) - 1)
        raise sheet.error(line, f"the last row, {label!r}, looks like a summary of the rest", hint)
    columns = _columns(sheet, header, _squared(sheet, header, body), settings)
    del body
    likely = _decimal_mark(sheet, columns)
    values = []
    for column in columns:
        try:
            values.append(column.values(column.name in settings.text, settings.decimal, likely))
        except BadCell as bad:
            line = _line(sheet, header, column.cells.index(bad.cell))
            message = f"{bad.cell[:40]!r} in the column {column.name!r} {bad.problem}"
            raise sheet.error(line, message, bad.hint) from None
    names = [column.name for column in columns]
    return list(map(Row, map(zip, repeat(names), zip(*values, strict=True))))


def _header(sheet: Sheet, settings: Settings) -> Record:
    if settings.header is None:
        return sheet.header() if settings.columns is None else Record(0, settings.columns)
    header = next(sheet.records(settings.header), None)
    if header is None or header.line != settings.header:
        raise sheet.error(settings.header, "there is no header on this line")
    return Record(header.line, settings.columns or header.cells)


def _body(sheet: Sheet, header: Record) -> Iterator[tuple[int, list[str]]]:
    return islice(sheet.numbered(max(header.line, 1)), min(header.line, 1), None)


def _line(sheet: Sheet, header: Record, row: int) -> int:
    return next(islice(_body(sheet, header), row, None))[0]


def _label_of_totals(body: list[list[str]]) -> str | None:
    if len(body) < 3 or not any(map(looks_numeric, body[-1])):
        return None
    label = next(cell for cell in body[-1] if cell.strip())
    is_total = _TOTAL.fullmatch(label.strip()) and not any(label in row for row in body[:-1])
    return label if is_total else None


def _squared(sheet: Sheet, header: Record, body: list[list[str]]) -> list[list[str]]:
    """The records at one width. Only empty cells beyond the last name may come and go."""
    width, named = len(header.cells), header.filled[-1] + 1
    for row, cells in enumerate(body):
        if len(cells) != width:
            if len(cells) < named or "".join(cells[width:]).strip():
                hint = "quote a cell that holds the delimiter; {footer: 1} leaves out a last note"
                message = f"this row has {len(cells)} cells, but the header has {width}"
                raise sheet.error(_line(sheet, header, row), message, hint)
            cells += [""] * (width - len(cells))
    return body


def _columns(
    sheet: Sheet, header: Record, body: list[list[str]], settings: Settings
) -> list[Column]:
    columns: dict[str, Column] = {}
    for place, cell in enumerate(header.cells):
        name = unguarded(cell.strip()) or f"column{place + 1}"
        column = Column(name, list(map(itemgetter(place), body)), settings.missing)
        if name in columns:
            hint = "rename one, or name them all: {header: 1, columns: ['x', 'y']}"
            raise sheet.error(max(header.line, 1), f"two columns are named {name!r}", hint)
        if cell.strip() or any(column.cells):
            columns[name] = column
    for name in settings.text:
        if name not in columns:
            raise Error(f"{sheet.name} has no column {name!r}", hint=suggestion(name, columns))
    return list(columns.values())


def _decimal_mark(sheet: Sheet, columns: list[Column]) -> str | None:
    """The mark by which to read a column whose every cell, like 1.234, allows either."""
    evident = {min(column.decimal_marks) for column in columns if len(column.decimal_marks) == 1}
    if evident:
        return min(evident) if len(evident) == 1 else None
    # Semicolons suggest a country with decimal commas, and 1,234 is never a sure thousand.
    has_commas = any(column.decimal_marks and "," in column.lines for column in columns)
    return None if sheet.delimiter == ";" or has_commas else "."


def format_rows(rows: list[Value]) -> str:
    names: dict[str, None] = {}
    for place, row in enumerate(rows):
        if not isinstance(row, dict):
            raise Error(f"writeCSV needs an array of objects, but row {place} is {describe(row)}")
        if not row.keys() <= names.keys():
            names |= dict.fromkeys(keys_of(row))
    if not names:
        raise Error("writeCSV has nothing to write: there is no row with a field")
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(guarded, names))
    for place, row in enumerate(rows):
        writer.writerow([_cell(row.get(name), place, name) for name in names])
    return text.getvalue()


def _cell(value: Value, place: int, name: str) -> str:
    if type(value) is float:
        # Sixteen digits in a row would read back as an identifier.
        text = format_number(value) if abs(value) < 1e15 else repr(value)
        return text if value == value else "NA"
    if type(value) is str:
        return guarded(value)
    if type(value) is bool:
        return "TRUE" if value else "FALSE"
    if value is None or value is NULL:
        return "NA"
    hint = "give each number a field of its own, or use writeJSON"
    raise Error(f"a cell cannot hold {describe(value)}, as {name!r} of row {place} does", hint=hint)
