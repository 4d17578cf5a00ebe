"""One table of distributions with independent answers. Every test of distributions reads it."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from scipy import integrate, special, stats

from ppl.runtime.tensor import Tensor

# The chance that a right sampler fails one test of fit. The seeds are fixed, so this is the
# chance for each change to a sampler. The table makes about a thousand such tests.
FALSE_ALARM = 1e-5


class Warped:
    """A Gaussian, through the increasing function `forward`."""

    def __init__(self, mu, sigma, forward, back, slope_of_back):
        self.base, self.forward = stats.norm(mu, sigma), forward
        self.back, self.slope = back, slope_of_back

    def logpdf(self, x):
        return self.base.logpdf(self.back(x)) + np.log(self.slope(x))

    def cdf(self, x):
        return self.base.cdf(self.back(x))

    def ppf(self, p):
        return self.forward(self.base.ppf(p))

    def mean(self):
        return self.base.expect(self.forward, lb=-30, ub=30)

    def var(self):
        return self.base.expect(lambda z: self.forward(z) ** 2, lb=-30, ub=30) - self.mean() ** 2


class Cut:
    """A continuous distribution of scipy's, between two bounds."""

    def __init__(self, whole, low=-math.inf, high=math.inf, moments=None):
        self.whole, self.low, self.high, self.moments = whole, low, high, moments
        self.mass = whole.sf(low) - whole.sf(high)

    def logpdf(self, x):
        return self.whole.logpdf(x) - math.log(self.mass)

    def cdf(self, x):
        return (self.whole.sf(self.low) - self.whole.sf(x)) / self.mass

    def ppf(self, p):
        return self.whole.isf(self.whole.sf(self.low) - np.asarray(p) * self.mass)

    def _moment(self, power):
        low = max(self.low, self.whole.support()[0])
        return integrate.quad(lambda x: x**power * math.exp(self.logpdf(x)), low, self.high)[0]

    def mean(self):
        return self.moments[0] if self.moments else self._moment(1)

    def var(self):
        return self.moments[1] if self.moments else self._moment(2) - self.mean() ** 2


class Blend:
    """A mixture of scipy's continuous distributions."""

    def __init__(self, weights, parts):
        self.weights, self.parts = np.array(weights) / sum(weights), parts

    def _blend(self, method, *args):
        return self.weights @ np.array([getattr(part, method)(*args) for part in self.parts])

    def logpdf(self, x):
        return np.log(self._blend("pdf", x))

    def cdf(self, x):
        return self._blend("cdf", x)

    def ppf(self, p):
        low, high = np.full(np.shape(p), -100.0), np.full(np.shape(p), 100.0)
        for _ in range(55):
            middle = (low + high) / 2
            short = self.cdf(middle) < p
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return high

    def mean(self):
        return self._blend("mean")

    def var(self):
        return self._blend("moment", 2) - self.mean() ** 2


def counts(values, log_weights):
    return stats.rv_discrete(values=(values, special.softmax(log_weights)))


def cut_counts(whole, low, high):
    return counts(values := np.arange(low, high + 1), whole.logpmf(values))


@dataclass
class Case:
    """`text` makes the distribution. Each `@` in it marks a number that tests may vary.

    `margins` gives, for functions of a value that is not a number, their true distributions.
    """

    text: str
    truth: object = None
    log_density: object = None
    margins: dict = field(default_factory=dict)
    # Whether it only repeats another case, at a size where numpy takes over.
    bulky: bool = False

    def __post_init__(self):
        self.name = self.text.split("(")[0]
        self.source = self.varied("")
        if self.truth is not None:
            self.margins = self.margins or {"x": self.truth}
            self.log_density = getattr(self.truth, "logpmf", None) or self.truth.logpdf

    def varied(self, prefix):
        return self.text.replace("@", prefix)

    def __str__(self):
        return self.source[:90]


def is_discrete(truth):
    return hasattr(truth, "logpmf")


def as_numpy(value):
    if isinstance(value, Tensor):
        return value.array[:, 0] if value.shape[1:] == (1,) else value.array
    return np.array(value, dtype=float)


def bins_of(truth, count):
    """Upper edges of about `count` bins, and the probability of each, with the last one open."""
    edges = np.unique(truth.ppf(np.arange(1, count) / count))
    edges = edges[truth.cdf(edges) < 1 - 1e-9]
    return edges, np.array([b - a for a, b in pairwise([0, *truth.cdf(edges), 1])])


def assert_fits(draws, truth):
    """For independent draws."""
    draws = np.asarray(draws, dtype=float)
    if not is_discrete(truth):
        assert stats.kstest(draws, truth.cdf).pvalue > FALSE_ALARM
        return
    assert np.isfinite(truth.logpmf(draws)).all()
    edges, chances = bins_of(truth, 20)
    seen = np.bincount(np.searchsorted(edges, draws), minlength=len(chances))
    assert len(chances) == 1 or stats.chisquare(seen, chances * len(draws)).pvalue > FALSE_ALARM


