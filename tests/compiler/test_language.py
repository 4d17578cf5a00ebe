from math import exp

import pytest
from helpers import evaluate, failure

from ppl.runtime.printing import to_json_text

PROGRAMS = {
    # Statements
    "var inc = function(n) { n + 1 }; inc(1)": "2",
    "var f = function(n) { if (n) { 'yes' } else { 'no' } }; [f(1), f(0)]": '["yes","no"]',
    "var f = function(n) { if (n) return 1\n else return 2 }; f(0)": "2",
    "var f = function() { return\n 1 }; f()": "undefined",
    "var t = 1\n + 2\nt": "3",
    "var f = function(a, b) { b }; [f(1), f(1, 2, 3)]": "[undefined,2]",
    "var f = function(a) { if (a > 0) { if (a > 5) return 'big' } var z = a * 2; z };"
    "[f(9), f(2), f(-1)]": '["big",4,-2]',
    "var f = function() { arguments.length }; f(1, 2, 3)": "3",
    "true ? 1 : nowhere": "1",
    "typeof nowhere": '"undefined"',
    "var o = {if: 1, 2: 2, 'a b': 3, m() { 4 }}; [o.if, o[2], o['a b'], o.m()]": "[1,2,3,4]",
    "[.5, 5., 1e3, 0x1f, 6 / 2 / 3]": "[0.5,5,1000,31,1]",
    # Scope
    "var p = function() { q() }; flip(); var q = function() { 1 }; p()": "1",
    "var g = function() { var p = () => q; flip(); var q = 7; p() }; g()": "7",
    "var n = 1; var get = function() { n }; var n = 2; get()": "2",
    "var n = 1; var get = function() { n }; flip(); var n = 2; get()": "1",
    "var f = function(k) { var k = k || 5; k }; f()": "5",
    "var w = 2; var f = function() { var w = sum([w, 1]); w }; f()": "3",
    "var y = 0; if (true) { var y = 1 }; y": "0",
    "var f = cache(function(n) { n < 2 ? n : f(n - 1) + f(n - 2) }); f(50)": "12586269025",
    "(() => { var f = mem(n => n ? f(n - 1) + 1 : 0); f(5) })()": "5",
    "var sum = function(x) { 'mine' }; [sum([1]), expectation(Delta({v: 2}))]": '["mine",2]',
    "var is = even(4); function even(n) { n === 0 || odd(n - 1) }"
    "function odd(n) { n > 0 && even(n - 1) }; is": "true",
    "var x = 1, y = 1; { var x = 3 } { let y = 3 }; [x, y]": "[3,1]",
    "var g = () => y; var y = 1; var y = 2; g()": "2",
    "var f = n => 1; var f = n => n ? f(0) + 1 : 10; f(1)": "11",
    "var f = function(x) { var g = () => x; var x = 5; g() }; f(0)": "5",
    "(function go(n) { n ? n + go(n - 1) : 0 })(4)": "10",
    "var größe = 3, $x = 1; größe + $x": "4",
    # Modern syntax
    "const {a, b: [c, ...d], e = 5, ...f} = {a: 1, b: [2, 3], z: 0}; [a, c, d, e, f]": (
        '[1,2,[3],5,{"z":0}]'
    ),
    "var f = (a, b = a + 1, ...c) => [a, b, c]; [f(1), f(...[1, 5, 6])]": "[[1,2,[]],[1,5,[6]]]",
    "`a${1 + 1}b${`c${[3, 4]}`}`": '"a2bc3,4"',
    "var o = {a: null}; [o.a?.b.c, o.f?.(), o.a ?? 3, 0 ?? 3, 2 ** 3 ** 2]": (
        "[undefined,undefined,3,0,512]"
    ),
    "var k = 'x'; ({...{a: 1}, [k + 1]: 2})": '{"a":1,"x1":2}',
    # globalStore
    "globalStore.x = 1; globalStore['x'] += 2; Infer(() => { globalStore.x = 9 }); globalStore.x": (
        "3"
    ),
    "var f = n => n ? 1 + f(n - 1) : 0; f(1000000)": "1000000",
    "var f = mem(n => n ? 1 + f(n - 1) : 0); f(200000)": "200000",
}


