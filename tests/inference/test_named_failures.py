"""A method that the user chose is run as asked, and says so if it fails."""

import re

import numpy as np
import pytest
from helpers import Recorder, evaluate, failure
from scipy import stats

LINE = """var a = gaussian(0, 100), b = gaussian(0, 100);
    _.range(40).forEach(x => observe(Gaussian({mu: a + b * (x + %d), sigma: 0.1}), 1 + x / 2));
    return b;"""
WALK = """return reduce(function(y, x) { var next = x + gaussian(0, 1);
    observe(Gaussian({mu: next, sigma: 1}), y); return next; }, 0, mapN(Math.sin, 120));"""
GRAMS = """var grams = gaussian(0, 10000 * unit);
    [5200, 4900, 5100, 4800].forEach(y =>
      observe(Gaussian({mu: grams, sigma: 200 * unit}), y * unit));
    return grams / unit;"""


def run(options, body, **settings):
    console = Recorder()
    fit = evaluate(f"Infer({{{options}}}, function() {{ {body} }})", console=console, **settings)
    return fit, " ".join(console.warnings)


@pytest.mark.parametrize("steps", [0, 1])
def test_particles_with_few_ancestors(steps):
    options = f"method: 'SMC', particles: 1000, rejuvSteps: {steps}"
    assert "particles collapsed" in run(options, LINE % 100)[1]
    assert run(options, WALK)[1] == ""


@pytest.mark.parametrize("engine", ["general", "machine"])
@pytest.mark.parametrize(
    "options", ["'SMC', rejuvSteps: 1", "'SMC'", "'PMCMC', particles: 20, sweeps: 5"]
)
def test_particles_collapse_off_the_graph(options, engine):
    def said(body):
        return run(f"method: {options}", body, engine=engine)[1]

    walk = WALK.replace("120", "12")
    assert "particles collapsed" in said(LINE.replace("40", "5") % 100)
    assert said(walk) == ""


def test_a_few_particles_collapse_too():
    body = "var x = gaussian(0, 1000); observe(Gaussian({mu: x, sigma: 0.01}), 3); return x;"
    assert "particles collapsed" in run("method: 'SMC', particles: 20", body)[1]


@pytest.mark.parametrize("engine", ["general", "machine"])
def test_a_discrete_choice_collapses_by_degrees(engine):
    body = """var k = randomInteger(%d);
        repeat(150, () => observe(Gaussian({mu: k, sigma: 30}), 0)); return k;"""
    assert "particles collapsed" in run("method: 'SMC'", body % 500, engine=engine)[1]
    assert run("method: 'SMC'", body % 4, engine=engine)[1] == ""


def test_an_early_choice_collapses_though_no_stage_does():
    walk = WALK.replace("return reduce", "reduce").replace("mu: next", "mu: next + level")
    body = f"var level = gaussian(0, 1); {walk} return level;"
    assert "particles collapsed" in run("method: 'SMC'", body, engine="general")[1]


@pytest.mark.parametrize("engine", ["general", "machine"])
def test_nested_particles_get_one_warning(engine):
    inner = f"Infer({{method: 'SMC'}}, function() {{ {LINE.replace('40', '5') % 100} }})"
    said = run("method: 'forward', samples: 5", f"return expectation({inner});", engine=engine)[1]
    assert said.count("particles collapsed") == 1


def test_enough_rejuvenation_mends_a_collapse():
    fit, said = run("method: 'SMC', particles: 500, rejuvSteps: 100", LINE % -20)
    assert said == ""
    assert fit.mean() == pytest.approx(0.5, abs=0.001)


def test_advice_fits_the_model():
    body = "var m = sum(repeat(20, () => flip() ? 1 : -1)); factor(m * m); return m;"
    said = run("method: 'MCMC', chains: 8, samples: 500", body)[1]
    assert "tempering" in said
    assert "NUTS" not in said
    assert "NUTS" in run("method: 'MCMC', samples: 2000", LINE % 2000)[1]


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e9])
def test_optimize_is_indifferent_to_scale(unit):
    fit, said = run("method: 'optimize', samples: 4000", GRAMS, unit=unit)
    assert said == ""
    assert fit.mean() == pytest.approx(4999.5, abs=20)
    assert fit.variance() ** 0.5 == pytest.approx(100, rel=0.15)


