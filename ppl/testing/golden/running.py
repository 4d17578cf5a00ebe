"""One run of a program under test."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from ppl.errors import Error
from ppl.frontend.settings import Settings, run_script
from ppl.frontend.showing import caption
from ppl.runtime.console import Console
from ppl.source import Source, Span
from ppl.testing.golden.charts import chart_lines
from ppl.testing.golden.lines import Line, printed_lines
from ppl.testing.seeding import vary_own_seeds
from ppl.viz.chart import Chart

_EXPECTS_ERROR = re.compile(r"^[ \t]*//[ \t]*expect-error\b:?(.*)", re.MULTILINE)


class Transcript(Console):
    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose
        # The output as `ppl run` prints it, then with a caption for each chart, then as data.
        self.printed: list[str] = []
        self.captioned: list[str] = []
        self.lines: list[Line] = []
        self.warnings: list[str] = []
        self.is_random = False

    def write(self, line: str) -> None:
        self.printed.append(line)
        self.captioned.append(line)
        self.lines += printed_lines(line)

    def draw(self, chart: Chart, as_text: Callable[[], str]) -> None:
        self.printed.append(as_text())
        self.captioned.append(f"[{caption(chart)}]")
        self.lines += chart_lines(chart)

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    def explain(self, message: str) -> None:
        if self.verbose:
            self.warn(message)


class Trial(NamedTuple):
    source: Source
    settings: Settings
    verbose: bool
    # Whether a seed that the program sets stays as it is.
    obeys_own_seeds: bool = False

    def run(self, seed: int) -> Transcript:
        """What the program prints, and then the error that it was expected to end with."""
        transcript = Transcript(self.verbose)
        interpreter = self.settings._replace(seed=seed).start(transcript)
        run = interpreter.run
        run.argv = {"_": [self.source.name]}
        has_drawn = (lambda: run.rng.used) if self.obeys_own_seeds else vary_own_seeds(run, seed)
        expected = _EXPECTS_ERROR.search(self.source.text)
        try:
            run_script(interpreter, self.source)
        except Error as error:
            if expected is None or expected[1].strip() not in error.message:
                error.seed = seed if has_drawn() else None
                raise
            place = " at line {}, column {}".format(*error.span.position) if error.span else ""
            transcript.write(f"error{place}: {error.message}")
        else:
            if expected:
                span = Span(self.source, *expected.span())
                raise Error("the program ended without an error", span)
        transcript.is_random = has_drawn()
        return transcript
