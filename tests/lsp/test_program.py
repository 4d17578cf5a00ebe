"""In each text, | is the cursor and ^ is the place expected."""

from pathlib import Path

import pytest

from ppl.lsp.program import Program
from ppl.source import Source


def at(text, folder=None):
    bare = text.replace("^", "")
    return Program(Source(bare.replace("|", ""), "a.ppl", folder=folder)), bare.index("|")


@pytest.mark.parametrize(
    "text",
    [
        "var ^x = 1; |x",
        "var x = 1; var ^x = 2; x|; var x = 3",
        "var ^w = 1; var w = f(|w)",
        "var x = 1; var f = (a, ^x) => |x",
        "var ^x = 1; var f = x => x; |x",
        "var f = () => |later(); var ^later = () => 1",
        "var f = 1; var ^f = mem(n => |f(n - 1))",
        "|g(); function ^g() {}",
        "map(function({group, rt: ^time}) { return ti|me }, rows)",
        "var o = {a: {^b: 1}}; o.a.|b",
        "var model = function() {\n  var ^mu = gaussian(0, 1)\n  observe(Gaussian({mu: m|u, sig",
        "var a = \nvar ^b = 2\n|b",
        "xs.\nvar ^b = 2\n|b",
        "var f = function(^n) {\n  g(1, \n  return |n\n}",
        "var s = 'open\nvar ^b = 2 @ )\nfor (;;) {}\n|b",
        "var ^n = 1; `${|n}`",
    ],
)
def test_definition(text):
    program, place = at(text)
    assert program.definition(place).start == text.replace("|", "").index("^")


@pytest.mark.parametrize("text", ["var f = x => 1; |x", "var x = 1 // |x", "var x; o.|x", "|flip"])
def test_no_definition(text):
    program, place = at(text)
    assert program.definition(place) is None


@pytest.mark.parametrize(
    ("text", "signature", "parameter"),
    [
        ("gaussian(|", "gaussian(mu, sigma)", "mu"),
        ("gaussian(f(1, 2), [1, 2, ',', |", "gaussian(mu, sigma)", "sigma"),
        ("Math.pow(2, |)", "Math.pow(", None),
        ("var f = mem(({a, b}, c) => 1); f({a: 1, |", "f({a, b}, c)", "{a, b}"),
        ("var beta = x => x; beta(|", "beta(x)", "x"),
        ("var d = Infer(flip); d.score(|", "Distribution#score(", None),
    ],
)
def test_signature(text, signature, parameter):
    program, place = at(text)
    [found], argument = program.signatures(place)
    assert found.signature.startswith(signature)
    assert parameter in (None, found.signature[slice(*found.parameters()[argument])])


@pytest.mark.parametrize(
    ("text", "offered", "absent"),
    [
        ("var f = function(alpha) { al|", "alpha", "al"),
        ("var f = alpha => 1; |", "gaussian", "alpha"),
        ("Math.|", "sqrt", "gaussian"),
        ("var d = Infer(flip); d.|", "support", "concat"),
        ("var o = {size: 1}; f(o.|", "size", "support"),
        ("var fresh|", "var", "fresh"),
    ],
)
def test_completion(text, offered, absent):
    program, place = at(text)
    words = program.completions(place)
    assert offered in words
    assert absent not in words


def test_hover():
    program, place = at("// A <b> *bag*.\nvar draw = n => n\ndr|aw")
    assert program.hover(place) == [("draw(n)", r"A \<b\> \*bag\*.")]
    program, place = at("Infer({|sample: 1})")
    assert program.hover(place) == []


def test_included_files(tmp_path):
    (tmp_path / "shared.ppl").write_text("include('shared.ppl')\nvar helper = () => nope")
    program, place = at("\ninclude('shared.ppl'); |helper()", str(tmp_path))
    assert str(program.definition(place)).endswith("shared.ppl:2:5")
    [(span, message)] = program.errors()
    assert span.text == "'shared.ppl'"
    assert "shared.ppl:2:20: nope is not defined" in message


def test_a_program_can_be_asked_about_at_each_stage_of_its_typing():
    text = (Path(__file__).parents[2] / "examples/apples_second_store.ppl").read_text()
    known = text.index("var isGood")
    for end in range(0, len(text), 23):
        for typed in (text[:end], text[:end] + "\n" + text[end + 40 :]):
            program = Program(Source(typed))
            program.errors(), program.hover(end), program.signatures(end), program.definition(end)
            if end > known:
                assert "posterior" in program.outline.visible(end)
