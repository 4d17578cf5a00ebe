"""Distributions at the edges of their parameters."""

import itertools
import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from distribution_cases import NUMBERS, assert_fits, counts, cut
from helpers import evaluate, failure
from scipy import integrate, special, stats

from ppl.distributions.base import Scalar
from ppl.distributions.continuous import Beta, Gamma
from ppl.errors import Error
from ppl.runtime.rng import Rng

pytestmark = pytest.mark.filterwarnings("error")

SANE = [-1e6, 0.0, 1e-4, 1.0, 3.0, 1e6]
EXTREME = [-1.7e308, 0.0, 5e-324, 1.0, 2.0**53, 1.7e308, math.inf]
PLAIN = {
    type(d) for case in NUMBERS if isinstance(d := evaluate(case.source), Scalar) and d.numeric
}


def accepted(cls, grid):
    for parameters in itertools.product(grid, repeat=len(cls.parameters)):
        try:
            yield cls(*parameters)
        except Error:
            continue


@pytest.mark.parametrize("cls", sorted(PLAIN, key=str), ids=lambda cls: cls.__name__)
class TestEveryScalar:
    def test_draws_are_on_the_support_with_a_finite_density(self, cls):
        rng = Rng(1)
        for dist in accepted(cls, SANE):
            assert dist.support.contains(dist.draw(rng)), dist
            assert math.isfinite(dist.coordinate_density(dist.draw_coordinate(rng))), dist
            assert not any(math.isnan(dist.checked_density(x)) for x in [*SANE, 1e-300, 1e300]), (
                dist
            )

    def test_extreme_parameters_raise_nothing(self, cls):
        rng = Rng(1)
        for dist in accepted(cls, EXTREME):
            results = [dist.draw(rng), dist.coordinate_density(dist.draw_coordinate(rng))]
            results += [*map(dist.checked_density, EXTREME), *(dist.spread() or ())]
            assert set(map(type, results)) == {float}, dist


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Gaussian({mu: 0, sigma: 1}).score(200)", -20_000 - math.log(2 * math.pi) / 2),
        ("Bernoulli({logit: -10000}).score(true)", -10_000),
        ("Binomial({logit: 5000, n: 3}).score(1)", math.log(3) - 10_000),
        ("Poisson({mu: 10000}).score(0)", -10_000),
        ("Cauchy({location: 0, scale: 1}).score(1e200)", -400 * math.log(10) - math.log(math.pi)),
        ("Mixture({dists: [Poisson({mu: 1e4}), Delta({v: 1})], ps: [1, 1]}).score(0)",
         -10_000.693147181),
        ("KDE({data: mapN(i => 0, 50), width: 1}).score(200)", -20_000.918938533),
        ("Binomial({p: 0, n: 5}).score(0) + Binomial({p: 1, n: 5}).score(5)", 0),
        ("Poisson({mu: 0}).score(0) + NegativeBinomial({mu: 0, phi: 1}).score(0)", 0),
        ("Geometric({p: 1}).score(0) + Multinomial({ps: [0, 1], n: 3}).score([0, 3])", 0),
        ("Weibull({shape: 1, scale: 2}).score(0)", -math.log(2)),
        ("Pareto({shape: 3, scale: 2}).score(2)", math.log(1.5)),
        ("LogNormal({mu: 0, sigma: 1}).score(0)", -math.inf),
        ("InverseGamma({shape: 1, scale: 1}).score(0)", -math.inf),
        ("LKJ({n: 2, eta: 1}).score(Matrix([[1, 2], [2, 1]]))", -math.inf),
        ("LKJ({n: 2, eta: 1}).score(Matrix([[1, 0.2], [0.3, 1]]))", -math.inf),
        ("LKJ({n: 2, eta: 1}).score(Matrix([[2, 0.2], [0.2, 1]]))", -math.inf),
        ("Dirichlet({alpha: [1, 1]}).score([0.5, 0.6])", -math.inf),
        ("Multinomial({ps: [1, 1], n: 3}).score([4, -1])", -math.inf),
        ("MultivariateBernoulli({ps: [0.5]}).score([0.5])", -math.inf),
        # Limits, in which a difference of lgammas would be all rounding.
        ("NegativeBinomial({mu: 3, phi: 1e18}).score(5)", stats.poisson(3).logpmf(5)),
        ("Binomial({p: 3e-15, n: 1e15}).score(5)", stats.poisson(3).logpmf(5)),
        ("BetaBinomial({n: 9, a: 1e17, b: 3e17}).score(5)", stats.binom(9, 0.25).logpmf(5)),
        ("StudentT({df: 1e18, location: 0, scale: 1}).score(2)", stats.norm.logpdf(2)),
    ],
)  # fmt: skip
def test_scores_at_the_edges(text, expected):
    assert evaluate(text) == pytest.approx(expected, rel=1e-11, abs=1e-11)


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("Binomial({p: 0.3, n: 2e7})", stats.binom(20_000_000, 0.3)),
        ("Poisson({mu: 6e6})", stats.poisson(6e6)),
        ("NegativeBinomial({mu: 6e6, phi: 6e6})", stats.nbinom(6e6, 0.5)),
    ],
)
def test_counts_in_the_millions(text, truth):
    program = f"var d = {text}; [d.score(6001000), quantile(d, 0.9), repeat(500, () => sample(d))]"
    score, quantile, draws = evaluate(program)
    assert score == pytest.approx(math.log(truth.pmf(6_001_000)), abs=1e-7)
    assert quantile == truth.ppf(0.9)
    assert_fits(draws, truth)


