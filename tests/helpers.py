"""Runs programs for the tests."""

from contextlib import contextmanager, nullcontext
from math import inf
from unittest.mock import patch

import pytest

from ppl.errors import Error
from ppl.interpreter import Interpreter
from ppl.runtime.console import Console
from ppl.runtime.handlers import GiveUp
from ppl.source import Source

ENGINES = ["general", "auto"]


class Recorder(Console):
    def __init__(self):
        self.lines, self.warnings, self.notes, self.charts = [], [], [], []

    def write(self, line):
        self.lines.append(line)

    def warn(self, message):
        self.warnings.append(message)

    def explain(self, message):
        self.notes.append(message)

    def draw(self, chart, as_text):
        self.charts.append(chart)


@contextmanager
def machine_at_once():
    """Every job and every call of a program's function goes to the machine, however small."""
    with (
        patch.multiple("ppl.runtime.work", FIRST_JOB=-1, LATER_JOB=-1),
        patch.multiple("ppl.compiler.heat", CALLS_PER_REPORT=1, _cost_of_moving=lambda *_: -inf),
        patch("ppl.native.graph.tracer.Tracer.trace_once", side_effect=GiveUp("a test says so")),
    ):
        yield


def evaluate(text, seed=1, engine="auto", console=None, **data):
    """The last value of a program, as the runtime holds it. `engine` may also be "machine"."""
    with machine_at_once() if engine == "machine" else nullcontext():
        interpreter = Interpreter(console or Recorder(), seed=seed, native=engine != "general")
        for name, value in data.items():
            interpreter.define(name, value)
        return interpreter.execute(Source(text, "test.ppl"))


def output(text, **settings):
    console = Recorder()
    evaluate(text, console=console, **settings)
    return "\n".join(console.lines)


def failure(text, **settings):
    with pytest.raises(Error) as caught:
        evaluate(text, **settings)
    assert "unexpectedly" not in caught.value.message
    return caught.value
