"""Modes: mixtures, label symmetry, clusterings and relational models."""

from itertools import product

import numpy as np
from scipy import stats
from scipy.special import betaln, logsumexp

from trial.branches import UNBOUNDED
from trial.truth import grid, linear, moments, noise, normal, partitions, restaurant, trial


def one_number(name, prior, observe, result, span, log_density, value, **data):
    def solve():
        (x,) = grid(span)
        return moments(log_density(x), value(x))

    trial(name, f"var x = {prior}; {observe}; return {result};", solve, **data)


def clusters(name, ys, more=""):
    one_number(
        name,
        "gaussian(0, 20)",
        "ys.forEach(y => observe(Cauchy({location: x, scale: 0.5}), y));" + more,
        "x > 0",
        (-60, 60),
        lambda x: normal(x, 0, 20) + sum(stats.cauchy.logpdf(y, x, 0.5) for y in ys),
        lambda x: x > 0,
        ys=ys,
    )


clusters("cauchy-even", [-10, -10.2, -9.8, -10.1, 10, 10.2, 9.8, 10.1])
clusters("cauchy-uneven", [-10, -10.5, -9.5, -10.1, 25, 25.1, 24.9, 25])
clusters("cauchy-unbounded", [-10, -10.2, -9.8, -10.1, 10, 10.2, 9.8, 10.1], UNBOUNDED)
for centre in (1, 4):
    one_number(
        f"square-root-{centre}",
        f"gaussian({centre}, 2)",
        "observe(Gaussian({mu: x * x, sigma: 0.01}), 1)",
        "x > 0",
        (-2, 2),
        lambda x, centre=centre: normal(x, centre, 2) + normal(1, x * x, 0.01),
        lambda x: x > 0,
    )
one_number(
    "spike-in-a-slab",
    "gaussian(0, 3)",
    "factor(Math.log(1 + 300 * Math.exp(-Math.pow((x - 2) / 0.01, 2) / 2)))",
    "Math.abs(x - 2) < 0.05",
    (-15, 15),
    lambda x: normal(x, 0, 3) + np.log1p(300 * np.exp(-(((x - 2) / 0.01) ** 2) / 2)),
    lambda x: abs(x - 2) < 0.05,
)
one_number(
    "mode-in-the-tail",
    "gaussian(0, 1)",
    "ys.forEach(y => observe(StudentT({df: 3, location: x, scale: 0.05}), y))",
    "x > 2",
    (-3, 6),
    lambda x: normal(x, 0, 1) + sum(stats.t.logpdf(y, 3, x, 0.05) for y in (0, 0.3, 4, 4)),
    lambda x: x > 2,
    ys=[0, 0.3, 4, 4],
)
one_number(
    "two-windows",
    "uniform(0, 1000)",
    "condition(Math.abs(x - 100) < 0.01 || Math.abs(x - 900) < 0.03)",
    "x > 500",
    (0, 1000),
    lambda x: np.log(1.0 * ((abs(x - 100) < 0.01) | (abs(x - 900) < 0.03))),
    lambda x: x > 500,
)


def frequency(name, times, highest):
    ys = np.sin(2.3 * times) + 0.3 * noise(len(times), 1)
    one_number(
        name,
        f"uniform(0, {highest})",
        "map2((t, y) => observe(Gaussian({mu: Math.sin(x * t), sigma: 0.3}), y), ts, ys)",
        "x",
        (0, highest),
        lambda x: sum(normal(y, np.sin(x * t), 0.3) for t, y in zip(times, ys, strict=True)),
        lambda x: x,
        ts=times,
        ys=ys,
    )


frequency("frequency-needle", np.sort(np.random.RandomState(2).uniform(0, 60, 40)), 20)
frequency("frequency-aliases", np.arange(30.0), 18)


def wave():
    times = np.sort(np.random.RandomState(3).uniform(0, 30, 40))
    ys = 2 * np.sin(1.7 * times + 1) + 0.5 * noise(40, 2)
    body = """var w = uniform(0, 10), a = gaussian(0, 5), b = gaussian(0, 5);
      map2((t, y) => observe(Gaussian({mu: a * Math.sin(w * t) + b * Math.cos(w * t),
        sigma: 0.5}), y), ts, ys);
      return w;"""

    def solve():
        (ws,) = grid((0, 10), points=5_000)
        designs = (np.c_[np.sin(w * times), np.cos(w * times)] for w in ws)
        return moments([linear(design, ys, 5, 0.5)[0][0] for design in designs], ws)

    trial("frequency-and-phase", body, solve, ts=times, ys=ys)


wave()


def two_numbers(name, body, spans, log_density, value, points=0):
    def solve():
        x, y = grid(*spans, points=points)
        return moments(log_density(x, y), value(x, y))

    trial(name, body, solve)


