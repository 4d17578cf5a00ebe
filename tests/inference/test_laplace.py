from pathlib import Path

import numpy as np
import pytest
from helpers import ENGINES, Recorder, evaluate, failure

GAMING = Path(__file__).parents[2] / "examples/data/gaming.csv"


def laplace(body, **settings):
    return evaluate(f"Infer({{method: 'laplace'}}, function() {{ {body} }})", **settings)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("unit", [1.0, 1e6, 1e-6])
def test_poisson_regression_matches_glm_in_any_units(engine, unit):
    rows = (np.loadtxt(GAMING, delimiter=",", skiprows=1) * [1, 1, unit]).tolist()
    body = """var b = repeat(3, () => sample(ImproperUniform({})));
      var rate = (sex, level) => Math.exp(b[0] + b[1] * sex + b[2] * level);
      map(([y, sex, level]) => observe(Poisson({mu: rate(sex, level)}), y), rows);
      return b;"""
    console, units = Recorder(), np.array([1, 1, unit])
    fit = laplace(body, engine=engine, rows=rows, console=console)
    assert ("ran on the graph" in console.notes[0]) == (engine == "auto")
    assert fit.mu.entries * units == pytest.approx([0.387931096404, -0.28584214553, 0.408000274979])
    vcov = [
        [0.0313464182003, -0.00552486187845, -0.00864354102853],
        [-0.00552486187845, 0.0128778030549, 0.0],
        [-0.00864354102853, 0.0, 0.00289335005918],
    ]
    assert fit.cov.array * np.outer(units, units) == pytest.approx(np.array(vcov), abs=1e-6)


@pytest.mark.parametrize(
    ("body", "mu", "sigma"),
    [
        (
            "var p = uniform(0, 1); observe(Binomial({p, n: 9}), 6); return p;",
            2 / 3,
            (2 / 81) ** 0.5,
        ),
        ("return gamma(5, 2);", 8, 4),
        ("return Math.log(gamma(5, 2));", np.log(8), 0.5),
        ("return gaussian(3e9, 1e7);", 3e9, 1e7),
        ("return gaussian(5, 1e-4);", 5, 1e-4),
        ("return T.get(dirichlet(Vector([3, 4, 6])), 0);", 0.2, 0.016**0.5),
    ],
)
def test_a_number_gives_the_classical_gaussian(body, mu, sigma):
    fit = laplace(body)
    assert (fit.mu, fit.sigma) == pytest.approx((mu, sigma), rel=1e-4)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("more", ["", ", next: gaussian(mu, sigma), high: flip()"])
def test_a_record_is_sampled_and_predictions_leave_the_mode_alone(engine, more):
    data = np.random.default_rng(0).normal(500, 30, 40)
    body = f"""var mu = sample(ImproperUniform({{}})), sigma = uniform(0, 1000);
      map(y => observe(Gaussian({{mu, sigma}}), y), data);
      return {{mu, sigma{more}}};"""
    columns = laplace(body, engine=engine, data=data.tolist()).draws.columns
    error = data.std() / 40**0.5
    assert columns["mu"].mean() == pytest.approx(data.mean(), abs=4 * error / 4000**0.5)
    assert columns["mu"].std() == pytest.approx(error, rel=4 / 8000**0.5)
    assert np.median(columns["sigma"]) == pytest.approx(data.std(), abs=4 * error / 4000**0.5)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("var z = flip(); observe(Gaussian({mu: z ? 1 : 0, sigma: 1}), 1); return z;", "discrete"),
        ("var p = uniform(0, 1); observe(Binomial({p, n: 9}), 9); return p;", "no smooth peak"),
        ("return gamma(0.5, 1);", "laplace failed"),
        ("return exponential(1);", "no smooth peak"),
        ("var x = gaussian(0, 1); condition(x > 1); return x;", "no smooth peak"),
        (
            "var [a, b] = repeat(2, () => sample(ImproperUniform({})));"
            "observe(Gaussian({mu: a + b, sigma: 1}), 1); return a;",
            "singular",
        ),
        ("return repeat(1001, () => gaussian(0, 1));", "from 1 to 1,000"),
    ],
)
def test_refusals(body, message):
    assert message in failure(f"Infer({{method: 'laplace'}}, () => {{ {body} }})").message


@pytest.mark.parametrize(
    ("result", "read"), [("x", "val"), ("[x, y]", "val.data[0]"), ("{x, y}", "val.x")]
)
def test_the_most_probable_value_is_the_mode(result, read):
    model = f"() => {{ var x = gamma(5, 2), y = gaussian(x, 1); return {result}; }}"
    assert evaluate(f"Infer({{method: 'laplace'}}, {model}).MAP().{read}") == pytest.approx(8)


def test_a_record_has_no_monte_carlo_error_in_its_moments():
    x = laplace("return {x: gamma(5, 2), y: gaussian(0, 1)};").draws.columns["x"]
    assert (x.mean(), x.std(ddof=1)) == pytest.approx((8, 4), rel=1e-5)


def test_a_log_link_starts_under_vague_priors():
    """With one count, the mode is where the rate equals it."""
    model = """() => { var b = gaussian(0, 100);
        observe(Poisson({mu: Math.exp(b * 1e9)}), 5); return b }"""
    fit = evaluate(f"Infer({{method: 'laplace'}}, {model})")
    assert fit.mean() * 1e9 == pytest.approx(np.log(5), rel=1e-4)
