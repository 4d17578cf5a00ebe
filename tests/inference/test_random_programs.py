"""Every sampler, on all three engines, against exact enumeration of random programs.

RANDOM_PROGRAMS=100:600 runs a long set, with the seeds in that range.
"""

import os
from collections import Counter
from functools import cache
from math import exp, sqrt

import numpy as np
import pytest
from helpers import Recorder, evaluate
from monte_carlo import GROUPS, LIMIT
from random_programs import ITS_TWIN, UNBOUNDED, random_model

from ppl.inference.exact.enumeration import GENEROUS
from ppl.inference.exact.search import Intractable
from ppl.runtime.printing import to_json_text

SEEDS = range(*map(int, os.environ.get("RANDOM_PROGRAMS", "0:6").split(":")))

# Each gives GROUPS independent, or nearly independent, sets of draws.
SAMPLERS = {
    "MH": ("general", "[Infer({method: 'MCMC', samples: 16000}, model)]"),
    "native MH": ("auto", "[Infer({method: 'MCMC', samples: 100000}, model)]"),
    "rejection": ("general", "[Infer({method: 'rejection', samples: 600}, model)]"),
    "native rejection": ("auto", "[Infer({method: 'rejection', samples: 30000}, model)]"),
    "SMC": ("general", "repeat(20, () => Infer({method: 'SMC', particles: 250}, model))"),
    "native SMC": ("auto", "repeat(20, () => Infer({method: 'SMC', particles: 2000}, model))"),
    "rejuvenated SMC": (
        "general",
        "repeat(20, () => Infer({method: 'SMC', particles: 70, rejuvSteps: 2}, model))",
    ),
    "native rejuvenated SMC": (
        "auto",
        "repeat(20, () => Infer({method: 'SMC', particles: 1000, rejuvSteps: 2}, model))",
    ),
    "native MH, fusing at once": ("auto", "[Infer({method: 'MCMC', samples: 100000}, model)]"),
    "PMCMC": ("general", "[Infer({method: 'PMCMC', particles: 8, sweeps: 1000}, model)]"),
}
ON_THE_MACHINE = {
    "MH": "[Infer({method: 'MCMC', samples: 60000}, model)]",
    "rejection": "[Infer({method: 'rejection', samples: 5000}, model)]",
    "SMC": "repeat(20, () => Infer({method: 'SMC', particles: 1000}, model))",
    "moves": "repeat(20, () => Infer({method: 'SMC', particles: 300, rejuvSteps: 2}, model))",
    "PMCMC": "[Infer({method: 'PMCMC', particles: 8, sweeps: 3000}, model)]",
}


def table(marginal):
    return {to_json_text(value): exp(score) for value, score in marginal.outcomes()}


@cache
def exact(model, options="{method: 'enumerate'}"):
    return table(evaluate(f"{model} Infer({options}, model)"))


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("seed", SEEDS)
def test_sampler_matches_enumeration(seed, sampler, monkeypatch):
    if "fusing" in sampler:
        monkeypatch.setattr("ppl.native.graph.merging.MOST_APART", 1)
    model, (engine, call) = random_model(seed), SAMPLERS[sampler]
    assert_follows(evaluate(model + call, seed=seed, engine=engine), exact(model), model)


@pytest.mark.parametrize("sampler", ON_THE_MACHINE)
@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
def test_unbounded_model_matches_its_twin(seed, sampler):
    model, engine = random_model(seed, universal=True), ["machine", "auto"][seed % 2]
    runs = evaluate(UNBOUNDED + model + ON_THE_MACHINE[sampler], seed=seed, engine=engine)
    assert_follows(runs, exact(ITS_TWIN + model), model)


@pytest.mark.parametrize(("seed", "stressed"), [(1, True), *[(seed, False) for seed in SEEDS]])
def test_the_machine_makes_the_same_draws_as_the_interpreter(seed, stressed, monkeypatch):
    monkeypatch.setattr("ppl.machine.process.Machine.stressed", stressed)
    program = f"""{UNBOUNDED} {random_model(seed, universal=True)}
        map(options => Infer(options, model).samples.map(draw => draw.value), [
            {{method: 'MCMC', samples: 60, burn: 20}}, {{method: 'rejection', samples: 5}},
            {{method: 'SMC', particles: 20, rejuvSteps: 1}},
            {{method: 'PMCMC', particles: 12, sweeps: 3}}])"""
    assert evaluate(program, seed, "machine") == evaluate(program, seed, "general")


@pytest.mark.parametrize("seed", SEEDS)
def test_the_machine_enumerates_as_the_interpreter_does(seed):
    program = f"{ITS_TWIN} {random_model(seed, universal=True)} Enumerate(model)"
    found, wanted = (table(evaluate(program, engine=engine)) for engine in ("machine", "general"))
    assert found == pytest.approx(wanted, abs=1e-12)


def assert_follows(runs, truth, model):
    keys = [to_json_text(value) for run in runs for value in run.draws.values]
    assert set(keys) <= set(truth)
    size = len(keys) // GROUPS
    groups = [Counter(keys[i * size : (i + 1) * size]) for i in range(GROUPS)]
    for key, p in truth.items():
        if 0.03 < p < 0.97:
            shares = np.array([group[key] / size for group in groups])
            error = max(shares.std(ddof=1) / sqrt(GROUPS), sqrt(p * (1 - p) / len(keys)) / 2)
            assert abs(shares.mean() - p) < LIMIT * error, model
            assert error < 0.05, model


@pytest.mark.parametrize("seed", SEEDS)
def test_merging_and_every_strategy_agree(seed, monkeypatch):
    merged = exact(model := random_model(seed))
    monkeypatch.setattr("ppl.inference.planner.exact.GENEROUS", GENEROUS._replace(executions=2e6))
    try:
        plain = exact(model, "{method: 'enumerate', strategy: 'depthFirst'}")
    except Intractable:
        pytest.skip("without merging it would take minutes")
    assert merged == pytest.approx(plain, abs=1e-12)
    other = ["breadthFirst", "likelyFirst"][seed % 2]
    assert exact(model, f"{{method: 'enumerate', strategy: '{other}'}}") == pytest.approx(plain)


def test_most_random_programs_reach_the_graph():
    console = Recorder()
    for seed in range(12):
        evaluate(
            random_model(seed) + "Infer({method: 'MCMC', samples: 10}, model)", console=console
        )
    assert sum("ran on the graph" in note for note in console.notes) >= 10, console.notes
