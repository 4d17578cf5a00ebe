import math

import numpy as np
import pytest
from helpers import ENGINES, Recorder, evaluate, failure
from scipy import stats

from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.viz import render_text
from ppl.viz.chart import Bars, Grid, Intervals, Parallel, Plot, Surface, Table

HELPERS = """
var exact = f => Infer({method: 'enumerate'}, f);
var drawn = f => Infer({method: 'forward', samples: 400}, f);
var real = () => gaussian(0, 1);
var word = n => 'w' + randomInteger(n);
"""


def run(program, **data):
    console = Recorder()
    assert evaluate(HELPERS + program, console=console, **data) is None
    return console


def chart(program, **data):
    (only,) = run(program, **data).charts
    return only


def panel(program, **data):
    (only,) = chart(program, **data).panels
    return only


def heights(bars):
    return dict(zip(bars.x.names, bars.series[0].values, strict=True))


def kind(body):
    return body.layers[0].mark if isinstance(body, Plot) else type(body)


@pytest.mark.parametrize(
    ("source", "expected", "panels"),
    [
        ("exact(() => word(3))", Bars, 1),
        ("drawn(real)", "area", 1),
        ("exact(() => [flip(), word(9)])", Bars, 1),
        ("exact(() => [word(6), randomInteger(6)])", Grid, 1),
        ("drawn(() => [flip(), real()])", "area", 1),
        ("drawn(() => [real(), real()])", "points", 1),
        ("exact(() => [flip(), flip(), word(3)])", Grid, 3),
        ("drawn(() => [flip(), word(3), real()])", "area", 3),
        ("drawn(() => [flip(), flip(), flip(), real()])", "area", 4),
        ("drawn(() => [real(), flip(), real()])", "points", 2),
        ("drawn(() => repeat(3, real))", Parallel, 1),
        ("Dirichlet({alpha: ones([3, 1])})", Parallel, 1),
        ("exact(() => [randomInteger(30) / 30, randomInteger(30) / 30])", Surface, 1),
        # WebPPL has no chart for these.
        ("exact(() => repeat(5, flip))", Table, 1),
        ("drawn(() => [flip(), real(), real(), real()])", Bars, 4),
        ("drawn(() => repeat(30, real))", Intervals, 1),
        ("exact(() => repeat(randomInteger(3), flip))", Bars, 1),
        ("exact(() => flip() ? real : exact(flip))", Bars, 1),
    ],
)
def test_the_choice_of_chart(source, expected, panels):
    found = chart(f"viz({source})").panels
    assert (kind(found[0].body), len(found)) == (expected, panels)


def test_whole_numbers_get_a_bar_each_even_where_there_are_none():
    assert heights(panel("viz([1, 4, 4, 2])").body) == {"1": 0.25, "2": 0.25, "3": 0, "4": 0.5}


def test_values_that_look_alike_are_told_apart():
    assert heights(panel("viz([1, '1', '1', true])").body) == {"1": 0.25, '"1"': 0.5, "true": 0.25}


def test_an_unbounded_count_is_charted_exactly_wherever_its_mass_is():
    found = heights(panel("viz(Poisson({mu: 20}))").body)
    assert found == pytest.approx({name: stats.poisson.pmf(int(name), 20) for name in found})
    assert sum(found.values()) > 0.999


def test_a_named_density_is_its_formula():
    (curve,) = panel("viz(Gamma({shape: 2, scale: 3}))").body.layers
    assert curve.ys[1:-1] == pytest.approx(stats.gamma.pdf(curve.xs[1:-1], 2, scale=3))


def test_a_chart_takes_nothing_from_the_random_stream():
    charted = evaluate("viz(Gaussian({mu: 0, sigma: 1})); gaussian(0, 1)")
    assert charted == evaluate("gaussian(0, 1)")


def test_each_category_has_a_density_scaled_by_its_probability():
    layers = panel("viz(mapN(i => ({c: i % 4 == 0, x: real()}), 400))").body.layers
    areas = {layer.name: np.trapezoid(layer.ys, layer.xs) for layer in layers}
    assert areas == pytest.approx({"true": 0.25, "false": 0.75})