def cut(dist, bounds):
    return f"Truncated({{dist: {dist}, {bounds}}})"


SAMPLE = np.array([0.3, 1.0, 4.0, 4.5])
SILVERMAN = 1.06 * SAMPLE.std() * 4**-0.2
LONG = np.linspace(0.1, 0.9, 40)
POISSON = stats.poisson(2.5)
ZERO_INFLATED = np.log(0.75 * POISSON.pmf(np.arange(60)) + 0.25 * (np.arange(60) == 0))

NUMBERS = [
    Case("Gaussian({mu: @1.5, sigma: @2})", stats.norm(1.5, 2)),
    Case("Uniform({a: @-1, b: @3})", stats.uniform(-1, 4)),
    Case("Logistic({location: @1, scale: @2})", stats.logistic(1, 2)),
    Case("Exponential({a: @2.5})", stats.expon(scale=0.4)),
    Case("Gamma({shape: @2.5, scale: @3})", stats.gamma(2.5, scale=3)),
    Case("Gamma({shape: @0.2, scale: @1})", stats.gamma(0.2)),
    Case("Beta({a: @2, b: @0.7})", stats.beta(2, 0.7)),
    Case("Cauchy({location: @1, scale: @2})", stats.cauchy(1, 2)),
    Case("Laplace({location: @1, scale: @2})", stats.laplace(1, 2)),
    Case("StudentT({df: @4.5, location: @1, scale: @2})", stats.t(4.5, 1, 2)),
    Case("LogNormal({mu: @0.5, sigma: @0.7})", stats.lognorm(0.7, scale=math.exp(0.5))),
    Case("LogitNormal({mu: @0.5, sigma: @2, a: @1, b: @4})", stats.johnsonsb(-0.25, 0.5, 1, 3)),
    Case(
        "IspNormal({mu: @0.5, sigma: @2})",
        Warped(
            0.5, 2, special.softplus, lambda x: np.log(np.expm1(x)), lambda x: -1 / np.expm1(-x)
        ),
    ),
    Case("HalfGaussian({sigma: @2})", stats.halfnorm(scale=2)),
    Case("InverseGamma({shape: @3.5, scale: @2})", stats.invgamma(3.5, scale=2)),
    Case("Weibull({shape: @1.7, scale: @3})", stats.weibull_min(1.7, scale=3)),
    Case("Pareto({shape: @3.5, scale: @2})", stats.pareto(3.5, scale=2)),
    Case("Bernoulli({p: @0.3})", stats.bernoulli(0.3)),
    Case("Bernoulli({logit: @0.3})", stats.bernoulli(special.expit(0.3))),
    Case("Binomial({p: @0.3, n: 12})", stats.binom(12, 0.3)),
    Case("Binomial({logit: @-1, n: 12})", stats.binom(12, special.expit(-1))),
    Case("Poisson({mu: @2.5})", POISSON),
    Case("RandomInteger({n: 7})", stats.randint(0, 7)),
    Case("Discrete({ps: [@1, 0, @3, @2]})", counts([0, 2, 3], np.log([1, 3, 2]))),
    Case("Categorical({ps: [@1, @3, @2], vs: [5, 2, 5]})", counts([2, 5], [0, 0])),
    Case("Delta({v: 3})", counts([3], [0])),
    Case("NegativeBinomial({mu: @6, phi: @2})", stats.nbinom(2, 0.25)),
    Case("Geometric({p: @0.3})", stats.geom(0.3, loc=-1)),
    Case(
        "OrderedLogistic({eta: @0.4, cutpoints: [@-1, @0.5, @2]})",
        counts(range(4), np.log(np.diff(stats.logistic(0.4).cdf([-np.inf, -1, 0.5, 2, np.inf])))),
    ),
    Case(
        "OrderedProbit({eta: @0.4, cutpoints: [@-1, @0.5, @2]})",
        counts(range(4), np.log(np.diff(stats.norm(0.4).cdf([-np.inf, -1, 0.5, 2, np.inf])))),
    ),
    Case("ZeroInflated({p: @0.25, dist: Poisson({mu: @2.5})})", counts(range(60), ZERO_INFLATED)),
    Case(
        "Censored({dist: Poisson({mu: @2.5}), lower: 1, upper: 4})",
        counts([1, 2, 3, 4], np.log(np.diff([0, *POISSON.cdf([1, 2, 3]), 1]))),
    ),
    Case("BetaBinomial({n: 9, a: @2, b: @0.8})", stats.betabinom(9, 2, 0.8)),
    Case(
        cut("Gaussian({mu: @1, sigma: @2})", "lower: @-1, upper: @2"),
        stats.truncnorm(-1, 0.5, 1, 2),
    ),
    Case(cut("Gaussian({mu: @1, sigma: @2})", "upper: @-79"), stats.truncnorm(-np.inf, -40, 1, 2)),
    Case(cut("Cauchy({location: 0, scale: @2})", "lower: 0"), stats.halfcauchy(scale=2)),
    Case(
        cut("Cauchy({location: @1, scale: @2})", "lower: @3, upper: @9"),
        Cut(stats.cauchy(1, 2), 3, 9),
    ),
    Case(cut("StudentT({df: @3, location: 0, scale: @2})", "lower: 0"), Cut(stats.t(3, 0, 2), 0)),
    Case(
        cut("StudentT({df: @5, location: @1, scale: @2})", "upper: @2"),
        Cut(stats.t(5, 1, 2), high=2),
    ),
    Case(cut("Laplace({location: @1, scale: @2})", "lower: @2"), stats.expon(2, 2)),
    Case(cut("Exponential({a: @2})", "lower: -4, upper: @1.5"), stats.truncexpon(3, scale=0.5)),
    Case(cut("Gamma({shape: @2.5, scale: @2})", "lower: @7"), Cut(stats.gamma(2.5, scale=2), 7)),
    Case(cut("Beta({a: @2, b: @3})", "lower: @0.2, upper: @0.7"), Cut(stats.beta(2, 3), 0.2, 0.7)),
    Case(cut("LogNormal({mu: 0, sigma: @1})", "upper: @2"), Cut(stats.lognorm(1), high=2)),
    Case(cut("Weibull({shape: @2, scale: @1})", "lower: @1"), Cut(stats.weibull_min(2), 1)),
    Case(cut("ImproperUniform()", "lower: @1, upper: @4"), stats.uniform(1, 3)),
    Case(
        cut(cut("Gaussian({mu: 0, sigma: @1})", "lower: @-1"), "upper: @2"), stats.truncnorm(-1, 2)
    ),
    Case(cut("Poisson({mu: @2.5})", "lower: 1"), cut_counts(POISSON, 1, 60)),
    Case(cut("Poisson({mu: @2.5})", "lower: 1.5, upper: 6"), cut_counts(POISSON, 2, 6)),
    Case(cut("Binomial({p: @0.3, n: 12})", "lower: 5"), cut_counts(stats.binom(12, 0.3), 5, 12)),
    Case(
        cut("NegativeBinomial({mu: @6, phi: @2})", "upper: 7"),
        cut_counts(stats.nbinom(2, 0.25), 0, 7),
    ),
    Case(
        cut("BetaBinomial({n: 9, a: @2, b: @3})", "lower: 3"),
        cut_counts(stats.betabinom(9, 2, 3), 3, 9),
    ),
    Case(
        "Mixture({dists: [Gaussian({mu: @-1, sigma: @1}), Laplace({location: @1, scale: @1})], "
        "ps: [@1, @3]})",
        Blend([1, 3], [stats.norm(-1), stats.laplace(1)]),
    ),
    Case(
        "Mixture({dists: [Delta({v: 0}), Poisson({mu: @2.5})], ps: [@1, @3]})",
        counts(np.arange(60), ZERO_INFLATED),
    ),
    Case(
        f"KDE({{data: {SAMPLE.tolist()}}})",
        Blend([1] * 4, [stats.norm(x, SILVERMAN) for x in SAMPLE]),
    ),
    Case(
        f"KDE({{data: {LONG.tolist()}, width: @0.2}})",
        Blend([1] * 40, [stats.norm(x, 0.2) for x in LONG]),
        bulky=True,
    ),
]


