"""Guides that can hold the exact posterior must find it, on and off the graph."""

from math import exp, log, pi

import numpy as np
import pytest
from helpers import ENGINES, Recorder, evaluate, failure

DRAWS = 2000
DATA = np.random.default_rng(0).normal(2, 1, 8).tolist()
# The posterior of a mean with a standard Gaussian prior, and noise of 1.
MEAN, SD = sum(DATA) / 9, 1 / 3
# Shrinking steps settle, so what is left is the error of the draws and about as much again.
SETTLING = "steps: 1500, optMethod: {sgd: {stepSize: 0.03, stepSizeDecay: 0.997}}"
ADAM = "steps: 1500, optMethod: {adam: {stepSize: 0.01}}"


def fit(body, engine, options=SETTLING, native=True, **data):
    console = Recorder()
    text = f"Infer({{method: 'optimize', samples: {DRAWS}, {options}}}, () => {{ {body} }})"
    marginal = evaluate(text, engine=engine, console=console, data=DATA, **data)
    assert ("optimize ran on the graph" in console.notes) == (native and engine == "auto")
    return marginal.draws.columns


def assert_gaussian(column, mean, sd, errors=6):
    """`errors` counts standard errors of the draws."""
    assert column.mean() == pytest.approx(mean, abs=errors * sd / DRAWS**0.5)
    assert column.std() == pytest.approx(sd, abs=errors * sd / DRAWS**0.5)


def assert_chance(column, p):
    assert column.mean() == pytest.approx(p, abs=6 * (p * (1 - p) / DRAWS) ** 0.5)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("reparam", ["true", "false"])
@pytest.mark.parametrize(
    "guide", ["undefined", "() => Gaussian({mu: param(), sigma: Math.exp(param())})"]
)
def test_a_gaussian_mean(engine, reparam, guide):
    body = f"""var options = {{guide: {guide}, reparam: {reparam}}};
      var mu = sample(Gaussian({{mu: 0, sigma: 1}}), options);
      observe(Gaussian({{mu, sigma: Math.sqrt(1 / 8)}}), listMean(data));
      return mu;"""
    options = "steps: 2500, optMethod: {sgd: {stepSize: 0.02, stepSizeDecay: 0.9985}}, clip: 20"
    assert_gaussian(fit(body, engine, options)["value"], MEAN, SD)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_positive_choice_is_weighed_with_its_jacobian(engine):
    body = """var x = sample(LogNormal({mu: 0, sigma: 1}));
      observe(Gaussian({mu: Math.log(x), sigma: 1}), 2);
      return Math.log(x);"""
    assert_gaussian(fit(body, engine)["value"], 1, 0.5**0.5)


@pytest.mark.parametrize("engine", ENGINES)
def test_discrete_choices_in_branches_and_plates(engine):
    body = """var a = categorical([0.2, 0, 0.8], ['x', 'never', 'y']);
      if (a === 'x') { factor(flip(0.3) ? 2 : 0); }
      var [b, c] = mapData({data: [1, -1]}, function(y) {
        var z = flip();
        factor(z * y);
        return z;
      });
      factor(c ? 2 : 0);
      return {a: a === 'x', b, c};"""
    columns, weight = fit(body, engine, ADAM), 0.2 * (0.3 * exp(2) + 0.7)
    assert_chance(columns["a"], weight / (weight + 0.8))
    assert_chance(columns["b"], 1 / (1 + exp(-1)))
    assert_chance(columns["c"], 1 / (1 + exp(-1)))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("batch", ["undefined", "1"])
def test_items_that_share_a_choice_all_weigh_on_it(engine, batch):
    body = f"""var z = mem(() => flip());
      mapData({{data: [-1, 1, 1], batchSize: {batch}}}, y => factor(z() ? y : 0));
      return z();"""
    assert_chance(fit(body, engine, ADAM)["value"], 1 / (1 + exp(-1)))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_choice_pays_for_the_mem_entry_that_it_causes(engine):
    body = """var costly = mem(() => factor(-2));
      if (flip(1e-9)) { costly(); }
      var b = flip();
      if (b) { costly(); }
      return b;"""
    options = "steps: 1500, optMethod: {adam: {stepSize: 0.03}}"
    assert_chance(fit(body, engine, options)["value"], 1 / (1 + exp(2)))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("rows", "datum"),
    [
        ("data", "row"),
        ("data", "data[i]"),
        ("map(y => ({name: 'n' + y, y: Vector([y])}), data)", "T.get(row.y, 0)"),
        ("map(y => '' + y, data)", "parseFloat(row)"),
    ],
)
def test_mini_batches_are_scaled_up(engine, rows, datum):
    body = f"""var mu = gaussian(0, 1);
      mapData({{data: {rows}, batchSize: 2}},
        (row, i) => observe(Gaussian({{mu, sigma: 1}}), {datum}));
      return mu;"""
    assert_gaussian(fit(body, engine)["value"], MEAN, SD, errors=8)


