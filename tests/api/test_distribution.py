from math import exp, pi, sqrt

import numpy as np
import pytest
from helpers import ENGINES
from pytest import approx

import ppl


def forward(body, engine="auto", samples=4000):
    program = f"Infer({{method: 'forward', samples: {samples}}}, () => {body})"
    return ppl.run(program, seed=1, engine=engine)


def test_an_exact_marginal():
    d = ppl.run("Infer(() => flip(0.2) + flip(0.5))")
    assert sorted(d.support()) == [0, 1, 2]
    assert [d.prob(x) for x in (0, 1, np.int64(2), 3, True)] == approx([0.4, 0.5, 0.1, 0, 0])
    assert d.mean() == approx(0.7)
    assert d.to_pandas().set_index("value")["prob"].to_dict() == approx({0: 0.4, 1: 0.5, 2: 0.1})
    assert "mean" in repr(d)
    assert ppl.run("expectation(d)", {"d": d}) == approx(0.7)
    with pytest.raises(ppl.Error, match="needs the result of a sampler"):
        d.to_arviz()


def test_every_value_of_the_support_has_its_probability():
    d = ppl.run("Categorical({vs: [{a: [1]}, undefined, Vector([1, 2]), 'x'], ps: [1, 2, 3, 4]})")
    assert sorted(d.prob(value) for value in d.support()) == approx([0.1, 0.2, 0.3, 0.4])
    with pytest.raises(ppl.Error, match="mean needs numbers"):
        d.mean()


def test_an_exact_marginal_over_objects():
    d = ppl.run("Infer(() => ({prob: flip(0.25), name: 'a', xs: [1, flip()]}))")
    mean = d.mean()
    assert (list(mean), mean["prob"], list(mean["xs"])) == (
        ["prob", "xs"],
        approx(0.25),
        approx([1, 0.5]),
    )
    assert list(d.to_pandas()) == ["prob", "name", "xs.0", "xs.1", "prob_"]


def test_primitive_distributions():
    d = ppl.run("Gaussian({mu: 1, sigma: 2})")
    assert (d.mean(), d.prob(1)) == approx((1, 1 / sqrt(8 * pi)))
    assert ppl.run("Poisson({mu: 2})").prob(0) == approx(exp(-2))
    assert ppl.run("Dirichlet({alpha: Vector([2, 1])})").prob(np.array([0.25, 0.75])) == approx(0.5)


@pytest.mark.parametrize("engine", ENGINES)
def test_draws_take_the_shape_of_the_value(engine):
    d = forward("({x: gaussian(3, 1), b: [flip(), flip(1)], m: Matrix([[1, 2, 3]])})", engine)
    draws = d.draws
    assert [draws[name].shape for name in "xbm"] == [(4000,), (4000, 2), (4000, 1, 3)]
    assert draws["b"].dtype == bool
    assert draws["b"][:, 1].all()
    assert d.mean()["x"] == approx(3, abs=4 / sqrt(4000))
    assert list(draws["x"]) == ppl.run("map(s => s.value.x, d.samples)", {"d": d})
    assert list(d.to_pandas()) == ["x", "b.0", "b.1", "m.0.0", "m.0.1", "m.0.2"]
    assert d.summary()["x"]["mean"] == approx(draws["x"].mean())


@pytest.mark.parametrize("engine", ENGINES)
def test_draws_that_are_not_a_table_of_numbers_lose_nothing(engine):
    assert {len(x) for x in forward("flip(0.99) ? [1] : [1, 2]", engine).draws} == {1, 2}
    assert {len(x) for x in forward("flip(0.99) ? {a: 1} : {a: 1, b: 2}", engine).draws} == {1, 2}
    assert set(forward("flip(0.99) ? 1 : 'one'", engine).draws) == {1, "one"}
    table = forward("({x: uniform(0, 1), side: flip() ? 'l' : 'r'})", engine).to_pandas()
    assert set(table["side"]) == {"l", "r"}


def test_chains_stay_apart():
    d = ppl.run("Empirical({chains: [[{b: [1, 2]}, {b: [3, 4]}], [{b: [5, 6]}, {b: [7, 8]}]]})")
    assert d.to_pandas().loc[(1, 0), "b.1"] == 6
    assert d.to_arviz().posterior["b"].values.tolist() == [[[1, 2], [3, 4]], [[5, 6], [7, 8]]]


def test_a_posterior_reaches_arviz():
    import arviz

    d = ppl.run(
        """Infer({method: 'MCMC', kernel: 'NUTS', samples: 500}, function() {
          var mu = gaussian(0, 1)
          observe(Gaussian({mu, sigma: 1}), y)
          return {mu}
        })""",
        data={"y": 3},
        seed=1,
    )
    data = d.to_arviz()
    assert data.posterior["mu"].shape == data.sample_stats["diverging"].shape == (4, 500)
    assert d.mean()["mu"] == approx(1.5, abs=4 * float(arviz.mcse(data)["mu"]))
    assert d.diagnostics["rhat"] == approx(float(arviz.rhat(data)["mu"]))


def test_native_draws_reach_numpy_without_becoming_values():
    d = forward("({x: gaussian(0, 1), b: [uniform(0, 1), flip()]})", samples=1_000_000)
    assert d.draws["b"].shape == (1_000_000, 2)
    assert "values" not in vars(d._value.draws)
