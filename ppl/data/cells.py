"""Reads a column's cells as numbers, booleans or text. A column has one type."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, filterfalse

from ppl.runtime.values import NULL, Null, Value

# Joins cells. No file may hold it.
SEPARATOR = "\0"

MISSING = ("", "NA")
# These too mean a missing value, but only among numbers or booleans.
_NO_NUMBER = ["na", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None"]
_BOOLEANS = {"true": True, "false": False}
# A spreadsheet runs text that starts like this, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")

# The percent and currency signs that a spreadsheet puts on numbers, and what replaces each.
_DRESSES = {re.compile(r"[^\S\n]?%$", re.MULTILINE): "e-2"} | {
    re.compile(rf"[^\S\n]?[{sign}][^\S\n]?"): "" for sign in "$€£¥"
}
# `(12)` and `12-` may be accountants' negative numbers, but also standard errors or grades.
_NEARLY_NUMBER = re.compile(r"\([0-9][0-9.,]*\)|[0-9][0-9.,]*-")

_SPACERS = " '’\xa0\u202f\u2009"
_COMMENT_AFTER_NUMBER = re.compile(r"(?<=[0-9])[ \t]+#.*")

# More digits than a number keeps mark an identifier.
_TOO_LONG = re.compile(r"\n[0-9]{16,}+\n")
# Leading zeros may pad an identifier or a quantity. The column's name often tells which.
_PADDED = re.compile(r"\n(0[0-9]++)\n")
_IDENTIFIERS = "id code zip zipcode postcode postal fips phone pid key"
# These name an identifier only if no quantity is named too, as it is in `patient_age`.
_UNITS = "subject subj participant patient student item no nr number"
_QUANTITIES = """age year month week day hour minute min second sec score count dose weight height
    length size rating trial total amount"""


class Notation:
    """A way to write numbers: 1,234.5 or 1.234,5."""

    def __init__(self, decimal: str, grouping: str) -> None:
        mark = re.escape(decimal)
        whole = rf"(?:[0-9]++|[1-9][0-9]{{0,2}}(?:[{grouping}{_SPACERS}][0-9]{{3}})+)"
        digits = rf"(?:{whole}(?:{mark}[0-9]*+)?|{mark}[0-9]++)(?:[eE][+-]?[0-9]++)?"
        number = rf"[+\-−]?(?:{digits}|Inf|inf|Infinity)"
        self.one = re.compile(number)
        self._lines = re.compile(rf"(?:{number}\n)*+")
        self._plain = str.maketrans(f"{decimal}−", ".-", grouping + _SPACERS)

    def fits(self, lines: str) -> bool:
        return bool(self._lines.fullmatch(lines + "\n"))

    def read(self, lines: str) -> list[Value]:
        return list(map(float, lines.translate(self._plain).split("\n")))


NOTATIONS = {".": Notation(".", ","), ",": Notation(",", ".")}


_ANY_NUMBER = re.compile("|".join(notation.one.pattern for notation in NOTATIONS.values()))


def is_quoted(cell: str) -> bool:
    return cell.lstrip(" ").startswith('"')


def verbatim(cell: str) -> str:
    """A cell without its quotes, or the spaces outside them."""
    return cell.strip()[1:-1].replace('""', '"') if is_quoted(cell) else cell.strip()


def content(cell: str) -> str:
    return verbatim(cell).strip()


def looks_numeric(cell: str) -> bool:
    return bool(_ANY_NUMBER.fullmatch(content(cell)))


def could_be_typed(text: str) -> bool:
    """Whether text, written as it is, might be read as a number or a boolean."""
    plain = _undressed(_COMMENT_AFTER_NUMBER.sub("", text).strip(), 1)
    return bool(_ANY_NUMBER.fullmatch(plain)) or plain.lower() in _BOOLEANS


def guarded(text: str) -> str:
    """Text as a cell that a spreadsheet will not run."""
    return f"'{text}" if _FORMULA.match(text) or _is_marked(text) else text


def _is_marked(cell: str) -> bool:
    """An apostrophe is also a spreadsheet's way to say that a number is text."""
    return cell.startswith("'") and could_be_typed(cell.lstrip("'"))


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and (_FORMULA.match(cell) or _is_marked(cell)) else cell