@pytest.mark.parametrize("shift", [100, 2000])
def test_optimize_follows_a_ridge(shift):
    fit, said = run("method: 'optimize'", LINE % shift)
    design = np.c_[np.ones(40), np.arange(40) + shift] / 0.1
    mean = np.linalg.solve(design.T @ design + np.eye(2) / 1e4, design.T @ (10 + 5 * np.arange(40)))
    assert fit.mean() == pytest.approx(mean[1], abs=0.0005)
    # Independent guides have the conditional spread, where the posterior has the marginal one.
    precision = design.T @ design + np.eye(2) / 1e4
    times = (np.linalg.inv(precision)[1, 1] * precision[1, 1]) ** 0.5
    assert float(re.search(r"about (\d+) times too small", said)[1]) == pytest.approx(
        times, rel=0.5
    )
    assert "converged" not in said


@pytest.mark.parametrize(
    ("line", "groups"),
    [
        ("a = modelParam(), b = modelParam()", 1),
        ("a = uniform(-1e4, 1e4), b = uniform(-10, 10)", 1),
        ("a = gaussian(0, 1e5), b = gaussian(0, 100)", 120),
    ],
)
def test_optimize_finds_the_slope_on_years(line, groups):
    body = f"""var {line};
        mapN(function(g) {{
          var u = gaussian(0, 2);
          mapN(t => observe(Gaussian({{mu: a + u + b * (1990 + t), sigma: 1}}), g % 3 + t / 2), 8);
        }}, {groups});
        return b;"""
    assert run("method: 'optimize'", body)[0].mean() == pytest.approx(0.5, abs=0.01)


def test_optimize_says_when_it_was_cut_short():
    assert "converged" in run("method: 'optimize', steps: 3000", GRAMS, unit=0.01)[1]


def test_annealing_says_when_its_steps_are_coarse():
    text = "AIS(() => observe(Gaussian({mu: gaussian(0, 10), sigma: 1}), 9), {steps, samples: 5})"
    for steps, warnings in (5, 1), (500, 0):
        evaluate(text, console=(console := Recorder()), steps=float(steps))
        assert len(console.warnings) == warnings


@pytest.mark.parametrize(
    "step",
    ["display(x)", "String(x).length", "var w = () => flip(0.9) ? x + w() : 0; factor(-w())"],
)
def test_leaving_the_graph_names_the_line(step):
    text = f"Infer(function() {{ var x = uniform(0, 1); factor(x + 9);\n{step};\nreturn x; }})"
    evaluate(text, console=(console := Recorder()))
    assert any("cannot use the graph" in note and "line 2" in note for note in console.notes)


def test_laplace_measures_across_a_kink():
    fit, said = run("method: 'laplace'", "return laplace(3, 2);")
    assert "kink" in said
    assert fit.variance() ** 0.5 == pytest.approx(stats.laplace(3, 2).std(), rel=0.1)


def test_indexing_a_tensor_gets_a_hint():
    assert "T.get" in run("method: 'forward'", "return dirichlet(ones([3, 1]))[0];")[1]


@pytest.mark.parametrize("method", ["", "method: 'MCMC'", "method: 'rejection'"])
@pytest.mark.parametrize("engine", ["general", "machine"])
def test_a_misspelt_category_is_reported_at_once(method, engine):
    text = f"""Infer({{{method}}}, function() {{ var p = beta(1, 1);
        var answer = Categorical({{vs: ['yes', 'no'], ps: [p, 1]}});
        ['yes', 'Yes'].forEach(y => observe(answer, y)); }})"""
    error = failure(text, engine=engine)
    assert "'Yes' is impossible" in error.message
    assert error.hint == "did you mean yes?"


def test_laplace_finds_a_kink_between_two_choices():
    body = "var a = gaussian(0, 1), b = gaussian(0, 1); factor(-5 * Math.abs(a - b)); return a - b;"
    fit, said = run("method: 'laplace'", body)
    assert "kink" in said
    # By quadrature.
    assert fit.variance() ** 0.5 == pytest.approx(0.27, rel=0.3)
