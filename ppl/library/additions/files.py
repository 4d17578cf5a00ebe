"""Reading and writing data. Paths are relative to the script."""

from __future__ import annotations

from ppl.data.tables import CsvOptions, parse_rows
from ppl.data.writing import format_rows
from ppl.errors import Error
from ppl.inference.options import Options
from ppl.library.javascript.serial import parse_json
from ppl.library.registry import builtin
from ppl.runtime.files import read_text, resolve, write_text
from ppl.runtime.printing import stringify
from ppl.runtime.run import current
from ppl.runtime.values import Row, Value, describe, mismatch

ENCODINGS = ("utf-8", "utf-16", "windows-1250", "windows-1251", "windows-1252", "macintosh")


def _file(path: Value, who: str) -> str:
    if type(path) is not str:
        raise mismatch(who, "the name of a file first", path)
    return resolve(path, who)


@builtin("readCSV")
def read_csv(path: Value, options: Value) -> list[Row]:
    """The rows of a CSV file, as an array of objects with a field for each column.

    A column holds numbers, booleans or text, and an empty or `NA` cell is `null`. The layout is
    found from the file, unless `options` gives it: `delimiter`, `decimal` ('.' or ','), `header`
    (its line number), `footer` (how many last rows to leave out), `comments` (whether rows that
    start with `#` are left out), `columns` (names for a file with no header), `missing` (the cells
    that mean null), `text` and `numbers` (the columns to read so) or `encoding`.
    """
    file, given = (
        _file(path, "readCSV"),
        Options("readCSV", options, (*CsvOptions._fields, "encoding")),
    )
    if type(given.given.get("delimiter", "")) is not str:
        raise given.bad("delimiter", "a character")
    settings = CsvOptions(
        delimiter=given.get("delimiter"),
        decimal=given.choice("decimal", ".", (".", ",")) if "decimal" in given else None,
        header=given.count("header", 1) if "header" in given else None,
        footer=given.count("footer", 0, least=0) if "footer" in given else None,
        comments=given.flag("comments") if "comments" in given else None,
        columns=_strings(given, "columns"),
        missing=_strings(given, "missing"),
        text=_strings(given, "text") or (),
        numbers=_strings(given, "numbers") or (),
    )
    if settings.columns is not None and not "".join(settings.columns).strip():
        raise given.bad("columns", "an array with a name in it")
    hint = "save it as CSV in UTF-8, or give its encoding, as in {encoding: 'windows-1252'}"
    text = read_text(file, given.choice("encoding", "utf-8", ENCODINGS), hint)
    return parse_rows(text, file, settings, current().warn)


def _strings(options: Options, name: str) -> list[str] | None:
    value = options.get(name)
    if value is not None and (type(value) is not list or not set(map(type, value)) <= {str}):
        raise options.bad(name, "an array of strings")
    return value


@builtin("writeCSV")
def write_csv(path: Value, rows: Value) -> None:
    """Writes an array of objects as a CSV file, with `NA` for null and for missing fields.

    Text that a spreadsheet would run as a formula gets an apostrophe, which `readCSV` removes.
    """
    file = _file(path, "writeCSV")
    current().effect("writes a file")
    if type(rows) is not list:
        raise mismatch("writeCSV", "an array of objects", rows)
    write_text(file, format_rows(rows))


@builtin("readJSON")
def read_json(path: Value) -> Value:
    """The value in a JSON file."""
    file = _file(path, "readJSON")
    text = read_text(file)
    try:
        return parse_json(text)
    except Error as error:
        raise Error(f"{file}: {error.message}", hint=error.hint) from None


@builtin("writeJSON")
def write_json(path: Value, value: Value) -> None:
    """Writes a value to a file, as `JSON.stringify(value, null, 2)` gives it."""
    file = _file(path, "writeJSON")
    current().effect("writes a file")
    text = stringify(value, "  ")
    if text is None:
        raise Error(f"writeJSON cannot write {describe(value)}")
    write_text(file, text + "\n")


@builtin("include")
def include(path: Value) -> None:
    """Runs another file's statements here, once, so that its definitions can be used.

    It must be a statement of its own at the top level, with the path in quotes.
    """
    raise Error(
        "include must be a statement of its own at the top level, with the path in quotes",
        hint="write include('shared.ppl'); files are included before the program starts",
    )