def _undressed(lines: str, count: int) -> str:
    """Cells without the percent or currency sign, if every one has it."""
    first = lines.partition("\n")[0]
    for dress, meaning in _DRESSES.items():
        if dress.search(first):
            plain, found = dress.subn(meaning, lines)
            return plain if found == count else lines
    return lines


class BadCell(Exception):
    def __init__(self, cell: str, problem: str, hint: str) -> None:
        self.cell = cell
        self.problem = problem
        self.hint = hint


# A table for `bytes.translate`. The digits 1 to 9 become 1, and any character that cannot be part
# of a plain number or NA becomes a question mark.
_SHAPES = bytes(
    ord("1") if byte in b"123456789" else byte if byte in b"0+-.eENA\0" else ord("?")
    for byte in range(256)
)


def _plain_numbers(cells: list[str], joined: str) -> list[Value] | None:
    """The numbers, if `float` reads them as the notation with a point would, only faster."""
    shapes = f"\0{joined}\0".encode().translate(_SHAPES)
    # Such cells may be identifiers: those with a leading zero, or too many digits.
    is_suspect = b"\x0000" in shapes or b"\x0001" in shapes
    if is_suspect or b"?" in shapes or b"\0" + b"1" * 16 in shapes.replace(b"0", b"1"):
        return None
    with suppress(ValueError):
        if "N" in joined or b"\0\0" in shapes:
            return None if "NAN" in joined else [NULL if c in MISSING else float(c) for c in cells]
        return list(map(float, cells))
    return None