@pytest.mark.parametrize(("program", "value"), PROGRAMS.items())
def test_value(program, value):
    assert to_json_text(evaluate(program)) == value


def test_long_chain_of_tests():
    chain = " ".join(f"n === {i} ? f({i}) + 1 :" for i in range(300))
    assert evaluate(f"var f = x => x; var g = n => 1 + ({chain} -1); g(299)") == 301


MISTAKES = [
    ("var x = 1;\nvar y = (x + 2;\ny", (2, 9), "never closed"),
    ("var f = function() {\n  1\n", (1, 20), "never closed"),
    ("var x = [1, 2\nvar y = 3", (1, 9), "never closed"),
    ("var x = 'abc\n", (1, 9), "string is never closed"),
    ("var x = “a”", (1, 9), "typographic quote"),
    ("var x = 1\nx = 2", (2, 1), "cannot be reassigned"),
    ("var o = {}; o.a = 2", (1, 13), "only fields of globalStore"),
    ("while (true) {}", (1, 1), "no loops"),
    ("var total = 1\ntotl", (2, 1), "did you mean total?"),
    ("gausian(0, 1)", (1, 1), "did you mean gaussian?"),
    ("var f = () => x\nf()\nvar x = 1", (1, 15), "x is used before it is defined"),
    ("var o = {size: 1}\no.sise.x", (2, 1), "did you mean size?"),
    ("var n = 3\nn(1)", (2, 1), "a number, which is not a function"),
    ("sample(gaussian(0, 1))", (1, 1), "Gaussian({mu: 0, sigma: 1}) is a distribution"),
    ("Gaussian(0, 1)", (1, 1), "gaussian(mu, sigma) for a draw"),
    ("Gaussian({mu: 0, sd: 1})", (1, 1), "Gaussian has no sd"),
    ("map(x =>\n  gaussian(0, x), [1, -2])", (2, 3), "the number -2"),
    ("factor(1)", (1, 1), "only inside inference"),
    ("[" * 200 + "]" * 200, (1, 151), "limit"),
]


@pytest.mark.parametrize(("program", "place", "words"), MISTAKES)
def test_mistake(program, place, words):
    error = failure(program)
    assert error.span.position == place
    assert words in str(error)


def test_error_lists_the_calls_that_led_there():
    error = failure("var f = p => flip(p)\nvar g = () => f(2)\ng()")
    assert [span.position[0] for span in [error.span, *error.calls]] == [1, 2, 3]


@pytest.mark.parametrize(
    ("table", "value"),
    [
        ("[[1, -.5], [2e1, +3.]]", [[1, -0.5], [20, 3]]),
        ("[ [ [1] , [2, 3] ],\n [[4]] ][0]", [[1], [2, 3]]),
        ("[[1], 2, [3, [4]], [5,], []]", [[1], 2, [3, [4]], [5], []]),
        ("[[1 - 2], [3 -1, - 4]]", [[-1], [2, -4]]),
        ("[7, 8][[1]]", 8),
        ("[[5, 6]][[[0]][0][0]]", [5, 6]),
        ("[[[1], [2]], 'a']", [[[1], [2]], "a"]),
    ],
)
def test_a_table_of_numbers_reads_like_any_other_array(table, value):
    assert evaluate(table) == value


def test_each_evaluation_of_a_table_makes_new_rows():
    assert evaluate("var f = () => [[1, 2], [3]]; f()[0].push(9); f()") == [[1, 2], [3]]


def test_a_long_function_resumes_from_each_of_its_choices():
    lines = [
        f"var x{i + 1} = x{i} + {'(flip() ? 1 : +flip())' if i % 40 == 0 else 'id(0)'};"
        for i in range(120)
    ]
    found = evaluate(
        f"""var id = x => x, model = () => {{ var x0 = 0; {" ".join(lines)} return id(x120) }};
        Enumerate(model, {{strategy: 'depthFirst'}})"""
    )
    chances = [exp(found.score(float(count))) for count in range(4)]
    assert chances == pytest.approx([1 / 64, 9 / 64, 27 / 64, 27 / 64])
