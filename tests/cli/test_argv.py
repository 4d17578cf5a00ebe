import pytest

from ppl.cli.argv import parse_argv

# As minimist 1.2 parses them.
PARSED = {
    "a 2 0x10": {"_": ["a", 2, 16]},
    "--n 5 --name ann --rate=1e-3 --empty=": {"n": 5, "name": "ann", "rate": 0.001, "empty": ""},
    "--fast --no-plot --last": {"fast": True, "plot": False, "last": True},
    "--on true": {"on": "true"},
    "--x 1 --x 2 --x 3": {"x": [1, 2, 3]},
    "--prior.mu 1 --prior.sd 2": {"prior": {"mu": 1, "sd": 2}},
    "-abc 1 -n5 -k=v -o/tmp": {"a": True, "b": True, "c": 1, "n": 5, "k": "v", "o": "/tmp"},
    "--low=-1 --high -2": {"low": -1, "high": True, "2": True},
    "--file - -- --n 5": {"file": "-", "_": ["--n", "5"]},
}


@pytest.mark.parametrize(("line", "expected"), PARSED.items())
def test_parses_as_minimist_does(line, expected):
    assert parse_argv(line.split()) == {"_": [], **expected}


def test_numbers_are_floats():
    assert type(parse_argv(["--n", "5"])["n"]) is float
