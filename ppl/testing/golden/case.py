"""Tests one program against its golden file, or writes that file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from itertools import count, groupby, islice
from operator import itemgetter
from pathlib import Path

from ppl.errors import Error
from ppl.frontend.settings import Settings
from ppl.runtime.files import read_source, read_text, write_text
from ppl.source import Source, Span
from ppl.testing.golden.lines import CENSUS, Kind, printed_lines
from ppl.testing.golden.plain import Tolerance, differences
from ppl.testing.golden.record import (
    LaterFormat,
    Output,
    Record,
    is_record,
    make_record,
    read_record,
)
from ppl.testing.golden.running import Transcript, Trial
from ppl.testing.golden.verdict import changes, fits
from ppl.testing.noise import RUNS
from ppl.testing.worker import Worker

LINES_SHOWN = 60
# Recording uses seeds this far from those of a test, so that a test never meets its own record.
_RECORDING_OFFSET = 1_000_000

_TOLERANCE = re.compile(r"^[ \t]*//[ \t]*tolerance:(.*)", re.MULTILINE)
_AMOUNT = re.compile(r"\s*([0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]{1,3})?)\s*(%?)(?:\s|$)")
# The characters that text charts are drawn with.
_INK = re.compile("[\u2500-\u25ff\u2800-\u28ff·]")


class Case:
    """A failure is an Error. `warnings` gains those of the first run, and any remarks."""

    def __init__(
        self, path: str, settings: Settings, verbose: bool, worker: Worker, warnings: list[str]
    ) -> None:
        self.golden = Path(path).with_suffix(".out")
        if self.golden == Path(path):
            raise Error("this is a golden file", hint="name the program beside it")
        self.trial = Trial(read_source(path), settings, verbose)
        self.tolerance = _tolerance(self.trial.source)
        self.seed = settings.seed or 0
        self.worker = worker
        self.warnings = warnings
        self._has_run = False

    def test(self) -> None:
        if not self.golden.exists():
            raise Error(f"{self.golden} is missing", hint="ppl test --update writes it")
        if report := self._report(read_text(str(self.golden))):
            if len(report) > LINES_SHOWN:
                report[LINES_SHOWN:] = [f"... and {len(report) - LINES_SHOWN:,} more lines"]
            raise Error("\n".join(report))

    def update(self) -> bool:
        """Write the golden file, unless the program passes with it. Tell whether it was written."""
        old = read_text(str(self.golden)) if self.golden.exists() else None
        if old is not None and is_record(old) and self.tolerance is None:
            try:
                record = read_record(_lines(old), str(self.golden))
            except LaterFormat:
                raise
            except Error:
                pass  # A damaged file, such as one with the marks of a merge, is written afresh.
            else:
                if not self._changes(record):
                    return False
        new = self._recorded() if self.tolerance is None else _text(self._plain_run().captioned)
        is_plain = old is not None and not (is_record(old) or is_record(new))
        if is_plain and not differences(_lines(old or ""), _lines(new), self.tolerance):
            return False
        write_text(str(self.golden), new)
        return True

    def _report(self, golden: str) -> list[str]:
        if is_record(golden):
            if self.tolerance is not None:
                hint = "remove the comment, or replace the file with ppl test --update"
                raise Error(f"{self.golden} knows its own noise, and takes no tolerance", hint=hint)
            return self._changes(read_record(_lines(golden), str(self.golden)))
        run = self._plain_run()
        output = _text(run.printed if self.tolerance is None else run.captioned)
        diff = differences(_lines(golden), _lines(output), self.tolerance)
        if not diff or (self.tolerance is None and run.is_random and self._could_print(golden)):
            return []
        return [f"--- {self.golden}", "+++ output", *diff]

    def _changes(self, record: Record) -> list[str]:
        found = changes(record, (Output(run.lines) for run in self._runs(self.seed)))
        numbers = {key: number for number, key in enumerate(record.entries, 2)}
        report = []
        for key, group in groupby(found, itemgetter(0)):
            if key is None:
                report += [text for _, text in group]
                continue
            heading = f"{record.entries[key.heading]} ".lstrip() if key.row else ""
            report.append(f"{self.golden}:{numbers[key]}: {heading}{record.entries[key]}")
            report += [f"  {text}" for _, text in group]
        return report

    def _could_print(self, golden: str) -> bool:
        """Whether plain text, from a release or machine with other draws, is like today's runs."""

        def output(text: str) -> Output:
            return Output([*printed_lines(_INK.sub(" ", "\n".join(_lines(text))))])

        runs = [output(_text(run.printed)) for run in islice(self._runs(self.seed), RUNS)]
        if not fits(output(golden), runs):
            return False
        self.warnings.append(
            f"{self.golden} holds one run with other draws, so it can show only gross changes; "
            "ppl test --update records the noise"
        )
        return True

    def _recorded(self) -> str:
        runs = self._runs(self.seed + _RECORDING_OFFSET)
        first, second = next(runs), next(runs)
        if first is second or not (first.is_random or first.lines != second.lines):
            text = _text(first.printed)
            is_text = all(line.kind is Kind.TEXT for line in first.lines)
            if is_text and first.printed == first.captioned and not is_record(text):
                return text
            return str(make_record([Output(first.lines)]))
        outputs = [Output(run.lines) for run in [first, second, *islice(runs, RUNS - 2)]]
        record = make_record(outputs)
        if lost := [
            line
            for key, line in outputs[0].items()
            if not (key.row or key == CENSUS or key in record.entries)
        ]:
            self.warnings.append(
                f"{self.golden} can only count the words of lines that seldom recur, "
                f"such as: {lost[0].text}"
            )
        return str(record)

    def _runs(self, seed: int) -> Iterator[Transcript]:
        """Runs on one seed after another. A program that makes no draw need not run for each."""
        last = None
        for each in count(seed):
            run = self._run(self.trial, each)
            while last is not None and not run.is_random and run.lines == last.lines:
                yield last
            yield (last := run)

    def _plain_run(self) -> Transcript:
        return self._run(self.trial._replace(obeys_own_seeds=True), self.seed)

    def _run(self, trial: Trial, seed: int) -> Transcript:
        run = self.worker.call(partial(trial.run, seed))
        if not self._has_run:
            self.warnings += run.warnings
        self._has_run = True
        return run


def _tolerance(source: Source) -> Tolerance | None:
    comment = _TOLERANCE.search(source.text)
    if comment is None:
        return None
    amount = _AMOUNT.match(comment[1])
    if amount is None:
        message = f"a tolerance looks like 0.05 or 5%, but this is {comment[1].strip()!r}"
        raise Error(message, Span(source, *comment.span()))
    return Tolerance(Decimal(amount[1]), is_percentage=bool(amount[2]))


def _text(printed: list[str]) -> str:
    return "".join(f"{line}\n" for line in printed).encode(errors="backslashreplace").decode()


def _lines(text: str) -> list[str]:
    """Git or an editor may change a golden file's line endings, or drop the last one."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
