"""What every distribution in the table must do."""

import math

import numpy as np
import pytest
from distribution_cases import (
    CASES,
    NUMBERS,
    TENSORS,
    WITHOUT_A_CASE,
    as_numpy,
    assert_fits,
    is_discrete,
)
from helpers import evaluate, failure

from ppl.library import LIBRARY
from ppl.runtime.rng import Rng

SHARES = [0.001, 0.1, 0.37, 0.52, 0.8, 0.999]
NO_DRAWING = ("KDE", "Logistic")
CONTINUOUS = [case for case in NUMBERS if not is_discrete(case.truth)]


def over(cases):
    return pytest.mark.parametrize("case", cases, ids=str)


def test_every_distribution_is_in_the_table():
    documented = LIBRARY.documented()
    names = {name for name in documented if documented[name].topic == "distributions"}
    assert {n for n in names if n[0].isupper()} == {case.name for case in CASES} | WITHOUT_A_CASE


@over(CASES)
def test_scores(case):
    program = (
        f"var d = {case.source}; repeat(12, () => {{ var x = sample(d); return [x, d.score(x)] }})"
    )
    for value, score in evaluate(program):
        assert score == pytest.approx(case.log_density(as_numpy(value)), rel=1e-9, abs=1e-11)


@over(CASES)
def test_draws(case):
    margins = ", ".join(case.margins)
    draws = evaluate(f"var d = {case.source}; repeat(2000, () => (x => [{margins}])(sample(d)))")
    for column, truth in zip(np.array(draws, dtype=float).T, case.margins.values(), strict=True):
        assert_fits(column, truth)


@over([case for case in CASES if case.name not in NO_DRAWING and "logit:" not in case.text])
def test_drawing_functions_take_parameters_in_order_or_by_name(case):
    lower = "lkj" if case.name == "LKJ" else case.name[0].lower() + case.name[1:]
    order = list(evaluate(case.source).parameters)
    start = f"var p = {case.source}.params;"
    expected = str(evaluate(f"sample({case.source})"))
    assert str(evaluate(f"{start} {lower}(p)")) == expected
    assert str(evaluate(f"{start} {lower}({', '.join(f'p.{name}' for name in order)})")) == expected


@over([case for case in CONTINUOUS if case.name not in ("Mixture", "KDE")])
def test_the_coordinate_has_the_density_that_a_change_of_variable_gives(case):
    dist = evaluate(case.source)
    for x in case.truth.ppf(SHARES).tolist():
        u = dist.support.coordinate_of(x)
        slope = abs(dist.value_at(u + 1e-4) - dist.value_at(u - 1e-4)) / 2e-4
        assert dist.value_at(u) == pytest.approx(x)
        expected = case.log_density(x) + math.log(slope)
        assert dist.coordinate_density(u) == pytest.approx(expected, abs=1e-5)
    rng = Rng(1)
    assert_fits([dist.value_at(dist.draw_coordinate(rng)) for _ in range(1500)], case.truth)
    if spread := dist.spread():
        low, middle, high = map(dist.support.coordinate_of, case.truth.ppf([0.25, 0.5, 0.75]))
        assert abs(middle - spread[0]) < 2 * spread[1]
        assert 0.3 < abs(high - low) / spread[1] < 4


@over([case for case in NUMBERS if "Delta({v: 0})" not in case.text])
def test_quantiles(case):
    found = evaluate(f"quantile({case.source}, {SHARES})")
    assert found == pytest.approx(case.truth.ppf(SHARES), rel=1e-8, abs=1e-12)


@over([case for case in NUMBERS if not case.text.startswith("Cauchy")])
def test_moments(case):
    found = evaluate(f"var d = {case.source}; [expectation(d), variance(d)]")
    assert found == pytest.approx([case.truth.mean(), case.truth.var()], rel=1e-6)


@over([case for case in TENSORS if case.name != "LogisticNormal"])
def test_moments_of_entries(case):
    program = f"var d = {case.source}; [expectation(d), variance(d), repeat(1500, () => sample(d))]"
    mean, variance, draws = evaluate(program)
    draws = np.array([as_numpy(draw) for draw in draws])
    for expected, terms in ((mean, draws), (variance, (draws - as_numpy(mean)) ** 2)):
        error = terms.std(axis=0) / math.sqrt(len(terms))
        assert (np.abs(terms.mean(axis=0) - as_numpy(expected)) <= 5 * error).all()


@over([c for c in CASES if all(map(is_discrete, c.margins.values())) and "T.mul" not in c.text])
def test_a_discrete_support_holds_all_the_probability(case):
    unbounded = case.truth is not None and case.truth.logpmf(50) > -math.inf
    values = "mapN(k => k, 400)" if unbounded else "d.support()"
    program = f"var d = {case.source}; sum(map(x => Math.exp(d.score(x)), {values}))"
    assert evaluate(program) == pytest.approx(1)


@over(CASES)
def test_what_is_off_the_support_scores_minus_infinity(case):
    strangers = "Infinity, -Infinity, NaN, undefined, null, 'a', [], [[1], 'a'], {}, ones([9, 2])"
    if case.truth is not None and is_discrete(case.truth):
        strangers += ", -1, 0.5, 3.5"
    assert set(evaluate(f"map({case.source}.score, [{strangers}])")) == {-math.inf}


@over([case for case in CASES if case.name not in ("Categorical", "Delta", "Mixture")])
@pytest.mark.parametrize("datum", ["null", "NaN", "'tall'", "[1, 'a']", "ones([9, 2])"])
def test_an_observation_of_the_wrong_kind_is_an_error(case, datum):
    error = failure(f"Enumerate(() => observe({case.source}, {datum}))")
    assert "an observation of" in error.message
