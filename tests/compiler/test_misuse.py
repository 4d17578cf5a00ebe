"""Programs that run, but cannot mean what they say."""

import pytest
from helpers import Recorder, evaluate, failure

OBSERVE = "observe(Binomial({p, n: 10}), 2)"
WARNED = {
    "var rate = cache(barrel => beta(1, 1))": "use mem",
    "var coin = dp.cache(flip)": "use mem",
    "var one = () => gaussian(0, 1); function all(k) { return repeat(k, one); } cache(all)": "mem",
    f"var p = beta(1, 1); Infer(() => {{ {OBSERVE}; return p; }})": "p is drawn once",
    f"var p = sample(Beta({{a: 1, b: 1}})); var model = function() {{ {OBSERVE}; "
    "return {p, q: flip()}; }; Infer({model})": "inside the model",
    "Infer(() => { var a = flip(), b = flip(); condition(a, b); return a; })": "ignores every",
    "Infer(() => factor(-1, -2))": "add them up",
}
FAIR = [
    "var coin = cache(p => Infer(() => flip(p)))",
    "var maker = cache(p => () => flip(p))",
    "var beta = x => 2 * x; cache(x => beta(x))",
    "var cache = f => f; cache(x => flip())",
    "var even = cache(n => n === 0 || !even(n - 1)); even(4)",
    f"var truth = beta(1, 1); Infer(() => {{ var p = uniformDraw([.1, .2]); {OBSERVE}; p }})",
    f"var p = beta(1, 1); Infer(() => {{ var p = uniformDraw([.1, .2]); {OBSERVE}; return p; }})",
    "var y = flip(); Infer(() => { var x = flip(); observe(Delta({v: x}), y); return [x, y]; })",
]


def warnings_of(program):
    evaluate(program, console=(console := Recorder()))
    return console.warnings


@pytest.mark.parametrize(("program", "words"), WARNED.items())
def test_a_misuse_gets_a_warning_at_its_place(program, words):
    [warning] = warnings_of("\n" + program)
    assert warning.startswith("test.ppl:2:")
    assert words in warning


@pytest.mark.parametrize("program", FAIR)
def test_a_fair_use_gets_none(program):
    assert warnings_of(program) == []


@pytest.mark.parametrize("arguments", ["n, 7", "n + 1, 7", "String(n), '7'"])
def test_condition_with_a_value_for_a_second_argument_is_an_error(arguments):
    error = failure(f"Infer(() => {{ var n = binomial(0.5, 10); condition({arguments}); }})")
    assert error.hint == f"write condition({arguments.replace(',', ' ===')})"
