"""Variable elimination on models too large to search, against transfer matrices and the like."""

from functools import reduce
from itertools import product
from math import exp, log

import numpy as np
import pytest
from helpers import Recorder, evaluate, failure, output
from monte_carlo import LIMIT
from scipy import stats
from scipy.special import logsumexp

from ppl.distributions.marginal import SampledMarginal

MOVES = np.array([[0.8, 0.1, 0.1], [0.2, 0.6, 0.2], [0.0, 0.3, 0.7]])
SIGNS = np.array([[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.2, 0.2, 0.6]])


def signs(steps):
    return [(t * 7 + (t >> 2)) % 3 for t in range(steps)]


def chain(steps, body, method="method: 'enumerate'"):
    return evaluate(
        f"""var A = {MOVES.tolist()}, B = {SIGNS.tolist()}, ys = {signs(steps)};
        var see = (s, t) => observe(Discrete({{ps: B[s]}}), ys[t]);
        Infer({{{method}}}, () => {{ {body} }})"""
    )


def forward_backward(steps):
    """Each state's posterior, and the log evidence, for a chain that starts from state 0."""
    forward, evidence, belief = [], 0.0, np.eye(3)[0]
    for y in signs(steps):
        belief = belief @ MOVES * SIGNS[:, y]
        evidence += log(belief.sum())
        forward.append(belief := belief / belief.sum())
    posteriors, later = [], np.ones(3)
    for y, belief in zip(signs(steps)[::-1], forward[::-1], strict=True):
        posteriors.append(belief * later / (belief @ later))
        later = MOVES @ (SIGNS[:, y] * later)
        later /= later.sum()
    return np.array(posteriors[::-1]), evidence


PATH = "var path = ys.reduce(xs => [...xs, discrete(A[_.last(xs) ?? 0])], []);"
CHAINS = {
    "mem": "var s = mem(t => discrete(A[t ? s(t - 1) : 0]));"
    "mapN(t => see(s(t), t), ys.length); return s(30)",
    "drawn first": f"{PATH} mapIndexed((t, s) => see(s, t), path); return path[30]",
    "one factor": f"{PATH} factor(sum(map2((s, y) => Math.log(B[s][y]), path, ys)));"
    "return path[30]",
    "one condition": f"{PATH} var seen = map(s => discrete(B[s]), path);"
    "condition(_.isEqual(seen, ys)); return path[30]",
    "a conjunction": f"{PATH} var seen = map(s => discrete(B[s]), path);"
    "condition(all(t => seen[t] === ys[t], _.range(ys.length))); return path[30]",
    "branches": "var next = s => s === 0 ? discrete(A[0])"
    " : s === 1 ? discrete(A[1]) : discrete(A[2]);"
    "var s = mem(t => next(t ? s(t - 1) : 0)); mapN(t => see(s(t), t), ys.length); return s(30)",
    "names": "var vs = ['a', 'b', 'c'], table = _.zipObject(vs, A), at = {a: 0, b: 1, c: 2};"
    "var s = mem(t => categorical({ps: table[t ? s(t - 1) : 'a'], vs}));"
    "mapN(t => see(at[s(t)], t), ys.length); return at[s(30)]",
}


@pytest.mark.parametrize("body", CHAINS.values(), ids=CHAINS)
def test_how_a_chain_is_written_does_not_matter(body):
    found, (posteriors, evidence) = chain(120, body), forward_backward(120)
    assert [exp(found.score(float(s))) for s in range(3)] == pytest.approx(posteriors[30])
    assert found.log_evidence == pytest.approx(evidence)


def test_a_chain_too_long_to_search_is_still_exact():
    found = evaluate(
        """Infer(() => mapN(t => t, 31000).reduce(function(on, t) {
          var next = flip(on ? .7 : .2);
          factor(next === (t % 3 === 0) ? -1 : -3);
          return next;
        }, true))"""
    )
    belief, evidence = np.array([1.0, 0.0]), 0.0
    for t in range(31_000):
        belief = belief @ [[0.7, 0.3], [0.2, 0.8]] * np.exp([-1, -3] if t % 3 == 0 else [-3, -1])
        belief, evidence = belief / belief.sum(), evidence + log(belief.sum())
    assert exp(found.score(True)) == pytest.approx(belief[0], abs=1e-9)
    assert found.log_evidence == pytest.approx(evidence, rel=1e-10)


