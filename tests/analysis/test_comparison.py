"""loo's statistics and exact refits, and compare."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from helpers import ENGINES, Recorder, evaluate, failure
from scipy import optimize, stats

from ppl.analysis.loo import leave_out, tail_length


@pytest.mark.parametrize("efficiency", [1.0, 0.3, 0.02])
def test_the_statistics_are_those_of_arviz(efficiency):
    rng = np.random.default_rng(1)
    spreads = np.array([0.01, 0.3, 1, 2, 5])[:, None]
    table = stats.norm.logpdf(rng.normal(1, spreads, (5, 2000)))
    elpd, k, fitted = leave_out(table, tail_length(2000, efficiency))
    expected = array_stats.loo(table[:, None], r_eff=efficiency)
    assert np.array([elpd, k, fitted - elpd]) == pytest.approx(np.array(expected), abs=1e-9)
    assert k.min() < 0.3 < 0.7 < k.max()


def test_tied_weights_are_left_as_they_are():
    table = np.log([[0.5] * 400, [0.1] * 200 + [0.5] * 200, [0.1] * 5 + [0.5] * 395])
    elpd, k, _ = leave_out(table, 60)
    assert elpd == pytest.approx(-np.log(np.exp(-table).mean(axis=1)))
    assert np.isnan(k[:2]).all()


def test_a_loop_that_is_traced_at_once_keeps_its_observations_in_order():
    text = """
    var posterior = Infer({method: 'MCMC', kernel: 'NUTS', chains: 1, samples: 100}, function() {
      var mu = gaussian(0, 1);
      observe(Gaussian({mu, sigma: 4}), -1);
      mapData({data: _.range(600)}, function(i) {
        observe(Gaussian({mu, sigma: 50}), i);
        if (i % 3) { observe(Gaussian({mu, sigma: 2}), 0); }
      });
      return mu;
    });
    [posterior, loo(posterior).observed, loo(posterior).pointwise]"""
    posterior, observed, pointwise = evaluate(text)
    pairs = [(-1, 4), *(pair for i in range(600) for pair in [(i, 50), (0, 2)][: 1 + (i % 3 > 0)])]
    ys, sigmas = np.transpose(pairs)
    assert observed == ys.tolist()
    scores = stats.norm.logpdf(ys[:, None], posterior.draws.columns["value"], sigmas[:, None])
    assert pointwise == pytest.approx(scores.mean(axis=1), abs=1e-3)


def result(pointwise):
    return {"pointwise": list(pointwise), "observed": [1.0] * len(pointwise)}


def test_compare_ranks_and_stacks():
    y = np.random.default_rng(1).normal(size=200) * 2
    elpds = np.array([stats.norm.logpdf(y, *p) for p in [(-1, 2), (0.7, 1.5), (9, 0.1)]])
    fits = {
        name: result(row.tolist())
        for name, row in zip(["left", "right", "far"], elpds, strict=True)
    }
    table = evaluate("compare(fits)", fits=fits)
    ranked = elpds[np.argsort(-elpds.sum(axis=1))]
    for row, own in zip(table.values(), ranked, strict=True):
        gaps = own - ranked[0]
        expected = [own.sum(), gaps.sum(), np.sqrt(200) * gaps.std()]
        assert [row["elpd"], row["difference"], row["se"]] == pytest.approx(expected)
    left, right = np.exp(elpds[:2])
    share = optimize.brentq(
        lambda w: ((left - right) / (w * left + (1 - w) * right)).sum(), 0.01, 0.99
    )
    assert [table[name]["weight"] for name in fits] == pytest.approx(
        [share, 1 - share, 0], abs=1e-5
    )


FIT = """
var fit = (ys, sigma) => Infer({method: 'MCMC', samples: 200}, function() {
  var mu = gaussian(0, 1);
  map(y => observe(Gaussian({mu, sigma}), y), ys);
  return mu;
});
"""


@pytest.mark.parametrize(
    ("fits", "complaint"),
    [
        ("{a: fit([1, 2], 1), b: fit([1], 1)}", "a has 2 and b has 1"),
        ("{a: fit([1, 2], 1), b: loo(fit([2, 1], 1))}", "observation 0 is 1 in a and 2 in b"),
        ("{a: fit([1], 1)}", "two fits or more"),
        ("[fit([1], 1), fit([1], 2)]", "name them"),
        ("{a: fit([1], 1), b: 3}", "for b"),
    ],
)
def test_compare_refuses(fits, complaint):
    assert complaint in str(failure(f"{FIT} compare({fits})", engine="general"))


# The last observation decides the posterior, which without it is Gaussian with variance 1/2.
DECIDED = """function() {
  var mu = PRIOR;
  observe(Gaussian({mu, sigma: 1}), 0);
  observe(Gaussian({mu, sigma: 0.25}), 2);
  return mu;
}"""
HELD_OUT = stats.norm.logpdf(2, 0, np.sqrt(0.5 + 0.25**2))
NUTS = "method: 'MCMC', kernel: 'NUTS', chains: 1, samples: 30000"


@pytest.mark.parametrize(
    "fit",
    [
        f"regress('y | se(s) ~ 1', rows, {{priors: {{Intercept: 'normal(0, 1)'}}, {NUTS}}})",
        f"Infer({{{NUTS}}}, {DECIDED.replace('PRIOR', 'gaussian(0, 1)')})",
    ],
    ids=["regress", "Infer"],
)
def test_an_observation_that_decides_the_posterior_is_refitted(fit):
    console, rows = Recorder(), [{"y": 0.0, "s": 1.0}, {"y": 2.0, "s": 0.25}]
    text = f"var fit = {fit}; [loo(fit), loo(fit, {{refit: true}})]"
    rough, exact = evaluate(text, console=console, rows=rows)
    assert len(console.warnings) == 1
    assert (exact["refitted"], exact["pointwise"][0]) == ([1], rough["pointwise"][0])
    # Each of 10,000 effective draws or more has a likelihood whose sd is 7.5 times its mean.
    assert exact["pointwise"][1] == pytest.approx(HELD_OUT, abs=4 * 7.5 / np.sqrt(10_000))


@pytest.mark.parametrize("engine", ENGINES)
def test_an_enumerated_model_is_refitted_exactly(engine):
    grid = "var grid = _.range(-5, 5, 0.05), ps = grid.map(x => Math.exp(-x * x / 2));"
    model = DECIDED.replace("PRIOR", "categorical(ps, grid)")
    result = evaluate(f"{grid} loo(Infer({model}), {{refit: true, samples: 1000}})", engine=engine)
    assert result["pointwise"][1] == pytest.approx(HELD_OUT)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("more", "warns"), [("factor(-5 * a)", True), ("condition(a < 9)", False), ("", False)]
)
@pytest.mark.parametrize("check", ["loo", "posteriorPredictive"])
def test_data_that_enter_by_factor_are_named(engine, more, warns, check):
    model = f"() => {{ var a = gamma(2, 1); observe(Exponential({{a}}), 1); {more}; return a }}"
    console = Recorder()
    evaluate(f"{check}(Infer({{method: 'MCMC', samples: 200}}, {model}))", 1, engine, console)
    assert any("enter by factor" in warning for warning in console.warnings) == warns
