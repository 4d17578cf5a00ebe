"""Holds new runs of a program to its record.

Each claim of the record is settled as soon as the runs so far agree with it, so a program that has
not changed needs only a few. A claim fails only if many runs disagree beyond doubt.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from statistics import median

from ppl.testing.golden.lines import CENSUS, NUMBER, Key, Kind, value_of
from ppl.testing.golden.record import (
    RECURRING,
    Entry,
    Output,
    Record,
    is_same,
    make_record,
    misplaced,
)
from ppl.testing.noise import NEGLIGIBLE, Estimate, is_significant, standard_errors

# What held in all 20 recorded runs fails by chance in all of this many at most once in 10^7 tests.
_CONVINCING = 8
# A number that strays this many times its recorded noise has changed, whatever its mean.
_WILD = 20


class _Claim:
    """Something that the record says of every run. `key` is the line to blame."""

    key: Key

    def observe(self, output: Output) -> None:
        raise NotImplementedError

    def is_settled(self) -> bool:
        raise NotImplementedError

    def is_hopeless(self) -> bool:
        """Whether every run so far is far from the record."""
        raise NotImplementedError

    def failure(self, comparisons: int) -> str | None:
        """What has changed, given all the runs that there will be."""
        raise NotImplementedError


class _Always(_Claim):
    """What every recorded run did. That may have been luck, so a few exceptions are no change.

    `objection` gives '' if a run agrees, and None if it has nothing to say.
    """

    def __init__(self, key: Key, objection: Callable[[Output], str | None], most: float) -> None:
        self.key, self.objection, self.most = key, objection, most
        self.objections: list[str] = []

    def observe(self, output: Output) -> None:
        if (objection := self.objection(output)) is not None:
            self.objections.append(objection)

    def is_settled(self) -> bool:
        return 2 * self.objections.count("") > len(self.objections)

    def is_hopeless(self) -> bool:
        return len(self.objections) >= self.most and all(self.objections)

    def failure(self, comparisons: int) -> str | None:
        count = len(self.objections)
        if count >= self.most and self.objections.count("") < RECURRING * count:
            return next(filter(None, self.objections))
        return None


class _Mean(_Claim):
    """A number that varies from run to run. `read` gives None if a run lacks it."""

    def __init__(
        self, key: Key, name: str, old: Estimate, read: Callable[[Output], float | None]
    ) -> None:
        self.key, self.name, self.old, self.read = key, name, old, read
        self.values: list[float] = []

    def observe(self, output: Output) -> None:
        if (value := self.read(output)) is not None:
            self.values.append(value)

    def _strays(self) -> list[float]:
        return [abs(value - self.old.mean) / self.old.noise for value in self.values]

    def is_settled(self) -> bool:
        shift = abs(Estimate.of(self.values).mean - self.old.mean) if self.values else None
        return shift is not None and shift <= NEGLIGIBLE * self.old.noise

    def is_hopeless(self) -> bool:
        return len(self.values) >= _CONVINCING and min(self._strays()) > _WILD

    def failure(self, comparisons: int) -> str | None:
        if len(self.values) < min(_CONVINCING, self.old.runs):
            return None
        new = Estimate.of(self.values)
        if is_significant(self.old, new, comparisons):
            errors, way = standard_errors(self.old, new), "higher" if new > self.old else "lower"
            digits = min(15, 3 + len(f"{abs(self.old.mean) / self.old.noise:.0f}"))
            return f"{self.name} is now {new.mean:.{digits}g}: {errors:,.1f} standard errors {way}"
        if len(self.values) >= _CONVINCING and median(self._strays()) > _WILD:
            return f"{self.name} is now {new.mean:.3g}±{new.noise:.2g}, which is far noisier"
        return None


def changes(record: Record, outputs: Iterator[Output]) -> list[tuple[Key | None, str]]:
    """What has changed, each with its line of the record. It takes only the runs that it needs."""
    claims = list(_claims(record))
    comparisons, convincing = len(claims), min(_CONVINCING, record.runs)
    # The lines that the record lacks, and that every new run has had.
    added: dict[Key, str] | None = None
    for count, output in enumerate(islice(outputs, record.runs), 1):
        for claim in claims:
            claim.observe(output)
        claims = [claim for claim in claims if not claim.is_settled()]
        found = _additions(record, output)
        added = found if added is None else {k: text for k, text in added.items() if k in found}
        if not (claims or added):
            return []
        if count >= convincing and any(claim.is_hopeless() for claim in claims):
            break
    failures = [(claim.key, claim.failure(comparisons)) for claim in claims]
    return [
        *((key, failure) for key, failure in failures if failure),
        *((key.heading if key.row else None, text) for key, text in (added or {}).items()),
    ]


def _additions(record: Record, output: Output) -> dict[Key, str]:
    tables, added = _headings(record, Kind.OUTCOME), {}
    for key, line in output.items():
        if key in record.entries or key == CENSUS or not line.text.strip():
            continue
        if key.kind is Kind.TEXT:
            added[key] = f"new line: {line.text}"
        elif key.kind is Kind.OUTCOME and key.heading in tables:
            added[key] = f"new outcome: {line.label} : {line.text}"
    return added


def _claims(record: Record) -> Iterator[_Claim]:
    most = min(_CONVINCING, record.runs)
    steady = []
    for key, entry in record.entries.items():
        if not entry.line.text.strip():
            continue
        if key.kind is Kind.TEXT and entry.seen < record.runs:
            shares = Estimate.of([1.0] * entry.seen + [0.0] * (record.runs - entry.seen))
            name = f"the share of runs with this line, {shares.mean:.2f},"
            yield _Mean(key, name, shares, partial(_presence, key))
        elif key.kind is not Kind.OUTCOME:
            yield _Always(key, partial(_absence, key), most)
            steady += [key] * (key.kind is Kind.TEXT and not entry.moves)
        yield from (_number(key, entry, place, most) for place in range(len(entry.noises)))

    # Bars become a curve when the draws have many values, and then a summary must stand in.
    for heading in _headings(record, Kind.OUTCOME) - _headings(record, Kind.SUMMARY):
        yield _Always(heading, partial(_loss_of_outcomes, heading), most)

    def disorder(output: Output) -> str:
        moved = [str(record.entries[key]) for key in islice(misplaced(steady, output), 4)]
        return "these lines are in another order: " + " / ".join(moved) if moved else ""

    if steady:
        yield _Always(steady[0], disorder, most)


def _headings(record: Record, kind: Kind) -> set[Key]:
    return {key.heading for key in record.entries if key.kind is kind}


def _loss_of_outcomes(heading: Key, output: Output) -> str | None:
    if heading not in output:
        return None
    return "" if output.lists_outcomes_of(heading) else "this has no outcomes now"


def _presence(key: Key, output: Output) -> float:
    return float(key in output)


def _absence(key: Key, output: Output) -> str | None:
    if key.row and key.heading not in output:
        return None
    return "" if key in output else "this line is missing"


def _number(key: Key, entry: Entry, place: int, most: int) -> _Claim:
    old, noise = NUMBER.findall(entry.line.text)[place], entry.noises[place]

    def read(output: Output) -> float | None:
        numbers = output.numbers(key)
        return value_of(numbers[place]) if numbers else None

    def difference(output: Output) -> str | None:
        if (numbers := output.numbers(key)) is None:
            return None
        new = numbers[place]
        return "" if is_same(old, new) else f"{old} was exact, and is now {new}"

    if noise:
        return _Mean(key, old, Estimate(value_of(old), noise, entry.seen), read)
    return _Always(key, difference, most)


def fits(old: Output, runs: Sequence[Output]) -> bool:
    """Whether one run could have come from the program that made the others."""
    record = make_record(runs)
    if CENSUS not in record.entries and any(not key.row for key in _additions(record, old)):
        return False
    always = {
        key: entry
        for key, entry in record.entries.items()
        if entry.seen == record.runs and key.heading != CENSUS
    }
    comparisons = sum(len(entry.noises) for entry in always.values())
    for key, entry in always.items():
        if (numbers := old.numbers(key)) is None:
            return False
        means = NUMBER.findall(entry.line.text)
        for number, mean, noise in zip(numbers, means, entry.noises, strict=True):
            then = Estimate(value_of(number), noise, 1)
            now = Estimate(value_of(mean), noise, record.runs)
            if is_significant(then, now, comparisons) if noise else not is_same(mean, number):
                return False
    steady = [key for key, entry in always.items() if not (key.row or entry.moves)]
    return not any(misplaced(steady, old))