def test_a_whole_path_is_drawn_exactly():
    body = f"{PATH} mapIndexed((t, s) => see(s, t), path); return path"
    found, (posteriors, evidence) = chain(60, body, "samples: 5000"), forward_backward(60)
    paths = np.array(found.draws.values).astype(int)
    assert paths.shape == (5000, 60)
    assert found.log_evidence == pytest.approx(evidence)
    shares = (paths[:, :, None] == np.arange(3)).mean(axis=0)
    assert (abs(shares - posteriors) <= LIMIT * np.sqrt(0.25 / 5000)).all()
    assert MOVES[paths[:, :-1], paths[:, 1:]].all()
    joint = np.log(MOVES[[0, *paths[0, :-1]], paths[0]] * SIGNS[paths[0], signs(60)]).sum()
    assert found.draws.scores[0] == pytest.approx(joint)


def test_draws_keep_to_a_condition_on_their_sum():
    found = evaluate(
        "Infer(() => { var xs = repeat(80, flip); condition(sum(xs) === 5); return xs })"
    )
    coins = np.array(found.draws.values)
    assert (coins.sum(axis=1) == 5).all()
    assert abs(coins.mean(axis=0) - 1 / 16).max() < LIMIT * np.sqrt(1 / 16 / len(coins))


def test_a_wide_result_with_few_outcomes_is_listed():
    model = "() => { var xs = repeat(40, () => flip(.3)); condition(sum(xs) === 2); return xs }"
    found = evaluate(f"Infer({model})")
    assert [score for _, score in found.outcomes()] == pytest.approx([-log(780)] * 780)
    assert found.log_evidence == pytest.approx(stats.binom.logpmf(2, 40, 0.3))


def test_a_long_count_keeps_its_far_tail():
    found = evaluate("Enumerate(() => sum(repeat(400, () => flip(.01))))")
    scores = [score for _, score in found.outcomes()]
    assert scores == pytest.approx(stats.binom.logpmf(range(401), 400, 0.01))


def test_a_count_may_be_the_length_of_a_filtered_array():
    found = evaluate(
        "Enumerate(() => repeat(60, () => randomInteger(6)).filter(x => x > 3).length)"
    )
    assert found.weights() == pytest.approx(stats.binom.pmf(range(61), 60, 1 / 3))


def test_an_item_of_a_long_filtered_array_may_be_missing():
    found = evaluate("Enumerate(() => _.range(30).filter(i => flip(.1))[1] ?? -1)")
    second = stats.nbinom.pmf(np.arange(30) - 1, 2, 0.1)
    chances = [exp(found.score(float(i))) for i in range(-1, 30)]
    assert chances == pytest.approx([1 - second.sum(), *second])


def test_a_sum_of_dice_that_are_also_weighed_later():
    found = evaluate(
        """Enumerate(() => {
          var rolls = repeat(40, () => randomInteger(6));
          condition(sum(rolls) === 150);
          map(x => factor(-x / 2), rolls);
          return [rolls[0], rolls[39] > 2];
        })"""
    )
    weights = np.exp(-np.arange(6) / 2) / 6
    rest = reduce(np.convolve, [weights] * 38)
    joint = np.outer(weights, weights) * rest[150 - np.add.outer(range(6), range(6))]
    assert found.log_evidence == pytest.approx(log(joint.sum()))
    assert exp(found.score([5.0, True])) == pytest.approx(joint[5, 3:].sum() / joint.sum())


def test_a_field_of_a_long_list_of_records_is_read_on_the_graph():
    console = Recorder()
    found = evaluate(
        """var joint = Enumerate(() => {
          var a = randomInteger(100), b = randomInteger(150);
          condition(a > 1 || b < 50);
          return {a, b} });
        Enumerate(() => { var x = sample(joint); repeat(8, flip); return x.a })""",
        console=console,
    )
    assert console.notes[-1] == "enumeration ran on the graph"
    assert found.weights() == pytest.approx(np.array([50] * 2 + [150] * 98) / 14_800)


