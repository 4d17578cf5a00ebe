"""The workflow examples against answers from closed forms and quadrature."""

import json
from collections import defaultdict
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
# About 400 figures are compared, and this many errors make a false alarm rare among them.
MOST_ERRORS = 4.5


@cache
def run(example):
    """An example's top-level variables, and its warnings."""
    console = Recorder()
    interpreter = Interpreter(console, seed=1)
    execute_file(interpreter, read_source(str(TESTS.parent / f"examples/workflow/{example}.ppl")))
    return interpreter.definitions() | {"warnings": console.warnings}


def check(marginal, model, names):
    """The draws have the answers' means and variances, and pin each mean down to 0.15 sd.

    Squares are too skewed for hundreds of separate tests, so each array has one for its variances.
    """
    squares = defaultdict(list)
    for ours, theirs in names.items():
        answer = ANSWERS[model][theirs]
        draws = marginal.draws.columns[ours].reshape(marginal.draws.chains, -1)
        standard = (draws - answer["mean"]) / answer["sd"]
        error = hypot(mcse_mean(standard), answer["mcse"] / answer["sd"])
        assert error < 0.15, ours
        assert abs(standard.mean()) < MOST_ERRORS * error, ours
        squares[theirs.partition("[")[0]].append(standard**2)
    for name, tables in squares.items():
        table = np.mean(tables, axis=0)
        assert abs(table.mean() - 1) < MOST_ERRORS * mcse_mean(table), name


def indexed(model, name):
    """The indices of an answer such as alpha[308]."""
    return [key[len(name) + 1 : -1] for key in ANSWERS[model] if key.startswith(f"{name}[")]


def test_rat_tumours():
    found = run("rat-tumours")
    groups = {f"theta.{i}": f"theta[{i + 1}]" for i in range(71)}
    population = {"m": "m", "logKappa": "log_kappa", "newGroup": "theta_new"}
    check(found["pooled"], "001_pooled", {"theta": "theta"})
    check(found["unpooled"], "001_unpooled", groups)
    check(found["hierarchical"], "001_hierarchical", groups | population)


def test_prior_sensitivity():
    found = run("prior-sensitivity")
    assert len(found["posteriors"]) == 16
    for prior, posterior in zip(found["priors"], found["posteriors"], strict=True):
        check(posterior, "001_sensitivity", {"value": "theta[a={a:g},b={b:g}]".format(**prior)})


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
    check(found["intercepts"], "000_sleep_intercept", shared | {"sd_Subject__Intercept": "tau"})
    slopes = {f"r_Subject[{j},Days]": f"beta[{j}]" for j in subjects}
    slopes |= {"sd_Subject__Intercept": "tau_alpha", "sd_Subject__Days": "tau_beta"}
    slopes |= {"cor_Subject__Intercept__Days": "rho"}
    check(found["slopes"], "000_sleep_slope", shared | slopes)


def test_school_calendar():
    found = run("school-calendar")
    schools = {f"b_id{j}": f"theta[{j}]" for j in indexed("000_school_separate", "theta")}
    check(found["pooled"], "000_school_pooled", {"b_Intercept": "mu0"})
    check(found["separate"], "000_school_separate", schools)
    scales = {
        "sd_district__Intercept": "tau_district",
        "sd_district:school__Intercept": "tau_school",
    }
    check(found["districts"], "000_school_districts", scales | {"b_Intercept": "mu0"})
    scales = {"sd_id__Intercept": "tau_school"}
    check(found["schools"], "000_school_partial", scales | {"b_Intercept": "mu0"})


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("pooled",) * 2, ("separate",) * 2, ("schools", "partial"), ("districts",) * 2],
)
def test_school_predictions(ours, theirs):
    cases = ["theta[71_3]", "theta[86_7]", "new_school_district_86", "new_school_new_district"]
    if ours == "pooled":
        cases[:2] = ["mu0", "mu0"]
    for prediction, case in zip(run("school-calendar")["effects"][ours], cases, strict=False):
        check(prediction, f"000_school_{theirs}", {"value": case})


def test_metropolis():
    found, answers = run("metropolis"), ANSWERS["002_poisson"]
    assert found["glm"]["mu"].entries == pytest.approx(answers["glm_estimate"]["value"], abs=1e-4)
    assert found["glm"]["cov"].array == pytest.approx(
        np.array(answers["glm_vcov"]["value"]), abs=1e-5
    )
    for c, chain in zip(found["scales"], found["chains"], strict=True):
        check(chain, "002_poisson", {"intercept": "intercept", "sex": "b_sex", "level": "b_level"})
        for name, key in (("acceptance", f"acceptance[c={c}]"), ("ess", f"ess[c={c},intercept]")):
            usual = ANSWERS["002_metropolis"][key]
            assert abs(chain.diagnostics[name] - usual["mean"]) < MOST_ERRORS * usual["sd"]


def test_gibbs():
    found, first = run("gibbs"), ANSWERS["002_homozygotes"]
    assert found["earlier"]["b"].entries == pytest.approx(first["beta_hat"]["value"])
    assert found["earlier"]["squares"] / 86 == pytest.approx(first["sigma2_hat"]["value"])
    check(found["posterior"], "002_sequential", {n: n for n in ("beta0", "beta1", "sigma2")})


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
    check(found["eight"], "004_normal_n8", {"mu": "mu", "logSigma": "log_sigma"})


@pytest.mark.parametrize(
    ("fit", "model"), [("narrow", "004_poisson_misfit"), ("wide", "004_negbin")]
)
def test_overdispersion(fit, model):
    found, answers = run("overdispersion")[fit], ANSWERS[model]
    names = {"intercept": "intercept", "group": "b_group"}
    check(found["posterior"], model, names | ({"phi": "phi"} if fit == "wide" else {}))
    for group in "01":
        statistic = found["check"].field("statistics")[f"variance{group}"]
        assert statistic["observed"] == pytest.approx(
            answers[f"observed_variance[{group}]"]["value"]
        )
        check(statistic["replicated"], model, {"value": f"replicated_variance[{group}]"})
        p = answers[f"prob_replicated_variance_at_least_observed[{group}]"]["value"]
        assert abs(statistic["p"] - p) <= MOST_ERRORS * sqrt(p * (1 - p) / 1000)


def test_calibration():
    result = run("calibration")["result"]
    assert list(result) == ["intercept", "group", "phi"]
    for row in result.values():
        assert row["p"] > 1e-3
        assert row["contraction"] > 0.5