two_numbers(
    "product-of-two",
    """var x = gaussian(0.3, 2), y = gaussian(0, 2);
        observe(Gaussian({mu: x * y, sigma: 0.1}), 4); return x > 0;""",
    [(-10, 10)] * 2,
    lambda x, y: normal(x, 0.3, 2) + normal(y, 0, 2) + normal(4, x * y, 0.1),
    lambda x, y: x > 0,
    2_000,
)
two_numbers(
    "two-beacons",
    """var x = gaussian(0, 10), y = gaussian(3, 10);
    [-3, 3].forEach(at => observe(Gaussian({mu: Math.sqrt((x - at) * (x - at) + y * y),
        sigma: 0.05}), 8));
    return y;""",
    [(-1, 1), (-9, 9)],
    lambda x, y: (
        normal(x, 0, 10)
        + normal(y, 3, 10)
        + sum(normal(8, np.hypot(x - at, y), 0.05) for at in (-3, 3))
    ),
    lambda x, y: y,
    1_500,
)
two_numbers(
    "ring",
    """var x = gaussian(1, 3), y = gaussian(0, 3);
        observe(Gaussian({mu: Math.sqrt(x * x + y * y), sigma: 0.05}), 5); return x;""",
    [(-6, 6)] * 2,
    lambda x, y: normal(x, 1, 3) + normal(y, 0, 3) + normal(5, np.hypot(x, y), 0.05),
    lambda x, y: x,
    1_500,
)


def mixture(name, sizes, centres, weights, summed=False, result="means[0]", more=""):
    ys = np.repeat(centres, sizes) + noise(sum(sizes), 3)
    each = "observe(Gaussian({mu: means[discrete(ws)], sigma: 1}), y)"
    if summed:
        each = """factor(Math.log(sum(map2((mu, w) =>
        w * Math.exp(Gaussian({mu, sigma: 1}).score(y)), means, ws))))"""
    body = f"""var means = ws.map(w => gaussian(0, 10)); ys.forEach(y => {each});
        {more} return {result};"""

    def solve():
        means = grid(*[(min(centres) - 2.5, max(centres) + 2.5)] * len(weights))
        logs = sum(normal(mean, 0, 10) for mean in means)
        for y in ys:
            parts = (w * np.exp(normal(y, m, 1)) for w, m in zip(weights, means, strict=True))
            logs = logs + np.log(sum(parts))
        return moments(logs, means[0] if result == "means[0]" else np.maximum(*means))

    trial(name, body, solve, ys=ys, ws=weights)


mixture("mixture-labels", [15, 15], [-4, 4], [0.5, 0.5])
mixture("mixture-labels-large", [100, 100], [-3, 3], [0.5, 0.5])
mixture("mixture-overlapping", [40, 40], [-1.3, 1.3], [0.5, 0.5])
mixture("mixture-uneven", [22, 18], [-5, 5], [0.55, 0.45])
mixture("mixture-summed", [50, 50], [-4, 4], [0.5, 0.5], summed=True)
mixture("mixture-summed-uneven", [53, 47], [-4, 4], [0.55, 0.45], summed=True)
mixture("mixture-greater-mean", [30, 30], [-4, 4], [0.5, 0.5], result="Math.max(...means)")
mixture("mixture-three", [20, 20, 20], [-5, 0, 6], [1 / 3] * 3)
mixture("mixture-three-summed", [20, 20, 20], [-5, 0, 6], [0.3, 0.3, 0.4], summed=True)
mixture("mixture-too-few-parts", [12, 12, 12], [-6, 0, 6], [0.5, 0.5], result="Math.max(...means)")
mixture("mixture-unbounded", [8, 8], [-4, 4], [0.5, 0.5], more=UNBOUNDED)

# By symmetry each of these has a mean that needs no integral. The spreads are rough.
trial(
    "mixture-full",
    """var ws = dirichlet(ones([3, 1])), means = repeat(3, () => gaussian(0, 20));
    var sds = repeat(3, () => gamma(2, 1));
    ys.forEach(function(y) { var z = discrete(ws);
        observe(Gaussian({mu: means[z], sigma: sds[z]}), y); });
    return means[0] < means[1];""",
    lambda: (0.5, 0.5),
    ys=np.repeat([-8, 0, 9], [15, 20, 25]) + noise(60, 4),
)
trial(
    "hidden-states",
    """var means = repeat(2, () => gaussian(0, 10)), stay = beta(5, 1);
    reduce(function(y, z) { var next = flip(stay) ? z : !z;
      observe(Gaussian({mu: means[next ? 1 : 0], sigma: 1}), y); return next; }, flip(), ys);
    return means[0] < means[1];""",
    lambda: (0.5, 0.5),
    ys=np.repeat([-3, 3, -3, 3], 8) + noise(32, 5),
)
trial(
    "factor-sign",
    """var loadings = repeat(4, () => gaussian(0, 2));
    rows.forEach(function(row) { var f = gaussian(0, 1);
      map2((l, y) => observe(Gaussian({mu: l * f, sigma: 0.5}), y), loadings, row); });
    return loadings[0] > 0;""",
    lambda: (0.5, 0.5),
    rows=np.outer(noise(25, 6), [2, 1, -1, 1.5]) + 0.5 * noise(100, 7).reshape(25, 4),
)
trial(
    "topics",
    """var topics = repeat(2, () => dirichlet(ones([4, 1])));
    documents.forEach(function(words) { var share = beta(0.5, 0.5);
      words.forEach(word => observe(Discrete({ps: topics[flip(share) ? 0 : 1]}), word)); });
    return T.get(topics[0], 0) > T.get(topics[1], 0);""",
    lambda: (0.5, 0.5),
    documents=[[0, 1] * 6, [2, 3] * 6, [1, 0] * 6, [3, 2] * 6],
)

