import math

import arviz
import numpy as np
import pytest
from helpers import evaluate, failure, output
from scipy import optimize, stats

CHAINS = np.random.default_rng(1).gamma(2, size=(3, 400)).cumsum(axis=1) % 7


def of_chains(text):
    return evaluate(f"var d = Empirical({{chains}}); {text}", chains=CHAINS.tolist())


def test_a_summary_of_draws_agrees_with_arviz():
    row = arviz.summary(CHAINS, round_to="none").iloc[0]
    expected = dict(
        zip(["q025", "q50", "q975"], np.quantile(CHAINS, [0.025, 0.5, 0.975]), strict=True)
    )
    names = {"mcse": "mcse_mean", "ess": "ess_bulk", "rhat": "r_hat"}
    expected |= {
        ours: row[theirs] for ours, theirs in {"mean": "mean", "sd": "sd", **names}.items()
    }
    expected["essTail"] = float(arviz.ess(CHAINS, method="tail", prob=(0.05, 0.95)))
    assert of_chains("summary(d).value") == pytest.approx(expected, rel=1e-5)


def test_the_other_statistics_of_draws():
    assert of_chains("hdi(d, 0.8)") == pytest.approx(arviz.hdi(CHAINS.ravel(), 0.8))
    assert of_chains("quantile(d, [0, 0.3, 1])") == pytest.approx(np.quantile(CHAINS, [0, 0.3, 1]))
    assert of_chains("variance(d)") == pytest.approx(CHAINS.var())
    assert of_chains("variance(d, x => 2 * x)") == pytest.approx(4 * CHAINS.var())
    assert of_chains("d.samples[400].value") == CHAINS[1, 0]


def test_rows_are_named_by_path():
    value = "({name: 'a', b: [1, flip()], v: Vector([1, 2]), m: {k: idMatrix(1)}})"
    for method in ("{method: 'forward', samples: 9}", "{method: 'enumerate'}"):
        rows = evaluate(f"summary(Infer({method}, () => {value}))")
        assert list(rows) == ["b.0", "b.1", "v.0", "v.1", "m.k.0"]


def test_an_exact_marginal_is_summarised_by_its_probabilities():
    truth = stats.binom(10, 0.3)
    row = evaluate("summary(Enumerate(() => ({k: binomial(0.3, 10)}))).k")
    quantiles = {"q025": 0, "q50": 3, "q975": 6}
    assert row == pytest.approx({"mean": 3, "sd": truth.std(), **quantiles, "mcse": 0})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("quantile(Enumerate(() => randomInteger(10)), [0, 0.3, 0.31, 1])", [0, 2, 3, 9]),
        ("quantile(RandomInteger({n: 10}), [0, 0.3, 0.31, 1])", [0, 2, 3, 9]),
        ("quantile(Gaussian({mu: 2, sigma: 1}), [0, 0.5, 1])", [-math.inf, 2, math.inf]),
        ("hdi(Categorical({vs: [1, 2, 3, 9], ps: [1, 4, 3, 2]}), 0.5)", [2, 3]),
        ("hdi(Categorical({vs: [1, 2, 3, 9], ps: [1, 4, 3, 2]}), 1)", [1, 9]),
        ("hdi(Poisson({mu: 4.5}), 0.5)", [3, 5]),
        ("hdi(Exponential({a: 1}), 0.9)", [0, math.log(10)]),
        ("hdi(Gaussian({mu: 0, sigma: 1}))", [-1.959964, 1.959964]),
        ("summary(Dirichlet({alpha: [1, 3]}))['0'].q50", stats.beta(1, 3).median()),
        ("summary(Cauchy({location: 0, scale: 1})).value.mean", math.nan),
        ("variance(Enumerate(() => flip(0.25)))", 3 / 16),
        ("T.toScalars(expectation(Enumerate(() => oneHot(discrete([1, 3]), 2))))", [0.25, 0.75]),
    ],
)
def test_known_answers(text, expected):
    assert evaluate(text) == pytest.approx(expected, nan_ok=True)


