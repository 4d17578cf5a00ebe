"""Terms, responses and priors of a regression, and what it refuses."""

import numpy as np
import pytest
from helpers import Recorder, evaluate, failure
from monte_carlo import assert_means
from scipy import special, stats
from scipy.optimize import linprog

from ppl.analysis.regression.identification import _escape
from ppl.interpreter import Interpreter
from ppl.source import Source

RNG = np.random.default_rng(4)
ROWS = [
    {
        "x": float(i),
        "z": RNG.normal(),
        "y": RNG.normal(i / 8),
        "k": float(RNG.integers(1, 6)),
        "f": "abc"[i % 3],
        "g": float(i // 6),
        "said": ("no", "yes")[RNG.integers(2)],
        "c": ("left", "none", "right", "interval")[i % 4],
        "top": 9.0 if i % 4 == 3 else None,
    }
    for i in range(24)
]


def column(name):
    return np.array([row[name] for row in ROWS])


def regress(formula, options="{}", then="fit", rows=ROWS, run=evaluate, **settings):
    """One step of one chain is enough to have a model."""
    text = f"var fit = regress(formula, rows, {{kernel: 'MH', samples: 1, burn: 0, ...{options}}});"
    return run(text + then, engine="general", formula=formula, rows=rows, **settings)


def log_likelihoods(formula, options):
    """A fit, and its draw's log likelihoods: from the model's source, and from what loo reads."""
    interpreter = Interpreter(Recorder(), seed=1, native=False)
    interpreter.define("formula", formula)
    interpreter.define("rows", ROWS)
    fit = regress(formula, options, run=lambda text, **_: interpreter.execute(Source(text)))
    with interpreter.active():
        return fit, *(each.observations(1).log_likelihood[0] for each in (fit.draws, fit))


def test_polynomials_are_those_of_r():
    found = evaluate("polyBasis([1, 2, 4, 8, 9], 3)")
    assert found[0] == pytest.approx([-0.5331529, 0.52430968, -0.3473544])
    rows = [{"x": x, "y": x} for x in (1.0, 2.0, 4.0, 8.0, 9.0)]
    then = "[fit, predict(fit, [{x: 12}], {mean: true})[0]]"
    fit, predicted = regress("y ~ poly(x, 3)", then=then, rows=rows)
    names = ["b_Intercept", "b_polyx31", "b_polyx32", "b_polyx33"]
    weights = [fit.draws.at(0)[name] for name in names]
    assert predicted.draws.at(0) == pytest.approx(
        np.dot(weights, [1, 1.010184, 3.030052, 11.201527]), rel=1e-5
    )


@pytest.mark.parametrize(
    ("xs", "first", "slope"),
    [
        ("mapN(i => i * i, 30)", [0.2282794, 0.2218606, 0.1920097, -0.1979298], -0.1853036),
        ("mapN(i => i % 10, 30)", [0.09666232, 0.02154634, -0.05880591, -0.04212086], -0.1262146),
    ],
)
def test_splines_are_those_of_mgcv(xs, first, slope):
    """The covariance that the wiggles give to the first value and three others, and the line."""
    basis = np.array(evaluate(f"smoothBasis({xs})"))
    assert basis[[0, 3, 7, -1], :-1] @ basis[0, :-1] == pytest.approx(first, rel=1e-5)
    assert basis[0, -1] == pytest.approx(slope, rel=1e-5)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ scale(x) * f + I(scale(z)^2)",
        "scale(y) ~ poly(x, 2, raw = TRUE):f + I(z - mean(z)) + I(x > 5)",
        "y ~ s(x, k = 5) + s(z, k = 4, by = f) + (scale(x) | g), sigma ~ poly(z, 2) + (1 | g)",
        "y | se(k, sigma = TRUE) ~ relevel(f, ref = 'c') + I(f == 'a' ):z, sigma ~ z",
    ],
)
def test_a_term_is_the_same_in_the_model_and_in_predictions_for_any_rows(formula):
    then = "[rows, rows.slice(5, 7)].map(r => predict(fit, r, {mean: true}).map(expectation))"
    priors = "{priors: {b: 'normal(0, 0.1)'}}"
    whole, part = regress(formula, priors, then)
    assert part == pytest.approx(whole[5:7])
    _, by_source, by_arrays = log_likelihoods(formula, priors)
    assert by_arrays == pytest.approx(by_source)