STICKS = """var stick = mem(j => beta(1, alpha)), pick = j => flip(stick(j)) ? j : pick(j + 1);
  var kind = mem(i => pick(0));"""
RESTAURANT = """var seats = reduce(function(y, zs) {
    var sizes = _.range(_.uniq(zs).length).map(k => zs.filter(z => z === k).length);
    return zs.concat(discrete(sizes.concat(alpha)));
        }, [], _.range(count)), kind = i => seats[i];"""


def clustering(name, prior, ys, wide, alpha, pair):
    ys = np.array(ys, float)
    body = f"""{prior} var centre = mem(k => gaussian(0, wide));
      ys.forEach((y, i) => observe(Gaussian({{mu: centre(kind(i)), sigma: 0.5}}), y));
      return kind({pair[0]}) === kind({pair[1]});"""

    def solve():
        ways = list(partitions(len(ys)))
        logs = [
            restaurant(z, alpha) + linear(np.eye(z.max() + 1)[z], ys, wide, 0.5)[0][0] for z in ways
        ]
        return moments(logs, [z[pair[0]] == z[pair[1]] for z in ways])

    trial(name, body, solve, ys=ys, wide=wide, alpha=alpha, count=len(ys))


POINTS = [-5.1, -4.8, -5.3, 3.0, 3.2, 4.5, 4.7, 4.4]
clustering("sticks-split", STICKS, POINTS, 10, 1, (3, 5))
clustering("sticks-vague", STICKS, POINTS, 100, 1, (0, 5))
clustering("sticks-many", STICKS, POINTS, 10, 3, (3, 5))
clustering("restaurant-split", RESTAURANT, POINTS, 10, 1, (3, 5))
clustering("restaurant-vague", RESTAURANT, POINTS, 100, 1, (0, 5))


def relational(name, prior, blocks, shape, pair):
    blocks = np.array(blocks)
    links = blocks[:, None] == blocks
    links[0, -1] = links[pair[0], 0] = ~links[0, -1]
    body = f"""{prior} var strength = mem((a, b) => beta(shape, shape));
      links.forEach((row, i) => row.forEach(function(link, j) {{
        if (i !== j) {{ observe(Bernoulli({{p: strength(kind(i), kind(j))}}), link); }} }}));
      return kind({pair[0]}) === kind({pair[1]});"""

    def solve():
        ways, others, logs = list(partitions(len(blocks))), ~np.eye(len(blocks), dtype=bool), []
        for z in ways:
            member = np.eye(z.max() + 1)[z]
            yes, no = (member.T @ (x & others) @ member for x in (links, ~links))
            fit = betaln(shape + yes, shape + no) - betaln(shape, shape)
            logs.append(restaurant(z, 1) + fit.sum())
        return moments(logs, [z[pair[0]] == z[pair[1]] for z in ways])

    trial(name, body, solve, links=links, shape=shape, alpha=1, count=len(blocks))


relational("relational-six", STICKS, [0, 0, 0, 1, 1, 1], 0.5, (1, 4))
relational("relational-eight", STICKS, [0, 0, 0, 0, 1, 1, 1, 1], 0.5, (1, 5))
relational("relational-restaurant", RESTAURANT, [0, 0, 0, 1, 1, 1, 2], 0.5, (3, 6))


def magnet():
    body = """var field = gaussian(0.01, 0.01), spins = repeat(12, () =>
        flip() ? 1 : -1), m = sum(spins);
      factor(0.2 * m * m + field * m); return m > 0;"""
    totals = np.array([sum(spins) for spins in product([-1, 1], repeat=12)])
    logs = 0.2 * totals**2 + 0.01 * totals + (0.01 * totals) ** 2 / 2
    trial("magnet", body, lambda: moments(logs - logsumexp(logs), totals > 0))


magnet()
