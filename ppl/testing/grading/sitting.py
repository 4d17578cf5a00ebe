"""One run of a key or a submission, in a worker's process."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from ppl.errors import Error
from ppl.frontend.settings import Settings, execute_file
from ppl.library.additions.answers import MARKER
from ppl.runtime.console import Console
from ppl.runtime.files import GATE
from ppl.runtime.values import Value
from ppl.source import Source
from ppl.testing.grading.readings import Probe, Reading, probes_of, read
from ppl.testing.seeding import vary_own_seeds

# Of the answers that the key lacks, only so many are reported, to explain a misspelt name.
_STRANGERS = 50


class Question(NamedTuple):
    probes: dict[str, Probe | None]
    tolerance: float | None


class Paper(NamedTuple):
    """What a first run of the key shows."""

    questions: dict[str, Question]
    files: list[str]
    warnings: list[str]


class Given(NamedTuple):
    name: str
    # Text says what is wrong with the answer's form.
    reading: Reading | str
    # Whether anything has been drawn so far.
    is_random: bool


class _Quiet(Console):
    def __init__(self, warn: Callable[[str], None] = lambda message: None) -> None:
        self._warn = warn

    def write(self, line: str) -> None:
        pass

    def draw(self, chart: object, as_text: Callable[[], str]) -> None:
        pass

    def warn(self, message: str) -> None:
        self._warn(message)


def set_paper(key: Source, settings: Settings) -> Paper:
    paper = Paper({}, [], [])

    def note_answer(name: str, value: Value, tolerance: float | None) -> None:
        if name in paper.questions:
            raise Error(f"the key has two answers named {name}")
        paper.questions[name] = Question(probes_of(value), tolerance)

    def note_file(file: str, who: str) -> str:
        if _reads_data(who):
            paper.files.append(os.path.abspath(file))
        return file

    def run() -> None:
        MARKER.set(note_answer)
        GATE.set(note_file)
        execute_file(settings.start(_Quiet(paper.warnings.append)), key)

    copy_context().run(run)
    return paper


class Sitting(NamedTuple):
    source: Source
    settings: Settings
    paper: Paper
    is_key: bool = False

    def run(self, seed: int, wanted: set[str], stops: bool, send: Callable[[Given], None]) -> None:
        """Send each wanted answer as it is given. If it `stops`, skip what follows the last."""
        interpreter = self.settings._replace(seed=seed).start(_Quiet())
        has_drawn, given = vary_own_seeds(interpreter.run, seed), set[str]()

        def hand_in(name: str, value: Value, tolerance: float | None) -> None:
            if name in wanted:
                reading = read(value, self.paper.questions[name].probes)
                send(Given(name, reading, has_drawn()))
            elif len(given) < _STRANGERS and name not in self.paper.questions:
                send(Given(name[:80], {}, False))
            given.add(name)
            if stops and wanted <= given:
                raise _Finished

        def run() -> None:
            MARKER.set(hand_in)
            GATE.set(None if self.is_key else self._data_file)
            execute_file(interpreter, self.source)

        with suppress(_Finished):
            copy_context().run(run)

    def _data_file(self, file: str, who: str) -> str:
        """The key's file of that name, since students keep their copies in other places."""
        if not _reads_data(who):
            raise Error(f"{who} is not allowed in a submission, which may only read the key's data")
        names = os.path.abspath(file).split(os.sep)[::-1]

        def shared_ending(path: str) -> int:
            return len([*takewhile(bool, map(eq, names, path.split(os.sep)[::-1]))])

        match = max(self.paper.files, key=shared_ending, default="")
        if not shared_ending(match):
            known = ", ".join(sorted(set(map(os.path.basename, self.paper.files)))) or "none"
            raise Error(f"{who} may read only the key's data files ({known}), not {names[0][:80]}")
        return match


class _Finished(BaseException):
    """No error, so nothing on the way may take it for one."""


def _reads_data(who: str) -> bool:
    return who.startswith("read")
