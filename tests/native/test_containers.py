"""Arrays and objects that differ from one execution to the next, and long recursions."""

from math import exp, sqrt

import numpy as np
import pytest
from helpers import Recorder, evaluate
from monte_carlo import LIMIT, assert_means, infer
from scipy import stats

# Each step doubles the number of arrays, until they are fused.
COUNTING = """var counts = reduce((i, c) => flip(.3) ? [c[0] + 1, c[1]] : [c[0], c[1] + 1],
    [0, 0], _.range(30));"""


def test_crowded_arrays_are_fused():
    body = COUNTING + "observe(Gaussian({mu: counts[0], sigma: 2}), 14); return counts[1]"
    ks = np.arange(31)
    truth = np.average(30 - ks, weights=stats.binom(30, 0.3).pmf(ks) * stats.norm(ks, 2).pdf(14))
    assert_means(infer("method: 'MCMC', samples: 40000", body, "auto"), {"value": truth})


def test_a_restaurant_in_the_store_runs_natively():
    body = """globalStore.tables = [];
      repeat(8, () => {
        var tables = globalStore.tables, k = discrete(_.map(tables, 'size').concat([1.5]));
        globalStore.tables = k == tables.length ? tables.concat([{size: 1}]) :
          mapIndexed((i, t) => i == k ? {size: t.size + 1} : t, tables) });
      return {tables: globalStore.tables.length, first: globalStore.tables[0].size}"""
    truth = {"tables": sum(1.5 / (1.5 + i) for i in range(8)), "first": 1 + 7 / 2.5}
    assert_means(infer("method: 'forward', samples: 40000", body, "auto"), truth)


PICKING = """var items = mapN(i => ({n: i % 2}), 20), first = items[0];
    var picked = flip() ? uniformDraw(items) : uniformDraw(items);"""


@pytest.mark.parametrize(
    "test",
    [
        "picked === first",
        "[first].includes(picked)",
        "_.uniq([first, picked]).length === 1",
        "(_.extend(first, {n: 7}), picked.n === 7)",
    ],
)
def test_fusing_never_changes_which_object_is_which(test):
    marginal = evaluate(f"Infer({{method: 'forward', samples: 40000}}, () => {{{PICKING} {test}}})")
    assert abs(exp(marginal.score(True)) - 0.05) < LIMIT * sqrt(0.05 * 0.95 / 40000)


def test_a_filter_that_only_the_result_reads_is_put_off():
    body = """var xs = repeat(30, () => gaussian(0, 1));
      observe(Gaussian({mu: xs[0], sigma: .1}), 3);
      return filter(x => x > 0, xs).length"""
    assert_means(infer("method: 'MCMC', samples: 8000", body, "auto"), {"value": 15.5})


def test_a_nested_condition_keeps_the_default_away_from_gradients():
    console = Recorder()
    marginal = evaluate(
        """var above = t => Infer(() => { var x = uniformDraw([1, 2, 3]); condition(x > t); x });
        Infer(() => { var t = uniform(0, 3); repeat(12, () => observe(above(t), 2)); t })""",
        console=console,
    )
    assert not console.warnings
    assert_means(marginal, {"value": np.average([0.5, 1.5], weights=[3.0**-12, 2.0**-12])})


def test_mem_of_a_continuous_number_is_traced_if_it_makes_no_choice():
    body = """var f = mem(x => 2 * x), x = gaussian(0, 1);
      observe(Gaussian({mu: f(x), sigma: 1}), 5); return x"""
    assert_means(infer("method: 'MCMC', samples: 20000", body, "auto"), {"value": 2})


def test_mem_still_finds_equal_continuous_numbers():
    marginal = evaluate("""Infer({method: 'forward', samples: 20000}, () => {
      var f = mem(x => gaussian(0, 1)), x = uniform(0, 1); f(x) === f(Math.abs(x)) })""")
    assert marginal.score(True) == 0


