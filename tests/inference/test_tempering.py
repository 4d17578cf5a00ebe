"""Tempering, the evidence, and the search for modes behind `Infer(model)`."""

from math import log, sqrt
from unittest.mock import patch

import numpy as np
import pytest
from helpers import ENGINES, Recorder, evaluate, failure
from monte_carlo import assert_means
from scipy import stats
from scipy.special import betaln, expit

from ppl.inference.tempering.bridges import bridge
from ppl.inference.tempering.ladder import spaced
from ppl.inference.tempering.modes import FEW_LEADING, Mode
from ppl.inference.tempering.scouts import Scouts

# The modes at 1 and -1 are equally narrow, so the prior alone weighs them.
ROOTS = "var x = gaussian(2, 2); observe(Gaussian({mu: x * x, sigma: 0.002}), 1); return x > 0;"
ROOTS_CHANCE = expit(1)
ROOTS_EVIDENCE = log(stats.norm(2, 2).pdf([1, -1]).sum() / 2)
# A chain could hardly enter the branch, whose own choice has a vague prior.
SHIFT = """var shifted = flip(), mu = shifted ? gaussian(0, 1e6) : 0;
    observe(Gaussian({mu, sigma: 1}), 5.3); return shifted;"""
SHIFT_LOGS = stats.norm(0, [sqrt(1e12 + 1), 1]).logpdf(5.3)
SHIFT_CHANCE, SHIFT_EVIDENCE = expit(-np.diff(SHIFT_LOGS)[0]), np.logaddexp(*SHIFT_LOGS) - log(2)
COINS = "var p = beta(1, 1); _.range(24).forEach(i => condition(flip(p) === (i % 4 > 0)));"


def quietly(call, body, engine="auto", seed=1):
    console = Recorder()
    result = evaluate(call % f"function() {{ {body} }}", seed, engine, console)
    assert console.warnings == []
    return result, " ".join(console.notes)


@pytest.fixture
def without_scouts(monkeypatch):
    monkeypatch.setattr(Scouts, "explore", lambda self: [])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("body", "chance", "evidence"),
    [(ROOTS, ROOTS_CHANCE, ROOTS_EVIDENCE), (SHIFT, SHIFT_CHANCE, SHIFT_EVIDENCE)],
)
def test_tempering_weighs_modes(body, chance, evidence, engine):
    fit, _ = quietly("Infer({method: 'tempering', samples: 1001}, %s)", body, engine)
    assert len(fit.samples) == 1001
    assert_means(fit, {"value": chance})
    assert fit.field("normalizationConstant") == pytest.approx(evidence, abs=0.15)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_ladder_alone_weighs_modes(engine, without_scouts):
    body = ROOTS.replace("0.002", "0.02")
    fit, _ = quietly("Infer({method: 'tempering', samples: 400}, %s)", body, engine)
    assert_means(fit, {"value": ROOTS_CHANCE})
    assert fit.diagnostics["roundTrips"] > 50


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("body", "chance"),
    [
        (ROOTS, ROOTS_CHANCE),
        (SHIFT, SHIFT_CHANCE),
        ("var lucky = flip(1e-7); factor(lucky ? 16 : 0); gaussian(0, 1); return lucky;", 0.4705),
    ],
)
def test_the_default_finds_every_mode(body, chance, engine):
    assert_means(quietly("Infer({samples: 2000}, %s)", body, engine)[0], {"value": chance})


def missed_mode(body, engine):
    """The heaviest mode that scouts had found when they called for tempering, which is not run."""
    stopping = patch.object(Scouts, "explore", autospec=True, side_effect=SystemExit)
    with stopping as explore, pytest.raises(SystemExit):
        quietly("Infer({samples: 200}, %s)", body, engine)
    return max(explore.call_args.args[0].modes, key=lambda mode: mode.log_mass)


@pytest.mark.parametrize("engine", ENGINES)
def test_scouts_find_a_mode_beyond_the_prior(engine):
    """The data's tails are the lighter, so they outweigh the prior."""
    body = """var x = sample(StudentT({df: 3, location: 0, scale: 1}));
        observe(StudentT({df: 5, location: x, scale: 1}), 1000); return x;"""
    assert missed_mode(body, engine).centre[0] == pytest.approx(1000, abs=2)


@pytest.mark.parametrize(
    ("far", "engine"),
    [
        ("flip(1e-4) && flip(1e-4)", "general"),
        ("randomInteger(1e5) === 777", "auto"),
        ("poisson(5) > 25", "auto"),
    ],
)
def test_scouts_find_a_branch_that_no_one_flip_reaches(far, engine):
    """The log Bayes factor is 100."""
    body = f"""var x = gaussian({far} ? 20 : 0, 1);
        observe(Gaussian({{mu: x, sigma: 1}}), 20); return x;"""
    assert missed_mode(body, engine).log_mass > -50


def test_jumps_leave_a_branch_that_has_many_values():
    """The log Bayes factor is 100."""
    body = """var k = randomInteger(1e5), x = gaussian(k === 777 ? 20 : 0, 1);
        observe(Gaussian({mu: x, sigma: 1}), 20); return k === 777;"""
    assert quietly("Infer({method: 'tempering'}, %s)", body)[0].mean() == 1


