"""No valid distribution or array makes a chart fail."""

import math
import pickle

import pytest
from distribution_cases import CASES
from helpers import Recorder, evaluate
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ppl.runtime.values import NULL
from ppl.viz import render_image, render_text

pytestmark = pytest.mark.filterwarnings("error")

EXTREMES = [math.nan, math.inf, -math.inf, 1e308, -1e308, 1e149, 5e-324, 1e15 + 1, 1e15 + 2, 0.0]
numbers = st.one_of(
    st.floats(), st.floats(-3, 3), st.integers(-2, 30).map(float), st.sampled_from(EXTREMES)
)
scalars = st.one_of(numbers, st.booleans(), st.text(max_size=4), st.sampled_from([None, NULL]))
kinds = st.sampled_from([numbers, numbers, st.floats(-3, 3), st.booleans(), scalars])


@st.composite
def samples(draw):
    shapes = draw(st.lists(kinds, min_size=1, max_size=4))
    value = draw(
        st.sampled_from(
            [
                shapes[0],
                st.tuples(*shapes).map(list),
                st.fixed_dictionaries(dict(zip("abcd", shapes, strict=False))),
                st.lists(scalars, max_size=2),
            ]
        )
    )
    least, copies = draw(st.sampled_from([1, 1, 15, 70])), draw(st.sampled_from([1, 1, 1, 300]))
    return draw(st.lists(value, min_size=least, max_size=least + 5)) * copies


def often(count):
    quiet = {"suppress_health_check": list(HealthCheck), "deadline": None, "database": None}
    return settings(max_examples=count, derandomize=True, **quiet)


def charts_of(values):
    console = Recorder()
    evaluate(
        """
        var charts = [viz, viz.table, viz.marginals, viz.hist, viz.density, viz.forest, viz.box];
        map(chart => [chart(values), chart(Categorical({vs: values}))], charts);
        map(chart => chart(values), [viz.trace, viz.line, viz.scatter]);
        map(chart => chart(map2((a, b) => [a, b], values, values.slice().reverse())),
            [viz.heatMap, viz.contour]);
        """,
        console=console,
        values=values,
    )
    return console.charts


@often(60)
@given(samples())
def test_every_chart_of_any_samples_is_safe_text(values):
    for chart in charts_of(values):
        text = render_text(chart)
        assert text.replace("\n", "").isprintable()
        assert render_text(pickle.loads(pickle.dumps(chart))) == text


@pytest.mark.parametrize(
    "values",
    [EXTREMES, [math.nan], [[x, y] for x in (1e15 + 1, 1e15 + 2, math.inf) for y in EXTREMES]],
)
def test_extreme_numbers_make_images(values):
    distinct = {render_text(chart): chart for chart in charts_of(values)}
    for chart in distinct.values():
        assert render_image(chart, "svg").endswith(b"</svg>\n")


@pytest.mark.parametrize("case", CASES, ids=str)
def test_every_distribution_has_a_chart_with_the_right_interval(case):
    console = Recorder()
    evaluate(f"var d = {case.source}; viz(d, {{samples: 300}}); viz.forest(d)", console=console)
    whole, forest = console.charts
    assert render_text(whole).strip()
    if hasattr(case.truth, "logpdf"):
        (row,) = forest.panels[0].body.rows
        shares = [case.truth.cdf(x) for x in (row.low, row.centre, row.high)]
        assert shares == pytest.approx([0.025, 0.5, 0.975], abs=0.02)
