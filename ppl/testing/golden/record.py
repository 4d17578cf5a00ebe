"""What many runs of a program printed, and format 2 of the golden file, which holds that."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import floor, log10
from typing import NamedTuple

from ppl.errors import Error
from ppl.testing.golden.lines import CENSUS, NUMBER, Key, Kind, Line, census, keyed, value_of
from ppl.testing.noise import Estimate, is_rounding

VERSION = 2
# A line is recorded if it is in this share of the runs.
RECURRING = 0.25

_TITLE = "# ppl golden file, format "
_HEADER = re.compile(re.escape(_TITLE) + r"([0-9]{1,9})\b(?:, from ([1-9][0-9]{0,3}) runs?\.)?")
_LEGEND = " a±b is a mean, and the noise of one run."
# The margin of a line says what it is.
_MARGINS = {Kind.OUTCOME: "|   ", Kind.SUMMARY: "=   "}
_TEXT = re.compile(r"(?:  ?|(?P<moves>~)|\?(?P<seen>[1-9][0-9]{0,3})|$)(?(moves) ?|(?(seen) ?))")
_FIGURE = re.compile(rf"±±|({NUMBER.pattern})(?:±([0-9.]+(?:e[-+][0-9]+)?))?")


class Output(dict[Key, Line]):
    """The lines of one run."""

    def __init__(self, lines: Sequence[Line]) -> None:
        super().__init__(keyed([*lines, *census(lines)]))
        self._tables = {key.heading for key in self if key.kind is Kind.OUTCOME}

    def lists_outcomes_of(self, key: Key) -> bool:
        return key.heading in self._tables

    def numbers(self, key: Key) -> list[str] | None:
        """None if this run has nothing to say about the line."""
        if key in self:
            return NUMBER.findall(self[key].text)
        if key.kind is Kind.OUTCOME and self.lists_outcomes_of(key):
            shape = key.row[1]
            assert isinstance(shape, tuple)
            return ["0"] * (len(shape) - 1)
        return None


def is_same(old: str, new: str) -> bool:
    """Whether two exact numbers agree. Long runs of digits, such as a code, must match in full."""
    if old == new or (old.isdecimal() and new.isdecimal() and len(old) < 16):
        return old == new
    return is_rounding(value_of(old), value_of(new)) and not (old + new).isdecimal()


class Entry(NamedTuple):
    # Its numbers are the means.
    line: Line
    # For each number, the standard deviation from run to run. 0 means exact.
    noises: list[float]
    # How many runs had the line, and whether its place among the others varied.
    seen: int
    moves: bool = False

    def __str__(self) -> str:
        noises = iter(self.noises)

        def with_noise(number: re.Match[str]) -> str:
            return f"{number[0]}±{_rounded(noise, noise)}" if (noise := next(noises)) else number[0]

        text = NUMBER.sub(with_noise, self.line.text.replace("±", "±±"))
        return text if self.line.kind is Kind.TEXT else f"{self.line.label} : {text}"


class Record(NamedTuple):
    runs: int
    entries: dict[Key, Entry]

    def __str__(self) -> str:
        origin = f"from {self.runs} runs.{_LEGEND}" if self.runs > 1 else "from 1 run."
        lines = [f"{self._margin(entry)}{entry}".rstrip() for entry in self.entries.values()]
        return "\n".join([f"{_TITLE}{VERSION}, {origin}", *lines, ""])

    def _margin(self, entry: Entry) -> str:
        if entry.line.kind in _MARGINS:
            return _MARGINS[entry.line.kind]
        return f"?{entry.seen} " if entry.seen < self.runs else "~ " if entry.moves else "  "


def is_record(text: str) -> bool:
    return _HEADER.match(text) is not None


class LaterFormat(Error):
    """A file that a later release wrote, which is not ours to replace."""


def read_record(lines: list[str], name: str) -> Record:
    header = _HEADER.match(lines[0])
    assert header is not None
    if int(header[1]) != VERSION:
        message = f"{name} has format {header[1]}, but this ppl reads up to {VERSION}"
        raise LaterFormat(message, hint="upgrade ppl")
    runs, entries = int(header[2] or 0), list[Entry]()
    for number, text in enumerate(lines, 1):
        try:
            if number > 1:
                entries.append(_read_entry(text, runs, entries[-1] if entries else None))
            elif not runs:
                raise ValueError
        except ValueError:
            message = f"{name}:{number}: this is not a line of a golden file: {text[:80]!r}"
            raise Error(message, hint="ppl test --update writes the file afresh") from None
    return Record(runs, dict(zip(keyed(entry.line for entry in entries), entries, strict=True)))


def _read_entry(text: str, runs: int, previous: Entry | None) -> Entry:
    kind = next((kind for kind, margin in _MARGINS.items() if text.startswith(margin)), Kind.TEXT)
    if kind is not Kind.TEXT and previous and " : " in text:
        label, _, text = text[1:].rpartition(" : ")
        seen, moves = previous.seen, False
    elif margin := _TEXT.match(text):
        label, text = "", text[margin.end() :]
        seen, moves = int(margin["seen"] or runs), bool(margin["moves"])
    else:
        raise ValueError
    noises = [float(figure[2] or 0) for figure in _FIGURE.finditer(text) if figure[1]]
    line = Line(kind, label.strip(), _FIGURE.sub(lambda figure: figure[1] or "±", text))
    if seen > runs or len(noises) != len(line.shape) - 1 or (any(noises) and seen < 2):
        raise ValueError
    return Entry(line, noises, seen, moves)


def make_record(outputs: Sequence[Output]) -> Record:
    counts = Counter(key for output in outputs for key in output)
    examples = {key: line for output in reversed(outputs) for key, line in output.items()}
    recurring = [key for key, count in counts.items() if count >= RECURRING * len(outputs)]
    if not any(count < RECURRING * len(outputs) for key, count in counts.items() if not key.row):
        recurring.remove(CENSUS)
    rows = defaultdict[Key, list[Key]](list)
    for key in recurring:
        if key.kind is Kind.OUTCOME or (key.row and counts[key] == counts[key.heading]):
            rows[key.heading].append(key)
    texts = _in_order([key for key in recurring if key.kind is Kind.TEXT], outputs)
    moving = _moving([key for key in texts if counts[key] == len(outputs)], outputs)

    entries: dict[Key, Entry] = {}
    for heading in texts:
        block = {
            key: _entry(examples[key], [o.numbers(key) for o in outputs], counts[heading])
            for key in [heading, *sorted(rows[heading], key=lambda k: _rank(examples[k]))]
        }
        block[heading] = block[heading]._replace(moves=heading in moving)
        entries |= _without_needless_summaries(block)
    return Record(len(outputs), entries)


def _rank(line: Line) -> tuple[object, ...]:
    """Outcomes go by value and not by probability, so that an update moves no row."""
    if line.kind is Kind.SUMMARY:
        return (1,)
    return 0, NUMBER.split(line.label), [*map(float, NUMBER.findall(line.label))]


def _without_needless_summaries(block: dict[Key, Entry]) -> dict[Key, Entry]:
    """An exact table says it all."""
    has_outcomes = any(key.kind is Kind.OUTCOME for key in block)
    if has_outcomes and not any(any(entry.noises) for key, entry in block.items() if key.row):
        return {key: entry for key, entry in block.items() if key.kind is not Kind.SUMMARY}
    return block


def _entry(example: Line, rows: list[list[str] | None], seen: int) -> Entry:
    means, noises = [], []
    for numbers in zip(*filter(None, rows), strict=True):
        mean, noise, _ = Estimate.of(list(map(value_of, numbers)))
        noise = float(f"{noise:.2g}")
        is_exact = not noise or all(is_same(numbers[0], number) for number in numbers)
        means.append(numbers[0] if is_exact else _rounded(mean, noise))
        noises.append(0.0 if is_exact else noise)
    filling = iter(means)
    line = example._replace(text=NUMBER.sub(lambda _: next(filling), example.text))
    return Entry(line, noises, seen)


def _rounded(x: float, noise: float) -> str:
    """To the place of the noise's second digit."""
    places = 1 - floor(log10(noise))
    if -9 <= places <= 9 and abs(x) < 1e15:
        return f"{x:.{max(places, 0)}f}"
    return f"{x:.{max(floor(log10(abs(x) or noise)) + places, 0)}e}"


