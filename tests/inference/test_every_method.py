"""What holds for every sampler: its scores, its seed, its errors and its warnings."""

import numpy as np
import pytest
from helpers import ENGINES, Recorder, evaluate, failure
from known_posteriors import SMOOTH
from monte_carlo import assert_means, infer
from scipy import stats

# It has a hierarchy, a branch, a vector, and a choice that no factor depends on.
MODEL = """var s = gamma(3, 0.5), on = flip(0.4), x = on ? gaussian(1, s) : uniform(-s, s);
    var p = T.get(dirichlet(Vector([2, 3])), 0);
    observe(Gaussian({mu: x, sigma: 1}), 0.5); factor(-p);
    return {s, on, x, p, later: gaussian(x, 2)}"""
METHODS = {
    "forward": ("method: 'forward', samples: ", 10_000),
    "rejection": ("method: 'rejection', samples: ", 5_000),
    "SMC": ("method: 'SMC', particles: ", 1_000),
    # These two are long enough that only some of their states are kept.
    "MH": ("method: 'MCMC', chains: 2, lag: 1, samples: ", 20_000),
    "NUTS": ("method: 'MCMC', kernel: 'NUTS', chains: 2, burn: 30, samples: ", 9_000),
    "rejuvenation": ("method: 'SMC', rejuvSteps: 3, particles: ", None),
    "PMCMC": ("method: 'PMCMC', sweeps: 3, particles: ", None),
}
RUNS = [
    (name, engine)
    for name in METHODS
    for engine in ENGINES
    if engine == "general" or METHODS[name][1]
]


def run(method, engine, seed=1):
    options, native_size = METHODS[method]
    return infer(options + str(native_size if engine == "auto" else 15), MODEL, engine, seed)


@pytest.mark.parametrize(("method", "engine"), RUNS)
def test_a_score_is_the_log_joint(method, engine):
    marginal = run(method, engine)
    s, on, x, p, later = (marginal.draws.columns[name] for name in ("s", "on", "x", "p", "later"))
    joint = stats.gamma.logpdf(s, 3, scale=0.5) + stats.beta.logpdf(p, 2, 3)
    joint += np.where(on, np.log(0.4) + stats.norm.logpdf(x, 1, s), np.log(0.6 / (2 * s)))
    joint += stats.norm.logpdf(later, x, 2)
    joint += 0 if method == "forward" else stats.norm.logpdf(0.5, x) - p
    np.testing.assert_allclose([sample["score"] for sample in marginal.samples], joint, atol=1e-8)