def test_a_smooth_recovers_a_curve():
    xs = RNG.uniform(0, 6, 150)
    rows = [{"x": x, "y": RNG.normal(np.sin(x), 0.3)} for x in xs.tolist()]
    text = """var fit = regress('y ~ s(x)', rows, {chains: 1, burn: 200, samples: 300});
    [fit, predict(fit, [1, 2, 3, 4, 5].map(x => ({x})), {mean: true})]"""
    fit, curve = evaluate(text, rows=rows)
    assert list(fit.draws.columns)[:5] == [
        "b_Intercept",
        "sigma",
        "bs_sx_1",
        "sds_sx_1",
        "s_sx_1[1]",
    ]
    for x, point in enumerate(curve, 1):
        draws = np.array(point.draws.values)
        assert abs(draws.mean() - np.sin(x)) < 4 * draws.std() < 0.4


@pytest.mark.parametrize(
    ("formula", "options", "names"),
    [
        ("y ~ relevel(f, ref = 'b')", "{}", "b_Intercept b_fa b_fc sigma"),
        ("y ~ relevel(g, 2)", "{}", "b_Intercept b_g0 b_g1 b_g3 sigma"),
        ("y ~ f", "{levels: {f: ['c', 'unused', 'b', 'a']}}", "b_Intercept b_fb b_fa sigma"),
        ("y ~ scale(x) + poly(z, 2)", "{}", "b_Intercept b_scalex b_polyz21 b_polyz22 sigma"),
        ("y ~ I(x**2)", "{}", "b_Intercept b_IxE2 sigma"),
        ("bf(y ~ 1, sigma ~ 0 + said)", "{}", "b_Intercept b_sigma_saidno b_sigma_saidyes"),
        ("relevel(f, 'b') ~ 1", "{family: 'categorical'}", "b_mua_Intercept b_muc_Intercept"),
        ("f ~ 1, muc ~ z", "{family: 'categorical'}", "b_mub_Intercept b_muc_Intercept b_muc_z"),
        ("f ~ z", "{family: 'cumulative', levels: {f: ['b', 'a', 'c']}}",
         "b_Intercept[1] b_Intercept[2] b_z"),
        ("y ~ 1, sigma ~ (1 | said)", "{}",
         "b_Intercept b_sigma_Intercept sd_said__sigma_Intercept "
         "r_said__sigma[no,Intercept] r_said__sigma[yes,Intercept]"),
    ],
)  # fmt: skip
def test_names_follow_brms(formula, options, names):
    assert set(regress(formula, options).draws.columns) == set(names.split())


@pytest.mark.parametrize(
    ("options", "event"), [("", "yes"), ("levels: {said: ['yes', 'no']}", "no")]
)
def test_the_second_of_two_levels_is_the_event(options, event):
    fit, *found = log_likelihoods("said ~ 1", f"{{family: 'bernoulli', {options}}}")
    chance = special.expit(fit.draws.at(0)["b_Intercept"])
    expected = stats.bernoulli(chance).logpmf(column("said") == event)
    assert found == [pytest.approx(expected)] * 2
    assert str(fit).startswith(f"said is 1 where it is '{event}'")


@pytest.mark.parametrize(
    ("family", "left", "dist"),
    [
        ("exponential", "k | cens(c, top) + weights(x)", stats.expon(scale=np.e)),
        ("poisson", "k | cens(c, top) + weights(x)", stats.poisson(np.e)),
        (
            "poisson",
            "k | cens(c, top) + trunc(lb = 1) + weights(x, scale = TRUE)",
            stats.poisson(np.e),
        ),
    ],
)
def test_each_kind_of_censoring_with_weights_and_truncation(family, left, dist):
    options = f"{{family: '{family}', priors: {{Intercept: 'constant(1)'}}}}"
    evidence = regress(f"{left} ~ 1", options, "Enumerate(fit.model).normalizationConstant")
    k, cut = column("k"), dist.cdf(0) if "trunc" in left else 0
    exact = dist.pmf(k) if family == "poisson" else dist.pdf(k)
    by_kind = [dist.cdf(k) - cut, exact, dist.sf(k), dist.cdf(9) - dist.cdf(k)]
    weights = column("x") / (column("x").mean() if "scale" in left else 1)
    expected = weights * np.log(np.choose(np.arange(24) % 4, by_kind) / (1 - cut))
    assert evidence == pytest.approx(expected.sum())
    assert log_likelihoods(f"{left} ~ 1", options)[2] == pytest.approx(expected)


def test_the_mean_of_a_truncated_count():
    options = "{family: 'poisson', priors: {Intercept: 'constant(1)'}}"
    mean = regress(
        "k | trunc(1, 7) ~ 1", options, "expectation(predict(fit, [{}], {mean: true})[0])"
    )
    assert mean == pytest.approx(stats.poisson(np.e).expect(lb=1, ub=7, conditional=True))


def test_thresholds_have_the_prior_of_ordered_independent_draws():
    text = """var priors = {Intercept: 'normal(0, 1)'};
    regress('y | weights(1e-9) ~ 1', [{y: 4}], {family: 'cumulative', priors,
      chains: 1, samples: 2000})"""
    expected = 1.5 / np.sqrt(np.pi)
    assert_means(
        evaluate(text),
        {"b_Intercept[1]": -expected, "b_Intercept[2]": 0, "b_Intercept[3]": expected},
    )


