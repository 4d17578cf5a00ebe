"""Branches: model choice under vague priors, rare alternatives, and unknown sizes."""

from itertools import product

import numpy as np
from scipy import stats
from scipy.special import betaln, expit, gammaln, logsumexp

from trial.truth import (
    chance,
    grid,
    integral,
    linear,
    linear_evidence,
    moments,
    noise,
    normal,
    trial,
)

# Appended to a model that defines `mean` and `sigma`, this keeps it off the graph.
UNBOUNDED = "var wait = () => flip(0.9) ? 1 + wait() : 0; factor(wait() >= 0 ? 0 : -1);"


def slope(name, xs, effect, wide, switch="flip()", term="sloped ? gaussian(0, wide) : 0", more=""):
    ys = 10 + effect * (xs - xs.mean()) + 0.05 * np.sin(7 * xs)
    ones = np.ones_like(xs)
    body = f"""var sloped = {switch}, a = gaussian(0, wide), b = {term}, sigma = uniform(0, 10);
      map2((x, y) => observe(Gaussian({{mu: a + b * x, sigma}}), y), xs, ys); {more}
      return sloped;"""

    def solve():
        return chance(*(linear_evidence(d, ys, wide, 10) for d in (np.c_[ones, xs], ones)))

    trial(name, body, solve, xs=xs, ys=ys, wide=wide)


FORTY = np.arange(1.0, 41)
slope("slope-clear", FORTY, 0.02, 100)
slope("slope-close", FORTY, 0.0031, 100)
slope("slope-absent", FORTY, 0.0, 100)
slope("slope-vaguer", FORTY, 0.0039, 10_000)
slope("slope-years", FORTY + 1980, 0.0031, 100)
slope("slope-times-indicator", FORTY, 0.0031, 100, term="gaussian(0, wide) * (sloped ? 1 : 0)")
slope("slope-uniform-switch", FORTY, 0.01, 100, switch="uniform(0, 1) < 0.5")
slope("slope-learnt-switch", FORTY, 0.0031, 100, switch="flip(beta(2, 2))")
slope("slope-much-data", np.linspace(0, 40, 1_000), 0.0006, 100)
slope("slope-clear-unbounded", FORTY, 0.02, 100, more=UNBOUNDED)
slope("slope-close-unbounded", FORTY[:15], 0.017, 10, more=UNBOUNDED)


def degree(name, xs, coefficients, wide, sd):
    ys = np.polyval(coefficients[::-1], xs) + sd * noise(len(xs), 1)
    body = """var degree = randomInteger(5), cs = repeat(degree + 1, () => gaussian(0, wide));
      var sigma = uniform(0, 5), f = x => sum(mapIndexed((i, c) => c * Math.pow(x, i), cs));
      map2((x, y) => observe(Gaussian({mu: f(x), sigma}), y), xs, ys); return degree;"""

    def solve():
        logs = [linear_evidence(np.vander(xs, k + 1), ys, wide, 5) for k in range(5)]
        return moments(logs, range(5))

    trial(name, body, solve, xs=xs, ys=ys, wide=wide)


degree("degree-centred", np.linspace(-2, 2, 30), [1, 2, -1, 0.17], 10, 0.3)
degree("degree-uncentred", np.linspace(0, 10, 30), [1, 2, -0.5, 0.011], 100, 0.3)
degree("degree-few-points", np.linspace(-1, 1, 7), [0, 1, 0.9], 2, 0.2)


def selection(name, effects, wide, correlation, rows=50):
    count = len(effects)
    xs = noise(rows * count, 2).reshape(rows, count)
    xs = np.sqrt(1 - correlation) * xs + np.sqrt(correlation) * noise(rows, 3)[:, None]
    ys = xs @ effects + 0.5 * noise(rows, 4)
    body = """var on = xs[0].map(x => flip()), bs = on.map(z => z ? gaussian(0, wide) : 0);
      var a = gaussian(0, wide), sigma = uniform(0, 5);
      map2((x, y) => observe(Gaussian({mu: a + sum(map2((p, q) =>
        p * q, x, bs)), sigma}), y), xs, ys);
      return on[0];"""

    def solve():
        sets = np.array(list(product([False, True], repeat=count)))
        logs = [linear_evidence(np.c_[np.ones(rows), xs[:, on]], ys, wide, 5) for on in sets]
        return moments(logs, sets[:, 0])

    trial(name, body, solve, xs=xs, ys=ys, wide=wide)