def test_a_nested_default_finds_every_mode():
    inner = f"expectation(Infer(function() {{ {SHIFT} }}))"
    fit, _ = quietly("Infer({method: 'forward', samples: 2}, %s)", f"return {inner};")
    assert fit.draws.values == pytest.approx([SHIFT_CHANCE] * 2, abs=0.1)


def test_every_run_of_a_nested_default_is_checked():
    inner = f"expectation(Infer(function() {{ {SHIFT.replace('5.3', 'y')} }}))"
    fit, _ = quietly("Infer(%s)", f"return [0, 9].map(y => {inner}).map(Math.round).join();")
    assert fit.outcomes()[0][0] == "0,1"


def test_a_sequence_of_switches_is_summed_out():
    """Each flip bears on all that follows, so no single move could swap the two states."""
    body = """var means = repeat(2, () => gaussian(0, 10));
        reduce(function(i, z) { var next = flip(0.8) ? z : !z;
          observe(Gaussian({mu: means[next ? 1 : 0], sigma: 1}), (i & 8 ? 3 : -3) + Math.sin(i));
          return next; }, flip(), _.range(32));
        return means[0] < means[1];"""
    assert_means(quietly("Infer(%s)", body)[0], {"value": 0.5})


def test_heat_does_not_strand_a_chain_in_a_minor_mode():
    """The log Bayes factor for the slope is 34."""
    body = """var sloped = uniform(0, 1) < 0.5, a = gaussian(0, 100), sigma = uniform(0, 10);
        var b = sloped ? gaussian(0, 100) : 0, y = x => 9.8 + 0.01 * x + 0.05 * Math.sin(7 * x);
        _.range(1, 41).forEach(x => observe(Gaussian({mu: a + b * x, sigma}), y(x)));
        return sloped;"""
    assert [quietly("Infer(%s)", body, seed=seed)[0].mean() for seed in (1, 2, 3)] == [1, 1, 1]


def test_the_default_finds_a_branch_that_a_number_picks():
    fit, _ = quietly("Infer(%s)", SHIFT.replace("flip()", "uniform(0, 1) < 0.5"))
    assert_means(fit, {"value": SHIFT_CHANCE})


@pytest.mark.parametrize(
    "each",
    [
        "observe(Gaussian({mu: means[randomInteger(2)], sigma: 1}), y)",
        "condition(means[0] < 99); observe(Gaussian({mu: means[randomInteger(2)], sigma: 1}), y)",
    ],
)
def test_the_default_swaps_labels(each):
    body = f"""var means = repeat(2, () => gaussian(0, 10));
        mapN(i => (i % 2 ? 5 : -5) + Math.sin(i), 24).forEach(y => {{ {each}; }});
        return means[0] < means[1];"""
    assert_means(quietly("Infer(%s)", body)[0], {"value": 0.5})


@pytest.mark.parametrize(
    "body",
    [
        "var x = gaussian(0, 10); observe(Gaussian({mu: x, sigma: 0.1}), 3); return x;",
        "var n = poisson(9); observe(Gaussian({mu: n, sigma: 0.3}), 7.4); return n;",
        SHIFT.replace("5.3", "0.1").replace("sigma: 1", "sigma: 0.1"),
    ],
)
def test_an_easy_model_is_not_tempered(body):
    assert "tempering" not in quietly("Infer(%s)", body)[1]


def test_samples_alone_does_not_mean_one_chain():
    body = "var x = gaussian(0, 10); observe(Gaussian({mu: x, sigma: 0.1}), 3); return x;"
    fit, _ = quietly("Infer({samples: 100}, %s)", body)
    assert (fit.draws.count, fit.draws.chains) == (100, 4)


def assert_evidence(body, truth, engine="auto"):
    found, _ = quietly("evidence(%s)", body, engine)
    assert 0 < found["se"] < 0.3
    assert abs(found["logEvidence"] - truth) < 4 * found["se"]


@pytest.mark.parametrize("engine", ENGINES)
def test_evidence(engine):
    assert_evidence(SHIFT, SHIFT_EVIDENCE, engine)


@pytest.mark.parametrize(
    ("body", "truth", "engine"),
    [
        (ROOTS, ROOTS_EVIDENCE, "auto"),
        (COINS, betaln(19, 7), "auto"),
        (
            "var x = gaussian(0, 1); condition(x > 1); factor(-x);",
            0.5 + stats.norm.logsf(2),
            "general",
        ),
    ],
)
def test_evidence_from_the_rungs(body, truth, engine, without_scouts):
    assert_evidence(body, truth, engine)


def test_the_error_of_the_evidence_is_honest(without_scouts):
    found = [quietly("evidence(%s, {se: 0.2})", ROOTS, seed=seed)[0] for seed in range(30)]
    scores = [(x["logEvidence"] - ROOTS_EVIDENCE) / x["se"] for x in found]
    assert 0.5 < sqrt(np.mean(np.square(scores))) < 1.5


