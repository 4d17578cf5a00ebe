"""Finds the table in a CSV file: its delimiter, its header, and the notes that are not rows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from ppl.data.cells import MISSING, content, is_quoted, looks_numeric
from ppl.data.records import ONE_COLUMN, Record, Sheet
from ppl.errors import Error

DELIMITERS = ",;\t|"
# The layout is judged from this many records with numbers, or of any kind, or this many cells.
ENOUGH_WITH_NUMBERS, ENOUGH, ENOUGH_CELLS = 200, 2_000, 20_000
FEW = 10

# Excel's way for a file to name its own delimiter.
_DECLARATION = re.compile(r'"?sep=(.)"?(?=[\r\n])')
_SPACED_NUMBERS = re.compile(r"^ *+[-0-9.]++(?: ++[-0-9.]++)++ *+\r?$", re.MULTILINE)
# The header that R's write.table gives by default.
_SPACED_NAMES = re.compile(r'"[^"\r\n]*+"(?: "[^"\r\n]*+")++[\r\n]')
_NOTE = re.compile(r"(?:notes?|sources?|comments?|nb|n\.b\.) ?(?::|$)|\*+ ?\w+ |```", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|[A-Z/0]+[!?])")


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
    if _SPACED_NAMES.match(text):
        return Sheet(text, name, " ")
    fits = {mark: _fit(Sheet(text, name, mark)) for mark in DELIMITERS if mark in text}
    best = [mark for mark, fit in fits.items() if fit == max(fits.values()) != ()]
    if len(best) > 1:
        raise Error(
            f"{name}, line 1: the columns could be divided by {' or '.join(map(repr, best))}",
            hint=f"say which, as in {{delimiter: {best[-1]!r}}}",
        )
    if not best and _SPACED_NUMBERS.search(text, 0, 2**18):
        message = f"{name} seems to have spaces between its columns, or within its numbers"
        raise Error(message, hint="say {delimiter: ' '}, or for one column {delimiter: ';'}")
    return Sheet(text, name, best[0] if best else ONE_COLUMN)


def sample(sheet: Sheet, start: int = 0) -> list[Record]:
    """The first records, as far as they can be read. Comments and notes do not count."""
    records: list[Record] = []
    seen = with_numbers = 0
    with suppress(Error):
        for record in sheet.records(start):
            records.append(record)
            seen += not record.has_spaced_hash
            with_numbers += not record.has_spaced_hash and record.numbers > 0
            is_long = with_numbers > FEW and with_numbers * len(record.cells) > ENOUGH_CELLS
            if seen == ENOUGH and not with_numbers and all(map(_may_be_note, records[-FEW:])):
                seen -= (lines := sheet.lines_to_number(record.end)) and lines + ENOUGH_WITH_NUMBERS
            if seen == ENOUGH or with_numbers == ENOUGH_WITH_NUMBERS or is_long:
                break
    return records


def _may_be_note(record: Record) -> bool:
    return len(record.filled) < 2 or _is_sentence(record)


def _fit(sheet: Sheet) -> tuple[int, ...]:
    """How well a delimiter fits, as figures of which each breaks the ties of the one before."""
    records = _without_comments(sample(sheet))
    start = _table_start(records) if records else 0
    table = records[start : start + ENOUGH_WITH_NUMBERS]
    if not table or (width := len(table[0].cells)) < 2:
        return ()
    # Below a lone name, '1,5' is one number with a decimal comma.
    if table[0].numbers == width and len(records[0].cells) < 2 and not _quoted_first(table):
        return ()
    rows = [record for record in table if len(record.cells) == width]
    others = start + len(table) - len(rows)
    # Do not count rows of prose, which split into equal numbers of cells only by chance.
    telling = sum(bool(row.numbers) or not _is_sentence(row) for row in rows)
    stray_quotes = sum('"' in cell and not is_quoted(cell) for row in rows for cell in row.cells)
    return min(telling, FEW), -others, -stray_quotes, sum(row.numbers for row in rows)


def find_header(sheet: Sheet) -> Record:
    """The first record that spans the table. Any above it are a title or notes."""
    if not (records := _without_comments(sample(sheet))):
        list(sheet.records())  # If a record cannot be read, raise that error instead.
        raise Error(f"{sheet.name} is empty: it has not even a header")
    place = _table_start(records)
    header, *body = table = records[place:]
    above = records[place - 1] if place else None
    if above and has_row_names(above, table):
        return above
    if any(record.numbers == len(record.filled) > 1 for record in records[:place]):
        return records[0]  # The table starts here, and its wider rows will be errors.
    is_marked_as_names = header.all_quoted and not quotes_numbers(body)
    if header.numbers == len(header.filled) and not is_marked_as_names:
        if place and not records[0].numbers:
            return records[0]
        hint = "name the columns with {columns: ['x', 'y']}, or insist with {header: 1}"
        raise sheet.error(header.start, "the header should be here, but these are numbers", hint)
    if above and above.end == header.start and not _is_title(above, table):
        hint = "give the header's line number, as in {header: 3}"
        raise sheet.error(above.start, "this row may be a title or a short header", hint)
    return header


def _without_comments(records: list[Record]) -> list[Record]:
    """The records that are not comments. A header may start with `#`, as numpy writes it."""
    plain = [record for record in records if not record.has_hash]
    rows = [record for record in records if not record.has_spaced_hash]
    if len(plain) < 2:
        # The `#` may be data, such as `#1` or `#ff0000`, and not the start of a comment.
        plain = [record for record in rows if not plain or record.start >= plain[0].start]
    if not plain:
        return []
    first = plain[0]
    for above, below in pairwise(records):
        if below is first and _is_commented_header(above, first):
            names = [re.sub(r"^# +(?=\S)", "", above.cells[0]), *above.cells[1:]]
            return [Record(above.start, above.end, names), *plain]
    return plain


def _is_commented_header(comment: Record, below: Record) -> bool:
    if comment.numbers or len(comment.cells) != len(below.cells):
        return False
    if below.numbers == len(below.filled):
        return True
    return not _is_sentence(comment) and (below.numbers > 0 or " " not in comment.cells[0])


def _usual(sizes: Iterator[int]) -> int:
    return max(Counter(sizes).items(), key=lambda pair: (pair[1], pair[0]))[0]


def _table_start(records: list[Record]) -> int:
    if (start := _start_below_notes(records)) is not None:
        return start
    first = _usual(record.filled[0] for record in records)
    last = _usual(record.filled[-1] for record in records)
    if first < last:
        return next(place for place, record in enumerate(records) if record.filled[-1] >= last)
    # Only one column is filled. Its name is just above the numbers, below any notes or gap.
    name = next((place for place, record in enumerate(records) if record.numbers), 0) - 1
    while name > 0 and content(records[name].cells[0]) in MISSING:
        name -= 1
    if name <= 0 or is_quoted(records[name + 1].cells[0]):
        return 0
    has_gap = records[name - 1].end < records[name].start
    all_numbers = all(row.numbers or row.cells[0] in MISSING for row in records[name + 1 :])
    all_prose = name > 1 and all(_count_words(record) > 1 for record in records[:name])
    return name if has_gap or (all_numbers and all_prose) else 0


def _start_below_notes(records: list[Record]) -> int | None:
    """Where the last table starts, if all that is above it is notes, which may outnumber it."""
    wide = [record for record in records if len(record.filled) > 1]
    rows = [row for row in wide if not _is_prose(row)] or wide
    if not rows:
        return None
    last = next((row for row in reversed(rows) if row.numbers), rows[-1])
    if not _is_sentence(last):
        wide = [row for row in rows if row.numbers or not _is_sentence(row)]

    def spans(record: Record) -> bool:
        if record.numbers:
            return len(record.cells) >= len(last.cells)
        return record.filled[-1] >= last.filled[-1]

    start = end = wide.index(last)
    while start and spans(wide[start - 1]):
        start -= 1
    notes, header = wide[:start], wide[start]
    has_table = any(
        len(a.filled) == len(b.filled) and b.numbers > a.numbers for a, b in pairwise(notes)
    )
    is_table = not header.numbers and end - start >= (1 if last.numbers else 2)
    if has_table or not is_table or any(map(spans, notes)):
        return None
    return records.index(header)


def _is_prose(record: Record) -> bool:
    return _is_sentence(record) and " " in content(record.cells[0])


def _is_sentence(record: Record) -> bool:
    return all(record.cells[place].startswith(" ") for place in record.filled[1:])


def _is_title(above: Record, table: list[Record]) -> bool:
    """Whether the row just above a table is surely no part of it."""
    header, *body = table
    is_padded = len(above.filled) == 1 and len(above.cells) == len(header.cells)
    is_prose = _count_words(above) > 1 and _is_sentence(above) and not _is_sentence(header)
    return not header.numbers and (is_padded or is_prose or any(row.numbers for row in body))


def _count_words(record: Record) -> int:
    return len(" ".join(record.cells).split())


def quotes_numbers(rows: list[Record]) -> bool:
    """Whether every cell has quotes, numbers too, so that quotes do not mark text."""
    return all(row.all_quoted for row in rows) and any(row.numbers for row in rows)


def _quoted_first(rows: list[Record]) -> bool:
    return all(is_quoted(row.cells[0]) for row in rows)


def has_row_names(header: Record, rows: list[Record]) -> bool:
    """Whether each row starts with a name that has no heading, as R's write.table has it."""
    if not rows or header.numbers or not rows[0].numbers:
        return False
    if any(len(row.cells) != len(header.cells) + 1 for row in rows):
        return False
    names = [content(row.cells[0]) for row in rows]
    if len(set(names)) < len(names) or not any(content(row.cells[-1]) for row in rows):
        return False
    counted = names == [str(n + 1) for n in range(len(names))]
    unquoted = len(header.cells) > 1 and (counted or not any(map(looks_numeric, names)))
    return unquoted or (header.all_quoted and _quoted_first(rows))