@pytest.mark.parametrize("engine", ENGINES)
def test_items_of_a_mini_batch_keep_their_own_guides(engine):
    body = """var found = mapData({data: [-4, 4], batchSize: 1}, function(y) {
        var x = gaussian(0, 1);
        observe(Gaussian({mu: x, sigma: 1}), y);
        return x;
      });
      return found;"""
    columns = fit(body, engine)
    assert_gaussian(columns["0"], -2, 0.5**0.5, errors=8)
    assert_gaussian(columns["1"], 2, 0.5**0.5, errors=8)


def test_a_model_that_cannot_be_traced_stays_on_the_tape():
    body = (
        "var x = gaussian(0, 1); x.toFixed(2); observe(Gaussian({mu: x, sigma: 1}), 2); return x;"
    )
    assert_gaussian(fit(body, "auto", native=False)["value"], 1, 0.5**0.5)


@pytest.mark.parametrize(
    ("prior", "mean", "sd"), [("Poisson({mu: 4})", 4, 2), ("Geometric({p: 0.2})", 4, 20**0.5)]
)
def test_unbounded_counts(prior, mean, sd):
    column = fit(f"return sample({prior});", "auto", "steps: 20000")["value"]
    assert_gaussian(column, mean, sd)


def test_a_branch_not_taken_may_be_undefined():
    body = """var x = gaussian(0, 1), root = x > 0 ? Math.sqrt(x) : Math.sqrt(-x);
      factor(-0.5 * root ** 4);
      return x;"""
    assert_gaussian(fit(body, "auto")["value"], 0, 0.5**0.5)


def climb(options, engine="general"):
    """Where x ends on -(x - 3)^2 / 2, from 1."""
    return evaluate(
        f"""var x = () => param({{name: 'x', mu: 1, sigma: 0}});
        Optimize({{{options}, model() {{ factor(-0.5 * (x() - 3) ** 2); }}}});
        x()""",
        engine=engine,
    )


@pytest.mark.parametrize(
    ("options", "end"),
    [
        ("steps: 0, optMethod: 'gd'", 1),
        ("steps: 2, optMethod: 'gd'", 1 + 0.2 + 0.18),
        ("steps: 2, optMethod: {sgd: {mu: 0.5}}", 1 + 0.2 + 0.28),
        ("steps: 2, optMethod: {sgd: {stepSizeDecay: 0.5}}", 1 + 0.2 + 0.09),
        ("steps: 2, optMethod: 'gd', clip: 1", 1.2),
        ("steps: 2, optMethod: 'adagrad'", 1.1 + 0.19 / (4 + 1.9**2) ** 0.5),
        ("optMethod: 'rmsprop'", 1 + 0.1 / 0.1**0.5),
        ("steps: 1", 1.001),
        ("steps: 200, optMethod: 'gd', weightDecay: 2", 1),
        ("steps: 200, optMethod: 'gd', weightDecay: {l2: {strength: 0.5}}", 2),
        ("steps: 9, optMethod: 'gd', onStep: (i, bound) => bound > -2", 1.38),
    ],
)
def test_optimisers_by_hand(options, end):
    assert climb(options) == pytest.approx(end)


@pytest.mark.parametrize("method", ["adam", "adagrad"])
@pytest.mark.parametrize("more", ["", ", onStep: i => i === 3000"])
def test_the_engines_take_the_same_steps(method, more):
    options = f"steps: 4000, optMethod: {{{method}: {{stepSize: 0.0004}}}}, clip: 1.9{more}"
    assert climb(options, "auto") == pytest.approx(climb(options), rel=1e-9)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_bound_reaches_the_evidence(engine):
    history = evaluate(
        f"""Optimize({{{SETTLING}, onFinish: r => {{ globalStore.history = r.history; }}, model() {{
          factor(-3);
          observe(Gaussian({{mu: gaussian(0, 1), sigma: 1}}), 2);
        }}}});
        globalStore.history""",
        engine=engine,
    )
    assert np.mean(history[-500:]) == pytest.approx(-4 - log(4 * pi) / 2, abs=0.02)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_network_is_fitted_by_maximum_likelihood(engine):
    body = """var layer = affine('net', {in: 1, out: 1, param: modelParam});
      var net = x => T.get(layer(Vector([x])), 0);
      map(x => observe(Gaussian({mu: net(x), sigma: 1}), 2 * x + 1), [-1, 0, 2]);
      return net(6);"""
    assert fit(body, engine, "steps: 1000, optMethod: 'gd'")["value"] == pytest.approx(13)


