"""Writes rows as the text of a CSV file, with the quotes that make it read back the same."""

from __future__ import annotations

import re

from ppl.data.cells import MISSING, could_be_typed, guarded
from ppl.errors import Error
from ppl.runtime.values import NULL, Value, describe, format_number, keys_of

# The label of a last row that sums up the others.
TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe|gesamt|average:?|mean:?", re.IGNORECASE)
# A reader judges a file's quotes by its first rows, and by at least this many.
FEW = 10
# What a reader could take for a delimiter, padding, a comment or a byte order mark.
_SPECIAL = re.compile(r'[,;\t|"\r\n]|^[\s#\ufeff]|\s$|^sep=|^[-0-9. ]+$')


def needs_quotes(text: str) -> bool:
    return bool(
        text in MISSING or _SPECIAL.search(text) or TOTAL.fullmatch(text) or could_be_typed(text)
    )


def format_rows(rows: list[Value]) -> str:
    names: dict[str, None] = {}
    for place, row in enumerate(rows):
        if not isinstance(row, dict):
            raise Error(f"writeCSV needs an array of objects, but row {place} is {describe(row)}")
        if not row.keys() <= names.keys():
            names |= dict.fromkeys(keys_of(row))
    if not names:
        raise Error("writeCSV has nothing to write: there is no row with a field")
    columns = [[_text(name), *_cells(name, [row.get(name) for row in rows])] for name in names]
    # Quotes do not show that a cell is text if it needs them anyway, or if every cell has them.
    all_quoted = len(names) > 1 and all(x[0] == '"' for cells in columns for x in cells[1:FEW])
    for cells in columns:
        if all_quoted or all("," in cell for cell in cells[1:] if cell != "NA"):
            cells[1:] = [f"\"'{x[1:]}" if could_be_typed(x[1:-1]) else x for x in cells[1:]]
    return "".join([",".join(cells) + "\r\n" for cells in zip(*columns, strict=True)])


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _text(text: str) -> str:
    cell = guarded(text)
    return _quoted(cell) if needs_quotes(cell) else cell


def _cells(name: str, values: list[Value]) -> list[str]:
    texts = {value: _text(value) for value in {v for v in values if type(v) is str}}
    is_mixed = texts and not {float, bool}.isdisjoint(map(type, values))
    # A column has one type. Quotes on all of its cells say that this one is text.
    if is_mixed or any(map(could_be_typed, texts)):
        plain = (guarded(v) if type(v) is str else _cell(v, i, name) for i, v in enumerate(values))
        return [
            cell if cell == "NA" != value else _quoted(cell)
            for cell, value in zip(plain, values, strict=True)
        ]
    return [texts[v] if type(v) is str else _cell(v, i, name) for i, v in enumerate(values)]


def _cell(value: Value, place: int, name: str) -> str:
    if type(value) is float:
        # Sixteen digits in a row would read back as an identifier.
        text = format_number(value) if abs(value) < 1e15 else repr(value)
        return text if value == value else "NA"
    if type(value) is bool:
        return "TRUE" if value else "FALSE"
    if value is None or value is NULL:
        return "NA"
    hint = "give each number a field of its own, or use writeJSON"
    raise Error(f"a cell cannot hold {describe(value)}, as {name!r} of row {place} does", hint=hint)
