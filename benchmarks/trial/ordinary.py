"""Ordinary models: regressions, hierarchies and counts, with awkward units, priors and starts."""

import numpy as np
from scipy import stats
from scipy.special import betaln, expit

from trial.branches import UNBOUNDED
from trial.truth import grid, linear, moments, noise, normal, trial


def known(name, body, posterior, **data):
    trial(name, body, lambda: (posterior.mean(), posterior.std()), **data)


known("coin", "var p = beta(1, 1); observe(Binomial({p, n: 20}), 15); return p;", stats.beta(16, 6))
known(
    "coin-by-conditions",
    "var p = beta(1, 1); _.range(40).forEach(i => condition(flip(p) === (i % 4 > 0))); return p;",
    stats.beta(31, 11),
)
known(
    "rate-vague",
    """var rate = gamma(0.001, 1000); [3, 5, 4].forEach(y => observe(Poisson({mu: rate}), y));
        return rate;""",
    stats.gamma(12.001, scale=1 / 3.001),
)
known(
    "shares",
    """var ps = dirichlet(ones([4, 1])); observe(Multinomial({ps, n: 60}), [30, 20, 10, 0]);
        return T.get(ps, 3);""",
    stats.beta(1, 63),
)
known(
    "far-from-the-prior",
    "var mu = gaussian(0, 1); observe(Gaussian({mu, sigma: 0.01}), 500); return mu;",
    stats.norm(500 / 1.0001, 1 / np.sqrt(10_001)),
)
known("far-tail", "var x = gaussian(0, 1); condition(x > 7); return x;", stats.truncnorm(7, np.inf))
known(
    "top-of-a-uniform",
    """var top = exponential(1); observe(Uniform({a: 0, b: top}), 300); factor(Math.log(top));
        return top;""",
    stats.expon(300),
)
known(
    "window-beyond-the-prior",
    "var mu = gaussian(0, 10); observe(Uniform({a: mu - 1, b: mu + 1}), 100); return mu;",
    stats.truncnorm(9.9, 10.1, scale=10),
)
known(
    "trials-beyond-the-prior",
    "var n = poisson(5); observe(Binomial({n, p: 0.5}), 60); return n;",
    stats.poisson(2.5, loc=60),
)


def regression(name, xs, wide, more=""):
    ys = 3 + (xs - xs.mean()) / xs.std() + 0.5 * noise(len(xs), 1)
    body = f"""var a = gaussian(0, wide), b = gaussian(0, wide), sigma = uniform(0, 5);
      map2((x, y) => observe(Gaussian({{mu: a + b * x, sigma}}), y), xs, ys); {more} return b;"""

    def solve():
        logs, means, variances = linear(np.c_[xs**0, xs], ys, wide, *grid((0, 5), points=2_000))
        return moments(logs, means[:, 1], variances[:, 1])

    trial(name, body, solve, xs=xs, ys=ys, wide=wide)


regression("line", np.linspace(-2, 2, 30), 10)
regression("line-in-years", np.arange(2000.0, 2020), 1_000)
regression("line-in-tiny-units", np.linspace(0, 1e-5, 30), 1e6)
regression("line-with-a-condition", np.arange(2000.0, 2020), 1_000, "condition(b > 0);")
regression("line-unbounded", np.arange(20.0), 100, UNBOUNDED)


def log_link(name, more):
    xs = 1_000 * np.array([18, 23, 27, 31, 36, 42, 48, 55, 61, 70, 82, 95])
    ys = [2, 1, 3, 2, 4, 3, 5, 4, 7, 6, 9, 12]
    body = f"""var a = gaussian(0, 10), b = gaussian(0, 1); {more}
      map2((x, y) => observe(Poisson({{mu: Math.exp(a + b * x)}}), y), xs, ys); return b;"""

    def solve():
        a, b = grid((-2, 2.5), (0, 6e-5))
        fits = (stats.poisson.logpmf(y, np.exp(a + b * x)) for x, y in zip(xs, ys, strict=True))
        return moments(sum(fits) + normal(a, 0, 10), b)

    trial(name, body, solve, xs=xs, ys=ys)


log_link("log-link", "")
log_link("log-link-with-a-condition", "condition(b > 0);")