@pytest.mark.parametrize(
    ("sort", "first"),
    [
        ("_.sortBy(rows, 'x')", "low"),
        ("_.orderBy(rows, 'x', 'desc')", "high"),
        ("sortOn(rows, row => row.x)", "low"),
        ("sort(rows, gt, row => row.x)", "high"),
    ],
)
def test_records_are_sorted_by_random_keys(sort, first):
    body = f"""var rows = [0, 1, 2].map(i => ({{i, x: exponential(i + 1)}}));
      var sorted = {sort}; factor(sorted[2].i === sorted[0].i ? -9 : 0); return sorted[0].i"""
    rates = np.array([1.0, 2, 3])
    # By inclusion and exclusion over which of the others outlast it.
    last = 1 - np.array([1 / 3 + 1 / 4, 2 / 3 + 2 / 5, 3 / 4 + 3 / 5]) + rates / 6
    truth = np.average([0, 1, 2], weights=rates if first == "low" else last)
    assert_means(infer("method: 'MCMC', samples: 30000", body, "auto"), {"value": truth})


def test_random_numbers_are_sorted_in_place():
    body = """var xs = repeat(4, () => uniform(0, 1)); factor(0 * sum(xs));
      xs.sort((a, b) => a - b); return xs[1]"""
    assert_means(infer("method: 'MCMC', samples: 20000", body, "auto"), {"value": 2 / 5})


def test_ties_among_random_keys_keep_their_order():
    model = """() => {
      var rows = ['a', 'b', 'c'].map(name => ({name, x: randomInteger(2)}));
      return _.map(_.sortBy(rows, 'x'), 'name').join('') }"""
    exact = evaluate(f"Infer({{method: 'enumerate'}}, {model})")
    drawn = infer("method: 'forward', samples: 40000", f"return ({model})()", "auto")
    assert {value for value, _ in drawn.outcomes()} == {value for value, _ in exact.outcomes()}
    assert abs(exp(drawn.score("abc")) - 0.5) < LIMIT * sqrt(0.25 / 40000)


TWINS = """var items = mapN(i => ({n: i % 2, tags: []}), 20), x = uniform(0, 1);
    var pick = () => flip() ? uniformDraw(items) : uniformDraw(items);"""


def distinct(draws, chance):
    """The mean number of the twenty items among some draws, each of which is one by this chance."""
    return 20 * (1 - (1 - chance / 20) ** draws)


@pytest.mark.parametrize(
    ("body", "truth"),
    [
        ("_.uniq(repeat(12, () => flip() ? 0 : pick())).length", distinct(12, 0.5) + 1 - 2**-12),
        ("_.uniq(repeat(12, () => uniformDraw(items))).length", distinct(12, 1)),
        ("var p = pick(); sample(Infer(() => { flip(); p })) === items[0]", 0.05),
        ("var f = cache(k => [k]); f(randomInteger(2)) === f(0)", 0.5),
        ("var f = cache(k => mem(j => flip())); f(pick().n)(0) === f(0)(0)", 0.75),
        ("var f = mem(x => mem(y => flip())), a = f(x)(1); flip() ? a === f(x)(1) : true", 1),
        ("var f = mem(x => x > .5 ? [1] : [2]), a = f(x); flip() ? a === f(x) : true", 1),
        ("var f = mem(x => Gaussian({mu: x, sigma: 1})); f(x) === f(Math.abs(x))", 1),
        ("var a = [], f = mem(x => { a.push(1); x }); f(x); f(Math.abs(x)); a.length", 1),
        ("var a = [1], f = mem(x => a.length); f(x); a.push(2); flip() ? f(x) : f(x)", 1),
        (
            """var f = mem(x => { factor(-1); x });
            expectation(Infer({method: 'enumerate'}, () => { var k = flip(); if (k) f(x); k }))""",
            1 / (1 + np.e),
        ),
        ("1 / (flip() ? 0 : -0) > 0", 0.5),
    ],
)
def test_tracing_keeps_what_equal_values_do_not_share(body, truth):
    marginal = evaluate(f"Infer({{method: 'forward', samples: 8000}}, () => {{ {TWINS} {body} }})")
    values = np.array(marginal.draws.values, dtype=float)
    assert abs(values.mean() - truth) <= LIMIT * values.std() / sqrt(8000) + 1e-12
