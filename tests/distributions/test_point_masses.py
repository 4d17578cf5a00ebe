"""`cdf`, and censored, zero-inflated and ordinal distributions: far out, and under inference."""

import math

import numpy as np
import pytest
from distribution_cases import NUMBERS, is_discrete
from helpers import ENGINES, evaluate, failure
from monte_carlo import assert_means, infer
from scipy import special, stats

NORMAL = "Gaussian({mu: 1, sigma: 2})"


@pytest.mark.parametrize("case", NUMBERS, ids=str)
def test_cdf(case):
    points = case.truth.ppf([0.001, 0.3, 0.8, 0.999]) + 0.5 * is_discrete(case.truth)
    found = evaluate(f"cdf({case.source}, {points.tolist()})")
    assert found == pytest.approx(case.truth.cdf(points), rel=1e-7)
    assert evaluate(f"cdf({case.source}, [-Infinity, Infinity])") == pytest.approx([0, 1])


def test_cdf_of_marginals():
    assert evaluate("cdf(Infer(() => flip() + flip()), 1)") == pytest.approx(0.75)
    assert evaluate("cdf(Empirical({chains: [[3, 1, 2, 5]]}), 2)") == 0.5


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("Math.log(cdf(Gaussian({mu: 0, sigma: 1}), -30))", stats.norm.logcdf(-30)),
        (f"Censored({{dist: {NORMAL}, upper: 201}}).score(201)", stats.norm.logsf(100)),
        (f"Censored({{dist: {NORMAL}, lower: -199}}).score(-199)", stats.norm.logsf(100)),
        (f"Censored({{dist: {NORMAL}, lower: 0, upper: 2}}).score(1)", stats.norm(1, 2).logpdf(1)),
        (f"Censored({{dist: {NORMAL}, lower: 0, upper: 2}}).score(3)", -math.inf),
        (f"Censored({{dist: {NORMAL}, upper: Infinity}}).score(3)", stats.norm(1, 2).logpdf(3)),
        ("Censored({dist: Weibull({shape: 2, scale: 1}), upper: 50}).score(50)", -2500),
        ("Censored({dist: Poisson({mu: 2}), upper: 90}).score(90)", stats.poisson(2).logsf(89)),
        ("OrderedLogistic({eta: 900, cutpoints: [0, 1]}).score(0)", -900),
        ("OrderedLogistic({eta: 900, cutpoints: [0, 1]}).score(1)", math.log(math.e - 1) - 900),
        ("OrderedLogistic({eta: -900, cutpoints: [0, 1]}).score(2)", -901),
        ("OrderedLogistic({eta: 0, cutpoints: [0, 1e-14]}).score(1)", math.log(0.25e-14)),
        ("OrderedLogistic({eta: 0, cutpoints: [1, 1]}).score(1)", -math.inf),
        ("OrderedProbit({eta: -60, cutpoints: [0, 1]}).score(1)", stats.norm.logsf(60)),
        ("ZeroInflated({p: 0, dist: Poisson({mu: 2000})}).score(0)", -2000),
        ("ZeroInflated({p: 1, dist: Poisson({mu: 2})}).score(0)", 0),
        (f"ZeroInflated({{p: 0.2, dist: {NORMAL}}}).score(0)", math.log(0.2)),
        (
            f"ZeroInflated({{p: 0.2, dist: Censored({{dist: {NORMAL}, lower: 0}})}}).score(0)",
            math.log(0.2 + 0.8 * stats.norm(1, 2).cdf(0)),
        ),
    ],
)
def test_scores_far_out_and_at_the_edges(code, expected):
    assert evaluate(code) == pytest.approx(expected, rel=1e-10)


def test_summaries_of_distributions_that_are_continuous_but_for_a_point():
    tobit = f"Censored({{dist: {NORMAL}, lower: 0}})"
    mean = stats.norm.cdf(0.5) + 2 * stats.norm.pdf(0.5)
    square = 5 * stats.norm.cdf(0.5) + 2 * stats.norm.pdf(0.5)
    found = evaluate(f"var d = {tobit}; [expectation(d), variance(d), ...quantile(d, [0.1, 0.5])]")
    assert found == pytest.approx([mean, square - mean**2, 0, 1])
    assert evaluate(f"expectation({tobit}, x => x * x)") == pytest.approx(square, rel=1e-5)
    hurdle = "ZeroInflated({p: 0.4, dist: Exponential({a: 1})})"
    found = evaluate(f"var d = {hurdle}; [expectation(d), ...quantile(d, [0.3, 0.7]), cdf(d, 0)]")
    assert found == pytest.approx([0.6, 0, math.log(2), 0.4])