def test_bounds_set_the_axis_and_what_they_cut_off_is_noted():
    found = panel("viz.density(mapN(i => (i + 0.5) / 100, 200), {bounds: [0, 1]})")
    assert found.body.x.bounds == (0, 1)
    assert found.body.layers[0].ys == pytest.approx([0.5] * 402, rel=0.15)
    assert "50% of the probability is beyond the axis" in found.notes


def test_a_small_sample_of_probabilities_has_tails_within_0_and_1():
    assert panel("viz.density([0.4, 0.5, 0.6])").body.x.bounds == pytest.approx((0.3, 0.7))
    assert panel("viz.density([0.1, 0.5, 0.9])").body.x.bounds == (0, 1)


def test_nan_and_infinity_are_counted_not_hidden():
    found = panel("viz(repeat(97, real).concat([NaN, Infinity, null]))")
    assert "3% of the probability is missing, NaN or infinite" in found.notes
    assert heights(panel("viz([NaN, 1, -Infinity, NaN])").body)["NaN"] == 0.5


def test_ten_thousand_categories_show_the_likeliest_and_count_the_rest():
    found = panel("viz(mapN(i => 'w' + i, 10000).concat(repeat(10000, () => 'w777')))")
    assert found.body.x.names[0] == "w777"
    assert found.notes == ["not shown: 9,960 values, with 49.8% of the probability"]


def test_a_histogram_agrees_with_numpy():
    values = np.random.default_rng(1).random(5000)
    bars = panel("viz.hist(values, {numBins: 7, xLabel: 'u'})", values=values.tolist()).body
    counts, edges = np.histogram(values, 7)
    assert (bars.series[0].values, bars.edges) == (
        pytest.approx(counts / 5000),
        pytest.approx(edges),
    )
    assert bars.x.label == "u"


def test_bins_of_whole_numbers_hold_equally_many():
    found = heights(panel("viz.hist(_.range(100), {numBins: 4})").body)
    assert found == {"0 to 24": 0.25, "25 to 49": 0.25, "50 to 74": 0.25, "75 to 99": 0.25}


def test_long_and_short_samples_are_tallied_alike():
    rows = "mapN(i => ({a: 'w' + i % 7, b: i % 3 == 0, c: i % 250, d: (i * i) % 11 / 2}), 1000)"
    short = panel(f"viz.table({rows})")
    assert panel(f"viz.table(repeat(11, () => {rows}).flat())") == short
    assert len(short.body.rows) == 200


def test_a_table_and_its_options():
    dist = "exact(() => ({rain: flip(0.2), at: [1, 2]}))"
    rows = [["false", "[1,2]", "0.8"], ["true", "[1,2]", "0.2"]]
    assert panel(f"viz.table({dist})").body == Table(["rain", "at", "probability"], rows)
    found = panel(f"viz.table({dist}, {{top: 1, log: true, destructure: false}})")
    assert found.body.rows == [['{"rain":false,"at":[1,2]}', "-0.2231"]]
    assert found.notes == ["not shown: 1 row, with 20% of the probability"]


@pytest.mark.parametrize("engine", ENGINES)
def test_marginals_reach_into_nested_fields(engine):
    dist = "drawn(() => ({a: real(), b: [flip(), word(2)], c: 1}))"
    panels = chart(f"viz.marginals({dist}, {{only: ['b', 'a']}})", engine=engine).panels
    assert [p.body.x.label for p in panels] == ["b.0", "b.1", "a"]
    assert [list(p.body.x.names) for p in panels] == [["false", "true"], ["w0", "w1"], []]


@pytest.mark.parametrize("engine", ENGINES)
def test_arrays_of_unlike_lengths_stay_whole(engine):
    dist = "drawn(() => flip(0.95) ? [1] : [1, 2])"
    assert sorted(panel(f"viz({dist})", engine=engine).body.x.names) == ["[1,2]", "[1]"]


class OnlyColumns(Draws):
    """Draws that, like the graph's, would be slow to make into values."""

    def __init__(self, columns, chains):
        self.columns, self.chains, self.count = columns, chains, len(columns["a"])

    def at(self, place):
        return {name: column[place].item() for name, column in self.columns.items()}


