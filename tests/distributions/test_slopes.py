"""Gradients of scores, mathematical functions and tensor operations, against finite differences."""

import numpy as np
import pytest
from distribution_cases import CASES, is_discrete
from helpers import Recorder, evaluate

from ppl.distributions.base import Scalar
from ppl.inference.gradients.autodiff import Tracked
from ppl.inference.gradients.autodiff import slopes as slopes_of
from ppl.interpreter import Interpreter
from ppl.maths import special
from ppl.maths.functions import OPS
from ppl.source import Source


def assert_slopes(function, point, step=1e-6):
    inputs = [Tracked(float(x)) for x in point]
    result = function(*inputs)
    value, slopes = float(result), slopes_of(result, inputs)
    assert np.isfinite(value)
    assert value == pytest.approx(function(*point), rel=1e-12, abs=1e-12)
    nudged = [[(point + s * nudge).tolist() for s in (step, -step)] for nudge in np.eye(len(point))]
    expected = [(function(*above) - function(*below)) / (2 * step) for above, below in nudged]
    assert slopes == pytest.approx(expected, rel=2e-5, abs=1e-7 * max(1, abs(value)))


def in_language(body, **data):
    """The function of k0, k1, ... that a program's expression computes."""

    def function(*point):
        interpreter = Interpreter(Recorder(), seed=1, native=False)
        for name, value in {**data, **{f"k{i}": x for i, x in enumerate(point)}}.items():
            interpreter.define(name, value)
        interpreter.run.symbolic = True
        return interpreter.execute(Source(body, "test.ppl"))

    return function


def scaled(case):
    """The case with each of its marked numbers multiplied by a variable, and their count."""
    first, *rest = case.text.split("@")
    return first + "".join(f"k{i} * {part}" for i, part in enumerate(rest)), len(rest)


@pytest.mark.parametrize("case", [case for case in CASES if "@" in case.text], ids=str)
def test_scores_by_their_parameters(case):
    text, count = scaled(case)
    for x in evaluate(f"repeat(2, () => sample({case.source}))"):
        assert_slopes(in_language(f"{text}.score(x)", x=x), [1.0] * count)


@pytest.mark.parametrize(
    "case", [c for c in CASES if c.truth and not is_discrete(c.truth)], ids=str
)
def test_scores_by_the_value_and_its_coordinate(case):
    for x in case.truth.ppf([0.2, 0.9]).tolist():
        assert_slopes(in_language(f"{case.source}.score(k0)"), [x])
    if isinstance(evaluate(case.source), Scalar):
        text, count = scaled(case)

        def at_coordinate(u, *point):
            dist = in_language(text)(*point)
            return dist.coordinate_density(u) + dist.value_at(u)

        assert_slopes(at_coordinate, [-0.3] + [1.0] * count)


INSIDE = [0.3, 0.6, 0.8]
POINTS = {
    "acosh": [[1.5]],
    "stdtr": [[3.0, -1.2]],
    "lower_normal_quantile": [[-1.0], [-900.0]],
    "log_normal_cdf": [[2.0], [-3.0], [-50.0], [-2000.0]],
    "log_rising": [[0.01, 3.0], [2.5, 0.5], [900.0, 70.0]],
    "pow": [[0.3, 0.6], [2.0, -3.0]],
    "fmod": [[2.3, 0.6], [-2.3, 0.6]],
    "log_add_exp": [[0.3, 0.6], [0.5, 0.5], [-900.0, 2.0]],
    "softplus": [[0.0], [-3.0], [800.0]],
    "sigmoid": [[0.0], [-3.0], [4.0]],
    "fabs": [[-2.0], [2.0]],
}
COUNTS = {"atan2": 2, "times": 2, "gammainc": 2, "gammaincc": 2, "betainc": 3}
# These serve only to draw, which no gradient passes through.
INVERSES = {name for name in special.FROM_SCIPY if name.endswith(("inv", "it"))}


@pytest.mark.parametrize("name", sorted(OPS.keys() - INVERSES))
def test_every_operation(name):
    for point in POINTS.get(name, [INSIDE[: COUNTS.get(name, 1)]]):
        assert_slopes(OPS[name], point)


@pytest.mark.parametrize(
    ("tails", "point"),
    [
        (special.gamma_tails, [3.0, 2000.0]),
        (special.gamma_tails, [900.0, 50.0]),
        (special.gamma_tails, [400.0, 500.0]),
        (special.beta_tails, [900.0, 700.0, -3.0]),
        (special.beta_tails, [0.5, 2.0, 30.0]),
    ],
)
def test_far_tails(tails, point):
    assert_slopes(lambda *args: sum(tails(*args)), point)


SQUARE = "Matrix([[k0, k1, 0.3], [k1, k2, k3], [0.3, k3, 0.9]])"
UNSORTED = "Matrix([[0, k0, k1], [k2, 0.1, 1], [3, k3, k0]])"
OF_ONE = """
    exp log sqrt sin tan asin atanh abs neg invert logGamma sigmoid tanh softplus softmax
    cholesky transpose inverse determinant sumreduce minreduce
"""
OF_TWO = "add sub mul div pow min max atan2 dot"
TENSOR_EXPRESSIONS = [
    *[f"T.{name}(m)" for name in OF_ONE.split()],
    *[f"T.{name}(m, T.cos(m))" for name in OF_TWO.split()],
    f"T.inverse({UNSORTED})",
    f"T.determinant({UNSORTED})",
    "relu(T.sub(m, 0.25))",
    "T.diagonal(concat([Vector([k0]), T.range(m, 1, 3)]))",
    "T.dot(T.mul(ones([40, 3]), 0.1), m)",
    "squishToProbSimplex(Vector([k0, k1]))",
    "MultivariateGaussian({mu: [k0, 0, 1], cov: m}).score([k1, k2, 2])",
    "LKJ({n: 2, eta: k0}).score(Matrix([[1, k1], [k1, 1]]))",
    "Dirichlet({alpha: [k0, 2]}).score([k1, 1 - k1])",
    "LogisticNormal({mu: [k0], sigma: [k2]}).score([k1, 1 - k1])",
]


@pytest.mark.parametrize("expression", TENSOR_EXPRESSIONS)
def test_tensor_operations(expression):
    body = f"""
      var m = {SQUARE}, result = {expression};
      var entries = typeof result === 'number' ? [result] : T.toScalars(result);
      sum(mapIndexed((i, x) => x * Math.cos(i), entries))
    """
    assert_slopes(in_language(body), [0.8, 0.2, 0.7, 0.1])
