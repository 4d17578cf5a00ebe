"""The solutions to the exercises, against closed forms and in units of Monte Carlo error."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import Recorder

from ppl.interpreter import Interpreter
from ppl.maths.convergence import mcse_mean
from ppl.runtime.files import read_source

TESTS = Path(__file__).parents[1]
ANSWERS = json.loads((TESTS / "answers.json").read_text())
# About 110 figures are compared, so right answers would fail for one seed in a thousand.
MOST_ERRORS = 4.5


def solved(example):
    """An example's top-level variables. A solution must give no warning."""
    console = Recorder()
    interpreter = Interpreter(console, seed=1)
    interpreter.run.directory = str(TESTS.parent / "examples")
    interpreter.execute(read_source(str(TESTS.parent / f"examples/{example}.ppl")))
    assert console.warnings == []
    return interpreter.definitions()


def chains_of(marginal, field="value"):
    draws = marginal.draws
    values = draws.columns[field] if field in draws.columns else np.array(draws.values)
    return values.reshape(draws.chains, -1)


def assert_mean(table, expected, sd):
    """The draws agree with the answer, and are worth at least 1,000 independent ones."""
    error = mcse_mean(table.astype(float))
    assert error < sd / 1000**0.5
    assert abs(table.mean() - expected) < MOST_ERRORS * error


def assert_chance(table, expected):
    assert_mean(table, expected, (expected * (1 - expected)) ** 0.5)


def assert_pmf(table, answer):
    assert set(table.flat) == set(answer["support"])
    for value, probability in zip(answer["support"], answer["pmf"], strict=True):
        assert_chance(table == value, probability)


def assert_moments(table, answer):
    assert_mean(table, answer["mean"], answer["sd"])
    squares = (table - answer["mean"]) ** 2
    assert_mean(squares, answer["sd"] ** 2, squares.std())


def test_pseudocounts():
    found = solved("pseudocounts")
    for name in ("observed", "imagined"):
        assert_pmf(chains_of(found[name]), ANSWERS["003_ex1_dirichlet"]["next_draw"])


def test_barrel():
    rotten = solved("apples_barrel")["rotten"]
    assert_pmf(chains_of(rotten), ANSWERS["003_ex2.1_barrel"]["rotten_of_10"])


def test_store():
    found, answers = solved("apples_store"), ANSWERS["003_ex2.2_store"]
    assert_pmf(chains_of(found["sameStore"]), answers["absdiff_same_store"])
    assert_pmf(chains_of(found["differentStores"]), answers["absdiff_different_stores"])


def test_city():
    found = solved("apples_city")
    assert_pmf(chains_of(found["rotten"]), ANSWERS["003_ex2.3_city"]["rotten_of_20"])
    # Given the share g of good stores, an apple is rotten with chance 3/4 - g/2, and Var g = 1/6.
    between_cities = 1 / 24
    one_barrel = 0.25 / 5 + 0.8 * (1 / 16 + 3 / 16 / 1.4)
    variance = between_cities + (one_barrel - between_cities) / 30
    assert_moments(chains_of(found["cityAverage"]), {"mean": 0.5, "sd": variance**0.5})


def test_second_store():
    posterior = solved("apples_second_store")["posterior"]
    answers = ANSWERS["003_ex2.4_second_store"]
    assert_pmf(chains_of(posterior, "rotten"), answers["rotten_of_10"])
    assert_moments(chains_of(posterior, "goodShare"), answers["city_p"])
    assert_chance(chains_of(posterior, "firstIsGood"), answers["first_store_good"]["value"])
    assert_chance(chains_of(posterior, "secondIsGood"), answers["second_store_good"]["value"])


@pytest.mark.parametrize(
    ("example", "model", "fields"),
    [
        ("reading_times_flat", "003_ex3_flat", {"value": "diff"}),
        (
            "reading_times_words",
            "003_ex3.1_words",
            {"difference": "diff", "consonant": "consonant", "fedora": "word[fedora]"},
        ),
        (
            "reading_times",
            "003_ex3.2_participants",
            {"difference": "diff"} | {f"reader.{i}": f"participant[{i}]" for i in (1, 2, 3)},
        ),
    ],
)
def test_reading_times(example, model, fields):
    posterior, answers = solved(example)["posterior"], ANSWERS[model]
    for ours, theirs in fields.items():
        assert_moments(chains_of(posterior, ours), answers[theirs])
    difference = chains_of(posterior, next(iter(fields)))
    assert_chance(difference > 0, answers["prob_diff_positive"]["value"])
