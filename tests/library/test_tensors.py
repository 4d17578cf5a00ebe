import numpy as np
import pytest
from helpers import evaluate, failure
from scipy import special

from ppl.library import LIBRARY
from ppl.runtime.tensor import Tensor

pytestmark = pytest.mark.filterwarnings("error")

AS_IN_NUMPY = "exp log sqrt floor ceil abs sin cos tan sinh cosh tanh asin acos atan asinh acosh"
UNARY = {
    **{name: getattr(np, name) for name in AS_IN_NUMPY.split()},
    "atanh": np.atanh,
    "round": lambda x: np.floor(x + 0.5),
    "neg": np.negative,
    "invert": np.reciprocal,
    "pseudoinvert": lambda x: np.where(x == 0, 0, 1 / x),
    "logGamma": special.gammaln,
    "sigmoid": special.expit,
    "softplus": special.softplus,
    "relu": lambda x: np.maximum(x, 0),
    "isNaN": np.isnan,
    "isFinite": np.isfinite,
    "softmax": special.softmax,
    "transpose": np.transpose,
    "inverse": np.linalg.inv,
    "determinant": np.linalg.det,
    "sumreduce": np.sum,
    "minreduce": np.min,
    "maxreduce": np.max,
    "allreduce": np.all,
    "anyreduce": np.any,
}  # fmt: skip
BINARY = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "mod": np.fmod,
    "pow": np.power, "min": np.minimum, "max": np.maximum, "atan2": np.arctan2, "eq": np.equal,
    "neq": np.not_equal, "gt": np.greater, "ge": np.greater_equal, "lt": np.less,
    "le": np.less_equal,
}  # fmt: skip
# The first works on lists, and the second with numpy.
SIZES = pytest.mark.parametrize("size", [3, 7])


def square(size, seed=0):
    matrix = np.random.default_rng(seed).normal(size=(size, size))
    matrix[0, :2] = 0, -1.5
    return matrix


def check(text, truth, **arrays):
    found = evaluate(text, **{name: Tensor.of(array) for name, array in arrays.items()})
    assert {type(x) for x in getattr(found, "entries", [found])} <= {float, bool}
    with np.errstate(all="ignore"):
        expected = np.asarray(truth(**arrays), dtype=float)
    np.testing.assert_allclose(
        found.array if expected.ndim else float(found), expected, 1e-10, 1e-12, strict=True
    )


@SIZES
@pytest.mark.parametrize("name", UNARY)
def test_functions_of_one_tensor(name, size):
    for text in (f"T.{name}(a)", f"a.{name}()"):
        check(text, lambda a: UNARY[name](a), a=square(size))


@SIZES
@pytest.mark.parametrize("name", BINARY)
def test_functions_of_two(name, size):
    check(f"T.{name}(a, b)", lambda a, b: BINARY[name](a, b), a=square(size), b=square(size, 1))
    check(f"a.{name}(0)", lambda a: BINARY[name](a, 0), a=square(size))
    check(f"ad.tensor.{name}(2, a)", lambda a: BINARY[name](2, a), a=square(size))


@SIZES
def test_matrices(size):
    a = square(size)
    check("T.dot(a, b)", lambda a, b: a @ b, a=a[:2], b=a)
    check("T.cholesky(a)", lambda a: np.linalg.cholesky(a), a=a @ a.T)
    check("a.tril()", lambda a: np.tril(a), a=a)
    check("T.diagonal(a)", lambda a: np.diag(a[:, 0]), a=a[:, :1])
    check("T.reshape(T.transpose(a), [a.length, 1])", lambda a: a.T.reshape(-1, 1), a=a)


@SIZES
def test_a_singular_matrix_has_no_inverse_or_factor(size):
    program = f"""
      var m = ones([{size}, {size}]);
      [T.determinant(m), ...map(f => T.allreduce(T.isFinite(f(m))), [T.inverse, T.cholesky])]
    """
    assert evaluate(program) == [0, False, False]


