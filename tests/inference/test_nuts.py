"""NUTS and HMC, against exact answers."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import Recorder, evaluate
from known_posteriors import AWKWARD, MIXED, POISSON_NUMBER_OF_TERMS, SMOOTH, expected
from monte_carlo import assert_means, infer
from scipy.special import digamma

HARD = {
    "correlated": (
        """var a = gaussian(0, 10), b = gaussian(0, 10);
        observe(Gaussian({mu: a + b, sigma: 0.01}), 0);
        return {along: (a - b) ** 2, across: (a + b) ** 2}""",
        {"along": 200.0, "across": 1e-4},
    ),
    "badly scaled": (
        """var a = gaussian(0, 1e-5), b = gaussian(1e6, 1e5);
        observe(Gaussian({mu: a, sigma: 1e-5}), 0); observe(Gaussian({mu: b, sigma: 1e5}), 0);
        return {a: a * a, b}""",
        {"a": 0.5e-10, "b": 5e5},
    ),
    # Under LKJ(2) in three dimensions, each correlation has density (1 - r^2)^1.5.
    "correlation matrix": (
        "var r = T.get(lkj(3, 2), 5); factor(2 * r); return {r}",
        {"r": expected(lambda r: r, lambda r: (1 - r * r) ** 1.5 * np.exp(2 * r), -1, 1)},
    ),
    "a wall": (
        "var x = gaussian(0, 1); condition(x > 0); return {x}",
        {"x": np.sqrt(2 / np.pi)},
    ),
    "flat prior": AWKWARD["a flat prior above a proper one"],
}
MODELS = SMOOTH | MIXED | HARD
NUTS = "method: 'MCMC', kernel: 'NUTS', chains: 1, "


@pytest.mark.parametrize("name", MODELS)
def test_known_posterior(name):
    body, truth = MODELS[name]
    assert_means(infer(NUTS + "samples: 40000", body, "auto"), truth, sharpness=0.03)


@pytest.mark.parametrize("name", ["beta and binomial", "mixture"])
def test_on_the_interpreter(name):
    body, truth = MODELS[name]
    assert_means(infer(NUTS + "samples: 800, burn: 100", body, "general"), truth, sharpness=0.15)


def test_a_model_that_cannot_be_traced():
    body, truth = POISSON_NUMBER_OF_TERMS
    marginal = evaluate(f"Infer({{{NUTS} samples: 1200, burn: 100}}, () => {{ {body} }})")
    assert_means(marginal, truth, sharpness=0.2)


@pytest.mark.parametrize(
    "kernel",
    [
        "'HMC'",
        "{HMC: {steps: 4}}",
        # Steps this coarse leave large errors in the energy, which only the weights put right.
        "{HMC: {steps: 3, stepSize: 1.4}}",
        "{NUTS: {targetAccept: 0.5}}",
        "{NUTS: {targetAccept: 0.6, maxDepth: 2}}",
    ],
)
@pytest.mark.parametrize("name", ["normal mean", "funnel"])
def test_other_settings(name, kernel):
    body, truth = MODELS[name]
    if name == "funnel":
        kernel = kernel.replace("1.4", "0.05").replace("steps: 3", "steps: 20")
        truth = {"tau": truth["tau"]}
    options = f"method: 'MCMC', kernel: {kernel}, chains: 1, samples: 60000"
    assert_means(infer(options, body, "auto"), truth)


@pytest.mark.parametrize("shape", [0.1, 1, 20])
def test_a_skewed_target_with_untuned_steps(shape):
    """Unlike a Gaussian, it shows a trajectory that is not reversible."""
    body = f"var x = gamma({shape}, 1); factor(-x); return {{x, log: Math.log(x)}}"
    marginal = infer(NUTS + "samples: 400000, burn: 0", body, "auto")
    assert_means(marginal, {"x": shape / 2, "log": digamma(shape) - np.log(2)})


def test_each_half_of_a_deep_tree_is_weighed_against_all_before_it():
    """The narrow choice makes energies swing, and the wide one keeps the trajectory going."""
    body = """var narrow = gaussian(0, 0.13), wide = gaussian(0, 1); factor(1e-9 * (narrow + wide));
        return {narrow: narrow ** 2, wide: wide ** 2}"""
    marginal = infer(NUTS + "samples: 400000, burn: 0", body, "auto")
    assert_means(marginal, {"narrow": 0.13**2, "wide": 1.0})


def test_a_trajectory_starts_from_the_density_that_a_discrete_move_left():
    body = """var k = randomInteger(2), x = gaussian(0, 1); factor(k ? 2 * x - 2 : 0);
        return {k, x, square: x * x}"""
    options = "method: 'MCMC', kernel: {HMC: {steps: 2, stepSize: 0.7}}, samples: 100000"
    assert_means(infer(options, body, "auto"), {"k": 0.5, "x": 1.0, "square": 3.0})


TESTS = Path(__file__).parents[1]
ANSWERS = json.loads((TESTS / "answers.json").read_text())
REFERENCE_MODELS = {
    "004_negbin": (
        "overdispersed_counts",
        """var intercept = gaussian(2, 1), b_group = gaussian(0, 1), phi = exponential(0.5);
        mapData({data: rows}, row => observe(
            NegativeBinomial({mu: Math.exp(intercept + b_group * row.group), phi}), row.y));
        return {intercept, b_group, phi}""",
    ),
    "002_poisson": (
        "gaming",
        """var intercept = gaussian(0, 10), b_sex = gaussian(0, 10), b_level = gaussian(0, 10);
        mapData({data: rows}, row => observe(
            Poisson({mu: Math.exp(intercept + b_sex * row.sex + b_level * row.level)}), row.y));
        return {intercept, b_sex, b_level}""",
    ),
    "001_hierarchical": (
        "rat_tumours",
        """var m = uniform(0, 1), kappa = sample(Truncated({dist: ImproperUniform(), lower: 0}));
        factor(-1.5 * Math.log(kappa));
        mapData({data: rows}, row => observe(
            Binomial({n: row.N, p: beta(m * kappa, (1 - m) * kappa)}), row.y));
        return {m, log_kappa: Math.log(kappa)}""",
    ),
    "000_school_districts": (
        "school_calendar",
        """var wide = StudentT({df: 3, location: 0, scale: 2.5});
        var positive = Truncated({dist: wide, lower: 0});
        var mu0 = sample(wide), tau_school = sample(positive), tau_district = sample(positive);
        var centre = mem(district => gaussian(mu0, tau_district));
        mapData({data: rows}, function(row) {
          var theta = gaussian(centre(row.district), tau_school);
          observe(Gaussian({mu: theta, sigma: Math.sqrt(row.vi)}), row.yi);
        });
        return {mu0, tau_school, tau_district}""",
    ),
    "000_sleep_intercept": (
        "sleepstudy",
        """var alpha0 = gaussian(250, 100), beta0 = gaussian(0, 20);
        var tau = halfGaussian(100), sigma = halfGaussian(100), alpha = mem(j => gaussian(0, tau));
        mapData({data: rows}, row => observe(
            Gaussian({mu: alpha0 + alpha(row.Subject) + beta0 * row.Days, sigma}), row.Reaction));
        return {alpha0, beta0, tau, sigma}""",
    ),
    "000_sleep_slope": (
        "sleepstudy",
        """var alpha0 = gaussian(250, 100), beta0 = gaussian(0, 20), sigma = halfGaussian(100);
        var tau_alpha = halfGaussian(100), tau_beta = halfGaussian(20), rho = T.get(lkj(2, 2), 1);
        var shared = rho * tau_alpha * tau_beta;
        var cov = Matrix([[tau_alpha ** 2, shared], [shared, tau_beta ** 2]]);
        var offsets = mem(j => T.toScalars(multivariateGaussian(zeros([2, 1]), cov)));
        mapData({data: rows}, function(row) {
          var [alpha, beta] = offsets(row.Subject);
          observe(Gaussian({mu: alpha0 + alpha + (beta0 + beta) * row.Days, sigma}), row.Reaction);
        });
        return {alpha0, beta0, tau_alpha, tau_beta, sigma, rho}""",
    ),
}


@pytest.mark.parametrize("name", REFERENCE_MODELS)
def test_reference_model(name):
    (data, body), console = REFERENCE_MODELS[name], Recorder()
    rows = evaluate("readCSV(path)", path=str(TESTS.parent / "examples" / "data" / f"{data}.csv"))
    marginal = infer(NUTS + "samples: 6000", body, "auto", console=console, rows=rows)
    columns = marginal.draws.columns
    for key in list(columns):
        answer = ANSWERS[name][key]
        columns["spread"] = (columns[key] - answer["mean"]) ** 2
        assert_means(marginal, {key: answer["mean"], "spread": answer["sd"] ** 2}, sharpness=0.07)
    assert console.warnings == []


@pytest.mark.parametrize("width", [1, 100])
def test_a_given_step_size_is_in_the_units_of_the_value(width):
    posterior = evaluate(f"""
      Infer({{method: 'MCMC', samples: 200, kernel: {{HMC: {{steps: 1, stepSize: .01}}}}}}, () => {{
        var x = sample(Uniform({{a: -{width}, b: {width}}}), {{init: 0}});
        observe(Gaussian({{mu: x, sigma: .1}}), 0);
        return x }})""")
    moves = np.diff(posterior.draws.columns["value"])
    assert moves.std() == pytest.approx(0.01, rel=0.25)