@pytest.mark.parametrize(
    ("formula", "options", "line"),
    [
        ("k ~ 1", "family: 'gamma'", "shape = sample(Gamma({shape: 0.01, scale: 100}))"),
        ("k ~ 1", "family: 'hurdle_poisson'", "hu = sample(Beta({a: 1, b: 1}))"),
        ("k ~ 1, zi ~ 1", "family: 'zero_inflated_poisson'",
         "sample(Logistic({location: 0, scale: 1}))"),
        ("y ~ 1, nu ~ 1", "family: 'student'",
         "b_nu_Intercept = sample(Gaussian({mu: 2.7, sigma: 0.8}))"),
        ("I(k * 0 + 20) ~ 1", "family: 'lognormal'", "StudentT({df: 3, location: 3, scale: 2.5})"),
        ("said ~ offset(x)", "family: 'bernoulli'", "StudentT({df: 3, location: 0, scale: 2.5})"),
        ("y ~ 1", "family: 'student', priors: {nu: 'exponential(0.1)'}",
         "Exponential({a: 0.1}), lower: 1}"),
        ("y ~ x", "priors: {b: 'gamma(2, 1/4)'}", "b_x = sample(Gamma({shape: 2, scale: 4}))"),
        ("y ~ x", "priors: {b: 'student_t(3, -1, 2)'}",
         "StudentT({df: 3, location: -1, scale: 2})"),
        ("y ~ (x | g)", "priors: {cor: 'lkj(2)'}", "LKJ({n: 2, eta: 2})"),
        ("y ~ s(x)", "priors: {sds: 'exponential(2)'}", "sds_sx_1 = sample(Exponential({a: 2}))"),
        ("y ~ x, sigma ~ x", "priors: {b: 'std_normal()'}",
         "b_sigma_x = sample(ImproperUniform({}))"),
        ("y ~ x, sigma ~ x", "priors: 'prior(normal(0, 3), dpar = sigma) + prior(cauchy(0, 1))'",
         "b_sigma_x = sample(Gaussian({mu: 0, sigma: 3}))"),
        ("y ~ x + z",
         "priors: ['set_prior(\"normal(0, 3)\", class = \"b\", coef = \"z\", lb = 0)']",
         "b_z = sample(Truncated({dist: Gaussian({mu: 0, sigma: 3}), lower: 0}))"),
        ("y ~ (x | g)", "priors: 'c(prior(normal(0, 3), sd, coef = x, group = g))'",
         "sd_g__x = sample(HalfGaussian({sigma: 3}))"),
    ],
)  # fmt: skip
def test_priors_follow_brms(formula, options, line):
    assert line in regress(formula, f"{{{options}}}").source


@pytest.mark.parametrize(
    ("formula", "family", "names"),
    [
        ("I(x > 10) ~ x", "bernoulli", "b_x"),
        ("I((z > 0) * (f != 'c')) ~ f", "bernoulli(probit)", "b_fc"),
        ("I(k * (f != 'b')) ~ f + z", "poisson", "b_fb"),
        ("I(k * (f != 'b')) ~ 1, hu ~ f", "hurdle_poisson", "b_hu_fb"),
        ("k | cens(f == 'c') ~ f", "weibull", "b_fc"),
        ("f ~ I(f == 'b')", "categorical", "b_mub_IfEQEQbTRUE"),
    ],
)
def test_separation_is_named_unless_priors_settle_it(formula, family, names):
    message = regress(formula, f"{{family: '{family}'}}", run=failure).message
    assert "separation" in message
    assert names in message
    priors = "{b_hu: 'normal(0, 1)'}" if "hu ~" in formula else "{b: 'normal(0, 1)'}"
    assert regress(formula, f"{{family: '{family}', priors: {priors}}}").draws.count == 1


def test_separation_agrees_with_linear_programming():
    rng, found = np.random.default_rng(0), []
    for _ in range(150):
        n = rng.integers(6, 40)
        x = np.c_[
            np.ones(n), rng.normal(size=n) * 1e4, rng.integers(3, size=n), rng.random(n) < 0.3
        ]
        x[0, 2:] = 1
        y = rng.random(n) < special.expit(x @ rng.normal(0, [1, 2e-4, 1, 2]))
        signed = np.where(y[:, None], x, -x) / abs(x).max(axis=0)
        best = linprog(-signed.sum(axis=0), -signed, np.zeros(n), bounds=(-1, 1))
        found.append(best.fun < -1e-7)
        assert (_escape(x, ~y, y) is not None) == found[-1]
    assert 30 < sum(found) < 120