GRID = np.linspace(-6, 6, 4001)
CUTS = [-math.inf, -1, 0.5, 2, math.inf]
# Each is a model's observations, and their log likelihood on a grid of its one parameter, m.
LIKELIHOODS = {
    "censored": (
        "map(y => observe(Censored({dist: Gaussian({mu: m, sigma: 1}), lower: 0, upper: 2}), y),"
        " [0, 0.5, 2, 2])",
        stats.norm.logcdf(-GRID) + stats.norm.logpdf(0.5 - GRID) + 2 * stats.norm.logsf(2 - GRID),
    ),
    "survival": (
        "map(([t, died]) => observe(Censored({dist: Gamma({shape: Math.exp(m), scale: 1}),"
        " upper: died ? Infinity : t}), t), [[1, true], [3, false]])",
        stats.gamma(np.exp(GRID)).logpdf(1) + stats.gamma(np.exp(GRID)).logsf(3),
    ),
    "ordinal": (
        "map(y => observe(OrderedLogistic({eta: 0, cutpoints: [m - 1, m + 0.5, m + 2]}), y),"
        " [0, 1, 2, 3, 3])",
        np.log(np.diff(special.expit(np.add.outer(GRID, CUTS)))) @ [1, 1, 1, 2],
    ),
    "probit": (
        "map(y => observe(OrderedProbit({eta: m, cutpoints: [-1, 0.5, 2]}), y), [0, 1, 2, 3, 3])",
        np.log(np.diff(special.ndtr(np.add.outer(-GRID, CUTS)))) @ [1, 1, 1, 2],
    ),
    "inflated": (
        "map(y => observe(ZeroInflated({p: 0.3, dist: Poisson({mu: Math.exp(m)})}), y), [0, 0, 3])",
        2 * np.log(0.3 + 0.7 * np.exp(-np.exp(GRID))) + stats.poisson(np.exp(GRID)).logpmf(3),
    ),
    "cdf": (
        "observe(Binomial({n: 9, p: cdf(Gaussian({mu: 0, sigma: 1}), m)}), 7)",
        stats.binom(9, special.ndtr(GRID)).logpmf(7),
    ),
}


@pytest.mark.parametrize("name", LIKELIHOODS)
@pytest.mark.parametrize("engine", ENGINES)
def test_posteriors_under_nuts(name, engine):
    code, log_likelihood = LIKELIHOODS[name]
    truth = special.softmax(log_likelihood + stats.norm.logpdf(GRID)) @ GRID
    options = "method: 'MCMC', kernel: 'NUTS', chains: 1, burn: 100, samples: 600"
    posterior = infer(options, f"var m = gaussian(0, 1); {code}; return m", engine)
    assert_means(posterior, {"value": truth}, sharpness=0.15)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_censored_choice_sits_on_its_bound(engine):
    body = f"var x = censored({NORMAL}, 0); factor(x === 0 ? 1 : 0); return x === 0"
    share = stats.norm(1, 2).cdf(0)
    truth = share * math.e / (share * math.e + 1 - share)
    assert_means(infer("method: 'MCMC', samples: 4000", body, engine), {"value": truth})


@pytest.mark.parametrize("engine", ENGINES)
def test_enumeration(engine):
    model = "() => zeroInflated(0.5, Censored({dist: Binomial({p: 0.5, n: 3}), upper: 2}))"
    found = evaluate(f"map(Enumerate({model}).score, [0, 1, 2])", engine=engine)
    assert np.exp(found) == pytest.approx([9 / 16, 3 / 16, 4 / 16])


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("OrderedLogistic({eta: 0, cutpoints: [1, 0]})", "ascending order"),
        ("OrderedLogistic({eta: 0, cutpoints: []})", "cutpoints to be"),
        (f"Censored({{dist: {NORMAL}, lower: 2, upper: 1}})", "less than its upper bound"),
        ("Censored({dist: Poisson({mu: 1}), upper: 2.5})", "whole bounds"),
        ("Censored({dist: Categorical({vs: ['a']}), upper: 2})", "a distribution over numbers"),
        ("ZeroInflated({p: 2, dist: Poisson({mu: 1})})", "a probability"),
        (f"Truncated({{dist: Censored({{dist: {NORMAL}, lower: 0}}), upper: 3}})", "truncate"),
        ("cdf(Categorical({vs: ['a']}), 1)", "over numbers"),
        (f"cdf({NORMAL}, 'a')", "a number"),
        (f"cdf(1, {NORMAL})", "expects a distribution"),
        (
            "Infer({method: 'MCMC', kernel: 'NUTS'}, () => { var s = gaussian(-9, 1);"
            " observe(Censored({dist: Gaussian({mu: 0, sigma: s}), upper: 1}), 1); return s })",
            "sigma to be a number above 0",
        ),
    ],
)
def test_mistakes(code, message):
    assert message in str(failure(code))
