"""Format 1 of the golden file: just what the program printed."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from difflib import SequenceMatcher, unified_diff
from typing import NamedTuple

from ppl.testing.golden.lines import MARGINAL, NUMBER, words_of
from ppl.testing.golden.record import is_same


class Tolerance(NamedTuple):
    """Decimal, so that 0.4 is within 0.1 of 0.3, as it is on paper."""

    amount: Decimal
    is_percentage: bool

    def allows(self, expected: str, actual: str) -> bool:
        limit = self.amount * abs(Decimal(expected)) / 100 if self.is_percentage else self.amount
        return abs(Decimal(actual) - Decimal(expected)) <= limit


def differences(
    expected: list[str], actual: list[str], tolerance: Tolerance | None = None
) -> list[str]:
    """The hunks of a unified diff, which leaves out what rounding or the tolerance allows."""
    if expected == actual:
        return []
    expected, actual = _with_outcomes_sorted(expected), _with_outcomes_sorted(actual)
    if tolerance is None:
        actual = _forgiven(expected, actual, lambda line: tuple(NUMBER.split(line)), is_same)
    else:
        actual = _forgiven(expected, actual, words_of, tolerance.allows)
    return list(unified_diff(expected, actual, lineterm=""))[2:]


def _with_outcomes_sorted(lines: list[str]) -> list[str]:
    """A distribution prints its likeliest outcome first, and near ties change places."""
    text = MARGINAL.sub(lambda rows: "\n".join(sorted(rows[0].split("\n"))), "\n".join(lines))
    return text.split("\n") if lines else []


def _forgiven(
    expected: list[str],
    actual: list[str],
    shape: Callable[[str], tuple[str, ...]],
    agree: Callable[[str, str], bool],
) -> list[str]:
    """The actual lines, with each that is near enough replaced by the one expected."""
    lines = list(actual)
    matcher = SequenceMatcher(None, [*map(shape, expected)], [*map(shape, actual)])
    for old, new, count in matcher.get_matching_blocks():
        for offset, wanted in enumerate(expected[old : old + count]):
            if all(map(agree, NUMBER.findall(wanted), NUMBER.findall(actual[new + offset]))):
                lines[new + offset] = wanted
    return lines
