"""Each family, link and addition: against scipy's likelihood, the truth, and statsmodels' fit."""

from contextlib import contextmanager

import numpy as np
import pytest
import statsmodels.api as sm
from helpers import Recorder
from scipy import special, stats
from statsmodels.discrete import truncated_model
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.othermod.betareg import BetaModel

from ppl.analysis.regression.families import FAMILIES
from ppl.interpreter import Interpreter
from ppl.source import Source

N = 200
X = np.random.default_rng(0).uniform(-1, 1, N)
DESIGN = sm.add_constant(X)
TRUTH = {"b_Intercept": 0.6, "b_x": 0.8}
LINKS = sm.families.links


class Zeros:
    """One of scipy's distributions with extra zeros, or with its own replaced by a hurdle's."""

    def __init__(self, share, dist, hurdle=False):
        self.share, self.dist = share, dist
        self.cut = dist.cdf(0) if hurdle else 0.0

    def logpdf(self, y):
        own = np.exp(log_density(self.dist, np.where(y == 0, 0.5, y))) / (1 - self.cut)
        zero = self.share + (1 - self.share) * (self.dist.cdf(0) - self.cut)
        return np.log(np.where(y == 0, zero, (1 - self.share) * own))

    def rvs(self, random_state):
        drawn = self.dist.ppf(random_state.uniform(self.cut, 1, N))
        return np.where(random_state.random(N) < self.share, 0, drawn)

    def mean(self):
        return (1 - self.share) * self.dist.mean() / (1 - self.cut)


class Levels:
    """The numbers from 1, given each row's chances."""

    def __init__(self, chances):
        self.chances = chances

    def logpdf(self, y):
        return np.log(self.chances[np.arange(N), y.astype(int) - 1])

    def rvs(self, random_state):
        return 1 + (self.chances.cumsum(axis=1) < random_state.random((N, 1))).sum(axis=1)


def log_density(dist, y):
    return (getattr(dist, "logpmf", None) or dist.logpdf)(y)


def eta(p, prefix=""):
    return p[f"b_{prefix}Intercept"] + p[f"b_{prefix}x"] * X


def gamma(p, mean=None):
    return stats.gamma(p["shape"], scale=(np.exp(eta(p)) if mean is None else mean) / p["shape"])


def weibull(p):
    return stats.weibull_min(p["shape"], scale=np.exp(eta(p)) / special.gamma(1 + 1 / p["shape"]))


def lognormal(p):
    return stats.lognorm(p["sigma"], scale=np.exp(eta(p)))


def beta(p, *trials, family=stats.beta):
    return family(*trials, special.expit(eta(p)) * p["phi"], special.expit(-eta(p)) * p["phi"])


def poisson(p):
    return stats.poisson(np.exp(eta(p)))


def negbinomial(p):
    return stats.nbinom(p["shape"], p["shape"] / (p["shape"] + np.exp(eta(p))))


def ordinal(cdf):
    def dist(p):
        cuts = [-np.inf, p["b_Intercept[1]"], p["b_Intercept[2]"], np.inf]
        return Levels(np.diff(cdf(np.add.outer(-p["b_x"] * X, cuts))))

    return dist


def glm(family):
    return lambda y: sm.GLM(y, DESIGN, family).fit().params


def by_likelihood(model, **settings):
    return lambda y: np.ravel(model(y, DESIGN, **settings).fit(disp=0).params, order="F")


def ordered_model(link):
    def estimates(y):
        slope, first, log_gap = OrderedModel(y, X, distr=link).fit(method="bfgs", disp=0).params
        return [first, first + np.exp(log_gap), slope]

    return estimates


def zero_inflated_poisson(y):
    odds, *slopes = by_likelihood(sm.ZeroInflatedPoisson)(y)
    return [*slopes, special.expit(odds)]


def truncated_poisson(y):
    return truncated_model.TruncatedLFPoisson(y[y > 0], DESIGN[y > 0]).fit(disp=0).params


