import datetime
import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import ppl


def test_values_become_python_data():
    value = ppl.run("({n: 1, s: 'a', xs: [true, null, undefined], 2: {}})")
    assert value == {"n": 1.0, "s": "a", "xs": [True, None, None], "2": {}}
    assert list(value) == ["2", "n", "s", "xs"]
    assert ppl.run("Vector([1, 2])").tolist() == [1, 2]
    assert ppl.run("Matrix([[1, 2]])").tolist() == [[1, 2]]
    assert ppl.run("(xs, k) => map(x => k * x, xs)")(range(3), 2) == [0, 2, 4]


@pytest.mark.parametrize(
    ("data", "text"),
    [
        ((1, 2.5, True, None, "a"), '[1,2.5,true,null,"a"]'),
        ({1: Decimal("0.5"), 2.0: range(2), False: []}, '{"1":0.5,"2":[0,1],"false":[]}'),
        (np.arange(4).reshape(2, 2), "[[0,1],[2,3]]"),
        (
            [np.float32(0.5), np.int8(1), np.bool_(True), np.str_("a"), np.array(2)],
            '[0.5,1,true,"a",2]',
        ),
        (np.ma.array([1.0, 2.0], mask=[False, True]), "[1,null]"),
        (np.array([(1, 2.5)], dtype=[("a", int), ("b", float)]), '[{"a":1,"b":2.5}]'),
        (np.array(["2020-01-02", "NaT"], dtype="datetime64[D]"), '["2020-01-02",null]'),
        (datetime.date(2020, 1, 2), '"2020-01-02"'),
        (pd.Series([1, None], dtype="Int64"), "[1,null]"),
        (pd.Series(["b", "a", "b"]).unique(), '["b","a"]'),
        (
            pd.DataFrame({"x": [1, None], "g": pd.Categorical([None, "a"])}),
            '[{"x":1,"g":null},{"x":null,"g":"a"}]',
        ),
        (pd.DataFrame({"g": ["a", "a"], "x": [1, 2]}).groupby("g").sum(), '[{"g":"a","x":3}]'),
    ],
)
def test_data_becomes_variables(data, text):
    assert ppl.run("JSON.stringify(x)", data={"x": data}) == text


def test_a_missing_cell_is_null_and_a_misspelt_column_is_an_error():
    data = {"rows": pd.DataFrame({"height": [np.nan]})}
    assert ppl.run("rows[0].height === null", data) is True
    with pytest.raises(ppl.Error, match="did you mean height"):
        ppl.run("rows[0].hieght", data)


def test_data_is_copied_both_ways():
    xs, session = [1.0], ppl.Session()
    session.run("xs.push(2); xs", {"xs": xs}).append(3)
    assert (xs, session["xs"]) == ([1], [1, 2])


CIRCULAR = []
CIRCULAR.append(CIRCULAR)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"data": {"f": print}}, "f has a value of type builtin_function"),
        ({"data": {"ids": np.array([2**53 + 1])}}, "ids has an integer beyond"),
        ({"data": {"x": {1: 0, "1": 0}}}, "two fields named '1'"),
        ({"data": {"x": pd.DataFrame([[1, 2]], columns=["a", "a"])}}, "two fields named 'a'"),
        ({"data": {"x": CIRCULAR}}, "nests too deep"),
        ({"data": {"x": range(10**12)}}, "too large"),
        ({"data": {"a b": 1}}, "cannot be the name"),
        ({"data": {"class": 1}}, "cannot be the name"),
        ({"data": pd.DataFrame({"a": [1]})}, "must be a dict"),
        ({"seed": -1}, "seed must be"),
        ({"seed": 1.5}, "seed must be"),
        ({"jobs": 0}, "jobs must be"),
        ({"engine": "fast"}, "engine must be"),
    ],
)
def test_bad_arguments(options, words):
    with pytest.raises(ppl.Error, match=words):
        ppl.run("1", **options)


def test_shared_parts_are_converted_once():
    value = ppl.run("var twice = (x, n) => n ? twice([x, x], n - 1) : x; twice(1, 60)")
    assert len(value) == 2


def test_a_session_keeps_definitions_through_errors():
    session = ppl.Session({"a": 1})
    session["b"] = 2
    session.run("var c = a + b")
    with pytest.raises(ppl.Error, match=r"<program>:2:1: nope is not defined"):
        session.run("\nnope")
    assert (session["c"], "c" in session, "c" in ppl.Session()) == (3, True, False)


def test_a_seed_repeats():
    session, draw = ppl.Session(seed=np.int64(3)), "gaussian(0, 1)"
    first = session.run(draw)
    assert session.run(draw) != first == session.run(draw, seed=3) == ppl.run(draw, seed=3)


def test_files(tmp_path):
    (tmp_path / "rows.csv").write_text("x\n4\n")
    script = tmp_path / "a.ppl"
    script.write_text("readCSV('rows.csv')[0].x * k")
    assert ppl.run_file(script, data={"k": 2}) == 8
    with pytest.raises(ppl.Error, match="file access turned off"):
        ppl.run_file(script, files=False)
    with pytest.raises(ppl.Error, match="cannot read"):
        ppl.run_file(tmp_path / "none.ppl")


def test_sessions_on_two_threads_do_not_disturb_each_other():
    program = """
        globalStore.mine = n
        var model = () => { var x = gaussian(globalStore.mine, 1); factor(-x * x); x }
        display(expectation(Infer({method: 'MCMC', samples: 3000}, model)))
        var deep = k => k ? 1 + deep(k - 1) : globalStore.mine
        display(deep(50000))
    """

    def job(n):
        output = io.StringIO()
        ppl.run(program, {"n": n}, seed=n, engine=["auto", "general"][n // 2], output=output)
        return output.getvalue()

    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(job, range(4)))
    assert together == [job(n) for n in range(4)]
    assert [text.split()[1] for text in together] == ["50000", "50001", "50002", "50003"]


def test_importing_and_running_change_no_global_state():
    script = """if True:
        import gc, os, random, signal, sys, threading, warnings
        import numpy as np

        def state():
            return (
                sys.getrecursionlimit(), gc.get_threshold(), gc.isenabled(), dict(os.environ),
                signal.getsignal(signal.SIGINT), random.getstate(), np.geterr(),
                np.random.get_state()[1].tolist(),
                list(warnings.filters), sys.stdout, sys.excepthook, list(sys.path),
                os.getcwd(), threading.stack_size(),
            )

        before = state()
        import ppl
        assert state() == before and "ppl.interpreter" not in sys.modules
        ppl.run("Infer({method: 'forward'}, () => gaussian(0, 1))").draws
        assert state() == before
        assert not {"pandas", "arviz", "IPython", "matplotlib"} & set(sys.modules)
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
