"""The workflow examples against answers from closed forms and quadrature."""

import json
from functools import cache
from math import hypot, sqrt
from pathlib import Path

import numpy as np
import pytest
from helpers import Recorder
from scipy import stats

from ppl.frontend.settings import execute_file
from ppl.interpreter import Interpreter
from ppl.maths.convergence import mcse_mean
from ppl.runtime.files import read_source

TESTS = Path(__file__).parents[1]
ANSWERS = json.loads((TESTS / "answers.json").read_text())
# About 800 figures are compared, so one right in a hundred runs would be further out than this.
MOST_ERRORS = 4.5


@cache
def run(example):
    """An example's top-level variables, and its warnings."""
    console = Recorder()
    interpreter = Interpreter(console, seed=1)
    execute_file(interpreter, read_source(str(TESTS.parent / f"examples/workflow/{example}.ppl")))
    return interpreter.definitions() | {"warnings": console.warnings}


def check(marginal, name, answer):
    """The draws have the answer's mean and variance, and pin the mean down to 0.15 sd."""
    draws = marginal.draws.columns[name].reshape(marginal.draws.chains, -1)
    error = hypot(mcse_mean(draws), answer["mcse"])
    assert error < 0.15 * answer["sd"], name
    assert abs(draws.mean() - answer["mean"]) < MOST_ERRORS * error, name
    squares = (draws - answer["mean"]) ** 2
    assert abs(squares.mean() - answer["sd"] ** 2) < MOST_ERRORS * mcse_mean(squares), name


def check_all(marginal, model, names):
    for ours, theirs in names.items():
        check(marginal, ours, ANSWERS[model][theirs])


def indexed(model, name):
    """The indices of an answer such as alpha[308]."""
    return [key[len(name) + 1 : -1] for key in ANSWERS[model] if key.startswith(f"{name}[")]


def test_rat_tumours():
    found = run("rat-tumours")
    groups = {f"theta.{i}": f"theta[{i + 1}]" for i in range(71)}
    population = {"m": "m", "logKappa": "log_kappa", "newGroup": "theta_new"}
    check_all(found["pooled"], "001_pooled", {"theta": "theta"})
    check_all(found["unpooled"], "001_unpooled", groups)
    check_all(found["hierarchical"], "001_hierarchical", groups | population)


def test_prior_sensitivity():
    found = run("prior-sensitivity")
    assert len(found["posteriors"]) == 16
    for prior, posterior in zip(found["priors"], found["posteriors"], strict=True):
        check_all(posterior, "001_sensitivity", {"value": "theta[a={a:g},b={b:g}]".format(**prior)})


def test_the_hierarchical_simulation_is_recovered():
    found = run("hierarchical-simulation")
    names = {"b_Intercept": "mean", "sd_group__Intercept": "between", "sigma": "within"}
    for ours, theirs in names.items():
        draws = found["fit"].draws.columns[ours]
        assert abs(draws.mean() - found["truth"][theirs]) < 4 * draws.std() < 2


def test_sleep_study():
    found, subjects = run("sleep-study"), indexed("000_sleep_slope", "alpha")
    shared = {"b_Intercept": "alpha0", "b_Days": "beta0", "sigma": "sigma"}
    shared |= {f"r_Subject[{j},Intercept]": f"alpha[{j}]" for j in subjects}
    check_all(found["intercepts"], "000_sleep_intercept", shared | {"sd_Subject__Intercept": "tau"})
    slopes = {f"r_Subject[{j},Days]": f"beta[{j}]" for j in subjects}
    slopes |= {"sd_Subject__Intercept": "tau_alpha", "sd_Subject__Days": "tau_beta"}
    slopes |= {"cor_Subject__Intercept__Days": "rho"}
    check_all(found["slopes"], "000_sleep_slope", shared | slopes)


