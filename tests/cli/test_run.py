import json
import re

import pytest

from ppl import __version__


@pytest.mark.parametrize("command", [["run", "a.wppl"], ["a.wppl"], ["--seed", "1", "a.wppl"]])
def test_prints_output_and_then_the_last_value(ppl, write, command):
    write("a.wppl", "display('one'); 1 + 1")
    done = ppl(*command)
    assert (done.status, done.out, done.err) == (0, "one\n2\n", "")


def test_an_undefined_last_value_is_not_printed(ppl, write):
    write("a.ppl", "var x = 1")
    assert ppl("a.ppl").out == ""


def test_a_seed_repeats_a_run(ppl, write):
    write("a.ppl", "gaussian(0, 1)")
    first = ppl("a.ppl", "--seed", "7").out
    assert first == ppl("a.ppl", "--random-seed=7").out != ppl("a.ppl", "--seed", "8").out


def test_an_error_names_its_place_and_a_seed_that_repeats_it(ppl, write):
    write("a.ppl", "display(1)\nflip(2 + uniform(0, 1))")
    done = ppl("a.ppl")
    assert (done.status, done.out) == (1, "1\n")
    assert done.err.startswith("a.ppl:2:1: ")
    again = ppl("a.ppl", "--seed", re.search(r"use seed (\d+)", done.err)[1])
    assert again.err.splitlines()[0] == done.err.splitlines()[0]


def test_paths_are_relative_to_the_script(ppl, write):
    write("deep/lib/shared.ppl", "var x = 5")
    write("deep/a.ppl", "include('lib/shared.ppl'); x")
    assert ppl("deep/a.ppl").out == "5\n"


def test_arguments_become_argv(ppl, write):
    write("a.ppl", "JSON.stringify(argv)")
    assert json.loads(ppl("a.ppl").out) == {"_": ["a.ppl"]}
    done = ppl("a.ppl", "--seed", "1", "--", "--seed", "5", "x")
    assert json.loads(done.out) == {"_": ["a.ppl", "x"], "seed": 5}


def test_verbose_explains_on_standard_error(ppl, write):
    write("a.ppl", "var d = Infer({method: 'MCMC', samples: 4000}, () => flip())")
    done = ppl("a.ppl", "--verbose", "--engine", "general")
    assert done.out == ""
    assert "native code is turned off" in done.err
    assert ppl("a.ppl").err == ""


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run"], "required: FILE"),
        (["run", "modle.ppl"], "no such file: modle.ppl; did you mean model.ppl?"),
        (["chek", "model.ppl"], "did you mean check?"),
        (["--seed", "1", "run", "model.ppl"], "the command comes before any option"),
        (["model.ppl", "--seed", "1.5"], "whole number"),
        (["model.ppl", "--jobs", "0"], "1 or more"),
        (["model.ppl", "--engine", "fast"], "invalid choice"),
        (["model.ppl", "--sed", "1"], "unrecognized"),
        (["model.ppl", "--report", "model.ppl"], "ends in .html"),
        (["--report", "a.html"], "needs a FILE"),
        (["test", "nowhere"], "no such file"),
    ],
)
def test_bad_usage(ppl, write, arguments, words):
    write("model.ppl", "1")
    done = ppl(*arguments)
    assert (done.status, done.out) == (2, "")
    assert words in done.err


def test_unreadable_programs(ppl, write):
    write("folder/latin.ppl", "1\n'é'".encode("latin-1"))
    done = ppl("folder/latin.ppl")
    assert (done.status, done.err[:22]) == (1, "folder/latin.ppl:2:1: ")
    assert "cannot read folder" in ppl("folder").err


def test_help_and_version(ppl):
    assert ppl("--version").out == f"ppl {__version__}\n"
    assert ppl("--help").status == 0
    assert "ppl check" in ppl("--help").out
    assert "--update" in ppl("test", "--help").out


def test_check_finds_mistakes_without_running(ppl, write):
    write("good.ppl", "display('ran')")
    write("names.ppl", "display('ran')\nvar f = () => gausian(0, sd)")
    write("syntax.ppl", "var x = (1")
    good = ppl("check", "good.ppl")
    assert (good.status, good.out, good.err) == (0, "", "")
    done = ppl("check", ".")
    assert (done.status, done.out) == (1, "")
    places = re.findall(r"^\S+(?=: )", done.err, re.MULTILINE)
    assert places == ["names.ppl:2:15", "names.ppl:2:26", "syntax.ppl:1:9"]
