"""Each program here says in its header what it must print, or which line is at fault and why."""

import re
from pathlib import Path

import pytest
from helpers import TIERS, Recorder, evaluate, failure

from ppl.runtime.printing import show

EXPECTATION = re.compile(r"// expect-(output|number|error): *(.*?)\s*$", re.MULTILINE)


def read(path):
    return path.read_bytes().decode()


# Only a sampler can run on the native tier.
CASES = [
    pytest.param(path, engine, id=f"{path.stem}-{engine}")
    for path in sorted(Path(__file__).parent.glob("*.ppl"))
    for engine in (TIERS if "Infer" in read(path) else ["auto"])
]


@pytest.mark.parametrize(("path", "engine"), CASES)
def test_case(path, engine):
    text = read(path)
    ((kind, wanted),) = EXPECTATION.findall(text)
    if kind == "error":
        line, words = wanted.split(None, 1)
        error = failure(text, engine=engine)
        assert error.span.position[0] == int(line)
        assert any(word.lower() in error.message.lower() for word in words.split("|"))
        return
    console = Recorder()
    value = evaluate(text, engine=engine, console=console)
    last = console.lines[-1] if value is None else show(value)
    if kind == "output":
        assert last == wanted
    else:
        centre, tolerance = map(float, wanted.split("+-"))
        assert float(last) == pytest.approx(centre, abs=tolerance)
