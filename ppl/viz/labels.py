"""Numbers and the user's text, as they appear on a chart."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil, floor, isfinite, log10
from unicodedata import combining, east_asian_width

from ppl.runtime.values import format_number
from ppl.viz.chart import Axis, Range, drawable


def plain(text: str, limit: int = 200) -> str:
    """Text on one line, with control characters escaped. Long text loses its middle."""
    if len(text) > 2 * limit:
        text = text[:limit] + text[-limit:]
    if not text.isprintable():
        text = "".join(c if c.isprintable() else escaped(c) for c in text)
    tail = limit // 3
    return text if len(text) <= limit else f"{text[: limit - tail - 1]}…{text[-tail:]}"


def escaped(character: str) -> str:
    return character.encode("unicode_escape").decode()


def width_of(text: str) -> int:
    """The terminal columns that some plain text takes."""
    if text.isascii():
        return len(text)
    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)


def significant(x: float, digits: int = 3) -> str:
    if not isfinite(x) or (x % 1 == 0 and abs(x) < 1e15):
        return format_number(float(x))
    if 0 < abs(x) < 1e-4:
        return f"{x:.{digits}g}".replace("e-0", "e-")
    return format_number(float(f"{x:.{digits}g}"))


def rounded(x: float, scale: float, digits: int = 3) -> str:
    """A number, to the decimal place that gives `scale` so many significant digits."""
    if not (drawable(x) and 0 < scale < float("inf")):
        return significant(x, 6)
    places = digits - 1 - floor(log10(scale))
    if places > 8 or scale >= 1e9:
        return significant(round(x, places), 15)
    return f"{x:z.{max(places, 0)}f}"


def amounts(values: Sequence[float]) -> list[str]:
    """Numbers to be read down a column. One that is not zero never looks like zero."""
    kept = [abs(x) for x in values if drawable(x)]
    if all(x % 1 == 0 for x in kept):
        return [significant(x) for x in values]
    scale = max(kept)
    return [
        significant(x, 2) if 0 < abs(x) < scale / 200 else rounded(x, scale * 0.999) for x in values
    ]


def in_a_cell(probability: float) -> str:
    return f"{probability:.3f}" if probability >= 0.0005 else "<.001" if probability else "0"


def cell_texts(values: Sequence[float], of_probabilities: bool) -> list[str]:
    """What each cell of a shaded table says. One with no value is blank."""
    if of_probabilities:
        return list(map(in_a_cell, values))
    return [text if x == x else "" for x, text in zip(values, amounts(values), strict=True)]


def percent(share: float) -> str:
    return f"{significant(100 * share, 2 if share < 0.1 else 3)}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def round_step(least: float) -> float:
    """The first of 1, 2, 5, 10, ... times a power of ten that is at least `least`."""
    power = 10.0 ** floor(log10(least))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least * (1 - 1e-9))


def ticks(axis: Axis, span: Range, most: int) -> list[tuple[float, str]]:
    """Up to about `most` places along an axis, with their labels."""
    if axis.names:
        stride = ceil(len(axis.names) / most)
        return [(float(i), name) for i, name in enumerate(axis.names)][::stride]
    low, high = span
    step = round_step((high - low) / most)
    steps = range(ceil(low / step - 0.02), floor(high / step + 0.02) + 1)
    return [(i * step, significant(i * step, 14)) for i in steps]
