import re
from pathlib import Path

import pytest
from helpers import Recorder, evaluate
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

from ppl.interpreter import Interpreter
from ppl.library import LIBRARY
from ppl.repl.prompt import PplCompleter
from ppl.repl.shell import Shell
from ppl.source import Source


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    console = Recorder()
    return Shell(lambda: Interpreter(console))


def enter(shell, *inputs):
    """Everything that the last input prints."""
    for text in inputs:
        shell.console.lines.clear()
        shell.console.warnings.clear()
        shell.handle(Source(text))
    return "\n".join(shell.console.lines + shell.console.warnings)


def test_a_distribution_shows_its_mean_and_interval(shell):
    shown = enter(shell, "Infer(() => binomial(0.5, 10))")
    assert re.search(r"mean\W+5\b", shown)
    assert re.search(r"\b2\b.*\b8\b", shown)


def test_seed(shell):
    first = enter(shell, ":seed 5", "gaussian(0, 1)")
    assert enter(shell, "gaussian(0, 1)") != first == enter(shell, ":seed 5", "gaussian(0, 1)")
    assert enter(shell, ":seed") == "5"


def test_time(shell):
    assert re.fullmatch(r"2\n\d+\.\d+ s", enter(shell, ":time 1 + 1"))
    assert re.fullmatch(r"3\n\d+\.\d+ s", enter(shell, ":time", "3"))
    assert enter(shell, ":time", "3") == "3"


def test_reset(shell):
    enter(shell, "var x = 1; globalStore.y = 2", ":reset")
    assert enter(shell, "typeof x + typeof globalStore.y") == "'undefinedundefined'"


def test_help(shell):
    assert ":load FILE" in enter(shell, ":help")
    assert enter(shell, ":help Infer").startswith("Infer(options, model)\n  The distribution")
    assert "log probability" in enter(shell, ":help score")
    assert "Math.exp" in enter(shell, ":help Math")
    assert "Gaussian" in enter(shell, ":help distributions")
    assert "did you mean Infer?" in enter(shell, ":help Infre")


def test_a_saved_session_runs_as_a_program(shell):
    Path("my model.ppl").write_text("var loaded = 1")
    enter(shell, ":load my model.ppl", "var a = 2 // two", "[a]", "nope", "var b = 3; var c = nope")
    enter(shell, ":save saved.ppl", "loaded + a + b", ":save saved.ppl")
    assert evaluate(Path("saved.ppl").read_text()) == 6


def test_save_replaces_another_file_only_when_told_to(shell):
    Path("a.ppl").write_text("precious")
    assert ":save! a.ppl replaces it" in enter(shell, "1", ":save a.ppl")
    assert Path("a.ppl").read_text() == "precious"
    enter(shell, ":save! a.ppl")
    assert Path("a.ppl").read_text() == "1\n"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (":lod a", "did you mean :load?"),
        (":load", "usage: :load FILE"),
        (":load none.ppl", "cannot read none.ppl"),
        (":save no/where.ppl", "cannot write no/where.ppl"),
        (":seed x", "usage: :seed [N]"),
    ],
)
def test_mistaken_commands(shell, command, words):
    assert words in enter(shell, command)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("1 + ro", ["rows"]),
        ("uniformDra", ["uniformDraw"]),
        ("f(Math.sq", ["sqrt"]),
        ("rows[0].", ["age", "home"]),
        ("rows[0].home.c", ["city"]),
        ("rows.len", ["length"]),
        ("d.sup", ["support"]),
        ("d.diag", ["diagnostics"]),
        ("globalStore.", ["count"]),
        ("rows[5].x.", []),
        ("f().ro", []),
        (":re", ["reset"]),
        (":load mo", ["model.ppl"]),
        ("[...ro", ["rows"]),
        ("1 // ro", []),
        ("'ro", []),
        ("`${ro", ["rows"]),
    ],
)
def test_completion(shell, typed, expected):
    Path("model.ppl").touch()
    enter(shell, "var rows = [{age: 3, home: {city: 'x'}, 'no name': 1}]; globalStore.count = 1")
    enter(shell, "var d = Infer({method: 'forward'}, flip)")
    completions = PplCompleter(shell).get_completions(Document(typed), CompleteEvent())
    assert [completion.text for completion in completions] == expected


@pytest.mark.parametrize("question", ["?beta", "? beta", "help(beta)", "help('beta');"])
def test_other_ways_to_ask_for_help(shell, question):
    assert enter(shell, question) == enter(shell, ":help beta")
    assert enter(shell, question).startswith("beta(a, b)")
    assert "Beta({a, b})" in enter(shell, question)


def test_there_is_help_on_every_builtin(shell):
    for name in LIBRARY.names():
        assert name in enter(shell, f"?{name}")
        assert shell.console.warnings == []


def test_help_knows_the_sessions_own_names(shell):
    assert "as the number 2. It hides this built-in" in enter(shell, "var beta = 2", "?beta")
    assert enter(shell, "var help = x => x + 1", "help(beta)") == "3"


def test_fixing_a_mem_value_is_noted_once(shell):
    enter(shell, "var barrel = mem(name => { var p = beta(1, 1); return () => flip(p) })")
    assert "note" not in enter(shell, "Infer({method: 'forward'}, () => barrel('a')())")
    assert "note: barrel('a') drew a mem value" in enter(shell, "barrel('a')()")
    assert "note" not in enter(shell, "barrel('a')()")
    assert "note" not in enter(shell, "var twice = mem(x => 2 * x)", "twice(1) + gaussian(0, 1)")
