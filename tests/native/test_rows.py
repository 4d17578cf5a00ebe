"""Loops that are traced once for all their rows, against the same loops on the interpreter."""

from itertools import product
from math import inf, nan

import numpy as np
import pytest
from gradient_checks import assert_gradient, assert_score, first_draw
from helpers import failure
from scipy.stats import norm

from ppl.maths.functions import OPS
from ppl.native.code.program import Program, evaluate_rows
from ppl.native.graph.nodes import INPUT, Node
from ppl.native.graph.wide import packed

ROWS = """var rows = mapN(i => ({
  i, x: Math.sin(i), y: Math.cos(3 * i), g: i % 5, h: i % 3, name: 'abcde'[i % 5], hit: i % 4 === 0,
  dose: i % 7, xs: [Math.sin(2 * i), i / 300], ragged: _.range(i % 3), gap: i % 9 ? i / 99 : null,
  top: i % 2 ? Infinity : 2}), 301);
  var see = (mu, y) => observe(Gaussian({mu, sigma: 2}), y)"""
# Each of these has few terms, however many rows there are.
TOGETHER = {
    "regression": "mapData({data: rows}, r => see(z[0] + z[1] * r.x, r.y))",
    "two arrays": "map2((x, y) => see(z[0] * x, y), _.map(rows, 'x'), _.map(rows, 'y'))",
    "positions": "mapN(i => see(z[0] * rows[i].x, rows[i].y), rows.length)",
    "crossed effects": "rows.forEach(({g, h, y}) => see(z[g] * z[5 + h], y))",
    "records of effects": """var e = mapN(k => ({a: z[k], b: z[7 - k]}), 5);
        rows.forEach(r => see(e[r.g].a + e[r.g].b * r.x, r.y))""",
    "effects by name": """var e = _.zipObject('abcde'.split(''), z);
        rows.forEach(r => see(e[r.name] + z[7] * (r.name === 'c'), r.y))""",
    "mem": """var e = mem((name, h) => z['abcde'.indexOf(name)] * z[5 + h]);
        rows.forEach(r => see(e(r.name, r.h), r.y))""",
    "a factor inside mem": """var e = mem(function(g) { factor(-z[g] * z[g]); return z[g] });
        rows.forEach(r => see(e(r.g) + e(0), r.y))""",
    "inner sums": "rows.forEach(r => see(sum(map2((b, x) => b * x, [z[0], z[1]], r.xs)), r.y))",
    "ragged arrays": "rows.forEach(r => r.ragged.forEach(k => see(z[k] * r.x, r.y)))",
    "a choice of number": "rows.forEach(r => see(r.hit ? z[0] * r.x : z[1], r.y))",
    "a choice of term": """rows.forEach(function(r) {
        if (r.hit) { factor(-Math.exp(z[0] * r.x)) } else if (r.x > 0) { see(z[1], r.y) } })""",
    "the row before": """var mu = rows.map(r => z[0] * r.x + z[r.g]);
        mapIndexed((t, r) => see(t === 0 ? 0 : mu[t] - z[7] * mu[t - 1], r.y), rows)""",
    "missing values": "rows.forEach(r => r.gap == null || see(z[0] * r.gap, r.y))",
    "the same in every row": "rows.forEach(r => see(z[0], 1))",
    "data alone": "see(z[0], 1); rows.forEach(r => see(r.x, r.y))",
    "zero doses": """rows.forEach(r =>
        see(1 / (1 + Math.pow(Math.exp(z[0]) / r.dose, Math.exp(z[1]))), r.y))""",
    "infinite bounds": """rows.forEach(r =>
        observe(Truncated({dist: Gaussian({mu: z[0], sigma: 1}), upper: r.top}), r.y))""",
    "a random test": "rows.forEach(r => see(z[0] * r.x > 0.1 ? z[1] : r.x * z[2], r.y))",
    "a random guard": "rows.forEach(function(r) { if (z[0] > r.x) { factor(z[1] / 9) } })",
    "counts": """rows.forEach(function(r) {
        var mu = Math.exp(z[0] * r.x);
        observe(Poisson({mu}), r.dose); observe(NegativeBinomial({mu, phi: Math.exp(z[1])}), r.g);
        observe(Bernoulli({p: 1 / (1 + mu)}), r.hit);
        observe(Binomial({logit: z[2], n: 6}), r.dose) })""",
    "categories": """rows.forEach(r =>
        observe(Discrete({ps: [1, Math.exp(z[0] * r.x), Math.exp(z[1])]}), r.h))""",
    "vectors": """var cov = Matrix([[2, Math.tanh(z[0])], [Math.tanh(z[0]), 1]]);
        rows.forEach(r => observe(MultivariateGaussian({mu: [z[1], r.x], cov}), r.xs))""",
    "results that are records": """rows.map(r => ({r, mu: [z[0] * r.x], big: z[1] > r.x}))
        .forEach(({r, mu}) => see(mu[0], r.y))""",
    "an opaque built-in": "rows.forEach(r => see(z[0] * Number(r.x.toFixed(1)), r.y))",
    "a deep sum": "rows.forEach(r => see(sum(mapN(k => z[k % 8] * Math.sin(k * r.x), 120)), r.y))",
}
APART = {
    "nested inference": """var guess = h => Infer({method: 'enumerate'}, function() {
        var k = flip(); factor(k * h * z[0]); return k });
        rows.forEach(r => observe(guess(r.h), r.hit))""",
    "the store": """globalStore.t = 0;
        rows.forEach(function(r) { globalStore.t += r.x; see(z[0] * globalStore.t, r.y) })""",
    "the store, in some rows": """globalStore.t = 0; rows.forEach(function(r) {
        if (r.hit) { globalStore.t += r.x } else { see(z[0] * globalStore.t, r.y) } })""",
    "an array that grows": """var seen = []; rows.forEach(function(r) {
        if (r.hit) { seen.push(r.x) } else { see(z[0] * seen.length / 50, r.y) } })""",
    "identity": "rows.forEach(r => see(z[0] * (r === rows[7]), r.y))",
    "identity of results": "see(z[0] * rows.map(r => r).indexOf(rows[7]), 1)",
    "functions as results": "rows.map(r => () => z[0] * r.x).forEach(f => see(f(), 1))",
    "mem inside": "rows.forEach(function(r) { var f = mem(() => z[0] * r.x); see(f(), r.y) })",
}
PRIOR = "var z = repeat(8, () => gaussian(0, 1));"


