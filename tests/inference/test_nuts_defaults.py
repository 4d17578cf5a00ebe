"""NUTS, left to itself: it starts, copes with constant zeros, and retunes when it diverges."""

from math import cbrt, sqrt

import numpy as np
import pytest
from helpers import ENGINES, Recorder, evaluate, failure
from known_posteriors import expected
from monte_carlo import assert_means
from scipy.stats import lognorm, multivariate_normal

from ppl.maths import functions

NUTS = "method: 'MCMC', kernel: 'NUTS'"


def quietly(body, options="", engine="auto"):
    console = Recorder()
    fit = evaluate(f"Infer({{{NUTS}, {options}}}, () => {{ {body} }})", 1, engine, console)
    assert console.warnings == []
    assert engine == "general" or console.notes == ["NUTS ran on the graph"]
    return fit


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "zero",
    [
        "Math.sqrt(k * 0)",
        "Math.sqrt(k * (0 * k))",
        "Math.pow(0 / k, 0.5 * k)",
        "Math.exp(-k / 0)",
        "1 / (1 + Math.pow(k / 0, k))",
        "Math.exp(k * -Infinity)",
    ],
)
def test_a_constant_zero_has_no_slope(zero, engine):
    body = f"var k = exponential(1); observe(Poisson({{mu: k + {zero}}}), 3); return {{k}}"
    fit = quietly(body, "chains: 1, samples: 600, burn: 100", engine)
    assert fit.draws.statistics["acceptance"] > 0.6
    assert_means(fit, {"k": 2.0}, sharpness=0.15)


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e4, 1e9])
@pytest.mark.parametrize("prior", ["sample(ImproperUniform())", "gaussian(0, 1e9)"])
def test_a_log_link_starts_in_any_units(unit, prior):
    xs, ys = np.array([-3.0, -1.0, 2.0, 5.0]), np.array([0, 1, 3, 12])
    body = f"""var b = {prior};
        map2((x, y) => observe(Poisson({{mu: Math.exp(b * x)}}), y),
             {(xs * unit).tolist()}, {ys.tolist()});
        return {{b: b * {unit}}}"""
    truth = expected(lambda b: b, lambda b: np.exp(np.sum(ys * b * xs - np.exp(b * xs))), -1, 2)
    assert_means(quietly(body), {"b": truth}, sharpness=0.05)


def test_overflow_under_vague_priors_is_no_mistake():
    body = """var b = gaussian(0, 100);
        observe(Exponential({a: Math.exp(-50 * b)}), 2); return {b}"""
    truth = (np.log(2) + np.euler_gamma) / 50
    assert_means(quietly(body), {"b": truth}, sharpness=0.05)


def test_a_parameter_that_is_often_out_of_range_is_a_mistake():
    model = "() => observe(Gaussian({mu: 0, sigma: gaussian(0, 1)}), 1)"
    assert "sigma" in failure(f"Infer({{{NUTS}}}, {model})").message


# A funnel that no choice of centring removes, since the scale enters through a factor.
FUNNEL = """var v = gaussian(0, 1.6), x = sample(ImproperUniform());
    factor(Gaussian({mu: 0, sigma: Math.exp(v / 2)}).score(x)); return {v, x}"""


def test_divergences_lead_to_smaller_steps():
    tuned = quietly(FUNNEL, "samples: 4000")
    given = "method: 'MCMC', kernel: {NUTS: {targetAccept: 0.5}}, samples: 4000"
    rough = evaluate(f"Infer({{{given}}}, () => {{ {FUNNEL} }})").draws.statistics
    assert rough["divergences"] > 16 >= tuned.draws.statistics["divergences"]
    assert tuned.draws.statistics["stepSize"] < rough["stepSize"]
    assert_means(tuned, {"v": 0.0}, sharpness=0.1)


