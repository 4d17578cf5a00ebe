"""Each program here says in its header what it must print, what it must say, or where it fails.

`or-says` gives words that excuse a wrong answer, if a warning or an error has one of them.
"""

import re
from pathlib import Path

import pytest
from helpers import ENGINES, Recorder, evaluate

from ppl.errors import Error
from ppl.runtime.printing import show

HERE = Path(__file__).parent
EXPECTATION = re.compile(r"// expect-(\w+): *(.*?) *\r?$", re.MULTILINE)
EXCUSE = re.compile(r"// or-says: *(.*?)\s*$", re.MULTILINE)


def read(path):
    return path.read_bytes().decode()


# Only a sampler can run on the graph. The cases for the defaults need its speed.
CASES = [
    pytest.param(path, engine, id=f"{path.stem}-{engine}")
    for path in sorted(HERE.rglob("*.ppl"))
    for engine in (ENGINES if "Infer" in read(path) and path.parent == HERE else ["auto"])
]


def says(messages, words):
    return any(word.lower() in text.lower() for text in messages for word in words.split("|"))


@pytest.mark.parametrize(("path", "engine"), CASES)
def test_case(path, engine, monkeypatch):
    monkeypatch.chdir(path.parent)
    text, console, error = read(path), Recorder(), None
    try:
        value = evaluate(text, engine=engine, console=console)
    except Error as caught:
        error = caught
        assert "unexpectedly" not in error.message
    said = [*console.warnings, *([error.message, error.hint or ""] if error else [])]
    if any(says(said, words) for words in EXCUSE.findall(text)):
        return
    expectations = EXPECTATION.findall(text)
    assert expectations
    for kind, wanted in expectations:
        assert (error is not None) == (kind == "error"), said
        if kind == "error":
            line, words = wanted.split(None, 1)
            assert error.span.position[0] == int(line)
            assert says([error.message], words)
        elif kind in ("warning", "quiet"):
            assert says(said, wanted) if kind == "warning" else not said
        else:
            last = console.lines[-1] if value is None else show(value)
            if kind == "output":
                assert last == wanted
            else:
                centre, tolerance = map(float, wanted.split("+-"))
                assert float(last) == pytest.approx(centre, abs=tolerance)