@pytest.mark.parametrize("name", TOGETHER | APART)
def test_a_loop_has_the_density_of_its_rows(name):
    body = (TOGETHER | APART)[name]
    fit, sampler = first_draw(f"{PRIOR} {body}; return z", ROWS)
    assert_score(fit, body, ROWS)
    assert_gradient(sampler)
    assert name in APART or len(sampler.graph.factors) < 30


def test_choices_in_mem_are_made_once_for_each_group():
    body = """var effect = mem(name => gaussian(0, 1));
        rows.forEach(r => see(effect(r.name), r.y)); return 'abcde'.split('').map(x => effect(x))"""
    fit, sampler = first_draw(body, ROWS)
    assert len(sampler.graph.choices) == 5 and len(sampler.graph.factors) == 6
    assert_score(fit, "rows.forEach(r => see(z[r.g], r.y))", ROWS)


def test_choices_in_the_body_are_made_for_each_row():
    _, sampler = first_draw("rows.forEach(r => see(r.hit ? gaussian(0, 1) : 0, r.y)); 0", ROWS)
    assert len(sampler.graph.choices) == 76


def test_observations_keep_the_order_of_their_rows():
    body = """var effect = mem(g => gaussian(0, 1));
        rows.forEach(function(r) {
          if (r.hit) { see(effect(r.g), r.x) }; see(effect(r.g) * r.x, r.y) });
        return mapN(effect, 5)"""
    fit, _ = first_draw(body, ROWS)
    [z], expected = fit.draws.values, []
    for i in range(301):
        expected += [(np.sin(i), z[i % 5])] * (i % 4 == 0) + [(np.cos(3 * i), z[i % 5] * np.sin(i))]
    data, means = np.array(expected).T
    observations = fit.draws.observations(1)
    np.testing.assert_allclose(observations.values, data, atol=1e-15)
    np.testing.assert_allclose(observations.log_likelihood[0], norm.logpdf(data, means, 2))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("observe(Gaussian({mu, sigma: r.i === 200 ? -1 : 1}), r.y)", "sigma"),
        ("see(mu, r.i === 200 ? 'n/a' : r.y)", "must be a number"),
        ("see([mu, mu, mu, mu][r.g], r.y)", "undefined"),
    ],
)
def test_a_mistake_in_one_row_is_reported(body, message):
    model = f"() => {{ var mu = gaussian(0, 1); rows.forEach(r => {body}) }}"
    assert message in failure(f"{ROWS}; Infer({{method: 'MCMC', kernel: 'NUTS'}}, {model})").message


def test_a_million_rows_are_one_term():
    xs = np.random.default_rng(0).normal(3, 1, 1_000_000)
    body = "var mu = gaussian(0, 1); xs.forEach(x => observe(Gaussian({mu, sigma: 1}), x)); mu"
    fit, sampler = first_draw(body, xs=xs.tolist())
    [mu] = fit.draws.values
    assert len(sampler.graph.factors) == 1
    assert fit.draws.scores[0] == pytest.approx(norm.logpdf(xs, mu).sum() + norm.logpdf(mu))


def in_vector_code(op, numbers):
    inputs = [Node(INPUT, ()) for _ in numbers]
    results = op(packed(inputs)).unpack()
    program = Program([results], inputs)
    tape, strips = program.tape(np.random.default_rng(0)), program.strips(program.section(0))
    slots = program.slots(inputs), program.slots(results)
    return evaluate_rows(tape, strips, slots[0], np.array([numbers]), slots[1])[0][0]


@pytest.mark.parametrize("name", ["exp", "log", "log1p", "sqrt", "atan", "softplus", "sigmoid"])
def test_vector_functions_to_the_last_digits(name):
    rng = np.random.default_rng(0)
    sizes = [
        *10 ** rng.uniform(-323, 308, 500),
        *rng.uniform(0, 3, 1000),
        *rng.uniform(0, 760, 500),
    ]
    edges = [nan, inf, 0.0, 5e-324, 1.0, 1 - 1e-16, 709.78, 709.79, 745.1, 745.2, 1.7e308]
    numbers = [float(sign * x) for sign, x in product((1, -1), [*sizes, *edges])]
    expected = [OPS[name](x) for x in numbers]
    np.testing.assert_allclose(in_vector_code(OPS[name], numbers), expected, 7e-16, 1e-323)
