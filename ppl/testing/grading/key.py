"""A teacher's key, and the marking of submissions by it."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from typing import NamedTuple

from ppl.errors import Error, nearest
from ppl.frontend.settings import Settings
from ppl.runtime.files import read_source
from ppl.testing.grading.marks import mark, weakness
from ppl.testing.grading.readings import Reading
from ppl.testing.grading.sitting import Given, Sitting, set_paper
from ppl.testing.noise import RUNS
from ppl.testing.worker import Worker

# The key's seeds are this far from the submissions'.
_KEY_OFFSET = 1_000_000


class Marks(NamedTuple):
    # For each of the key's answers, why the mark was lost, or '' if it was earned.
    reasons: dict[str, str]
    # What stopped the program, if anything.
    failure: str


class Key:
    def __init__(self, path: str, settings: Settings, worker: Worker) -> None:
        source, self.settings, self.seed = read_source(path), settings, settings.seed or 0
        first = self.seed + _KEY_OFFSET
        self.paper = worker.call(partial(set_paper, source, settings._replace(seed=first)))
        self.names = list(self.paper.questions)
        if not self.names:
            raise Error(f"{path} has no answers", hint="give each one by answer('name', value)")
        self.readings = defaultdict[str, list[Reading]](list)
        sitting, wanted = Sitting(source, settings, self.paper, is_key=True), set(self.names)
        for count in range(1, RUNS + 1):
            job = partial(sitting.run, first + count, wanted, True)
            answers: list[Given] = list(worker.stream(job))
            for name, reading, _ in answers:
                if not isinstance(reading, str):
                    self.readings[name].append(reading)
            if unsteady := [name for name in wanted if len(self.readings[name]) != count]:
                raise Error(f"{path} must give {unsteady[0]} once, and in one form, on every seed")
            wanted &= {name for name, _, is_random in answers if is_random}
            if not wanted:
                break

    def warnings(self) -> list[str]:
        weaknesses = {
            name: weakness(self.readings[name], question.tolerance)
            for name, question in self.paper.questions.items()
        }
        return self.paper.warnings + [
            f"warning: the key is too noisy to mark {name} well: {text}; give it more samples"
            for name, text in weaknesses.items()
            if text
        ]

    def mark(self, worker: Worker, path: str) -> Marks:
        """Run a submission on one seed after another, until each answer is decided."""
        try:
            sitting = Sitting(read_source(path), self.settings, self.paper)
        except Error as error:
            return Marks(dict.fromkeys(self.names, "not given"), error.message)
        reasons, readings = dict[str, str](), defaultdict[str, list[Reading]](list)
        failure, count = "", 0
        while wanted := set(self.names) - reasons.keys():
            # Only the first run goes on to the end, to find errors and second answers.
            job = partial(sitting.run, self.seed + count, wanted, count > 0)
            answers, stopped = dict[str, Given](), ""
            try:
                for given in worker.stream(job):
                    assert isinstance(given, Given)
                    if answers.setdefault(given.name, given).reading != given.reading:
                        answers[given.name] = given._replace(reading="given more than once")
            except Error as error:
                stopped = error.message.partition("\n")[0][:300]
            failure, count = failure or stopped, count + 1
            for name in wanted:
                if name not in answers:
                    reasons[name] = self._absence(name, answers, count)
                elif (reason := self._decide(answers[name], readings[name])) is not None:
                    reasons[name] = reason
        return Marks({name: reasons[name] for name in self.names}, failure)

    def _decide(self, given: Given, earlier: list[Reading]) -> str | None:
        if isinstance(given.reading, str):
            return given.reading
        earlier.append(given.reading)
        tolerance = self.paper.questions[given.name].tolerance
        is_final = len(earlier) == RUNS or not given.is_random
        return mark(self.readings[given.name], earlier, tolerance, is_final=is_final)

    def _absence(self, name: str, answers: dict[str, Given], count: int) -> str:
        if count > 1:
            return "not given on every seed"
        match = nearest(name, answers.keys() - set(self.names))
        return f"not given, though there is an answer named {match}" if match else "not given"
