"""Compares a program's output with its golden file."""

from __future__ import annotations

import re
from decimal import Decimal
from difflib import SequenceMatcher, unified_diff
from typing import NamedTuple

# Digits that are part of a name, as in q025 or b.0, are no number.
_NUMBER = re.compile(r"(?<![\w.])-?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")


class Tolerance(NamedTuple):
    """Decimal, so that 0.4 is within 0.1 of 0.3, as it is on paper."""

    amount: Decimal
    is_percentage: bool

    def allows(self, expected: Decimal, actual: Decimal) -> bool:
        limit = self.amount * abs(expected) / 100 if self.is_percentage else self.amount
        return abs(actual - expected) <= limit


def differences(
    expected: list[str], actual: list[str], tolerance: Tolerance | None = None
) -> list[str]:
    """The hunks of a unified diff, which leaves out whatever the tolerance allows."""
    if tolerance is not None:
        actual = _forgiven(expected, actual, tolerance)
    return list(unified_diff(expected, actual, lineterm=""))[2:]


def _forgiven(expected: list[str], actual: list[str], tolerance: Tolerance) -> list[str]:
    """The actual lines, with each that is near enough replaced by the one expected."""
    lines = list(actual)
    matcher = SequenceMatcher(None, [*map(_words, expected)], [*map(_words, actual)])
    for old, new, count in matcher.get_matching_blocks():
        for offset, wanted in enumerate(expected[old : old + count]):
            pairs = zip(_numbers(wanted), _numbers(actual[new + offset]), strict=True)
            if all(tolerance.allows(a, b) for a, b in pairs):
                lines[new + offset] = wanted
    return lines


def _words(line: str) -> tuple[str, ...]:
    """The text between the numbers. Spacing is left out, since it aligns a table's numbers."""
    return tuple(" ".join(part.split()) for part in _NUMBER.split(line))


def _numbers(line: str) -> list[Decimal]:
    return [Decimal(number) for number in _NUMBER.findall(line)]