def test_recurrent_cells_with_known_weights():
    states = evaluate("""
      var options = {hdim: 2, xdim: 1, init: ones};
      map(cell => T.toScalars(cell[1](cell[0], options)(Vector([0.1, 0.2]), Vector([0.3]))),
          [['a', rnn], ['b', gru], ['c', lstm]])""")
    h, gate = np.array([0.1, 0.2]), lambda x: 1 / (1 + exp(-x))
    memory = gate(1.5) * 0.1 + gate(0.5) * np.tanh(0.5)
    assert states[0] == pytest.approx([np.tanh(0.6)] * 2)
    assert states[1] == pytest.approx(h + gate(0.6) * (np.tanh(0.3 * gate(0.6) + 0.3) - h))
    assert states[2] == pytest.approx([memory, gate(0.5) * np.tanh(memory)])


@pytest.mark.parametrize(
    "guide", ["undefined", "() => Gaussian({mu: param(), sigma: Math.exp(param())})"]
)
def test_trained_guides_are_saved_restored_and_used_by_smc(guide):
    fresh, restored, evidence = evaluate(f"""
      var model = function() {{
        var x = sample(Gaussian({{mu: 0, sigma: 1}}), {{guide: {guide}}});
        observe(Gaussian({{mu: x, sigma: 1}}), 10);
        return x;
      }};
      Optimize({{model, {SETTLING}}});
      var text = serializeParams(getParams());
      setFreshParamsId();
      var fresh = forwardGuide(model);
      setParams(deserializeParams(text));
      var filtered = SMC(model, {{particles: 100, importance: 'autoGuide'}});
      [fresh, SampleGuide(model, {{samples: {DRAWS}}}), filtered.normalizationConstant]""")
    assert abs(fresh) < 4
    assert_gaussian(restored.draws.columns["value"], 5, 0.5**0.5)
    assert evidence == pytest.approx(-25 - log(4 * pi) / 2, abs=0.05)


def test_guide_code_runs_only_when_guides_are_used():
    assert evaluate("""
      var model = function() {
        guide(() => { globalStore.v = 'guide'; });
        condition(false);
        return [globalStore.v, sample(Delta({v: 0}), {guide: () => Delta({v: 1})})];
      };
      [forward(model), forwardGuide(model)]""") == [[None, 0], ["guide", 1]]


def test_annealing_estimates_the_evidence():
    model = "() => observe(Gaussian({mu: gaussian(0, 1), sigma: 1}), 2)"
    estimate = evaluate(f"AIS({model}, {{steps: 400, samples: 50}})")
    assert estimate == pytest.approx(-1 - log(4 * pi) / 2, abs=0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Optimize({steps: 99, model() { condition(flip()); }})", "finite scores"),
        (
            "Optimize({steps: 1e5, model() { factor(param() ** 2); }, optMethod: 'gd'})",
            "finite",
        ),
        (
            "Optimize(() => sample(Exponential({a: 1}), "
            "{guide: () => Exponential({a: param({mu: -5})})}))",
            "out of its range",
        ),
        ("Optimize(() => sample(Bernoulli({p: 0.5}), {guide: () => flip()}))", "inside a guide"),
        ("Optimize(() => sample(Bernoulli({p: 0.5}), {guide: () => 1})) ", "return a distribution"),
        ("Optimize(() => sample(Bernoulli({p: 0.5}), {noAutoGuide: true}))", "needs a guide"),
        ("Optimize(() => mapData({data: [1], batchSize: 2}, x => x))", "batchSize must be"),
        ("Optimize(flip, {optMethod: 'adan'})", "optMethod"),
        ("Optimize(flip, {optMethod: {adam: {stepSize: -1}}})", "stepSize"),
        ("Optimize(flip, {onStep: 1})", "a function"),
        ("Optimize({steps: 1})", "a function"),
        ("param({name: 'a'}); param({name: 'a', dims: [2, 1]})", "already has dims"),
        ("param({dims: [2, 1], init: () => ones([3, 1])})", "init to return"),
        ("param({dims: [1000, 1000]})", "can have"),
        ("Optimize(() => T.dot(param({dims: [99, 99]}), ones([99, 9999])))", "multiplications"),
        ("Infer({method: 'MCMC'}, () => modelParam())", "no prior"),
        ("lstm('a', {hdim: 3, xdim: 1})", "even"),
        ("affine('a', {in: 2})", "affine needs out"),
        ("AIS(() => condition(flip()), {steps: 99})", "hard condition"),
    ],
)
def test_mistakes(text, message):
    assert message in failure(text).message
