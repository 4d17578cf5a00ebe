from math import sqrt

import numpy as np
import pytest
from helpers import Recorder, evaluate, failure
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from ppl.analysis.regression.design import Design
from ppl.analysis.regression.formula import parse_formula
from ppl.analysis.regression.table import Table
from ppl.errors import Error
from ppl.interpreter import Interpreter
from ppl.maths.convergence import mcse_mean
from ppl.source import Source

RNG = np.random.default_rng(3)
ROWS = [
    {
        "y": RNG.normal(i / 8, 1.0),
        "x": RNG.uniform(1, 2),
        "z": RNG.normal(),
        "k": float(RNG.integers(6)),
        "n": 6.0,
        "won": bool(RNG.integers(2)),
        "f": "abc"[i % 3],
        "h": "uv"[i % 2],
        "g": float(i // 6),
    }
    for i in range(24)
]
# One step of one chain is enough to get a model's source.
BRIEFLY = "{kernel: 'MH', samples: 1, burn: 0, ...options}"


def column(name):
    return np.array([row[name] for row in ROWS])


def regress(formula, options="{}", rows=ROWS, run=evaluate):
    text = f"var options = {options}; regress(formula, rows, {BRIEFLY})"
    return run(text, engine="general", formula=formula, rows=rows)


def assert_mean(draws, expected):
    assert abs(draws.mean() - expected) < 4 * mcse_mean(draws.reshape(4, -1))


# As R's model.matrix names its columns.
@pytest.mark.parametrize(
    ("right", "names"),
    [
        ("1", "Intercept"),
        ("x + z + x", "Intercept x z"),
        ("f", "Intercept fb fc"),
        ("0 + f + h", "fa fb fc hv"),
        ("x + f - 1", "x fa fb fc"),
        ("-1 + x", "x"),
        ("0 + Intercept + h", "Intercept hv"),
        ("f * h", "Intercept fb fc hv fb:hv fc:hv"),
        ("x:h + z", "Intercept z x:hu x:hv"),
        ("0 + f:h", "fa:hu fb:hu fc:hu fa:hv fb:hv fc:hv"),
        ("h / x", "Intercept hv hu:x hv:x"),
        ("(x + z + k)^2 - x:k", "Intercept x z k x:z z:k"),
        ("won + as.factor(g)", "Intercept wonTRUE as.factorg1 as.factorg2 as.factorg3"),
        ("log(x) + I(x^2) + offset(z)", "Intercept logx IxE2"),
    ],
)
def test_terms_expand_as_in_r(right, names):
    predictors = parse_formula(f"y ~ {right}").predictors["mu"]
    design = Design("mu", predictors, Table(ROWS), center=True, thresholds=0)
    assert [coefficient.name for coefficient in design.coefficients] == names.split()


@pytest.mark.parametrize(
    ("groups", "present", "absent"),
    [
        ("(1 | g)", ["sd_g__Intercept", "r_g[3,Intercept]"], "sd_g__x"),
        ("(x | g)", ["sd_g__x", "cor_g__Intercept__x", "r_g[0,x]"], "b_x"),
        ("(1 + x || g)", ["sd_g__Intercept", "sd_g__x"], "cor_g__Intercept__x"),
        ("(0 + x | g)", ["sd_g__x"], "sd_g__Intercept"),
        ("(1 | f/h)", ["sd_f__Intercept", "r_f:h[a_u,Intercept]"], "sd_h__Intercept"),
    ],
)
def test_varying_effects_have_brms_names(groups, present, absent):
    names = regress(f"y ~ {groups}").draws.columns.keys()
    assert names >= set(present)
    assert absent not in names


@pytest.mark.parametrize(
    ("left", "family", "likelihood"),
    [
        ("y", "gaussian", lambda eta, p: stats.norm.logpdf(column("y"), eta, p["sigma"])),
        ("y | se(sqrt(x))", "gaussian",
         lambda eta, p: stats.norm.logpdf(column("y"), eta, np.sqrt(column("x")))),
        ("y | se(x, sigma = TRUE)", "gaussian",
         lambda eta, p: stats.norm.logpdf(column("y"), eta, np.hypot(column("x"), p["sigma"]))),
        ("y", "student", lambda eta, p: stats.t.logpdf(column("y"), p["nu"], eta, p["sigma"])),
        ("won", "bernoulli",
         lambda eta, p: stats.bernoulli.logpmf(column("won"), special.expit(eta))),
        ("k | trials(n)", "binomial",
         lambda eta, p: stats.binom.logpmf(column("k"), 6, special.expit(eta))),
        ("k", "poisson", lambda eta, p: stats.poisson.logpmf(column("k"), np.exp(eta))),
        ("k", "negbinomial", lambda eta, p: stats.nbinom.logpmf(
            column("k"), p["shape"], p["shape"] / (p["shape"] + np.exp(eta)))),
    ],
)  # fmt: skip
def test_each_family_has_its_likelihood_and_predicts_from_it(left, family, likelihood):
    text = """
    var fit = regress(formula, rows, {family, kernel: 'MH', samples: 1000, burn: 1000});
    [fit, predict(fit), posteriorPredictive(fit)]
    """
    formula = f"{left} ~ z + h + offset(log(x))"
    interpreter = Interpreter(Recorder(), seed=1)
    for name, value in {"formula": formula, "family": family, "rows": ROWS}.items():
        interpreter.define(name, value)
    fit, predictions, check = interpreter.execute(Source(text))
    p = {name: draws[0] for name, draws in fit.draws.columns.items()}
    eta = p["b_Intercept"] + p["b_z"] * column("z") + p["b_hv"] * (column("h") == "v")
    expected = likelihood(eta + np.log(column("x")), p)
    with interpreter.active():
        assert fit.observations(1).log_likelihood[0] == pytest.approx(expected)
    # Both come from the same draws of the parameters, which only brings them closer.
    for prediction, replicas in zip(predictions[:4], check.replicas.T, strict=False):
        assert stats.ks_2samp(prediction.draws.values, replicas, method="asymp").pvalue > 1e-4


def test_default_priors_follow_brms():
    rows = [{"y": y, "g": 1.0} for y in (0.0, 100.0, 5000.0)]
    source = regress("y ~ (1 | g)", rows=rows).source
    assert "StudentT({df: 3, location: 100, scale: 148.3})" in source
    assert source.count("Truncated({dist: StudentT({df: 3, location: 0, scale: 148.3})") == 2
    source = regress("y ~ 1", "{family: 'negbinomial'}", rows).source
    assert "StudentT({df: 3, location: 4.6, scale: 5.8})" in source
    assert "InverseGamma({shape: 0.4, scale: 0.3})" in source


def test_the_most_specific_prior_wins():
    options = """{priors: {
      b: Gaussian({mu: 0, sigma: 1}), b_z: Uniform({a: -2, b: 2}), cor: 3,
      sd: Exponential({a: 1}), sd_g__x: Gaussian({mu: 1, sigma: 4})
    }}"""
    source = regress("y ~ x + z + (x | g)", options).source
    assert "b_x = sample(Gaussian({mu: 0, sigma: 1}))" in source
    assert "b_z = sample(Uniform({a: -2, b: 2}))" in source
    assert "sd_g__Intercept = sample(Exponential({a: 1}))" in source
    assert "sd_g__x = sample(Truncated({dist: Gaussian({mu: 1, sigma: 4}), lower: 0}))" in source
    assert "LKJ({n: 2, eta: 3})" in source


@pytest.mark.parametrize("center", [True, False])
def test_the_posterior_of_a_linear_model_is_its_closed_form(center):
    text = """
    var priors = {Intercept: Gaussian({mu: 5, sigma: 0.3})};
    var fit = regress('y | se(n / 3) ~ x', rows, {center, priors, samples: 500});
    [fit, predict(fit, [{x: 10}], {mean: true})[0]]
    """
    fit, prediction = evaluate(text, rows=ROWS, center=center)
    x = np.column_stack([np.ones(24), column("x")])
    at = np.array([1, column("x").mean() * center])
    precision = x.T @ x / 4 + np.outer(at, at) / 0.09
    mean = np.linalg.solve(precision, x.T @ column("y") / 4 + at * 5 / 0.09)
    assert_mean(fit.draws.columns["b_Intercept"], mean[0])
    assert_mean(fit.draws.columns["b_x"], mean[1])
    assert_mean(np.array(prediction.draws.values), mean @ [1, 10])


def test_a_new_group_is_drawn_once_from_the_fitted_population():
    text = """
    var fit = regress('y ~ (1 + x | g)', rows, {kernel: 'MH', samples: 2000, burn: 500});
    var cases = [{x: 1, g: 9}, {x: 1, g: 9}, {x: 1, g: 8}, {x: 1, g: 0}];
    [fit, predict(fit, cases, {mean: true}), predict(fit, cases, {mean: true, groups: false})]
    """
    fit, predictions, population = evaluate(text, rows=ROWS)
    p = fit.draws.columns
    first, again, other, seen = (np.array(d.draws.values) - p["b_Intercept"] for d in predictions)
    a, b = p["sd_g__Intercept"], p["sd_g__x"]
    sd = np.sqrt(a**2 + b**2 + 2 * a * b * p["cor_g__Intercept__x"])
    assert stats.kstest(first / sd, "norm").pvalue > 1e-3
    assert np.array_equal(first, again)
    assert abs(np.corrcoef(first / sd, other / sd)[0, 1]) < 4 / sqrt(2000)
    assert seen == pytest.approx(p["r_g[0,Intercept]"] + p["r_g[0,x]"])
    assert population[3].draws.values == pytest.approx(p["b_Intercept"])


def test_the_source_is_the_model_and_names_stay_text():
    odd = "'); display(1); (\"\\\n${x}\u2028é"
    rows = [{"y": r["y"], odd: r["f"] + odd, "a b": r["x"], "a.b": r["z"]} for r in ROWS]
    fit = regress(f"y ~ `a b` + a.b + `{odd}` + (1 | `{odd}`)", rows=rows)
    console = Recorder()
    text = f"{fit.source} Infer({{method: 'MCMC', samples: 1, burn: 0}}, model)"
    again = evaluate(text, engine="general", console=console, rows=rows)
    assert again.draws.values == fit.draws.values
    assert f"r_{odd}[a{odd},Intercept]" in fit.draws.columns
    assert console.lines == []


@pytest.mark.parametrize(
    ("formula", "options", "complaint"),
    [
        ("y ~ X", "{}", "did you mean x?"),
        ("y ~ x +", "{}", "ends too soon"),
        ("y ~ x $ z", "{}", "from '$ z' on"),
        ("y ~ x^2", "{}", "I(x^2)"),
        ("y ~ gp(x)", "{}", "cannot use the function gp"),
        ("y ~ 0", "{}", "no coefficient"),
        ("y ~ log(z)", "{}", "log(z) must be finite"),
        ("f ~ x", "{}", "f must hold numbers"),
        ("y ~ x + I(2 * x)", "{}", "cannot tell b_I2MUx apart"),
        ("y ~ n", "{}", "cannot tell b_n apart"),
        ("y ~ (1 | g) + (x | g)", "{}", "two parameters"),
        ("y ~ factor(x) * factor(z)", "{}", "limit of 500"),
        ("y ~ x", "{family: 'poisson'}", "must be a count"),
        ("k ~ x", "{family: 'bernoulli'}", "must be 0 or 1"),
        ("k ~ x", "{family: 'binomial'}", "trials(n)"),
        ("k | trials(n) ~ x", "{}", "needs the family binomial"),
        ("y | se(z) ~ x", "{}", "z must be above zero"),
        ("y ~ x", "{family: 'poison'}", "did you mean poisson?"),
        ("y ~ x", "{prior: {}}", "did you mean priors?"),
        ("y ~ x", "{priors: {sigam: Exponential({a: 1})}}", "did you mean sigma?"),
        ("y ~ x", "{priors: {b_Intercept: Exponential({a: 1})}}", "center: false"),
        ("y ~ x", "{priors: {b: Poisson({mu: 1})}}", "a continuous distribution"),
    ],
)
def test_mistakes(formula, options, complaint):
    assert complaint in str(regress(formula, options, run=failure))


def test_missing_values_and_new_levels_are_refused():
    rows = [*ROWS, {"y": 1.0}]
    assert "x is missing in rows[24]" in regress("y ~ x", rows=rows, run=failure).message
    text = f"var options = {{}}; predict(regress('y ~ f + (1 | g)', rows, {BRIEFLY}), [row])"
    assert "has not seen" in failure(text, rows=ROWS, row={"f": "d", "g": 0.0}).message
    assert "the fit had the number" in failure(text, rows=ROWS, row={"f": "a", "g": True}).message


def test_text_can_name_a_numbered_group_or_a_new_one():
    text = f"""var options = {{}}, fit = regress('y ~ (1 | g)', rows, {BRIEFLY});
    predict(fit, [1, '1', 'new', 'new'].map(g => ({{g}})), {{mean: true}}).map(expectation)"""
    by_number, by_text, new, same_new = evaluate(text, rows=ROWS)
    assert by_number == by_text != new == same_new


def _combined(parts):
    joined = st.tuples(
        parts, st.sampled_from(["+", "+", "-", "*", ":", "/", "^", "|", "||"]), parts
    )
    names = st.sampled_from(["", "", "I", "log", "factor", "offset", "se", "-"])
    return joined.map(" ".join) | st.tuples(names, parts).map(lambda p: "{}({})".format(*p))


PARTS = st.recursive(st.sampled_from([*"xzfhgk012", "won", "1e999"]), _combined, max_leaves=6)
LEFTS = st.just("y") | st.just("y") | PARTS


@settings(max_examples=250, deadline=None, derandomize=True, database=None)
@given(st.tuples(LEFTS, PARTS).map(" ~ ".join) | st.text("yx1 ~+|(),=`é.", max_size=12))
def test_any_formula_gives_a_model_or_an_error(formula):
    try:
        assert regress(formula).draws.columns
    except Error as error:
        assert "unexpectedly" not in error.message
