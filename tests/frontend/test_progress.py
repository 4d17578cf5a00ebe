import io
import os
import sys

import pytest

from ppl.frontend import progress
from ppl.frontend.terminal import Terminal


class Screen(io.StringIO):
    time = 0.0
    is_terminal = True

    def isatty(self):
        return self.is_terminal

    def fileno(self):
        return 2

    @property
    def line(self):
        """What the last line looks like, with each carriage return obeyed."""
        shown = ""
        for text in self.getvalue().split("\n")[-1].split("\r"):
            shown = text + shown[len(text) :]
        return shown.rstrip()


@pytest.fixture
def watch(monkeypatch):
    def watch():
        screen = Screen()
        monkeypatch.setattr(sys, "stderr", screen)
        monkeypatch.setattr(progress, "monotonic", lambda: screen.time)
        monkeypatch.setattr(os, "get_terminal_size", lambda _: os.terminal_size((60, 24)))
        return screen

    return watch


def test_the_bar_appears_after_a_second_and_leaves_no_trace(watch):
    screen, terminal = watch(), Terminal()
    with terminal.progress("MCMC", 100) as report:
        screen.time = 0.9
        report(1)
        assert screen.getvalue() == ""
        screen.time = 30
        report(25)
        assert screen.line == f"MCMC {'█' * 6}{'░' * 18}  25%  1:30 left"
        terminal.warn("careful")
        assert screen.getvalue().endswith(" \rcareful\n")
        screen.time = 40
        report(50)
    assert screen.line == ""


def test_only_the_outermost_job_shows(watch):
    screen, terminal = watch(), Terminal()
    with terminal.progress("outer", 2), terminal.progress("inner", 10) as report:
        screen.time = 5
        report(9)
        assert screen.line == "outer  0:05 so far"


def test_there_is_no_bar_off_a_terminal(watch):
    screen = watch()
    screen.is_terminal = False
    with Terminal().progress("MCMC", 100) as report:
        screen.time = 30
        report(25)
    assert screen.getvalue() == ""


def test_a_stream_that_only_claims_to_be_a_terminal_gets_no_bar(monkeypatch):
    """Those of Spyder and IDLE have no file descriptor."""

    class Editor(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", stream := Editor())
    monkeypatch.setattr(progress, "DELAY", 0)
    with Terminal().progress("MH", 10) as report:
        report(5)
    assert stream.getvalue() == ""
