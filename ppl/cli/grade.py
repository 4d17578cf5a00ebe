"""`ppl grade`"""

from __future__ import annotations

import os
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from ppl.cli.programs import find_programs
from ppl.data.writing import format_rows
from ppl.errors import Error
from ppl.frontend.settings import Settings
from ppl.frontend.terminal import Terminal
from ppl.runtime.files import write_text
from ppl.runtime.printing import harmless
from ppl.runtime.values import Value
from ppl.testing.grading.key import Key, Marks
from ppl.testing.worker import Limits, in_workers

_OWN_COLUMNS = ("submission", "total", "problem")


def main(options: Namespace) -> int:
    terminal, paths = Terminal(), find_programs(options.submissions)
    if not paths:
        raise Error(f"there are no programs in {', '.join(options.submissions)}")
    settings = Settings(options.seed, options.engine)
    [key] = in_workers(lambda worker, path: Key(path, settings, worker), [options.key], Limits())
    for warning in key.warnings():
        terminal.warn(warning)
    if options.csv:
        _check_csv(options.csv, key)
    marks = {}
    limits = Limits(options.timeout, options.memory)
    with (
        closing(in_workers(key.mark, paths, limits, options.jobs)) as finished,
        terminal.progress("grading", len(paths)) as report,
    ):
        for path, result in zip(paths, finished, strict=True):
            marks[_one_line(path)] = result
            report(len(marks))
    rows = [_row(path, result) for path, result in marks.items()]
    # The file comes first, so that a closed pipe cannot lose it.
    try:
        if options.csv:
            write_text(options.csv, format_rows(rows))
    finally:
        terminal.write(_table(rows))
    for path, result in marks.items():
        if problems := _problems(result):
            terminal.write("\n  ".join([f"\n{path}", *problems]))
    return 0


def _check_csv(path: str, key: Key) -> None:
    """Find out now, and not after marking a class, if the file cannot be written."""
    if os.path.realpath(path) in map(os.path.realpath, key.paper.files):
        raise Error(f"--csv would replace {path}, which is the key's data")
    Path(path).parent.mkdir(parents=True, exist_ok=True)


def _row(path: str, marks: Marks) -> dict[str, Value]:
    points = {
        f"answer {name}" if name in _OWN_COLUMNS else name: float(not reason)
        for name, reason in marks.reasons.items()
    }
    problem = "; ".join(_problems(marks))
    return {"submission": path, **points, "total": sum(points.values()), "problem": problem}


def _problems(marks: Marks) -> list[str]:
    lost = [f"{name}: {reason}" for name, reason in marks.reasons.items() if reason]
    return [_one_line(text) for text in [marks.failure, *lost] if text]


def _table(rows: list[dict[str, Value]]) -> str:
    headings = [heading for heading in rows[0] if heading != "problem"]
    cells = [[*map(_one_line, headings)]]
    cells += [[row["submission"], *(f"{row[name]:g}" for name in headings[1:])] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([path.ljust(widths[0]), *map(str.rjust, marks, widths[1:])])
        for path, *marks in cells
    )


def _one_line(text: str) -> str:
    """A student's text must not pass for another row."""
    return harmless(text).replace("\n", "\\n").replace("\t", "\\t")