@pytest.mark.parametrize(
    ("text", "dims", "entries"),
    [
        ("Vector([1, true, '3'])", [3, 1], [1, 1, 3]),
        ("Matrix([[1, 2, 3], [4, 5, 6]])", [2, 3], [1, 2, 3, 4, 5, 6]),
        ("Tensor([1, 2, 1], [1, 2])", [1, 2, 1], [1, 2]),
        ("zeros([1, 2])", [1, 2], [0, 0]),
        ("idMatrix(2)", [2, 2], [1, 0, 0, 1]),
        ("concat([oneHot(1, 2), ones([1, 1])])", [3, 1], [0, 1, 1]),
        ("T.concat(oneHot(0, 2), T.fromScalars(7, 8))", [4], [1, 0, 7, 8]),
        ("T.range(T.fromScalars([5, 6, 7]), 1, 3)", [2], [6, 7]),
        ("T.split(Vector([5, 6, 7]), [1, 2])[1]", [2], [6, 7]),
        ("squishToProbSimplex(Vector([0]))", [2, 1], [0.5, 0.5]),
        ("softmax(Vector([1000, -Infinity]))", [2, 1], [1, 0]),
        ("stack([relu, x => T.sub(x, 1), T.neg])(Vector([1, -3]))", [2, 1], [0, 2]),
    ],
)
def test_shapes(text, dims, entries):
    assert evaluate(f"var t = {text}; [dims(t), T.toScalars(t)]") == [dims, entries]


def test_reading_entries():
    reads = (
        "[T.get(m, 2), m.get([0, 1]), m.toArray(), m.toFlatArray(), m.data[3], m.length, m.rank]"
    )
    found = evaluate(f"var m = Matrix([[1, 2], [3, 4]]); {reads}")
    assert found == [3, 2, [[1, 2], [3, 4]], [1, 2, 3, 4], 4, 4, 2]


def test_a_tensor_shares_no_array_with_the_program():
    program = (
        "var xs = [1]; var v = Vector(xs); xs.push(2); T.toScalars(v).push(3); v.toFlatArray()"
    )
    assert evaluate(program) == [1]


def test_ad_has_functions_of_numbers():
    assert evaluate("[ad.scalar.logGamma(2), ad.scalar.exp(0), ad.value(3)]") == [0, 1, 3]


def test_every_function_under_t_is_tested():
    shaping = "dot solve cholesky diagonal reshape concat fromScalars toScalars range split get"
    assert set(LIBRARY.members("T.")) == {
        f"T.{name}" for name in [*UNARY, *BINARY, *shaping.split()]
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Vector([1, null])", "one entry is null"),
        ("Vector(3)", "expects an array"),
        ("Matrix([[1, 2], [3]])", "rows of one length"),
        ("Tensor([2, 2], [1, 2, 3])", "needs 4 entries"),
        ("ones(3)", "such as [3, 1]"),
        ("zeros([1e6, 1e6])", "too large"),
        ("idMatrix(1e6)", "too large"),
        ("T.dot(ones([1e5, 1]), ones([1, 1e5]))", "too large"),
        ("oneHot(2, 2)", "below its length"),
        ("T.add(ones([2, 1]), ones([3, 1]))", "[2, 1] and [3, 1]"),
        ("T.dot(ones([2, 1]), ones([2, 1]))", "[2, 1] and [2, 1]"),
        ("T.exp([1])", "expects a tensor"),
        ("T.inverse(ones([2, 1]))", "a square matrix"),
        ("T.range(ones([2, 1]), 1, 3)", "no entries from 1 up to 3"),
        ("ones([2, 1]).get([0, 1])", "no entry at [0, 1]"),
    ],
)
def test_mistakes(text, message):
    assert message in failure(text).message


def test_softmax_of_an_array_is_an_array():
    assert evaluate("softmax([1000, 1000 + Math.log(3), -Infinity])") == pytest.approx(
        [0.25, 0.75, 0]
    )
    chosen = "Infer(() => discrete(softmax([0, flip() ? Math.log(3) : 0])))"
    assert evaluate(f"expectation({chosen})") == pytest.approx(0.625)


@pytest.mark.parametrize("engine", ["general", "machine"])
def test_a_tensor_of_one_entry_counts_as_a_number(engine):
    program = "var f = t => [Math.sqrt(t), 2 * t, t > 3]; f(Tensor([1], [4]))"
    assert evaluate(program, engine=engine) == [2, 8, True]
    assert "expected a number" in failure("2 * Vector([4, 5])").message