class Notes:
    """Tells the notes and comments below a header from the rows, by what the first rows hold."""

    def __init__(
        self, sheet: Sheet, header: Record, width: int, rows: list[Record], comments: bool | None
    ) -> None:
        self.sheet = sheet
        self.width = width
        self.comments = comments
        rows = [row for row in rows if len(row.cells) >= width and not row.has_hash]
        self.is_spaced = any(_is_sentence(r) and len(r.filled) > 1 for r in [header, *rows[:1]])
        leading = [looks_numeric(r.cells[0]) for r in rows if self.is_spaced or not _is_prose(r)]
        self.starts_with_number = 2 * sum(leading) > len(leading)

    def __contains__(self, record: Record) -> bool:
        first, is_short = content(record.cells[0]), len(record.cells) < self.width
        if record.has_hash:
            return self._is_comment(record) if self.comments is None else self.comments
        is_alone = not any(cell.strip() for cell in record.cells[1:])
        is_note_like = (is_short and not record.numbers) or is_alone or self._is_sentence(record)
        if self.width == 1 or looks_numeric(first) or not is_note_like:
            return False
        is_prose = (self.starts_with_number and " " in first) or (
            is_short and _count_words(record) > 2
        )
        return is_prose or bool(_NOTE.match(first))

    def _is_sentence(self, record: Record) -> bool:
        return not self.is_spaced and len(record.filled) > 1 and _is_prose(record)

    def _is_comment(self, record: Record) -> bool:
        if _SPREADSHEET_ERROR.fullmatch(content(record.cells[0])):
            return False
        if self.starts_with_number or len(record.cells) < self.width or self._is_sentence(record):
            return True
        if record.has_spaced_hash and record.numbers and record.filled[-1] < self.width:
            hint = "leave out such lines with {comments: true}, or keep them with {comments: false}"
            raise self.sheet.error(record.start, "this line may be a comment or a row", hint)
        return record.has_spaced_hash