selection("selection-three", [0.3, 1, 0], 100, 0)
selection("selection-eight", [0.35, 1, 0, 0, -1, 0, 0.35, 0], 100, 0)
selection("selection-twins", [1, 1, 0, 0], 30, 0.995)
selection("selection-correlated", [0.5, -0.5, 0.5, 0, 0, 0], 10, 0.8)


def groups(name, gap, wide, size):
    ys = np.r_[100 + noise(size, 5), 100 + gap + noise(size, 6)]
    first = np.arange(2 * size) < size
    body = """var same = flip(), sigma = uniform(0, 20), a = gaussian(0, wide);
      var b = same ? a : gaussian(0, wide);
      ys.forEach((y, i) => observe(Gaussian({mu: i < ys.length / 2 ? a : b, sigma}), y));
      return same;"""

    def solve():
        designs = np.ones(2 * size), np.c_[first, ~first]
        return chance(*(linear_evidence(design, ys, wide, 20) for design in designs))

    trial(name, body, solve, ys=ys, wide=wide)


groups("groups-close", 1.2, 1_000, 25)
groups("groups-far", 6, 10_000, 25)


def rare(name, odds, narrow, switch="flip(odds)"):
    body = f"""var forged = {switch}, drift = gaussian(0, 0.001);
      observe(forged ? Gaussian({{mu: 0.5, sigma: narrow}}) : Gaussian({{mu: drift, sigma: 1}}),
        0.5);
      return forged;"""

    def solve():
        return chance(np.log(odds) + normal(0, 0, narrow), np.log1p(-odds) + normal(0.5, 0, 1))

    trial(name, body, solve, odds=odds, narrow=narrow)


rare("rare-narrow", 1e-5, 1e-4)
rare("rare-narrower", 1e-9, 1e-9)
rare("rare-category", 1e-6, 1e-6, "categorical([0.6, 0.4 - odds, odds], ['a', 'b', 'c']) === 'c'")
rare("rare-two-flips", 1e-6, 1e-6, "flip(1e-3) && flip(1e-3)")
rare("rare-threshold", 1e-6, 1e-6, "uniform(0, 1) < odds")
rare("rare-unbounded", 1e-6, 1e-6, f"(() => {{ {UNBOUNDED} return flip(odds); }})()")

trial(
    "rare-trick-coin",
    """var trick = flip(1e-6), p = trick ? beta(50, 1) : beta(200, 200);
    observe(Binomial({p, n: 21}), 21); return trick;""",
    lambda: chance(
        np.log(1e-6) + betaln(71, 1) - betaln(50, 1), betaln(221, 200) - betaln(200, 200)
    ),
)
trial(
    "rare-bonus",
    "var lucky = flip(1e-7), x = gaussian(0, 1); if (lucky) { factor(16); } return lucky;",
    lambda: chance(np.log(1e-7) + 16, 0),
)
READINGS = np.array([0.5, 0.501, 0.499])
trial(
    "rare-stuck-sensor",
    """var stuck = flip(1e-5), level = gaussian(0, 1);
    ys.forEach(y => observe(Gaussian({mu: level, sigma: stuck ? 0.002 : 1}), y)); return stuck;""",
    lambda: chance(*(linear(np.ones(3), READINGS, 1, [0.002, 1])[0] + np.log([1e-5, 1]))),
    ys=READINGS,
)


def change(name, counts, optional):
    body = f"""var changed = {"flip()" if optional else "true"}, day = randomInteger(ys.length);
      var early = gamma(1, 100), late = changed ? gamma(1, 100) : early;
      ys.forEach((y, i) => observe(Poisson({{mu: i < day ? early : late}}), y));
      return {"changed" if optional else "day"};"""

    def stretch(ys):
        return gammaln(1 + ys.sum()) - (1 + ys.sum()) * np.log(len(ys) + 0.01) + np.log(0.01)

    def solve():
        logs = [stretch(counts[:day]) + stretch(counts[day:]) for day in range(len(counts))]
        if optional:
            return chance(logsumexp(logs) - np.log(len(counts)), stretch(counts))
        return moments(logs, range(len(counts)))

    trial(name, body, solve, ys=counts)


