"""Models with the exact expectations of what they return, from closed forms and quadrature."""

from math import exp, pi, sqrt

import numpy as np
from scipy import integrate, special, stats


def expected(function, density, low, high):
    total = integrate.quad(density, low, high)[0]
    return integrate.quad(lambda x: function(x) * density(x), low, high)[0] / total


def normal(x, mu, sigma):
    return exp(-0.5 * ((x - mu) / sigma) ** 2) / (sigma * sqrt(2 * pi))


def share(this, *others):
    return this / (this + sum(others))


def _terms():
    n = np.arange(40)
    weights = stats.poisson.pmf(n, 2) * stats.norm.pdf(3, 0, np.sqrt(n + 0.25))
    weights /= weights.sum()
    return {"n": weights @ n, "total": weights @ (3 * n / (n + 0.25))}


def _count_and_child():
    a = np.arange(5)
    weights = stats.binom.pmf(a, 4, 0.3) * stats.binom.pmf(4 - a, a + 3, 0.5) * np.exp(a)
    return {"a": np.average(a, weights=weights)}


def _bounded():
    def within(b):
        return (special.ndtr((b - 1) / 0.5) - special.ndtr(-2)) / b * exp(-b)

    return {"b": expected(lambda b: b, within, 0, 40)}


def _funnel():
    def density(tau):
        return normal(tau, 0, 2) * np.prod([normal(y, 0, sqrt(tau**2 + 1)) for y in (1, -2, 0.5)])

    return {
        "tau": expected(lambda tau: tau, density, 0, 20),
        "neck": share(*(integrate.quad(density, *ends)[0] for ends in [(0, 0.3), (0.3, 20)])),
        "first": expected(lambda tau: tau**2 / (tau**2 + 1), density, 0, 20),
    }


_ABOVE_ZERO = integrate.quad(lambda x: 0.5 * normal(1, 0, sqrt(x * x + 0.25)), 0, 1)[0]

# Every choice is continuous, and the density is smooth.
SMOOTH = {
    "normal mean": (
        """var x = gaussian(1, 2); observe(Gaussian({mu: x, sigma: 1}), 3);
        return {x, square: (x - 2.6) ** 2}""",
        {"x": 2.6, "square": 0.8},
    ),
    "beta and binomial": (
        "var p = beta(2, 3); observe(Binomial({n: 10, p}), 7); return {p, square: p * p}",
        {"p": 9 / 15, "square": 9 * 10 / (15 * 16)},
    ),
    "gamma and poisson": (
        "var mu = gamma(2, 2); map(y => observe(Poisson({mu}), y), [3, 3, 1]); return {mu}",
        {"mu": 9 / 3.5},
    ),
    "each kind of support": (
        """var unit = Gaussian({mu: 0, sigma: 1}), above = exponential(1);
        var below = sample(Truncated({dist: unit, upper: -1}));
        var between = sample(Truncated({dist: unit, lower: -1, upper: 2}));
        factor(below - above + between); return {above, below, between}""",
        {
            "above": 0.5,
            "below": stats.truncnorm.mean(-np.inf, -2, loc=1),
            "between": stats.truncnorm.mean(-2, 1, loc=1),
        },
    ),
    "a bound that is a choice": (
        """var b = exponential(1), x = uniform(0, b);
        observe(Gaussian({mu: x, sigma: 0.5}), 1); return {b}""",
        _bounded(),
    ),
    "a truncation that is a choice": (
        """var b = exponential(1);
        var x = sample(Truncated({dist: Exponential({a: 1}), lower: 0, upper: b}));
        factor(-x); return {b}""",
        {"b": expected(lambda b: b, lambda b: exp(-b) * (1 + exp(-b)), 0, 40)},
    ),
    "simplex": (
        """var ps = dirichlet(Vector([1, 2, 0.5])); map(i => observe(Discrete({ps}), i), [0, 0, 2]);
        return ps""",
        {"0": 3 / 6.5, "1": 2 / 6.5, "2": 1.5 / 6.5},
    ),
    "funnel": (
        """var tau = halfGaussian(2);
        var xs = map(y => { var x = gaussian(0, tau); observe(Gaussian({mu: x, sigma: 1}), y); x },
            [1, -2, 0.5]);
        return {tau, neck: tau < 0.3, first: xs[0]}""",
        _funnel(),
    ),
}