@pytest.fixture(scope="module")
def million():
    rng = np.random.default_rng(5)
    columns = {"a": rng.normal(size=10**6), "b": rng.random(10**6), "c": rng.random(10**6) < 0.3}
    columns["a"][750_123] = 9.0
    draws = OnlyColumns(columns, chains=2)
    draws.divergent = columns["a"] == 9.0
    return SampledMarginal(draws)


@pytest.mark.parametrize(
    "name", ["auto", "marginals", "hist", "forest", "box", "heatMap", "contour"]
)
def test_a_million_draws_make_a_small_chart_from_columns_alone(million, name):
    assert len(render_text(chart(f"viz.{name}(d)", d=million))) < 10_000


def test_a_trace_keeps_each_chains_extremes(million):
    first, second = panel("viz.trace(d, {only: 'a'})", d=million).body.layers
    assert max(zip(second.ys, second.xs, strict=True)) == (9.0, 250_124)
    assert min(first.ys) == million.draws.columns["a"][:500_000].min()
    assert len(first.xs) < 2000


def test_pairs_mark_a_divergence_that_thinning_would_miss(million):
    found = chart("viz.pairs(d)", d=million)
    marks = found.panels[2].body.layers[1]
    assert (marks.tone, marks.xs) == ("alert", [9.0])
    assert "1 of 1,000,000 draws diverged" in found.notes


def test_a_forest_has_a_row_for_each_distribution():
    rows = panel("viz.forest({z: Gaussian({mu: 0, sigma: 1}), u: _.range(101)})").body.rows
    shares = [0.025, 0.25, 0.5, 0.75, 0.975]
    assert rows[0][1:6] == pytest.approx(stats.norm.ppf(shares), abs=0.005)
    assert rows[1][:6] == ("u", 2.5, 25, 50, 75, 97.5)


def test_boxes_by_group_follow_tukey():
    rows = "[1, 2, 3, 4, 50].map(y => ({g: 'a', y})).concat([{g: 'b', y: 7}])"
    a, b = panel(f"viz.box({rows}, {{groupBy: 'g'}})").body.rows
    assert (a, b) == (("a", 1, 2, 3, 4, 4, [50]), ("b", 7, 7, 7, 7, 7, []))


def test_bars_keep_their_order_and_read_rounded_strings():
    found = heights(panel("viz.bar(['z', 'a'], [(1 / 4).toFixed(2), '0.75'])").body)
    assert list(found.items()) == [("z", 0.25), ("a", 0.75)]


@pytest.mark.parametrize("names", [["007", "8"], ["1.1", "1.10"]])
def test_names_that_look_like_numbers_stay_names(names):
    bars = panel("viz.bar(names.map(name => ({name, y: 1})))", names=names).body
    assert bars.x.names == names


def test_lines_are_grouped_and_sorted_and_facets_share_scales():
    rows = "[[2, 5, 'a', 0], [1, 6, 'a', 0], [1, 7, 'b', 0], [9, 90, 'a', 1]]"
    rows += ".map(([t, v, g, f]) => ({g, t, v, f}))"
    first, second = chart(f"viz.line({rows}, {{groupBy: 'g', facetBy: 'f'}})").panels
    drawn = [(layer.name, layer.xs, layer.ys) for layer in first.body.layers]
    assert drawn == [("a", [1, 2], [6, 5]), ("b", [1], [7])]
    assert (first.title, second.title) == ("f = 0", "f = 1")
    assert first.body.ranges() == second.body.ranges()


def test_a_heat_map_has_x_across_and_y_down():
    grid = panel("viz.heatMap([['a', 1], ['a', 2], ['b', 2], ['b', 2]])").body
    assert (grid.x.names, grid.y.names) == (["a", "b"], ["1", "2"])
    assert grid.values == [[0.25, 0], [0.25, 0.5]]