def counts_of(*rates):
    return np.random.RandomState(7).poisson(np.repeat(rates, 20))


change("change-when", counts_of(3, 3, 6), False)
change("change-whether", counts_of(3, 3, 5.6), True)
change("change-two-candidates", np.repeat([2, 20, 2], 20), False)


def logistic_choice():
    xs = np.linspace(-20, 20, 80)
    ys = np.random.RandomState(8).uniform(size=80) < expit(0.09 * xs)
    body = """var on = flip(), a = gaussian(0, 10), b = on ? gaussian(0, 100) : 0;
      map2((x, y) => observe(Bernoulli({p: 1 / (1 + Math.exp(-a - b * x))}), y), xs, ys);
      return on;"""

    def solve():
        a, b = grid((-3, 3), (-0.2, 0.4), points=200)

        def fit(b):
            signs = 2.0 * ys - 1
            terms = (-np.logaddexp(0, -s * (a + b * x)) for x, s in zip(xs, signs, strict=True))
            return sum(terms) + normal(a, 0, 10)

        return chance(integral(fit(b) + normal(b, 0, 100), a, b), integral(fit(0), a))

    trial("logistic-choice", body, solve, xs=xs, ys=ys)


logistic_choice()


def family_choice():
    ys = np.exp(3 + 0.3 * noise(30, 9))
    body = """var skewed = flip(), m = gaussian(0, 50), s = uniform(0, 20);
      ys.forEach(y => observe(skewed ? LogNormal({mu: m, sigma: s}) : Gaussian({mu: m, sigma: s}),
        y));
      return skewed;"""

    def solve():
        logged, plain = (linear_evidence(np.ones(30), x, 50, 20) for x in (np.log(ys), ys))
        return chance(logged - np.log(ys).sum(), plain)

    trial("family-choice", body, solve, ys=ys)


family_choice()


def curve_choice():
    xs = np.linspace(1, 3, 25)
    ys = 2 * xs**1.42 + 0.15 * noise(25, 10)
    body = """var kind = uniformDraw(['line', 'square', 'log']), sigma = uniform(0, 5);
      var curve = function() {
        if (kind === 'line') { var a = gaussian(0, 100), b = gaussian(0, 100);
        return x => a + b * x; }
        if (kind === 'log') { var c = gaussian(0, 100); return x => c * Math.log(1 + x); }
        var d = gaussian(0, 100), e = gaussian(0, 100); return x => d + e * x * x;
      }();
      map2((x, y) => observe(Gaussian({mu: curve(x), sigma}), y), xs, ys);
        return kind === 'line';"""

    def solve():
        designs = np.c_[xs**0, xs], np.c_[xs**0, xs**2], np.log1p(xs)
        return moments([linear_evidence(design, ys, 100, 5) for design in designs], [1, 0, 0])

    trial("curve-choice", body, solve, xs=xs, ys=ys)


curve_choice()


def pooling(name, spread):
    hits = np.round(100 * expit(spread * noise(12, 11))).astype(int)
    body = """var pooled = flip(), shared = beta(1, 1);
      ys.forEach(y => observe(Binomial({p: pooled ? shared : beta(1, 1), n: 100}), y));
      return pooled;"""

    def solve():
        return chance(betaln(1 + hits.sum(), 1201 - hits.sum()), betaln(1 + hits, 101 - hits).sum())

    trial(name, body, solve, ys=hits)


pooling("pooling-close", 0.38)
pooling("pooling-clear", 1.0)


def summands(name, count, prior):
    body = f"""var n = {count};
        observe(Gaussian({{mu: sum(repeat(n, () => gaussian(5, 0.3))), sigma: 0.1}}), 22.4);
      return n;"""
    ns = np.arange(60)
    trial(
        name,
        body,
        lambda: moments(prior.logpmf(ns) + normal(22.4, 5 * ns, np.sqrt(0.01 + 0.09 * ns)), ns),
    )


summands("summands-poisson", "poisson(4)", stats.poisson(4))
summands(
    "summands-geometric",
    "(function more() { return flip(0.85) ? 1 + more() : 0; })()",
    stats.nbinom(1, 0.15),
)