def _places(output: Output) -> dict[Key, int]:
    return {key: place for place, key in enumerate(key for key in output if not key.row)}


def _in_order(texts: list[Key], outputs: Sequence[Output]) -> list[Key]:
    """The lines of the first run, with each other line after the one that it followed."""
    wanted, places = set(texts), dict[Key, tuple[int, ...]]()
    for number, output in enumerate(outputs):
        last: tuple[int, ...] = (-1,)
        for place, key in enumerate(output):
            if key in wanted:
                last = places.setdefault(key, (last[0], number, place) if number else (place,))
    # Reading the file numbers the lines of one shape from the top.
    ordered, counts = sorted(texts, key=places.__getitem__), Counter[tuple[str, ...]]()
    for place, key in enumerate(ordered):
        counts[key.shape] += 1
        ordered[place] = Key(key.shape, counts[key.shape])
    return ordered


def _moving(steady: list[Key], outputs: Sequence[Output]) -> set[Key]:
    return {key for output in outputs for key in misplaced(steady, output)}


def misplaced(expected: list[Key], output: Output) -> Iterator[Key]:
    """The lines that have changed sides with any other."""
    places = _places(output)
    present = [key for key in expected if key in places]
    order = [places[key] for key in present]
    latest, earliest = accumulate(order, max), [*accumulate(order[::-1], min)][::-1]
    for key, before, after in zip(present, latest, earliest, strict=True):
        if not before == places[key] == after:
            yield key
