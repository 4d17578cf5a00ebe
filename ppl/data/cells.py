"""Reads a column's cells as numbers, booleans or text. A column has one type."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import filterfalse

from ppl.runtime.values import NULL, Value

MISSING = ("", "NA")
# These too mean a missing value, but only among numbers or booleans.
_NO_NUMBER = ["na", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None"]
_BOOLEANS = {"true": True, "false": False}
# A spreadsheet runs text that starts like this, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")

# How a spreadsheet dresses a whole column of numbers, and what each dress stands for.
_DRESSES = {re.compile(r"[^\S\n]?%$", re.MULTILINE): "e-2"} | {
    re.compile(rf"[^\S\n]?[{sign}][^\S\n]?"): "" for sign in "$€£¥"
}
# Accountants' negatives, which may also be standard errors or grades.
_NEARLY_NUMBER = re.compile(r"\([0-9][0-9.,]*\)|[0-9][0-9.,]*-")

_SPACERS = " '’\xa0\u202f\u2009"
# Leading zeros, or more digits than a number keeps, mark an identifier.
_IDENTIFIER = re.compile(r"\n(?:0[0-9]++|[0-9]{16,}+)\n")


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


def looks_numeric(cell: str) -> bool:
    return any(notation.one.fullmatch(cell.strip()) for notation in NOTATIONS.values())


def guarded(text: str) -> str:
    """Text as a cell that a spreadsheet will not run."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _undressed(lines: str, count: int) -> str:
    """Cells without the percent or currency sign, if every one has it."""
    for dress, meaning in _DRESSES.items():
        if dress.search(lines.partition("\n")[0]):
            plain, found = dress.subn(meaning, lines)
            return plain if found == count else lines
    return lines


class BadCell(Exception):
    def __init__(self, cell: str, problem: str, hint: str) -> None:
        self.cell = cell
        self.problem = problem
        self.hint = hint


class Column:
    """The cells are also joined into lines, so that one regex can check them all."""

    def __init__(self, name: str, cells: Sequence[str], missing: Collection[str] | None) -> None:
        self.name = name
        self.cells = list(map(str.strip, cells))
        self._missing = MISSING if missing is None else ("", *missing)
        blanks = frozenset([*self._missing, *(_NO_NUMBER if missing is None else ())])
        self._known = list(filterfalse(blanks.__contains__, self.cells))
        self.lines = _undressed("\n".join(self._known), len(self._known))

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The decimal marks with which every cell is a number."""
        if self.lines.count("\n") >= len(self._known):
            return set()
        return {mark for mark, notation in NOTATIONS.items() if notation.fits(self.lines)}

    def values(self, as_text: bool, decimal: str | None, likely: str | None) -> list[Value]:
        """`as_text` and `decimal` are the user's choices. `likely` is the file's decimal mark."""
        marks = self.decimal_marks & {decimal} if decimal else self.decimal_marks
        if as_text or _IDENTIFIER.search(f"\n{self.lines}\n"):
            meanings = self._as_text()
        elif marks:
            numbers = NOTATIONS[self._choose(marks, likely)].read(self.lines)
            if len(numbers) == len(self.cells):
                return numbers
            meanings = dict(zip(self._known, numbers, strict=True))
        elif self._known and all(c.lower() in _BOOLEANS for c in self._known):
            meanings = {cell: _BOOLEANS[cell.lower()] for cell in self._known}
        else:
            self._refuse_stray_text(decimal)
            meanings = self._as_text()
        return [meanings.get(cell, NULL) for cell in self.cells]

    def _as_text(self) -> dict[str, Value]:
        return {cell: unguarded(cell) for cell in set(self.cells).difference(self._missing)}

    def _choose(self, marks: set[str], likely: str | None) -> str:
        if len(marks) == 1:
            return min(marks)
        if likely is not None or not (mark := re.search("[.,]", self.lines)):
            return likely or "."
        place = self.lines.count("\n", 0, mark.start())
        point, comma = (notation.read(self.lines)[place] for notation in NOTATIONS.values())
        hint = "give the file's decimal mark: {decimal: '.'} or {decimal: ','}"
        raise BadCell(self._known[place], f"could be {point:.15g} or {comma:.15g}", hint)

    def _refuse_stray_text(self, decimal: str | None) -> None:
        """A column of numbers with a slip in it must not quietly turn into text."""
        notations = [NOTATIONS[decimal]] if decimal else NOTATIONS.values()
        known = dict.fromkeys(self._known)
        strays = [[c for c in known if not n.one.fullmatch(c)] for n in notations]
        fewest = min(strays, key=len)
        if not fewest or (len(fewest) == len(known) and not self.decimal_marks):
            return
        stray = {c for c in fewest if not (looks_numeric(c) or _NEARLY_NUMBER.fullmatch(c))}
        lead = sum(-1 if cell in stray else 1 for cell in self._known)
        if lead > 0 or self.decimal_marks:
            hint = (
                f"mend it, count it as missing with {{missing: ['NA', {fewest[0][:40]!r}]}}, "
                f"or read the column as text with {{text: [{self.name!r}]}}"
            )
            raise BadCell(fewest[0], "is not a number like the rest of its column", hint)
