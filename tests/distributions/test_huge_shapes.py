"""With huge shapes, a Gamma, Beta or Dirichlet is all but Gaussian, and must score as one."""

from math import log, pi, sqrt

import pytest
from helpers import ENGINES, evaluate


def gaussian(z, sd):
    return -0.5 * z * z - log(sd * sqrt(2 * pi))


@pytest.mark.parametrize("n", [1e11, 1e15, 1e19])
@pytest.mark.parametrize("z", [0, 1.5, -2])
def test_scores(n, z):
    sd, share_sd = 1 / sqrt(n), sqrt(0.25 * 0.75 / n)
    share = 0.25 + z * share_sd
    for program, spread in [
        (f"Gamma({{shape: n, scale: 1 / n}}).score({1 + z * sd})", sd),
        (f"InverseGamma({{shape: n, scale: n}}).score({1 + z * sd})", sd),
        (f"Beta({{a: n / 4, b: n * 0.75}}).score({share})", share_sd),
        (
            f"Dirichlet({{alpha: [n / 4, n * 0.75]}}).score(Vector([{share}, {1 - share}]))",
            share_sd,
        ),
    ]:
        assert evaluate(program, n=n) == pytest.approx(gaussian(z, spread), abs=1e-4), program


def test_one_huge_shape_and_the_edges():
    assert evaluate("Beta({a: 1, b: 1e15}).score(2e-15)") == pytest.approx(log(1e15) - 2, abs=1e-6)
    assert evaluate("Gamma({shape: 1e15, scale: 1}).score(0)") == -float("inf")


@pytest.mark.parametrize("engine", ENGINES)
def test_nuts_follows_a_shape_that_is_huge(engine):
    """A datum at the mean has a likelihood of sqrt(shape), which moves log(shape) by 1/2."""
    mean, error = evaluate(
        """
        var row = summary(MCMC(() => {
          var logShape = gaussian(40, 1), shape = Math.exp(logShape);
          observe(Gamma({shape, scale: 1 / shape}), 1);
          observe(Beta({a: shape, b: shape}), 0.5);
          return logShape;
        }, {kernel: 'NUTS', samples: 300, chains: 1})).value;
        [row.mean, row.mcse]
        """,
        engine=engine,
    )
    assert abs(mean - 41) < 4 * error < 0.6
