"""Enumeration against closed forms, and executions that must not see each other."""

from math import exp

import numpy as np
import pytest
from helpers import Recorder, evaluate, failure
from scipy import stats

from ppl.interpreter import Interpreter
from ppl.runtime.printing import to_json_text
from ppl.source import Source


def table(program, **settings):
    return {to_json_text(v): exp(s) for v, s in evaluate(program, **settings).outcomes()}


STEP = """
var ys = mapN(t => t % 3 === 0, T);
var step = (s, y) => { var n = flip(s ? 0.7 : 0.2); observe(Bernoulli({p: n ? 0.9 : 0.1}), y); n };
"""
CHAINS = {
    "tail": "var go = (s, t) => t === T ? s : go(step(s, ys[t]), t + 1); go(true, 0)",
    "non-tail": "var go = t => t < 0 ? true : step(go(t - 1), ys[t]); go(T - 1)",
    "slices": "var go = (s, ys) => ys.length ? go(step(s, ys[0]), ys.slice(1)) : s; go(true, ys)",
    "reduce": "reduce((y, s) => step(s, y), true, ys.toReversed())",
    "Array#reduce": "ys.reduce(step, true)",
    "mapData": "globalStore.s = true;"
    "mapData({data: ys}, y => { globalStore.s = step(globalStore.s, y) }); globalStore.s",
    "forEach": "globalStore.s = true;"
    "ys.forEach(y => { globalStore.s = step(globalStore.s, y) }); globalStore.s",
}


def forward_algorithm(steps):
    on = 1.0
    for t in range(steps):
        prior, hit = 0.7 * on + 0.2 * (1 - on), 0.9 if t % 3 == 0 else 0.1
        on = prior * hit / (prior * hit + (1 - prior) * (1 - hit))
    return on


@pytest.mark.parametrize("chain", CHAINS.values(), ids=CHAINS)
def test_long_hidden_markov_chain(chain):
    found = table(f"var T = 400; {STEP} Enumerate(() => {{ {chain} }})")
    assert found["true"] == pytest.approx(forward_algorithm(400))


def test_a_loop_whose_results_are_read_keeps_them_apart():
    found = table("Enumerate(() => { var xs = repeat(11, flip); sum(xs) })")
    assert found["2"] == pytest.approx(55 / 2048)


COIN = {"0": 0.5, "1": 0.5}
TWO_COINS = {"0": 0.25, "1": 0.5, "2": 0.25}
# A factor follows each choice, so that particles fork there as paths do.
ISOLATED = {
    "if (toss()) { shared.push(1) }; toss(); shared.length": COIN,
    "var xs = []; if (toss()) { xs.push(1) }; if (toss()) { xs.push(1) }; xs.length": TWO_COINS,
    "if (toss()) { _.extend(record, {n: 1}) }; toss(); record.n": COIN,
    "globalStore.n += toss(); globalStore.n += toss(); globalStore.n": TWO_COINS,
    "lucky('a') + lucky('a') + lucky('b') - lucky('a')": TWO_COINS,
    "var get = () => x; var x = toss(); toss(); +get()": COIN,
    "var get = () => x; var x = toss(); toss(); +called(get)": COIN,
    "var get = () => x; var x = toss(); expectation(Enumerate(get))": COIN,
    "globalStore.n = +toss(); expectation(Enumerate(() => globalStore.n))": COIN,
    "lucky('a'); expectation(Enumerate(() => lucky('a')))": COIN,
    "if (toss()) { shared.push(1) }; expectation(Enumerate(() => shared.length))": COIN,
    "Enumerate(() => { globalStore.n = 5; shared.push(1) });"
    "toss() + globalStore.n + shared.length": COIN,
}
SHARED = """
var shared = [], record = {n: 0}, toss = () => { var x = flip(); factor(0); x };
var lucky = mem(name => +toss()), called = cache(f => f());
globalStore.n = 0;
"""
PARTICLES = 1_000


@pytest.mark.parametrize(("model", "expected"), ISOLATED.items())
@pytest.mark.parametrize("method", ["'enumerate'", f"'SMC', particles: {PARTICLES}"])
def test_executions_do_not_leak(method, model, expected):
    program = f"""{SHARED} var d = Infer({{method: {method}}}, () => {{ {model} }});
        assert.ok(shared.length + record.n + globalStore.n === 0); d"""
    error = 1e-12 if "enumerate" in method else 4 * 0.5 / PARTICLES**0.5
    assert table(program) == pytest.approx(expected, abs=error)