@pytest.mark.parametrize("engine", ENGINES)
def test_scores_are_those_of_the_draws_kept_after_retuning(monkeypatch, engine):
    monkeypatch.setattr("ppl.inference.gradients.review.HARMLESS_SHARE", -1.0)
    monkeypatch.setattr("ppl.inference.mcmc.graph_chains.MOST_KEPT", 50)
    body = "var x = gaussian(0, 1); factor(x); return {x}"
    draws = quietly(body, "samples: 100, burn: 40, chains: 1, lag: 1", engine).draws
    assert draws.count == len(draws.divergent) == 100
    assert draws.statistics["acceptance"] > 0.96
    x = draws.columns["x"]
    np.testing.assert_allclose(draws.scores, x - x * x / 2 - np.log(sqrt(2 * np.pi)), atol=1e-12)


def test_diagnostics_of_a_standard_normal():
    body = "var x = repeat(30, () => gaussian(0, 1)); factor(sum(x)); return x[0]"
    figures = quietly(body, "samples: 2000").draws.statistics
    assert 0.3 < figures["stepSize"] < 1.2
    assert 2 <= figures["treeDepth"] <= 4
    assert figures["maxDepthHits"] == 0
    assert 0.8 < figures["bfmi"] < 1.3


def test_perfect_cubes_have_exact_roots():
    roots = [n / 8 for n in range(-20_000, 20_000)]
    assert [functions.cbrt(root**3) for root in roots] == roots
    assert functions.cbrt(2.0) == pytest.approx(cbrt(2.0), rel=1e-15)


def test_groups_with_little_data_and_groups_with_much_do_not_diverge():
    """Neither the centred form nor the non-centred one suits both.

    The groups' mean is known. An unknown one has a funnel of its own, which calls for retuning.
    """
    ys, sds = np.array([1.7, -1.3, 0.2, 0.0, 0.01, -0.02]), np.array([5, 5, 5, 0.02, 0.02, 0.02])
    body = f"""var tau = exponential(0.3);
        map2((y, sigma) => observe(Gaussian({{mu: gaussian(0, tau), sigma}}), y),
             {ys.tolist()}, {sds.tolist()});
        return {{logTau: Math.log(tau)}}"""

    def density(u):
        cov = np.diag(np.exp(2 * u) + sds**2)
        return np.exp(u - 0.3 * np.exp(u)) * multivariate_normal(cov=cov).pdf(ys)

    fit = quietly(body, "samples: 2000")
    assert fit.draws.statistics["acceptance"] < 0.97
    assert_means(fit, {"logTau": expected(lambda u: u, density, -15, 5)}, sharpness=0.05)


def test_a_ridge_is_found_among_many_easy_directions():
    """Each group has the same years, so the slope is that of least squares."""
    body = """var a = gaussian(0, 1e5), b = gaussian(0, 100), tau = exponential(1);
        mapN(function(g) {
          var u = gaussian(0, tau);
          mapN(t => observe(Gaussian({mu: a + u + b * (1990 + t), sigma: 2}),
                            3 * Math.sin(g) + t / 2), 8);
        }, 120);
        return {b}"""
    assert_means(quietly(body), {"b": 0.5}, sharpness=0.2)


@pytest.mark.parametrize("side", [11, 70])
def test_a_latent_process_has_the_posterior_of_the_exact_one(side):
    xs = np.linspace(0, 10, side)
    ys = np.sin(xs) + 0.2 * np.cos(37 * xs)
    body = f"""var rho = logNormal(0.5, 0.4), xs = {xs.tolist()};
        var kernel = (a, b) => Math.exp(-0.5 * ((a - b) / rho) ** 2) + (a === b ? 1e-8 : 0);
        var f = multivariateGaussian(xs.map(x => 0), xs.map(a => xs.map(b => kernel(a, b))));
        mapIndexed((i, y) => observe(Gaussian({{mu: T.get(f, i), sigma: 0.2}}), y), {ys.tolist()});
        return {{rho}}"""

    def density(rho):
        cov = np.exp(-0.5 * (np.subtract.outer(xs, xs) / rho) ** 2) + 0.04 * np.eye(side)
        return lognorm(0.4, scale=np.exp(0.5)).pdf(rho) * multivariate_normal(cov=cov).pdf(ys)

    grid = np.linspace(0.3, 5, 100)
    truth = np.average(grid, weights=[density(rho) for rho in grid])
    assert_means(quietly(body, "chains: 1, samples: 1000"), {"rho": truth}, sharpness=0.1)
