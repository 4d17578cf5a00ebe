"""Runs programs for the tests."""

import pytest

from ppl.errors import Error
from ppl.interpreter import Interpreter
from ppl.runtime.console import Console
from ppl.source import Source

TIERS = ["general", "auto"]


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


def evaluate(text, seed=1, engine="auto", console=None, **data):
    """The last value of a program, as the runtime holds it."""
    interpreter = Interpreter(console or Recorder(), seed=seed, native=engine == "auto")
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
