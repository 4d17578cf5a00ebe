import re
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ppl.testing.golden.plain import Tolerance, differences


def test_update_writes_exact_text_as_run_prints_it(ppl, write):
    write("t/a.ppl", "display('x'); [1 / 3, 'y']")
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


STORED = Path(__file__).parents[1] / "testing/stored"
MEAN = "expectation(Infer({method: 'forward', samples: 400}, () => gaussian(3, 1)))"


def test_files_of_every_format_open(ppl):
    """Those of format 1 were written by version 0.1.0."""
    done = ppl("test", str(STORED), "--seed", "7")
    assert done.out.endswith("6 passed, 0 failed\n")
    assert "seeded.out holds one run with other draws" in done.err


def test_a_plain_file_of_random_output_still_catches_a_change(ppl, write):
    write("a.ppl", (STORED / "format-1/seeded.ppl").read_text().replace("(3, 1)", "(3.5, 1)"))
    write("a.out", (STORED / "format-1/seeded.out").read_bytes())
    assert "+++ output" in ppl("test", "a.ppl").out
    assert ppl("test", "a.ppl", "--update").out.startswith("updated")
    assert Path("a.out").read_text("utf-8").startswith("# ppl golden file, format 2")


def test_a_failure_names_the_number_that_moved(ppl, write):
    write("a.ppl", f"display('start')\n'mean: ' + {MEAN}")
    ppl("test", "a.ppl", "--update")
    recorded = Path("a.out").read_bytes()
    assert ppl("test", "a.ppl", "--update", "--seed", "5").out.startswith("passed")
    assert Path("a.out").read_bytes() == recorded
    write("a.ppl", Path("a.ppl").read_text().replace("(3, 1)", "(2.7, 1)"))
    failure = r"a.out:3: mean: [\d.]+±0\.0\d+\n +[\d.]+ is now 2\.\d+: [\d.]+ standard errors lower"
    assert re.search(failure, ppl("test", "a.ppl").out)


def test_a_later_format_is_neither_misread_nor_replaced(ppl, write):
    write("a.ppl", "1")
    write("a.out", "# ppl golden file, format 3, in any form\n")
    assert "has format 3" in ppl("test", "a.ppl", "--update").out
    assert "format 3" in Path("a.out").read_text()


def test_an_endless_program_times_out_and_is_reported_for_ci(ppl, write):
    write("a.ppl", "Infer({method: 'forward', samples: 1e7}, () => sum(repeat(1e5, flip)))")
    write("a.out", "")
    write("b.ppl", "'<b>\\x01'")
    write("b.out", "")
    done = ppl("test", ".", "--timeout", "3", "--junit", "ci/results.xml", "--engine", "general")
    assert done.status == 1
    slow, wrong = ElementTree.parse("ci/results.xml").iter("testcase")
    assert (slow.get("name"), slow[0].text) == ("a.ppl", "timed out after 3 s")
    assert wrong[0].text.endswith("+<b>\\x01")