def test_contours_of_a_function_and_of_its_grid_agree():
    options = "{xBounds: [0, 2], yBounds: [0, 4], resolution: 3}"
    of_function = panel(f"viz.contour((x, y) => x + 10 * y, {options})").body
    rows = "[2, 0, 1].flatMap(x => [0, 2, 4].map(y => ({x, y, height: x + 10 * y})))"
    of_grid = panel(f"viz.contour({rows})").body
    assert of_function.values == of_grid.values == [[0, 1, 2], [20, 21, 22], [40, 41, 42]]


def test_log_heights_become_shares_of_the_peak():
    options = "{xBounds: [0, 1], yBounds: [0, 1], resolution: 2, log: true}"
    surface = panel(f"viz.contour((x, y) => Math.log(y) - 5000 - x, {options})").body
    assert surface.values == [[0, 0], [1, pytest.approx(math.exp(-1))]]


@pytest.mark.parametrize(
    ("family", "data", "expected"),
    [
        ("Gaussian({mu: 0, sigma: 1})", "[0.5, -1, 2.5]", "line"),
        ("Poisson({mu: 40})", "[30, 50, 41]", "line"),
        ("Bernoulli({p: 0.5})", "[true, true, false]", Bars),
    ],
)
def test_a_predictive_check_shows_the_data_and_each_statistic(family, data, expected):
    model = f"() => map(y => observe({family}, y), {data})"
    check = f"priorPredictive({model}, {{samples: 100, statistics: {{total: sum}}}})"
    overlay, statistic = chart(f"viz.ppc({check})").panels
    assert kind(overlay.body) == expected
    assert statistic.body.layers[1].xs == [evaluate(f"sum({data})")]


def test_a_predictive_check_of_words_compares_their_shares():
    model = "() => map(y => observe(Categorical({vs: ['a', 'b'], ps: [0, 1]}), y), ['a', 'b'])"
    bars = panel(f"viz(priorPredictive({model}))").body
    assert bars.series == [("observed", [0.5, 0.5]), ("replicas", [0, 1])]


def test_viz_print_titles_each_distribution_and_prints_the_rest():
    console = run("vizPrint({prior: exact(flip), n: 3}); vizPrint('done')")
    assert ([c.title for c in console.charts], console.lines) == (["prior"], ["n: 3", "done"])


@pytest.mark.parametrize("engine", ENGINES)
def test_a_chart_inside_a_model_is_drawn_in_every_execution(engine):
    program = "var d = Infer({method: 'forward', samples: 3}, () => viz([real()]))"
    assert len(run(program, engine=engine).charts) == 3


def test_a_misspelt_option_warns():
    (warning,) = run("viz([1], {xlabel: 'a', width: 300})").warnings
    assert warning.endswith("viz has no option xlabel; did you mean xLabel?")


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("viz(3)", "viz expects a distribution or an array, but got the number 3"),
        ("viz.hist([1], {numBins: 1e9})", "numBins to be a number from 1 to 10,000"),
        ("viz.density([1], {bounds: [1, 0]})", "finite and in order, but got [1,0]"),
        ("viz.bar([{a: 1, b: 'x'}])", "needs numbers for b"),
        ("viz.line([{a: 1, b: 2}], {groupBy: 'c'})", "no field named 'c'"),
        ("viz(mapN(i => ({i, x: 1}), 99), {facetBy: 'i'})", "at most 48 values, but i has 99"),
        ("viz.heatMap([1, 2])", "needs pairs"),
        ("viz.pairs([1, 2])", "needs two numbers"),
        ("viz.trace(Bernoulli({p: 0.5}))", "needs draws"),
        ("viz.contour((x, y) => x)", "needs xBounds and yBounds"),
        ("viz.contour(x => 'a', {xBounds: [0, 1], yBounds: [0, 1]})", "gives numbers"),
        ("viz.ppc([1])", "expects a predictive check"),
    ],
)
def test_mistakes(program, message):
    assert message in failure(program).message


def test_extra_xs_are_left_out_with_a_warning():
    console = Recorder()
    evaluate("viz.line([1, 2, 3], [1, 4])", console=console)
    assert len(console.charts) == 1
    assert "3 xs and 2 ys" in console.warnings[0]
