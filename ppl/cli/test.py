"""`ppl test`"""

from __future__ import annotations

import sys
from argparse import Namespace
from collections import Counter
from contextlib import closing
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from ppl.cli import FAILED
from ppl.cli.junit import junit_page
from ppl.cli.programs import find_programs
from ppl.errors import Error
from ppl.frontend.settings import Settings
from ppl.frontend.terminal import Terminal
from ppl.testing.golden.case import Case
from ppl.testing.worker import Limits, Worker, in_workers


class Result(NamedTuple):
    path: str
    # 'passed', 'updated' or 'failed'.
    outcome: str
    report: str
    warnings: list[str]
    seconds: float


def main(options: Namespace) -> int:
    terminal, programs = Terminal(), find_programs(options.paths)
    if not programs:
        terminal.warn(f"there are no programs in {', '.join(options.paths)}")
        return FAILED
    # Cores that no file needs go to parallelMap.
    spare = options.jobs and max(1, options.jobs // len(programs))
    settings = Settings(options.seed, options.engine, spare, options.dask)

    def test(worker: Worker, path: str) -> Result:
        started, outcome, report, warnings = monotonic(), "passed", "", list[str]()
        try:
            case = Case(path, settings, options.verbose, worker, warnings)
            if not options.update:
                case.test()
            elif case.update():
                outcome = "updated"
        except Error as error:
            outcome, report = "failed", str(error)
        return Result(path, outcome, report, warnings, monotonic() - started)

    results = []
    with (
        closing(in_workers(test, programs, Limits(options.timeout), options.jobs)) as finished,
        terminal.progress("testing", len(programs)) as report,
    ):
        for result in finished:
            results.append(result)
            _show(result, terminal)
            report(len(results))
    outcomes = Counter(result.outcome for result in results)
    shown = ("passed", "updated", "failed") if options.update else ("passed", "failed")
    terminal.write(", ".join(f"{outcomes[outcome]} {outcome}" for outcome in shown))
    if options.junit:
        Path(options.junit).parent.mkdir(parents=True, exist_ok=True)
        Path(options.junit).write_text(junit_page(results), encoding="utf-8")
    return FAILED if outcomes["failed"] else 0


def _show(result: Result, terminal: Terminal) -> None:
    for warning in result.warnings:
        terminal.warn(warning)
    if result.outcome == "failed":
        terminal.write(f"FAILED  {result.path}\n    " + result.report.replace("\n", "\n    "))
    else:
        terminal.write(f"{result.outcome:7} {result.path}")
    sys.stdout.flush()
