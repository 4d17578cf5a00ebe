"""Every distribution in the table, under inference on and off the graph."""

import math

import pytest
from distribution_cases import CASES, FALSE_ALARM, assert_fits, bins_of, cut, is_discrete
from helpers import ENGINES, Recorder, evaluate
from scipy import stats

from ppl.maths.convergence import mcse_mean

# Monte Carlo errors are themselves estimated, from some fifty effective draws or more.
LIMIT = stats.t(50).isf(FALSE_ALARM / 2)
VARIED = [case for case in CASES if "@" in case.text]


def over(cases):
    return pytest.mark.parametrize("case", [case for case in cases if not case.bulky], ids=str)


def infer(options, body, engine="auto", then="", **data):
    console = Recorder()
    program = f"Infer({{{options}}}, () => {{ {body} }}){then}"
    result = evaluate(program, 1, engine, console, **data)
    assert console.notes[-1].endswith("on the graph") == (engine == "auto"), console.notes
    return result


def drawing(case, *, tied):
    """A model whose parameters are random but as good as known. The tie keeps x in a chain."""
    return f"""
      var k = uniform(1 - 1e-9, 1), x = sample({case.varied("k * ")});
      var found = [{", ".join(case.margins)}];
      {"factor(0 * Math.atan(sum(found)));" * tied}
      return found;
    """


def with_truths(posterior, case):
    return zip(posterior.draws.columns.values(), case.margins.values(), strict=True)


def assert_mean(draws, expected):
    assert abs(draws.mean() - expected) <= LIMIT * mcse_mean(draws[None])


def assert_chain_follows(draws, truth):
    edges, chances = bins_of(truth, 4)
    for edge, chance in zip(edges, chances.cumsum(), strict=False):
        assert_mean((draws <= edge).astype(float), chance)


def assert_chain_fits(posterior, case):
    for draws, truth in with_truths(posterior, case):
        assert_chain_follows(draws, truth)


@over(CASES)
def test_native_draws(case):
    posterior = infer("method: 'forward', samples: 20000", drawing(case, tied=False))
    for draws, truth in with_truths(posterior, case):
        assert_fits(draws, truth)


@over(CASES)
@pytest.mark.parametrize("engine", ENGINES)
def test_mcmc_keeps_the_prior(case, engine):
    posterior = infer("method: 'MCMC', samples: 1000", drawing(case, tied=True), engine)
    assert_chain_fits(posterior, case)


@over([case for case in CASES if not any(map(is_discrete, case.margins.values()))])
def test_nuts_keeps_the_prior(case):
    options = "method: 'MCMC', kernel: 'NUTS', chains: 1, samples: 2000"
    assert_chain_fits(infer(options, drawing(case, tied=True)), case)


@over(VARIED)
def test_native_observations_have_the_interpreters_scores(case):
    x, dist = evaluate(f"sample({case.source})"), case.varied("k * ")
    body = f"var k = uniform(0.99, 1); observe({dist}, x); return k"
    for draw in infer("method: 'MCMC', samples: 3, lag: 9, burn: 9", body, then=".samples", x=x):
        expected = evaluate(f"{dist}.score(x)", k=draw["value"], x=x) - math.log(0.01)
        assert draw["score"] == pytest.approx(expected, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize(
    ("dist", "bounds", "mean"),
    [
        ("Gamma({shape: 1, scale: k})", "lower: 900", 901),
        ("Geometric({p: 0.5 * k})", "lower: 5000", 5001),
    ],
)
def test_a_tail_too_far_for_native_draws_leaves_the_graph(dist, bounds, mean):
    model = f"() => {{ var k = uniform(1 - 1e-9, 1); return sample({cut(dist, bounds)}) }}"
    console = Recorder()
    posterior = evaluate(f"Infer({{method: 'forward', samples: 20000}}, {model})", console=console)
    assert "cannot use the graph" in " ".join(console.notes)
    assert_mean(posterior.draws.columns["value"], mean)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("kernel", ["MH", "NUTS"])
def test_flat_priors(kernel, engine):
    body = """
      var mu = sample(ImproperUniform()), rate = truncated(ImproperUniform(), 0);
      observe(Gaussian({mu, sigma: 2}), 30);
      observe(Poisson({mu: rate}), 4);
      return [mu, rate];
    """
    options = f"method: 'MCMC', kernel: '{kernel}', chains: 1, samples: 1500"
    mu, rate = infer(options, body, engine).draws.columns.values()
    assert_chain_follows(mu, stats.norm(30, 2))
    assert_chain_follows(rate, stats.gamma(5))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("draw", "truth"),
    [
        ("gaussianDrift({mu: 1, sigma: 2})", stats.norm(1, 2)),
        ("uniformDrift({a: 1, b: 2, width: 0.6})", stats.uniform(1, 1)),
        ("T.get(dirichletDrift({alpha: Vector([3, 4, 5])}), 0)", stats.beta(3, 9)),
    ],
)
def test_drift_helpers_keep_their_priors(draw, truth, engine):
    body = f"var x = {draw}; factor(0 * x); return x"
    posterior = infer("method: 'MCMC', samples: 3000", body, engine)
    assert_chain_follows(posterior.draws.columns["value"], truth)