def test_a_row_of_a_long_table_is_found_by_arithmetic():
    found = evaluate(
        """var rows = mapN(i => [1 + i % 7, 1 + i % 5], 12 * 12 * 12);
        Enumerate(() => {
          var [a, b, c] = repeat(3, () => randomInteger(12));
          repeat(30, () => observe(Discrete({ps: rows[(a * 12 + b) * 12 + c]}), +flip(.2)));
          return a })"""
    )
    no, yes = 1 + np.arange(12**3) % 7, 1 + np.arange(12**3) % 5
    weights = (((0.8 * no + 0.2 * yes) / (no + yes)) ** 30).reshape(12, -1).sum(axis=1)
    assert found.weights() == pytest.approx(weights / weights.sum())


@pytest.mark.parametrize("key", ["a + ',' + b + ',' + c", "[a, b, c].join()"])
def test_a_row_of_a_long_table_is_found_by_text(key):
    names, chances = "abcdefghijk", (1 + np.arange(11**3) % 7) / 9
    table = dict(zip(map(",".join, product(names, repeat=3)), chances.tolist(), strict=True))
    found = evaluate(
        f"""var table = {table}, names = {list(names)};
        Enumerate(() => {{
          var [a, b, c] = repeat(3, () => uniformDraw(names)), p = table[{key}];
          condition(sum(repeat(40, () => flip(p))) === 9);
          return a }})"""
    )
    weights = stats.binom.pmf(9, 40, chances).reshape(11, -1).sum(axis=1)
    assert [exp(found.score(name)) for name in names] == pytest.approx(weights / weights.sum())


def test_a_state_that_is_text_may_be_looked_up_from_the_last():
    found = evaluate(
        """var next = {up: ['up', 'down'], down: ['up', 'out'], out: ['down', 'out']};
        Enumerate(() => repeat(40, () => discrete([3, 7])).reduce((s, x) => next[s][x], 'up'))"""
    )
    moves = np.array([[0.3, 0.7, 0], [0.3, 0, 0.7], [0, 0.3, 0.7]])
    chances = [exp(found.score(state)) for state in ("up", "down", "out")]
    assert chances == pytest.approx(np.linalg.matrix_power(moves, 40)[0])


def grid(side, method):
    return f"""Infer({{{method}}}, () => {{
      var spins = repeat({side}, () => repeat({side}, () => flip(.6) ? 1 : -1));
      mapN(i => mapN(j => {{
        if (i > 0) {{ factor(.2 * spins[i][j] * spins[i - 1][j]) }}
        if (j > 0) {{ factor(.2 * spins[i][j] * spins[i][j - 1]) }}
      }}, {side}), {side});
      return spins[0][0];
    }})"""


def test_a_grid_matches_its_transfer_matrix():
    rows = np.array(list(product([1, -1], repeat=8)))
    own = 0.2 * (rows[:, 1:] * rows[:, :-1]).sum(axis=1) + np.log(0.5 + 0.1 * rows).sum(axis=1)
    weights = own
    for _ in range(7):
        weights = own + logsumexp(weights + 0.2 * rows @ rows.T, axis=1)
    found = evaluate(grid(8, "method: 'enumerate'"))
    assert found.log_evidence == pytest.approx(logsumexp(weights))
    assert found.mean() == pytest.approx(np.exp(weights - logsumexp(weights)) @ rows[:, 0])


TANGLE = """() => {
  var xs = repeat(40, flip);
  mapN(i => mapN(j => factor(xs[i] === xs[j] ? .01 : 0), i), 40);
  return xs[0];
}"""


def test_a_model_that_is_too_wide_is_refused_or_sampled():
    assert "widest table would have about 10^12 entries" in failure(f"Enumerate({TANGLE})").message
    assert isinstance(evaluate(f"Infer({{samples: 20}}, {TANGLE})"), SampledMarginal)


