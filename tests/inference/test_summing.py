"""Finite choices summed out under gradients, against quadrature over the one continuous choice."""

from functools import reduce

import numpy as np
import pytest
from helpers import evaluate
from monte_carlo import assert_means
from scipy import stats
from scipy.special import logsumexp

from ppl.native.graph.walking import in_order
from ppl.native.tracing import trace
from ppl.runtime.run import current

NUTS = "method: 'MCMC', kernel: 'NUTS', chains: 2, samples: 5000"
MU = np.linspace(-6, 8, 2_801)
P = np.linspace(0, 1, 2_001)[1:-1]
YS = np.round(1.2 + 1.3 * np.sin(np.arange(40) / 3) + np.cos(np.arange(40) * 2.0), 2)
COUNTS = np.array([0, 0, 2, 0, 1, 0, 0, 3, 1, 0] * 4)


def means(weights, **values):
    return {name: np.average(value, weights=weights) for name, value in values.items()}


def mixture():
    on, off = 0.6 * stats.norm.pdf(YS[:, None], MU), 0.4 * stats.norm.pdf(YS[:, None])
    weights = stats.norm.pdf(MU, 0, 2) * (on + off).prod(axis=0)
    return means(weights, x=MU, first=(on / (on + off))[0], count=(on / (on + off)).sum(axis=0))


def hidden_markov():
    def likelihood(start):
        signs = np.stack([stats.norm.pdf(YS[:, None], 0 * MU), stats.norm.pdf(YS[:, None], MU)], -1)
        moves = np.array([[0.8, 0.2], [0.3, 0.7]])
        return reduce(lambda b, sign: b @ moves * sign, signs[1:], start * signs[0]).sum(axis=1)

    on, off = likelihood(np.array([0, 0.2])), likelihood(np.array([0.8, 0]))
    return means(stats.norm.pdf(MU, 0, 2) * (on + off), x=MU, first=on / (on + off))


def change_point():
    means_by_change = np.where(np.arange(40)[:, None] < np.arange(40), MU[::10, None, None], 1.0)
    joint = stats.norm.pdf(YS[:, None], means_by_change).prod(axis=1)
    joint *= stats.norm.pdf(MU[::10, None], 0, 2)
    return means(joint.sum(axis=1), x=MU[::10], change=joint @ np.arange(40) / joint.sum(axis=1))


def occupancy():
    here, absent = 0.7 * stats.binom.pmf(COUNTS[:, None], 4, P), 0.3 * (COUNTS[:, None] == 0)
    return means((here + absent).prod(axis=0), x=P, count=(here / (here + absent)).sum(axis=0))


def conditioned_count():
    counts = np.arange(8, 13)[:, None]
    joint = stats.binom.pmf(counts, 12, P) * stats.beta.pdf(P, 4, 4)
    share = (joint * counts / 12).sum(axis=0) / joint.sum(axis=0)
    return means(joint.sum(axis=0), x=P, first=share, count=12 * share)


CHAIN = """var x = gaussian(0, 2);
  var on = mem(t => %s);
  mapIndexed((t, y) => observe(Gaussian({mu: on(t) ? x : 0, sigma: 1}), y), ys);
  return {x, first: !!on(0)}"""
MODELS = {
    "mixture": (
        """var x = gaussian(0, 2), labels = map(function(y) {
          var on = flip(.6);
          if (on) { observe(Gaussian({mu: x, sigma: 1}), y) }
          else { factor(-y * y / 2 - .9189385332) }
          return on }, ys);
        return {x, first: labels[0], count: sum(labels)}""",
        mixture,
    ),
    "chain of tables": (CHAIN % "discrete([[.8, .2], [.3, .7]][t ? on(t - 1) : 0])", hidden_markov),
    "chain of branches": (CHAIN % "t > 0 && on(t - 1) ? flip(.7) : flip(.2)", hidden_markov),
    "change point": (
        """var x = gaussian(0, 2), change = randomInteger(40);
        var score = (t, y) => Gaussian({mu: t < change ? x : 1, sigma: 1}).score(y);
        factor(sum(mapIndexed(score, ys)));
        return {x, change}""",
        change_point,
    ),
    "occupancy": (
        """var x = uniform(0, 1), here = repeat(40, () => flip(.7));
        map2((z, y) => observe(Binomial({n: 4, p: z * x}), y), here, counts);
        return {x, count: sum(here)}""",
        occupancy,
    ),
    "conditioned count": (
        """var x = beta(4, 4), coins = repeat(12, () => flip(x));
        condition(sum(coins) >= 8);
        return {x, first: coins[0], count: sum(coins)}""",
        conditioned_count,
    ),
}


def run(text, body, **names):
    data = f"var ys = {YS.tolist()}, counts = {COUNTS.tolist()};"
    return evaluate(f"{data} var model = () => {{ {body} }}; {text}", **names)


def discrete_choices_left(body):
    def left(at, model):
        kept = trace(current(), at, model, "NUTS").weighed_choices()
        return float(sum(not choice.dist.continuous for choice in kept))

    return run("left(model)", body, left=left)


@pytest.mark.parametrize("name", MODELS)
def test_nuts_sums_finite_choices_out_and_draws_them(name):
    body, truth = MODELS[name]
    assert discrete_choices_left(body) == 0
    assert_means(run(f"Infer({{{NUTS}}}, model)", body), truth(), sharpness=0.05)


def summed_weight(body, coordinate):
    """The total of the factors that are left, when the one continuous choice has a coordinate."""

    def weight(at, model):
        graph = trace(current(), at, model, "NUTS")
        [choice] = graph.weighed_choices()
        known = {choice.held[0]: coordinate}
        for node in in_order(graph.factors):
            if node not in known:
                known[node] = node.op(*[known.get(arg, arg) for arg in node.args])
        return sum(known[factor] for factor in graph.factors)

    return run("weight(model)", body, weight=weight)