RANKS = {"b_Intercept[1]": -0.5, "b_Intercept[2]": 0.7, "b_x": 1.2}
SIGMA, SHAPE, PHI = TRUTH | {"sigma": 0.7}, TRUTH | {"shape": 2.5}, TRUTH | {"phi": 6.0}
ZI, HU = {"zi": 0.3}, {"hu": 0.3}
# A family and formula, the true parameters, their distribution, and any estimates by statsmodels.
CASES = [
    ("gaussian", "y ~ x, sigma ~ x", TRUTH | {"b_sigma_Intercept": -0.5, "b_sigma_x": 0.7},
     lambda p: stats.norm(eta(p), np.exp(eta(p, "sigma_"))), None),
    ("gaussian(log)", "y ~ x", SIGMA, lambda p: stats.norm(np.exp(eta(p)), p["sigma"]),
     glm(sm.families.Gaussian(LINKS.Log()))),
    ("student", "y ~ x, nu ~ 1", SIGMA | {"b_nu_Intercept": 2.0},
     lambda p: stats.t(1 + np.exp(p["b_nu_Intercept"]), eta(p), p["sigma"]), None),
    ("lognormal", "y ~ x", SIGMA, lognormal, lambda y: sm.OLS(np.log(y), DESIGN).fit().params),
    ("gamma", "y ~ x", SHAPE, gamma, glm(sm.families.Gamma(LINKS.Log()))),
    ("Gamma(link = 'inverse')", "y ~ x", SHAPE | {"b_Intercept": 2.0},
     lambda p: gamma(p, 1 / eta(p)), glm(sm.families.Gamma())),
    ("weibull", "y ~ x", SHAPE, weibull, None),
    ("exponential", "y ~ x", TRUTH, lambda p: stats.expon(scale=np.exp(eta(p))), None),
    ("beta", "y ~ x", PHI, beta, lambda y: by_likelihood(BetaModel)(y)[:2]),
    ("bernoulli(probit)", "y ~ x", TRUTH, lambda p: stats.bernoulli(special.ndtr(eta(p))),
     by_likelihood(sm.Probit)),
    ("bernoulli(cloglog)", "y ~ x", TRUTH | {"b_Intercept": -0.3},
     lambda p: stats.bernoulli(-np.expm1(-np.exp(eta(p)))),
     glm(sm.families.Binomial(LINKS.CLogLog()))),
    ("binomial(cauchit)", "y | trials(9) ~ x", TRUTH,
     lambda p: stats.binom(9, stats.cauchy.cdf(eta(p))), None),
    ("beta_binomial", "y | trials(9) ~ x", PHI, lambda p: beta(p, 9, family=stats.betabinom), None),
    ("poisson(identity)", "y ~ x", TRUTH | {"b_Intercept": 4.0}, lambda p: stats.poisson(eta(p)),
     glm(sm.families.Poisson(LINKS.Identity()))),
    ("negbinomial(softplus)", "y ~ x", SHAPE | {"b_Intercept": 5.0},
     lambda p: stats.nbinom(p["shape"], p["shape"] / (p["shape"] + np.logaddexp(0, eta(p)))), None),
    ("geometric(sqrt)", "y ~ x", TRUTH | {"b_Intercept": 3.0},
     lambda p: stats.nbinom(1, 1 / (1 + eta(p) ** 2)), None),
    ("cumulative", "y ~ x", RANKS, ordinal(special.expit), ordered_model("logit")),
    ("cumulative(probit)", "y ~ x", RANKS, ordinal(special.ndtr), ordered_model("probit")),
    ("categorical", "y ~ x",
     {"b_mu2_Intercept": 0.3, "b_mu2_x": 1.0, "b_mu3_Intercept": -0.2, "b_mu3_x": -1.0},
     lambda p: Levels(special.softmax(np.c_[0 * X, eta(p, "mu2_"), eta(p, "mu3_")], axis=1)),
     by_likelihood(sm.MNLogit)),
    ("zero_inflated_poisson", "y ~ x", TRUTH | {"b_Intercept": 1.2} | ZI,
     lambda p: Zeros(p["zi"], poisson(p)), zero_inflated_poisson),
    ("zero_inflated_negbinomial", "y ~ x, zi ~ x",
     SHAPE | {"b_Intercept": 2.0, "b_zi_Intercept": -1.0, "b_zi_x": 1.0},
     lambda p: Zeros(special.expit(eta(p, "zi_")), negbinomial(p)), None),
    ("zero_inflated_binomial", "y | trials(9) ~ x", TRUTH | ZI,
     lambda p: Zeros(p["zi"], stats.binom(9, special.expit(eta(p)))), None),
    ("zero_inflated_beta_binomial", "y | trials(9) ~ x", PHI | ZI,
     lambda p: Zeros(p["zi"], beta(p, 9, family=stats.betabinom)), None),
    ("zero_inflated_beta", "y ~ x", PHI | ZI, lambda p: Zeros(p["zi"], beta(p)), None),
    ("hurdle_poisson", "y ~ x", TRUTH | HU, lambda p: Zeros(p["hu"], poisson(p), True),
     truncated_poisson),
    ("hurdle_negbinomial", "y ~ x", SHAPE | {"b_Intercept": 1.5} | HU,
     lambda p: Zeros(p["hu"], negbinomial(p), True), None),
    ("hurdle_gamma", "y ~ x", SHAPE | HU, lambda p: Zeros(p["hu"], gamma(p)), None),
    ("hurdle_lognormal", "y ~ x", SIGMA | HU, lambda p: Zeros(p["hu"], lognormal(p)), None),
]  # fmt: skip


