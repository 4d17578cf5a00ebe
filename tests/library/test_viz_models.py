"""Charts of a model against data: intervals, heat maps of values, and a regression's effects."""

import math

import numpy as np
import pytest
from helpers import Recorder, evaluate, failure
from scipy import special, stats

from ppl.viz import render_image, render_text


def chart(program, **data):
    console = Recorder()
    evaluate(program, console=console, engine="general", **data)
    (only,) = console.charts
    assert render_text(only)
    return only


def body(program, **data):
    (only,) = chart(program, **data).panels
    return only.body


@pytest.mark.parametrize(
    "call",
    [
        "viz.line([2, 1], [5, 3], {low: [4, 2], high: [6, 4]})",
        "viz.line([2, 1], [5, 3], {error: 1})",
        "viz.line([{se: 1, x: 2, y: 5}, {se: 1, x: 1, y: 3}], {error: 'se'})",
        "viz.scatter([{x: 1, y: 3, a: 2, b: 4}, {x: 2, y: 5, a: 4, b: 6}], {low: 'a', high: 'b'})",
    ],
)
def test_ways_to_give_an_interval(call):
    (layer,) = body(call).layers
    assert (layer.xs, layer.ys, layer.y_spans) == ([1, 2], [3, 5], [(2, 4), (4, 6)])


BOTH = """[{n: 1, p: Beta({a: 2, b: 6}), who: 'model'}, {n: 2, p: Beta({a: 6, b: 2}), who: 'model'},
  {n: 1, p: 0.3, se: 0.1, who: 'human'}],
  {groupBy: 'who', x: 'n', y: 'p', error: 'se', points: 'human'}"""


def test_a_model_against_human_data():
    drawn = chart(f"viz.line({BOTH})")
    model, human = drawn.panels[0].body.layers
    assert (model.mark, human.mark) == ("line", "points")
    assert model.ys == pytest.approx([0.25, 0.75], abs=1e-6)
    assert model.y_spans[0] == pytest.approx(stats.beta(2, 6).interval(0.95), abs=1e-3)
    assert human.y_spans == [pytest.approx((0.2, 0.4))]
    assert "░" in render_text(drawn)
    assert render_image(drawn, "svg")


def test_bars_with_error_bars():
    drawn = chart(f"viz.bar({BOTH})")
    human, _ = drawn.panels[0].body.spans
    assert human[0] == pytest.approx((0.2, 0.4))
    assert math.isnan(human[1][0])
    assert "0.200 to 0.400" in render_text(drawn)
    assert render_image(drawn, "svg")


def test_a_heat_map_of_values():
    rows = "[{x: 'a', y: 1, v: -2}, {x: 'b', y: 1, v: 5}, {x: 'a', y: 2, v: 7}]"
    drawn = chart(f"viz.heatMap({rows})")
    assert np.array_equal(drawn.panels[0].body.values, [[-2, 5], [7, np.nan]], equal_nan=True)
    assert "-2" in render_text(drawn)
    assert render_image(drawn, "svg")
    assert body("viz.heatMap(Matrix([[1, 2, 3], [4, 5, 6]]))").values == [[1, 2, 3], [4, 5, 6]]


def test_rows_that_share_a_cell_are_counted_unless_a_value_is_named():
    rows = "[{x: 1, y: 1, v: 2}, {x: 1, y: 1, v: 5}]"
    assert "{value: 'v'}" in chart(f"viz.heatMap({rows})").panels[0].notes[0]
    assert body(f"viz.heatMap({rows}, {{value: 'v'}})").values == [[3.5]]


FIT = """
var rows = mapN(i => ({x: i, z: i % 5, f: 'ab'[i % 2], g: i % 3, k: 1 + i % 4, n: 5 + i}), 20);
var fit = (formula, family) => regress(formula, rows, {
  family, priors: {b: 'normal(0, 0.1)'}, kernel: 'MH', samples: 20, burn: 0});
"""


def test_effects_hold_the_other_predictors_still():
    console = Recorder()
    text = (
        "var f = fit('k | trials(n) ~ x * f + z + (1 | g)', 'binomial'); viz.effects(f, 'x:f'); f"
    )
    p = evaluate(FIT + text, console=console, engine="general").draws.columns
    (panel,) = console.charts[0].panels
    data, _, _, second = panel.body.layers
    assert (data.xs[1], data.ys[1], panel.notes) == (2, 3 / 7, ["at z = 2"])
    eta = p["b_Intercept"] + p["b_fb"] + 19 * (p["b_x"] + p["b_x:fb"]) + 2 * p["b_z"]
    low, middle, high = np.quantile(special.expit(eta), [0.025, 0.5, 0.975])
    assert (second.name, second.xs[-1]) == ("b", 19)
    assert (second.ys[-1], *second.y_spans[-1]) == pytest.approx((middle, low, high))
    assert render_image(console.charts[0], "svg")


def test_effects_of_each_predictor_each_level_and_another_parameter():
    panels = chart(FIT + "viz.effects(fit('k ~ x + factor(z)', 'cumulative'))").panels
    assert [len(panel.body.x.names) for panel in panels] == [0, 5]
    assert [layer.name for layer in panels[0].body.layers] == ["1", "2", "3", "4"]
    call = "viz.effects(fit('k ~ z, sigma ~ x'), 'x', {parameter: 'sigma', at: {x: [1, 2]}})"
    plot = body(FIT + call)
    assert (plot.y.label, plot.layers[0].xs) == ("sigma", [1, 2])


@pytest.mark.parametrize(("only", "count"), [("r_g", 3), ("b", 2), ("sigma", 1)])
def test_a_forest_of_some_of_a_regression(only, count):
    assert len(body(FIT + f"viz.forest(fit('k ~ x + (1 | g)'), {{only: '{only}'}})").rows) == count


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        ("viz.effects(fit('k ~ x'), 'X')", "did you mean x?"),
        ("viz.effects(fit('k ~ x + (1 | g)'), 'g')", "population-level"),
        ("viz.effects(Infer(flip), 'x')", "a fit from regress"),
        ("viz.effects(fit('k ~ x + f'), 'x', {at: {f: 'c'}})", "has not seen"),
        ("viz.effects(fit('k ~ x'), 'x', {at: {x: ['a']}})", "x must hold numbers"),
        ("viz.line([1], [1], {low: [0]})", "both low and high"),
        ("viz.line([1], [1], {error: [1, 2]})", "1 points, but error has 2"),
        ("viz.line([1], [1], {error: -1})", "down to"),
        ("viz.line([1], [1], {points: 'human'})", "no group human"),
        ("viz.bar(['a', 'a'], [1, 2], {error: 1})", "cannot add up"),
        ("viz.bar(['a'], [Categorical({vs: ['u']})])", "one number"),
        ("viz.heatMap([{x: 1, y: 1, v: 'a'}], {value: 'v'})", "needs numbers for v"),
    ],
)
def test_mistakes(call, complaint):
    assert complaint in str(failure(FIT + call, engine="general"))