@pytest.mark.parametrize(("method", "engine"), RUNS)
def test_the_seed_decides_the_draws(method, engine):
    first, again, other = (run(method, engine, seed).draws.columns["later"] for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize("method", ["rejection", "SMC", "MH"])
@pytest.mark.parametrize(
    "body",
    [
        "var s = gaussian(1, 1); observe(Gaussian({mu: 0, sigma: s}), 9); return s",
        "var s = gaussian(1, 1); factor(-s * s); return gaussian(0, s)",
        "var s = gaussian(1, 1); factor(-Math.sqrt(s)); return s",
        "var k = randomInteger(3); factor(-k); return [{a: 1}, {a: 2}][k].a",
        "var k = randomInteger(3); factor(-sample(Infer(() => { condition(k > 0); flip() + 0 })))",
    ],
)
def test_all_engines_give_the_same_error(method, body):
    options, size = METHODS[method]
    text = f"Infer({{{options}{size}}}, () => {{\n{body} }})"
    general, native = (str(failure(text, engine=engine)).split("got")[0] for engine in ENGINES)
    assert native == general
    assert native.startswith("test.ppl:2:")


@pytest.mark.parametrize("engine", ENGINES)
def test_rejection_under_a_bound(engine):
    body = """var x = gaussian(0, 1); observe(Gaussian({mu: x, sigma: 0.2}), 1); factor(3);
        return {x, square: (x - 25 / 26) ** 2}"""
    size = 20_000 if engine == "auto" else 1_000
    options = f"method: 'rejection', maxScore: 3.7, samples: {size}"
    marginal = infer(options, body, engine)
    assert_means(marginal, {"x": 25 / 26, "square": 1 / 26})
    too_low = f"Infer({{method: 'rejection', maxScore: 3.69, samples: {size}}}, () => {{{body}}})"
    assert "above the bound" in failure(too_low, engine=engine).message


@pytest.mark.parametrize("method", ["rejection", "SMC", "MH"])
@pytest.mark.parametrize(
    ("count", "parity", "mean"),
    [("streak()", 0, 1.62 / 0.19), ("repeat(poisson(28), () => 0).length", 1, 28.0)],
)
def test_a_condition_cannot_hide_that_a_model_was_cut_off(count, parity, mean, method):
    text = f"""var streak = () => flip(0.9) ? 1 + streak() : 0;
        Infer({{{METHODS[method][0]}5000}}, function() {{
          var n = {count}; condition(n % 2 === {parity}); return n }})"""
    marginal = evaluate(text)
    assert marginal.draws.columns["value"].max() > 35
    assert_means(marginal, {"value": mean})


DEFAULTS = {
    "a loose posterior": (*SMOOTH["beta and binomial"], "rejection ran on the graph"),
    "a tight posterior": (
        "var x = gaussian(0, 100); observe(Gaussian({mu: x, sigma: 0.001}), 7); return {x}",
        {"x": 7.0},
        "NUTS ran on the graph",
    ),
    "a rare condition": (
        "var x = gaussian(0, 1); condition(x > 4); return {x}",
        {"x": stats.truncnorm.mean(4, np.inf)},
        "MH ran on the graph",
    ),
    "an unbounded recursion": (
        """var walk = x => x > 1 ? 0 : 1 + walk(x + uniform(0, 1));
        var n = walk(0); condition(n > 2); return {n}""",
        {"n": 2 * np.e - 2},
        "rejection",
    ),
    "an observation that bounds a choice": (
        """var top = uniform(0, 1000);
        map(y => observe(Uniform({a: 0, b: top}), y), [3, 10, 7, 1, 4, 4, 9, 2]); return {top}""",
        {"top": 70 / 6},
        "MH ran on the graph",
    ),
}


@pytest.mark.parametrize("name", DEFAULTS)
def test_the_default_method(name):
    (body, truth, note), console = DEFAULTS[name], Recorder()
    assert_means(evaluate(f"Infer(() => {{ {body} }})", console=console), truth)
    assert console.warnings == []
    assert note in console.notes[-1]


def test_the_default_method_is_exact_where_it_can_be():
    console = Recorder()
    text = "Infer(() => { var n = binomial(0.1, 30); condition(n > 28); return n }).score(30)"
    assert evaluate(text, console=console) == pytest.approx(-np.log(271))
    assert console.notes[-1] == "Infer enumerated the model exactly"


def test_the_default_method_refuses_an_impossible_model():
    error = failure("Infer(() => { var x = uniform(0, 1);\ncondition(x > 2); return x })")
    assert "never satisfied" in error.message
    assert str(error).startswith("test.ppl:2:")


def warnings(options, body, engine="auto"):
    console = Recorder()
    infer(f"method: 'MCMC', {options}", body, engine, console=console)
    return " ".join(console.warnings)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("result", ["x", "gaussian(x, 1)"])
def test_a_stuck_chain_warns_even_if_fresh_draws_hide_it(result, engine):
    body = """var x = sample(Gaussian({mu: 0, sigma: 1}),
        {driftKernel: x => Gaussian({mu: x, sigma: 1e-4})}); factor(-x * x); return """
    assert "has not mixed" in warnings("samples: 2000", body + result, engine)


def test_chains_in_different_modes_warn():
    body = "var x = gaussian(0, 5); observe(Gaussian({mu: x * x, sigma: 0.1}), 9); return x"
    assert "R-hat" in warnings("kernel: 'NUTS', chains: 8, samples: 200", body)


def test_divergences_warn():
    body = "var x = gaussian(0, 1); factor(-Math.exp(40 * x)); return x"
    assert "diverged" in warnings("kernel: {NUTS: {targetAccept: 0.6}}, samples: 500", body)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", ["normal mean", "gamma and poisson"])
def test_a_healthy_chain_says_nothing(name, engine):
    assert warnings("samples: 2000", SMOOTH[name][0], engine) == ""


def test_the_default_rejects_under_a_hard_condition_that_a_chain_could_hardly_cross():
    console = Recorder()
    marginal = evaluate(
        """var wait = p => flip(p) ? 0 : 1 + wait(p);
        Infer(() => { var p = uniform(.1, .5); repeat(20, flip); condition(wait(p) === 8); p })""",
        engine="general",
        console=console,
    )
    assert "rejection ran on the interpreter" in console.notes
    ps = np.linspace(0.1, 0.5, 4001)
    assert_means(marginal, {"value": np.average(ps, weights=ps * (1 - ps) ** 8)})


def test_the_default_can_sample_with_a_factor():
    marginal = evaluate("""Infer(() => {
      gaussian(0, 1); sampleWithFactor(Bernoulli({p: .5}), heads => heads ? 0 : -1) })""")
    assert_means(marginal, {"value": 1 / (1 + np.exp(-1))})


def test_a_program_s_own_seed_repeats_what_follows():
    means = evaluate("""repeat(40, () => {
      util.seedRNG(1); expectation(Infer({method: 'forward', samples: 2000}, () => gaussian(0, 1)))
    })""")
    assert len(set(means)) == 1


def test_an_error_names_the_seed_that_the_run_started_from():
    text = "var a = gaussian(0, 1); util.seedRNG(5); gaussian(0, 1); error('at ' + a)"
    first = failure(text, seed=None)
    assert failure(text, seed=first.seed).message == first.message