class Column:
    """Cells as they were written, which are added a block at a time and then read together.

    `quotes_mark_text` says that the file's writer put quotes around text and not around numbers.
    """

    def __init__(self, name: str, missing: Collection[str] | None, quotes_mark_text: bool) -> None:
        self.name = name
        self._missing = MISSING if missing is None else ("", *missing)
        self._has_usual_missing = missing is None
        self._blanks = frozenset([*self._missing, *(_NO_NUMBER if missing is None else ())])
        self._quotes_mark_text = quotes_mark_text
        # Each block is one string, since millions of small ones would take ten times the memory.
        self._blocks: list[str] = []
        self._plain: list[Value] | None = [] if missing is None else None

    def add(self, cells: list[str]) -> None:
        self._blocks.append(joined := SEPARATOR.join(cells))
        if self._plain is not None and (numbers := _plain_numbers(cells, joined)):
            self._plain += numbers
        else:
            self._plain = None

    def written(self) -> Iterator[str]:
        return chain.from_iterable(block.split(SEPARATOR) for block in self._blocks)

    def holds(self, text: str) -> bool:
        return any(text in block for block in self._blocks)

    @cached_property
    def _distinct(self) -> list[str]:
        return list(dict.fromkeys(self.written()))

    @cached_property
    def _contents(self) -> list[str]:
        return list(map(content if self.holds('"') else str.strip, self._distinct))

    @cached_property
    def _known(self) -> list[str]:
        return list(filterfalse(self._blanks.__contains__, self._contents))

    @cached_property
    def lines(self) -> str:
        """The known cells, joined so that one regex can check them all."""
        lines = "\n".join(self._known)
        bare = _COMMENT_AFTER_NUMBER.sub("", lines) if "#" in lines else lines
        return _undressed(bare, len(self._known))

    @cached_property
    def _is_marked_as_text(self) -> bool:
        """Whether quotes mark this column as text. A cell with a comma needs quotes anyway."""
        if not (self._quotes_mark_text and self.holds('"')):
            return False
        cells = [cell for cell in self._distinct if cell.strip() not in self._missing]
        return all(map(is_quoted, cells)) and not all("," in cell for cell in cells)

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The decimal marks with which every cell is a number."""
        if self.lines.count("\n") >= len(self._known) or self._is_marked_as_text:
            return set()
        if "." not in self.lines and "," not in self.lines:
            return set(NOTATIONS) if NOTATIONS["."].fits(self.lines) else set()
        return {mark for mark, notation in NOTATIONS.items() if notation.fits(self.lines)}

    @cached_property
    def padded_cell(self) -> str | None:
        """One with a leading zero, in a column that holds nothing but digits."""
        found = self._plain is None and self.decimal_marks and _PADDED.search(f"\n{self.lines}\n")
        return found[1] if found and self.lines.replace("\n", "").isdigit() else None

    def is_named_as(self, names: str) -> bool:
        words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", self.name)]
        return any(word.removesuffix("s") in names.split() for word in words)

    @property
    def is_in_doubt(self) -> bool:
        """Whether nothing shows if its leading zeros pad identifiers or quantities."""
        telling = self.is_named_as(f"{_IDENTIFIERS} {_QUANTITIES}") or (
            self.is_named_as(_UNITS) and not self.is_named_as("of")
        )
        return bool(self.padded_cell) and not telling

    def _holds_identifiers(self) -> bool:
        if self.padded_cell:
            return self.is_named_as(_IDENTIFIERS) or not self.is_named_as(_QUANTITIES)
        lines = f"\n{self.lines}\n"
        return bool(_TOO_LONG.search(lines) or (not self.decimal_marks and _PADDED.search(lines)))

    def values(self, wanted: type | None, decimal: str | None, likely: str | None) -> list[Value]:
        """`wanted` and `decimal` are the user's choices. `likely` is the file's decimal mark."""
        if self._plain is not None and wanted is not str and (decimal or likely) == ".":
            return self._plain
        meanings = dict(zip(self._distinct, self._meanings(wanted, decimal, likely), strict=True))
        return list(map(meanings.__getitem__, self.written()))

    def _meanings(
        self, wanted: type | None, decimal: str | None, likely: str | None
    ) -> list[Value]:
        """What each distinct cell stands for."""
        if wanted is str or (not wanted and (self._is_marked_as_text or self._holds_identifiers())):
            return list(map(self._text, self._distinct))
        if marks := self.decimal_marks & {decimal} if decimal else self.decimal_marks:
            known = iter(NOTATIONS[self._choose(marks, likely)].read(self.lines))
        elif not wanted and self._known and all(c.lower() in _BOOLEANS for c in self._known):
            known = (_BOOLEANS[cell.lower()] for cell in self._known)
        else:
            self._refuse_stray_text(decimal, insist=wanted is float)
            return list(map(self._text, self._distinct))
        return [NULL if cell in self._blanks else next(known) for cell in self._contents]

    def _text(self, cell: str) -> str | Null:
        text = content(cell)
        if is_quoted(cell) and self._has_usual_missing:
            if self._quotes_mark_text:
                return unguarded(verbatim(cell))
            if text == "NA" and self._known:
                return text
        return NULL if text in self._missing else unguarded(text)

    def _choose(self, marks: set[str], likely: str | None) -> str:
        if len(marks) == 1:
            return min(marks)
        if likely is not None or not (mark := re.search("[.,]", self.lines)):
            return likely or "."
        place = self.lines.count("\n", 0, mark.start())
        point, comma = (notation.read(self.lines)[place] for notation in NOTATIONS.values())
        hint = "give the file's decimal mark: {decimal: '.'} or {decimal: ','}"
        raise BadCell(self._known[place], f"could be {point:.15g} or {comma:.15g}", hint)

    def _refuse_stray_text(self, decimal: str | None, insist: bool) -> None:
        """A column of numbers with a slip in it must not quietly turn into text."""
        notations = [NOTATIONS[decimal]] if decimal else NOTATIONS.values()
        known = self._known
        strays = [[c for c in known if not n.one.fullmatch(c)] for n in notations]
        fewest = min(strays, key=len)
        if not fewest or (len(fewest) == len(known) and not self.decimal_marks and not insist):
            return
        stray = {c for c in fewest if not (_ANY_NUMBER.fullmatch(c) or _NEARLY_NUMBER.fullmatch(c))}
        cells = map(content, self.written())
        lead = sum(-1 if cell in stray else 1 for cell in cells if cell not in self._blanks)
        if lead > 0 or self.decimal_marks or insist:
            hint = (
                f"mend it, count it as missing with {{missing: ['NA', {fewest[0][:40]!r}]}}, "
                f"or read the column as text with {{text: [{self.name!r}]}}"
            )
            raise BadCell(fewest[0], "is not a number like the rest of its column", hint)
