"""Large random matrices, as single operations on LAPACK, against numpy and scipy."""

import numpy as np
import pytest
from gradient_checks import assert_gradient, assert_score, first_draw
from helpers import ENGINES, evaluate, failure
from monte_carlo import assert_means, infer
from scipy.stats import multivariate_normal

SETUP = """var n = 20;
    var grid = (rows, columns, f) => Matrix(mapN(i => mapN(j => f(i, j), columns), rows));
    var y = Vector(mapN(Math.sin, n)), W = grid(n, 3, (i, j) => Math.cos(i + 5 * j));
    var weigh = t =>
      factor(T.sumreduce(T.mul(t, grid(...dims(t), (i, j) => Math.sin(i + 2 * j)))))"""
MATRICES = """var mu = Vector(mapN(i => z[2] * i / n, n));
    var K = grid(n, n, (i, j) => Math.exp(z[0] - Math.abs(i - j) * Math.exp(z[1])) + (i === j));
    var A = grid(n, n, (i, j) => Math.sin(i * j + z[i % 3] + j) / 4 + 3 * (j === (i + 1) % n));"""
USES = {
    "products": "weigh(T.dot(T.dot(A, K), W)); weigh(T.dot(T.transpose(mu), T.dot(A, A)))",
    "a product with a vector": "weigh(T.dot(T.exp(K), mu))",
    "cholesky": "weigh(T.cholesky(K))",
    "solve": "weigh(T.solve(A, T.mul(W, z[0]))); weigh(T.solve(A, mu))",
    "solve with a known matrix": "weigh(T.solve(T.add(idMatrix(n), 1), mu))",
    "inverse": "weigh(T.inverse(A))",
    "determinant": "factor(T.determinant(T.div(A, 3)))",
    "entry by entry": "weigh(T.transpose(T.add(T.mul(A, A), T.mul(idMatrix(n), z[0]))))",
    "cov": "map(x => observe(MultivariateGaussian({mu, cov: K}), x), [y, T.neg(y)])",
    "precision": "observe(MultivariateGaussian({mu, precision: K}), y)",
    "a factor": "observe(MultivariateGaussian({mu, cholesky: T.cholesky(K)}), y)",
    "a factor by hand": "observe(MultivariateGaussian({mu, cholesky: K.tril()}), y)",
    "many rows": """var d = MultivariateGaussian({mu, cov: K});
        mapN(k => observe(d, mapN(i => Math.sin(i * k), n)), 40)""",
    "a kernel of many points": """var xs = mapN(i => i / 9, 45), s = Math.exp(z[0]);
        var cov = Matrix(xs.map(a => xs.map(b => Math.exp(-s * (a - b) ** 2) + (a === b ? s : 0))));
        observe(MultivariateGaussian({mu: xs, cov}), xs.map(x => Math.sin(x)))""",
}


@pytest.mark.parametrize("name", USES)
def test_values_and_gradients(name):
    body = MATRICES + USES[name]
    fit, sampler = first_draw(f"var z = repeat(3, () => gaussian(0, 1)); {body}; return z", SETUP)
    assert_score(fit, body, SETUP)
    assert_gradient(sampler)
    assert len(sampler.moves.program.statements) < 2_500


def covariance(side):
    return np.exp(-np.abs(np.subtract.outer(range(side), range(side))) / 3)


def forms(side):
    cov = covariance(side)
    matrices = {"cov": cov, "cholesky": np.linalg.cholesky(cov), "precision": np.linalg.inv(cov)}
    return {name: f"Matrix({matrix.tolist()})" for name, matrix in matrices.items()}


@pytest.mark.parametrize("side", [1, 3, 20])
@pytest.mark.parametrize("form", ["cov", "cholesky", "precision"])
def test_each_form_is_the_same_gaussian(form, side):
    mu, x = np.arange(side) / 2, np.cos(range(side))
    dist = f"MultivariateGaussian({{mu: {mu.tolist()}, {form}: {forms(side)[form]}}})"
    expected = multivariate_normal(mu, covariance(side)).logpdf(x)
    assert evaluate(f"{dist}.score({x.tolist()})") == pytest.approx(expected)
    draws = np.array(evaluate(f"var d = {dist}; repeat(2000, () => T.toScalars(sample(d)))"))
    offsets = draws - mu
    assert np.abs(offsets.T @ offsets / 2000 - covariance(side)).max() < 5 * np.sqrt(2 / 2000)


@pytest.mark.parametrize(
    "options",
    [
        "method: 'MCMC', kernel: 'NUTS', samples: 1000",
        "method: 'MCMC', samples: 30000",
        "method: 'SMC', particles: 20000",
        "method: 'SMC', particles: 4000, rejuvSteps: 2",
    ],
)
def test_a_latent_process_with_a_random_scale(options):
    body = f"""var s = uniform(0.5, 2), cov = T.mul({forms(14)["cov"]}, s);
        var f = multivariateGaussian(zeros([14, 1]), cov);
        observe(Gaussian({{mu: T.get(f, 0), sigma: 1}}), 2);
        observe(Gaussian({{mu: T.get(f, 3), sigma: 1}}), 1.5);
        return {{s, f: T.get(f, 1)}}"""
    cov, y, scales = covariance(4), [2, 1.5], np.linspace(0.5, 2, 2001)
    seen = [s * cov[np.ix_([0, 3], [0, 3])] + np.eye(2) for s in scales]
    weights = [multivariate_normal(cov=c).pdf(y) for c in seen]
    means = [s * cov[1, [0, 3]] @ np.linalg.solve(c, y) for s, c in zip(scales, seen, strict=True)]
    truth = {"s": np.average(scales, weights=weights), "f": np.average(means, weights=weights)}
    assert_means(infer(options, body, "auto"), truth, sharpness=0.1)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ("cov: grid(n, n, (i, j) => (i === j) * s + (i < j) / 9)", "symmetric"),
        ("cov: grid(n, n, (i, j) => s + (i !== j))", "positive definite"),
        ("cholesky: grid(n, n, (i, j) => (i === j) + s)", "lower triangular"),
        ("precision: idMatrix(3)", "a row for each entry"),
        ("cov: idMatrix(n), precision: idMatrix(n)", "not both"),
    ],
)
def test_a_bad_matrix_is_named(matrix, message, engine):
    model = f"""() => {{ var s = uniform(1, 2);
        observe(MultivariateGaussian({{mu: y, {matrix}}}), y) }}"""
    text = f"{SETUP}; Infer({{method: 'MCMC', kernel: 'NUTS'}}, {model})"
    assert message in failure(text, engine=engine).message


@pytest.mark.parametrize("side", [2, 9])
def test_solve(side):
    a, b = np.random.default_rng(0).normal(size=(2, side, side))
    solved = evaluate(f"T.solve(Matrix({a.tolist()}), Matrix({b[:, :2].tolist()}))")
    np.testing.assert_allclose(solved.array, np.linalg.solve(a, b[:, :2]))
    assert "as many rows" in failure(f"T.solve(Matrix({a.tolist()}), Vector([1]))").message