def test_evidence_of_a_model_whose_data_bear_on_no_choice():
    found, _ = quietly("evidence(%s)", "factor(-2); return gaussian(0, 1);")
    assert found["logEvidence"] == pytest.approx(-2)


def test_evidence_is_exact_where_it_can_be():
    found = evaluate("evidence(() => condition(flip(0.3) || flip()))")
    assert found == {"logEvidence": pytest.approx(log(0.65)), "se": 0}


@pytest.mark.parametrize("engine", ENGINES)
def test_evidence_needs_proper_priors(engine):
    text = "evidence(() =>\n observe(Gaussian({mu: sample(ImproperUniform()), sigma: 1}), 0))"
    error = failure(text, engine=engine)
    assert "proper" in error.message
    assert error.span.position[0] == 2


def test_a_bridge_between_two_gaussians():
    """From N(0, 1) to exp(3) N(1, 1), the log ratio at x is x + 2.5."""
    noise = np.random.default_rng(1).standard_normal((2, 20_000))
    ratio, influence = bridge(noise[0] + 2.5, noise[1] + 3.5)
    assert abs(ratio - 3) < 4 * influence.std() / sqrt(20_000) < 0.05


def test_rungs_gather_where_swaps_are_refused():
    powers = spaced(np.array([0, 0.01, 0.1, 1]), np.array([[-50.0, -50, 0, 0]]))
    assert (powers[0], powers[-1]) == (0, 1)
    assert len(powers) > 4
    assert ((powers[1:-1] > 0.01) & (powers[1:-1] < 0.1)).all()


@pytest.mark.parametrize(
    ("body", "mean"),
    [
        (
            "var mu = gaussian(0, 10); observe(Uniform({a: mu - 1, b: mu + 1}), 100); return mu;",
            stats.truncnorm(9.9, 10.1, scale=10).mean(),
        ),
        ("var n = poisson(5); observe(Binomial({n, p: 0.5}), 60); return n;", 62.5),
        # The prior is flat at this scale, so the rate has a Gamma posterior.
        (
            "var mu = Math.exp(gaussian(0, 1) * 1e4); observe(Poisson({mu}), 9); return mu;",
            9,
        ),
    ],
)
def test_metropolis_starts_beyond_the_prior_and_passes_over_overflow(body, mean):
    fit, notes = quietly("Infer({method: 'MCMC'}, %s)", body)
    assert "ran on the graph" in notes
    assert_means(fit, {"value": mean})


def test_a_recursion_does_not_hide_a_rare_branch_from_scouts():
    posterior = evaluate(
        """Infer(function() {
          var wait = () => flip(0.9) ? 1 + wait() : 0;
          factor(wait() >= 0 ? 0 : -1);
          var forged = flip(1e-6), drift = gaussian(0, 0.001);
          observe(Gaussian(forged ? {mu: 0.5, sigma: 1e-6} : {mu: drift, sigma: 1}), 0.5);
          return forged })"""
    )
    # The prior odds and the narrow density cancel, which leaves 1 against exp(-1 / 8).
    assert_means(posterior, {"value": 1 / (1 + np.exp(-1 / 8))})


@pytest.mark.parametrize("engine", ["auto", "machine"])
def test_scouts_try_the_values_of_a_count_with_no_bound(engine):
    body = """var n = poisson(1), mu = n === 6 ? gaussian(0, 1e4) : 0;
        observe(Gaussian({mu, sigma: 1}), 9); return n;"""
    assert quietly("Infer({samples: 200}, %s)", body, engine)[0].mean() == pytest.approx(6)


def test_scouts_follow_a_narrow_ridge_to_its_top():
    """The slope's chance is 0.83, in closed form but for sigma."""
    body = """var sloped = flip(), a = gaussian(0, 100), b = sloped ? gaussian(0, 100) : 0;
        var sigma = uniform(0, 10), y = x => 10 + 0.0031 * (x - 2000.5) + 0.05 * Math.sin(7 * x);
        _.range(1981, 2021).forEach(x => observe(Gaussian({mu: a + b * x, sigma}), y(x)));
        return sloped;"""
    assert_means(quietly("Infer(%s)", body, seed=2)[0], {"value": 0.8269})


def test_a_large_model_is_searched_too():
    """Its chains split between two modes, of which one has next to no mass."""
    body = """var x = gaussian(0, 2); observe(Gaussian({mu: x * x, sigma: 0.05}), 4);
        observe(Gaussian({mu: x, sigma: 0.5}), -2);
        _.range(210).forEach(i => observe(Gaussian({mu: gaussian(0, 1), sigma: 1}), Math.sin(i)));
        return x < 0;"""
    assert quietly("Infer({samples: 200}, %s)", body)[0].mean() == 1


def test_a_sketch_of_many_choices_keeps_their_ties_to_the_first():
    noise = np.random.default_rng(1).standard_normal((5_000, 300))
    states = noise + 3 * noise[:, :1]
    sketch = Mode(states, np.zeros(len(states)), 300)
    assert sketch.root.shape == (300, FEW_LEADING)
    assert sketch.root[1:, 0] == pytest.approx(3, abs=0.1)
    assert sketch.scales == pytest.approx([4] + [1] * 299, rel=0.05)