def test_school_calendar():
    found = run("school-calendar")
    schools = {f"b_id{j}": f"theta[{j}]" for j in indexed("000_school_separate", "theta")}
    check_all(found["pooled"], "000_school_pooled", {"b_Intercept": "mu0"})
    check_all(found["separate"], "000_school_separate", schools)
    scales = {
        "sd_district__Intercept": "tau_district",
        "sd_district:school__Intercept": "tau_school",
    }
    check_all(found["districts"], "000_school_districts", scales | {"b_Intercept": "mu0"})
    scales = {"sd_id__Intercept": "tau_school"}
    check_all(found["schools"], "000_school_partial", scales | {"b_Intercept": "mu0"})


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("pooled",) * 2, ("separate",) * 2, ("schools", "partial"), ("districts",) * 2],
)
def test_school_predictions(ours, theirs):
    cases = ["theta[71_3]", "theta[86_7]", "new_school_district_86", "new_school_new_district"]
    if ours == "pooled":
        cases[:2] = ["mu0", "mu0"]
    for prediction, case in zip(run("school-calendar")["effects"][ours], cases, strict=False):
        check_all(prediction, f"000_school_{theirs}", {"value": case})


def test_metropolis():
    found, answers = run("metropolis"), ANSWERS["002_poisson"]
    assert found["glm"]["mu"].entries == pytest.approx(answers["glm_estimate"]["value"], abs=1e-4)
    assert found["glm"]["cov"].array == pytest.approx(
        np.array(answers["glm_vcov"]["value"]), abs=1e-5
    )
    for c, chain in zip(found["scales"], found["chains"], strict=True):
        check_all(
            chain, "002_poisson", {"intercept": "intercept", "sex": "b_sex", "level": "b_level"}
        )
        for name, key in (("acceptance", f"acceptance[c={c}]"), ("ess", f"ess[c={c},intercept]")):
            usual = ANSWERS["002_metropolis"][key]
            assert abs(chain.diagnostics[name] - usual["mean"]) < MOST_ERRORS * usual["sd"]


def test_gibbs():
    found, first = run("gibbs"), ANSWERS["002_homozygotes"]
    assert found["earlier"]["b"].entries == pytest.approx(first["beta_hat"]["value"])
    assert found["earlier"]["squares"] / 86 == pytest.approx(first["sigma2_hat"]["value"])
    check_all(found["posterior"], "002_sequential", {n: n for n in ("beta0", "beta1", "sigma2")})


def test_likelihood_contours_peak_beside_the_estimate():
    found = run("likelihood-contours")
    assert found["peaks"][0]["logSigma"] == -2
    for peak, step in zip(found["peaks"][1:], [0.2] * 2 + [1 / 15] * 3, strict=True):
        ys = found["ys"][: int(peak["N"])]
        best = np.mean(ys), np.log(np.std(ys))
        assert (peak["mu"], peak["logSigma"]) == pytest.approx(best, abs=step)
        height = stats.norm.logpdf(ys, peak["mu"], np.exp(peak["logSigma"])).sum()
        assert peak["height"] == pytest.approx(height)


def test_divergences():
    found = run("divergences")
    assert found["one"].diagnostics["divergences"] > 0 == found["eight"].diagnostics["divergences"]
    assert any("diverg" in warning for warning in found["warnings"])
    check_all(found["eight"], "004_normal_n8", {"mu": "mu", "logSigma": "log_sigma"})


@pytest.mark.parametrize(
    ("fit", "model"), [("narrow", "004_poisson_misfit"), ("wide", "004_negbin")]
)
def test_overdispersion(fit, model):
    found, answers = run("overdispersion")[fit], ANSWERS[model]
    names = {"intercept": "intercept", "group": "b_group"}
    check_all(found["posterior"], model, names | ({"phi": "phi"} if fit == "wide" else {}))
    for group in "01":
        statistic = found["check"].field("statistics")[f"variance{group}"]
        assert statistic["observed"] == pytest.approx(
            answers[f"observed_variance[{group}]"]["value"]
        )
        check(statistic["replicated"], "value", answers[f"replicated_variance[{group}]"])
        p = answers[f"prob_replicated_variance_at_least_observed[{group}]"]["value"]
        assert abs(statistic["p"] - p) <= MOST_ERRORS * sqrt(p * (1 - p) / 1000)


def test_calibration():
    result = run("calibration")["result"]
    assert list(result) == ["intercept", "group", "phi"]
    for row in result.values():
        assert row["p"] > 1e-3
        assert row["contraction"] > 0.5
