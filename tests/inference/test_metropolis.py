"""Metropolis-Hastings on and off the graph, against exact answers."""

import numpy as np
import pytest
from helpers import ENGINES, evaluate, failure
from known_posteriors import AWKWARD, MIXED, POISSON_NUMBER_OF_TERMS, SMOOTH, share
from monte_carlo import assert_means, infer
from scipy import stats

MODELS = SMOOTH | MIXED | AWKWARD
LENGTHS = {"general": 10_000, "auto": 400_000}
NORMAL_MEAN = SMOOTH["normal mean"][0]


def column(marginal, name="x"):
    return marginal.draws.columns[name]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", MODELS)
def test_known_posterior(name, engine):
    body, truth = MODELS[name]
    # Off the graph, only the rare move that redraws several choices gets past a hard sum.
    length = LENGTHS[engine] * (12 if "hard sum" in name and engine == "general" else 1)
    assert_means(infer(f"method: 'MCMC', samples: {length}", body, engine), truth)


def test_a_poisson_number_of_terms():
    body, truth = POISSON_NUMBER_OF_TERMS
    assert_means(infer("method: 'MCMC', samples: 30000", body, "general"), truth)


def test_a_factor_too_rare_for_warm_up_to_meet():
    body = "var rare = uniform(0, 1) < 0.001; if (rare) { factor(3) } return {rare}"
    marginal = infer("method: 'MCMC', samples: 40000, burn: 100", body, "general", seed=2)
    assert marginal.diagnostics["acceptance"] > 0.96
    assert_means(marginal, {"rare": share(0.001 * np.e**3, 0.999)})


def test_a_choice_too_deep_for_warm_up_to_meet():
    """With no factor to follow them, the earlier choices must go on changing too."""
    body = "var count = () => flip(0.8) ? 1 + count() : 0; return {coin: flip(0.3), n: count()}"
    marginal = infer("method: 'MCMC', samples: 6000, burn: 100", body, "general")
    assert marginal.diagnostics["ess"] > 3000
    assert_means(marginal, {"coin": 0.3, "n": 4.0})


def test_executions_of_different_sizes():
    body = """var wide = flip(), k = binomial(wide ? 0.8 : 0.2, 2);
        var more = wide ? sum(repeat(3, () => flip())) : 0;
        factor(k === 1 ? -1 : 0); repeat(wide ? 0 : 2, () => flip());
        return {wide, k, one: k === 1}"""
    truth = {"wide": 0.5, "k": 1.0, "one": share(0.32 / np.e, 0.68)}
    assert_means(infer("method: 'MCMC', samples: 60000", body, "general"), truth)


@pytest.mark.parametrize("engine", ENGINES)
def test_an_unwarmed_chain_walks_in_from_its_init(engine):
    body = """var driftKernel = x => Gaussian({mu: x, sigma: 0.5});
        return {x: sample(Gaussian({mu: 0, sigma: 1}), {driftKernel, init: 40})}"""
    options = "method: 'MCMC', samples: 1000, burn: "
    path = column(infer(options + "0", body, engine))
    assert path[0] > 38 and abs(path[-1]) < 5
    assert np.abs(column(infer(options + "1000", body, engine))).max() < 5


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("dist", ["Gamma({shape: 2, scale: 1})", "Poisson({mu: 2})"])
def test_an_impossible_init_is_refused(dist, engine):
    text = (
        f"Infer({{method: 'MCMC'}}, () => {{ var x = sample({dist}, {{init: -1}}); factor(-x) }})"
    )
    assert "init is" in failure(text, engine=engine).message


@pytest.mark.parametrize("engine", ENGINES)
def test_a_flat_prior_in_a_branch_is_refused(engine):
    body = "var x = flip() ? sample(ImproperUniform()) : 0; factor(-x * x)"
    error = failure(f"Infer({{method: 'MCMC'}}, () => {{ {body} }})", engine=engine)
    assert "flat prior" in error.message


@pytest.mark.parametrize("engine", ENGINES)
def test_lag_keeps_every_nth_state(engine):
    every = infer("method: 'MCMC', samples: 300, burn: 50", NORMAL_MEAN, engine)
    thinned = infer("method: 'MCMC', samples: 100, burn: 50, lag: 2", NORMAL_MEAN, engine)
    assert column(thinned).tolist() == column(every)[2::3].tolist()


@pytest.mark.parametrize("engine", ENGINES)
def test_chains_are_separate(engine):
    marginal = infer("method: 'MCMC', samples: 2000, chains: 3", NORMAL_MEAN, engine)
    correlations = np.corrcoef(column(marginal).reshape(3, 2000))
    assert np.abs(correlations - np.eye(3)).max() < 0.2
    assert_means(marginal, SMOOTH["normal mean"][1])


@pytest.mark.parametrize("engine", ENGINES)
def test_only_map_gives_the_mode(engine):
    marginal = infer("method: 'MCMC', samples: 3000, onlyMAP: true", NORMAL_MEAN, engine)
    assert column(marginal).tolist() == [pytest.approx(2.6, abs=0.02)]


def test_simulation_based_calibration():
    """A truth drawn from the prior has a uniform rank among the draws that its data lead to."""
    ranks = evaluate("""repeat(60, function() {
      var draw = () => { var scale = gamma(2, 1); return [scale, gaussian(0, scale)] };
      var [truth, centre] = draw(), y = gaussian(centre, 0.5);
      var fit = Infer({method: 'MCMC', samples: 19, lag: 20, burn: 200}, function() {
        var [scale, mu] = draw(); observe(Gaussian({mu, sigma: 0.5}), y); return [scale, mu];
      });
      return map(i => filter(s => s.value[i] < [truth, centre][i], fit.samples).length, [0, 1]);
    })""")
    for quantity in np.array(ranks, dtype=int).T:
        assert stats.chisquare(np.bincount(quantity // 5, minlength=4)).pvalue > 1e-4


@pytest.mark.parametrize(("options", "iterations"), [("lag: 1", 6), ("burn: 2", 5)])
def test_callbacks_see_the_iterations_that_they_were_told_of(options, iterations):
    told, seen = evaluate(f"""
      var told = [], seen = [];
      var callbacks = [{{setup: n => told.push(n), iteration: x => seen.push(x)}}];
      Infer({{method: 'MCMC', samples: 3, {options}, callbacks}}, flip);
      [told[0], seen.length]""")
    assert told == seen == iterations


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ("method: 'rejection', samples: 3", 3),
        ("method: 'SMC', particles: 3, rejuvSteps: 2", 6),
        ("method: 'AIS', steps: 2", 0),
    ],
)
def test_other_methods_call_back_with_each_draw(options, count):
    seen = evaluate(f"""
      var seen = [];
      var callbacks = [{{sample: x => seen.push(x.value), finish: () => seen.push('end')}}];
      Infer({{{options}, callbacks}}, () => 1);
      seen""")
    assert seen == [1.0] * count + ["end"]


def test_incremental_mh_calls_back_with_each_iteration():
    seen = evaluate("""
      var seen = [];
      var callbacks = [{iteration: () => seen.push(1)}];
      Infer({method: 'incrementalMH', samples: 3, burn: 2, callbacks}, flip);
      seen.length""")
    assert seen == 5
