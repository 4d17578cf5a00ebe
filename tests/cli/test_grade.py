import csv
from pathlib import Path

import pytest

KEY = "var rows = readCSV('data/x.csv'); answer('first', rows[0].x); answer('second', 2)"
ENDLESS = "Infer({method: 'forward', samples: 1e7}, () => sum(repeat(1e5, flip)))"


@pytest.fixture
def grade(ppl, write):
    write("course/key.ppl", KEY)
    write("course/data/x.csv", "x\n1\n")

    def grade(submissions, *options):
        for name, program in submissions.items():
            write(name, program)
        done = ppl("grade", "course/key.ppl", *submissions, "--csv", "out/marks.csv", *options)
        assert done.status == 0
        with open("out/marks.csv", newline="", encoding="utf-8") as file:
            return done.out, list(csv.reader(file))

    return grade


def test_answer_shows_a_value_under_its_name(ppl, write):
    write("a.ppl", "answer('p', 0.5); answer('coin', Infer(() => flip(1)))")
    assert ppl("a.ppl").out == "p: 0.5\ncoin: Marginal:\n    true : 1\n"


def test_a_class(grade):
    out, rows = grade(
        {
            "a/right.ppl": "display('noise'); answer('second', 2);"
            "answer('first', readCSV('x.csv')[0].x)",
            "crash.ppl": "answer('first', 1)\nnope\nanswer('second', 2)",
            "misspelt.ppl": "answer('frist', 1); answer('second', 3)",
            "binary.ppl": b"\xff",
        }
    )
    assert [row[:4] for row in rows] == [
        ["submission", "first", "second", "total"],
        ["a/right.ppl", "1", "1", "2"],
        ["crash.ppl", "1", "0", "1"],
        ["misspelt.ppl", "0", "0", "0"],
        ["binary.ppl", "0", "0", "0"],
    ]
    problems = [row[4] for row in rows]
    assert problems[:3] == ["problem", "", "crash.ppl:2:1: nope is not defined; second: not given"]
    assert "not UTF-8" in problems[4]
    assert "an answer named frist\n  second: it is 3, but should be 2\n" in out
    assert "noise" not in out


def test_limits_cost_only_the_answers_not_yet_given(grade):
    slow = {"slow.ppl": f"answer('first', 1); {ENDLESS}; answer('second', 2)"}
    _, [_, row] = grade(slow, "--timeout", "4", "--engine", "general")
    assert row[1:] == ["1", "0", "1", "timed out after 4 s; second: not given"]
    large = {"large.ppl": "answer('first', 1); mapN(i => _.range(1e6), 1000); answer('second', 2)"}
    _, [_, row] = grade(large, "--memory", "300")
    assert row[1:] == ["1", "0", "1", "used more than 300 MB of memory; second: not given"]


def test_a_submission_touches_no_file_but_the_data(grade, write):
    write("secret.json", "2")
    attempts = {
        "reads.ppl": "answer('second', readJSON('secret.json'))",
        "includes.ppl": "include('course/key.ppl')",
        "writes.ppl": "parallelMap(x => writeCSV('course/data/x.csv', [{x}]), [5])",
    }
    _, [_, *rows] = grade(attempts)
    assert [row[3] for row in rows] == ["0"] * 3
    assert "may read only the key's data files (x.csv), not secret.json" in rows[0][4]
    assert all("is not allowed in a submission" in row[4] for row in rows[1:])
    assert Path("course/data/x.csv").read_text() == "x\n1\n"


def test_a_students_text_stays_text(grade):
    out, [_, row] = grade({"=1+1.ppl": "answer('first', '\\x1b[2J'); error('=A1\\x1b')"})
    assert row[0] == "'=1+1.ppl"
    assert row[4].startswith("'=1+1.ppl:1:")
    assert "\x1b" not in out


def test_the_marks_never_replace_the_data(ppl, write):
    write("key.ppl", KEY)
    write("data/x.csv", "x\n1\n")
    assert ppl("grade", "key.ppl", "key.ppl", "--csv", "data/x.csv").status == 1
    assert Path("data/x.csv").read_text() == "x\n1\n"
