"""Work that is done once for many calls must not show."""

from math import exp

import pytest
from helpers import evaluate, failure


def test_a_bad_literal_is_an_error_only_when_it_is_reached():
    assert evaluate("false ? flip(2) + gaussian(0, -1) : 'fine'") == "fine"
    error = failure("display(1);\ngaussian({mu: 0, sigma: -1})")
    assert "sigma" in error.message
    assert error.span.position[0] == 2


def test_literal_arguments_draw_as_variables_do():
    calls = "[flip({}), gaussian({}, 2), categorical({{vs: ['a', 'b'], ps: [{}, 3]}})]"
    literal = evaluate(f"repeat(50, () => {calls.format(*['.3'] * 3)})")
    assert literal == evaluate(f"var p = .3; repeat(50, () => {calls.format(*'ppp')})")


def test_each_draw_of_a_literal_array_is_its_own():
    text = "repeat(3, () => { var xs = categorical({vs: [[1]]}); xs.push(2); xs.length })"
    assert evaluate(text) == [2, 2, 2]


def test_a_distribution_follows_a_change_to_its_weights():
    assert evaluate("var ps = [1]; var a = discrete(ps); ps.unshift(0); [a, discrete(ps)]") == [
        0,
        1,
    ]
    marginal = evaluate("""var ps = [1, 1];
        Infer({method: 'enumerate'}, () => { if (flip()) { ps.push(2) } discrete(ps) })""")
    assert [exp(marginal.score(x)) for x in (0.0, 1.0, 2.0)] == pytest.approx([3 / 8, 3 / 8, 1 / 4])


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("var ps = [1, 2]; Discrete({ps}) === Discrete({ps})", False),
        ("ones([2, 1]) === ones([2, 1])", False),
        ("_.fill(zeros([3, 1]), 7); T.toScalars(zeros([3, 1]))", [0, 0, 0]),
        ("var ps = [1, 1], d = Discrete({ps}); ps.fill(3, 0, 1); Math.exp(d.score(0))", 0.5),
        (
            "var vs = ['a'], d = Categorical({vs}); vs.fill('b'); [d.support(), sample(d)]",
            [["a"], "a"],
        ),
        ("var m = _.matches({a: 1}); parallelMap(i => m({a: i}), [0, 1])", [False, True]),
    ],
)
def test_sharing_does_not_show(text, wanted):
    assert evaluate(text) == wanted
