"""`ppl test`"""

from __future__ import annotations

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from io import StringIO
from pathlib import Path
from typing import Any

from ppl.cli import FAILED
from ppl.cli.compare import Tolerance, differences
from ppl.cli.programs import find_programs
from ppl.cli.run import start
from ppl.errors import Error
from ppl.frontend.settings import run_script
from ppl.frontend.showing import caption
from ppl.frontend.terminal import Terminal
from ppl.runtime.files import read_source, read_text
from ppl.source import Source, Span

DIFF_LINES_SHOWN = 60

_TOLERANCE = re.compile(r"^[ \t]*//[ \t]*tolerance:(.*)", re.MULTILINE)
_AMOUNT = re.compile(r"\s*([0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]{1,3})?)\s*(%?)(?:\s|$)")
_EXPECTS_ERROR = re.compile(r"^[ \t]*//[ \t]*expect-error\b:?(.*)", re.MULTILINE)


def main(options: Namespace) -> int:
    terminal, outcomes = Terminal(), Counter[str]()
    for path in find_programs(options.paths):
        try:
            outcome = _test(path, options)
            terminal.write(f"{outcome:7} {path}")
        except Error as error:
            outcome = "failed"
            terminal.write(f"FAILED  {path}\n    " + str(error).replace("\n", "\n    "))
        outcomes[outcome] += 1
    if not outcomes:
        terminal.warn(f"there are no programs in {', '.join(options.paths)}")
        return FAILED
    shown = ("passed", "updated", "failed") if options.update else ("passed", "failed")
    terminal.write(", ".join(f"{outcomes[outcome]} {outcome}" for outcome in shown))
    return FAILED if outcomes["failed"] else 0


def _test(path: str, options: Namespace) -> str:
    """'passed' or 'updated'. A failure is an Error."""
    source, golden = read_source(path), Path(path).with_suffix(".out")
    if golden == Path(path):
        raise Error("this is a golden file", hint="name the program beside it")
    if not options.update and not golden.exists():
        raise Error(f"{golden} is missing", hint="ppl test --update writes it")
    tolerance = _tolerance(source)
    output = _output(source, options, exact=tolerance is None)
    if golden.exists():
        diff = differences(_lines(read_text(str(golden))), _lines(output), tolerance)
        if not diff:
            return "passed"
        if not options.update:
            if len(diff) > DIFF_LINES_SHOWN:
                diff[DIFF_LINES_SHOWN:] = [f"... and {len(diff) - DIFF_LINES_SHOWN:,} more lines"]
            raise Error("\n".join([f"--- {golden}", "+++ output", *diff]))
    golden.write_bytes(output.encode())
    return "updated"


def _tolerance(source: Source) -> Tolerance | None:
    comment = _TOLERANCE.search(source.text)
    if comment is None:
        return None
    amount = _AMOUNT.match(comment[1])
    if amount is None:
        message = f"a tolerance looks like 0.05 or 5%, but this is {comment[1].strip()!r}"
        raise Error(message, Span(source, *comment.span()))
    return Tolerance(Decimal(amount[1]), is_percentage=bool(amount[2]))


class _WithoutCharts(Terminal):
    """Another CPU gives other draws, and so other bins, bars and ticks, which no tolerance fits."""

    def draw(self, chart: Any, as_text: Callable[[], str]) -> None:
        as_text()  # So that a chart that cannot be drawn still fails its test.
        self.write(f"[{caption(chart)}]")


def _output(source: Source, options: Namespace, *, exact: bool) -> str:
    """What the program prints, and then the error that it was expected to end with."""
    printed = StringIO()
    console = (Terminal if exact else _WithoutCharts)(verbose=options.verbose, output=printed)
    expected = _EXPECTS_ERROR.search(source.text)
    try:
        run_script(start(options, console, source.name), source)
    except Error as error:
        if expected is None or expected[1].strip() not in error.message:
            raise
        place = " at line {}, column {}".format(*error.span.position) if error.span else ""
        console.write(f"error{place}: {error.message}")
    else:
        if expected:
            raise Error("the program ended without an error", Span(source, *expected.span()))
    return printed.getvalue().encode(errors="backslashreplace").decode()


def _lines(text: str) -> list[str]:
    """Git or an editor may change a golden file's line endings, or drop the last one."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