def test_a_huge_beta_binomial_is_scored_exactly():
    score = evaluate("BetaBinomial({n: 9999999, a: 1, b: 1}).score(3e6)")
    assert score == pytest.approx(-math.log(1e7), abs=1e-7)


def test_tiny_shapes_keep_their_mass_in_the_coordinate():
    rng = Rng(1)
    logs = [Gamma(1e-4, 1.0).draw_coordinate(rng) for _ in range(2000)]
    assert_fits(-1e-4 * np.array(logs), stats.expon())
    assert_fits([Beta(1e-4, 3e-4).draw(rng) > 0.5 for _ in range(2000)], stats.bernoulli(0.25))


def test_a_dirichlet_with_tiny_concentrations_picks_corners_and_scores_its_draws():
    program = """
      var d = Dirichlet({alpha: [1e-4, 2e-4, 7e-4]});
      repeat(2000, () => { var x = sample(d); return [discrete(x), d.score(x)] })
    """
    corners, scores = np.array(evaluate(program)).T
    assert_fits(corners, counts([0, 1, 2], np.log([1, 2, 7])))
    assert np.isfinite(scores).all()


@pytest.mark.parametrize(
    ("dist", "whole", "low", "high"),
    [
        ("Gaussian({mu: 0, sigma: 1})", stats.norm(), 200, 200.1),
        ("Gaussian({mu: 0, sigma: 1})", stats.norm(), -9.5, -9),
        ("Gamma({shape: 3, scale: 1})", stats.gamma(3), 2000, 2010),
        ("Gamma({shape: 900, scale: 1})", stats.gamma(900), 50, 51),
        ("InverseGamma({shape: 2, scale: 1000})", stats.invgamma(2, scale=1000), 0.999, 1),
        ("Beta({a: 900, b: 700})", stats.beta(900, 700), 0.05, 0.0501),
        ("Beta({a: 900, b: 700})", stats.beta(900, 700), 0.97, 0.9701),
        ("StudentT({df: 500, location: 0, scale: 1})", stats.t(500), 300, 304),
        ("Cauchy({location: 0, scale: 1})", stats.cauchy(), 1e30, 3e30),
        ("HalfGaussian({sigma: 1})", stats.halfnorm(), 60, 60.1),
        ("Weibull({shape: 300, scale: 1})", stats.weibull_min(300), 0.1, 0.102),
        ("Exponential({a: 1})", stats.expon(), 1e4, 1e4 + 5),
    ],
)
def test_truncation_far_out_in_a_tail(dist, whole, low, high):
    text = cut(dist, f"lower: {low}, upper: {high}")
    score, draws = evaluate(f"var d = {text}; [d.score({low}), repeat(80, () => sample(d))]")
    grid = np.linspace(low, high, 4001)
    relative = np.exp(whole.logpdf(grid) - whole.logpdf(low))
    masses = integrate.cumulative_simpson(relative, x=grid, initial=0)
    assert score == pytest.approx(-math.log(masses[-1]), abs=1e-8)
    assert_fits(np.interp(draws, grid, masses / masses[-1]), stats.uniform())


@pytest.mark.parametrize(
    ("dist", "whole", "low", "high"),
    [
        ("Poisson({mu: 2000})", stats.poisson(2000), 0, 400),
        ("Poisson({mu: 300})", stats.poisson(300), 1500, 1600),
        ("Poisson({mu: 1e-12})", stats.poisson(1e-12), 1, 9),
        ("Binomial({p: 0.5, n: 9000})", stats.binom(9000, 0.5), 7000, 7100),
        ("NegativeBinomial({mu: 3, phi: 3})", stats.nbinom(3, 0.5), 5000, 5100),
        ("Geometric({p: 0.5})", stats.geom(0.5, loc=-1), 20_000, 20_100),
    ],
)
def test_truncation_of_counts_far_out_in_a_tail(dist, whole, low, high):
    values = np.arange(low, high + 1)
    text = cut(dist, f"lower: {low}, upper: {high}")
    score, draws = evaluate(f"var d = {text}; [d.score({low}), repeat(200, () => sample(d))]")
    assert score == pytest.approx(special.log_softmax(whole.logpmf(values))[0], abs=1e-8)
    assert_fits(draws, counts(values, whole.logpmf(values)))


