import numpy as np
import pytest
from scipy import stats

from ppl.viz import joint, smoothing
from ppl.viz.frame import Column
from ppl.viz.options import Options

N = 100_000


def column(values):
    return Column("x", values, None, len(values))


@pytest.mark.parametrize(
    "law",
    [stats.norm(3, 2), stats.uniform(2, 3), stats.expon(), stats.beta(2, 2), stats.beta(1, 3)],
)
def test_a_density_is_right_up_to_its_bounds(law):
    draws = column(law.rvs(N, random_state=1))
    xs, ys = map(np.array, smoothing.density(draws, draws.window()))
    assert law.support()[0] <= xs.min() and xs.max() <= law.support()[1]
    assert np.abs(ys - law.pdf(xs)).max() < 0.05 * ys.max()
    assert np.trapezoid(ys, xs) == pytest.approx(1, abs=0.005)


def test_a_narrow_mode_far_from_the_other_keeps_its_height():
    rng = np.random.default_rng(2)
    draws = column(np.concatenate([rng.normal(0, 0.2, N), rng.normal(10, 1, N)]))
    _, ys = smoothing.density(draws, draws.window())
    assert max(ys) == pytest.approx(0.5 * stats.norm.pdf(0, scale=0.2), rel=0.05)


def test_bins_agree_with_numpy_for_weights_too():
    rng = np.random.default_rng(3)
    values, weights, edges = rng.integers(0, 11, 500) / 2, rng.random(500), np.arange(6.0)
    found = smoothing.binned(Column("x", values.tolist(), weights.tolist(), 2.0), edges)
    assert found == pytest.approx(np.histogram(values, edges, weights=weights)[0] / 2)


@pytest.mark.parametrize("correlation", [0.0, 0.95])
def test_contours_of_draws_enclose_what_they_say(correlation):
    law = stats.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]])
    x, y = map(column, law.rvs(N, random_state=4).T)
    surface = joint.regions(x, y, Options()).body
    area = (surface.xs[1] - surface.xs[0]) * (surface.ys[1] - surface.ys[0])
    truth = law.pdf(np.dstack(np.meshgrid(surface.xs, surface.ys))) * area
    assert [name for _, name in surface.contours] == ["95%", "80%", "50%", "20%"]
    for level, name in surface.contours:
        inside = truth[np.array(surface.values) >= level].sum()
        assert inside == pytest.approx(int(name[:-1]) / 100, abs=0.025)