def test_the_ends_of_a_skewed_hdi_are_equally_dense():
    truth = stats.beta(2, 9)

    def gap(p):
        return truth.pdf(truth.ppf(p)) - truth.pdf(truth.ppf(p + 0.9))

    start = optimize.brentq(gap, 0, 0.1)
    expected = truth.ppf([start, start + 0.9])
    assert evaluate("hdi(Beta({a: 2, b: 9}), 0.9)") == pytest.approx(expected, abs=1e-7)


def test_a_summary_prints_as_a_table_with_its_labels_made_harmless():
    program = "display(summary(Enumerate(() => ({'a\\x1bb': 2020 + 0.02 * flip(), k: flip(0.2)}))))"
    assert output(program).splitlines() == [
        "           mean    sd  q025   q50     q975  mcse",
        "a\\x1Bb  2020.01  0.01  2020  2020  2020.02     0",
        "k           0.2   0.4     0     0        1     0",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("summary([1, 2])", "expects a distribution"),
        ("summary(Categorical({vs: ['a']}))", "no number"),
        ("summary(LKJ({n: 2, eta: 1}))", "no formula"),
        ("quantile(Delta({v: {a: 1}}), 0.5)", "have the parts a"),
        ("quantile(Poisson({mu: 1}), 95)", "a probability"),
        ("hdi(Poisson({mu: 1}), 95)", "a probability"),
        ("variance(Categorical({vs: ['a']}))", "needs numbers"),
        ("Empirical({chains: [1, 2]})", "array of arrays"),
        ("Empirical({chains: [[1, 2], [1]]})", "1 and 2 draws"),
        ("Empirical({chains: [[]]})", "above 0"),
        ("serializeDist(Gaussian({mu: 0, sigma: 1}))", "finite support"),
        ("deserializeDist('[]')", "probs and support"),
        ("makeBetaBernoulli(3)()", "weights"),
    ],
)
def test_mistakes(text, message):
    assert message in failure(text).message


def test_a_serialised_distribution_comes_back():
    program = """
      var d = deserializeDist(serializeDist(Enumerate(() => flip(0.25) ? {a: [Infinity]} : 'b')));
      [dists.isDist(d), dists.isDist({}), Math.exp(d.score({a: [Infinity]}))]
    """
    assert evaluate(program) == [True, False, pytest.approx(0.25)]


@pytest.mark.parametrize(
    ("urn", "first"),
    [("makeBetaBernoulli([2, 3])", "true"), ("makeDirichletDiscrete([2, 1, 2])", "0")],
)
def test_each_urn_learns_from_its_own_draws(urn, first):
    program = f"""
      expectation(Enumerate(function() {{
        var a = {urn}, b = {urn};
        return a() === {first} && b() === {first} && a() === {first};
      }}))
    """
    assert evaluate(program) == pytest.approx(2 / 5 * 2 / 5 * 3 / 6)


def test_kde_smooths_a_marginals_draws():
    found = evaluate("kde(Empirical({chains: [[0, 0, 3]]}), 2).score(1)")
    assert found == pytest.approx(math.log(stats.norm([0, 0, 3], 2).pdf(1).mean()))


@pytest.mark.parametrize(
    ("call", "truth", "tolerance"),
    [
        ("Gaussian({mu: 1, sigma: 2}), x => x * x", 5.0, 1e-9),
        ("Gaussian({mu: 0, sigma: 1}), x => x > 1", 0.15865525393145707, 1e-3),
        ("Exponential({a: 2}), x => x ** 3", 0.75, 1e-9),
        ("Poisson({mu: 3}), k => k * k", 12.0, 1e-9),
    ],
)
def test_expectation_of_a_function_without_a_finite_support(call, truth, tolerance):
    assert evaluate(f"expectation({call})") == pytest.approx(truth, abs=tolerance)


