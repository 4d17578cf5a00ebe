"""A run's output as lines whose words stay the same from seed to seed, while the numbers vary."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum
from itertools import combinations, takewhile
from typing import NamedTuple

from ppl.testing import tables
from ppl.testing.tables import Plain

# Digits that are part of a name, as in q025 or b.0, are no number.
NUMBER = re.compile(r"(?<![\w.])-?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
MARGINAL = re.compile(rf"(?<=Marginal:)((?:\n +.+ : {NUMBER.pattern})+)")

_LAYOUT = re.compile(r"(?<=[\[{,])\n +|\n *(?=[\]}])")
# These columns of `summary` describe the sampler, which a release may improve.
_DIAGNOSTICS = re.compile(r"(?<=q975)(?: +(?:mcse|ess|essTail|rhat))+$")
_WIDTH = 72
_WORD_OR_NUMBER = re.compile(rf"({NUMBER.pattern})|[^\W\d]\w*")
_CENSUS_TITLE = "[the words of all lines, counted because some lines seldom recur]"


class Kind(Enum):
    TEXT = "text"
    # These belong to the line of text before them. An outcome that is absent has probability 0.
    OUTCOME = "outcome"
    SUMMARY = "summary"


class Line(NamedTuple):
    kind: Kind
    # What an outcome or summary is of. Its digits are not measurements.
    label: str
    text: str

    @property
    def shape(self) -> tuple[str, ...]:
        return words_of(self.text)


def words_of(text: str) -> tuple[str, ...]:
    """The text between the numbers. Spacing is left out, since it aligns a table's numbers."""
    return tuple(" ".join(part.split()) for part in NUMBER.split(text))


class Key(NamedTuple):
    """Finds a line in another run: the nth text of this shape, or a row under it."""

    shape: tuple[str, ...]
    nth: int
    kind: Kind = Kind.TEXT
    row: tuple[object, ...] = ()

    @property
    def heading(self) -> Key:
        return Key(self.shape, self.nth)


CENSUS = Key((_CENSUS_TITLE,), 1)


def keyed(lines: Iterable[Line]) -> dict[Key, Line]:
    found, counts, heading = {}, Counter[object](), Key((), 0)
    for line in lines:
        shape = line.shape
        if line.kind is Kind.TEXT:
            counts[shape] += 1
            key = heading = Key(shape, counts[shape])
        else:
            counts[row := (heading, line.kind, line.label, shape)] += 1
            key = heading._replace(kind=line.kind, row=(line.label, shape, counts[row]))
        found[key] = line
    return found


def text_line(text: str) -> Line:
    return Line(Kind.TEXT, "", _one_line(text))


def row(kind: Kind, label: str, text: str) -> Line:
    return Line(kind, _one_line(label).strip(), _one_line(text))


def _one_line(text: str) -> str:
    storable = text.encode(errors="backslashreplace").decode()
    return storable.replace("\n", "\\n").replace("\r", "\\r").rstrip()


def spread(label: str, points: Iterable[tuple[float, float]]) -> Iterator[Line]:
    """The summary of some numbers, each with a weight."""
    if kept := tables.merged(points):
        mean, sd = tables.moments(kept)
        figures = [mean, sd, *tables.quantiles(kept, [0.25, 0.5, 0.75])]
        # A figure that should be 0 has only rounding error in it.
        shown = [tables.digits(x if abs(x) > 1e-6 * sd else 0.0) for x in figures]
        yield row(Kind.SUMMARY, label, "mean {}, sd {}, quartiles {} {} {}".format(*shown))


def association(label: str, rows: Iterable[tuple[float, float, float]]) -> Line:
    figure = tables.correlation(rows)
    return row(Kind.SUMMARY, label, f"correlation {tables.digits(figure * (abs(figure) > 1e-6))}")


