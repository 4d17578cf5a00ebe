"""A program reaches nothing but the library, and no file once files are turned off."""

import pytest
from helpers import Recorder, evaluate, failure

from ppl.errors import Error
from ppl.interpreter import Interpreter
from ppl.source import Source

DOORS = [
    "include('secret.ppl')",
    "var read = include; read('secret.ppl')",
    "readCSV('secret.csv')",
    "readJSON('secret.json')",
    "writeJSON('new.json', 1)",
    "writeCSV('new.csv', [{a: 1}])",
    "webpplEval(\"readJSON('secret.json')\")",
    "webpplEval(\"include('secret.ppl')\")",
    "parallelMap(readJSON, ['secret.json', 'secret.json'])",
    "Infer(() => readJSON('secret.json'))",
]


@pytest.mark.parametrize("program", DOORS)
def test_files_can_be_turned_off(program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("secret.ppl", "secret.csv", "secret.json"):
        (tmp_path / name).write_text("1\n")
    with pytest.raises(Error, match=r"turned off|include"):
        Interpreter(Recorder(), files=False).execute(Source(program))
    assert not list(tmp_path.glob("new.*"))


@pytest.mark.parametrize(
    "name", ["$fold", "$array", "__import__", "namespace", "at", "require", "process", "eval"]
)
def test_private_and_host_names_are_unknown(name):
    assert "not defined" in failure(name).message
    assert "not defined" in failure(f"webpplEval('{name}')").message


@pytest.mark.parametrize("owner", ["flip", "(x => x)", "[]", "''", "Infer(flip)", "Vector([1])"])
def test_no_python_attribute_is_a_field(owner):
    fields = "['__class__', '__globals__', '__dict__', '__code__', 'key', 'field', 'append']"
    assert evaluate(f"map(name => {owner}[name], {fields})") == [None] * 7


def test_the_library_s_entries_in_the_store_are_out_of_reach():
    name = r"""JSON.parse('"\\ud800query"')"""
    assert "half of a character" in failure(f"globalStore[{name}] = 1").message


def test_a_string_stays_a_string_in_generated_code():
    assert evaluate(r"""var o = {"'); at #\n{0}": 1}; _.keys(o)[0]""") == "'); at #\n{0}"