def test_missing_values_are_counted():
    rows = [*ROWS, {"y": 1.0, "z": 1.0}, {"z": 1.0}, {"x": 1.0, "y": 1.0}]
    error = regress("y ~ x", rows=rows, run=failure)
    assert "2 of the 27 rows have missing values (1 in y, 2 in x)" in error.message
    assert "rows.filter(row => row.y != null && row.x != null)" in error.hint


@pytest.mark.parametrize(("term", "warns"), [("day", True), ("factor(day)", False), ("f", False)])
def test_numbers_or_dates_that_are_text_are_pointed_out(term, warns):
    console, rows = (
        Recorder(),
        [row | {"day": f"2020-01-{i // 1.5:.0f}"} for i, row in enumerate(ROWS)],
    )
    regress(f"y ~ {term}", rows=rows, console=console)
    assert any("is text" in warning for warning in console.warnings) == warns


def test_a_new_group_that_is_nearly_a_known_one_is_pointed_out():
    console = Recorder()
    regress(
        "y ~ (1 | said)", then="predict(fit, [{said: 'maybe'}, {said: 'Yes '}])", console=console
    )
    assert "'Yes ' is predicted as a new said, though it differs from 'yes'" in console.warnings[-1]


@pytest.mark.parametrize(
    ("formula", "options", "complaint"),
    [
        ("y ~ x, sigam ~ x", "{}", "did you mean sigma?"),
        ("y ~ x, sigma ~ x, sigma ~ z", "{}", "two formulas for sigma"),
        ("y ~ x, sigma ~ x", "{priors: {sigma: 'normal(0, 1)'}}", "Intercept_sigma"),
        ("y ~ (1 | p | g)", "{}", "across formulas"),
        ("Surv(k, x) ~ z", "{}", "cens(1 - event)"),
        ("y ~ x", "{iter: 2000}", "samples is the number"),
        ("y ~ s(x):f", "{}", "s(x, by = f)"),
        ("y ~ s(x, z)", "{}", "too many arguments"),
        ("y ~ s(g)", "{}", "from 3 to 4"),
        ("y ~ s(x, bs = 'cc')", "{}", "thin plate"),
        ("y ~ x + s(x)", "{}", "cannot tell bs_sx_1 apart"),
        ("y ~ poly(g, 4)", "{}", "from 1 to 3"),
        ("y ~ scale(0 * x)", "{}", "to vary"),
        ("y ~ relevel(f, ref = 'd')", "{}", "no level 'd'"),
        ("y ~ f", "{levels: {f: ['a', 'b']}}", "not among its declared levels"),
        ("y ~ x", "{levels: {f: ['a', 'b', 'c']}}", "does not use"),
        ("y ~ x", "{family: 'gamma'}", "must be above 0 for the family gamma"),
        ("k ~ x", "{family: 'poisson', link: 'probit'}", "one of log, identity"),
        ("f ~ x", "{family: 'cumulative'}", "levels: {f: ['a', 'b', 'c']}"),
        ("k ~ 0 + x", "{family: 'cumulative'}", "needs its intercept"),
        ("f ~ x", "{family: 'bernoulli'}", "it has 3: 'a', 'b', 'c'"),
        ("said | cens(c) ~ x", "{family: 'bernoulli'}", "cens() needs numbers"),
        ("y | cens(f) ~ x", "{}", "'left', 'none', 'right'"),
        ("y | cens(c) ~ x", "{}", "needs its upper end"),
        ("y | trunc(lb = 1) ~ x", "{}", "within the bounds"),
        ("y | weights(z) ~ x", "{}", "0 or more"),
        ("y | mi() ~ x", "{}", "cannot follow the response's bar"),
        ("y ~ x", "{priors: {b: 'normla(0, 1)'}}", "did you mean normal?"),
        ("y ~ x", "{priors: {b: 'normal(0)'}}", "normal(mu, sigma)"),
        ("y ~ x", "{priors: {b: 'normal(0, -1)'}}", "out of range"),
        ("y ~ x", "{priors: {b: 'normal(0, x)'}}", "plain numbers"),
        ("y ~ x", "{priors: 'normal(0, 1)'}", "not given to any parameter"),
        ("y ~ x", "{priors: {sigma: 'uniform(-2, -1)'}}", "no such value"),
    ],
)
def test_mistakes(formula, options, complaint):
    assert complaint in str(regress(formula, options, run=failure))


def test_a_long_table_names_each_group_once():
    rows = [ROWS[i % 24] for i in range(1001)]
    long, short = (regress("y ~ (1 | f:g)", rows=each) for each in (rows, ROWS))
    assert "uniqBy" in long.source
    assert list(long.draws.columns) == list(short.draws.columns)
