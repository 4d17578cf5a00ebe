"""Any text gives a value or a ppl.Error. PPL_FUZZ multiplies the number of inputs."""

import os
from random import Random

import pytest
from helpers import Recorder
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ppl.errors import Error
from ppl.interpreter import Interpreter
from ppl.library import LIBRARY
from ppl.runtime.printing import show
from ppl.source import Source

SCALE = int(os.environ.get("PPL_FUZZ", "1"))
fuzz = settings(
    max_examples=300 * SCALE,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


def survives(text):
    interpreter = Interpreter(Recorder(), seed=1, files=False)
    try:
        value = interpreter.execute(Source(text))
        with interpreter.active():
            show(value)
    except Error as error:
        assert "unexpectedly" not in str(error), text


TOKENS = """var let const function if else return => ( ) [ ] { } , ; . ?. ... ? : = += == + - * / **
    ! && || ?? in typeof ` ${ ' " // /* */ \\ a b flip Math globalStore arguments 0 1.5 'x' null
    true for /a/ include""".split()  # noqa: SIM905

ODD = [
    *("undefined", "null", "true", "0", "-1", "2", "0.5", "NaN", "Infinity", "1e300", "''", "'ab'"),
    *("[]", "[1, 2]", "[[1], [2, 3]]", "['a', null]", "({})", "({a: 1})", "[{a: 1}, {a: 2}]"),
    *("(x => x)", "(() => flip())", "Vector([1, 2])", "Matrix([[1, 0], [0, 1]])", "/a/g"),
    *("Gaussian({mu: 0, sigma: 1})", "Infer(flip)"),
]
names = st.sampled_from("abc")


def filled(templates, **parts):
    return st.builds(str.format, st.sampled_from(templates), **parts)


def statements(expressions):
    simple = ["var {n} = {x};", "return {x};", "({x});", "var [{n}, ...c] = {x};"]
    simple += ["var {{{n} = {x}}} = {{}};", "globalStore.{n} = {x};", "function {n}() {{ ({x}) }}"]
    compound = ["{s} {t}", "if ({x}) {{ {s} }}", "if ({x}) {{ {s} }} else {{ {t} }}", "{{ {s} }}"]
    return st.recursive(
        filled(simple, n=names, x=expressions),
        lambda inner: filled(compound, x=expressions, s=inner, t=inner),
        max_leaves=5,
    )


FORMS = [
    *("({x} {o} {y})", "({x} ? {y} : {x})", "(!{x})", "(-{x})", "[{x}, ...{y}]", "({x})[{y}]"),
    *("({x})?.{n}", "({{[{x}]: {y}, {n}}})", "`${{{x}}}`", "({n} => {x})({y})", "({x})(...{y})"),
    *("(function({n}) {{ {s} }})({x})", "(flip() ? {x} : {y})", "mem({n} => {x})({y})"),
    "Enumerate(function() {{ {s} }})",
]
OPERATORS = st.sampled_from(["+", "-", "/", "%", "**", "<", "==", "===", "&&", "??", "|", "in"])
leaves = st.sampled_from(ODD) | names
expressions = st.recursive(
    leaves,
    lambda inner: filled(FORMS, x=inner, y=inner, o=OPERATORS, n=names, s=statements(leaves)),
    max_leaves=6,
)


@fuzz
@given(st.text(max_size=40))
def test_raw_text(text):
    survives(text)


@fuzz
@given(st.lists(st.sampled_from([*TOKENS, "\n"]), max_size=12))
def test_token_soup(tokens):
    survives(" ".join(tokens))


@fuzz
@given(statements(expressions))
def test_grammatical_programs(text):
    survives(f"var a = 1, b = [2]; {text}")


OWNERS = {
    "Array": ["[]", "[3, 1, 2]", "['a', [null]]"],
    "String": ["''", "'a,b'"],
    "Number": ["(1.5)", "NaN"],
    "Function": ["(x => x)"],
    "Tensor": ["Vector([1, 2])"],
    "RegExp": ["/a/g"],
    "Distribution": ["Gaussian({mu: 0, sigma: 1})", "Infer(flip)"],
}


def callees(name):
    kind, _, method = name.rpartition("#")
    return [f"{owner}.{method}" for owner in OWNERS.get(kind, ODD)] if kind else [name]


@pytest.mark.parametrize("part", range(8))
def test_every_built_in_with_odd_arguments(part):
    for name in sorted(LIBRARY.documented())[part::8]:
        random = Random(name)
        for _ in range(4 * SCALE):
            arguments = random.choices(ODD, k=random.choice([0, 1, 1, 2, 2, 2, 3, 3]))
            survives(f"{random.choice(callees(name))}({', '.join(arguments)})")
