from math import exp, log, sqrt

import numpy as np
import pytest
from helpers import ENGINES, Recorder, evaluate, failure, output
from scipy import stats

from ppl.analysis.calibration import uniformity

YS = [0.3, -0.5, 1.2, 0.8, 2.0, 0.1]
NORMAL = """
var model = function() {
  var mu = gaussian(0, 2);
  mapData({data: ys}, y => observe(Gaussian({mu, sigma: 1}), y));
  return {mu};
};
"""
COIN = """
var model = function() {
  var p = uniformDraw([0.2, 0.8]);
  map(y => observe(Bernoulli({p}), y), [true, true, false]);
  return p;
};
"""


def predictive(ys):
    variance = 1 / (len(ys) + 1 / 4)
    return stats.norm(variance * sum(ys), sqrt(1 + variance))


def test_prior_replicas_share_each_draw_of_the_parameters():
    check = evaluate(NORMAL + "priorPredictive(model, {samples: 4000})", ys=YS)
    assert check.observed == YS
    assert (
        stats.kstest(check.replicas.mean(axis=1), stats.norm(0, sqrt(4 + 1 / 6)).cdf).pvalue > 1e-3
    )
    p = stats.norm.sf(np.mean(YS), 0, sqrt(4 + 1 / 6))
    assert check.statistics["mean"].p == pytest.approx(p, abs=4 * sqrt(p * (1 - p) / 4000))


def test_a_simulated_observation_feeds_the_next():
    text = "priorPredictive(() => observe(Delta({v: observe(Poisson({mu: 5}), 1) + 1}), 2))"
    replicas = evaluate(text).replicas
    assert np.array_equal(replicas[:, 1], replicas[:, 0] + 1)


def test_conditions_and_factors_are_part_of_the_prior():
    text = """
    priorPredictive(function() {
      var x = gaussian(0, 1);
      condition(x > 0);
      factor(100 - x * x / 2);
      observe(Delta({v: x}), 1);
    }, {samples: 2000})
    """
    draws = evaluate(text).replicas[:, 0]
    assert stats.kstest(draws, stats.halfnorm(0, sqrt(0.5)).cdf).pvalue > 1e-3


def test_replicas_keep_the_type_of_the_data():
    text = """
    priorPredictive(function() {
      observe(Bernoulli({p: 1}), false);
      observe(Bernoulli({p: 1}), 0);
      if (words) { observe(Delta({v: ['a']}), ['b']); }
    }).replicas[0]
    """
    assert repr(evaluate(text, words=False)) == "[True, 1.0]"
    assert repr(evaluate(text, words=True)) == "[True, 1.0, ['a']]"


@pytest.mark.parametrize("engine", ENGINES)
def test_posterior_replicas_and_own_statistics(engine):
    text = """
    var posterior = Infer({method: 'MCMC', samples: 4000, lag: 2}, model);
    posteriorPredictive(posterior, {statistics: {first: ys => ys[0]}}).statistics.first
    """
    first = evaluate(NORMAL + text, engine=engine, ys=YS)
    assert first["observed"] == YS[0]
    assert stats.kstest(first["replicated"].draws.values, predictive(YS).cdf).pvalue > 1e-3
    assert first["p"] == pytest.approx(predictive(YS).sf(YS[0]), abs=4 * sqrt(0.25 / 1000))


def test_a_check_prints_as_a_table():
    lines = output(NORMAL + "display(priorPredictive(model))", ys=YS).split("\n")
    assert lines[0] == "Prior predictive: 1000 replicas of 6 observations"
    assert lines[2].split()[:2] == ["mean", "0.65"]


@pytest.mark.parametrize("engine", ENGINES)
def test_loo_matches_leaving_each_observation_out(engine):
    text = "loo(Infer({method: 'MCMC', samples: 4000, lag: 3}, model))"
    result = evaluate(NORMAL + text, engine=engine, ys=YS)
    exact = [predictive(YS[:i] + YS[i + 1 :]).logpdf(y) for i, y in enumerate(YS)]
    # The log weights of the furthest point have sd 0.6, over about 3000 effective draws.
    assert result["pointwise"] == pytest.approx(exact, abs=4 * 0.7 / sqrt(3000))
    assert result["se"] == pytest.approx(sqrt(6 * np.var(exact)), rel=0.1)
    assert result["maxK"] < 0.7


