"""SMC and particle Gibbs, against the Kalman filter and the forward algorithm."""

import numpy as np
import pytest
from helpers import Recorder, evaluate
from known_posteriors import SMOOTH
from monte_carlo import GROUPS, LIMIT, assert_means, infer, mean_and_error
from scipy import stats

SERIES = [0.5, 1.8, 0.2, -1.5, -0.4, 2.2]
SIGNALS = [True, True, False, True, False, False, False, True, True, True, False, True]


def kalman():
    mean, variance, log_evidence = 0.0, 0.0, 0.0
    for y in SERIES:
        mean, variance = 0.8 * mean, 0.64 * variance + 1
        log_evidence += stats.norm.logpdf(y, mean, np.sqrt(variance + 1))
        gain = variance / (variance + 1)
        mean, variance = mean + gain * (y - mean), (1 - gain) * variance
    return log_evidence, mean


def forward_algorithm():
    """The log evidence, and the chance that the first state is true."""
    paths = np.eye(2) / 2
    for signal in SIGNALS:
        paths = paths @ [[0.9, 0.1], [0.1, 0.9]] * ([0.3, 0.7] if signal else [0.7, 0.3])
    return np.log(paths.sum()), paths[1].sum() / paths.sum()


def walk(options="{}"):
    return f"""return {SERIES}.reduce(function(before, y) {{
      var x = sample(Gaussian({{mu: 0.8 * before, sigma: 1}}), {options});
      observe(Gaussian({{mu: x, sigma: 1}}), y); return x }}, 0)"""


HIDDEN_MARKOV = f"""var first = flip();
    {str(SIGNALS).lower()}.reduce(function(before, signal) {{
      var state = flip(before ? 0.9 : 0.1);
      observe(Bernoulli({{p: state ? 0.7 : 0.3}}), signal); return state }}, first);
    return first"""
GUIDED = walk("{guide: () => Gaussian({mu: y / 2, sigma: 1.2})}")
CASES = {
    "walk": (walk(), kalman(), "particles: 150", "general"),
    "native walk": (walk(), kalman(), "particles: 5000", "auto"),
    "rejuvenated walk": (walk(), kalman(), "particles: 40, rejuvSteps: 2", "general"),
    "native rejuvenated walk": (walk(), kalman(), "particles: 500, rejuvSteps: 2", "auto"),
    "guided walk": (GUIDED, kalman(), "particles: 80", "general"),
    "guided and rejuvenated walk": (GUIDED, kalman(), "particles: 40, rejuvSteps: 1", "general"),
    "init is only for chains": (
        walk("{init: 3}"),
        kalman(),
        "particles: 40, rejuvSteps: 1",
        "general",
    ),
    "hmm": (HIDDEN_MARKOV, forward_algorithm(), "particles: 100", "general"),
    "native hmm": (HIDDEN_MARKOV, forward_algorithm(), "particles: 5000", "auto"),
    "native rejuvenated hmm": (
        HIDDEN_MARKOV,
        forward_algorithm(),
        "particles: 500, rejuvSteps: 1",
        "auto",
    ),
    "rejuvenated hmm": (
        HIDDEN_MARKOV,
        forward_algorithm(),
        "particles: 30, rejuvSteps: 1",
        "general",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_evidence_and_mean(name):
    """Both the evidence, and its product with a posterior mean, are unbiased at any size."""
    body, (log_evidence, mean), options, engine = CASES[name]
    console = Recorder()
    text = f"repeat({GROUPS}, () => Infer({{method: 'SMC', {options}}}, () => {{ {body} }}))"
    runs = evaluate(text, engine=engine, console=console)
    assert ("SMC ran on the graph" in console.notes) == (engine == "auto")
    ratios = np.exp([run.log_evidence - log_evidence for run in runs])
    means = np.array([np.mean(run.draws.values) for run in runs])
    for estimates, truth in [(ratios, 1.0), (ratios * (means - mean), 0.0)]:
        found, error = mean_and_error(estimates)
        assert abs(found - truth) < LIMIT * error
        assert error < 0.15


def test_native_rejuvenation_keeps_a_fixed_parameter_alive():
    """Without moves, a few of the first particles would be all that is left."""
    ys = 3 + np.sin(np.arange(80))
    body = f"""var mu = gaussian(0, 10);
        map(y => observe(Gaussian({{mu, sigma: 0.5}}), y), {ys.tolist()}); return mu"""
    draws = infer("method: 'SMC', particles: 400, rejuvSteps: 3", body, "auto").draws
    precision = 0.01 + 4 * len(ys)
    standard = (np.array(draws.values) - 4 * ys.sum() / precision) * np.sqrt(precision)
    assert draws.count == 1200
    assert len(set(draws.values)) > 400
    # About 200 of the draws count as independent.
    assert abs(standard.mean()) < LIMIT / np.sqrt(200)
    assert abs(standard.std() - 1) < LIMIT / np.sqrt(400)


@pytest.mark.parametrize(
    ("body", "truth"),
    [("flip(0.3)", 0.3), ("factor(-1); flip(0.3)", 0.3), ("var x = flip(); condition(x); x", 1)],
)
def test_native_rejuvenation_with_nothing_to_move(body, truth):
    draws = infer("method: 'SMC', particles: 2000, rejuvSteps: 2", body, "auto").draws
    assert abs(np.mean(draws.values) - truth) <= LIMIT * np.sqrt(truth * (1 - truth) / 4000)


def test_rejuvenating_a_lone_particle_is_a_markov_chain():
    body, truth = SMOOTH["funnel"]
    marginal = infer("method: 'SMC', particles: 1, rejuvSteps: 8000", body, "general")
    assert_means(marginal, truth, sharpness=0.15)


def test_particle_gibbs_is_exact_with_few_particles():
    body = """var a = flip(); factor(a ? 3 : 1); var b = flip(a ? 0.2 : 0.7); factor(b ? 3 : 2);
        return {a}"""
    yes, no = 0.2 + 0.8 / np.e, np.exp(-2) * (0.7 + 0.3 / np.e)
    marginal = infer("method: 'PMCMC', particles: 3, sweeps: 5000", body, "general")
    assert_means(marginal, {"a": yes / (yes + no)})
