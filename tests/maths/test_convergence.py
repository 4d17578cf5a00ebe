import math

import arviz
import numpy as np
import pytest

from ppl.maths.convergence import ess_tail, mcse_mean, rhat_and_ess, worst_rhat_and_ess


def rhat(table):
    return rhat_and_ess(table)[0]


def ess_bulk(table):
    return rhat_and_ess(table)[1]


def autoregression(chains, draws, memory):
    table = np.random.default_rng(draws).normal(size=(chains, draws))
    for t in range(1, draws):
        table[:, t] += memory * table[:, t - 1]
    return table


TABLES = {
    "independent": autoregression(4, 1000, 0),
    "sticky": autoregression(4, 501, 0.98),
    "antithetic": autoregression(2, 400, -0.7),
    "long": autoregression(2, 70_001, 0.9),
    "long and sticky": autoregression(2, 80_000, 0.999),
    "zeros of both signs": np.round(autoregression(2, 3000, 0.5) / 3),
    "differing in the last digits": 1 + 1e-13 * autoregression(2, 3000, 0.5),
    "short": autoregression(3, 9, 0.3),
    "apart": autoregression(4, 200, 0.5) + np.arange(4)[:, None],
    "different spreads": autoregression(2, 600, 0.2) * [[1], [4]],
    "heavy tails": 1 / autoregression(4, 300, 0.6),
    "ties": np.round(autoregression(4, 250, 0.8)),
    "booleans": autoregression(4, 700, 0.7) > 0.6,
}


@pytest.mark.parametrize("name", TABLES)
def test_agrees_with_arviz(name):
    table = TABLES[name]
    floats = table.astype(float)
    expected = [
        arviz.rhat(floats),
        arviz.ess(floats, method="bulk"),
        arviz.ess(floats, method="tail", prob=(0.05, 0.95)),
        arviz.mcse(floats, method="mean"),
    ]
    found = [rhat(table), ess_bulk(table), ess_tail(table), mcse_mean(table)]
    assert found == pytest.approx([float(x) for x in expected], rel=1e-5)


def test_one_chain_is_compared_with_itself():
    steady = autoregression(1, 2000, 0.3)
    assert rhat(steady) < 1.01 < 1.2 < rhat(steady + np.linspace(0, 5, 2000))
    assert ess_bulk(steady) == pytest.approx(float(arviz.ess(steady)), rel=1e-5)


def test_chains_stuck_in_different_places_have_not_mixed():
    assert rhat(np.array([[0.1] * 10, [0.7] * 10])) == math.inf


@pytest.mark.parametrize("table", [np.ones((2, 50)), [[1, 2, 3]], [[1, math.nan, 2, 3]], [[1]]])
def test_nothing_can_be_said_of_a_constant_short_or_undefined_table(table):
    table = np.array(table)
    found = [f(table) for f in (rhat, ess_bulk, ess_tail, mcse_mean)]
    assert np.isnan([*found, *worst_rhat_and_ess([table])]).all()


def test_the_worst_figures_come_from_the_tables_that_vary():
    tables = [np.ones((4, 50)), TABLES["independent"], TABLES["apart"], TABLES["short"]]
    assert worst_rhat_and_ess(tables) == (rhat(tables[2]), min(map(ess_bulk, tables[1:])))
