"""Runs the examples in the documentation."""

import re
import shutil
from pathlib import Path
from textwrap import dedent

import pytest
from helpers import Recorder

from ppl.frontend.reference import page
from ppl.frontend.settings import Settings, run_script
from ppl.library import LIBRARY
from ppl.source import Source

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(path, language):
    """Each block's code, padded so that its lines have the numbers that they have in the page."""
    text = path.read_text("utf-8")
    for match in re.finditer(rf"^ *```{language}\n(.*?)^ *```", text, re.MULTILINE | re.DOTALL):
        line = text.count("\n", 0, match.start(1))
        yield pytest.param(path, "\n" * line + dedent(match[1]), id=f"{path.name}:{line}")


@pytest.fixture
def in_examples(tmp_path, monkeypatch):
    """A copy, so that an example can write files."""
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples"))


@pytest.mark.parametrize(("path", "code"), [b for path in PAGES for b in blocks(path, "ppl")])
def test_program_runs(path, code, in_examples):
    interpreter, source = Settings(seed=1).start(Recorder()), Source(code, path.name)
    assert [str(error) for error in interpreter.check(source)] == []
    run_script(interpreter, source)


@pytest.mark.parametrize(("path", "code"), [b for path in PAGES for b in blocks(path, "python")])
def test_python_runs(path, code, in_examples):
    exec(compile(code, path, "exec"), {"__name__": "__main__"})


def test_every_builtin_is_documented():
    assert [name for name, builtin in LIBRARY.documented().items() if not builtin.doc.strip()] == []


def test_the_reference_is_current():
    current = (ROOT / "docs/reference.md").read_text("utf-8") == page() + "\n"
    assert current, "run: python -m ppl.frontend.reference > docs/reference.md"
