from decimal import Decimal
from pathlib import Path

import pytest

from ppl.cli.compare import Tolerance, differences


def test_update_writes_what_run_prints(ppl, write):
    write("t/a.ppl", "display('x'); viz(Infer(() => flip())); gaussian(0, 1)")
    missing = ppl("test", "t")
    assert missing.status == 1
    assert "a.out is missing" in missing.out
    updated = ppl("test", "t", "--update")
    assert (updated.status, updated.out.splitlines()[-1]) == (0, "0 passed, 1 updated, 0 failed")
    assert Path("t/a.out").read_text("utf-8") == ppl("t/a.ppl", "--seed", "1").out
    passed = ppl("test", "t")
    assert (passed.status, passed.out) == (0, "passed  t/a.ppl\n1 passed, 0 failed\n")


def test_a_difference_shows_as_a_diff_and_the_other_tests_still_run(ppl, write):
    write("a.ppl", "var x = 2; display('same'); x")
    write("a.out", "same\n3\n")
    write("b.wppl", "typeof x")
    write("b.out", "undefined\r\n")
    done = ppl("test", ".")
    assert done.status == 1
    assert "     same\n    -3\n    +2\n" in done.out
    assert done.out.endswith("1 passed, 1 failed\n")
    assert Path("a.out").read_text() == "same\n3\n"


def test_shared_definitions_are_not_tests(ppl, write):
    write("t/lib/shared.ppl", "var x = 1")
    nothing = ppl("test", "t")
    assert (nothing.status, nothing.err) == (1, "there are no programs in t\n")
    write("t/deep/a.ppl", "include('../lib/shared.ppl'); x")
    write("t/deep/a.out", "1")
    assert ppl("test", "t", "t/deep/a.ppl").out.endswith("1 passed, 0 failed\n")


def test_update_never_pins_an_unexpected_error(ppl, write):
    write("a.ppl", "nope")
    write("a.out", "precious\n")
    done = ppl("test", "a.ppl", "--update")
    assert done.status == 1
    assert "a.ppl:1:1: nope is not defined" in done.out
    assert Path("a.out").read_text() == "precious\n"


def test_an_expected_error_is_pinned(ppl, write):
    write("a.ppl", "// expect-error: not defined\ndisplay(1)\nnope")
    assert ppl("test", "a.ppl", "--update").status == 0
    assert Path("a.out").read_text() == "1\nerror at line 3, column 1: nope is not defined\n"
    assert ppl("test", "./a.ppl").status == 0
    for body in ["display(1)", "flip(2)"]:
        write("a.ppl", f"// expect-error: not defined\n{body}")
        assert ppl("test", "a.ppl", "--update").status == 1


def test_a_tolerance_survives_other_draws(ppl, write):
    model = "var d = Infer({method: 'forward', samples: 2000}, () => gaussian(3, 1))"
    write("a.ppl", f"// tolerance: 0.2\n{model}\nviz(d)\nexpectation(d)")
    ppl("test", "a.ppl", "--update")
    assert ppl("test", "a.ppl", "--seed", "2").status == 0
    write("a.ppl", Path("a.ppl").read_text().replace("(3, 1)", "(3.5, 1)"))
    assert ppl("test", "a.ppl").status == 1


@pytest.mark.parametrize("amount", ["loose", "-1", "0,5", ""])
def test_a_malformed_tolerance_fails(ppl, write, amount):
    write("a.ppl", f"// tolerance: {amount}\n1")
    write("a.out", "1")
    assert "a.ppl:1:1: a tolerance looks like" in ppl("test", "a.ppl").out


@pytest.mark.parametrize(
    ("expected", "actual", "amount", "agree"),
    [
        ("p = 0.3", "p = 0.4", "0.1", True),
        ("p = 0.3", "p = 0.41", "0.1", False),
        ("p = 0.3", "q = 0.3", "0.1", False),
        ("a  -0.01  1e-7", "a   0.02     0", "0.1", True),
        ("-0.3", "0.3", "0.1", False),
        ("b.0 q25", "b.1 q25", "5", False),
        ("b.0 q25", "b.0 q26", "5", False),
        ("1", "NaN", "5", False),
        ("1", "1 1", "5", False),
        ("200", "209", "5%", True),
        ("200", "211", "5%", False),
    ],
)
def test_numbers_within_a_tolerance(expected, actual, amount, agree):
    tolerance = Tolerance(Decimal(amount.rstrip("%")), amount.endswith("%"))
    assert (not differences([expected], [actual], tolerance)) is agree


def test_a_diff_leaves_out_what_the_tolerance_allows():
    diff = differences(["a 1", "b 2"], ["new", "a 1.1", "b 3"], Tolerance(Decimal("0.5"), False))
    assert diff[1:] == ["+new", " a 1", "-b 2", "+b 3"]