def test_an_infinite_expectation_is_an_error():
    assert "infinite" in failure("expectation(Cauchy({location: 0, scale: 1}), x => x * x)").message


def test_independent_draws_from_infer_have_a_chains_figures():
    found = evaluate("Infer(() => gaussian(0, 1)).diagnostics")
    assert found["divergences"] == found["gradients"] == 0 < found["seconds"]


@pytest.mark.parametrize(("result", "read"), [("x", "val"), ("[x, y]", "val.data[0]")])
def test_the_most_probable_value_of_a_gaussian_fit_is_the_mode(result, read):
    model = f"() => {{ var x = gamma(5, 2), y = gaussian(x, 1); return {result}; }}"
    assert evaluate(f"Infer({{method: 'laplace'}}, {model}).MAP().{read}") == pytest.approx(8)


def test_optimize_fits_its_guide_when_no_steps_are_given():
    model = "() => { var x = gaussian(0, 10); observe(Gaussian({mu: x, sigma: 1}), 30); return x; }"
    row = evaluate(f"summary(Infer({{method: 'optimize', samples: 2000}}, {model})).value")
    assert (row["mean"], row["sd"]) == pytest.approx((30 / 1.01, 1.01**-0.5), abs=6 / 2000**0.5)


@pytest.mark.parametrize(
    ("program", "truth"),
    [
        (
            "kl(Discrete({ps: [1, 3, 0]}), Discrete({ps: [2, 1, 1]}))",
            stats.entropy([1, 3, 0], [2, 1, 1]),
        ),
        ("kl(Infer(() => flip(0.2)), Bernoulli({p: 0.5}))", stats.entropy([1, 4], [1, 1])),
        ("kl(Infer(flip), Infer(() => true))", np.inf),
        ("kl(Gaussian({mu: 0, sigma: 1}), Gaussian({mu: 1, sigma: 2}))", np.log(2) - 0.25),
        ("kl(Gaussian({mu: 3, sigma: 1}), Gaussian({mu: 3, sigma: 1}))", 0),
        ("kl(Gaussian({mu: 0, sigma: 1}), Exponential({a: 1}))", np.inf),
        ("kl(Poisson({mu: 2}), Poisson({mu: 5}))", 3 + 2 * np.log(0.4)),
        (
            "correlation([1, 2, 4, 9], [3, 1, true, 7])",
            np.corrcoef([1, 2, 4, 9], [3, 1, 1, 7])[0, 1],
        ),
        ("correlation([1e9 + 1, 1e9 + 2, 1e9 + 3], [6, 4, 2])", -1),
        ("correlation([0.1, 0.1, 0.1], [1, 2, 4])", np.nan),
    ],
)
def test_divergence_and_correlation(program, truth):
    assert evaluate(program) == pytest.approx(truth, abs=1e-8, nan_ok=True)


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ("kl(Gaussian({mu: 0, sigma: 1}), Poisson({mu: 1}))", "of one kind"),
        ("kl([0.5, 0.5], [0.1, 0.9])", "a distribution"),
        ("kl(Cauchy({location: 0, scale: 1}), Gaussian({mu: 0, sigma: 1}))", "infinite"),
        ("correlation([1, 2], [1, 2, 3])", "got 2 and 3"),
        ("correlation([1, null], [1, 2])", "item 1 is null"),
    ],
)
def test_divergence_and_correlation_refuse(program, words):
    assert words in failure(program).message


def test_divergence_and_correlation_have_gradients():
    mode = evaluate("""
        expectation(Infer({method: 'laplace', samples: 4000}, () => {
          var p = sigmoid(gaussian(0, 100)), y = gaussian(0, 100);
          factor(-1e4 * kl(Bernoulli({p}), Bernoulli({p: 0.3})));
          factor(1e6 * correlation([1, 2, 3], [2, 4, y]));
          return p + y;
        }))""")
    assert mode == pytest.approx(6.3, abs=0.01)