def test_conditions_on_a_few_choices_do_not_start_a_search_of_a_wide_model():
    model = """() => {
      var on = mem((i, j) => flip(i && j ? (on(i - 1, j) + on(i, j - 1) + 1) / 4 : .5));
      mapN(i => condition(on(i, 27)), 28);
      return on(3, 3) }"""
    assert "widest table" in failure(f"Enumerate({model})").message


def test_a_wide_model_whose_choices_are_mostly_certain_is_searched():
    found = evaluate(
        """Enumerate(() => {
          var edge = repeat(9, flip);
          var on = mem((i, j) =>
            i && j ? flip(on(i - 1, j) && on(i, j - 1) ? 1 : 0) : edge[(i + j) % 9]);
          condition(on(28, 28));
          return sum(edge) })"""
    )
    assert found.log_evidence == pytest.approx(-9 * log(2))


def test_a_wide_model_with_few_states_is_still_exact():
    found = evaluate(
        """var turn = xs => [...xs.slice(1), xs[0]], start = mapN(i => i === 0, 30);
        var walk = (t, xs) => {
          if (t === 0) { return xs.indexOf(true) }
          var moves = flip(.3), turned = turn(xs);
          return walk(t - 1, mapIndexed((i, x) => moves ? turned[i] : x, xs)) };
        Enumerate(() => walk(40, start))"""
    )
    assert exp(found.score(25.0)) == pytest.approx(stats.binom.pmf([5, 35], 40, 0.3).sum())


def test_a_model_that_was_once_too_wide_is_tried_again():
    found = evaluate(
        """var linked = reach => Infer({samples: 20}, () => {
          var xs = repeat(40, flip);
          mapN(i => mapN(j => factor(xs[i] === xs[i - j - 1] ? 1 : 0), Math.min(i, reach)), 40);
          factor(xs[1] ? 0 : -1000);
          return xs[0] });
        linked(40);
        linked(1)"""
    )
    assert exp(found.score(True)) == pytest.approx(exp(1) / (1 + exp(1)))


def test_a_grid_that_would_take_too_long_to_weigh_is_sampled():
    found = evaluate(
        """var grid = _.range(1, 3, .02), ys = mapN(i => 2 + 2 * Math.sin(i), 400);
        Infer({samples: 20}, () => {
          var a = uniformDraw(grid), b = uniformDraw(grid), sigma = uniformDraw(grid);
          mapIndexed((i, y) => observe(Gaussian({mu: a + b * Math.cos(i), sigma}), y), ys);
          return a })"""
    )
    assert isinstance(found, SampledMarginal)


def test_a_result_that_is_too_large_to_list_is_refused(monkeypatch):
    monkeypatch.setattr("ppl.inference.exact.elimination.MOST_OUTCOMES", 1_000)
    assert "too many outcomes to list" in failure("Enumerate(() => repeat(50, flip))").message


def test_impossible_evidence_names_the_condition_that_nothing_passes():
    error = failure(
        """Enumerate(() => { var xs = repeat(50, flip);
          condition(sum(xs) > 40);
          condition(sum(xs) < 30);
          condition(xs[0]) })"""
    )
    assert "never satisfied" in error.message
    assert "test.ppl:3" in str(error)


def test_an_error_that_a_condition_prevents_does_no_harm():
    found = evaluate(
        """Enumerate(() => {
          var n = sum(repeat(50, () => flip(.02)));
          condition(n > 0);
          return randomInteger(n) === 0 })"""
    )
    counts = stats.binom.pmf(range(1, 51), 50, 0.02)
    assert exp(found.score(True)) == pytest.approx((counts / range(1, 51)).sum() / counts.sum())


def test_the_support_is_in_the_order_of_a_search():
    model = """() => {
      var xs = repeat(14, () => flip(.4)), k = uniformDraw(['p', 'q', 'r']);
      condition(sum(xs) > 3);
      return {k, head: xs[0], many: sum(xs) > 8} }"""
    program = "display(JSON.stringify(Enumerate(%s).support()))"
    searched = output(program % f"{model}, {{strategy: 'depthFirst'}}")
    assert output(program % model) == searched