@contextmanager
def fitted(formula, family, **columns):
    """The fit, with its session active, and a function that runs more of the program."""
    interpreter = Interpreter(console := Recorder(), seed=1)
    lists = [np.asarray(column).tolist() for column in {"x": X, **columns}.values()]
    rows = [dict(zip(["x", *columns], cells, strict=True)) for cells in zip(*lists, strict=True)]
    for name, value in {"formula": formula, "family": family, "rows": rows}.items():
        interpreter.define(name, value)

    def run(text):
        return interpreter.execute(Source(text))

    fit = run("var fit = regress(formula, rows, {family, chains: 1, burn: 150, samples: 300}); fit")
    assert any("ran on the graph" in note for note in console.notes), console.notes
    with interpreter.active():
        yield fit, run


def first_draw(fit):
    return {name: draws[0] for name, draws in fit.draws.columns.items()}


def assert_recovers(fit, truth):
    assert fit.draws.columns.keys() == truth.keys()
    for name, value in truth.items():
        # The truth is itself like one more draw, so it is rarely far outside the others.
        low, high = np.quantile(fit.draws.columns[name], [0.05, 0.95])
        assert low - 0.7 * (high - low) < value < high + 0.7 * (high - low), name
        assert name[:2] != "b_" or high - low < 2.5, name


def test_every_family_has_a_case():
    assert {case[0].partition("(")[0].lower() for case in CASES} == set(FAMILIES)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("family", "formula", "truth", "dist", "peer"), CASES, ids=[c[0] for c in CASES]
)
def test_family(family, formula, truth, dist, peer):
    y = dist(truth).rvs(random_state=np.random.default_rng(1)).astype(float)
    with fitted(formula, family, y=y) as (fit, run):
        assert_recovers(fit, truth)
        # The posterior is nearly Gaussian, so its mean is a small part of an sd from the maximum.
        for name, estimate in zip(truth, peer(y) if peer else [], strict=False):
            draws = fit.draws.columns[name]
            assert abs(draws.mean() - estimate) < 0.5 * draws.std(), name

        # Both the model that was sampled, and the arrays that loo reads.
        first = dist(first_draw(fit))
        for observations in (fit.draws.observations(1), fit.observations(1)):
            assert observations.log_likelihood[0] == pytest.approx(log_density(first, y))
        means, responses = run("[predict(fit, rows, {mean: true}), predict(fit)]")
        expected = [each.draws.at(0) for each in means]
        if isinstance(first, Levels):
            assert np.array([list(row.values()) for row in expected]) == pytest.approx(
                first.chances
            )
        else:
            assert expected == pytest.approx(first.mean())
        rng = np.random.default_rng(2)
        theirs = [
            dist({k: x[i] for k, x in fit.draws.columns.items()}).rvs(random_state=rng)
            for i in range(20)
        ]
        ours = [each.draws.values[:20] for each in responses]
        assert stats.ks_2samp(np.ravel(ours), np.ravel(theirs), method="asymp").pvalue > 1e-4


def test_censored_survival_times():
    rng = np.random.default_rng(1)
    times, ends = weibull(SHAPE).rvs(random_state=rng), rng.exponential(3, N)
    y, died = np.minimum(times, ends), times < ends
    with fitted("y | cens(1 - died) ~ x", "weibull", y=y, died=died) as (fit, _):
        assert_recovers(fit, SHAPE)
        first = weibull(first_draw(fit))
        for observations in (fit.draws.observations(1), fit.observations(1)):
            expected = np.where(died, first.logpdf(y), first.logsf(y))
            assert observations.log_likelihood[0] == pytest.approx(expected)


def test_a_truncated_response():
    def dist(p):
        return stats.truncnorm(*[(end - eta(p)) / p["sigma"] for end in (0, 3)], eta(p), p["sigma"])

    y = dist(SIGMA).rvs(random_state=np.random.default_rng(1))
    with fitted("y | trunc(lb = 0, ub = 3) ~ x", "gaussian", y=y) as (fit, run):
        assert_recovers(fit, SIGMA)
        means, responses = run("[predict(fit, rows, {mean: true}), predict(fit)]")
        first = dist(first_draw(fit))
        assert [each.draws.at(0) for each in means] == pytest.approx(first.mean(), rel=1e-6)
        shares = first.cdf([each.draws.at(0) for each in responses])
        assert stats.kstest(shares, "uniform").pvalue > 1e-4


def test_weights_count_as_repeated_rows():
    rng = np.random.default_rng(1)
    y, weights = rng.random(N) < special.expit(eta(TRUTH)), rng.integers(0, 9, N)
    peer = sm.GLM(y, DESIGN, sm.families.Binomial(), freq_weights=weights).fit()
    with fitted("y | weights(w) ~ x", "bernoulli", y=y * 1.0, w=weights * 1.0) as (fit, _):
        for draws, estimate, error in zip(
            fit.draws.columns.values(), peer.params, peer.bse, strict=True
        ):
            assert abs(draws.mean() - estimate) < 0.5 * error
            assert draws.std() == pytest.approx(error, rel=0.3)