def test_loo_of_an_exact_posterior():
    result = evaluate(COIN + "loo(Infer(model))")
    exact = [log(0.5), log(0.5), log((0.04 * 0.8 + 0.64 * 0.2) / 0.68)]
    assert result["pointwise"] == pytest.approx(exact, abs=4 * 0.75 / sqrt(4000))


def test_loo_warns_of_an_observation_that_decides_the_posterior():
    console = Recorder()
    text = """
    loo(Infer({method: 'MCMC', samples: 4000, lag: 3}, function() {
      var mu = gaussian(0, 10);
      observe(Gaussian({mu, sigma: 10}), 0);
      observe(Gaussian({mu, sigma: 0.5}), 3);
    }))
    """
    result = evaluate(text, console=console)
    assert result["paretoK"][0] < 0.5 < 0.7 < result["paretoK"][1]
    assert "1 of 2 observations (at 1)" in console.warnings[-1]


@pytest.mark.parametrize("engine", ENGINES)
def test_calibration_passes_right_inference(engine):
    console = Recorder()
    text = "calibrate(model, {simulations: 60, method: 'MCMC', samples: 400}).mu"
    row = evaluate(NORMAL + text, engine=engine, console=console, ys=YS)
    assert row["p"] > 1e-3
    assert np.mean(row["sd"]) == pytest.approx(0.4, rel=0.05)
    assert np.std(np.subtract(row["mean"], row["truth"])) == pytest.approx(0.4, rel=4 / sqrt(120))
    assert not any("miscalibrated" in warning for warning in console.warnings)


def test_calibration_catches_a_chain_that_has_not_arrived():
    console = Recorder()
    text = """
    calibrate(function() {
      var start = {init: 5, driftKernel: x => Gaussian({mu: x, sigma: 0.01})};
      var mu = sample(Gaussian({mu: 0, sigma: 1}), start);
      observe(Gaussian({mu, sigma: 1}), 0);
      return mu;
    }, {simulations: 30, method: 'MCMC', samples: 50, burn: 0}).value
    """
    assert evaluate(text, console=console)["coverage90"] < 0.5
    assert "miscalibrated" in console.warnings[-1]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("options", ["method: 'enumerate'", "method: 'MCMC', samples: 300"])
def test_calibration_replaces_data_across_branches_but_not_in_nested_inference(engine, options):
    text = """
    var inner = () => Infer(function() { var x = flip(); observe(Delta({v: x}), true); return x; });
    calibrate(function() {
      var sure = sample(inner());
      var side = flip();
      side ? observe(Bernoulli({p: 1}), true) : observe(Bernoulli({p: 0}), true);
      observe(Bernoulli({p: 0.5}), true);
      return {side, sure};
    }, {simulations: 20, OPTIONS})
    """.replace("OPTIONS", options)
    result = evaluate(text, engine=engine)
    assert result["side"]["mean"] == result["side"]["truth"]
    assert set(result["side"]["truth"]) == {0, 1}
    assert set(result["sure"]["mean"]) == {1}


def test_the_uniformity_test_keeps_its_level_and_has_power():
    rng = np.random.default_rng(1)
    null = [uniformity(rng.uniform(size=100)) for _ in range(1000)]
    assert stats.kstest(null, "uniform").pvalue > 1e-3
    assert uniformity(stats.norm.cdf(rng.normal(0, exp(0.5), 200))) < 1e-3


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("priorPredictive(() => flip())", "needs a model that calls observe"),
        ("priorPredictive(() => condition(false))", "kept only 0"),
        (
            "priorPredictive(() => repeat(1 + flip(), () => observe(Bernoulli({p: 1}), 1)))",
            "1 to 2",
        ),
        ("priorPredictive(model, {samples: 1e7})", "too large"),
        ("priorPredictive(model, {statistics: {a: ys => ys}})", "a must give a number"),
        ("posteriorPredictive(model)", "a sampled or enumerated posterior"),
        ("loo(Infer({method: 'MCMC', samples: 20}, model))", "needs 100 draws"),
        ("calibrate(function() { model(); return 'a'; })", "returns the numbers to check"),
        ("calibrate(model, {simulation: 5})", "no option simulation"),
    ],
)
def test_misuse(text, complaint):
    assert complaint in failure(COIN + text).message