def printed_lines(printed: str) -> Iterator[Line]:
    """The lines of one call of `display`."""
    is_container = printed.endswith(("]", "}"))
    for place, part in enumerate(MARGINAL.split(printed)):
        if place % 2:
            rows = [line.strip().rpartition(" : ") for line in part.split("\n")[1:]]
            yield from _distribution([(tables.parse(value), p) for value, _, p in rows])
        elif part or not place:
            texts = _without_diagnostics(part.split("\n"))
            yield from map(text_line, _rewrapped("\n".join(texts)) if is_container else texts)


def census(lines: Iterable[Line]) -> Iterator[Line]:
    """A last resort for lines that seldom recur: each word's count, and the numbers after it."""
    counts, following = Counter[str](), defaultdict[str, list[float]](list)
    for line in lines:
        word = ""
        for token in _WORD_OR_NUMBER.finditer(line.text if line.kind is Kind.TEXT else ""):
            if token[1]:
                following[word].append(value_of(token[1]))
            else:
                counts[word := token[0]] += 1
    yield text_line(_CENSUS_TITLE)
    yield from (row(Kind.OUTCOME, word, str(count)) for word, count in counts.items())
    for word, numbers in following.items():
        mean = tables.digits(sum(x / len(numbers) for x in numbers))
        yield row(Kind.SUMMARY, f"numbers after {word or 'no word'}", f"mean {mean}")


def value_of(number: str) -> float:
    return max(-1e300, min(float(number), 1e300))


def _without_diagnostics(texts: list[str]) -> list[str]:
    for start, heading in enumerate(texts):
        if columns := _DIAGNOSTICS.search(heading):
            rows = [*takewhile(lambda text: len(text) >= len(heading), texts[start:])]  # noqa: B023
            texts[start : start + len(rows)] = [text[: columns.start()] for text in rows]
    return texts


def _rewrapped(text: str) -> Iterator[str]:
    """Arrays and objects wrap by the lengths of their numbers, so wrap them again by shape."""
    for whole in _LAYOUT.sub(" ", text).split("\n"):
        parts, width = list[str](), 0
        for part in re.split(r"(?<=,) +", whole):
            size = sum(len(words) + 8 for words in words_of(part)) - 4
            if parts and width + size > _WIDTH:
                yield " ".join(parts)
                parts, width = [" "], 0
            parts.append(part)
            width += size
        yield " ".join(parts)


def _distribution(outcomes: list[tuple[Plain, str]]) -> Iterator[Line]:
    """Each outcome, and a summary of each field for when the outcomes seldom recur."""
    chances = defaultdict[str, list[str]](list)
    for value, p in outcomes:
        chances[tables.label(value)].append(p)
    for label, ps in chances.items():
        yield row(Kind.OUTCOME, label, tables.digits(sum(map(float, ps))) if ps[1:] else ps[0])

    rows = [(dict(tables.leaves(value)), float(p)) for value, p in outcomes]
    numbers = defaultdict[str, tables.Weighted](list)
    levels, truths = defaultdict[str, float](float), defaultdict[str, float](float)
    for fields, weight in rows:
        for path, leaf in fields.items():
            if isinstance(leaf, float) and tables.is_number(leaf):
                numbers[path].append((leaf, weight))
            elif path and isinstance(leaf, bool):
                truths[path] += weight * leaf
            elif path:
                levels[f"{path} = {tables.label(leaf)}"] += weight
    yield from (row(Kind.OUTCOME, level, tables.digits(p)) for level, p in levels.items())
    yield from (row(Kind.SUMMARY, p, f"true {tables.digits(truths[p])}") for p in sorted(truths))
    shared = sorted(path for path, points in numbers.items() if len(points) == len(rows))
    for path in sorted(numbers):
        yield from spread(path or "value", numbers[path])
    for a, b in combinations(shared[: tables.MOST_PAIRED], 2):
        pairs = zip(numbers[a], numbers[b], strict=True)
        yield association(f"{a} and {b}", [(x, y, weight) for (x, weight), (y, _) in pairs])