def schools(name, ys, sds, prior, log_prior):
    body = f"""var mu = gaussian(0, 10), tau = {prior};
      map2((y, sigma) => observe(Gaussian({{mu: gaussian(mu, tau), sigma}}), y), ys, sds);
        return tau;"""

    def solve():
        mu, tau = grid((-40, 40), (0, 60))
        fits = (normal(y, mu, np.hypot(sd, tau)) for y, sd in zip(ys, sds, strict=True))
        return moments(sum(fits) + normal(mu, 0, 10) + log_prior(tau), tau)

    trial(name, body, solve, ys=ys, sds=sds)


EFFECTS, ERRORS = [28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]
schools("schools", EFFECTS, ERRORS, "exponential(0.2)", lambda tau: -0.2 * tau)
schools("schools-folded", EFFECTS, ERRORS, "Math.abs(cauchy(0, 5))", stats.cauchy(0, 5).logpdf)
schools("schools-many", 5 * noise(60, 2), [3] * 60, "uniform(0, 60)", lambda tau: 0 * tau)


def binomials():
    ys = np.array([2, 5, 9, 4, 7, 12, 3, 6, 8, 5])
    body = """var mean = beta(1, 1), size = exponential(0.05);
      ys.forEach(y => observe(Binomial({p: beta(mean * size, (1 - mean) * size), n: 20}), y));
      return mean;"""

    def solve():
        mean, size = grid((0, 1), (0, 300))
        a, b = mean * size, (1 - mean) * size
        fits = (betaln(a + y, b + 20 - y) - betaln(a, b) for y in ys)
        return moments(sum(fits) - 0.05 * size, mean)

    trial("beta-binomial", body, solve, ys=ys)


binomials()


def separated():
    xs = np.array([-3, -2, -1, -0.5, 0.5, 1, 2, 3])
    body = """var a = gaussian(0, 10), b = gaussian(0, 10);
      xs.forEach(x => observe(Bernoulli({p: Math.sigmoid(a + b * x)}), x > 0)); return b;"""

    def solve():
        a, b = grid((-40, 40), (-10, 60))
        fits = (np.log(expit(np.sign(x) * (a + b * x))) for x in xs)
        return moments(sum(fits) + normal(a, 0, 10) + normal(b, 0, 10), b)

    trial("logistic-separated", body, solve, xs=xs)


separated()


def recapture():
    ys = [16, 18, 22, 25, 27]
    body = """var n = randomInteger(300) + 1, p = beta(1, 1);
      ys.forEach(y => observe(Binomial({n, p}), y)); return n;"""

    def solve():
        n, (p,) = np.arange(1, 301)[:, None], grid((0, 1), points=2_000)
        return moments(sum(stats.binom.logpmf(y, n, p) for y in ys), n)

    trial("unknown-trials", body, solve, ys=ys)


recapture()


def outliers():
    ys = np.r_[5 + 0.3 * noise(20, 3), 15, -8]
    body = """var mu = gaussian(0, 10), share = beta(1, 5);
      ys.forEach(y => observe(flip(share) ? Gaussian({mu: 0, sigma: 10}) : Gaussian({mu,
        sigma: 0.3}), y));
      return mu;"""

    def solve():
        mu, share = grid((4, 6), (0, 1))
        fits = (
            np.logaddexp(np.log(share) + normal(y, 0, 10), np.log1p(-share) + normal(y, mu, 0.3))
            for y in ys
        )
        return moments(sum(fits) + normal(mu, 0, 10) + 4 * np.log1p(-share), mu)

    trial("outliers", body, solve, ys=ys)


outliers()


def drifting():
    ys = np.cumsum(noise(40, 4)) + 0.5 * noise(40, 5)
    body = """return reduce(function(y, x) { var next = gaussian(x, 1);
      observe(Gaussian({mu: next, sigma: 0.5}), y); return next; }, 0, ys);"""

    def solve():
        mean = variance = 0.0
        for y in ys[::-1]:
            gain = (variance + 1) / (variance + 1.25)
            mean, variance = mean + gain * (y - mean), gain * 0.25
        return mean, np.sqrt(variance)

    trial("random-walk", body, solve, ys=ys)


drifting()


def speaker():
    body = """var alpha = uniform(0, 10), speaker = Infer(function() {
        var word = uniformDraw(['some', 'all']); factor(alpha * Math.log(word === 'all' ? 1 : 0.5));
        return word; });
      ['all', 'all', 'some', 'all'].forEach(word => observe(speaker, word)); return alpha;"""

    def solve():
        (alpha,) = grid((0, 10))
        return moments(np.log(0.5**alpha / (1 + 0.5**alpha) ** 4), alpha)

    trial("speaker", body, solve)


speaker()