# Discrete choices decide which continuous ones exist, or how they are distributed.
MIXED = {
    "branches of different sizes": (
        """var one = flip(0.3), x = one ? gaussian(0, 1) : sum(repeat(4, () => gaussian(0, 1)));
        observe(Gaussian({mu: x, sigma: 1}), 1); return {one}""",
        {"one": share(0.3 * normal(1, 0, sqrt(2)), 0.7 * normal(1, 0, sqrt(5)))},
    ),
    "a choice that is reused under another distribution": (
        """var wide = flip(0.3), x = gaussian(wide ? 1 : 0, wide ? 3 : 1);
        observe(Gaussian({mu: x, sigma: 1}), 1); return {wide}""",
        {"wide": share(0.3 * normal(1, 1, sqrt(10)), 0.7 * normal(1, 0, sqrt(2)))},
    ),
    "one place with two supports": (
        """var unit = flip(), x = sample(unit ? Beta({a: 2, b: 1}) : Exponential({a: 1}));
        factor(-x); return {unit}""",
        {"unit": share(2 - 4 / exp(1), 0.5)},
    ),
    "mem under branches": (
        """var level = mem(k => gaussian(0, 1)), same = flip();
        observe(Gaussian({mu: level('a'), sigma: 0.5}), 1);
        observe(Gaussian({mu: same ? level('a') : level('b'), sigma: 0.5}), 1.5); return {same}""",
        {"same": share(normal(1.5, 0.8, sqrt(0.45)), normal(1.5, 0, sqrt(1.25)))},
    ),
    "mixture": (
        """var k = discrete([1, 2, 3]), x = gaussian([-1, 0, 2][k], 1);
        observe(Gaussian({mu: x, sigma: 1}), 0); return {last: k === 2}""",
        {"last": share(3 * exp(-1), 2, exp(-0.25))},
    ),
    "a count and its rate": (
        """var mu = gamma(3, 2), n = poisson(mu); observe(Binomial({n, p: 0.5}), 2);
        return {mu, n}""",
        {"mu": 5.0, "n": 4.5},
    ),
    "a scale that is valid only in its branch": (
        """var s = uniform(-1, 1), x = s > 0 ? gaussian(0, s) : 0;
        observe(Gaussian({mu: x, sigma: 0.5}), 1); return {above: s > 0}""",
        {"above": share(_ABOVE_ZERO, 0.5 * normal(1, 0, 0.5))},
    ),
    "a truncation that is valid only in its branch": (
        """var s = uniform(-1, 1);
        var x = s > 0 ? sample(Truncated({dist: Exponential({a: s + 1}), lower: 0, upper: s})) : 0;
        factor(x > 2 ? -1 : 0); return {above: s > 0}""",
        {"above": 0.5},
    ),
    "weights that are valid only in their branch": (
        """var p = uniform(-1, 1), k = p > 0 ? discrete([p + 0.5, 0.5]) : 0;
        factor(k); return {above: p > 0}""",
        {"above": share(1 + (exp(1) - 1) * np.log(2) / 2, 1)},
    ),
    "a nested model that is possible only in its branch": (
        """var k = randomInteger(3);
        var inner = () => { var j = randomInteger(3); condition(j < k); return j };
        factor(k > 0 ? sample(Infer(inner)) : 0); return {none: k === 0}""",
        {"none": share(1, 1, (1 + exp(1)) / 2)},
    ),
    "a probability that is valid only in its branch": (
        """var p = uniform(0, 2), k = p < 1 ? binomial(p, 1) : 0;
        factor(k); return {below: p < 1}""",
        {"below": share((1 + exp(1)) / 2, 1)},
    ),
}