@pytest.mark.parametrize("method", ["'enumerate'", "'SMC', particles: 50"])
def test_a_returned_function_keeps_its_own_late_variable(method):
    program = f"""
        var d = Infer({{method: {method}}}, () => {{
          var get = n => n ? get(n - 1) : x;
          factor(0);
          var x = flip();
          return {{get, x}};
        }});
        sort(map(r => `${{r.get(2)}} ${{r.x}}`, d.support()))"""
    assert evaluate(program) == ["false false", "true true"]


THREE = "[randomInteger(3), flip(0.3), flip()].map(Number).join('')"
PRUNED = "var x = discrete([1, 3, 2, 3]); condition(x !== 1); x + '' + binomial(0.4, 2)"


# The supports are those that WebPPL 0.9.15 finds.
@pytest.mark.parametrize(
    ("model", "strategy", "support"),
    [
        (THREE, "likelyFirst", "000 001 100 101 201"),
        (THREE, "depthFirst", "100 200 201 210 211"),
        (THREE, "breadthFirst", "000 001 010 011 111"),
        (PRUNED, "likelyFirst", "20 21 30 31"),
        (PRUNED, "depthFirst", "21 22 30 31 32"),
        (PRUNED, "breadthFirst", "00 01 02 20"),
    ],
)
def test_order_of_a_search_that_is_cut_off(model, strategy, support):
    program = f"Enumerate(() => {{ {model} }}, {{maxExecutions: 5, strategy: '{strategy}'}})"
    assert sorted(evaluate(program + ".support()")) == support.split()


def test_an_unbounded_model_is_refused_unless_it_is_cut_off():
    model = "var count = () => flip(0.6) ? 1 + count() : 0;"
    assert "does not end" in failure(f"{model} Enumerate(count)").message
    assert table(f"{model} Enumerate(count, 2)") == pytest.approx({"0": 0.625, "1": 0.375})


def test_a_small_grid_over_much_data_runs_natively():
    console = Recorder()
    posterior = evaluate(
        """var ys = mapN(i => Math.sin(i), 300), grid = _.range(-1, 1, .05);
        Infer({method: 'enumerate'}, () => {
          var mu = uniformDraw(grid), sigma = 1.5 + uniformDraw(grid);
          factor(sum(map(y => Gaussian({mu, sigma}).score(y), ys))); return sigma })""",
        console=console,
    )
    assert console.notes == ["enumeration ran on the graph"]
    grid = np.arange(-20, 20) / 20
    scores = stats.norm.logpdf(np.sin(np.arange(300))[:, None, None], grid[:, None], 1.5 + grid)
    weights = np.exp(scores.sum(axis=0)).sum(axis=0)
    assert posterior.mean() == pytest.approx(np.average(1.5 + grid, weights=weights))


@pytest.mark.parametrize("engine", ["general", "machine"])
@pytest.mark.parametrize(
    "test",
    [
        "condition(x === sample(other))",
        "condition(sample(other) == x)",
        "var y = sample(other); condition(x === y)",
    ],
)
def test_a_condition_on_a_draw_tries_only_the_value_that_matches(test, engine):
    console = Recorder()
    program = f"""var other = Binomial({{n: 3, p: 0.2}});
        var seen = x => {{ display(x); x }};
        Infer({{method: 'enumerate'}}, () => {{ var x = randomInteger(6); {test}; seen(x) }})"""
    posterior = evaluate(program, engine=engine, console=console)
    assert [exp(s) for _, s in posterior.outcomes()] == pytest.approx(
        stats.binom.pmf(range(4), 3, 0.2)
    )
    assert exp(posterior.log_evidence) == pytest.approx(1 / 6)
    assert sorted(console.lines) == ["0", "1", "2", "3"]


def test_a_condition_on_a_draw_costs_no_execution_for_each_value():
    program = """var other = Discrete({ps: mapN(i => i + 1, 2000)});
        var model = () => { var x = randomInteger(2000); condition(x === sample(other)); x };
        expectation(Infer(model))"""
    interpreter = Interpreter(Recorder(), native=False)
    assert interpreter.execute(Source(program)) == pytest.approx(2 * 1999 / 3)
    assert interpreter.run.work.done < 2000 * 2000


def test_a_loose_condition_on_a_draw_still_converts():
    program = """var other = Categorical({vs: [1, '1', true, 2, [1]], ps: [1, 2, 3, 4, 5]});
        Infer(() => { var y = sample(other); condition(y == 1); y })"""
    assert table(program) == pytest.approx(
        {"1": 1 / 11, '"1"': 2 / 11, "true": 3 / 11, "[1]": 5 / 11}
    )


def test_a_draw_that_never_matches_is_blamed_on_its_condition():
    error = failure(
        "Enumerate(() => {\n var y = sample(RandomInteger({n: 3}));\n condition(y === 7) })"
    )
    assert "never satisfied" in error.message
    assert error.span.position[0] == 3