def lkj_density(matrix, eta=1.5):
    """With the constant of Lewandowski, Kurowicka and Joe (2009), for 4 by 4 matrices."""
    n, k = 4, np.arange(1, 4)
    constant = k / 2 * math.log(math.pi) + special.gammaln(eta + (n - 1 - k) / 2)
    constant -= special.gammaln(eta + (n - 1) / 2)
    return (eta - 1) * np.linalg.slogdet(matrix)[1] - constant.sum()


def logistic_normal_density(x):
    return stats.norm([0.5, -1], [1, 2]).logpdf(np.log(x[:2] / x[2])).sum() - np.log(x).sum()


def each(whole):
    return lambda x: (whole.logpmf if is_discrete(whole) else whole.logpdf)(x).sum()


def plane_kde_density(centres):
    return lambda x: np.log(stats.norm(centres, [1, 2]).pdf(x).prod(axis=1).mean())


CORRELATION = stats.beta(2.5, 2.5, -1, 2)
COVARIANCE = np.array([[2, 1, 0.5], [1, 3, -1], [0.5, -1, 1.5]])
WIDE = 0.5 ** np.abs(np.subtract.outer(np.arange(7), np.arange(7)))
PLANE = np.column_stack([LONG, LONG**2])

TENSORS = [
    Case(
        "Dirichlet({alpha: Vector([@0.8, @2, @3.2])})",
        log_density=stats.dirichlet([0.8, 2, 3.2]).logpdf,
        margins={"T.get(x, 0)": stats.beta(0.8, 5.2), "T.get(x, 2)": stats.beta(3.2, 2.8)},
    ),
    Case(
        "MultivariateGaussian({mu: Vector([@1, 0, @-1]), "
        "cov: Matrix([[@2, 1, 0.5], [1, @3, -1], [0.5, -1, @1.5]])})",
        log_density=stats.multivariate_normal([1, 0, -1], COVARIANCE).logpdf,
        margins={
            "T.get(x, 2)": stats.norm(-1, 1.5**0.5),
            "T.sumreduce(x)": stats.norm(0, 7.5**0.5),
        },
    ),
    Case(
        f"MultivariateGaussian({{mu: T.mul(ones([7, 1]), @1), cov: Matrix({WIDE.tolist()})}})",
        log_density=stats.multivariate_normal(np.ones(7), WIDE).logpdf,
        margins={"T.sumreduce(x)": stats.norm(7, WIDE.sum() ** 0.5)},
        bulky=True,
    ),
    Case(
        "DiagCovGaussian({mu: Vector([@1, @2]), sigma: Vector([@3, @4])})",
        log_density=each(stats.norm([1, 2], [3, 4])),
        margins={"T.get(x, 1)": stats.norm(2, 4), "T.sumreduce(x)": stats.norm(3, 5)},
    ),
    Case(
        f"DiagCovGaussian({{mu: T.mul(ones([40, 1]), @1), sigma: Vector({LONG.tolist()})}})",
        log_density=each(stats.norm(1, LONG)),
        margins={"T.get(x, 39)": stats.norm(1, 0.9)},
        bulky=True,
    ),
    Case(
        "TensorGaussian({mu: @1, sigma: @2, dims: [2, 2]})",
        log_density=each(stats.norm(1, 2)),
        margins={"T.sumreduce(x)": stats.norm(4, 4)},
    ),
    *[
        Case(
            f"TensorLaplace({{location: @1, scale: @2, dims: {dims}}})",
            log_density=each(stats.laplace(1, 2)),
            margins={"T.get(x, 1)": stats.laplace(1, 2)},
            bulky=len(dims) == 3,
        )
        for dims in ([2, 1], [3, 3, 4])
    ],
    Case(
        "MultivariateBernoulli({ps: Vector([@0.2, @0.7])})",
        log_density=each(stats.bernoulli([0.2, 0.7])),
        margins={"T.sumreduce(x)": counts([0, 1, 2], np.log([0.24, 0.62, 0.14]))},
    ),
    Case(
        f"MultivariateBernoulli({{ps: T.mul(Vector({LONG.tolist()}), @1)}})",
        log_density=each(stats.bernoulli(LONG)),
        margins={"T.get(x, 39)": stats.bernoulli(0.9)},
        bulky=True,
    ),
    Case(
        "LogisticNormal({mu: Vector([@0.5, @-1]), sigma: Vector([@1, @2])})",
        log_density=logistic_normal_density,
        margins={"Math.log(T.get(x, 1) / T.get(x, 2))": stats.norm(-1, 2)},
    ),
    Case(
        "LKJ({n: 4, eta: @1.5})",
        log_density=lkj_density,
        margins={f"T.get(x, {place})": CORRELATION for place in (1, 6, 11, 13)},
    ),
    Case(
        "Multinomial({ps: [@0.2, @0.5, @0.3], n: 6})",
        log_density=stats.multinomial(6, [0.2, 0.5, 0.3]).logpmf,
        margins={"x[1]": stats.binom(6, 0.5), "x[2]": stats.binom(6, 0.3)},
    ),
    *[
        Case(
            f"KDE({{data: map(Vector, {centres.tolist()}), width: Vector([@1, @2])}})",
            log_density=plane_kde_density(centres),
            margins={
                "T.get(x, 1)": Blend([1] * len(centres), [stats.norm(y, 2) for _, y in centres])
            },
            bulky=centres is PLANE,
        )
        for centres in (PLANE[:3], PLANE)
    ],
]

CASES = NUMBERS + TENSORS
# It has no draws and no normalised density, so tests of its own stand in for the table.
WITHOUT_A_CASE = {"ImproperUniform"}
