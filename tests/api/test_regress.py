"""Regression, ArviZ and pickling, from Python."""

import pickle

import arviz
import matplotlib
import numpy as np
import pandas
import pytest
from scipy import stats

import ppl

RNG = np.random.default_rng(5)
FRAME = pandas.DataFrame({"x": RNG.normal(size=60), "site": RNG.integers(4, size=60)})
FRAME["dose"] = pandas.Categorical(RNG.choice([10, 5, 20], 60), categories=[20, 99, 10, 5])
FRAME["y"] = 1 + 2 * FRAME.x + FRAME.site + RNG.normal(size=60)
FRAME["unusable"] = pandas.Timedelta(days=1)
BRIEFLY = {"kernel": "MH", "samples": 1, "burn": 0, "engine": "general", "seed": 1}


@pytest.fixture(scope="module")
def fit():
    priors = {"sd": "normal(0, 2)"}
    return ppl.regress("y ~ x + (1 | site)", FRAME, priors=priors, seed=1, chains=2, samples=400)


def test_a_fit_is_a_distribution_that_predicts(fit):
    assert isinstance(fit, ppl.Distribution)
    assert "HalfGaussian({sigma: 2})" in fit.source
    new = pandas.DataFrame({"x": [0.0, 3.0], "site": [2, 2]}, index=["a", "b"])
    predicted, p = fit.predict(new, mean=True), fit.draws
    expected = p["b_Intercept"] + 3 * p["b_x"] + p["r_site[2,Intercept]"]
    assert predicted.draws[1] == pytest.approx(expected)
    assert predicted[1].mean() == pytest.approx(predicted.to_pandas().loc["b", "mean"])
    assert fit.predict({"x": [3]}, mean=True, groups=False).mean().shape == (1,)
    assert len(fit.predict()) == 60


def test_a_categorical_is_a_factor_in_its_declared_order():
    names = ["b_Intercept", "b_dose10", "b_dose5", "sigma"]
    assert list(ppl.regress("y ~ dose", FRAME, **BRIEFLY).mean()) == names
    assert list(ppl.regress("y ~ dose", dict(FRAME), **BRIEFLY).mean()) == names
    program = "regress('y ~ dose', rows.filter(r => r.x < 9), {kernel: 'MH', samples: 1, burn: 0})"
    assert (
        list(ppl.run(program, {"rows": FRAME[["x", "y", "dose"]]}, engine="general").mean())
        == names
    )


@pytest.mark.parametrize(
    ("dose", "slopes"), [("r.dose", ["b_dose10", "b_dose5"]), ("r.dose / 3", ["b_dose"])]
)
def test_rebuilt_rows_keep_a_categorical_unless_they_change_it(dose, slopes):
    program = f"""var own = rows.map(r => ({{y: r.y / 2, dose: {dose}}}));
        regress('y ~ dose', own, {{kernel: 'MH', samples: 1, burn: 0}})"""
    fit = ppl.run(program, {"rows": FRAME[["y", "dose"]]}, engine="general")
    assert list(fit.mean()) == ["b_Intercept", *slopes, "sigma"]


def test_an_ordinal_response_must_be_ordered():
    frame = FRAME.assign(rank=pandas.cut(FRAME.y, [-99, 0, 3, 99]))
    fit = ppl.regress("rank ~ x", frame, family="cumulative", **BRIEFLY)
    assert list(fit.predict(frame[:1], mean=True).to_pandas()) == ["(-99, 0]", "(0, 3]", "(3, 99]"]
    with pytest.raises(ppl.Error, match="ordered Categorical"):
        ppl.regress(
            "rank ~ x", frame.assign(rank=frame["rank"].cat.as_unordered()), family="cumulative"
        )


@pytest.mark.parametrize(
    ("formula", "data", "complaint"),
    [
        ("y ~ X", FRAME, "did you mean x?"),
        ("y ~ x", FRAME.assign(x=FRAME.x.where(FRAME.index > 2)), "dropna(subset=['x'])"),
        ("y ~ x", {"x": [1, 2], "y": [1]}, "different lengths"),
        ("y ~ x", "data.csv", "an array of one row or more"),
        (FRAME[["x"]], "y ~ x", "a formula in quotes first"),
    ],
)
def test_mistakes(formula, data, complaint):
    with pytest.raises(ppl.Error) as caught:
        ppl.regress(formula, data)
    assert complaint in str(caught.value)


def test_arviz_gets_every_group(fit):
    matplotlib.use("agg")
    data = fit.to_arviz()
    effects = data.posterior["r_site"].sel(site="2", r_site_coefficient="Intercept")
    assert np.array_equal(effects.values.ravel(), fit.draws["r_site[2,Intercept]"])
    assert np.array_equal(data.observed_data["y"], FRAME.y)
    p = fit.draws[-1]
    mean = p["b_Intercept"] + p["b_x"] * FRAME.x + [p[f"r_site[{g},Intercept]"] for g in FRAME.site]
    expected = stats.norm(mean, p["sigma"]).logpdf(FRAME.y)
    assert data.log_likelihood["y"].values[-1, -1] == pytest.approx(expected)
    theirs = arviz.loo(data)
    elpd = theirs.elpd if hasattr(theirs, "elpd") else theirs.elpd_loo
    assert elpd == pytest.approx(fit.loo()["elpd"], abs=0.1)
    assert data.sample_stats["energy"].shape == (2, 400)
    assert arviz.bfmi(data) is not None
    assert (getattr(arviz, "plot_ppc", None) or arviz.plot_ppc_dist)(data) is not None


def test_arviz_takes_booleans_slashes_and_a_model_written_by_hand():
    program = """Infer({method: 'MCMC', samples: 200, chains: 2}, function() {
      var p = beta(1, 1);
      map(y => observe(Categorical({vs: ['no', 'yes'], ps: [1 - p, p]}), y), ['yes', 'yes', 'no']);
      return {'yes/all': p, likely: p > 0.5};
    })"""
    posterior = ppl.run(program, seed=1, engine="general")
    data = posterior.to_arviz()
    assert list(arviz.summary(data).index) == ["yes_all", "likely"]
    assert data.observed_data["y"].values.tolist() == [1, 1, 0]
    chances = np.exp(data.log_likelihood["y"].values[..., 0])
    assert chances == pytest.approx(data.posterior["yes_all"].values)


def test_results_can_be_pickled(fit):
    again = pickle.loads(pickle.dumps(fit))
    assert np.array_equal(again.draws, fit.draws)
    assert pickle.loads(pickle.dumps(again.loo())) == fit.loo()
    assert np.array_equal(again.predict(mean=True).draws, fit.predict(mean=True).draws)
    program = "[Infer(() => flip(0.2)), Gamma({shape: 2, scale: 3}), x => x + 1]"
    coin, gamma, function = pickle.loads(pickle.dumps(ppl.run(program)))
    assert [coin.prob(True), gamma.mean(), function(1)] == pytest.approx([0.2, 6, 2])


def test_writing_reading_and_comparing(fit, tmp_path):
    fit.write(tmp_path / "a.fit")
    again = ppl.read_fit(tmp_path / "a.fit")
    assert again.summary() == fit.summary()
    flat = ppl.regress("y ~ 1", FRAME, seed=1, chains=1, samples=200)
    ranked = ppl.compare({"flat": flat.loo(), "full": again})
    assert list(ranked) == ["full", "flat"]
    assert ranked["full"]["elpd"] == fit.loo()["elpd"]
