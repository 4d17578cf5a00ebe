"""Text that is not a program, as students write it."""

import pytest
from helpers import evaluate, failure

MISTAKES = [
    ("var a = 1\nif (a > 1 && a = 2) { 1 }", (2, 16), "to compare, write ==="),
    ("var o = {a: 1}\nif (o.a = 2) { 1 }", (2, 5), "to compare, write ==="),
    ("var a = 1\na =< 2", (2, 4), "write <= in place of =<"),
    ("true and false", (1, 6), "write && in place of and"),
    ("if (not true) { 1 }", (1, 9), "write ! in place of not"),
    ("if (1) { 1 } elif (2) { 2 }", (1, 23), "write else if"),
    ("def f(x): return x", (1, 5), "write function(x)"),
    ("if 1 > 2 { 1 }", (1, 4), "the test goes in brackets"),
    ("2 × 3", (1, 3), "retype it as *"),
    ("1 – 3", (1, 3), "typographic dash"),
    ("var s = ‘a’", (1, 9), "typographic quote"),
    ('var s = "abc”;', (1, 13), "typographic quote"),
    ("do { 1 } while (true)", (1, 1), "no loops"),
    ("var n = 0\n;[1].forEach(x => { n += x })", (2, 21), "cannot be reassigned"),
    ("var n = 0\nn++", (2, 2), "cannot be reassigned"),
    ("var f = function(x) {\n  if (x) {\n    return 1;\n  return 2;\n};", (2, 10), "never closed"),
    ("var f = function(x) {\n  var y = Math.exp(x\n  display(y)\n};", (2, 19), "never closed"),
    ("Infer(function() {\n  flip()\n};\n1", (1, 6), "never closed"),
    ("[1,\n 2\n 3]", (3, 2), "a comma"),
    ("var x = 1\r\nvar y = 2\r\nvar z = )", (3, 9), "closes no bracket"),
]


@pytest.mark.parametrize(("program", "place", "words"), MISTAKES)
def test_mistake(program, place, words):
    error = failure(program)
    assert error.span.position == place
    assert words in f"{error.message} {error.hint}"


@pytest.mark.parametrize(
    "program",
    [
        "\ufeffvar x = 1 // one\r\nx + 1\r\n",
        "var x = 1 // one\rx + 1",
        "var\u00a0x\u2003=\u200b1\u2028x + 1",
        "var caf\u00e9 = 1; cafe\u0301 + 1",
        "var f = cafe\u0301 => () => caf\u00e9 + 1; f(1)()",
        "var μ = 1, 数 = 1; μ + 数",
    ],
)
def test_text_from_any_editor(program):
    assert evaluate(program) == 2
