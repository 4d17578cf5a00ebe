"""`ode`, against closed forms and scipy, on the interpreter and in graphs."""

import numpy as np
import pytest
from gradient_checks import assert_gradient, assert_score, first_draw
from helpers import ENGINES, Recorder, evaluate, failure
from known_posteriors import expected
from monte_carlo import assert_means, infer
from scipy.integrate import solve_ivp
from scipy.stats import gamma

TIMES = np.array([0.0, 0.5, 3.0, 3.0, 10.0, 7.0])
KNOWN = {
    "decay": ("(t, [y]) => [-y], [2]", 2 * np.exp(-TIMES)),
    "tiny units": ("(t, [y]) => [-y], [2e-15]", 2e-15 * np.exp(-TIMES)),
    "a spring": ("(t, [x, v]) => [v, -4 * x], [1, 0]", np.cos(2 * TIMES)),
    "at rest": ("(t, y) => [0], [0]", 0 * TIMES),
    "a jump": ("(t, y) => [t < 2.2 ? 0 : 1], [0]", (TIMES - 2.2).clip(0)),
    "a chain that starts empty": (
        "(t, y) => y.map((x, i) => (y[i + 1] || 0) - x), [0, 0, 0, 0, 0, 0, 0, 1]",
        gamma(8).pdf(TIMES),
    ),
}


@pytest.mark.parametrize("name", KNOWN)
def test_a_known_solution(name):
    problem, truth = KNOWN[name]
    states = evaluate(f"ode({problem}, {TIMES.tolist()})")
    np.testing.assert_allclose(np.array(states)[:, 0], truth, rtol=5e-5)


def test_the_tolerance_and_the_first_time():
    def slopes(t, y):
        return [y[0] * (1 - y[1]) + np.sin(t) / 9, y[1] * (y[0] - 2)]

    truth = solve_ivp(slopes, (-3, 20), [1, 2], "DOP853", rtol=1e-13, atol=1e-13).y[:, -1]
    f = "(t, [u, v]) => [u * (1 - v) + Math.sin(t) / 9, v * (u - 2)]"
    [state] = evaluate(f"ode({f}, [1, 2], [20], {{t0: -3, tolerance: 1e-11}})")
    np.testing.assert_allclose(state, truth, rtol=1e-8)


@pytest.mark.parametrize(
    "problem",
    [
        "(t, [u, v]) => [u * (z[0] - v), v * (u - Math.exp(z[1]))], [1, Math.exp(z[2])], [1, 2, 4]",
        "(t, [u, v]) => [z[0], z[1] > 0 ? Math.sin(t * z[2]) : -v], [1, 2], [0, 3, 1]",
        "(t, [u, v]) => [v, t - u], [1, z[0]], [3 + Math.tanh(z[1]), 5], {t0: Math.tanh(z[2])}",
        "(t, [u, v]) => [v, -u], [1, 0], [1, 2]",
    ],
)
def test_a_graph_has_the_solution_and_its_gradient(problem):
    options = "" if "t0" in problem else ", {}"
    problem = f"{problem}{options}".removesuffix("}") + f"{',' * (not options)} tolerance: 1e-11}}"
    body = f"factor(sum(z)); ode({problem}).forEach(([u, v]) => factor(Math.sin(u) - v / 9))"
    fit, sampler = first_draw(f"var z = repeat(3, () => gaussian(0, 1)); {body}; return z")
    assert_score(fit, body)
    assert_gradient(sampler, tolerance=1e-4)


DECAY = """var k = uniform(0, 2);
    ode((t, [y]) => [-k * y], [3], [1, 2])
      .forEach(([y], i) => observe(Gaussian({mu: y, sigma: 0.4}), [1.6, 0.7][i]));
    return {k}"""


@pytest.mark.parametrize(
    ("options", "engine"),
    [
        ("method: 'MCMC', kernel: 'NUTS'", "auto"),
        ("method: 'MCMC', samples: 20000", "auto"),
        ("method: 'SMC', particles: 20000", "auto"),
        ("method: 'MCMC', kernel: 'NUTS', chains: 1, samples: 150, burn: 40", "general"),
        ("method: 'SMC', particles: 600", "general"),
    ],
)
def test_a_rate_is_inferred(options, engine):
    def likelihood(k):
        return np.exp(-np.sum((3 * np.exp([-k, -2 * k]) - [1.6, 0.7]) ** 2) / 0.32)

    truth = {"k": expected(lambda k: k, likelihood, 0, 2)}
    assert_means(infer(options, DECAY, engine), truth, sharpness=0.25)


def test_the_interpreter_differentiates_through_the_solver():
    fits = [
        evaluate(f"Infer({{method: 'laplace'}}, () => {{ {DECAY}.k }})", engine=x) for x in ENGINES
    ]
    assert fits[0].contents() == pytest.approx(fits[1].contents(), rel=1e-3)


def test_a_failure_during_sampling_is_a_divergence():
    console = Recorder()
    body = "var k = gaussian(0, 1); factor(0 * ode((t, [y]) => [k * y * y], [1], [1])[0][0]); k"
    fit = evaluate(
        f"Infer({{method: 'MCMC', kernel: 'NUTS'}}, () => {{ {body} }})", console=console
    )
    assert console.notes == ["NUTS ran on the graph"]
    assert max(fit.draws.values) < 1.001 and fit.draws.statistics["divergences"] > 0


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        ("(t, [y]) => [y * y], [1], [2]", "at time 1, "),
        ("(t, [y]) => [y * y], [1], [2]", "grows without bound"),
        ("(t, [y]) => [Math.sqrt(3 - t)], [1], [5]", "at time 3, in the state [4.46]: a slope is"),
        ("(t, [y]) => [1e9 * (Math.cos(t) - y)], [0], [50]", "stiff"),
        ("(t, y) => [gaussian(0, 1)], [1], [2]", "cannot make random choices"),
        ("(t, y) => [1, 2], [1], [2]", "1 states, but its function gives 2 slopes"),
        ("(t, y) => 1, [1], [2]", "an array of numbers for the slopes"),
        ("(t, y) => [y[1]], [1], [2]", "but got undefined"),
        ("(t, y) => y, 1, [2]", "its first state"),
        ("(t, y) => y, [1], [2, -1]", "but got -1"),
        ("(t, y) => y, [1], [NaN]", "but got NaN"),
        ("(t, y) => y, [1], [2], {tolerence: 1}", "tolerence"),
    ],
)
def test_a_failure_is_explained(problem, message):
    assert message in failure(f"ode({problem})").message