MOVES = {
    "all possible": lambda p: [[p, 1, 2], [1, 4, p], [p * p, p, 1]],
    "one way": lambda p: [[p, 1, 0], [0, p, 1], [0, 0, p]],
    "masked": lambda p: [[p, p, 0 * p], [0 * p, p, p], [0 * p, 0 * p, p]],
}
MOVES_AS_WRITTEN = {
    "all possible": "[[p, 1, 2], [1, 4, p], [p * p, p, 1]]",
    "one way": "[[p, 1, 0], [0, p, 1], [0, 0, p]]",
    "masked": "[[p, p, 0 * p], [0 * p, p, p], [0 * p, 0 * p, p]]",
}


@pytest.mark.parametrize("chains", [1, 2])
@pytest.mark.parametrize("name", MOVES)
def test_a_state_that_falls_far_behind_can_still_win(name, chains):
    """Early data favour the last state by far more than a float can hold, and later the first."""
    ys, p = [2.0] * 5 + [0.0] * 10, 1 / (1 + np.exp(-0.4))
    body = f"""var p = beta(2, 2), moves = {MOVES_AS_WRITTEN[name]};
      repeat({chains}, () => {ys}.reduce(function(before, y) {{
        var state = discrete(moves[before]);
        observe(Gaussian({{mu: state, sigma: .02}}), y);
        return state }}, 0))"""
    moves, belief = np.array(MOVES[name](p)), np.array([0, -np.inf, -np.inf])
    with np.errstate(divide="ignore"):
        moves = np.log(moves / moves.sum(axis=1, keepdims=True))
    for y in ys:
        belief = logsumexp(belief[:, None] + moves, axis=0) + stats.norm.logpdf(y, range(3), 0.02)
    assert summed_weight(body, 0.4) == pytest.approx(chains * logsumexp(belief), rel=1e-12)


def test_parts_that_are_alike_keep_their_own_data():
    body = """var x = gaussian(0, 1);
      map2(function(y, n) {
        var on = flip(Math.sigmoid(x * y));
        observe(Gaussian({mu: on ? x : y / 2, sigma: 1}), y);
        observe(Binomial({n: 4, p: on ? .3 : 0}), n) }, ys, counts)"""
    share = 1 / (1 + np.exp(-0.7 * YS))
    on = share * stats.norm.pdf(YS, 0.7) * stats.binom.pmf(COUNTS, 4, 0.3)
    off = (1 - share) * stats.norm.pdf(YS, YS / 2) * (COUNTS == 0)
    assert summed_weight(body, 0.7) == pytest.approx(np.log(on + off).sum(), rel=1e-12)


def test_a_draw_has_the_score_of_the_whole_execution():
    body = """var x = gaussian(0, 1), on = flip(.3);
      observe(Gaussian({mu: on ? x : 0, sigma: 1}), 1); return {x, on}"""
    draws = run("Infer({method: 'MCMC', kernel: 'NUTS', samples: 50}, model)", body).draws
    x, on = draws.columns["x"], draws.columns["on"]
    expected = stats.norm.logpdf(x) + np.log(np.where(on, 0.3, 0.7)) + stats.norm.logpdf(1, x * on)
    assert draws.scores == pytest.approx(expected)


def test_choices_stay_where_summing_would_not_pay():
    tangled = """var x = gaussian(0, 1), on = repeat(25, flip), label = flip();
      observe(Gaussian({mu: label ? x : 0, sigma: 1}), 1);
      observe(Gaussian({mu: sum(mapIndexed((i, z) => z ? x * i : 0, on)), sigma: 1}), 3)"""
    assert discrete_choices_left(tangled) == 25


def test_a_choice_stays_to_carry_a_chain_between_its_modes():
    body = """var high = flip(.3), x = gaussian(high ? 30 : -30, 1), label = flip();
      observe(Gaussian({mu: label ? Math.abs(x) : 29, sigma: 2}), 30); return {high}"""
    assert discrete_choices_left(body) == 1
    assert_means(run(f"Infer({{{NUTS}}}, model)", body), {"high": 0.3})


@pytest.mark.parametrize("name", ["mixture", "chain of tables", "occupancy"])
@pytest.mark.parametrize("method", ["laplace", "optimize"])
def test_an_approximation_sums_them_out_too(method, name):
    """These posteriors are nearly normal, so each mean is within a fraction of its spread."""
    body, truth = MODELS[name]
    columns = run(f"Infer({{method: '{method}', samples: 4000}}, model)", body).draws.columns
    for key, expected in truth().items():
        assert abs(columns[key].mean() - expected) < 0.2 * columns[key].std(), key


def test_laplace_finds_the_mode_of_the_values_once_labels_are_summed_out():
    body = """var w = dirichlet([2, 3]);
      map(y => observe(Gaussian({mu: [0, 2][discrete(w)], sigma: 1}), y), ys); return T.get(w, 0)"""
    density = stats.beta.logpdf(P, 2, 3)
    density += np.log(
        P * stats.norm.pdf(YS[:, None]) + (1 - P) * stats.norm.pdf(YS[:, None], 2)
    ).sum(0)
    top, found = density.argmax(), run("Infer({method: 'laplace'}, model)", body)
    curvature = -np.diff(density[top - 1 : top + 2], 2)[0] / (P[1] - P[0]) ** 2
    assert found.mu == pytest.approx(P[top], abs=P[1] - P[0])
    assert found.sigma == pytest.approx(curvature**-0.5, rel=0.01)