def test_a_truncation_that_keeps_a_heavy_tail_has_no_finite_moments():
    half = cut("Cauchy({location: 0, scale: 1})", "upper: 0")
    assert evaluate(f"[expectation({half}), variance({half})]") == [-math.inf, math.inf]


def test_enumerating_a_multinomial_gives_exact_probabilities():
    table = evaluate("Enumerate(() => multinomial([0.25, 0, 0.75], 2))").outcomes()
    found = {
        tuple(value): Fraction(math.exp(score)).limit_denominator(99) for value, score in table
    }
    assert found == {(2, 0, 0): 1 / 16, (1, 0, 1): 6 / 16, (0, 0, 2): 9 / 16}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Truncated({dist: Gaussian({mu: 0, sigma: 1}), low: 0})", "did you mean lower"),
        ("Categorical({p: [1, 9], vs: [0, 1]})", "unknown parameter"),
        ("truncated(Gaussian({mu: 0, sigma: 1}), 2, 1)", "between its lower and upper"),
        ("truncated(Beta({a: 1, b: 1}), 2)", "between its lower and upper"),
        ("truncated(Poisson({mu: 1}), 1.2, 1.8)", "between its lower and upper"),
        ("truncated(Poisson({mu: 0}), 1)", "between its lower and upper"),
        ("truncated(Dirichlet({alpha: [1, 1]}), 0)", "a distribution over numbers"),
        ("truncated(gaussian(0, 1), 0)", "a distribution over numbers"),
        ("sample(ImproperUniform())", "cannot be drawn from"),
        ("truncated(ImproperUniform(), 0)", "cannot be drawn from"),
        ("multivariateGaussian(zeros([2, 1]), Matrix([[1, 2], [2, 1]]))", "positive definite"),
        ("multivariateGaussian(zeros([2, 1]), Matrix([[1, 0.5], [0, 1]]))", "symmetric"),
        ("multivariateGaussian(zeros([9, 1]), ones([9, 9]))", "positive definite"),
        ("multivariateGaussian(zeros([3, 1]), idMatrix(2))", "a row for each entry"),
        ("diagCovGaussian(zeros([3, 1]), ones([2, 1]))", "the same dims"),
        ("diagCovGaussian(zeros([50, 1]), zeros([50, 1]))", "above 0"),
        ("mixture([Delta({v: 0}), Gaussian({mu: 0, sigma: 1})], [1, 1])", "all discrete or all"),
        ("mixture([1, 2], [1, 1])", "an array of proper distributions"),
        ("KDE({data: [2, 2]})", "data that vary"),
        ("kde(Poisson({mu: 1}))", "a marginal made of samples"),
        ("tensorGaussian(0, 1, [1e5, 1e5])", "too large"),
        ("lkj(1e6, 1)", "too large"),
        ("Multinomial({ps: repeat(50, () => 1), n: 1e6}).support()", "too large"),
        ("MultivariateBernoulli({ps: repeat(500, () => 0.5)}).support()", "too large"),
        ("expectation(Cauchy({location: 0, scale: 1}))", "no known mean"),
    ],
)
def test_mistakes(text, message):
    error = failure(text)
    assert message in f"{error.message} {error.hint}"


def test_the_usual_truncations_need_no_scipy(tmp_path):
    (tmp_path / "halves.ppl").write_text(f"""
      map(d => d.score(sample(d)), [
        {cut("StudentT({df: 3, location: 0, scale: 2})", "lower: 0")},
        {cut("Cauchy({location: 0, scale: 2})", "lower: 0")},
        {cut("Gaussian({mu: 1, sigma: 2})", "lower: 0")}])
    """)
    code = "import ppl, sys; ppl.run_file('halves.ppl'); sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0


def test_support_reads_as_undefined_where_there_are_no_bounds_or_list():
    dists = "Gaussian({mu: 0, sigma: 1}), Poisson({mu: 1}), Beta({a: 1, b: 1}), Delta({v: 1})"
    found = evaluate(f"map(d => d.support && d.support(), [{dists}])")
    assert found == [None, None, {"lower": 0, "upper": 1}, [1]]


def test_a_kde_shows_the_width_that_it_chose():
    assert evaluate("KDE({data: [1, 2]}).params.width") == pytest.approx(1.06 * 0.5 * 2**-0.2)