AWKWARD = {
    # All but a ten-thousandth of the mass lies at the ends.
    "tiny beta shapes": (
        "var p = beta(0.00001, 0.00003); factor(p); return {high: p > 0.5}",
        {"high": share(0.25 * exp(1), 0.75)},
    ),
    "a tiny gamma shape": (
        "var x = gamma(0.01, 1); factor(-x); return {speck: x < 1e-30}",
        {"speck": special.gammainc(0.01, 2e-30)},
    ),
    "tiny dirichlet shapes": (
        """var ps = dirichlet(Vector([0.01, 0.01, 0.02])); observe(Discrete({ps}), 0);
        return {speck: T.get(ps, 2) < 1e-15}""",
        {"speck": special.betainc(0.02, 1.02, 1e-15)},
    ),
    "a hard sum": (
        """var a = poisson(1), b = poisson(2), c = poisson(3); condition(a + b + c === 6);
        return {a, b, c}""",
        {"a": 1.0, "b": 2.0, "c": 3.0},
    ),
    "a hard sum of a count and its child": (
        """var a = binomial(0.3, 4), b = binomial(0.5, a + 3); condition(a + b === 4); factor(a);
        return {a}""",
        _count_and_child(),
    ),
    "a hard sum whose child is traced before its parent": (
        """var [[a, b]] = map(function(x) {
          var a = x > 1 ? binomial(0.3, 4) : 0; return [a, binomial(0.5, a + 3)] },
          flip() ? [1] : [2]);
        condition(a + b === 4); factor(a); return {a}""",
        _count_and_child(),
    ),
    "a shared choice that is impossible outside its branch": (
        """var k = randomInteger(3), other = flip();
        var below = n => sample(Infer(() => { var i = randomInteger(3); condition(i < n); i }));
        var entry = mem(() => map(x => below(x === 1 ? k + 1 : k), other ? [1] : [2])[0]);
        factor(k > 0 ? 1e-9 * entry() : 0);
        return {none: k === 0}""",
        {"none": 1 / 3},
    ),
    "an asymmetric kernel": (
        """var mu = sample(Gamma({shape: 2, scale: 2}),
            {driftKernel: x => LogNormal({mu: Math.log(x) + 0.2, sigma: 0.7})});
        observe(Poisson({mu}), 3); return {mu}""",
        {"mu": 5 / 1.5},
    ),
    "a kernel that leaves the support": (
        """var p = sample(Beta({a: 1, b: 2}),
            {driftKernel: x => Gaussian({mu: x, sigma: 0.1 + x})});
        observe(Bernoulli({p}), false); return {p}""",
        {"p": 1 / 4},
    ),
    "a kernel on a vector": (
        """var ps = sample(Dirichlet({alpha: Vector([2, 3, 4])}),
            {driftKernel: x => Dirichlet({alpha: T.add(T.mul(x, 10), 1)})});
        observe(Discrete({ps}), 0); return ps""",
        {"0": 0.3, "1": 0.3, "2": 0.4},
    ),
    "a kernel in a branch": (
        """var drifts = flip(), driftKernel = x => Gaussian({mu: x + 0.3, sigma: 1});
        var x = drifts ? sample(Gaussian({mu: 0, sigma: 1}), {driftKernel}) : 0;
        observe(Gaussian({mu: x, sigma: 1}), 2); return {drifts}""",
        {"drifts": share(normal(2, 0, sqrt(2)), normal(2, 0, 1))},
    ),
    "a vector after a factor": (
        """var x = gaussian(0, 1); factor(2 * x);
        var y = T.get(diagCovGaussian(zeros([1, 1]), ones([1, 1])), 0); factor(y); return {x, y}""",
        {"x": 2.0, "y": 1.0},
    ),
    "empty options": (
        "var x = sample(Gaussian({mu: 0, sigma: 1}), {}); factor(x); return {x}",
        {"x": 1.0},
    ),
    "init with no factor": (
        "return {x: sample(Gaussian({mu: 0, sigma: 1}), {init: 5})}",
        {"x": 0.0},
    ),
    "a flat prior above a proper one": (
        """var mu = sample(ImproperUniform()), x = gaussian(mu, 1);
        observe(Gaussian({mu: x, sigma: 1}), 3); return {mu, square: (mu - 3) ** 2}""",
        {"mu": 3.0, "square": 2.0},
    ),
}

POISSON_NUMBER_OF_TERMS = (
    """var n = poisson(2), total = sum(repeat(n, () => gaussian(0, 1)));
    observe(Gaussian({mu: total, sigma: 0.5}), 3); return {n, total}""",
    _terms(),
)
