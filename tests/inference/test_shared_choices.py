"""Models whose number of choices is random, which the graph shares or cuts off."""

from math import exp

import numpy as np
import pytest
from helpers import Recorder, evaluate, failure
from scipy import stats


def native(program):
    console = Recorder()
    result = evaluate(program, console=console)
    assert "ran on the graph" in console.notes[-1]
    return result


def assert_mean(draws, truth):
    means = draws.columns["value"].reshape(20, -1).mean(axis=1)
    error = means.std(ddof=1) / np.sqrt(20)
    assert abs(means.mean() - truth) < 5 * error < 0.15


def test_the_order_of_a_polynomial_mixes():
    xs = np.arange(-2.0, 4.0)
    ys = 1 + 0.5 * xs + 0.3 * xs**2
    designs = [np.vander(xs, order) for order in range(1, 5)]
    evidence = [stats.multivariate_normal(cov=d @ d.T + 0.49 * np.eye(6)).pdf(ys) for d in designs]
    posterior = native(f"""Infer({{method: 'MCMC', samples: 200000}}, () => {{
      var k = 1 + randomInteger(4), c = repeat(k, () => gaussian(0, 1));
      var f = x => sum(mapIndexed((i, a) => a * x ** i, c));
      map2((x, y) => observe(Gaussian({{mu: f(x), sigma: .7}}), y), {xs.tolist()}, {ys.tolist()});
      return k }})""")
    assert_mean(posterior.draws, np.average([1, 2, 3, 4], weights=evidence))


def test_a_shared_choice_takes_each_branch_s_parameters():
    posterior = native("""Infer({method: 'MCMC', samples: 100000}, () => {
      var z = discrete(flip(.3) ? [1, 1] : [1, 2, 5]);
      factor(z);
      return z })""")
    weights = (0.3 * np.array([4, 4, 0]) + 0.7 * np.array([1, 2, 5])) * np.exp([0, 1, 2])
    assert_mean(posterior.draws, np.average([0, 1, 2], weights=weights))


@pytest.mark.parametrize(
    ("count", "prior"),
    [
        ("(function go() { flip(.6) ? 0 : 1 + go() })()", stats.geom(0.6, loc=-1)),
        ("repeat(poisson(2), flip).length", stats.poisson(2)),
    ],
)
def test_an_unbounded_model_is_cut_off_only_where_it_never_goes(count, prior):
    model = f"() => {{ var n = {count}; observe(Gaussian({{mu: n, sigma: 2}}), 5); n }}"
    ns = np.arange(200)
    truth = np.average(ns, weights=prior.pmf(ns) * stats.norm(ns, 2).pdf(5))
    assert_mean(native(f"Infer({{method: 'MCMC', samples: 100000}}, {model})").draws, truth)


def test_a_posterior_beyond_the_cut_leaves_the_graph():
    posterior = evaluate("""Infer({method: 'MCMC', samples: 4000}, () => {
      var n = mapN(i => i, poisson(3)).length;
      observe(Gaussian({mu: n, sigma: .3}), 50);
      return n })""")
    assert 49 <= posterior.draws.columns["value"].mean() <= 50


def test_native_enumeration_matches_the_search():
    model = """() => {
      var xs = repeat(6, () => randomInteger(6));
      condition(xs[0] * xs[1] + xs[2] > xs[3] * xs[4]);
      factor(xs[0] > 2 && flip(.3) ? -800 : -.1 * sum(xs));
      return [xs[5] * xs[0], xs[1] > 2 ? 'high' : 'low'] }"""
    program = f"Infer({{method: 'enumerate'}}, {model})"
    console = Recorder()
    quick, plain = evaluate(program, console=console), evaluate(program, engine="general")
    assert "ran on the graph" in console.notes[-1]
    assert quick.values() == plain.values()
    probabilities = [exp(score) for _, score in plain.outcomes()]
    assert [exp(score) for _, score in quick.outcomes()] == pytest.approx(probabilities)
    assert quick.log_evidence == pytest.approx(plain.log_evidence)


def test_nuts_reports_a_parameter_that_is_often_out_of_range():
    error = failure("""Infer({method: 'MCMC', kernel: 'NUTS', samples: 50}, () => {
      observe(Gaussian({mu: 0, sigma: gaussian(0, 1)}), 1) })""")
    assert "sigma" in error.message


def test_a_built_in_that_only_the_result_needs_is_put_off():
    posterior = native("""Infer({method: 'MCMC', samples: 20000}, () => {
      var z = repeat(8, () => randomInteger(5));
      factor(z[0]);
      return _.uniq(z).length })""")
    assert_mean(posterior.draws, 5 * (1 - 0.8**8))


def test_a_built_in_that_a_factor_needs_is_not_put_off():
    posterior = evaluate("""Infer({method: 'MCMC', samples: 200}, () => {
      var x = uniform(0, 1);
      condition(x.toFixed(1) === '0.3');
      return x })""")
    assert 0.25 <= min(posterior.draws.values) < max(posterior.draws.values) <= 0.35
